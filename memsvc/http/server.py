"""Running the one server of a workspace."""

import json
import secrets
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import uvicorn
from filelock import FileLock, Timeout

from memsvc.config import Settings, user_config_path
from memsvc.connection import address_file, is_loopback, running_server, url_of
from memsvc.errors import ConfigError, ServerError, StorageError
from memsvc.http.app import create_app
from memsvc.memory import Memory
from memsvc.workspace.cache_folder import make_cache_folder

_ALL_INTERFACES = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def serve(settings: Settings, host: str, port: int, on_listening: Callable[[str], None]) -> None:
    """Serve until interrupted. Port 0 takes any free one."""
    public = not is_loopback(host)
    if public and not settings.token:
        raise ConfigError(
            f"serving on {host} would open this memory to the network; "
            f"set MEMSVC_TOKEN, or token in {user_config_path()}, to a long random string"
        )
    instance = secrets.token_hex(8)
    claim = _Claim(settings)
    with claim.held(), _listen(host, port) as listener, Memory(settings.root) as memory:
        port = listener.getsockname()[1]
        app = create_app(memory, token=settings.token, public=public, instance=instance)
        config = uvicorn.Config(app, log_level="warning", proxy_headers=False, timeout_graceful_shutdown=5)
        # A search gives up the interpreter at each NumPy and SQLite call; the default is 5 ms to get it back.
        sys.setswitchinterval(0.0005)
        # uvicorn raises the signal again after its shutdown. As an exception, it lets the clean-up here run.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        memory.watch()
        claim.announce({"host": _ALL_INTERFACES.get(host, host), "port": port, "instance": instance})
        on_listening(url_of(host, port))
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError, TypeError) as error:
        raise ServerError(f"cannot listen on {host}:{port} ({error}); choose another --host or --port") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Claim:
    """The lock that admits one server, and the file that says where it is. Both return if their folder is deleted."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._file = address_file(settings)
        self._lock = FileLock(settings.cache_dir / "server.lock", timeout=0, thread_local=False)
        self._released = threading.Event()
        self._keeper: threading.Thread | None = None

    @contextmanager
    def held(self) -> Iterator[None]:
        self._acquire()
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
        text = json.dumps({"workspace": str(self._settings.root), **address})
        with suppress(OSError):  # Commands work without it, and the keeper tries again.
            self._write(text)
        self._keeper = threading.Thread(target=self._keep, args=(text,), daemon=True)
        self._keeper.start()

    def _acquire(self) -> None:
        try:
            make_cache_folder(self._settings.cache_dir)
            self._lock.acquire()
        except Timeout:
            where = running_server(self._settings) or "an address that does not answer yet"
            raise ServerError(f"this workspace has a server already, at {where}; use it, or stop it first") from None
        except OSError as error:
            raise StorageError(f"cannot write in {self._settings.cache_dir} ({error}); make it writable") from error

    def _write(self, text: str) -> None:
        draft = self._file.with_suffix(".new")
        draft.write_text(text, "utf-8")
        draft.replace(self._file)

    def _keep(self, text: str) -> None:
        while not self._released.wait(1):
            if not self._file.exists():
                with suppress(OSError, ServerError, StorageError):
                    self._lock.release()
                    self._acquire()
                    self._write(text)
