"""Chinese phrases for days and periods. Each rule is a pattern and the spans that its match means."""

import re
from collections.abc import Callable
from datetime import date, timedelta

from memsvc.text.periods.spans import Part, Reference, Span, Unit, days_of, months, one_day

_DIGITS = {char: value for value, char in enumerate("零一二三四五六七八九")} | {"〇": 0, "两": 2, "兩": 2}
_NAMED_DAYS = {"大前天": -3, "前天": -2, "前晚": -2, "大后天": 3, "后天": 2, "後天": 2}
_NAMED_DAYS |= {
    first + second: offset for first, offset in (("昨", -1), ("今", 0), ("明", 1)) for second in "天日晚早夜"
}
_NAMED_YEARS = {"大前年": -3, "前年": -2, "去年": -1, "今年": 0, "明年": 1}
_OFFSETS = {"上上": -2, "上": -1, "这": 0, "這": 0, "本": 0, "下": 1, "下下": 2}
_UNITS: dict[str, Unit] = {"天": "day", "日": "day", "月": "month", "年": "year"}
_PARTS: dict[str, Part] = {"上旬": "early", "初": "early", "中旬": "middle", "中": "middle"}
_PARTS |= {"下旬": "late", "底": "late", "末": "late"}
_SEASONS = {"春": 3, "夏": 6, "秋": 9, "冬": 12}

_NUMBER = r"(?:\d{1,3}|[一二两兩三四五六七八九十]{1,3})"
_YEAR = r"(?P<year>(?:19|20)\d\d ?年|二[〇零][〇零一二三四五六七八九]{2}年|大?前年|去年|今年|明年)"
_PART = f"(?P<part>{'|'.join(_PARTS)})(?!(?<=中)[国國文午心秋断斷])"
_LAST_DAY = rf"(?:[到至~～-](?P<last_day>{_NUMBER}) ?[日号號])?"
_IN_MONTH = rf"(?:份?的? ?(?:(?P<day>{_NUMBER}) ?[日号號]{_LAST_DAY}|{_PART}|第(?P<nth>[一二三四1-4])[周週])|份)?"
# In 成本, 版本, 线上 and 看一下 the last character belongs to the word before.
_WHICH = (
    "(?!(?<=[日成版脚腳基根样樣文副账帳资資])本|(?<=[加马馬晚早线線网網以])[上下]|(?<=一)下)"
    f"(?P<which>{'|'.join(sorted(_OFFSETS, key=len, reverse=True))})[个個]?"
)
_WEEK = "(?:周|週|星期|礼拜|禮拜)"
_WEEKDAY = "(?P<weekday>[一二三四五六日天末])(?![次个個]|(?<=一)(?:[直些]|下(?![午班])))"
_AMOUNT = (
    f"(?P<count>{_NUMBER}|几|幾|半) ?(?:[个個](?P<half>半)?多?)?"
    f"(?P<unit>天|{_WEEK}|(?<=[个個半多])月|年)(?P<and_half>半)?"
)
_Match = re.Match[str]


def _number(text: str) -> int:
    if text.isdigit():
        return int(text)
    tens, ten, units = text.rpartition("十")
    if ten:
        return 10 * _DIGITS.get(tens, 1) + _DIGITS.get(units, 0)
    return int("".join(str(_DIGITS[char]) for char in text))


def _year(text: str, at: Reference) -> int:
    return at.today.year + _NAMED_YEARS[text] if text in _NAMED_YEARS else _number(text[:-1].strip())


def _in_year(match: _Match, at: Reference, span_in: Callable[[int], Span]) -> list[Span]:
    return [span_in(_year(match["year"], at))] if match["year"] else at.without_year(span_in)


def _within(month: Span, match: _Match) -> Span:
    if match["day"]:
        return days_of(month, _number(match["day"]), _number(match["last_day"] or match["day"]))
    if match["nth"]:
        start = month.first + timedelta(7 * _number(match["nth"]) - 7)
        return Span(start, start + timedelta(6))
    return month.part(_PARTS.get(match["part"]))


def _month(match: _Match, at: Reference) -> list[Span]:
    month = date(2000, _number(match["month"]), 1).month  # Raises on a thirteenth.
    return _in_year(match, at, lambda year: _within(months(year, month), match))


def _week(match: _Match, at: Reference) -> list[Span]:
    name, which = match["weekday"], match.groupdict().get("which")
    if name == "末":
        return [at.weekend(_OFFSETS[which] if which else -1 if at.looks_back and at.today.weekday() < 5 else 0)]
    weekday = "一二三四五六日".index(name.replace("天", "日")) if name else None
    if which is None:
        return at.weekday(weekday or 0)
    week = at.whole("week", _OFFSETS[which])
    return [week if weekday is None else one_day(week.first + timedelta(weekday))]


def _is_vague(match: _Match) -> bool:
    """两三天 is two or three days, not twenty-three."""
    count = match["count"]
    return count in "几幾" or (len(count) == 2 and all(char in _DIGITS for char in count))


def _amount(match: _Match) -> tuple[float, Unit]:
    count = {"几": 3, "幾": 3, "半": 0.5}.get(match["count"]) or _number(
        match["count"][-1] if _is_vague(match) else match["count"]
    )
    count += 0.5 * bool(match["half"] or match["and_half"])
    unit = _UNITS.get(match["unit"], "week")
    return (6, "month") if (count, unit) == (0.5, "year") else (count, unit)


def _ago(match: _Match, at: Reference) -> list[Span]:
    count, unit = _amount(match)
    if match["way"] == "前":
        return [at.ago(count, unit, vague=_is_vague(match))]
    return [] if at.looks_back else [at.ago(-count, unit)]


def _part_of_year(match: _Match, at: Reference) -> list[Span]:
    if match["half"]:
        start, count = (1 if match["half"] == "上" else 7), 6
    elif match["quarter"]:
        start, count = 3 * _number(match["quarter"]) - 2, 3
    else:
        start, count = _SEASONS[match["season"]], 3
    return _in_year(match, at, lambda year: months(year, start, count))


def _whole_year(match: _Match, at: Reference) -> list[Span]:
    start, count = {"初": (1, 2), "底": (11, 2), "末": (11, 2)}.get(match["edge"], (1, 12))
    return [months(_year(match["year"], at), start, count)]


# What stands before or after these keeps out 说明天气, 马上周五, 本周期 and 每周三.
_RULES: list[tuple[str, Callable[[_Match, Reference], list[Span]]]] = [
    (
        f"(?<![说說证證表声聲目之以提])(?:{'|'.join(_NAMED_DAYS)})(?![志誌气氣然])|(?<![如至当當])今天|昨天",
        lambda match, at: [at.day(_NAMED_DAYS[match[0]])],
    ),
    (rf"(?:{_YEAR}的? ?)?(?<![\d十同唯每某这這那])(?P<month>{_NUMBER}) ?月{_IN_MONTH}", _month),
    (f"{_WHICH}季度", lambda match, at: [at.quarter(_OFFSETS[match["which"]])]),
    (f"{_WHICH}月{_IN_MONTH}", lambda match, at: [_within(at.whole("month", _OFFSETS[match["which"]]), match)]),
    (
        f"{_WHICH}{_WEEK}(?![期边邊围圍报報年])(?:的?{_WEEK}(?=[一二三四五六日天末]))?(?:{_WEEKDAY})?",
        _week,
    ),
    (rf"(?<![每\d一两三四]){_WEEK}{_WEEKDAY}", _week),
    (rf"(?<!\d){_AMOUNT}[以之]?(?P<way>[前后後])", _ago),
    (f"(?:最近|过去|過去|近|[前这這](?=[几幾两兩]))的?{_AMOUNT}", lambda match, at: [at.past(*_amount(match))]),
    (
        f"{_YEAR}?的?(?:(?P<half>[上下])半年|第?(?P<quarter>[一二三四1-4])季度|(?<=[年的])(?P<season>[春夏秋冬])[天季])",
        _part_of_year,
    ),
    (rf"(?<![\d目之以提过過当當]){_YEAR}(?:年?(?P<edge>[初底末]))?", _whole_year),
]
RULES = [(re.compile(pattern), meaning) for pattern, meaning in _RULES]
HINT = re.compile("[天日晚早夜月年周週期拜季]")
