"""Spans of days, and the calendar arithmetic that the date phrases of every language share."""

import calendar
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

Unit = Literal["day", "week", "month", "year"]
Part = Literal["early", "middle", "late"]

_DAYS: dict[Unit, float] = {"day": 1, "week": 7, "month": 30.44, "year": 365.25}
# "Two weeks ago" is rarely fourteen days to the day.
_SLACK: dict[Unit, int] = {"day": 0, "week": 3, "month": 15, "year": 182}


@dataclass(frozen=True)
class Span:
    first: date
    last: date

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    def part(self, which: Part | None) -> "Span":
        """The first, middle or last third; of a month, days 1 to 10, 11 to 20, or the rest."""
        if which is None:
            return self
        third = 10 if 28 <= self.days <= 31 else max(self.days // 3, 1)
        start = self.first + timedelta(third * ("early", "middle", "late").index(which))
        return Span(min(start, self.last), self.last if which == "late" else start + timedelta(third - 1))


@dataclass(frozen=True)
class Reference:
    """The day against which a phrase is read."""

    today: date
    looks_back: bool  # A question asks about the past; a note may just as well speak of next month.

    def day(self, offset: int) -> Span:
        return one_day(self.today + timedelta(offset))

    def whole(self, unit: Unit, offset: int) -> Span:
        """The calendar week, month or year that lies `offset` of them from today's."""
        if unit == "week":
            monday = self.today + timedelta(7 * offset - self.today.weekday())
            return Span(monday, monday + timedelta(6))
        if unit == "month":
            return months(self.today.year, self.today.month + offset)
        return months(self.today.year + offset, 1, 12) if unit == "year" else self.day(offset)

    def quarter(self, offset: int) -> Span:
        return months(self.today.year, (self.today.month - 1) // 3 * 3 + 1 + 3 * offset, 3)

    def weekend(self, week_offset: int) -> Span:
        sunday = self.whole("week", week_offset).last
        return Span(sunday - timedelta(1), sunday)

    def ago(self, count: float, unit: Unit, vague: bool = False) -> Span:
        """Around `count` units before today, or after it if negative."""
        middle = self.today - timedelta(round(count * _DAYS[unit]))
        slack = timedelta(round(1.5 * _DAYS[unit]) if vague else _SLACK[unit])
        return Span(middle - slack, middle + slack)

    def past(self, count: float, unit: Unit) -> Span:
        return Span(self.today - timedelta(round(count * _DAYS[unit])), self.today)

    def weekday(self, weekday: int) -> list[Span]:
        """A day named alone is the latest such day; in a note it may be the coming one."""
        back = (self.today.weekday() - weekday) % 7
        return [self.day(-back)] if self.looks_back or not back else [self.day(-back), self.day(7 - back)]

    def without_year(self, in_year: Callable[[int], Span]) -> list[Span]:
        """For a note, the nearest occurrence. For a question, the latest one, and the next if it is close."""
        spans = []
        for year in range(self.today.year - 4, self.today.year + 2):
            try:
                spans.append(in_year(year))
            except ValueError:  # 29 February
                continue
        if not self.looks_back:
            return sorted(spans, key=lambda span: max(span.first - self.today, self.today - span.last))[:1]
        begun = [span for span in spans if span.first <= self.today]
        return begun[-1:] + [span for span in spans if 0 < (span.first - self.today).days <= 45]


def one_day(day: date) -> Span:
    return Span(day, day)


def days_of(month: Span, first: int, last: int) -> Span:
    if last < first:
        raise ValueError("the days are out of order")
    return Span(month.first.replace(day=first), month.first.replace(day=last))


def months(year: int, month: int, count: int = 1) -> Span:
    """`count` whole months. The month may lie outside 1 to 12, and then counts on into another year."""
    first_year, first_month = divmod(12 * year + month - 1, 12)
    last_year, last_month = divmod(12 * year + month + count - 2, 12)
    length = calendar.monthrange(last_year, last_month + 1)[1]
    return Span(date(first_year, first_month + 1, 1), date(last_year, last_month + 1, length))
