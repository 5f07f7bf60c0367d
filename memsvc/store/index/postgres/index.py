"""The back end for several servers: one PostgreSQL database with pgvector, shared by any number of workspaces."""

import secrets
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path
from uuid import UUID

from memsvc.errors import StorageError
from memsvc.models.embedder import Vectors
from memsvc.store.index.postgres.edit import PostgresEdit
from memsvc.store.index.postgres.pool import AdvisoryLocks, ConnectionPool
from memsvc.store.index.postgres.schema import TABLES, key_of, lock_key, packed, unpacked, unpacked_row
from memsvc.store.index.postgres.view import STATE, PostgresView, State
from memsvc.store.index.protocol import Counts, FileRecord, FileUpdate, IndexDamagedError, IndexView, Text
from memsvc.store.index.rows import files_by_path, is_same_probe

_STATE_QUERY = f"SELECT {STATE} FROM workspaces WHERE workspace = %s"


class _Database:
    """What the workspaces of one process share."""

    def __init__(self, url: str) -> None:
        self.pool = ConnectionPool(url)
        self.locks = AdvisoryLocks(self.pool)
        self.users: set[object] = set()


_databases: dict[str, _Database] = {}
_databases_lock = threading.Lock()


class PostgresIndex:
    def __init__(self, url: str, root: Path) -> None:
        with _databases_lock:
            self._database = _databases[url] = _databases.get(url) or _Database(url)
            self._database.users.add(self)
        self._root = str(root)
        self._workspace = UUID(bytes=key_of(self._root))
        self._lead_key = lock_key(f"lead {root}")
        self._readers = threading.RLock()
        self._edits: dict[int, PostgresEdit] = {}
        self._closed = False

    @property
    def backend(self) -> str:
        with self._read() as view:
            [(pgvector,)] = view.run("SELECT extversion FROM pg_extension WHERE extname = 'vector'")
            return f"pgvector {pgvector} on PostgreSQL {view.db.info.server_version // 10_000}"

    def leads(self) -> bool:
        try:
            return self._database.locks.take(self._lead_key, self)
        finally:
            if self._closed:
                self.close()

    def write_lock(self) -> AbstractContextManager[object]:
        return self._database.locks.held(lock_key(f"write {self._root}"))

    def syncing(self) -> AbstractContextManager[object]:
        return self._write()

    @contextmanager
    def reading(self) -> Iterator[IndexView]:
        with self._readers, self._read() as view:
            yield view

    def files(self, paths: Sequence[str] | None = None) -> dict[str, FileRecord]:
        query = "SELECT path, stamp, digest, problem, warnings FROM files WHERE {ours}"
        with self._read() as view:
            if paths is None:
                found = view.run(query)
            else:
                found = view.run(query + " AND file = ANY(%(keys)s)", keys=[key_of(path) for path in paths])
        return files_by_path(map(unpacked_row, found))

    def counts(self) -> Counts:
        with self._read() as view:
            [counts] = view.run(
                "SELECT count(*) FILTER (WHERE problem IS NULL), coalesce(sum(size), 0),"
                " (SELECT count(*) FROM texts WHERE {ours} AND urgency IS NOT NULL) FROM files WHERE {ours}"
            )
        return Counts(*counts)

    def model(self) -> str:
        with self._read() as view:
            return unpacked(view.state.model)

    def apply(self, updates: Sequence[FileUpdate], removed: Sequence[str]) -> None:
        with self._write() as edit:
            edit.apply(updates, removed)

    def rules(self) -> str | None:
        with self._read() as view:
            return None if view.state.rules is None else unpacked(view.state.rules)

    def use_rules(self, rules: str) -> None:
        with self._write() as edit:
            edit.reread_files()
            edit.state.rules = packed(rules)

    def use_model(self, name: str, probe: Vectors) -> None:
        with self._read() as view:
            if _is_model(view.state, name, probe):
                return
        with self._write() as edit:
            if not _is_model(edit.state, name, probe):
                edit.drop_vectors()
                edit.state.model, edit.state.probe = packed(name), probe.tobytes()

    def pending(self, limit: int) -> list[Text]:
        query = (
            "SELECT id, context, body FROM texts WHERE {ours} AND urgency IS NOT NULL"
            " ORDER BY urgency DESC, id DESC LIMIT %(limit)s"
        )
        with self._read() as view:
            return [Text(*unpacked_row(row)) for row in view.run(query, limit=limit)]

    def store_vectors(self, model: str, vectors: Mapping[Text, Vectors]) -> None:
        with self._write() as edit:
            if edit.state.model == packed(model):
                edit.store_vectors(vectors)

    def start_over(self) -> None:
        with self._write() as edit:
            edit.reread_files()
            edit.drop_vectors()

    def tidy(self, spare_seconds: float) -> None:
        """Autovacuum gives back the space."""
        old = "FROM spare_vectors WHERE {ours} AND since <= clock_timestamp() - make_interval(secs => %(age)s)"
        with self._read() as view:
            if not view.run(f"SELECT 1 {old} LIMIT 1", age=float(spare_seconds)):
                return
        with self._write() as edit:
            edit.run(f"DELETE {old}", age=float(spare_seconds))

    def purge(self) -> None:
        with self._write() as edit:
            edit.run("DELETE FROM spare_vectors WHERE {ours}")
        # Not FULL, which would stop every other workspace while it copies their rows.
        with self._database.pool.borrowed("SELECT 1") as db:
            db.execute(f"VACUUM (SKIP_LOCKED, INDEX_CLEANUP ON, TRUNCATE OFF) {', '.join(TABLES)}")

    def discard(self) -> None:
        self._database.pool.drain()  # A new connection makes any missing tables.
        with self._write() as edit:
            for table in TABLES:
                edit.run(f"DELETE FROM {table} WHERE {{ours}}")

    def close(self) -> None:
        self._closed = True
        self._database.locks.release(self._lead_key, self)
        with _databases_lock:
            self._database.users.discard(self)
            if not self._database.users:
                self._database.locks.close()
                self._database.pool.drain()

    @contextmanager
    def _read(self) -> Iterator[PostgresView]:
        if edit := self._edits.get(threading.get_ident()):
            yield edit
            return
        for _ in range(2):
            with self._pool().borrowed("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY") as db:
                if row := db.execute(_STATE_QUERY, [self._workspace], binary=True).fetchone():
                    yield PostgresView(db, self._workspace, State(*row))
                    return
            with self._write():  # It makes the workspace's row.
                pass
        raise IndexDamagedError("the PostgreSQL index keeps being removed; try again")

    @contextmanager
    def _write(self) -> Iterator[PostgresEdit]:
        if edit := self._edits.get(thread := threading.get_ident()):
            yield edit
            return
        with self._pool().borrowed("BEGIN") as db:
            while not (row := db.execute(f"{_STATE_QUERY} FOR UPDATE", [self._workspace], binary=True).fetchone()):
                db.execute(
                    "INSERT INTO workspaces (workspace, root, instance) VALUES (%s, %s, %s) ON CONFLICT DO NOTHING",
                    [self._workspace, packed(self._root), secrets.token_hex(8)],
                )
            before = State(*row)
            edit = self._edits[thread] = PostgresEdit(db, self._workspace, replace(before))
            try:
                yield edit
            finally:
                del self._edits[thread]
            if changed := {key: value for key, value in vars(edit.state).items() if value != getattr(before, key)}:
                settings = ", ".join(f"{key} = %({key})s" for key in changed)
                edit.run(f"UPDATE workspaces SET {settings} WHERE {{ours}}", **changed)

    def _pool(self) -> ConnectionPool:
        if self._closed:
            raise StorageError("the index is closed")
        return self._database.pool


def _is_model(state: State, name: str, probe: Vectors) -> bool:
    return state.model == packed(name) and is_same_probe(state.probe, probe)
