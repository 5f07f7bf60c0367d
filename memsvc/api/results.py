"""What the operations return."""

from dataclasses import dataclass, field
from typing import Any, Literal

from memsvc.api.labels import SOURCES as SOURCES
from memsvc.api.labels import TYPES as TYPES
from memsvc.api.labels import EntryType as EntryType
from memsvc.api.labels import Source as Source

UNTRUSTED: tuple[Source, ...] = ("tool", "external")

Outcome = Literal["saved", "duplicate", "review", "rejected"]

StepState = Literal["pending", "done", "skipped", "split"]
LockState = Literal["running", "done", "failed", "interrupted", "released"]


@dataclass(frozen=True)
class HitEntry:
    """One entry of a passage, which can be corrected or forgotten by its id."""

    id: str
    start_line: int
    end_line: int
    text: str  # its part of the hit's snippet
    source: Source
    replaced_by: str | None = None  # the id of the line that took the place of what it repeats, or of its note
    remark: str | None = None  # which file changed that, when, and to what; or that its note is deprecated
    outdated: bool = False  # a language model has judged that change to be one of meaning
    path: str | None = None  # if it is a turn that stands in another file than the hit's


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
    project: str | None = None  # the only one in which it holds
    conversation: str | None = None  # the id of the one in which it was said or noted
    followed_by: str | None = None  # the start of that conversation's next exchange, which may undo this one
    elsewhere: bool = False  # its project is not the one in which the caller works


@dataclass(frozen=True)
class Pointer:
    """A passage that the reply had no room for. `get` gives it by its id."""

    id: str
    path: str
    line: int
    date: str | None
    text: str  # a few of its words
    source: Source
    remark: str | None = None
    project: str | None = None
    elsewhere: bool = False


@dataclass(frozen=True)
class FileChange:
    """An exchange that changed a file."""

    line: int  # at which it starts in the conversation's text
    time: str
    request: str
    reply: str


@dataclass(frozen=True)
class Conversation:
    id: str
    host: str | None
    project: str | None
    folder: str | None
    branch: str | None
    start: str
    end: str
    first_request: str
    last_request: str
    last_reply: str
    exchanges: int
    files: list[str] = field(hash=False)  # those that it changed, relative to its folder
    title: str | None = None  # A language model writes the title and the account.
    account: str | None = None
    changes: list[FileChange] = field(default_factory=list, hash=False)  # of the file that was asked about


@dataclass(frozen=True)
class Conversations:
    items: list[Conversation]
    more: bool  # whether older ones match too


@dataclass(frozen=True)
class Projects:
    entries: dict[str, int]  # the number in each project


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
    more: list[Pointer] = field(default_factory=list)  # the next best, up to ten with the hits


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
    # How much the language model has to do, by the job's name. What is failing also waits; what is set aside does not.
    waiting_jobs: dict[str, int] = field(default_factory=dict)
    failing_jobs: dict[str, int] = field(default_factory=dict)
    set_aside_jobs: dict[str, int] = field(default_factory=dict)
    calls_today: int = 0
    tokens_today: int = 0  # of prompts and replies, as memsvc estimates them
    with_keys: int = 0  # passages and exchanges that have search keys, if there is a language model
    without_keys: int = 0  # those that get none until the user agrees to the cost, or their file is quiet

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
    similar: list[Reference] = field(default_factory=list)  # the nearest notes, one of which it may be meant to replace


@dataclass(frozen=True)
class SavedNote:
    id: str
    path: str
    text: str
    type: EntryType
    source: Source
    turn: str  # the id of the journal line that it comes from
    project: str | None = None


@dataclass(frozen=True)
class Flushed:
    saved: list[SavedNote]
    turns: int  # new to the journal
    review: int
    degraded: list[str]


@dataclass(frozen=True)
class NotePrompt:
    id: str | None  # None when no job waits
    prompt: str
    turns: int
    job: str | None = None  # notes, edits, conflicts, promotion, proposals, keys or exchange_keys


@dataclass(frozen=True)
class KeysCost:
    passages: int  # and exchanges, that had no search keys
    calls: int
    tokens: int  # about how many, of prompts and replies
    applied: bool
    left: int  # the passages that still have none
    degraded: list[str]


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
    session: str | None = None
    conflicts: list[Reference] = field(default_factory=list)  # the notes that it contradicts or would replace
    diff: str | None = None  # for a change to MEMORY.md that `dream` proposes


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
    preview: str | None = None  # stands for exactly these places
    similar: list[Reference] = field(default_factory=list)  # look-alikes, which go only if `only` names them


@dataclass(frozen=True)
class Restored:
    entries: list[Reference]
    applied: bool


@dataclass(frozen=True)
class Todo:
    id: str
    path: str
    line: int
    text: str
    heading: str
    date: str | None


@dataclass(frozen=True)
class Todos:
    items: list[Todo]
    total: int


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
    successor: str | None = None  # the id of what stands in its place now
    columns: list[str] = field(default_factory=list)  # the headers of its table, if it is a row
    pinned: bool = False  # it, or its copy
    copy: Reference | None = None  # the belief that a log's entry was promoted to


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
    proposals: list[ReviewItem] = field(default_factory=list)  # a language model's changes to MEMORY.md
    degraded: list[str] = field(default_factory=list)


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
    kind: Literal["conflict", "duplicate", "secret", "size", "merge"]
    path: str
    line: int
    text: str
    detail: str
    other: Reference | None
    id: str | None = None


@dataclass(frozen=True)
class Checked:
    concerns: list[Concern]
    degraded: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Step:
    number: int
    text: str
    state: StepState
    parent: int | None = None
    finding: str | None = None  # None for a step that was ticked by hand
    verified: bool = False


@dataclass(frozen=True)
class Finding:
    id: str
    time: str | None
    step: int | None
    text: str
    source: Source


@dataclass(frozen=True)
class Decision:
    id: str
    time: str | None
    choice: str
    reason: str | None
    alternatives: list[str]


@dataclass(frozen=True)
class Checkpoint:
    id: str
    time: str | None
    verified: str
    how: str | None
    steps: list[int]


@dataclass(frozen=True)
class Task:
    name: str
    path: str  # its folder
    closed: bool
    goal: str
    constraints: list[str]
    steps: list[Step]
    next: Step | None
    findings: list[Finding]
    decisions: list[Decision]
    checkpoints: list[Checkpoint]
    learnings: list[str]
    resumed: bool = False  # it was there already when it was to be started
    admitted: list[Remembered] = field(default_factory=list)  # at the close: the gate's answer to each learning
    project: str | None = None


@dataclass(frozen=True)
class TaskSummary:
    name: str
    closed: bool
    goal: str
    finished: int
    total: int
    next: Step | None
    project: str | None = None


@dataclass(frozen=True)
class TaskList:
    tasks: list[TaskSummary]
    degraded: list[str]


@dataclass(frozen=True)
class Snapshot:
    agent: str
    time: str | None = None
    task: str | None = None
    action: str | None = None
    result: str | None = None
    next: str | None = None
    questions: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Lock:
    name: str
    state: LockState
    owner: str | None
    run: str
    started: str
    ended: str | None
    expires: str | None
    result: str | None
    acquired: bool = False


@dataclass(frozen=True)
class LockList:
    locks: list[Lock]


@dataclass(frozen=True)
class Omission:
    section: str
    count: int
    how: str  # to get it
    headings: list[str] = field(default_factory=list, hash=False)  # under which beliefs were left out


@dataclass(frozen=True)
class Bootstrap:
    text: str
    tokens: int
    omitted: list[Omission]
    time: str
    nonce: str


@dataclass(frozen=True)
class Context:
    text: str
    messages: list[dict[str, Any]]
    tokens: int  # of the text and the messages together
    should_flush: bool
    should_compact: bool
    omitted: list[Omission]
    degraded: list[str]


@dataclass(frozen=True)
class Compacted:
    summary: str
    messages: list[dict[str, Any]]
    tokens: int  # of the summary and the messages together
    goal: str | None
    constraints: list[str]
    decisions: list[str]
    open_questions: list[str]
    next_step: str | None
    evidence: list[str]  # journal ids
    omitted: list[Omission]
    flushed: Flushed


@dataclass(frozen=True)
class Beliefs:
    text: str
    size: int
    budget: int
    merged: str | None = None  # after a conflict: the edit and the file together. Nothing was saved


@dataclass(frozen=True)
class Detail:
    """Of an entry or a waiting statement: where it comes from, and what accepting or promoting it would write."""

    source: Source
    date: str | None = None
    agent: str | None = None
    destination: str | None = None
    replaces: str | None = None
    is_full: bool = False  # MEMORY.md has no room for it
    moved: list[str] = field(default_factory=list)  # the beliefs that would give way
    moved_to: str | None = None


@dataclass(frozen=True)
class Entries:
    entries: list[Hit]
    total: int


@dataclass(frozen=True)
class Details:
    details: dict[str, Detail]  # by id


@dataclass(frozen=True)
class Event:
    kind: str  # added, promoted, corrected, retired, undone or forgotten
    time: str  # only the day, if no more is known
    id: str | None = None
    path: str | None = None
    text: str | None = None
    before: str | None = None
    agent: str | None = None
    session: str | None = None
    project: str | None = None
    line: int | None = None
    is_current: bool = False
    may_undo: bool = False


@dataclass(frozen=True)
class Activity:
    items: list[Event]
    more: bool


@dataclass(frozen=True)
class Spoken:
    id: str
    role: str
    text: str


@dataclass(frozen=True)
class Talk:
    about: Conversation
    turns: list[Spoken]


@dataclass(frozen=True)
class Preview:
    text: str
    tokens: int
    left_out: list[Reference]  # the beliefs that did not fit
