"""What is built for a prompt."""

from dataclasses import dataclass
from typing import Any

from memsvc.results.writing import Flushed


@dataclass(frozen=True)
class Omission:
    section: str
    count: int
    how: str  # to get it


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
