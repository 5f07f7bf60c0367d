"""The page's own routes. They are not part of the API, where no call may write as the owner."""

from typing import Annotated

from fastapi import APIRouter, Depends, Header

from memsvc.errors import ForbiddenError
from memsvc.http.bodies import Body
from memsvc.http.scope import Current
from memsvc.results.owner import Beliefs, Calendar, Day
from memsvc.results.writing import Remembered

router = APIRouter(prefix="/owner", include_in_schema=False)


async def _from_the_page(origin: Annotated[str | None, Header()] = None) -> None:
    """The guard has refused every other origin."""
    if origin is None:
        raise ForbiddenError("this route is for the owner's page; a program writes with POST /remember")


_PAGE_ONLY = [Depends(_from_the_page)]


class BeliefsBody(Body):
    text: str
    base: str


class EntryBody(Body):
    id: str


class SettleBody(Body):
    keep: str
    drop: str


class DismissBody(Body):
    first: str
    second: str


@router.get("/beliefs")
def beliefs(memory: Current) -> Beliefs:
    return memory.owner.beliefs()


@router.put("/beliefs", dependencies=_PAGE_ONLY)
def save_beliefs(memory: Current, body: BeliefsBody) -> Beliefs:
    return memory.owner.save_beliefs(body.text, body.base)


@router.get("/calendar")
def calendar(memory: Current) -> Calendar:
    return memory.owner.calendar()


@router.get("/day")
def day(memory: Current, day: str, skip: int = 0) -> Day:
    return memory.owner.day(day, skip=skip)


@router.post("/promote", dependencies=_PAGE_ONLY)
def promote(memory: Current, body: EntryBody) -> Remembered:
    return memory.owner.promote(body.id)


@router.post("/decline", dependencies=_PAGE_ONLY)
def decline(memory: Current, body: EntryBody) -> None:
    memory.owner.decline(body.id)


@router.post("/settle", dependencies=_PAGE_ONLY)
def settle(memory: Current, body: SettleBody) -> None:
    memory.owner.settle(body.keep, body.drop)


@router.post("/dismiss", dependencies=_PAGE_ONLY)
def dismiss(memory: Current, body: DismissBody) -> None:
    memory.owner.dismiss(body.first, body.second)
