"""Running a server, for one workspace or for a team's."""

import secrets
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send

from memsvc.api.address import is_loopback, url_of
from memsvc.config import Settings, user_config_path
from memsvc.core.capture.spool import SPOOL
from memsvc.core.memory import Memory
from memsvc.errors import ConfigError, MemsvcError, ServerError
from memsvc.models.local.onnx_runtime import share_freed_memory
from memsvc.server.access import ManyWorkspaces
from memsvc.server.app import app_for, create_app
from memsvc.server.peer_user import OwnAccountOnly
from memsvc.server.pool import Pool
from memsvc.server.server_lock import ServerLock
from memsvc.server.tokens import Tokens

_FILES_WANTED = 8192
_ALL_INTERFACES = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def serve(
    settings: Settings, host: str, port: int, idle_exit: float | None, on_listening: Callable[[str], None]
) -> None:
    """Serve until interrupted. Port 0 takes any free one."""
    public = not is_loopback(host)
    if public and not settings.token:
        raise ConfigError(
            f"serving on {host} would open this memory to the network; "
            f"set MEMSVC_TOKEN, or token in {user_config_path()}, to a long random string"
        )
    share_freed_memory()
    instance = secrets.token_hex(8)
    lock = ServerLock(settings)
    with lock.held(takes_over=idle_exit is None), _listen(host, port) as listener, Memory(settings.root) as memory:
        port = listener.getsockname()[1]
        app = create_app(memory, token=settings.token, public=public, instance=instance)
        activity = Activity(app)
        server = _server_of(activity if settings.token else OwnAccountOnly(activity))
        memory.watch()
        reachable = {"host": _ALL_INTERFACES.get(host, host), "port": port}
        lock.announce({**reachable, "instance": instance, "transient": idle_exit is not None})
        if idle_exit is not None:
            threading.Thread(target=exit_when_idle, args=(server, activity, memory, idle_exit), daemon=True).start()
        on_listening(url_of(host, port))
        with suppress(KeyboardInterrupt):
            server.run([listener])


def serve_team(root: Path, host: str, port: int, close_after: float, on_listening: Callable[[str], None]) -> None:
    """Serve every workspace under `root` that a token names."""
    tokens = Tokens(root)
    share_freed_memory()
    _allow_many_files()
    with _listen(host, port) as listener, closing(Pool(root, close_after)) as pool:
        server = _server_of(app_for(ManyWorkspaces(tokens, pool), public=not is_loopback(host)))
        on_listening(url_of(host, listener.getsockname()[1]))
        with suppress(KeyboardInterrupt):
            server.run([listener])


def _server_of(app: ASGIApp) -> uvicorn.Server:
    # A search gives up the interpreter at each NumPy and SQLite call; the default is 5 ms to get it back.
    sys.setswitchinterval(0.0005)
    # Its own access log would hold query strings.
    options: dict[str, Any] = {"log_config": None, "log_level": "warning", "access_log": False}
    server = uvicorn.Server(uvicorn.Config(app, proxy_headers=False, timeout_graceful_shutdown=5, **options))
    # For the moments before uvicorn takes the signal over and after it hands it back, which no exception should cut.
    signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))
    return server


def _allow_many_files() -> None:
    """An open workspace holds several, and the usual soft limit is 1,024 or less."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 < soft < _FILES_WANTED:
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, _FILES_WANTED) if hard > 0 else _FILES_WANTED, hard))


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError, TypeError) as error:
        raise ServerError(f"cannot listen on {host}:{port} ({error}); choose another --host or --port") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Activity:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._under_way = 0
        self._last = time.monotonic()

    @property
    def idle_seconds(self) -> float:
        return 0 if self._under_way else time.monotonic() - self._last

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_request = scope["type"] == "http"
        self._under_way += is_request
        try:
            await self._app(scope, receive, send)
        finally:
            self._under_way -= is_request
            self._last = time.monotonic()


def exit_when_idle(server: uvicorn.Server, activity: Activity, memory: Memory, seconds: float) -> None:
    while not server.should_exit:
        time.sleep(max(seconds - activity.idle_seconds, min(seconds, 1)))
        if activity.idle_seconds >= seconds and not _has_work(memory):
            server.should_exit = True


def _has_work(memory: Memory) -> bool:
    """Work that keeps failing must not keep the server alive for ever."""
    with suppress(MemsvcError):
        state = memory.status()
        is_stuck = any(problem.path.startswith(SPOOL) for problem in state.warnings)
        return bool(state.spooled and not is_stuck) or state.is_embedding
    return False
