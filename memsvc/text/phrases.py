"""Finding a literal phrase as whole words, in any case and Unicode form, also from a hash of it."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from memsvc.text.escapes import offsets, unescaped
from memsvc.text.forgotten import Span
from memsvc.text.terms import UNSPACED, content_terms, index_terms

_MARKS = "\u0300-\u036f\u0483-\u0489\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff\u3099\u309a"
_LETTER = rf"(?:[^\W_{UNSPACED}]|[{_MARKS}])"
# A name such as C++ or F#, a word, a Hangul syllable, or any other character. CJK has no word edges.
_TOKEN = re.compile(
    rf"[a-z]{{1,2}}(?:\+\+|[+#](?!{_LETTER}))|{_LETTER}+(?:'t\b)?|[\u1100-\u115f][\u1160-\u11ff]*|[^\s`\\'][{_MARKS}]*"
)
_OWN = re.compile(r"<!-- m:[^>]{0,200}-->|\[forgotten\]")
_MARKUP = re.compile(r"\*{2,}|^[ \t]*+>[ \t>]*+", re.MULTILINE)
_EMPHASIS = re.compile(r"\*([^\s*][^*\n]{0,300})(?<=\S)\*")
_UNIT = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
_SPEAKER = re.compile(r"^(?:User|Assistant|用户|助手)[:：]\s*")
_SAME = {"'": "‘’‚‛ʼʻ´′", '"': "“”„‟", "-": "‐‑‒–−", "i": "İı", "": "\xad\u200b\u200c\u200d\u2060\ufe0f\ufeff"}


class _Folds(dict[int, str]):
    def __missing__(self, code: int) -> str:
        self[code] = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", chr(code)).casefold())
        return self[code]


_FOLDS = _Folds({ord(char): plain for plain, chars in _SAME.items() for char in chars})


def folded(text: str) -> str:
    return text.lower() if text.isascii() else text.translate(_FOLDS)


def tokens(text: str) -> list[str]:
    """Words and symbols, folded. Spaces, apostrophes and Markdown's marks only divide them."""
    return [token for token, _ in _placed(text)]


def salted_hash(parts: Iterable[str], salt: str) -> str:
    return hashlib.blake2b(f"{salt} {' '.join(parts)}".encode("utf-8", "replace"), digest_size=8).hexdigest()


@dataclass(frozen=True)
class Phrase:
    """A phrase is found by its hash, so a clone that has only the hash finds just the same."""

    length: int
    digest: str
    salt: str
    has_symbols: bool = True  # The hashes of format 1 were made without them.
    least_bytes: int = 0  # A shorter match does not count.
    needles: tuple[str, ...] = ()  # the tokens, where they are known, for a quick test

    @classmethod
    def of(cls, text: str, salt: str) -> "Phrase":
        words = tokens(text.strip().rstrip(".,;:!?。，；：！？"))
        return cls(len(words), salted_hash(words, salt), salt, needles=tuple(words))

    def spans(self, text: str) -> list[Span]:
        """Also behind JSON's escapes."""
        found = self._spans(text)
        if (plain := unescaped(text)) != text and (hidden := self._spans(plain)):
            starts = offsets(text)
            found = [*found, *((starts[start], starts[stop]) for start, stop in hidden)]
        return found

    def _spans(self, text: str) -> list[Span]:
        if not self.length or (self.needles and not all(map(folded(text).__contains__, self.needles))):
            return []
        found = _runs(text, self.length, self.salt, self.has_symbols).get(self.digest, [])
        return [(a, b) for a, b in found if len(text[a:b].encode("utf-8", "replace")) >= self.least_bytes]


@lru_cache(maxsize=16)
def _runs(text: str, length: int, salt: str, has_symbols: bool) -> dict[str, list[Span]]:
    """By its hash, where each run of so many tokens stands."""
    placed = list(_placed(text) if has_symbols else _units(text))
    runs: dict[str, list[Span]] = {}
    for first in range(len(placed) - length + 1):
        run = placed[first : first + length]
        runs.setdefault(salted_hash((token for token, _ in run), salt), []).append((run[0][1][0], run[-1][1][1]))
    return runs


def _placed(text: str) -> Iterator[tuple[str, Span]]:
    text = _OWN.sub(lambda match: "\0".ljust(len(match[0])), text)
    text = _EMPHASIS.sub(r" \1 ", _MARKUP.sub(lambda match: " " * len(match[0]), text))
    places = range(len(text)) if text.isascii() else [n for n, char in enumerate(text) for _ in _FOLDS[ord(char)]]
    for match in _TOKEN.finditer(folded(text)):
        yield match[0], (places[match.start()], places[match.end() - 1] + 1)


def _units(text: str) -> Iterator[tuple[str, Span]]:
    for _, (start, stop) in _placed(text):
        for unit in _UNIT.findall(unicodedata.normalize("NFKC", text[start:stop]).casefold()):
            yield unit, (start, stop)


def topic_in(text: str, topics: Sequence[str]) -> str | None:
    """The first topic whose words are all in `text`, in any inflection."""
    terms = set(index_terms(text)[0]) if topics else set()
    return next((topic for topic in topics if (wanted := content_terms(topic)) and wanted <= terms), None)


def without_speaker(text: str) -> str:
    return _SPEAKER.sub("", text)
