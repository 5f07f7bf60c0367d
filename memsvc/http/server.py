"""Running the one server of a workspace."""

import secrets
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from memsvc.config import Settings, user_config_path
from memsvc.connection import is_loopback, url_of
from memsvc.errors import ConfigError, ServerError
from memsvc.http.app import create_app
from memsvc.http.claim import Claim
from memsvc.http.idling import Activity, exit_when_idle
from memsvc.memory import Memory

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
    instance = secrets.token_hex(8)
    claim = Claim(settings)
    with claim.held(takes_over=idle_exit is None), _listen(host, port) as listener, Memory(settings.root) as memory:
        port = listener.getsockname()[1]
        app = create_app(memory, token=settings.token, public=public, instance=instance)
        activity = Activity(app)
        config = uvicorn.Config(activity, log_level="warning", proxy_headers=False, timeout_graceful_shutdown=5)
        # A search gives up the interpreter at each NumPy and SQLite call; the default is 5 ms to get it back.
        sys.setswitchinterval(0.0005)
        # uvicorn raises the signal again after its shutdown. As an exception, it lets the clean-up here run.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        memory.watch()
        reachable = {"host": _ALL_INTERFACES.get(host, host), "port": port}
        claim.announce({**reachable, "instance": instance, "transient": idle_exit is not None})
        server = uvicorn.Server(config)
        if idle_exit is not None:
            threading.Thread(target=exit_when_idle, args=(server, activity, memory, idle_exit), daemon=True).start()
        on_listening(url_of(host, port))
        with suppress(KeyboardInterrupt):
            server.run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError, TypeError) as error:
        raise ServerError(f"cannot listen on {host}:{port} ({error}); choose another --host or --port") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
