"""The default back end: one SQLite file, with FTS5 for terms and sqlite-vec for vectors."""

import json
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import apsw
import sqlite_vec

from memsvc.models.embedder import Vectors
from memsvc.store.index.protocol import Counts, FileRecord, FileUpdate, IndexView, Ints, Text
from memsvc.store.index.rows import (
    MOST_URGENT,
    as_matrix,
    entry_row,
    file_row,
    files_by_path,
    is_same_probe,
    tallied,
    terms_of,
    text_hash,
    traits_blob,
    urgency_of,
)
from memsvc.store.index.sqlite.database import SqliteFile
from memsvc.store.index.sqlite.view import SqliteView, meta
from memsvc.store.workspace.entries import Entry
from memsvc.store.workspace.journal_entries import WORKED


class SqliteIndex:
    def __init__(self, path: Path) -> None:
        self._file = SqliteFile(path)

    @property
    def backend(self) -> str:
        return f"sqlite-vec {sqlite_vec.__version__}"

    def leads(self) -> bool:
        return True

    def write_lock(self) -> AbstractContextManager[object]:
        return nullcontext()

    def syncing(self) -> AbstractContextManager[object]:
        return nullcontext()

    @contextmanager
    def reading(self) -> Iterator[IndexView]:
        with self._file.read() as db:
            yield SqliteView(db)

    def files(self, paths: Sequence[str] | None = None) -> dict[str, FileRecord]:
        sql = "SELECT path, stamp, digest, problem, warnings FROM files"
        with self._file.look_up() as db:
            rows: list[Any] = (
                db.execute(sql) if paths is None else db.executemany(f"{sql} WHERE path = ?", [(p,) for p in paths])
            ).fetchall()
        return files_by_path(rows)

    def counts(self) -> Counts:
        with self._file.look_up() as db:
            counts = db.execute(
                "SELECT (SELECT count(*) FROM files WHERE problem IS NULL), (SELECT count(*) FROM entries),"
                " (SELECT count(*) FROM texts WHERE urgency IS NOT NULL)"
            ).get
        return Counts(*counts)

    def model(self) -> str:
        with self._file.look_up() as db:
            return str(meta(db, "model"))

    def apply(self, updates: Sequence[FileUpdate], removed: Sequence[str]) -> None:
        with self._file.write() as db:
            released: set[int] = set()
            if removed or any(update.entries is not None for update in updates):
                _advance(db, "files")
            for path in removed:
                released |= _clear_entries(db, path)
                db.execute("DELETE FROM files WHERE path = ?", (path,))
            for update in updates:
                record = update.record
                if update.entries is None or update.traits is None:
                    sql = "UPDATE files SET stamp = ? WHERE path = ? AND digest = ?"
                    db.execute(sql, (record.stamp, record.path, record.digest))
                else:
                    released |= _clear_entries(db, record.path)
                    _write_file(db, record, update.entries, update.traits)
            _drop_unused_texts(db, released)

    def rules(self) -> str | None:
        with self._file.look_up() as db:
            rules: str | None = meta(db, "rules")
        return rules

    def use_rules(self, rules: str) -> None:
        with self._file.write() as db:
            db.execute("UPDATE files SET stamp = '', digest = ''")
            _set(db, rules=rules)

    def use_model(self, name: str, probe: Vectors) -> None:
        with self._file.look_up() as db:
            if _is_model(db, name, probe):
                return
        with self._file.write() as db:
            if not _is_model(db, name, probe):
                _drop_vectors(db)
                _set(db, model=name, probe=probe.tobytes())

    def pending(self, limit: int) -> list[Text]:
        sql = "SELECT id, context, body FROM texts WHERE urgency IS NOT NULL ORDER BY urgency DESC, id DESC LIMIT ?"
        with self._file.look_up() as db:
            return [Text(*row) for row in db.execute(sql, (limit,))]

    def store_vectors(self, model: str, vectors: Mapping[Text, Vectors]) -> None:
        with self._file.write() as db:
            if meta(db, "model") != model:
                return
            # By content: the text may have gone, or the index been rebuilt, while the model ran.
            sql = "SELECT id FROM texts WHERE hash = ? AND urgency IS NOT NULL"
            for text, rows in vectors.items():
                if (text_id := db.execute(sql, (text_hash(text.context, text.body),)).get) is not None:
                    _add_vectors(db, text_id, rows)

    def start_over(self) -> None:
        with self._file.write() as db:
            if db.execute("PRAGMA quick_check(1)").get != "ok":
                raise apsw.CorruptError("it fails SQLite's own check")
            db.execute("UPDATE files SET stamp = '', digest = ''")
            _drop_vectors(db)

    def tidy(self, spare_seconds: float) -> None:
        cutoff = (time.time() - spare_seconds,)
        with self._file.look_up() as db:
            has_spares = db.execute("SELECT 1 FROM spare_vectors WHERE since <= ? LIMIT 1", cutoff).get
            # An abandoned rebuild, or a smaller model, frees pages and leaves no spare vectors.
            is_hollow = db.pragma("freelist_count") > db.pragma("page_count") / 4
        if not (has_spares or is_hollow):
            return
        with self._file.write() as db:
            db.execute("DELETE FROM spare_vectors WHERE since <= ?", cutoff)
            db.execute("INSERT INTO terms (terms, rank) VALUES ('merge', -64)")
        self._file.shrink()

    def purge(self) -> None:
        with self._file.write() as db:
            db.execute("DELETE FROM spare_vectors")
            # FTS5 only marks a row as deleted, and keeps its terms until its segments are merged.
            db.execute("INSERT INTO terms (terms) VALUES ('optimize')")
        self._file.rewrite()

    def discard(self) -> None:
        self._file.discard()

    def close(self) -> None:
        self._file.close()


def _set(db: apsw.Connection, **values: Any) -> None:
    db.executemany("INSERT OR REPLACE INTO meta VALUES (?, ?)", values.items())


def _advance(db: apsw.Connection, counter: str) -> int:
    return int(db.execute("UPDATE meta SET value = value + 1 WHERE key = ? RETURNING value", (counter,)).get)


def _is_model(db: apsw.Connection, name: str, probe: Vectors) -> bool:
    return meta(db, "model") == name and is_same_probe(meta(db, "probe"), probe)


def _clear_entries(db: apsw.Connection, path: str) -> set[int]:
    file_id = db.execute("SELECT id FROM files WHERE path = ?", (path,)).get
    db.execute("DELETE FROM traits WHERE file_id = ?", (file_id,))
    return {text_id for (text_id,) in db.execute("DELETE FROM entries WHERE file_id = ? RETURNING text_id", (file_id,))}


def _write_file(db: apsw.Connection, record: FileRecord, entries: Sequence[Entry], traits: Ints) -> None:
    file_id = db.execute(
        "INSERT OR REPLACE INTO files (path, stamp, digest, problem, warnings, version) VALUES (?, ?, ?, ?, ?, ?)"
        " RETURNING id",
        (*file_row(record), meta(db, "files")),
    ).get
    texts = [_text_for(db, entry) for entry in entries]
    db.execute("INSERT INTO traits VALUES (?, ?)", (file_id, traits_blob(traits, texts)))
    rows = [(file_id, *entry_row(entry, text_id)) for entry, (text_id, _) in zip(entries, texts, strict=True)]
    db.executemany("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)


def _text_for(db: apsw.Connection, entry: Entry) -> tuple[int, int]:
    """The id and length of an entry's text, which is added if it is new."""
    digest = text_hash(entry.context, entry.body)
    if known := db.execute("SELECT id, length FROM texts WHERE hash = ?", (digest,)).get:
        return known[0], known[1]
    terms, length = terms_of(entry.context, entry.body)
    text_id = db.execute(
        "INSERT INTO texts (hash, length, urgency, context, body) VALUES (?, ?, ?, ?, ?) RETURNING id",
        (digest, length, urgency_of(entry), entry.context, entry.body),
    ).get
    db.execute("INSERT INTO terms (rowid, words) VALUES (?, ?)", (text_id, " ".join(terms)))
    if spare := db.execute("SELECT vector FROM spare_vectors WHERE hash = ? ORDER BY rowid", (digest,)).fetchall():
        db.execute("DELETE FROM spare_vectors WHERE hash = ?", (digest,))
        _add_vectors(db, text_id, as_matrix([blob for (blob,) in spare]))
    return text_id, length


def _drop_unused_texts(db: apsw.Connection, candidates: set[int]) -> None:
    unused = db.execute(
        "DELETE FROM texts WHERE id IN (SELECT value FROM json_each(?))"
        " AND NOT EXISTS (SELECT 1 FROM entries WHERE text_id = texts.id) RETURNING id, hash",
        (json.dumps(list(candidates)),),
    ).fetchall()
    for text_id, digest in unused:
        db.execute("DELETE FROM terms WHERE rowid = ?", (text_id,))
        blobs = [blob for (blob,) in db.execute("DELETE FROM vectors WHERE text_id = ? RETURNING vector", (text_id,))]
        db.executemany("INSERT INTO spare_vectors VALUES (?, ?, ?)", [(digest, time.time(), blob) for blob in blobs])
        _tally(db, as_matrix(blobs), -1)


def _add_vectors(db: apsw.Connection, text_id: int, rows: Vectors) -> None:
    version = _advance(db, "vectors")
    db.executemany("INSERT INTO vectors VALUES (?, ?, ?)", [(text_id, version, row.tobytes()) for row in rows])
    db.execute("UPDATE texts SET urgency = NULL WHERE id = ?", (text_id,))
    _tally(db, rows, 1)


def _tally(db: apsw.Connection, rows: Vectors, sign: int) -> None:
    if not len(rows):
        return
    total = tallied(meta(db, "vector_sum"), rows, sign)
    _set(db, vector_sum=total, vector_count=(meta(db, "vector_count") or 0) + sign * len(rows))


def _drop_vectors(db: apsw.Connection) -> None:
    db.execute("DELETE FROM vectors; DELETE FROM spare_vectors")
    db.execute(
        "UPDATE texts SET urgency = (SELECT max(iif(day, day, ?)) FROM entries WHERE text_id = texts.id)"
        " WHERE urgency IS NULL AND context != ?",
        (MOST_URGENT, WORKED),
    )
    _set(db, vector_sum=None, vector_count=0, vector_set=secrets.token_hex(8))
