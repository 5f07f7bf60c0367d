"""From a request's token to a workspace: the only one, or one of a team's."""

import hmac
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Protocol

from starlette.concurrency import run_in_threadpool

from memsvc.caller import Caller
from memsvc.memory import Memory
from memsvc.team.pool import Pool
from memsvc.team.tokens import Tokens


@dataclass(frozen=True)
class Admission:
    caller: Caller = field(default_factory=Caller)
    workspace: str = ""
    token_id: str | None = None


class Door(Protocol):
    def admit(self, token: str) -> Admission | None: ...

    def opened(self, admission: Admission) -> AbstractAsyncContextManager[Memory]: ...

    def count_open(self) -> int: ...


class OneWorkspace:
    def __init__(self, memory: Memory, token: str | None) -> None:
        self._memory = memory
        self._token = token

    def admit(self, token: str) -> Admission | None:
        return Admission() if not self._token or hmac.compare_digest(token.encode(), self._token.encode()) else None

    def opened(self, admission: Admission) -> AbstractAsyncContextManager[Memory]:
        return nullcontext(self._memory)

    def count_open(self) -> int:
        return 1


class ManyWorkspaces:
    def __init__(self, tokens: Tokens, pool: Pool) -> None:
        self._tokens = tokens
        self._pool = pool

    def admit(self, token: str) -> Admission | None:
        if (grant := self._tokens.find(token)) is None:
            return None
        return Admission(Caller(grant.agent, grant.access == "write"), grant.workspace, grant.id)

    @asynccontextmanager
    async def opened(self, admission: Admission) -> AsyncIterator[Memory]:
        memory = await run_in_threadpool(self._pool.take, admission.workspace)
        try:
            yield memory
        finally:
            self._pool.give_back(admission.workspace)

    def count_open(self) -> int:
        return len(self._pool)
