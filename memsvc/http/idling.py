"""Ending a server that nobody uses."""

import time
from contextlib import suppress

import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send

from memsvc.capture.spool import SPOOL
from memsvc.errors import MemsvcError
from memsvc.memory import Memory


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
