"""The index's SQLite file: its schema, its connections, and what happens when it is damaged or removed."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import apsw
import sqlite_vec

from memsvc.config import make_cache_folder
from memsvc.errors import StorageError
from memsvc.store.index.protocol import IndexDamagedError, IndexUnwritableError
from memsvc.text.terms import JOINERS

# An index of any other format is rebuilt from the files. Raise this when the schema or the terms change.
FORMAT = 6
_BUSY_MILLISECONDS = 60_000
_SCHEMA = f"""
CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE files (
    id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, stamp TEXT NOT NULL, digest TEXT NOT NULL,
    problem TEXT, warnings TEXT NOT NULL, version INTEGER NOT NULL
);
CREATE TABLE traits (file_id INTEGER PRIMARY KEY, numbers BLOB NOT NULL);
CREATE TABLE texts (
    id INTEGER PRIMARY KEY AUTOINCREMENT, hash BLOB NOT NULL UNIQUE, length INTEGER NOT NULL,
    urgency INTEGER,  -- NULL once it has its vectors
    context TEXT NOT NULL, body TEXT NOT NULL
);
CREATE INDEX texts_pending ON texts (urgency) WHERE urgency IS NOT NULL;
CREATE TABLE entries (
    file_id INTEGER NOT NULL, start_line INTEGER NOT NULL, end_line INTEGER NOT NULL, id TEXT NOT NULL,
    text_id INTEGER NOT NULL, section INTEGER NOT NULL,
    day INTEGER NOT NULL, type INTEGER NOT NULL, source INTEGER NOT NULL, importance INTEGER NOT NULL,
    heading TEXT NOT NULL, snippet TEXT NOT NULL, gap TEXT NOT NULL, project TEXT NOT NULL, session TEXT NOT NULL,
    UNIQUE (file_id, start_line)
);
CREATE INDEX entries_text ON entries (text_id);
CREATE INDEX entries_id ON entries (id);
CREATE VIRTUAL TABLE terms USING fts5 (
    words, content='', contentless_delete=1, tokenize="ascii tokenchars '{JOINERS}'"
);
CREATE VIRTUAL TABLE postings USING fts5vocab (terms, instance);
CREATE VIRTUAL TABLE vocabulary USING fts5vocab (terms, row);
CREATE TABLE vectors (text_id INTEGER NOT NULL, version INTEGER NOT NULL, vector BLOB NOT NULL);
CREATE INDEX vectors_text ON vectors (text_id);
CREATE INDEX vectors_version ON vectors (version);
-- The vectors of texts that just went away, so that a rename or a checkout embeds nothing.
CREATE TABLE spare_vectors (hash BLOB NOT NULL, since REAL NOT NULL, vector BLOB NOT NULL);
CREATE INDEX spare_vectors_hash ON spare_vectors (hash);
PRAGMA user_version = {FORMAT};
"""


class _Connection:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.db: apsw.Connection | None = None
        self.inode: int | None = None

    def close(self) -> None:
        with self.lock:
            if self.db is not None:
                self.db.close(force=True)
                self.db = None


class SqliteFile:
    """One connection ranks, one looks up and one writes, so that searches and writers do not wait for each other."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._reader = _Connection()
        self._looker = _Connection()
        self._writer = _Connection()
        self._damaged_inode: int | None = None

    def read(self) -> AbstractContextManager[apsw.Connection]:
        return self._transaction(self._reader, "BEGIN")

    def look_up(self) -> AbstractContextManager[apsw.Connection]:
        return self._transaction(self._looker, "BEGIN")

    def write(self) -> AbstractContextManager[apsw.Connection]:
        return self._transaction(self._writer, "BEGIN IMMEDIATE")

    def shrink(self) -> None:
        with self._connected(self._writer) as db:
            db.execute("PRAGMA incremental_vacuum").fetchall()
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def rewrite(self) -> None:
        """Copy what is live into fresh pages, and empty the log, so that no deleted bytes stay in either."""
        with self._connected(self._writer) as db:
            db.pragma("temp_store", "memory")
            db.execute("VACUUM")
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def discard(self) -> None:
        """Remove the file that was found damaged, unless another process has replaced it already."""
        with self._translated(None), self._creation_lock():
            if self._inode() == self._damaged_inode:
                self._remove()
            # The next file may get the same inode, and another thread that saw the damage must not remove that one.
            self._damaged_inode = None
        self.close()

    def close(self) -> None:
        self._reader.close()
        self._looker.close()
        self._writer.close()

    @contextmanager
    def _transaction(self, connection: _Connection, begin: str) -> Iterator[apsw.Connection]:
        with self._connected(connection) as db:
            db.execute(begin)
            try:
                yield db
                db.execute("COMMIT")
            finally:
                if db.in_transaction:
                    db.execute("ROLLBACK")

    @contextmanager
    def _connected(self, connection: _Connection) -> Iterator[apsw.Connection]:
        with connection.lock, self._translated(connection):
            if connection.db is None or connection.inode != self._inode():
                connection.close()
                with self._creation_lock():
                    connection.db = self._open()
                    connection.inode = self._inode()
            yield connection.db

    @contextmanager
    def _translated(self, connection: _Connection | None) -> Iterator[None]:
        try:
            yield
        except (apsw.CorruptError, apsw.NotADBError, apsw.SQLError, apsw.ConstraintError, UnicodeDecodeError) as error:
            self._damaged_inode = connection.inode if connection and connection.db else self._inode()
            raise IndexDamagedError(f"the index {self._path} is damaged ({error}); delete its folder") from error
        except (apsw.Error, OSError) as error:
            raise (StorageError if isinstance(error, apsw.BusyError) else IndexUnwritableError)(
                f"the index {self._path} cannot be used ({error}); check that its folder is writable and the disk "
                "is not full. No note is affected"
            ) from error

    def _creation_lock(self) -> AbstractContextManager[object]:
        from filelock import FileLock  # Slow to import, and a search needs no lock.

        make_cache_folder(self._path.parent)
        return FileLock(self._path.with_suffix(".lock"), timeout=_BUSY_MILLISECONDS / 1000)

    def _open(self) -> apsw.Connection:
        if self._inode() is not None:
            try:
                db = self._connect()
                if db.pragma("user_version") == FORMAT:
                    return db
                db.close()
            except (apsw.CorruptError, apsw.NotADBError):
                pass  # Rebuilt below, like an index of another format.
        self._remove()
        db = self._connect()
        with db:
            db.execute(_SCHEMA)
            values = {"instance": secrets.token_hex(8), "files": 0, "vectors": 0, "vector_set": "", "model": ""}
            db.executemany("INSERT INTO meta VALUES (?, ?)", values.items())
        return db

    def _connect(self) -> apsw.Connection:
        is_new = self._inode() is None
        db = apsw.Connection(str(self._path))
        try:
            db.set_busy_timeout(_BUSY_MILLISECONDS)
            db.enable_load_extension(True)
            db.load_extension(sqlite_vec.loadable_path())
            db.enable_load_extension(False)
            if is_new:
                db.pragma("page_size", 8192)
                db.pragma("auto_vacuum", "incremental")
                db.pragma("journal_mode", "wal")
            db.pragma("synchronous", "normal")
            db.pragma("journal_size_limit", 4 << 20)
        except apsw.Error:
            db.close(force=True)
            raise
        return db

    def _remove(self) -> None:
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self._path}{suffix}").unlink(missing_ok=True)

    def _inode(self) -> int | None:
        try:
            return self._path.stat().st_ino
        except (FileNotFoundError, NotADirectoryError):
            return None
