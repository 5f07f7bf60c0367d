"""English phrases for days and periods. Each rule is a pattern and the spans that its match means."""

import re
from collections.abc import Callable
from datetime import timedelta
from typing import cast

from memsvc.text.dates import MONTH_NAME, month_number
from memsvc.text.periods.spans import Part, Reference, Span, Unit, days_of, months

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_ONES = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_TEENS = ("ten", "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen")
_TENS = {"twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "seventy": 70, "eighty": 80, "ninety": 90}
_NUMBERS = {word: value for value, word in enumerate(_ONES + _TEENS, 1)} | _TENS
_OFFSETS = {"last": -1, "previous": -1, "past": -1, "this past": -1, "this": 0, "next": 1}
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_PARTS: dict[str, Part] = {"early": "early", "beginning": "early", "start": "early", "mid": "middle"}
_PARTS |= {"middle": "middle", "late": "late", "end": "late"}
_NAMED_DAYS = {
    "day before yesterday": -2,
    "day after tomorrow": 2,
    "yesterday": -1,
    "last night": -1,
    "tomorrow": 1,
    **dict.fromkeys(("today", "tonight", "this morning", "this afternoon", "this evening"), 0),
}
# These are also names and verbs, so they need a word before them or a number beside them.
_NOT_ONLY_MONTHS = frozenset({"march", "april", "may", "june", "august"})
_ALSO_NAMES = frozenset({"april", "may", "june", "august", "jan"})
_SURNAME = re.compile(r" [A-Z][a-z]+['’]s\b")

_WEEKDAY = f"(?P<weekday>{'|'.join(_WEEKDAYS)})"
_COUNT = (
    rf"(?P<count>(?<!\d[.,])\d{{1,3}}(?:\.\d)?|(?:{'|'.join(_TENS)})[ -](?:{'|'.join(_ONES)})|{'|'.join(_NUMBERS)}"
    "|(?:a )?couple(?: of)?|(?:a )?few|several|(?:half )?an?)"
)
_UNIT = "(?P<unit>day|week|month|year)s?(?P<half> and a half)?"
_WHICH = "(?P<which>this past|last|previous|this|next)"
_PART = r"(?:(?P<part>early|mid|late|(?:beginning|start|middle|end)(?= of))(?: of| in)?[ -])?"
_YEAR = r"(?:,? (?:of )?(?P<year>(?:19|20)\d\d|(?:last|this|next) year))?"
_MONTH = f"(?P<month>{MONTH_NAME})"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_TO = "(?: ?[-–] ?| to | through | until )"
_LAST_DAY = rf"(?:{_TO}(?P<last_day>\d\d?)(?:st|nd|rd|th)?(?![:.]\d| ?[ap]m| {MONTH_NAME}| (?:day|week|hour|min)))?"
_Match = re.Match[str]


def _group(match: _Match, name: str) -> str:
    return (match.groupdict().get(name) or "").lower()


def _count(match: _Match) -> float:
    count = _group(match, "count")
    words = count.replace("-", " ").split()
    values = _NUMBERS | {"half": 0.5, "couple": 2, "few": 3, "several": 3}
    whole = float(count) if count[0].isdigit() else sum(values.get(word, 0) for word in words) or 1
    return whole + 0.5 * bool(match["half"])


def _unit(match: _Match) -> Unit:
    return cast(Unit, _group(match, "unit"))


def _in_year(match: _Match, at: Reference, span_in: Callable[[int], Span]) -> list[Span]:
    year = _group(match, "year")
    if year:
        return [span_in(int(year) if year.isdigit() else at.today.year + _OFFSETS[year.split()[0]])]
    if (offset := _OFFSETS.get(_group(match, "which"))) is None:
        return at.without_year(span_in)
    around = [span_in(year) for year in range(at.today.year - 2, at.today.year + 2)]
    if offset < 0:
        return [span for span in around if span.last < at.today][-1:]
    if offset > 0:
        return [span for span in around if span.first > at.today][:1]
    return [span for span in around if span.first <= at.today <= span.last] or [span_in(at.today.year)]


def _day_of_month(match: _Match, at: Reference) -> list[Span]:
    if match["month"] in ("may", "march") and not re.search(r"(?i)\d(st|nd|rd|th)|\bon ", match[0]):
        return []  # "Option 2 may work"
    first = int(match["day"])
    last = int(match["last_day"] or first)
    if last < first:  # No range, as in "item 12 - 5 March": the number beside the month is the day.
        first = last = last if match.start("day") < match.start("month") else first
    return _in_year(match, at, lambda year: days_of(months(year, month_number(match["month"])), first, last))


def _month_to_month(match: _Match, at: Reference) -> list[Span]:
    last = month_number(match["last_month"])
    count = (last - month_number(match["month"])) % 12 + 1
    return _in_year(match, at, lambda year: months(year, last - count + 1, count))


def _part_of_year(match: _Match, at: Reference) -> list[Span]:
    count = 6 if _group(match, "size") == "half" else 3
    number = int(_group(match, "quarter") or ("first", "second", "third", "fourth").index(_group(match, "nth")) + 1)
    if number * count > 12 or not (match["year"] or _group(match, "lead")):  # "Q1" also numbers a question.
        return []
    return _in_year(match, at, lambda year: months(year, count * (number - 1) + 1, count))


def _month(match: _Match, at: Reference) -> list[Span]:
    name = _group(match, "month")
    is_plain_month = len(name) > 3 and name not in _NOT_ONLY_MONTHS and name != "sept"
    is_introduced = any(match.groupdict().get(key) for key in ("lead", "part", "year"))
    if name in _ALSO_NAMES and not match["year"] and _SURNAME.match(match.string, match.end()):
        return []
    # "This may fail" and "the last march" are no months.
    if not (is_plain_month or is_introduced or (match["which"] and match["month"] not in ("may", "march"))):
        return []
    return _in_year(match, at, lambda year: months(year, month_number(name)).part(_PARTS.get(_group(match, "part"))))


def _week_of_month(match: _Match, at: Reference) -> list[Span]:
    def week(year: int) -> Span:
        month = months(year, month_number(match["month"]))
        if _group(match, "nth") == "last":
            return Span(month.last - timedelta(6), month.last)
        start = month.first + timedelta(7 * ("first", "second", "third", "fourth").index(_group(match, "nth")))
        return Span(start, start + timedelta(6))

    return _in_year(match, at, week)


def _season(match: _Match, at: Reference) -> list[Span]:
    if not (match["which"] or match["year"] or match["lead"]):
        return []
    return _in_year(match, at, lambda year: months(year, _SEASONS[_group(match, "season")], 3))


def _weekday(match: _Match, at: Reference) -> list[Span]:
    weekday, offset = _WEEKDAYS.index(_group(match, "weekday")), _OFFSETS.get(_group(match, "which"))
    if offset is None:
        return at.weekday(weekday)
    ahead = weekday - at.today.weekday()
    if offset == 0 or _group(match, "week"):
        return [at.day(ahead + 7 * offset)]
    # Said on a Friday, "last Tuesday" is three days back to some people and ten to others.
    nearest = -(-ahead % 7 or 7) if offset < 0 else ahead % 7 or 7
    return [at.day(days) for days in dict.fromkeys((nearest, ahead + 7 * offset))]


def _ago(match: _Match, at: Reference) -> list[Span]:
    return [at.ago(_count(match), _unit(match), vague=bool(re.search("few|several", _group(match, "count"))))]


def _whole(match: _Match, at: Reference) -> list[Span]:
    return [at.whole(_unit(match), _OFFSETS[_group(match, "which")]).part(_PARTS.get(_group(match, "part")))]


_RULES: list[tuple[str, Callable[[_Match, Reference], list[Span]]]] = [
    ("|".join(_NAMED_DAYS), lambda match, at: [at.day(_NAMED_DAYS[match[0].lower()])]),
    (f"(?P<nth>first|second|third|fourth|last) week(?:end)? (?:of|in) {_MONTH}{_YEAR}", _week_of_month),
    (rf"(?:on )?{_MONTH}\.? (?:the )?{_DAY}(?![:.]\d){_LAST_DAY}{_YEAR}", _day_of_month),
    (
        rf"(?:on )?(?:the )?(?<![\d.:]){_DAY}(?:{_TO}(?P<last_day>\d\d?)(?:st|nd|rd|th)?)? (?:of )?{_MONTH}{_YEAR}",
        _day_of_month,
    ),
    (
        f"(?:from|between) {_MONTH}(?:{_TO}| and )(?P<last_month>{MONTH_NAME})(?! \\d\\d?\\b|['’]s){_YEAR}",
        _month_to_month,
    ),
    (rf"(?P<lead>(?:in|during|since|until|throughout) )?{_PART}(?:{_WHICH} )?{_MONTH}(?!['’]s){_YEAR}", _month),
    (f"(?P<lead>(?:in|during|over) the )?(?:{_WHICH} )?(?P<season>{'|'.join(_SEASONS)}){_YEAR}", _season),
    (f"(?P<lead>(?:in|during|since) )?q(?P<quarter>[1-4]){_YEAR}", _part_of_year),
    (f"(?P<nth>first|second|third|fourth) (?P<size>half|quarter){_YEAR}", _part_of_year),
    (f"{_WHICH} quarter(?! of)", lambda match, at: [at.quarter(_OFFSETS[_group(match, "which")])]),
    (
        r"(?:in|during|since|(?P<part>early|mid|late|(?:beginning|start|middle|end)(?= of))(?: of)?)[ -]"
        r"(?P<year>(?:19|20)\d\d)(?![-/.]?\d| ?(?:ms|px|bits?|bytes?|[kmg]b|seconds|steps|tokens|lines|rows|files)\b)",
        lambda match, _: [months(int(match["year"]), 1, 12).part(_PARTS.get(_group(match, "part")))],
    ),
    (f"{_WEEKDAY},? (?:of )?{_WHICH} (?P<week>week)", _weekday),
    (f"(?<!every )(?<!each )(?<!black )(?<!cyber )(?:{_WHICH} )?{_WEEKDAY}", _weekday),
    (f"{_COUNT} {_UNIT} (?:ago|back)", _ago),
    ("a fortnight ago", lambda _, at: [at.ago(2, "week")]),
    (f"{_COUNT} {_UNIT} from (?:now|today)", lambda match, at: [at.ago(-_count(match), _unit(match))]),
    (f"in {_COUNT} {_UNIT}", lambda match, at: [] if at.looks_back else [at.ago(-_count(match), _unit(match))]),
    (f"(?:last|past|previous) {_COUNT} {_UNIT}", lambda match, at: [at.past(_count(match), _unit(match))]),
    ("(?:the last|past) (?P<unit>week|month|year)(?! of)", lambda match, at: [at.past(1, _unit(match))]),
    ("(?P<unit>week|month|year) before last", lambda match, at: [at.whole(_unit(match), -2)]),
    (f"{_WHICH} weekend", lambda match, at: [at.weekend(_OFFSETS[_group(match, "which")])]),
    ("(?:over|at|on) the weekend", lambda _, at: [at.weekend(0 if at.today.weekday() >= 5 else -1)]),
    (f"{_PART}{_WHICH} (?P<unit>week|month|year)", _whole),
    ("the other day", lambda _, at: [at.ago(3, "day", vague=True)]),
]
RULES = [(re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE | re.ASCII), meaning) for pattern, meaning in _RULES]
# Every phrase above holds one of these, and most notes hold none.
HINT = re.compile(
    r"day|night|morning|noon|evening|tomorrow|week|month|year|quarter|q[1-4]|\d{4}"
    rf"|\b(?:{MONTH_NAME}|{'|'.join(_SEASONS)})"
)
