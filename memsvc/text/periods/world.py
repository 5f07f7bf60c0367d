"""Phrases such as "gestern" and "hace 3 días" in a question. The words come from dateparser's data."""

import importlib.util
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from memsvc.text.periods.spans import Reference, Span, Unit

_KANA = "[\u3041-\u30ff]"
_UNSPACED = ("ja", "th")
# A language is read only when a question holds its script. Han without kana is Chinese.
_LANGUAGES = {
    "[a-z]": ("de", "es", "fr", "pt", "it", "nl", "sv", "pl", "tr", "id", "vi"),
    "[\u0400-\u04ff]": ("ru", "uk"),
    "[\u0590-\u05ff]": ("he",),
    "[\u0600-\u06ff]": ("ar", "fa"),
    "[\u0900-\u097f]": ("hi",),
    "[\u0980-\u09ff]": ("bn",),
    "[\u0e00-\u0e7f]": ("th",),
    "[\uac00-\ud7af]": ("ko",),
    rf"{_KANA}|^[一先今昨]+[日週月年]$": ("ja",),
}
_MEANING = re.compile(r"(\d|\\1) (day|week|month|year) ago")
_NUMBER = re.compile(r"\(\\d[^)]*\)")
_LETTER = r"[\w\u0900-\u0963\u0980-\u09e3]"
# "Hier" is "here" in German and Dutch, so it needs French around it.
_ONLY_WITH = {"hier": r"^\W*hier\W*$|\b(?:qu[eoi'’]|[jdlsc]['’]|(?:l[ea]|les|[nv]ous|ai|fait|soir|matin)\b)"}
_NAME = re.compile(r"(?<=[\w,] )[A-Z][a-z]+")
_READ_CHARS = 2000


@dataclass(frozen=True)
class _Phrase:
    words: tuple[str, ...]  # A question must hold them all before the pattern is worth compiling.
    pattern: str
    count: int | None  # None if the question gives it
    unit: Unit


def find_phrases(text: str, at: Reference) -> Iterator[tuple[int, int, Span]]:
    """The start, end and meaning of each phrase for today or the past. They may overlap."""
    folded = _folded(text[:_READ_CHARS])
    for language in (name for script, names in _LANGUAGES.items() if re.search(script, folded) for name in names):
        for phrase in _phrases(language):
            if not all(map(folded.__contains__, phrase.words)):
                continue
            for match in re.finditer(phrase.pattern, folded):
                if _is_another_word(text, match, language):
                    continue
                if phrase.count is None:
                    yield *match.span(), at.ago(_count(match["count"], language), phrase.unit)
                else:
                    yield *match.span(), at.whole(phrase.unit, -phrase.count)


def _is_another_word(text: str, match: re.Match[str], language: str) -> bool:
    if _NAME.fullmatch(text, *match.span()):  # Chris Hoy
        return True
    if match[0] in _ONLY_WITH:
        return not re.search(_ONLY_WITH[match[0]], match.string)
    # Accents may be left off a phrase, but "dun" is not "dün".
    written = text[match.start() : match.end()].lower()
    is_short = written.isascii() and len(written) <= 3
    return is_short and not any(written in forms for forms in language_data(language)["relative-type"].values())


def _count(written: str, language: str) -> int:
    if written.isdecimal():
        return int(written)
    return next(count for pattern, count in _number_words(language).items() if re.fullmatch(pattern, written))


@cache
def _number_words(language: str) -> dict[str, int]:
    rules = (pair for rule in language_data(language).get("simplifications", ()) for pair in rule.items())
    return {_folded(word): int(count) for word, count in rules if str(count).isdecimal() and "\\" not in word}


@cache
def _phrases(language: str) -> list[_Phrase]:
    data = language_data(language)
    counts = "|".join([r"(?<!\d)(?<!\d[.,])\d{1,3}", *_number_words(language)])
    phrases = []
    for key, forms in (data["relative-type"] | data.get("relative-type-regex", {})).items():
        if not (meaning := _MEANING.fullmatch(key)):
            continue
        unit = cast("Unit", meaning[2])
        for form in _with_each_unit_word([*map(_folded, forms)], [*map(_folded, data[unit])]):
            parts = _NUMBER.split(form)
            pattern = f"(?P<count>{counts})".join(map(re.escape, parts))
            if language not in _UNSPACED:
                end = "" if language == "ko" else rf"(?!{_LETTER}|[./]\w)"  # Korean joins particles to a word.
                pattern = f"(?<!{_LETTER})(?<![-/@]){pattern}{end}"
            count = int(meaning[1]) if meaning[1].isdecimal() else None
            if (count is None) == (len(parts) == 2):
                phrases.append(_Phrase(tuple(parts), pattern, count, unit))
    return phrases


def _with_each_unit_word(forms: list[str], unit_words: list[str]) -> list[str]:
    """The data has "N дня назад" but not "N дней назад", though it knows that both words mean days."""
    counted = [form.split(" ") for form in forms if _NUMBER.search(form)]
    others = [
        " ".join(other if word in unit_words else word for word in words) for words in counted for other in unit_words
    ]
    return list(dict.fromkeys([*forms, *others]))


@cache
def language_data(language: str) -> dict[str, Any]:
    """Loads the one data module by its path, since importing dateparser itself would delay every first search."""
    package = importlib.util.find_spec("dateparser")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("dateparser is missing; install memsvc again")
    path = Path(package.origin).parent / "data" / "date_translation_data" / f"{language}.py"
    module = ModuleType(language)
    SourceFileLoader(language, str(path)).exec_module(module)
    return cast("dict[str, Any]", module.info)


def _folded(text: str) -> str:
    """In lower case and without Latin accents or Arabic hamzas, with each character in its place."""
    return text.lower() if text.isascii() else "".join(map(_folded_character, text))


def _folded_character(char: str) -> str:
    has_accents = char < "\u0250" or "\u1e00" <= char <= "\u1eff" or char in "أإآ"
    return "'" if char in "’ʼ" else (unicodedata.normalize("NFD", char) if has_accents else char).lower()[0]
