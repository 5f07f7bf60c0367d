"""A process's advisory locks. One connection holds them all, so they cost no place in the pool and die with it."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psycopg

from memsvc.errors import StorageError
from memsvc.store.index.postgres.pool import ConnectionPool, translated
from memsvc.store.index.postgres.schema import Connection

_WAIT_SECONDS = 120
_POLL_SECONDS = 0.01


class AdvisoryLocks:
    def __init__(self, pool: ConnectionPool) -> None:
        self._pool = pool
        self._db: Connection | None = None
        # PostgreSQL grants a session its own lock again, so rivals within this process are told apart here.
        self._owners: dict[int, object] = {}
        self._lock = threading.RLock()

    def take(self, key: int, owner: object) -> bool:
        """Whether `owner` holds the lock, having taken it if it was free."""
        with self._lock, translated():
            if self._db is not None:
                try:
                    return self._take(self._db, key, owner)
                except psycopg.Error:
                    self.close()
            self._db = self._pool.connect()
            return self._take(self._db, key, owner)

    def release(self, key: int, owner: object) -> None:
        with self._lock:
            if self._db is not None and self._owners.get(key) is owner:
                del self._owners[key]
                try:
                    self._db.execute("SELECT pg_advisory_unlock(%s)", [key])
                except psycopg.Error:
                    self.close()

    @contextmanager
    def held(self, key: int) -> Iterator[None]:
        owner, deadline = object(), time.monotonic() + _WAIT_SECONDS
        while not self.take(key, owner):
            if time.monotonic() > deadline:
                raise StorageError("another memsvc server has been writing for minutes; stop it and retry")
            time.sleep(_POLL_SECONDS)
        try:
            yield
        finally:
            self.release(key, owner)

    def close(self) -> None:
        with self._lock:
            if self._db is not None:
                with suppress(psycopg.Error):  # Closing alone would free them only a moment later.
                    self._db.execute("SELECT pg_advisory_unlock_all()")
                self._db.close()
            self._db = None
            self._owners.clear()

    def _take(self, db: Connection, key: int, owner: object) -> bool:
        if key in self._owners:
            db.execute("SELECT 1")  # The lock is held only if the session lives.
        elif db.execute("SELECT pg_try_advisory_lock(%s)", [key]).fetchone() == (True,):
            self._owners[key] = owner
        return self._owners.get(key) is owner
