"""Scoring search against questions whose answers are labelled."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any

from memsvc.arguments import checked_count, checked_text, checked_time
from memsvc.client import Client
from memsvc.config import SETTINGS_FILE, Settings, user_config_path
from memsvc.connection import address_file, running_server
from memsvc.errors import ConfigError, ForbiddenError, InputError, ModelError, NotFoundError
from memsvc.memory import Memory
from memsvc.models.choice import embedder_for
from memsvc.results.reading import Excerpt, Hit
from memsvc.search.calibration import DEFAULT_MIN_SCORE
from memsvc.search.request import MAX_LIMIT, MAX_QUERY_CHARS
from memsvc.text.budget import count_tokens
from memsvc.text.encoding import UndecodableError, decode, split_lines

QUESTIONS_FILE = "questions.jsonl"
_EXAMPLE = '{"query": "who owns billing", "evidence": [{"path": "MEMORY.md", "text": "Ines owns billing"}]}'
_LISTED_PROBLEMS = 10


@dataclass(frozen=True)
class Label:
    """One part of an answer. Quoted text may stand on several lines, and any of them will do."""

    path: str
    lines: list[int]

    def is_in(self, hits: Iterable[Hit]) -> bool:
        return any(
            hit.path == self.path and hit.start_line <= line <= hit.end_line for hit in hits for line in self.lines
        )


@dataclass(frozen=True)
class Case:
    id: str | int
    query: str
    kind: str | None
    now: str | None
    evidence: list[Label]


@dataclass(frozen=True)
class Scores:
    """Percentages, or None where no question bears on one."""

    answerable: int
    unanswerable: int
    recall_in_budget: float | None
    recall_at_5: float | None
    recall_at_10: float | None
    first_hit: float | None
    lost_to_cutoff: float | None
    silenced: float | None


@dataclass(frozen=True)
class Miss:
    id: str | int
    query: str
    missing: list[str]  # beyond the budget
    cut_off: list[str]  # within it, but scored too low to be shown
    first_hit: str | None


@dataclass(frozen=True)
class Report:
    model: str
    through_server: bool
    max_tokens: int
    rerank: bool
    overall: Scores
    kinds: dict[str, Scores]
    misses: list[Miss]

    def is_below(self, floor: float) -> bool:
        if self.overall.recall_in_budget is None:
            raise InputError("floor", "no question has evidence, so there is no recall to compare; add one that has")
        return self.overall.recall_in_budget < floor


@dataclass(frozen=True)
class _Outcome:
    case: Case
    ranked: list[Hit]
    in_budget: list[Hit]

    @property
    def shown(self) -> list[Hit]:
        return [hit for hit in self.in_budget if hit.score >= DEFAULT_MIN_SCORE]

    @property
    def is_silent(self) -> bool:
        return all(hit.score < DEFAULT_MIN_SCORE for hit in self.ranked)

    def recall(self, hits: Sequence[Hit]) -> float:
        return fmean(label.is_in(hits) for label in self.case.evidence)


def memory_to_measure(settings: Settings) -> Memory | Client:
    """In this process, unless a server holds the index: with other settings the two would undo each other's work."""
    embedder = embedder_for(settings.model, settings.backend, endpoint=settings.endpoint, api_key=settings.api_key)
    if not (url := running_server(settings)):
        return Memory(settings.root, embedder=embedder)
    client, fix = Client(url, token=settings.token), "stop the server, or evaluate a copy of the workspace"
    if (served := client.status().model) != embedder.name:
        raise ConfigError(f"the running server indexes this workspace with {served}, not {embedder.name}; {fix}")
    started = address_file(settings).stat().st_mtime
    for file in (settings.root / SETTINGS_FILE, user_config_path()):
        if file.is_file() and file.stat().st_mtime > started:
            raise ConfigError(f"{file} has changed since the running server read it; {fix}")
    return client


def evaluate(
    memory: Memory | Client,
    questions: Path,
    *,
    max_tokens: int = 1000,
    rerank: bool = False,
    progress: Callable[[str, int, int], None] | None = None,
) -> Report:
    checked_count("max_tokens", max_tokens)
    cases = _read_cases(questions, cache(memory.get))
    _refuse_degraded(memory.reindex(progress=progress).degraded)
    outcomes = []
    for done, case in enumerate(cases, 1):
        # A limit, a budget and the cut-off only shorten the ranking, so one search serves every measure.
        found = memory.search(
            case.query, limit=MAX_LIMIT, min_score=0, now=case.now, rerank=rerank, count_recalls=False
        )
        _refuse_degraded(found.degraded)
        outcomes.append(_Outcome(case, found.results[:10], _within(found.results, max_tokens)))
        if progress:
            progress("Asking", done, len(cases))
    kinds = dict.fromkeys(case.kind for case in cases if case.kind)
    return Report(
        model=memory.status().model,
        through_server=isinstance(memory, Client),
        max_tokens=max_tokens,
        rerank=rerank,
        overall=_scores(outcomes),
        kinds={kind: _scores([one for one in outcomes if one.case.kind == kind]) for kind in kinds},
        misses=[miss for outcome in outcomes if (miss := _miss(outcome))],
    )


def _refuse_degraded(reasons: list[str]) -> None:
    if reasons:
        raise ModelError(f"search is degraded, so its scores would mislead: {'; '.join(reasons)}")


def _within(hits: list[Hit], budget: int) -> list[Hit]:
    """As a search with `max_tokens` chooses: a hit that could never fit does not end the list."""
    kept, spent = [], 0
    for hit in hits:
        if (tokens := count_tokens(hit.snippet)) <= budget:
            if (spent := spent + tokens) > budget:
                break
            kept.append(hit)
    return kept


def _scores(outcomes: list[_Outcome]) -> Scores:
    def percent(shares: list[float]) -> float | None:
        return round(100 * fmean(shares), 1) if shares else None

    answerable = [one for one in outcomes if one.case.evidence]
    return Scores(
        answerable=len(answerable),
        unanswerable=len(outcomes) - len(answerable),
        recall_in_budget=percent([one.recall(one.in_budget) for one in answerable]),
        recall_at_5=percent([one.recall(one.ranked[:5]) for one in answerable]),
        recall_at_10=percent([one.recall(one.ranked[:10]) for one in answerable]),
        first_hit=percent([one.recall(one.ranked[:1]) > 0 for one in answerable]),
        lost_to_cutoff=percent([one.recall(one.in_budget) - one.recall(one.shown) for one in answerable]),
        silenced=percent([one.is_silent for one in outcomes if not one.case.evidence]),
    )


def _miss(outcome: _Outcome) -> Miss | None:
    case, shown = outcome.case, outcome.shown
    unseen = [label for label in case.evidence if not label.is_in(shown)]
    if not (unseen if case.evidence else not outcome.is_silent):
        return None
    return Miss(
        id=case.id,
        query=case.query,
        missing=[f"{label.path}:{label.lines[0]}" for label in unseen if not label.is_in(outcome.in_budget)],
        cut_off=[f"{label.path}:{label.lines[0]}" for label in unseen if label.is_in(outcome.in_budget)],
        first_hit=next((f"{hit.path}:{hit.start_line}" for hit in outcome.ranked), None),
    )


def _read_cases(file: Path, read: Callable[[str], Excerpt]) -> list[Case]:
    try:
        rows = split_lines(decode(file.read_bytes()).text)
    except OSError as error:
        problem = f"cannot be read ({error.strerror}); give a file with one question a line, such as {_EXAMPLE}"
        raise InputError(str(file), problem) from error
    except UndecodableError as error:
        raise InputError(str(file), str(error)) from error
    cases, problems = [], []
    for number, row in enumerate(rows, 1):
        try:
            if row.strip():
                cases.append(_case(row, number, read))
        except (InputError, NotFoundError, ForbiddenError) as error:
            problems.append(f"line {number}: {error}")
    if len(problems) > _LISTED_PROBLEMS:
        problems[_LISTED_PROBLEMS:] = [f"and {len(problems) - _LISTED_PROBLEMS:,} more"]
    if problems or not cases:
        raise InputError(str(file), "\n  ".join(problems) or f"has no questions; add a line such as {_EXAMPLE}")
    return cases


def _case(row: str, number: int, read: Callable[[str], Excerpt]) -> Case:
    try:
        fields = json.loads(row)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise InputError("not a JSON object", f"write each question on one line, such as {_EXAMPLE}")
    query = checked_text("query", fields.get("query", ""), MAX_QUERY_CHARS)
    if not isinstance(evidence := fields.get("evidence"), list):
        raise InputError("evidence", "must be a list; write [] for a question that should get no result")
    name, kind, now = fields.get("id"), fields.get("kind"), fields.get("now")
    if not isinstance(name, str | int | None):
        raise InputError("id", "must be text or a whole number")
    return Case(
        id=f"line {number}" if name is None else name,
        query=query,
        kind=None if kind is None else checked_text("kind", kind, 100),
        now=None if now is None else checked_time("now", now).isoformat(),
        evidence=[_label(item, read) for item in evidence],
    )


def _label(item: Any, read: Callable[[str], Excerpt]) -> Label:
    if not isinstance(item, dict) or ("line" in item) == ("text" in item):
        raise InputError("evidence", 'give each item a "path", and either a "line" or a "text"')
    file = read(checked_text("path", item.get("path", ""), 4096))
    lines = file.text.split("\n")
    if "line" in item:
        line = checked_count("line", item["line"])
        if line > len(lines) or not lines[line - 1].strip():
            raise InputError("evidence", f'{file.path} has nothing on line {line}; correct it, or quote a "text"')
        return Label(file.path, [line])
    text = checked_text("text", item["text"], MAX_QUERY_CHARS)
    # Any spacing will do, so that a label survives a paragraph being wrapped anew.
    matches = re.finditer(r"\s+".join(map(re.escape, text.split())), file.text)
    if not (found := [file.text.count("\n", 0, match.start()) + 1 for match in matches]):
        raise InputError("evidence", f"{file.path} does not hold {text[:60]!r}; quote its words as they are now")
    return Label(file.path, found)
