"""`memsvc mcp`: MCP over stdin and stdout."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import anyio
from mcp.server.stdio import stdio_server

from memsvc.client import Client
from memsvc.config import Settings
from memsvc.connection import running_server
from memsvc.errors import MemsvcError
from memsvc.mcp.server import build_server
from memsvc.tools.tool import AnyMemory

if TYPE_CHECKING:
    from memsvc.memory import Memory


def serve_stdio(settings: Settings, agent: str | None) -> None:
    """Ends when stdin does."""
    source = _Source(settings)
    server = build_server(source.opened, agent)

    async def run() -> None:
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    try:
        anyio.run(run)
    finally:
        source.close()


class _Source:
    """The workspace's server whenever one is up, since it may come and go during a long session."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._own: Memory | None = None

    @contextmanager
    def opened(self) -> Iterator[AnyMemory]:
        if url := running_server(self._settings):
            yield Client(url, token=self._settings.token)
            return
        with self._lock:
            if self._own is None:
                from memsvc.memory import Memory

                self._own = Memory(self._settings.root)
        yield self._own

    def close(self) -> None:
        if self._own is not None:
            with suppress(MemsvcError):
                self._own.close()
