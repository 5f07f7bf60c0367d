"""What writing and looking after memory return."""

from dataclasses import dataclass, field
from typing import Literal

from memsvc.results.reading import EntryType, Source

Outcome = Literal["saved", "duplicate", "review", "rejected"]


@dataclass(frozen=True)
class Reference:
    id: str | None
    path: str
    line: int
    text: str


@dataclass(frozen=True)
class Remembered:
    status: Outcome
    id: str | None  # of the new entry, of the one that it repeats, or of the item under review
    path: str | None
    reason: str | None
    conflicts: list[Reference]
    replaced: list[Reference] = field(default_factory=list)  # the entries that it superseded, where they stood


@dataclass(frozen=True)
class SavedNote:
    id: str
    path: str
    text: str
    type: EntryType
    source: Source
    turn: str  # the id of the journal line that it comes from


@dataclass(frozen=True)
class Flushed:
    saved: list[SavedNote]
    turns: int  # new to the journal
    review: int
    degraded: list[str]


@dataclass(frozen=True)
class NotePrompt:
    id: str | None  # None when no turn waits for its notes
    prompt: str
    turns: int


@dataclass(frozen=True)
class Redone:
    retired: list[Reference]  # each leaves search once its turn has been read again
    turns: int
    tokens: int  # about how many a language model has to read
    applied: bool
    saved: list[SavedNote]
    degraded: list[str]


@dataclass(frozen=True)
class ReviewItem:
    id: str
    time: str
    agent: str | None
    text: str
    type: EntryType
    source: Source
    durable: bool
    supersedes: str | None
    reason: str


@dataclass(frozen=True)
class Review:
    items: list[ReviewItem]


@dataclass(frozen=True)
class Remnant:
    path: str
    line: int | None
    reason: str


@dataclass(frozen=True)
class Forgotten:
    removed: list[Reference]
    remaining: list[Remnant]
    dry_run: bool


@dataclass(frozen=True)
class Origin:
    id: str
    path: str
    line: int
    text: str
    time: str | None  # this and the rest are known for a turn
    role: str | None
    session: str | None
    message: str | None  # the host's id for it


@dataclass(frozen=True)
class Change:
    time: str | None
    kind: str
    agent: str | None
    session: str | None
    detail: str
    text: str | None


@dataclass(frozen=True)
class Story:
    id: str
    state: str  # current, superseded, retired, forgotten or deleted
    text: str | None
    path: str | None
    line: int | None
    type: EntryType | None
    source: Source | None
    origins: list[Origin]
    changes: list[Change]
    recalls: int


@dataclass(frozen=True)
class Promotion:
    id: str
    path: str
    line: int
    text: str
    score: float
    recalls: int
    days: int
    questions: int
    eligible: bool
    reason: str
    new_id: str | None = None
    new_path: str | None = None


@dataclass(frozen=True)
class Dream:
    promoted: list[Promotion]
    candidates: list[Promotion]


@dataclass(frozen=True)
class Move:
    path: str
    to: str


@dataclass(frozen=True)
class Archived:
    moved: list[Move]
    dry_run: bool


@dataclass(frozen=True)
class Concern:
    kind: Literal["conflict", "duplicate", "secret", "size"]
    path: str
    line: int
    text: str
    detail: str
    other: Reference | None
    id: str | None = None


@dataclass(frozen=True)
class Checked:
    concerns: list[Concern]
