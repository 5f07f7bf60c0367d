"""Whether the words of two statements show that they cannot both hold. This is reported, and changes no note.

Whatever is less than certain is left to a language model or to the caller.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from memsvc.text.phrases import without_speaker
from memsvc.text.wording import words_and_signs

# A denial, a unit and a sign become words of their own.
_SPELLINGS = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"\b(?:can't|cannot)\b", "can not"),
        (r"\bwon't\b", "will not"),
        (r"n't\b", " not"),
        (r"\bthe\b|[\"「」]", ""),
        ("使 用", "用"),
        (r"(?<=\d),(?=\d{3}\b)", ""),
        (r"(?<=\d)(?=(?:ms|s|min|h|[kmgt]b|kg|km|[ap]m)\b)|(?<=\d)(?=/[a-z])", " "),
        (r"[!<>]=|[<>=≤≥€$£¥%?()、]", r" \g<0> "),
    )
]
_HAN = "\u3041-\u30ff\u3400-\u9fff"

_LONGEST_CLAIM = 400  # Characters. Beyond that a text is no single claim.
# An event may happen twice, and what holds in some cases may fail in others.
_NO_CLAIM = re.compile(
    r"(?<! is)(?<! are)(?<! be)(?<! not)(?<! never)(?<! always)(?<! :) (?!decided |hundred |red )[a-z]*[a-df-z]ed "
    r"(?!(?:\w+ )?(?:is|are) )"
    r"| (?:was|were|had|did|took|paid|ran|got|sent|spent|went|made|met|bought|sold|came|left|found|saw|slept|ate|wrote"
    r"|some|sometimes|may|might|could|or|also|another|not always|today|yesterday|了|有 时|可 能|或|也|今 天|昨 天|\?) "
)
_IS = r"(?:is|are|:|=|是|为)"
_NUMBER = r"[-+−]?\d+(?:[.:/-]\d+)*"
_SECONDS = {
    name: seconds
    for names, seconds in {
        "ms|millisecond|毫 秒": 0.001,
        "s|sec|second|秒": 1,
        "min|minute|分 钟": 60,
        "h|hour|个 小 时|小 时": 3600,
        "day|天": 86_400,
        "week|周": 604_800,
    }.items()
    for name in names.split("|")
}
_TIME = "|".join(_SECONDS)
_UNIT = r"%|[kmgt]b|k?g|[kcm]m|[ap]m|eur|euro|usd|dollar|month|year|[€$£]|个 月|[元块点次个人条岁倍份台]"
_LESS, _MORE = "<=?|≤|under|below|less than|at most|[小低少] 于", ">=?|≥|over|above|more than|at least|[大高多] 于"
_BOUND = rf"(?:(?:{_LESS}|{_MORE}) )?(?:[€$£¥] )?"
# What may lead to a figure. A bare reading, such as "disk 61%", is of its own moment.
_LEAD = rf"(?:{_IS}|\w+s|be|have|keep|take|to|for|of|at|in|after|within|every|{_LESS}|{_MORE}|[{_HAN}](?! \S+ %))"
# What may follow a value. After anything else, as in "the 5 kg bag is red", the figure may be part of the subject.
_ENDS = rf"(?= (?:$|[,;.(/。]|(?:a|an|per|each|every|in|on|at|for|after|before|of|from|by|and) |(?!的)[{_HAN}]))"
_ATTRIBUTE = (
    r"(?:name|timezone|zone|address|email|birthday|version|editor|shell|database|host|region|owner|lead|manager|boss"
    r"|deadline|currency|url|employer|theme|provider|office|wife|husband"
    r"|名 字|时 区|地 址|邮 箱|版 本|编 辑 器|数 据 库|负 责 人|经 理|老 板)"
)
_WORD = r"(?!not |a |an )[^\s,;.。]+"
_NAME = rf"(?:(?-i:[A-Z]\S*|\S*\w[./@]\w\S*)(?: (?-i:[A-Z]\S*)){{0,2}}|(?:[{_HAN}] ){{1,3}}[{_HAN}])"
# The places that hold one value at a time. A bare number elsewhere may be a name, as in "room 12".
# They are compiled on first use, which takes a tenth of a second that a search does not need to spend.
_PLACES = (
    rf" {_LEAD} {_BOUND}(?P<time>\d+(?:\.\d+)? (?:{_TIME}))s?{_ENDS}",
    rf" {_LEAD} {_BOUND}(?P<figure>{_NUMBER}) (?:{_UNIT})s?{_ENDS}",
    rf" (?:{_IS}(?: at| on)?|{_LESS}|{_MORE}|[€$£¥]|at|on port) (?P<figure>{_NUMBER})(?: (?:{_TIME})s?)?{_ENDS}",
    rf" (?:{_IS}|\w+s|have|to|for|of|{_LESS}|{_MORE}) (?P<figure>{_NUMBER}) (?!is|has)[a-z]+s{_ENDS}",
    rf"\S (?P<bound>{_LESS}|{_MORE}) (?:[€$£¥] )?{_NUMBER}(?: (?:{_TIME}|{_UNIT})s?)?{_ENDS}",
    rf" {_IS} (?P<switch>on|off|enabled|disabled|true|false) $",
    rf" {_IS} (?:on )?(?P<name>(?:mon|tues|wednes|thurs|fri|satur|sun)day|周 [一二三四五六日]) $",
    rf" {_ATTRIBUTE} {_IS} (?P<name>{_NAME}) $",
    rf" (?:alias|nickname|codename|(?:default|favou?rite) \w+) {_IS} (?P<name>{_WORD}) $",
    rf" (?:lives? in|住 在|bills? in) (?P<name>{_NAME}) $",
    rf" (?:uses?|chose|用) (?P<name>{_NAME}) (?:for|as|做|作 为) ",
)
_CONDITION = re.compile(r" (?:if|when|unless|如 果|当) ", re.IGNORECASE)
_NOT = re.compile(r" (?:(?:do |does )?not|never|不 要|从 不|禁 止|不|没)(?= )")
_LEANS_ON_A_HEADING = re.compile(
    r"(?:he|she|it|they|his|her|its|their|is|are|was|has|had|does|can|will|likes|loves|hates|prefers|uses|wants|needs"
    r"|owns|speaks|\S+ (?:\S+ )?:|\S+ (?:to|in|on|at|for|with|a|an|\d\S*)|[他她它对是有住在用每不]|喜 欢|负 责) "
)


def _spaced(text: str) -> str:
    """With one space around each word and sign, as the patterns here expect."""
    text = " ".join(words_and_signs(without_speaker(text)))
    for pattern, replacement in _SPELLINGS:
        text = pattern.sub(replacement, text)
    return f" {' '.join(text.split())} "


def seems_to_contradict(a: str, b: str) -> bool:
    others = values_by_frame(b)
    return any(are_rivals(value, others.get(frame, value)) for frame, value in values_by_frame(a).items())


def are_rivals(value: str, other: str) -> bool:
    """Whether two values for one frame exclude each other. "Ada Lind" only says more than "Ada"."""
    one, two = f" {value} ", f" {other} "
    return one not in two and two not in one


def leans_on_a_heading(text: str) -> bool:
    """Whether it plainly lacks a subject of its own, as "Allergic to nuts" and "Port: 81" do."""
    return bool(_LEANS_ON_A_HEADING.match(_spaced(text[:_LONGEST_CLAIM]).lstrip().casefold()))


@lru_cache(maxsize=20_000)
def values_by_frame(text: str) -> dict[str, str]:
    """Each value that a statement gives, by its frame: the rest of the statement, as in "timeout <time>"."""
    if len(text) > _LONGEST_CLAIM:
        return {}
    line = _spaced(text)
    if _NO_CLAIM.search(line[:2].lower() + line[2:]):
        return {}
    plain, denials = _NOT.subn("", line.casefold())
    found = {} if denials else dict(_values(line))
    if denials < 2:
        found[_frame(re.sub(r"^ we | always ", " ", plain), "?")] = "no" if denials else "yes"
    return found


def _values(line: str) -> Iterator[tuple[str, str]]:
    for match in (match for place in _PLACES for match in re.finditer(place, line, re.IGNORECASE)):
        kind = match.lastgroup or ""
        before, value, after = line[: match.start(kind)], match[kind].casefold(), line[match.end(kind) :]
        if _CONDITION.search(before):
            continue
        if kind == "time":
            number, _, unit = value.partition(" ")
            value, after = f"{float(number) * _SECONDS.get(unit, 1):.3f}", after.removeprefix("s")
        elif kind == "figure":  # 09:00 is 9:00, and 5.00 is 5.
            value = re.sub(r"(?<![\d.])0+(?=\d)|[.:]0+$", "", value)
        elif kind == "bound":
            value = "less" if re.fullmatch(_LESS, value) else "more"
        elif kind == "switch":
            value = "on" if value in ("on", "enabled", "true") else "off"
        yield _frame(before, f"<{kind}>", after), value


def _frame(*parts: str) -> str:
    """A denial or another figure changes the endings of the words around it."""
    words = " ".join(parts).casefold().split()
    return " ".join("have" if word == "has" else word.removesuffix("s") for word in words if word not in (":", "is"))
