"""Finding a literal phrase as whole words, in any case and width, also from a hash of it."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Sequence

from memsvc.text.terms import UNSPACED, content_terms, index_terms

_UNIT = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
_LETTER = rf"[^\W_{UNSPACED}]"
# Spaces, and what Markdown and memsvc's own escaping put between words.
_GAP = r"[\s*`\\]"
_SPEAKER = re.compile(r"^(?:User|Assistant|用户|助手)[:：]\s*")

_FULL_WIDTH = {code: code + 0xFEE0 for code in range(ord("!"), ord("~") + 1)}


def phrase_pattern(phrase: str) -> re.Pattern[str]:
    """CJK has no word edges, so there any run of the characters counts."""
    normal = [unicodedata.normalize(form, phrase.strip()) for form in ("NFC", "NFD", "NFKC")]
    forms = dict.fromkeys([*normal, normal[-1].translate(_FULL_WIDTH)])
    return re.compile("|".join(_whole_words(form) for form in forms), re.IGNORECASE)


def _whole_words(phrase: str) -> str:
    parts = re.findall(rf"{_LETTER}+|[^\s*`\\]", phrase) or [phrase]
    pattern = rf"(?<!{_LETTER})" if re.match(_LETTER, parts[0]) else ""
    for part, following in zip(parts, [*parts[1:], ""], strict=True):
        ends_a_word = re.match(_LETTER, part) and (not following or re.match(_LETTER, following))
        # A gap that cannot be empty also ends the word, and compiles far faster than a test for a letter.
        gap = f"{_GAP}{'+' if ends_a_word else '*'}" if following else f"(?!{_LETTER})" if ends_a_word else ""
        pattern += re.escape(part) + gap
    return pattern


def topic_in(text: str, topics: Sequence[str]) -> str | None:
    """The first topic whose words are all in `text`, in any inflection."""
    terms = set(index_terms(text)[0]) if topics else set()
    return next((topic for topic in topics if (wanted := content_terms(topic)) and wanted <= terms), None)


def units(text: str) -> list[str]:
    """Words, and single CJK characters, folded."""
    return _UNIT.findall(unicodedata.normalize("NFKC", text).casefold())


def salted_hash(some_units: Iterable[str], salt: str) -> str:
    return hashlib.blake2b(f"{salt} {' '.join(some_units)}".encode(), digest_size=8).hexdigest()


def without_speaker(text: str) -> str:
    return _SPEAKER.sub("", text)
