"""What a query asks for."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Literal

from memsvc.text.budget import cut_to_tokens
from memsvc.text.dates import DateOrder
from memsvc.text.periods import Period, find_periods
from memsvc.text.periods_world import find_phrases
from memsvc.text.spans import Reference, Span
from memsvc.text.terms import content_terms, identifiers, is_unspaced, query_terms, script_of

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
_WHEN = re.compile(
    r"\bwhen (?:did|was|were|is|are|will|do|does|has|have)\b|\bhow long\b|\bhow many (?:days|weeks|months|years)\b"
    r"|\b(?:what|which) (?:date|day|week|month|year)\b|什么时候|何时|哪一?天|几号|多久",
    re.IGNORECASE,
)
_FIGURE = re.compile(
    r"\bhow (?:many|much|long|often|old|far|big|large|fast)\b|\bwhat time\b|多少|多[久长大远高]|几(?!乎)", re.IGNORECASE
)
_HOW = re.compile(r"\bhow (?:do|to|can|should|would)\b|\bsteps\b|怎么(?![样会回了])|怎样|如何|步骤", re.IGNORECASE)
_PAST = re.compile(
    r"\b(?:did|was|were|had|ever|why|(?:have|has) (?:i|we|you|he|she|they))\b"
    "|[了过]|为什么|为何|当[时初]|[之以]前|那次",
    re.IGNORECASE,
)
# What is left of "what did we work on yesterday" and "昨天做了什么" besides the date and the function words.
_ANYTHING = content_terms(
    "happen go going went work done get got note log entry summary summarise summarize recap news new show list tell"
    " give anything everything thing stuff event activity please talk discuss remind morning afternoon evening"
)
_ANYTHING_IN_CHINESE = re.compile(
    "发生|什么|哪些|事情|总结|回顾|记录|日志|工作|一下|我们|咱们|请问|怎么样|进展|以来|至今|[上下中]午|[早晚]上"
    "|[我你都做干忙聊了过些啥的事有吗呢在请]"
)


@dataclass(frozen=True)
class Question:
    text: str  # what is embedded: less its dates, or "a week ago" would be near every note about weeks
    terms: list[str]
    subject: list[str]  # the terms less those of its dates
    identifiers: list[str]
    names: list[str]  # the terms of its capitalised words
    spans: list[Span]
    prefers: Literal["newest", "oldest"] | None
    asks_when: bool
    asks_figure: bool
    asks_how: bool
    is_about_the_present: bool
    script: int
    is_only_a_date: bool
    has_foreign_date: bool  # in a language whose function words are not known here

    @property
    def asks_present_value(self) -> bool:
        return self.is_about_the_present and (self.asks_figure or self.prefers == "newest")


def analyse(query: str, today: date, order: DateOrder | None = None) -> Question:
    periods = find_periods(query, today, looks_back=True, order=order)[:_MOST_PERIODS]
    rest = _without(query, periods)
    exact = identifiers(rest)[:_MOST_TERMS]
    subject = list(dict.fromkeys([*exact, *query_terms(rest)]))[:_MOST_TERMS]
    # "Never deploy on Friday" is found by the word, but the numbers of a date would only match noise.
    named = [term for period in periods for term in query_terms(query[period.start : period.end]) if _is_name(term)]
    newest, oldest = _NEWEST.search(rest), _OLDEST.search(rest)
    asks_how = _HOW.search(query) is not None
    return Question(
        text=cut_to_tokens(" ".join(rest.split()) if periods and subject else query, _EMBEDDED_TOKENS),
        terms=list(dict.fromkeys([*subject, *named])),
        subject=subject,
        identifiers=exact,
        names=[term for term in query_terms(" ".join(_NAME.findall(rest))) if term in subject],
        spans=[span for period in periods for span in period.spans],
        prefers=None if bool(newest) == bool(oldest) else "newest" if newest else "oldest",
        script=script_of(query),
        asks_when=_WHEN.search(query) is not None,
        asks_figure=_FIGURE.search(query) is not None,
        asks_how=asks_how,
        is_about_the_present=not oldest and bool(newest or not (periods or asks_how or _PAST.search(rest))),
        has_foreign_date=bool(periods) and any(find_phrases(query, Reference(today, looks_back=True))),
        is_only_a_date=bool(periods) and content_terms(_ANYTHING_IN_CHINESE.sub(" ", rest)) <= _ANYTHING,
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
