"""What is to be forgotten, and how it is recognised."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from memsvc.api.results import Reference
from memsvc.core.notes.sameness import says_the_same
from memsvc.store.workspace.records import Record
from memsvc.text.escapes import offsets, unescaped
from memsvc.text.forgotten import FORGOTTEN
from memsvc.text.phrases import phrase_pattern, units
from memsvc.text.terms import content_terms

Chosen = Callable[[Reference], bool]

_ANNOTATION = re.compile(r"(<!-- m:[^>]*-->|\[forgotten\])")
_ACCENT = re.compile("[\u0300-\u036f]")
_SPEAKERS = content_terms("user assistant 用户 助手")
_NEEDLES = 8


@dataclass
class Scrubbed:
    """What forgetting does to one file. A dry run and the real thing share it, so they cannot differ."""

    lines: list[str]
    removed: list[Reference] = field(default_factory=list)
    changed: set[int] = field(default_factory=set)  # the numbers of the lines that go or lose words
    gone: set[str] = field(default_factory=set)  # the entries of which nothing is left
    sentences: list[str] = field(default_factory=list)  # those taken out of turns
    rehashed: dict[tuple[str, str], str] = field(default_factory=dict)  # by a changed entry's id and hash, its new hash


class Words:
    """Phrases, as whole words in any case, and behind JSON's escapes too."""

    def __init__(self, phrases: list[str]) -> None:
        self.phrases = phrases

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile("|".join(phrase_pattern(phrase).pattern for phrase in self.phrases) or "(?!)", re.IGNORECASE)

    def are_in(self, text: str) -> bool:
        return any(self._spans(part) for part in _ANNOTATION.split(text)[::2])

    def blotted(self, text: str) -> str:
        parts = _ANNOTATION.split(text)
        for number in range(0, len(parts), 2):
            part, pieces, done = parts[number], [], 0
            for start, stop in sorted(self._spans(part)):
                pieces += [part[done:start], FORGOTTEN] if start >= done else []
                done = max(done, stop)
            parts[number] = "".join(pieces) + part[done:]
        return "".join(parts)

    def _spans(self, text: str) -> list[tuple[int, int]]:
        spans = [match.span() for match in self._pattern.finditer(text)]
        if (plain := unescaped(text)) != text and (hidden := list(self._pattern.finditer(plain))):
            starts = offsets(text)
            spans += [(starts[match.start()], starts[match.end()]) for match in hidden]
        return spans


@dataclass(frozen=True)
class Statement:
    """The words of an entry that goes. Another text that holds them need not say the same."""

    text: str
    subject: frozenset[str] = frozenset()  # the terms of its heading, if it says nothing without them

    @cached_property
    def gist(self) -> set[str]:
        return gist_of(self.text)


@dataclass
class Target:
    text: str | None = None  # These words go wherever they stand.
    ids: set[str] = field(default_factory=set)
    statements: list[Statement] = field(default_factory=list)
    turn: str | None = None  # A turn that was named goes whole.
    sessions: set[str] = field(default_factory=set)  # the conversations in which the entries were saved
    salt: str = ""

    @cached_property
    def asked(self) -> Words:
        return Words([self.text] if self.text else [])

    @cached_property
    def words(self) -> Words:
        """Those asked for, and those of the statements."""
        return Words([*self.asked.phrases, *(statement.text for statement in self.statements)])

    @cached_property
    def _needles(self) -> list[list[str]]:
        wanted = [list(map(_folded, units(phrase))) for phrase in self.words.phrases]
        # A stem's last letters may differ from the word's, as in "happi".
        wanted += [
            [_folded(term[:-2] if term.isalpha() else term) or term[0] for term in one.gist] for one in self.statements
        ]
        return [sorted(set(needles), key=len, reverse=True)[:_NEEDLES] for needles in wanted]

    def may_be_in(self, raw: str) -> bool:
        """A quick test of a file or a line as it is stored. It is never false if the words or a gist are there."""
        folded = _folded(f"{raw} {unescaped(raw)}" if "\\u" in raw else raw)
        return any(all(needle in folded for needle in needles) for needles in self._needles)

    def is_named_in(self, raw: str) -> bool:
        return any(key in raw for key in self.ids)

    def resembles(self, sentence: str) -> bool:
        terms = content_terms(unescaped(sentence)) if self.statements else set()
        return self.words.are_in(sentence) or any(one.gist <= terms for one in self.statements)

    def is_repeated_by(self, sentence: str, turn: Record) -> bool:
        """Whether a sentence is sure to say what one of the statements does."""
        if not self.statements or not self.resembles(sentence):
            return False
        if turn["id"] not in self.ids and turn.get("session") in self.sessions and self.words.are_in(sentence):
            return True
        return any(
            says_the_same(one.text, sentence)
            and (not one.subject or turn["id"] in self.ids or one.subject & content_terms(turn["text"]))
            for one in self.statements
        )

    def overlap(self, sentence: str) -> int:
        """The most terms that a sentence shares with a statement, if they are half of either's."""
        terms = content_terms(sentence)
        shared = [(len(terms & one.gist), min(len(terms), len(one.gist))) for one in self.statements]
        return max((count for count, size in shared if count >= size / 2), default=0)


def gist_of(text: str) -> set[str]:
    return content_terms(text) - _SPEAKERS


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    return _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold()).replace("ı", "i")
