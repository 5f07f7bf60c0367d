"""Finding a workspace's running server."""

import ipaddress
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

from memsvc.config import Settings, find_workspace, load_settings
from memsvc.errors import MemsvcError
from memsvc.transport import Transport

if TYPE_CHECKING:
    from memsvc.client import Client
    from memsvc.memory import Memory

_HEALTH_SECONDS = 2.0


def address_file(settings: Settings) -> Path:
    return settings.cache_dir / "server.json"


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
    """The address of this workspace's server, if it is up.

    The file may be stale or may have come with a copied workspace, so only loopback is tried, and the
    server must prove to be the one that wrote it.
    """
    try:
        address = json.loads(address_file(settings).read_bytes())
        if address["workspace"] != str(settings.root) or not is_loopback(address["host"]):
            return None
        url = url_of(address["host"], int(address["port"]))
        health = Transport(url, None, seconds).send("GET", "/health")
        return url if health["instance"] == address["instance"] else None
    except (OSError, ValueError, KeyError, TypeError, OverflowError, MemsvcError):
        return None


def connect(workspace: str | os.PathLike[str] | None = None) -> "Memory | Client":
    """A client of the workspace's server if it is up, else a Memory in this process."""
    settings = load_settings(find_workspace(workspace))
    if url := running_server(settings):
        from memsvc.client import Client

        return Client(url, token=settings.token)
    from memsvc.memory import Memory

    return Memory(settings.root)
