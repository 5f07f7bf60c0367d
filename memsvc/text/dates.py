"""Calendar days as people write them in file names, headings and bullets."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import date
from typing import Literal

DateOrder = Literal["dmy", "mdy"]

_MONTH_PREFIXES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH_NAME = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t(?:ember)?)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])"
)
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_FULL_DATES = [
    re.compile(rf"(?<!\d){pattern}(?!\d)", re.IGNORECASE)
    for pattern in (
        rf"(?<!\bv){_YEAR}(?P<gap>[-_./–‐])(?P<month>\d\d?)(?P=gap)(?P<day>\d\d?)",
        rf"{_YEAR} ?[年년] ?(?P<month>\d\d?) ?[月월] ?(?P<day>\d\d?)(?: ?[日号일](?!\d))?",
        rf"{_YEAR}(?P<month>[01]\d)(?P<day>[0-3]\d)(?:\d{{4}}|\d{{6}})?",
        rf"(?<![a-z])(?P<month>{MONTH_NAME})\.?[ _-]{_DAY},?[ _-]{_YEAR}",
        rf"{_DAY}\.?[ _-]?(?:of )?(?P<month>{MONTH_NAME})[.,]?[ _-]?{_YEAR}",
        rf"{_YEAR}[ _-](?P<month>{MONTH_NAME})[ _-]{_DAY}",
        # In 10-15-2026-03-02 the first two numbers are a time.
        rf"(?<!\bv)(?P<first>\d\d?)(?P<gap>[-_./])(?P<second>\d\d?)(?P=gap){_YEAR}"
        r"(?![-_.](?:0[1-9]|1[0-2])[-_.](?:0[1-9]|[12]\d|3[01])(?!\d))",
    )
]
_BEFORE_LEADING = re.compile(
    r"[\W_]*(?:(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?"
    r"|(?:周|週|星期).|on|\d\d?:\d\d)\W+)?",
    re.IGNORECASE,
)
_REST_OF_NAME = re.compile(r"[-_/][\w-]*\.[A-Za-z]|[._/][A-Za-z]")
_LEADING_CHARS = 80


class AmbiguousDateError(ValueError):
    """Day and month could be either way round."""


def month_number(month: str) -> int:
    return int(month) if month.isdigit() else _MONTH_PREFIXES.index(month[:3].casefold()) + 1


def find_date(text: str, order: DateOrder | None = None) -> date | None:
    """The first full date in `text`."""
    for match in sorted(full_date_matches(unicodedata.normalize("NFKC", text)), key=re.Match.start):
        days = readings(match, order)
        if len(days) > 1:
            raise AmbiguousDateError(
                f"{match[0]} could be {days[0]} or {days[1]}, so it is not used; write YYYY-MM-DD or set date_order"
            )
        if days:
            return days[0]
    return None


def leading_date(text: str) -> str:
    """The full date that `text` starts with, as written, unless it is part of a file's name."""
    start = unicodedata.normalize("NFKC", text[:_LEADING_CHARS])
    if "19" not in start and "20" not in start:
        return ""
    for match in full_date_matches(start):
        if _BEFORE_LEADING.fullmatch(start, 0, match.start()) and not _REST_OF_NAME.match(start, match.end()):
            return match[0]
    return ""


def full_date_matches(text: str) -> Iterator[re.Match[str]]:
    for pattern in _FULL_DATES:
        yield from pattern.finditer(text)


def readings(match: re.Match[str], order: DateOrder | None) -> list[date]:
    """Every real day that a match can mean: none for 31 February, two for 01/02/2026."""
    parts = match.groupdict()
    year = int(parts["year"])
    if "month" in parts:
        return _real_days(year, [(month_number(parts["month"]), int(parts["day"]))])
    first, second = int(parts["first"]), int(parts["second"])
    days = _real_days(year, [(second, first), (first, second)])
    # No country writes the month first with dots.
    order = order or ("dmy" if parts["gap"] == "." else None)
    return days if order is None else days[:1] if order == "dmy" else days[-1:]


def _real_days(year: int, pairs: list[tuple[int, int]]) -> list[date]:
    days = []
    for month, day in dict.fromkeys(pairs):
        try:
            days.append(date(year, month, day))
        except ValueError:
            continue
    return days
