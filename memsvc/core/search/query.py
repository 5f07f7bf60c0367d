"""What a query asks for, and the options and filters of a search."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from datetime import date, datetime
from fnmatch import fnmatchcase
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from memsvc.api.operations import MAX_LIMIT
from memsvc.api.results import SOURCES, TYPES
from memsvc.config import Settings
from memsvc.errors import InputError
from memsvc.store.index.catalog import Table
from memsvc.store.workspace.layout import task_patterns
from memsvc.text.budget import cut_to_tokens
from memsvc.text.dates import DateOrder
from memsvc.text.encoding import composed
from memsvc.text.periods.finding import Period, find_periods
from memsvc.text.periods.spans import Span
from memsvc.text.terms import content_terms, identifiers, is_unspaced, query_terms

_MOST_TERMS = 128
_MOST_PERIODS = 8
_EMBEDDED_TOKENS = 400
_NEWEST = re.compile(
    r"\b(?:now|nowadays|current(?:ly)?|latest|newest|most recent(?:ly)?|last time|these days|still|at present)\b"
    r"|最新|(?<![出发实体表呈])现在|(?<![项题科节栏])目前|当前|如今|最近一次|最后一次|(?<![线网以])上一?次(?!数)",
    re.IGNORECASE,
)
_OLDEST = re.compile(
    r"\b(?:first(?! name| week| half)|original(?:ly)?|at the (?:start|beginning|outset)(?! of)"
    r"|initial(?:ly)?|earliest|oldest)\b"
    "|最早|最初|起初|第一次|首次|[一最]开始",
    re.IGNORECASE,
)
_POSSESSIVE = re.compile(r"\A['’]s\b")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}")
_FIGURE = re.compile(
    r"\bhow (?:many|much|long|often|old|far|big|large|fast)\b|\bwhat time\b|多少|多[久长大远高]|几(?!乎)", re.IGNORECASE
)
_HOW = re.compile(r"\bhow (?:do|to|can|should|would)\b|\bsteps\b|怎么(?![样会回了])|怎样|如何|步骤", re.IGNORECASE)
# What is left of "what did we work on yesterday" and "昨天做了什么" besides the date and the function words.
_ANYTHING = content_terms(
    "happen go going went work done get got note log entry summary summarise summarize recap news new show list tell"
    " give anything everything thing stuff event activity please talk discuss remind morning afternoon evening"
    " learn around session conversation project repo repository"
)
_ANYTHING_IN_CHINESE = re.compile(
    "发生|什么|哪些|事情|总结|回顾|记录|日志|工作|一下|我们|咱们|请问|怎么样|进展|以来|至今|[上下中]午|[早晚]上"
    "|[我你都做干忙聊了过些啥的事有吗呢在请]"
)

DEFAULT_LIMIT = 8
DEFAULT_TOKENS = 650


@dataclass(frozen=True)
class Query:
    text: str  # what is embedded: less its dates, or "a week ago" would be near every note about weeks
    terms: list[str]
    subject: list[str]  # the terms less those of its dates
    identifiers: list[str]
    names: list[str]  # the terms of its capitalised words
    spans: list[Span]
    prefers: Literal["newest", "oldest"] | None
    asks_figure: bool
    asks_how: bool
    asks_present_value: bool
    is_recap: bool  # It asks only what happened, on some days or lately.


def analyse(query: str, today: date, order: DateOrder | None = None) -> Query:
    periods = find_periods(query, today, looks_back=True, order=order)[:_MOST_PERIODS]
    rest = _without(query, periods)
    exact = identifiers(rest)[:_MOST_TERMS]
    subject = list(dict.fromkeys([*exact, *query_terms(rest)]))[:_MOST_TERMS]
    # "Never deploy on Friday" is found by the word, but the numbers of a date would only match noise.
    named = [term for period in periods for term in query_terms(query[period.start : period.end]) if _is_name(term)]
    newest, oldest = _NEWEST.search(rest), _OLDEST.search(rest)
    asks_how, asks_figure = _HOW.search(query) is not None, _FIGURE.search(query) is not None
    return Query(
        text=cut_to_tokens(" ".join(rest.split()) if periods and subject else query, _EMBEDDED_TOKENS),
        terms=list(dict.fromkeys([*subject, *named])),
        subject=subject,
        identifiers=exact,
        names=[term for term in query_terms(" ".join(_NAME.findall(rest))) if term in subject],
        spans=[span for period in periods for span in period.spans],
        prefers=None if bool(newest) == bool(oldest) else "newest" if newest else "oldest",
        asks_figure=asks_figure,
        asks_how=asks_how,
        asks_present_value=not oldest and bool(newest or (asks_figure and not (periods or asks_how))),
        is_recap=bool(periods) and content_terms(_ANYTHING_IN_CHINESE.sub(" ", rest)) <= _ANYTHING,
    )


def _without(query: str, periods: list[Period]) -> str:
    for period in reversed(periods):
        query = f"{query[: period.start]} {_POSSESSIVE.sub('', query[period.end :])}"
    return query


def _is_name(term: str) -> bool:
    return (
        not term.isdigit()
        and not is_unspaced(term)
        and term not in ("last", "next", "past", "ago", "day", "week", "month", "year")
    )


@dataclass(frozen=True)
class Filters:
    since: date | None = None
    until: date | None = None
    types: tuple[int, ...] = ()
    sources: tuple[int, ...] = ()
    paths: tuple[str, ...] = ()
    task_paths: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        settings: Settings,
        since: datetime | None = None,
        until: datetime | None = None,
        types: Sequence[str] | None = None,
        sources: Sequence[str] | None = None,
        paths: Sequence[str] | None = None,
        task: str | None = None,
    ) -> "Filters":
        first, last = (moment and settings.local(moment).date() for moment in (since, until))
        if first and last and first > last:
            raise InputError("since", f"{first} is after until, {last}; swap them")
        return cls(
            since=first,
            until=last,
            types=tuple(number for number, name in enumerate(TYPES) if name in (types or ())),
            sources=tuple(number for number, name in enumerate(SOURCES) if name in (sources or ())),
            paths=tuple(composed(path).replace("\\", "/").removeprefix("./").rstrip("/") for path in paths or ()),
            task_paths=tuple(map(composed, task_patterns(task))) if task else (),
        )

    def allowed(self, table: Table) -> NDArray[np.bool_]:
        allowed = np.ones(len(table), bool)
        if self.since or self.until:
            allowed &= table.day >= (self.since or date.min).toordinal()
            allowed &= table.day <= (self.until or date.max).toordinal()
        if self.types:
            allowed &= np.isin(table.type, self.types)
        if self.sources:
            allowed &= np.isin(table.source, self.sources)
        for patterns in filter(None, (self.paths, self.task_paths)):
            allowed &= np.array([_fits(composed(path), patterns) for path in table.paths], bool)[table.file]
        return allowed


def _fits(path: str, patterns: Sequence[str]) -> bool:
    return any(path == wanted or path.startswith(f"{wanted}/") or fnmatchcase(path, wanted) for wanted in patterns)


@dataclass(frozen=True)
class SearchOptions:
    texts: tuple[str, ...]  # the query, and then its rewordings
    today: date
    limit: int = DEFAULT_LIMIT
    max_tokens: int | None = DEFAULT_TOKENS
    min_score: float | None = None
    filters: Filters = Filters()
    passages: bool = True
    tool_traffic: bool = False
    explain: bool = False
    rerank: bool = False
    has_own_limit: bool = False
    is_unasked: bool = False
    project: str | None = None
    other_projects: bool = True
    projects: Sequence[str] | None = None
    tags: Sequence[str] | None = None

    @classmethod
    def of(
        cls,
        settings: Settings,
        query: str,
        rewordings: Sequence[str] | None = None,
        now: datetime | None = None,
        limit: int | None = None,
        max_tokens: int | None = None,
        **others: Any,
    ) -> "SearchOptions":
        """From the arguments of `search`. Any other is a field of this class, or a filter."""
        own = {field.name: others.pop(field.name) for field in fields(cls) if field.name in others}
        return cls(
            texts=tuple(dict.fromkeys([query, *(rewordings or ())])),
            today=settings.local(now).date(),
            limit=limit or DEFAULT_LIMIT,
            has_own_limit=limit is not None,
            max_tokens=max_tokens or (None if limit else DEFAULT_TOKENS),
            filters=Filters.of(settings, **others),
            **own,
        )

    def for_recap(self) -> "SearchOptions":
        """A recap has many small hits, so only a limit that the caller gave holds for it."""
        return self if self.has_own_limit else replace(self, limit=MAX_LIMIT)
