"""Calendar days as people write them in file names, headings and bullets."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import date
from itertools import chain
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

# Each date is first masked, character by character, so that one pattern serves all its spellings.
_MASK = "\0"
_DATE = r"(?<![A-Za-z][-_/.=])(?<!\0)\0++(?![-_/.][A-Za-z])"
_ZONE = (
    r"(?-i:Z|UTC|GMT|[ECMP][SD]?T|[CEW]ES?T|ME?S?Z|MSK|[ABHIJKN]ST|[AB]DT|AK[SD]T|A[CEW][SD]T|NZ[SD]T|SAST|WIB"
    r"|(?:SG|HK|IC|PH|PK|BR|WA|EA|TR)T|(?:Africa|America|Asia|Australia|Europe|Pacific)/[\w/]+|[A-Z]{2,4}T(?=[)\]]))"
    r"(?![a-z])|local time|(?:北京|当地)时间"
)
_OFFSET = r"(?:\+\d\d?(?::?\d\d)?|(?<=[CT])[-−]\d\d?(?::?\d\d)?|-\d{4})(?!\d)"
_HALF_DAY = r" ?[ap](?:m\b|\.m\.)"
_CLOCK = (
    r"(?:(?<=\0)T|(?:[上下中]午|[早晚]上|凌晨) ?|[~≈]|(?<![A-Za-z\d:])(?<!\d\.))"
    rf"(?:(?:[01]?\d|2[0-4]):[0-5]\d(?::[0-5]\d(?:[.,]\d+)?)?(?!:?\d)(?:{_HALF_DAY}| Uhr\b)?|1?\d{_HALF_DAY})"
    rf"(?: ?(?:{_ZONE}))?(?: ?{_OFFSET})?(?: ?\((?:{_ZONE})(?:{_OFFSET})?\))?"
)
_WEEKDAY = (
    r"(?<![a-z])(?<!black )(?<!cyber )(?<!good )(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day(?![a-z'’])"
    r"|(?:mon|tues?|wed|thu(?:rs?)?|fri|sat|sun)\b\.?(?! [a-z]))|(?:周|週|星期|礼拜)[一二三四五六日天]"
)
_MOMENT = rf"(?:(?:{_WEEKDAY}),? ?)?(?:{_DATE}|{_CLOCK})(?:,? ?(?:{_WEEKDAY})| ?[(（](?:{_WEEKDAY})[)）])?"
_TIMESTAMP = re.compile(
    # "Moved to 14:00" needs its time, and "Notes for 2 March 2026" does not need its "for".
    r"(?P<needed>\b(?:to|by|until|till|since|before|after|between|around|is|was) )?"
    r"(?:\b(?:on|at|for|from|(?:as )?of) )?"
    rf"{_MOMENT}(?: ?(?:[-–—~～→,/@到至]|->|to|until|and|at)? ?{_MOMENT})*+",
    re.IGNORECASE,
)
_SEPARATOR = r"[\s\-–—:：,，|·]"
# What stood around a timestamp, which is one mask by now.
_LEFT_OVER = [
    (re.compile(rf"[(\[（【]{_SEPARATOR}*+\0(?:{_SEPARATOR}|\0)*+[)\]）】]"), _MASK),
    (re.compile(rf"(?<=[(\[（【])\0{_SEPARATOR}*+|(?<!{_SEPARATOR}){_SEPARATOR}*+\0(?=[)\]）】])"), ""),
    (re.compile(r"(?<=[-–—:,|·]) ?\0 ?[-–—:,|·]| ?\0(?=[:：,，])"), ""),
]
_TIME_IN_NAME = r"(?:[01]\d|2[0-3])(?:[-_.:h]?[0-5]\d){1,2}Z?"
_IN_NAME = re.compile(
    rf"(?:(?<![^\W_]){_TIME_IN_NAME}[-_ ])?\0+(?:[-_ T]{_TIME_IN_NAME}(?![^\W_]))?"
    r"|(?<!\d)(?:19|20)\d\d[-_](?:W\d\d?|Q[1-4]|[01]\d)(?!\d)"
)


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


def without_timestamps(text: str) -> str:
    """Each timestamp goes whole, with its weekday, zone, range and brackets, or it stays."""
    text = " ".join(text.replace(_MASK, " ").split())
    spans = [match.span() for match in _TIMESTAMP.finditer(_masked(text)) if not match["needed"]]
    edges = [0, *chain.from_iterable(spans), len(text)]
    left = _MASK.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    for pattern, replacement in _LEFT_OVER:
        left = pattern.sub(replacement, left)
    return " ".join(left.replace(_MASK, " ").split()).strip(" -–—:：,，|·")


def name_without_timestamps(name: str) -> str:
    """In a file's name, times have no colon and dates are joined to words."""
    return _IN_NAME.sub(" ", _masked(name))


def _masked(text: str) -> str:
    characters = list(text)
    for match in full_date_matches(text):
        characters[match.start() : match.end()] = _MASK * len(match[0])
    return "".join(characters)
