"""The days that a text speaks of: "yesterday", "in May", "2026/4/12", "上周三"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta

from memsvc.text.dates import DateOrder, full_date_matches, readings
from memsvc.text.periods import chinese as periods_zh
from memsvc.text.periods import english as periods_en
from memsvc.text.periods import world as periods_world
from memsvc.text.periods.spans import Reference, Span, months, one_day

_YEAR_AND_MONTH = re.compile(r"(?<![\w./-])((?:19|20)\d\d)[-/](0[1-9]|1[0-2])(?![\d./-])", re.ASCII)
_RANGE_GAP = re.compile(r"\s*(?:to|through|until|till|[-–—~～]|到|至)\s*", re.IGNORECASE)
_YEAR = re.compile(r"(?:19|20)\d\d")
_BARE_WEEKDAY = re.compile("(?:周|週|星期|礼拜|禮拜).")
_LONGEST = 60  # characters of a range that are read again, or a chain of ranges would take quadratic time
_FULL_WIDTH = str.maketrans("０１２３４５６７８９／－", "0123456789/-")


@dataclass(frozen=True)
class Period:
    """A phrase, and each span of days that it can mean."""

    start: int
    end: int
    spans: list[Span]


def find_periods(text: str, today: date, *, looks_back: bool, order: DateOrder | None = None) -> list[Period]:
    """In order. Where phrases overlap, the longer one counts."""
    text = text.translate(_FULL_WIDTH) if not text.isascii() else text
    at = Reference(today, looks_back)
    periods: list[Period] = []
    for period in sorted(_candidates(text, at, order), key=lambda found: (found.start, -found.end)):
        if not periods or period.start >= periods[-1].end:
            periods.append(period)
        elif period.end - period.start > periods[-1].end - periods[-1].start:
            periods[-1] = period
    joined: list[Period] = []
    for period in periods:
        if joined and (whole := _range(text, joined[-1], period)):
            joined[-1] = whole
        else:
            joined.append(_open_ended(text, period, today))
    return joined


def _candidates(text: str, at: Reference, order: DateOrder | None) -> Iterator[Period]:
    if _YEAR.search(text):
        for match in full_date_matches(text):
            if days := readings(match, order):
                yield Period(match.start(), match.end(), [one_day(day) for day in days])
        for match in _YEAR_AND_MONTH.finditer(text):
            yield Period(match.start(), match.end(), [months(int(match[1]), int(match[2]))])
    lowered = text.lower()
    for language in (periods_en, periods_zh):
        for pattern, meaning in language.RULES if language.HINT.search(lowered) else ():
            for match in pattern.finditer(text):
                try:
                    spans = meaning(match, at)
                except (ValueError, OverflowError, KeyError):  # Shaped like a date, but no such day exists.
                    continue
                if spans:
                    yield Period(match.start(), match.end(), spans)
    if at.looks_back:  # Only questions, so that indexing pays nothing.
        yield from (Period(start, end, [span]) for start, end, span in periods_world.find_phrases(text, at))


def _range(text: str, first: Period, second: Period) -> Period | None:
    gap = text[first.end : second.start]
    is_between = gap.strip() == "and" and text[max(first.start - 8, 0) : first.start].lower() == "between "
    if not (is_between or _RANGE_GAP.fullmatch(gap)):
        return None
    start, end = first.spans[0].first, second.spans[0].last
    if text[first.start] in "上下本这這" and _BARE_WEEKDAY.fullmatch(text, second.start, second.end):
        end = start + timedelta((end - start).days % 7)  # In 上周一到周三 one week serves both ends.
    # In "3 May to 9 May 2023" and "2023年5月到6月" one year serves both ends.
    dated = [
        bool(_YEAR.search(text, max(period.start, period.end - _LONGEST), period.end)) for period in (first, second)
    ]
    try:
        if dated == [False, True]:
            start = start.replace(year=end.year - ((start.month, start.day) > (end.month, end.day)))
        elif dated == [True, False]:
            end = end.replace(year=start.year + ((start.month, start.day) > (end.month, end.day)))
    except ValueError:
        return None
    return Period(first.start, second.end, [Span(start, end)]) if start <= end else None


def _open_ended(text: str, period: Period, today: date) -> Period:
    is_since = "since " in text[max(period.start - 6, 0) : period.start + 6].lower()
    if (is_since or text.startswith(("以来", "至今"), period.end)) and period.spans[0].first <= today:
        return replace(period, spans=[Span(period.spans[0].first, today)])
    return period
