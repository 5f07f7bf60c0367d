"""Finding a workspace's running server."""

import ipaddress
import json
from pathlib import Path
from typing import Any

from memsvc import __version__
from memsvc.api.transport import Transport
from memsvc.config import Settings
from memsvc.errors import MemsvcError

_HEALTH_SECONDS = 2.0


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


def warn_of_another_version(url: str, version: str | None) -> None:
    """A server that outlives an upgrade goes on with the old behaviour, and lacks the new routes."""
    if version != __version__:
        import logging

        problem = "the server at %s runs memsvc %s, and this is %s; restart it"
        logging.getLogger("memsvc").warning(problem, url, version, __version__)
