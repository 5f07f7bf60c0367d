"""Scoring search against questions whose answers are labelled."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from statistics import fmean
from typing import Any

from memsvc.api.address import address_file, usable_server
from memsvc.api.checks import checked_count, checked_list, checked_text, checked_time
from memsvc.api.client import Client
from memsvc.api.operations import MAX_LIMIT, MAX_QUERY_CHARS, MAX_REWORDINGS
from memsvc.api.results import Excerpt, Hit
from memsvc.config import SETTINGS_FILE, Settings, user_config_path
from memsvc.core.memory import Memory
from memsvc.errors import ConfigError, ForbiddenError, InputError, ModelError, NotFoundError
from memsvc.models.choice import embedder_for
from memsvc.text.budget import count_tokens
from memsvc.text.encoding import UndecodableError, decode, split_lines

QUESTIONS_FILE = "questions.jsonl"
_EXAMPLE = '{"query": "who owns billing", "evidence": [{"path": "MEMORY.md", "text": "Ines owns billing"}]}'
_LISTED_PROBLEMS = 10
_CITATION_TOKENS = 15  # what a hit's path, lines, date and id take in a prompt
_FIRST_HIT_TOKENS = 350
_READ_TOKENS = 600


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
    also: list[Label] = field(default_factory=list)  # other lines that answer
    stale: list[Label] = field(default_factory=list)  # lines that give an outdated answer
    rewordings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Scores:
    """Counts of questions, percentages and a mean of tokens. A figure is None where no question bears on it."""

    answerable: int
    unanswerable: int
    recall_in_budget: float | None
    recall_at_5: float | None
    recall_at_10: float | None
    first_hit: float | None
    lost_to_cutoff: float | None
    silenced: float | None
    # The rest are about the default reply to the answerable questions.
    first_answers: float | None = None
    in_600_tokens: float | None = None
    in_reply: float | None = None
    answered: float | None = None
    fresh: float | None = None
    with_stale: int = 0  # the questions that `fresh` is a share of
    reply_tokens: float | None = None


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
    ranked: list[Hit]  # the first ten, with the cut-off off
    in_budget: list[Hit]  # with the cut-off off
    shown: list[Hit]  # within the budget, with the cut-off on
    reply: list[Hit]  # to a search with no options
    costs: list[float]  # of reading each hit of the reply, in tokens

    @property
    def to_answer(self) -> int | None:
        return self._hits_up_to([*self.case.evidence, *self.case.also])

    @property
    def is_fresh(self) -> bool:
        return self.to_answer is not None and self.to_answer <= (self._hits_up_to(self.case.stale) or len(self.reply))

    def answers_within(self, tokens: int) -> bool:
        return self.to_answer is not None and sum(self.costs[: self.to_answer]) <= tokens

    def recall(self, hits: Sequence[Hit]) -> float:
        return fmean(label.is_in(hits) for label in self.case.evidence)

    def _hits_up_to(self, labels: list[Label]) -> int | None:
        """How many hits of the reply one must read to reach any of these lines."""
        return next((count for count, hit in enumerate(self.reply, 1) if any(one.is_in([hit]) for one in labels)), None)


def memory_to_measure(settings: Settings) -> Memory | Client:
    """In this process, unless a server holds the index: with other settings the two would undo each other's work."""
    embedder = embedder_for(settings.model, settings.backend, endpoint=settings.endpoint, api_key=settings.api_key)
    if not (url := usable_server(settings)):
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
    read = cache(memory.get)
    cases = read_cases(questions, read)
    _refuse_degraded(memory.reindex(progress=progress).degraded)
    outcomes = []
    for done, case in enumerate(cases, 1):
        outcomes.append(_ask(partial(_search, memory, case, rerank), case, max_tokens, read))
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


def _search(memory: Memory | Client, case: Case, rerank: bool, **options: Any) -> list[Hit]:
    found = memory.search(
        case.query, rewordings=case.rewordings, now=case.now, rerank=rerank, count_recalls=False, **options
    )
    _refuse_degraded(found.degraded)
    return found.results


def _ask(search: Callable[..., list[Hit]], case: Case, budget: int, read: Callable[[str], Excerpt]) -> _Outcome:
    reply, in_budget = search(), search(limit=MAX_LIMIT, max_tokens=budget, min_score=0)
    # Evidence that is in the reply has passed the cut-off, which spares most questions a search.
    has_passed = all(label.is_in(reply) for label in case.evidence if label.is_in(in_budget))
    shown = in_budget if has_passed else search(limit=MAX_LIMIT, max_tokens=budget)
    costs = [_cost(hit, read(hit.path)) for hit in reply]
    return _Outcome(case, search(limit=10, min_score=0), in_budget, shown, reply, costs)


def _cost(hit: Hit, file: Excerpt) -> float:
    """A hit gets credit for all of its lines, so it pays for them even where its snippet is cut."""

    def tokens(text: str) -> float:
        return count_tokens(f"{text}\n" * 4) / 4  # in quarters, so that rounding does not add up over the hits

    lines = "\n".join(file.text.split("\n")[hit.start_line - 1 : hit.end_line])
    return _CITATION_TOKENS + tokens(hit.heading) + max(tokens(lines), tokens(hit.snippet))


def _scores(outcomes: list[_Outcome]) -> Scores:
    def percent(shares: list[float]) -> float | None:
        return round(100 * fmean(shares), 1) if shares else None

    answerable = [one for one in outcomes if one.case.evidence]
    with_stale = [one for one in answerable if one.case.stale]
    return Scores(
        answerable=len(answerable),
        unanswerable=len(outcomes) - len(answerable),
        recall_in_budget=percent([one.recall(one.in_budget) for one in answerable]),
        recall_at_5=percent([one.recall(one.ranked[:5]) for one in answerable]),
        recall_at_10=percent([one.recall(one.ranked[:10]) for one in answerable]),
        first_hit=percent([one.recall(one.ranked[:1]) > 0 for one in answerable]),
        lost_to_cutoff=percent([one.recall(one.in_budget) - one.recall(one.shown) for one in answerable]),
        silenced=percent([not one.reply for one in outcomes if not one.case.evidence]),
        first_answers=percent([one.to_answer == 1 and one.answers_within(_FIRST_HIT_TOKENS) for one in answerable]),
        in_600_tokens=percent([one.answers_within(_READ_TOKENS) for one in answerable]),
        in_reply=percent([one.to_answer is not None for one in answerable]),
        answered=percent([bool(one.reply) for one in answerable]),
        fresh=percent([one.is_fresh for one in with_stale]),
        with_stale=len(with_stale),
        reply_tokens=round(fmean(sum(one.costs) for one in answerable), 1) if answerable else None,
    )


def _miss(outcome: _Outcome) -> Miss | None:
    case, shown = outcome.case, outcome.shown
    unseen = [label for label in case.evidence if not label.is_in(shown)]
    if not (unseen if case.evidence else outcome.reply):
        return None
    return Miss(
        id=case.id,
        query=case.query,
        missing=[f"{label.path}:{label.lines[0]}" for label in unseen if not label.is_in(outcome.in_budget)],
        cut_off=[f"{label.path}:{label.lines[0]}" for label in unseen if label.is_in(outcome.in_budget)],
        first_hit=next((f"{hit.path}:{hit.start_line}" for hit in outcome.ranked), None),
    )


def read_cases(file: Path, read: Callable[[str], Excerpt]) -> list[Case]:
    """The questions in `file`, with their labels checked against the notes. `read` is a memory's `get`."""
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
    if not isinstance(fields.get("evidence"), list):
        raise InputError("evidence", "must be a list; write [] for a question that should get no result")
    if not isinstance(rewordings := fields.get("rewordings"), list | None):
        raise InputError("rewordings", "must be a list of texts")
    name, kind, now = fields.get("id"), fields.get("kind"), fields.get("now")
    if not isinstance(name, str | int | None):
        raise InputError("id", "must be text or a whole number")
    return Case(
        id=f"line {number}" if name is None else name,
        query=query,
        kind=None if kind is None else checked_text("kind", kind, 100),
        now=None if now is None else checked_time("now", now).isoformat(),
        evidence=_labels("evidence", fields, read),
        also=_labels("also", fields, read),
        stale=_labels("stale", fields, read),
        rewordings=checked_list("rewordings", rewordings, MAX_REWORDINGS),
    )


def _labels(name: str, fields: dict[str, Any], read: Callable[[str], Excerpt]) -> list[Label]:
    if not isinstance(items := fields.get(name), list | None):
        raise InputError(name, "must be a list, in the same form as evidence")
    return [_label(name, item, read) for item in items or ()]


def _label(name: str, item: Any, read: Callable[[str], Excerpt]) -> Label:
    if not isinstance(item, dict) or ("line" in item) == ("text" in item):
        raise InputError(name, 'give each item a "path", and either a "line" or a "text"')
    file = read(checked_text("path", item.get("path", ""), 4096))
    lines = file.text.split("\n")
    if "line" in item:
        line = checked_count("line", item["line"])
        if line > len(lines) or not lines[line - 1].strip():
            raise InputError(name, f'{file.path} has nothing on line {line}; correct it, or quote a "text"')
        return Label(file.path, [line])
    text = checked_text("text", item["text"], MAX_QUERY_CHARS)
    # Any spacing will do, so that a label survives a paragraph being wrapped anew.
    matches = re.finditer(r"\s+".join(map(re.escape, text.split())), file.text)
    if not (found := [file.text.count("\n", 0, match.start()) + 1 for match in matches]):
        raise InputError(name, f"{file.path} does not hold {text[:60]!r}; quote its words as they are now")
    return Label(file.path, found)
