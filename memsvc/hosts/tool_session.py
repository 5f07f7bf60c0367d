"""Running tools for a long session, during which the workspace's server may come, go or fall behind an upgrade."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from memsvc.api.address import usable_server
from memsvc.api.client import Client
from memsvc.config import Settings
from memsvc.errors import MemsvcError
from memsvc.hosts.tools import ToolCaller, run_tool

if TYPE_CHECKING:
    from memsvc.core.memory import Memory


class ToolSession:
    def __init__(self, settings: Settings, caller: ToolCaller) -> None:
        self._settings = settings
        self._caller = caller
        self._lock = threading.Lock()
        self._own: Memory | None = None

    def run(self, name: str, arguments: Mapping[str, Any] | str) -> str:
        return run_tool(self._memory(), name, arguments, self._caller)

    def close(self) -> None:
        if self._own is not None:
            with suppress(MemsvcError):
                self._own.close()

    def _memory(self) -> "Client | Memory":
        if url := usable_server(self._settings):
            return Client(url, token=self._settings.token)
        with self._lock:
            if self._own is None:
                from memsvc.core.memory import Memory

                self._own = Memory(self._settings.root)
            return self._own
