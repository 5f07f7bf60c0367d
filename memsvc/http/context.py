"""The routes that give an agent its bearings."""

from typing import Any

from fastapi import APIRouter
from pydantic import Field

from memsvc.http.bodies import AuthoredBody, Texts
from memsvc.http.scope import Current
from memsvc.results.context import Bootstrap, Compacted, Context
from memsvc.results.tasks import Snapshot

router = APIRouter()


class ContextBody(AuthoredBody):
    query: str
    messages: list[dict[str, Any]] = []
    max_tokens: int = Field(2000, description="For the text and the messages together")
    window: int | None = Field(None, description="The model's, in tokens")
    used_tokens: int | None = Field(None, description="The provider's own count of the conversation")
    min_score: float | None = None
    with_snapshot: bool = False
    task: str | None = None
    plan_mode: bool = False


class CompactBody(AuthoredBody):
    session: str
    messages: list[dict[str, Any]]
    max_tokens: int = Field(2000, description="For the summary and the messages together")
    task: str | None = None


class SnapshotBody(AuthoredBody):
    task: str | None = None
    action: str | None = None
    result: str | None = None
    next: str | None = None
    questions: Texts | None = None


@router.get("/bootstrap")
def bootstrap(
    memory: Current,
    agent: str | None = None,
    max_tokens: int = 2000,
    task: str | None = None,
    plan_mode: bool = False,
    agents_md: bool = True,
) -> Bootstrap:
    """One block for a waking agent."""
    return memory.bootstrap(agent=agent, max_tokens=max_tokens, task=task, plan_mode=plan_mode, agents_md=agents_md)


@router.post("/context")
def context(memory: Current, body: ContextBody) -> Context:
    """A turn's memory and messages, within a budget."""
    return memory.context(**dict(body))


@router.post("/compact")
def compact(memory: Current, body: CompactBody) -> Compacted:
    """Flush a conversation, and give what replaces it."""
    return memory.compact(**dict(body))


@router.get("/snapshot")
def get_snapshot(memory: Current, agent: str | None = None) -> Snapshot:
    return memory.snapshot(agent=agent)


@router.put("/snapshot")
def put_snapshot(memory: Current, body: SnapshotBody) -> Snapshot:
    """Record where an agent stands."""
    return memory.snapshot(**dict(body))
