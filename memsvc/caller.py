"""Who the request in hand is from, where a token says so."""

from contextvars import ContextVar
from dataclasses import dataclass

from memsvc.errors import ForbiddenError


@dataclass(frozen=True)
class Caller:
    agent: str | None = None  # for a call that names none
    may_write: bool = True

    def require_write(self) -> None:
        if not self.may_write:
            raise ForbiddenError("this token may only read; make another with `memsvc token new`")


_ANYONE = Caller()
CALLER: ContextVar[Caller] = ContextVar("caller", default=_ANYONE)
