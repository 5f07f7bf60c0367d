"""Finding a workspace's running server."""

import ipaddress
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from memsvc import __version__
from memsvc.api.transport import Transport
from memsvc.config import Settings
from memsvc.errors import MemsvcError, ServerError

_HEALTH_SECONDS = 2.0
_STOP_SECONDS = 2


def address_file(settings: Settings) -> Path:
    return settings.cache_dir / "server.json"


def read_address(settings: Settings) -> dict[str, Any]:
    """Raises OSError or ValueError. A link in a cloned workspace may lead anywhere."""
    if (file := address_file(settings)).is_symlink() or file.parent.is_symlink():
        raise FileNotFoundError(file)
    return dict(json.loads(file.read_bytes()))


def server_lock(settings: Settings) -> Path:
    return settings.cache_dir / "server.lock"


def starting_mark(settings: Settings) -> Path:
    """It exists from when a hook starts a server until that server listens."""
    return settings.cache_dir / "server.starting"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def url_of(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def running_server(settings: Settings, seconds: float = _HEALTH_SECONDS) -> str | None:
    return found[0] if (found := find_server(settings, seconds)) else None


def find_server(settings: Settings, seconds: float = _HEALTH_SECONDS) -> tuple[str, str | None] | None:
    """The address and the version of this workspace's server, if it is up.

    The file may be stale or may have come with a copied workspace, so only loopback is tried, and the
    server must prove to be the one that wrote it.
    """
    try:
        address = read_address(settings)
        if address["workspace"] != str(settings.root) or not is_loopback(address["host"]):
            return None
        url = url_of(address["host"], int(address["port"]))
        health = Transport(url, None, seconds).send("GET", "/health")
        return (url, health.get("version")) if health["instance"] == address["instance"] else None
    except (OSError, ValueError, KeyError, TypeError, OverflowError, MemsvcError):
        return None


def is_older(version: str | None) -> bool:
    """A server that outlives an upgrade refuses the new fields. A newer one knows all that we send."""

    def numbers(text: str) -> list[int]:
        return [int(part) for part in text.split(".") if part.isdecimal()]

    return numbers(version or "") < numbers(__version__)


def usable_server(settings: Settings, seconds: float = _HEALTH_SECONDS, *, may_stop: bool = True) -> str | None:
    """The one version check. An older server is stopped if a hook started it, and the next hook starts a new one."""
    if not (found := find_server(settings, seconds)):
        return None
    url, version = found
    if not is_older(version):
        return url
    if not (may_stop and stop_transient_server(settings)):
        raise ServerError(f"the server at {url} runs memsvc {version}, and this is {__version__}; restart it")
    is_claimed(settings, _STOP_SECONDS)
    return None


def stop_transient_server(settings: Settings) -> bool:
    """Stops the server if a hook started it. One that the user started is theirs to stop."""
    import signal

    with suppress(OSError, ValueError, KeyError, TypeError):
        address = read_address(settings)
        # The health check proves that the file, and so the pid, is a living server's own.
        if address["transient"] and running_server(settings):
            os.kill(address["pid"], signal.SIGTERM)
            return True
    return False


def is_claimed(settings: Settings, seconds: float = 0) -> bool:
    """Waits so long for a server to let go. One that is too busy to answer still holds its lock."""
    if not server_lock(settings).exists():
        return False
    from filelock import FileLock, Timeout

    try:
        with FileLock(server_lock(settings), timeout=seconds):
            return False
    except Timeout:
        return True
