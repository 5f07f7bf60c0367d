"""What searching and indexing return."""

from dataclasses import dataclass, field
from typing import Literal, get_args

EntryType = Literal["preference", "fact", "decision", "finding", "learning", "task", "log"]
Source = Literal["owner", "user", "agent", "tool", "external"]
TYPES: tuple[EntryType, ...] = get_args(EntryType)
SOURCES: tuple[Source, ...] = get_args(Source)
UNTRUSTED: tuple[Source, ...] = ("tool", "external")


@dataclass(frozen=True)
class HitEntry:
    """One entry of a passage, which can be corrected or forgotten by its id."""

    id: str
    start_line: int
    end_line: int
    text: str  # its part of the hit's snippet
    source: Source
    replaced_by: str | None = None  # the id of the line that the owner's edit put in its place


@dataclass(frozen=True)
class Hit:
    """A passage. Its `id`, `type` and `origin` are those of the entry that matches best."""

    id: str
    path: str
    start_line: int
    end_line: int
    snippet: str
    heading: str
    date: str | None
    type: EntryType
    source: Source  # the least trusted of its entries'
    score: float  # the estimated chance that it holds the answer
    repeats: int = 0
    origin: str | None = None  # the journal turn or log entry that memsvc made it from
    explain: dict[str, float] | None = None
    entries: list[HitEntry] = field(default_factory=list, hash=False)


@dataclass(frozen=True)
class DateRange:
    first: str
    last: str


@dataclass(frozen=True)
class SearchResult:
    results: list[Hit]
    degraded: list[str]
    dates: list[DateRange]  # the days that the query was understood to name
    unsure: bool = False  # the hits are the best there are, but may well not answer


@dataclass(frozen=True)
class Excerpt:
    path: str
    text: str
    start_line: int
    end_line: int
    total_lines: int


@dataclass(frozen=True)
class FileProblem:
    path: str
    reason: str


@dataclass(frozen=True)
class Status:
    workspace: str
    ready: bool
    files: int
    entries: int
    pending_vectors: int
    model: str
    vector_backend: str
    watching: bool
    stale: list[str]
    skipped: list[FileProblem]
    warnings: list[FileProblem]
    degraded: list[str]
    spooled: int = 0  # conversations that hooks have left to be flushed
    last_flush: str | None = None
    waiting_turns: int = 0  # in the journal, with their notes not yet taken

    @property
    def is_embedding(self) -> bool:
        return bool(self.pending_vectors) and not any(
            reason.startswith("keyword search only") for reason in self.degraded
        )


@dataclass(frozen=True)
class ReindexResult:
    added: list[str]
    changed: list[str]
    removed: list[str]
    embedded: int
    skipped: list[FileProblem]
    degraded: list[str]
