"""Reading one workspace's rows of the PostgreSQL index."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any
from uuid import UUID

import numpy as np

from memsvc.models.embedder import Vectors
from memsvc.store.index.postgres.schema import Connection, key_of, packed, unpacked, unpacked_row, unpacked_vectors
from memsvc.store.index.protocol import COLUMNS, Floats, Ints, Text, Version
from memsvc.store.index.rows import entry_of, mean_of
from memsvc.store.workspace.entries import Entry

_BATCH = 2048


@dataclass
class State:
    """A row of `workspaces`."""

    instance: str
    files: int
    vectors: int
    last_text: int
    vector_set: str
    model: bytes
    rules: bytes | None
    probe: bytes | None
    vector_sum: bytes | None
    vector_count: int


STATE = ", ".join(field.name for field in fields(State))


class PostgresView:
    def __init__(self, db: Connection, workspace: UUID, state: State) -> None:
        self.db = db
        self.workspace = workspace
        self.state = state

    def run(self, query: str, **values: Any) -> list[Any]:
        """The rows of a statement in which `{ours}` stands for the condition that keeps to this workspace."""
        statement = query.format(ours="workspace = %(workspace)s")
        cursor = self.db.execute(statement, {"workspace": self.workspace, **values}, binary=True)
        return cursor.fetchall() if cursor.description else []

    def version(self) -> Version:
        # A restored backup or a promoted replica takes the counters back, so nothing cached outlives a restart.
        [(started,)] = self.run("SELECT extract(epoch FROM pg_postmaster_start_time())")
        state = self.state
        instance = f"{state.instance} {started}"
        return Version(instance, state.files, state.vectors, state.vector_set, unpacked(state.model))

    def file_versions(self) -> dict[str, int]:
        return {unpacked(path): version for path, version in self.run("SELECT path, version FROM files WHERE {ours}")}

    def columns(self, path: str) -> Ints:
        [(traits,)] = self.run("SELECT traits FROM files WHERE {ours} AND file = %(file)s", file=key_of(path))
        return np.frombuffer(traits, np.int32).reshape(-1, len(COLUMNS))

    def entries(self, places: Sequence[tuple[str, int]]) -> list[Entry]:
        # OFFSET 0 keeps each look-up a probe of its index, whatever the planner believes of the workspace's size.
        rows = self.run(
            "SELECT id, start_line, end_line, snippet, heading, context, body, day, type, source, section, importance,"
            " gap, project, session"
            " FROM unnest(%(files)s::bytea[], %(lines)s::integer[]) WITH ORDINALITY AS wanted (key, line, place),"
            " LATERAL (SELECT * FROM entries WHERE {ours} AND file = key AND start_line = line OFFSET 0) AS entry,"
            " LATERAL (SELECT context, body FROM texts WHERE {ours} AND texts.id = text_id OFFSET 0) AS text"
            " ORDER BY place",
            files=[key_of(path) for path, _ in places],
            lines=[int(line) for _, line in places],
        )
        return [entry_of(*unpacked_row(row)) for row in rows]

    def places_of(self, ids: Sequence[str]) -> list[tuple[str, int]]:
        rows = self.run(
            "SELECT (SELECT path FROM files WHERE {ours} AND files.file = entries.file), start_line FROM entries"
            " WHERE {ours} AND id_key = ANY(%(keys)s)",
            keys=[key_of(identity) for identity in ids],
        )
        return [(unpacked(path), line) for path, line in rows]

    def texts_after(self, text_id: int, limit: int) -> list[Text]:
        query = "SELECT id, context, body FROM texts WHERE {ours} AND id > %(id)s ORDER BY id LIMIT %(limit)s"
        return [Text(*unpacked_row(row)) for row in self.run(query, id=text_id, limit=limit)]

    def postings(self, term: str) -> tuple[Ints, Ints]:
        # One string of bytes crosses into Python many times faster than a row for each text.
        [(listed,)] = self.run(
            "SELECT string_agg(int4send(text_id) || int4send(count), '' ORDER BY text_id) FROM postings"
            " WHERE {ours} AND term = %(term)s",
            term=packed(term),
        )
        table = np.frombuffer(listed or b"", ">i4").reshape(-1, 2)
        return table[:, 0].astype(np.int32), table[:, 1].astype(np.int32)

    def terms_starting(self, prefix: str) -> list[str]:
        query = "SELECT DISTINCT term FROM postings WHERE {ours} AND term >= %(first)s AND term < %(stop)s ORDER BY 1"
        return [unpacked(term) for (term,) in self.run(query, first=packed(prefix), stop=packed(prefix) + b"\xff")]

    def mean_vector(self) -> tuple[Vectors, int]:
        return mean_of(self.state.vector_sum, self.state.vector_count), self.state.vector_count

    def cosines(self, first: Vectors, second: Vectors) -> tuple[Ints, Floats, Floats]:
        query = (
            "SELECT text_id, 1 - distance(vector, %(first)s), 1 - distance(vector, %(second)s) FROM vectors"
            " WHERE {ours} ORDER BY version"
        )
        table = np.array(self.run(query, first=str(first.tolist()), second=str(second.tolist())), "i4, f4, f4")
        return table["f0"], np.nan_to_num(table["f1"]), np.nan_to_num(table["f2"])  # With a zero vector it is NaN.

    def vectors_of(self, text_ids: Ints) -> tuple[Ints, Vectors]:
        query = (
            "SELECT text_id, vector FROM vectors WHERE {ours} AND text_id = ANY(%(ids)s::integer[]) ORDER BY 1, version"
        )
        return _with_ids(self.run(query, ids=text_ids.tolist()))

    def vectors_since(self, version: int) -> Iterator[tuple[Ints, Vectors]]:
        query = (
            "SELECT text_id, vector, version FROM vectors WHERE {ours} AND version > %(version)s"
            " ORDER BY version LIMIT %(limit)s"
        )
        while rows := self.run(query, version=version, limit=_BATCH):
            yield _with_ids(rows)
            version = rows[-1][2]


def _with_ids(rows: list[Any]) -> tuple[Ints, Vectors]:
    return np.array([row[0] for row in rows], np.int32), unpacked_vectors([row[1] for row in rows])
