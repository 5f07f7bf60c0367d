"""From a request's token to what it may do, and to its workspace: the only one, or one of a team's."""

import hmac
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass
from typing import Protocol

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from memsvc.api.declaration import Caller
from memsvc.core.memory import Memory
from memsvc.server.pool import Pool
from memsvc.server.tokens import Tokens
from memsvc.server.writers import Writers


@dataclass(frozen=True)
class Access:
    caller: Caller
    workspace: str = ""
    token_id: str | None = None


class Workspaces(Protocol):
    def authorize(self, token: str) -> Access | None: ...

    def opened(self, access: Access) -> AbstractAsyncContextManager[Memory]: ...

    def count_open(self) -> int: ...


class OneWorkspace:
    def __init__(self, memory: Memory, token: str | None) -> None:
        self._memory = memory
        self._token = token

    def authorize(self, token: str) -> Access | None:
        is_known = not self._token or hmac.compare_digest(token.encode(), self._token.encode())
        return Access(Caller(may_write=True)) if is_known else None

    def opened(self, access: Access) -> AbstractAsyncContextManager[Memory]:
        return nullcontext(self._memory)

    def count_open(self) -> int:
        return 1


class ManyWorkspaces:
    def __init__(self, tokens: Tokens, pool: Pool) -> None:
        self._tokens = tokens
        self._pool = pool

    def authorize(self, token: str) -> Access | None:
        if (grant := self._tokens.find(token)) is None:
            return None
        return Access(Caller(grant.access == "write", grant.agent), grant.workspace, grant.id)

    @asynccontextmanager
    async def opened(self, access: Access) -> AsyncIterator[Memory]:
        memory = await run_in_threadpool(self._pool.take, access.workspace)
        try:
            yield memory
        finally:
            self._pool.give_back(access.workspace)

    def count_open(self) -> int:
        return len(self._pool)


@asynccontextmanager
async def memory_of(request: Request, *, writes: bool = False) -> AsyncIterator[Memory]:
    """Only the request's token decides which one it is for. Raises BusyError if too many writes wait there."""
    workspaces: Workspaces = request.app.state.workspaces
    writers: Writers = request.app.state.writers
    access: Access = request.scope["access"]
    with writers.admitted(access.workspace) if writes and access.caller.may_write else nullcontext():
        async with workspaces.opened(access) as memory:
            yield memory
