"""The routes that write memory, and those that explain it."""

from typing import Any

from fastapi import APIRouter
from pydantic import Field

from memsvc.http.bodies import AuthoredBody, Body
from memsvc.http.scope import Current
from memsvc.results.writing import (
    Archived,
    Checked,
    Dream,
    Flushed,
    Forgotten,
    NotePrompt,
    Redone,
    Remembered,
    Review,
    Story,
)

router = APIRouter()


class RememberBody(AuthoredBody):
    text: str
    type: str = Field("fact", description="preference, fact, decision, finding, learning, task or log")
    source: str = Field("agent", description="user, agent, tool or external")
    durable: bool = Field(False, description="Into MEMORY.md instead of today's log")
    supersedes: str | None = Field(None, description="The id of the entry that this replaces")
    session: str | None = None


class FlushBody(AuthoredBody):
    session: str
    messages: list[dict[str, Any]] = Field(description="In OpenAI's or Anthropic's shape, with optional id and time")
    defer: bool = Field(False, description="Only journal the turns, and leave their notes for later")


class NotesBody(Body):
    id: str
    reply: str
    failed: bool = False


class RedoBody(Body):
    apply: bool = False
    defer: bool = False


class ForgetBody(AuthoredBody):
    id: str | None = None
    text: str | None = Field(None, description="Literal, as whole words, in any case")
    dry_run: bool = False
    force: bool = Field(False, description="Needed above 20 entries")


class DreamBody(AuthoredBody):
    apply: bool = False


class ArchiveBody(AuthoredBody):
    days: int = Field(90, description="Logs older than this are moved")
    dry_run: bool = False


@router.post("/remember")
def remember(memory: Current, body: RememberBody) -> Remembered:
    """Save one statement, if it passes the gate."""
    return memory.remember(**dict(body))


@router.post("/flush")
def flush(memory: Current, body: FlushBody) -> Flushed:
    """Journal a conversation, and note its unsaved facts."""
    return memory.flush(**dict(body))


@router.post("/notes/take")
def take_notes(memory: Current) -> Flushed:
    """Take the notes of every turn that waits."""
    return memory.take_notes()


@router.post("/notes/prompt")
def note_prompt(memory: Current) -> NotePrompt:
    """The prompt for the next turns that wait."""
    return memory.note_prompt()


@router.post("/notes")
def save_notes(memory: Current, body: NotesBody) -> Flushed:
    """Save a model's reply to a prompt."""
    return memory.save_notes(**dict(body))


@router.post("/notes/redo")
def redo_notes(memory: Current, body: RedoBody | None = None) -> Redone:
    """Preview, or apply, taking the rules' notes again."""
    return memory.redo_notes(**dict(body or {}))


@router.post("/forget")
def forget(memory: Current, body: ForgetBody) -> Forgotten:
    """Remove a fact for good, and say where it remains."""
    return memory.forget(**dict(body))


@router.get("/why/{id}")
def why(memory: Current, id: str) -> Story:
    """An entry's origin and changes."""
    return memory.why(id)


@router.post("/dream")
def dream(memory: Current, body: DreamBody | None = None) -> Dream:
    """Preview, or apply, the promotion of log entries that keep being recalled."""
    return memory.dream(**dict(body or {}))


@router.post("/archive")
def archive(memory: Current, body: ArchiveBody | None = None) -> Archived:
    """Move old daily logs to memory/archive/."""
    return memory.archive(**dict(body or {}))


@router.get("/check")
def check(memory: Current) -> Checked:
    """Conflicts, duplicates, secrets and files too large for their host."""
    return memory.check()


@router.get("/review")
def review(memory: Current) -> Review:
    """The statements that wait for the owner."""
    return memory.review()


@router.post("/review/{id}/accept")
def accept(memory: Current, id: str, body: AuthoredBody | None = None) -> Remembered:
    return memory.accept(id, **dict(body or {}))


@router.post("/review/{id}/reject")
def reject(memory: Current, id: str, body: AuthoredBody | None = None) -> Remembered:
    return memory.reject(id, **dict(body or {}))
