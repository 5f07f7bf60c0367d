"""A process's connections to one database: a pool, and one more connection that holds its advisory locks.

psycopg_pool loses requests that this one answers, as tests/store/test_postgres.py shows. It also connects in the
background, so a caller would see a timeout in place of the cause, such as a wrong password.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict

from memsvc.errors import ConfigError, StorageError
from memsvc.store.index.postgres.schema import Connection, prepare
from memsvc.store.index.protocol import IndexDamagedError

POOL_SIZE = 8
_BUSY_SECONDS = 60
_SILENT_SECONDS = 2
_LOCK_WAIT_SECONDS = 120
_LOCK_POLL_SECONDS = 0.01
_DEFAULTS = {
    "application_name": "memsvc",
    "connect_timeout": "3",
    "tcp_user_timeout": "10000",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
}
# The keepalives free the locks of a machine that has vanished.
_SESSION = f"""
SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3;
SET lock_timeout = '{_BUSY_SECONDS}s'; SET idle_in_transaction_session_timeout = '5min';
SET jit = off; SET random_page_cost = 1.1; SET default_transaction_isolation = 'read committed'
"""
# The driver's own words are never shown: they may quote a note, or a piece of a password that was read as a host.
_CAUSES = {
    "password": "it refused the user or the password; correct index_url",
    "pg_hba.conf": "its pg_hba.conf does not admit this user from here",
    "does not exist": "the database or the user does not exist; create it, or correct index_url",
    "too many": "it has no free connection; raise its max_connections",
    "connection slots": "it has no free connection; raise its max_connections",
    "certificate": "its certificate was not accepted; check the ssl options of index_url",
}
_DOWN = "it does not answer; check that it is running, and index_url"


def _unusable(cause: str) -> StorageError:
    return StorageError(f"the PostgreSQL index cannot be used: {cause}. No note is affected")


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except (errors.UndefinedTable, errors.InvalidSchemaName, psycopg.IntegrityError) as error:
        raise IndexDamagedError(f"the PostgreSQL index is damaged ({type(error).__name__}); try again") from None
    except psycopg.Error as error:
        if isinstance(error, psycopg.OperationalError) and (error.sqlstate or "08").startswith(("08", "57P")):
            raise _unusable(_DOWN) from None
        raise _unusable(f"it reported {type(error).__name__}; see its log") from None


class ConnectionPool:
    def __init__(self, url: str) -> None:
        try:
            self._options = _DEFAULTS | {key: str(value) for key, value in conninfo_to_dict(url).items()}
        except (psycopg.Error, ValueError):
            raise ConfigError("index_url is malformed; percent-encode any special character in it") from None
        self._slots = threading.Semaphore(POOL_SIZE)
        self._holders: set[int] = set()
        self._idle: list[Connection] = []
        self._lock = threading.Lock()
        self._generation = 0
        self._silent_until = 0.0

    def connect(self) -> Connection:
        """A connection of the caller's own."""
        if time.monotonic() < self._silent_until:
            raise _unusable(_DOWN)
        try:
            db = psycopg.connect(psycopg.conninfo.make_conninfo(**self._options), autocommit=True)
        except (psycopg.Error, ValueError) as error:
            if isinstance(error, errors.ConnectionTimeout):  # Those who queue behind must not each wait as long.
                self._silent_until = time.monotonic() + _SILENT_SECONDS
            raise _unusable(next((cause for sign, cause in _CAUSES.items() if sign in str(error)), _DOWN)) from None
        db.prepare_threshold = None  # A plan made for a small workspace would be kept for a large one.
        try:
            with translated():
                db.execute(_SESSION)
                prepare(db)
        except BaseException:
            db.close()
            raise
        return db

    @contextmanager
    def borrowed(self, opening: str) -> Iterator[Connection]:
        """A live connection on which `opening` has run. A transaction is committed unless the block raises."""
        with self._slot(), translated():
            generation, db = self._generation, self._opened(opening)
            try:
                yield db
                db.commit()
            finally:
                with self._lock:
                    if generation == self._generation and db.info.transaction_status.name == "IDLE":
                        self._idle.append(db)
                    else:
                        db.close()  # Which rolls back.

    def drain(self) -> None:
        """Close every connection, each as soon as it is free."""
        with self._lock:
            self._generation += 1
            while self._idle:
                self._idle.pop().close()

    def _opened(self, opening: str) -> Connection:
        while True:
            with self._lock:
                kept = self._idle.pop() if self._idle else None
            db = kept or self.connect()
            try:
                db.execute(opening)
                return db
            except psycopg.Error:
                db.close()
                if kept is None:
                    raise
                self.drain()  # The database went away, so the others are dead too.

    @contextmanager
    def _slot(self) -> Iterator[None]:
        # A thread that holds a connection never waits for another, or a full pool could wait on itself.
        if (thread := threading.get_ident()) in self._holders:
            yield
            return
        if not self._slots.acquire(timeout=_BUSY_SECONDS):
            raise _unusable("every connection has been busy for a minute; try again")
        self._holders.add(thread)
        try:
            yield
        finally:
            self._holders.discard(thread)
            self._slots.release()


class AdvisoryLocks:
    """One connection holds them all, so they cost no place in the pool and die with the process."""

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
        owner, deadline = object(), time.monotonic() + _LOCK_WAIT_SECONDS
        while not self.take(key, owner):
            if time.monotonic() > deadline:
                raise StorageError("another memsvc server has been writing for minutes; stop it and retry")
            time.sleep(_LOCK_POLL_SECONDS)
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
