"""Reading the SQLite index."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import apsw
import numpy as np

from memsvc.models.embedder import Vectors
from memsvc.store.index.protocol import COLUMNS, Floats, Ints, Text, Version
from memsvc.store.index.rows import as_matrix, entry_of, mean_of
from memsvc.store.workspace.entries import Entry


def meta(db: apsw.Connection, key: str) -> Any:
    return db.execute("SELECT value FROM meta WHERE key = ?", (key,)).get


class SqliteView:
    def __init__(self, db: apsw.Connection) -> None:
        self._db = db

    def version(self) -> Version:
        keys = "'instance', 'files', 'vectors', 'vector_set', 'model'"
        return Version(**dict(self._rows(f"SELECT key, value FROM meta WHERE key IN ({keys})")))

    def file_versions(self) -> dict[str, int]:
        return dict(self._rows("SELECT path, version FROM files"))

    def columns(self, path: str) -> Ints:
        sql = "SELECT numbers FROM traits WHERE file_id = (SELECT id FROM files WHERE path = ?)"
        return np.frombuffer(self._db.execute(sql, (path,)).get, np.int32).reshape(-1, len(COLUMNS))

    def entries(self, places: Sequence[tuple[str, int]]) -> list[Entry]:
        rows = self._db.executemany(
            "SELECT entries.id, start_line, end_line, snippet, heading, context, body, day, type, source, section,"
            " importance, gap, project, session"
            " FROM files JOIN entries ON file_id = files.id JOIN texts ON texts.id = text_id"
            " WHERE path = ? AND start_line = ?",
            places,
        )
        return [entry_of(*row) for row in rows]

    def places_of(self, ids: Sequence[str]) -> list[tuple[str, int]]:
        return self._rows(
            "SELECT path, start_line FROM entries JOIN files ON files.id = file_id"
            " WHERE entries.id IN (SELECT value FROM json_each(?))",
            json.dumps(ids),
        )

    def texts_after(self, text_id: int, limit: int) -> list[Text]:
        rows = self._rows("SELECT id, context, body FROM texts WHERE id > ? ORDER BY id LIMIT ?", text_id, limit)
        return [Text(*row) for row in rows]

    def postings(self, term: str) -> tuple[Ints, Ints]:
        # One string crosses into Python many times faster than a row for each occurrence.
        listed = self._db.execute("SELECT group_concat(doc, ' ') FROM postings WHERE term = ?", (term,)).get
        ids, counts = np.unique(np.fromstring(listed or "", np.int32, sep=" "), return_counts=True)
        return ids, counts.astype(np.int32)

    def terms_starting(self, prefix: str) -> list[str]:
        rows = self._rows("SELECT term FROM vocabulary WHERE term >= ? AND term < ?", prefix, f"{prefix}\U0010ffff")
        return [term for (term,) in rows]

    def mean_vector(self) -> tuple[Vectors, int]:
        count = meta(self._db, "vector_count") or 0
        return mean_of(meta(self._db, "vector_sum"), count), count

    def cosines(self, first: Vectors, second: Vectors) -> tuple[Ints, Floats, Floats]:
        cosine = "ifnull(1 - vec_distance_cosine(vector, ?), 0)"
        rows = self._db.execute(f"SELECT text_id, {cosine}, {cosine} FROM vectors", (first.tobytes(), second.tobytes()))
        table = np.fromiter(rows, "i4, f4, f4")
        return table["f0"], table["f1"], table["f2"]

    def vectors_of(self, text_ids: Ints) -> tuple[Ints, Vectors]:
        sql = "SELECT text_id, vector FROM vectors WHERE text_id IN (SELECT value FROM json_each(?))"
        rows = self._rows(sql, json.dumps(text_ids.tolist()))
        return np.array([row[0] for row in rows], np.int32), as_matrix([row[1] for row in rows])

    def vectors_since(self, version: int) -> Iterator[tuple[Ints, Vectors]]:
        cursor = self._db.execute("SELECT text_id, vector FROM vectors WHERE version > ? ORDER BY version", (version,))
        while rows := list(islice(cursor, 2048)):
            ids, blobs = zip(*rows, strict=True)
            yield np.array(ids, np.int32), as_matrix(blobs)

    def _rows(self, sql: str, *values: Any) -> list[Any]:
        return self._db.execute(sql, values).fetchall()
