"""One server for a workspace, or with a shared index one that commands and hooks use while the others stand by."""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from memsvc.api.address import (
    address_file,
    running_server,
    server_lock,
    starting_mark,
    stop_transient_server,
)
from memsvc.config import Settings, make_cache_folder
from memsvc.errors import ServerError, StorageError
from memsvc.store.workspace.atomic import put_file

_PROBE_SECONDS = 0.5  # A hook may be holding the lock, to see whether a server does.
_HANDOVER_SECONDS = 30


class ServerLock:
    """The lock that admits one server, and the file that says where it is. Both return if their folder is deleted."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._file = address_file(settings)
        self._lock = FileLock(server_lock(settings), thread_local=False)
        self._released = threading.Event()
        self._keeper: threading.Thread | None = None

    @contextmanager
    def held(self, *, takes_over: bool) -> Iterator[None]:
        """With `takes_over`, a server that a hook started is asked to make way. Without, this is such a server."""
        is_first = self._acquire(
            _HANDOVER_SECONDS if takes_over and stop_transient_server(self._settings) else _PROBE_SECONDS
        )
        if not (is_first or (takes_over and self._settings.index_url)):
            where = running_server(self._settings) or "an address that does not answer yet"
            raise ServerError(f"this workspace has a server already, at {where}; use it, or stop it first")
        try:
            yield
        finally:
            self._released.set()
            if self._keeper:
                self._keeper.join()
            if self._lock.is_locked:
                self._file.unlink(missing_ok=True)
                self._lock.release()

    def announce(self, address: dict[str, object]) -> None:
        text = json.dumps({"workspace": str(self._settings.root), "pid": os.getpid(), **address})
        with suppress(OSError):  # Commands work without it, and the keeper tries again.
            if self._lock.is_locked:
                put_file(self._file, text.encode())
                starting_mark(self._settings).unlink(missing_ok=True)
        self._keeper = threading.Thread(target=self._keep, args=(text,), daemon=True)
        self._keeper.start()

    def _acquire(self, seconds: float = _PROBE_SECONDS) -> bool:
        try:
            make_cache_folder(self._settings.cache_dir)
            self._lock.acquire(timeout=seconds)
            return True
        except Timeout:
            return False
        except OSError as error:
            raise StorageError(f"cannot write in {self._settings.cache_dir} ({error}); make it writable") from error

    def _keep(self, text: str) -> None:
        while not self._released.wait(1):
            if not (self._lock.is_locked and self._file.exists()):
                with suppress(OSError, StorageError):
                    self._lock.release()
                    if self._acquire():
                        put_file(self._file, text.encode())
