"""Changing one workspace's rows of the PostgreSQL index. Rows go in batches, since each statement is a round trip."""

import secrets
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from memsvc.models.embedder import Vectors
from memsvc.store.index.postgres.schema import key_of, packed, packed_row, packed_vector, unpacked_vectors
from memsvc.store.index.postgres.view import PostgresView
from memsvc.store.index.protocol import FileUpdate, Text
from memsvc.store.index.rows import (
    MOST_URGENT,
    entry_row,
    file_row,
    tallied,
    terms_of,
    text_hash,
    traits_blob,
    urgency_of,
)
from memsvc.store.workspace.entries import Entry
from memsvc.store.workspace.journal_entries import WORKED

# The types of each table's columns after `workspace`. A vector is sent as the bytes of its binary form.
_TYPES = {
    "files": ["bytea"] * 6 + ["int8", "int4", "bytea"],
    "texts": ["int4", "bytea", "int4", "int4", "bytea", "bytea"],
    "entries": ["bytea", "bytea", "int4", "int4", "bytea", *["int4"] * 6, *["bytea"] * 5],
    "postings": ["bytea", "int4", "int4"],
    "vectors": ["int8", "int4", "bytea"],
}


class PostgresEdit(PostgresView):
    """It holds the lock on the workspace's row. Changes to `state` are saved when the transaction ends."""

    def apply(self, updates: Sequence[FileUpdate], removed: Sequence[str]) -> None:
        written = {update.record.path: update for update in updates if update.entries is not None}
        for record in (update.record for update in updates if update.entries is None):
            query = "UPDATE files SET stamp = %(stamp)s WHERE {ours} AND file = %(file)s AND digest = %(digest)s"
            self.run(query, stamp=packed(record.stamp), file=key_of(record.path), digest=packed(record.digest))
        if not (keys := [key_of(path) for path in (*removed, *written)]):
            return
        self.state.files += 1
        self.run("DELETE FROM files WHERE {ours} AND file = ANY(%(keys)s)", keys=keys)
        released = self.run("DELETE FROM entries WHERE {ours} AND file = ANY(%(keys)s) RETURNING text_id", keys=keys)
        kept = self._write_files(list(written.values()))
        self._drop_unused_texts({text_id for (text_id,) in released} - kept)

    def reread_files(self) -> None:
        self.run("UPDATE files SET stamp = '', digest = '' WHERE {ours}")

    def store_vectors(self, vectors: Mapping[Text, Vectors]) -> None:
        # By content: the text may have gone, or the index been rebuilt, while the model ran.
        by_hash = {text_hash(text.context, text.body): rows for text, rows in vectors.items()}
        waiting = self.run(
            "UPDATE texts SET urgency = NULL WHERE {ours} AND hash = ANY(%(hashes)s) AND urgency IS NOT NULL"
            " RETURNING id, hash",
            hashes=list(by_hash),
        )
        self._add_vectors([(text_id, packed_vector(row)) for text_id, digest in waiting for row in by_hash[digest]])

    def drop_vectors(self) -> None:
        self.run("DELETE FROM vectors WHERE {ours}")
        self.run("DELETE FROM spare_vectors WHERE {ours}")
        self.run(
            "UPDATE texts SET urgency = (SELECT max(coalesce(nullif(day, 0), %(most)s)) FROM entries"
            " WHERE {ours} AND text_id = texts.id) WHERE {ours} AND urgency IS NULL AND context != %(work)s",
            most=MOST_URGENT,
            work=WORKED.encode(),
        )
        self.state.vector_sum, self.state.vector_count, self.state.vector_set = None, 0, secrets.token_hex(8)

    def _write_files(self, updates: list[FileUpdate]) -> set[int]:
        """Returns the ids of the texts that these files hold."""
        texts = self._texts_for([entry for update in updates for entry in update.entries or ()])
        files, rows = [], []
        for update in updates:
            record, entries, key = update.record, update.entries or (), key_of(update.record.path)
            own = [texts[text_hash(entry.context, entry.body)] for entry in entries]
            files.append((key, *file_row(record), self.state.files, len(entries), traits_blob(update.traits, own)))
            rows += [
                (key, key_of(entry.id), *entry_row(entry, text_id))
                for entry, (text_id, _) in zip(entries, own, strict=True)
            ]
        self._copy("files", files)
        self._copy("entries", rows)
        return {text_id for text_id, _ in texts.values()}

    def _texts_for(self, entries: list[Entry]) -> dict[bytes, tuple[int, int]]:
        """The id and length of each entry's text, by its hash. New texts are added."""
        wanted: dict[bytes, Entry] = {}
        for entry in entries:
            wanted.setdefault(text_hash(entry.context, entry.body), entry)
        rows = self.run("SELECT hash, id, length FROM texts WHERE {ours} AND hash = ANY(%(all)s)", all=list(wanted))
        known = {digest: (text_id, length) for digest, text_id, length in rows}
        if not (new := [digest for digest in wanted if digest not in known]):
            return known
        query = "DELETE FROM spare_vectors WHERE {ours} AND hash = ANY(%(new)s) RETURNING version, hash, vector"
        spares = sorted(self.run(query, new=new))
        embedded = {digest for _, digest, _ in spares}
        texts, postings = [], []
        for digest in new:
            entry = wanted[digest]
            self.state.last_text = text_id = self.state.last_text + 1
            terms, length = terms_of(entry.context, entry.body)
            known[digest] = text_id, length
            urgency = None if digest in embedded else urgency_of(entry)
            texts.append((text_id, digest, length, urgency, entry.context, entry.body))
            postings += [(term, text_id, count) for term, count in Counter(terms).items()]
        self._copy("texts", texts)
        self._copy("postings", postings)
        self._add_vectors([(known[digest][0], blob) for _, digest, blob in spares])
        return known

    def _drop_unused_texts(self, candidates: set[int]) -> None:
        if not candidates:
            return
        query = "SELECT DISTINCT text_id FROM entries WHERE {ours} AND text_id = ANY(%(ids)s::integer[])"
        ids = list(candidates - {text_id for (text_id,) in self.run(query, ids=list(candidates))})
        spared = self.run(
            "INSERT INTO spare_vectors SELECT workspace, (SELECT hash FROM texts WHERE {ours} AND id = text_id),"
            " version, now(), vector FROM vectors WHERE {ours} AND text_id = ANY(%(ids)s::integer[]) RETURNING vector",
            ids=ids,
        )
        self._tally([blob for (blob,) in spared], -1)
        for table, column in (("vectors", "text_id"), ("postings", "text_id"), ("texts", "id")):
            self.run(f"DELETE FROM {table} WHERE {{ours}} AND {column} = ANY(%(ids)s::integer[])", ids=ids)

    def _add_vectors(self, vectors: list[tuple[int, bytes]]) -> None:
        self._copy("vectors", [(version, *row) for version, row in enumerate(vectors, self.state.vectors + 1)])
        self.state.vectors += len(vectors)
        self._tally([blob for _, blob in vectors], 1)

    def _tally(self, blobs: list[bytes], sign: int) -> None:
        if blobs:
            self.state.vector_sum = tallied(self.state.vector_sum, unpacked_vectors(blobs), sign)
            self.state.vector_count += sign * len(blobs)

    def _copy(self, table: str, rows: Sequence[Sequence[Any]]) -> None:
        if not rows:
            return
        with self.db.cursor().copy(f"COPY {table} FROM STDIN (FORMAT binary)") as copy:
            copy.set_types(["uuid", *_TYPES[table]])
            for row in rows:
                copy.write_row([self.workspace, *packed_row(row)])
