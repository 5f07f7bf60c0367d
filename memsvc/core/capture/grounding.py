"""Whether a model's sentence rests on what was said. It may reword freely, but not bring in a name or a number."""

import re
import unicodedata
from functools import lru_cache

from memsvc.text.terms import content_terms, is_unspaced

_SUPPORTED_SHARE = 0.45
_DIGITS = re.compile(r"\d+(?:\.\d+)?")
_CLOCK = re.compile(r"(?<!\d)([01]?\d|2[0-3])[:.]([0-5]\d)(?!\d)")
_WORD = re.compile(r"[^\W\d_\u2e80-\U0010ffff]+")
# A capital at the start of a sentence marks a name only where the word acts like one.
_ACTS = re.compile(r"['’]s\b| (?:is|was|has|had|will|[a-z]+[^su]s|[a-z]+ed)\b")
_COMMON_ENDING = re.compile(r"(?:[^s]s|ing|ed|ion|ment|ly|ness|ity|[ae]nce|one|body)$")
# A note may add these to say who spoke and what kind of thing was said.
_FRAMING = re.compile(
    r"\b(?:user|assistant|prefer\w*|decided|decision|chose|agreed|wants?|needs?|todo|task|lesson|root cause)\b"
    "|用户|助手|偏好|决定|待办|需要|要求|希望",
    re.IGNORECASE,
)
_CALENDAR = (
    *("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday", "january", "february", "march"),
    *("april", "june", "july", "august", "september", "october", "november", "december"),
)
_UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_VALUES: dict[str, int] = {
    **{word: value for value, word in enumerate(f"{_UNITS} seventeen eighteen nineteen".split())},
    **{word: value for value, word in enumerate(_ORDINALS.split(), 1)},
    **{
        f"{stem}ty": 10 * value
        for value, stem in enumerate(("twen", "thir", "for", "fif", "six", "seven", "eigh", "nine"), 2)
    },
    **{char: value for value, char in enumerate("零一二三四五六七八九十")},
    "once": 1,
    "twice": 2,
    "dozen": 12,
    "noon": 12,
    "half": 30,
    "两": 2,
    "半": 30,
}
_SCALES = {"hundred": 100, "thousand": 1000, "k": 1000, "million": 10**6, "十": 10, "百": 100, "千": 1000, "万": 10**4}
_NUMERAL = re.compile(r"\d+(?:\.\d+)?|[a-z]+|[^\s-]")


def is_grounded(text: str, evidence: str) -> bool:
    """Every name and number of `text` is in `evidence`, and so are enough of its other words."""
    text = _comparable(_FRAMING.sub(" ", text))
    known, letters, numbers = _known(evidence)
    if not _numbers_in(text, numbers) <= numbers:
        return False
    if not all(content_terms(name) <= known or name.casefold() in letters for name in _names(text)):
        return False
    return supported_share(text, evidence) >= _SUPPORTED_SHARE


def supported_share(text: str, evidence: str) -> float:
    """The share of the text's terms that the evidence holds."""
    known, letters, _ = _known(evidence)
    terms = content_terms(_comparable(_FRAMING.sub(" ", text)))
    # Rewording Chinese makes new pairs of characters, so there the characters themselves count.
    held = [term in known or (is_unspaced(term) and all(char in letters for char in term)) for term in terms]
    return sum(held) / max(len(held), 1)


@lru_cache(maxsize=4)
def _known(evidence: str) -> tuple[set[str], str, set[float]]:
    evidence = _comparable(evidence)
    written = {float(part) for number in _DIGITS.findall(evidence) for part in (number, *number.split("."))}
    terms = content_terms(evidence)
    # "Thurs" and "Sept" stand for the whole name.
    starts = [word for word in _WORD.findall(evidence.casefold()) if 3 <= len(word) <= 5]
    terms |= content_terms(" ".join(name for name in _CALENDAR if name.startswith(tuple(starts))))
    return terms, evidence.casefold(), written | _spelled_numbers(evidence.casefold())


def _comparable(text: str) -> str:
    return re.sub(r"(?<=\d),(?=\d{3})", "", unicodedata.normalize("NFKC", text))


def _names(text: str) -> list[str]:
    """Capitalised words. Among Chinese, every word in another script is one."""
    names, is_foreign = [], is_unspaced(text) and len(_WORD.sub("", text)) > len(text) / 2
    for word in _WORD.finditer(text):
        is_first = not word.start() or text[max(word.start() - 2, 0)] in '.!?:;"“('
        is_common = (
            is_first and word[0][1:].islower() and (_COMMON_ENDING.search(word[0]) or not _ACTS.match(text, word.end()))
        )
        if is_foreign or (not word[0].islower() and not is_common):
            names.append(word[0].removesuffix("s"))
    return names


def _numbers_in(text: str, known: set[float]) -> set[float]:
    """Less the times of day that are known in another form, as 15:00 is from "3 pm"."""

    def unless_known(time: re.Match[str]) -> str:
        hour, minute = int(time[1]), int(time[2])
        return " " if not known.isdisjoint((hour, hour - 12, hour + 12)) and minute in {0, *known} else time[0]

    return set(map(float, _DIGITS.findall(_CLOCK.sub(unless_known, text))))


def _spelled_numbers(text: str) -> set[float]:
    """The values of "forty two", "3k" and "两百五十", and of each start of them."""
    found: set[float] = set()
    total = last = 0.0
    for token in _NUMERAL.findall(text):
        if scale := _SCALES.get(token):
            total, last = ((total + last or 1) * scale, 0) if scale > total else (total + (last or 1) * scale, 0)
        elif token in _VALUES or token[0].isdecimal():
            value = float(_VALUES.get(token, token))
            total, last = (total, last + value) if last % 10 == 0 and value < (last or 100) else (0, value)
            found.add(value)
        elif token != "and":
            total = last = 0
        found.update([total + last] if total + last else ())
    return found
