"""The memory that a request is for. Only its token decides that."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from typing import Annotated

from fastapi import Depends, Request

from memsvc.http.doors import Door
from memsvc.memory import Memory


def memory_of(request: Request) -> AbstractAsyncContextManager[Memory]:
    door: Door = request.app.state.door
    return door.opened(request.scope["admission"])


async def _current(request: Request) -> AsyncIterator[Memory]:
    async with memory_of(request) as memory:
        yield memory


Current = Annotated[Memory, Depends(_current)]
