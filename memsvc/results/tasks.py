"""What tasks, snapshots and locks return."""

from dataclasses import dataclass, field
from typing import Literal

from memsvc.results.reading import Source
from memsvc.results.writing import Remembered

StepState = Literal["pending", "done", "skipped", "split"]
LockState = Literal["running", "done", "failed", "interrupted", "released"]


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


@dataclass(frozen=True)
class TaskSummary:
    name: str
    closed: bool
    goal: str
    finished: int
    total: int
    next: Step | None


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
    inferred: list[str] = field(default_factory=list)  # the fields that a flush took from the conversation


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
