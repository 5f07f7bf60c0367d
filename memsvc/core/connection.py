"""Opening a workspace through its server, or else in this process."""

import os
from typing import TYPE_CHECKING

from memsvc.api.address import usable_server
from memsvc.config import find_workspace, load_settings

if TYPE_CHECKING:
    from memsvc.api.client import Client
    from memsvc.core.memory import Memory


def connect(workspace: str | os.PathLike[str] | None = None) -> "Memory | Client":
    """A client of the workspace's server if it is up, else a Memory in this process."""
    settings = load_settings(find_workspace(workspace))
    if url := usable_server(settings):
        from memsvc.api.client import Client

        return Client(url, token=settings.token)
    from memsvc.core.memory import Memory

    return Memory(settings.root)
