"""Bounds the writes that wait in each workspace, so that one that is held up leaves threads for everyone else."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from anyio.to_thread import current_default_thread_limiter
from fastapi import Request, Response

from memsvc.errors import StorageError
from memsvc.server.replies import refuse

MOST_WRITERS = 32
_RETRY_SECONDS = 1


class BusyError(StorageError):
    """It reaches a client as a StorageError, which those of every version know."""


class Writers:
    """Only the event loop uses it, so it needs no lock."""

    def __init__(self) -> None:
        self._waiting: Counter[str] = Counter()

    @contextmanager
    def admitted(self, workspace: str) -> Iterator[None]:
        if self._waiting[workspace] >= MOST_WRITERS:
            raise BusyError(
                f"{MOST_WRITERS} writes already wait in this workspace, so this one was not made; try again"
            )
        # Each brings its own thread, or two such workspaces would still take them all.
        threads = current_default_thread_limiter()
        threads.total_tokens += 1
        self._waiting[workspace] += 1
        try:
            yield
        finally:
            threads.total_tokens -= 1
            self._waiting[workspace] -= 1


async def refuse_busy(request: Request, error: BusyError) -> Response:
    reply = await refuse(request, error)
    reply.status_code, reply.headers["Retry-After"] = 429, str(_RETRY_SECONDS)
    return reply
