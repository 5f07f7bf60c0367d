"""What ranking needs to know of each entry, as numbers worked out once, when its file is indexed."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from memsvc.index.protocol import COLUMNS, Ints
from memsvc.results.reading import SOURCES, TYPES
from memsvc.text.budget import count_tokens
from memsvc.text.dates import DateOrder
from memsvc.text.periods import find_periods
from memsvc.text.terms import content_terms, query_terms, script_of
from memsvc.workspace.entries import Entry

_LABEL = re.compile(r"([^:：\n]{1,24})(?:: |：)")
_ENDS_IN_QUESTION = re.compile(r"[?？]\W{0,3}(?:\[[^\[\]]*\])?$")
_CORRECTION = re.compile(
    r"(?:correction|update|edit|scratch that|更正|纠正|订正|更新)\s*[:：,，]|actually,|不对[，,]", re.IGNORECASE
)
_TURNS_OF_A_SPEAKER = 3
_READ_FOR_DATES = 4000


def term_key(term: str) -> int:
    return zlib.crc32(term.encode()) >> 1 or 1


def traits_of(entries: Sequence[Entry], order: DateOrder | None) -> Ints:
    """A row of COLUMNS for each entry of a file. The back end fills in `text_id` and `length`."""
    rows = []
    for _, group in groupby(entries, lambda entry: entry.section):
        section = list(group)
        for entry, speaker, echo in zip(section, _speakers(section), _echoes(section), strict=True):
            first, last = _mentioned_days(entry, order)
            traits = {
                "start_line": entry.start_line,
                "tokens": count_tokens(entry.snippet),
                "section": entry.section,
                "day": entry.day.toordinal() if entry.day else 0,
                "type": TYPES.index(entry.type),
                "source": SOURCES.index(entry.source),
                "importance": entry.importance,
                "mention_first": first,
                "mention_last": last,
                "echo": echo,
                "asks": _ENDS_IN_QUESTION.search(entry.body[-400:]) is not None,
                "corrects": _CORRECTION.match(entry.body) is not None,
                "script": script_of(entry.body),
                "speaker_first": term_key(speaker[0]) if speaker else 0,
                "speaker_last": term_key(speaker[-1]) if speaker else 0,
            }
            rows.append([traits.get(name, 0) for name in COLUMNS])
    return np.array(rows, np.int32).reshape(-1, len(COLUMNS))


def _speakers(section: list[Entry]) -> list[list[str]]:
    """A label such as `Ines:` that opens several entries of a section is someone who speaks there."""
    labels = [match[1] if (match := _LABEL.match(entry.body)) and not _is_row(entry) else "" for entry in section]
    turns = Counter(labels)
    return [query_terms(label) if turns[label] >= _TURNS_OF_A_SPEAKER else [] for label in labels]


def _echoes(section: list[Entry]) -> list[int]:
    """For each entry, the percentage of its words that its section has used before it."""
    said: set[str] = set()
    echoes = []
    for entry in section:
        terms = content_terms(entry.body)
        # Rows repeat their header's words by design.
        echoes.append(0 if _is_row(entry) else round(100 * len(terms & said) / len(terms)) if terms else 100)
        said |= terms
    return echoes


def _mentioned_days(entry: Entry, order: DateOrder | None) -> tuple[int, int]:
    """The narrowest span that an entry speaks of, other than its own day if there is another."""
    if entry.day is None:
        return 0, 0
    periods = find_periods(entry.body[:_READ_FOR_DATES], entry.day, looks_back=False, order=order)
    spans = [period.spans[0] for period in periods]
    span = min(spans, key=lambda span: (span.first == span.last == entry.day, span.days), default=None)
    return (span.first.toordinal(), span.last.toordinal()) if span else (0, 0)


def _is_row(entry: Entry) -> bool:
    return entry.snippet.startswith("|")
