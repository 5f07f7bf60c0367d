"""What ranking needs to know of each entry, as numbers worked out once, when its file is indexed."""

import re
import struct
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby, pairwise

import numpy as np

from memsvc.api.results import SOURCES, TYPES
from memsvc.store.index.passages import passage_starts
from memsvc.store.index.protocol import COLUMNS, TERM_BITS, Ints
from memsvc.store.workspace.entries import Entry
from memsvc.store.workspace.journal_entries import ASKED, role_of
from memsvc.store.workspace.keys import content_hash, line_hash
from memsvc.text.budget import count_tokens
from memsvc.text.dates import DateOrder
from memsvc.text.periods.finding import find_periods
from memsvc.text.terms import content_terms, query_terms

_LABEL = re.compile(r"([^:：\n]{1,24})(?:: |：)")
_QUESTION = re.compile(r"\?(?!\w)|？")
_STEPS = re.compile(r"`|~~~|^\s*\d+[.)、]", re.MULTILINE)
_NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")
_CORRECTION = re.compile(
    r"(?:correction|update|edit|scratch that|更正|纠正|订正|更新)\s*[:：,，]|actually,|不对[，,]", re.IGNORECASE
)
_TURNS_OF_A_SPEAKER = 3
_READ_FOR_DATES = 4000
_READ_FOR_QUESTIONS = 200

_heading_terms = lru_cache(maxsize=1)(content_terms)


def term_key(term: str) -> int:
    return zlib.crc32(term.encode("utf-8", "replace")) >> 1 or 1


def traits_of(entries: Sequence[Entry], order: DateOrder | None) -> Ints:
    """A row of COLUMNS for each entry of a file. The back end fills in `text_id` and `length`."""
    sections = [list(group) for _, group in groupby(entries, lambda entry: entry.section)]
    speakers = [speaker for section in sections for speaker in _speakers(section)]
    own = [_own_traits(entry, order) for entry in entries]
    starts = passage_starts(entries, list(map(bool, speakers)))
    columns: dict[str, Sequence[int]] = {
        "echo": _echoes(entries, [terms for _, terms in own]),
        "speaker_first": [term_key(speaker[0]) if speaker else 0 for speaker in speakers],
        "speaker_last": [term_key(speaker[-1]) if speaker else 0 for speaker in speakers],
        "opens_passage": starts,
        "content": _contents([int(row[COLUMNS.index("line")]) for row, _ in own], starts),
    }
    rows = np.array([row for row, _ in own], np.int32).reshape(-1, len(COLUMNS))
    for name, values in columns.items():
        rows[:, COLUMNS.index(name)] = values
    return rows


def turn_traits(turns: Sequence[Entry], order: DateOrder | None) -> Ints:
    """The same for a file of the journal. Most of it is work, which is ranked by its terms alone."""
    rows = np.zeros((len(turns), len(COLUMNS)), np.int32)
    for row, turn in zip(rows, turns, strict=True):
        traits = _plain_traits(turn) | {"role": role_of(turn), "session": term_key(turn.session or "")}
        if turn.context == ASKED:
            traits["mention_first"], traits["mention_last"] = _mentioned_days(turn, order)
            traits["line"] = traits["content"] = line_hash(turn)
            traits["pattern"] = term_key(_NUMBER.sub("0", turn.body))
        row[:] = [traits.get(name, name == "opens_passage") for name in COLUMNS]
    return rows


def _plain_traits(entry: Entry) -> dict[str, int]:
    return {
        "start_line": entry.start_line,
        "tokens": count_tokens(entry.snippet),
        "section": entry.section,
        "day": entry.day.toordinal() if entry.day else 0,
        "type": TYPES.index(entry.type),
        "source": SOURCES.index(entry.source),
        "importance": entry.importance,
        "project": term_key(entry.project.casefold()) if entry.project else 0,
    }


# A file that has grown by a line has all its earlier entries again.
@lru_cache(maxsize=1024)
def _own_traits(entry: Entry, order: DateOrder | None) -> tuple[Ints, set[str]]:
    """Those that do not depend on its neighbours, and its terms."""
    terms, subject = content_terms(entry.body), entry.context.rpartition(" > ")[2]
    first, last = _mentioned_days(entry, order)
    traits = _plain_traits(entry) | {
        "mention_first": first,
        "mention_last": last,
        "asks": _QUESTION.search(entry.body[-_READ_FOR_QUESTIONS:]) is not None,
        "corrects": _CORRECTION.match(entry.body) is not None,
        "has_figure": _NUMBER.search(entry.body) is not None,
        "has_steps": _STEPS.search(entry.snippet) is not None,
        "line": line_hash(entry),
        "pattern": term_key(_NUMBER.sub("0", f"{subject}\n{entry.body}")),
        **dict(zip(TERM_BITS, _term_bits(terms | _heading_terms(subject)), strict=True)),
    }
    return np.array([traits.get(name, 0) for name in COLUMNS], np.int32), terms


def _speakers(section: list[Entry]) -> list[list[str]]:
    """A label such as `Ines:` that opens several entries of a section is someone who speaks there."""
    labels = [match[1] if (match := _LABEL.match(entry.body)) and not _is_row(entry) else "" for entry in section]
    turns = Counter(labels)
    return [query_terms(label) if turns[label] >= _TURNS_OF_A_SPEAKER else [] for label in labels]


def _contents(lines: list[int], starts: list[bool]) -> list[int]:
    """For each entry, the hash of its passage."""
    bounds = pairwise([*(index for index, start in enumerate(starts) if start), len(lines)])
    return [content for first, stop in bounds for content in [content_hash(lines[first:stop])] * (stop - first)]


def _echoes(entries: Sequence[Entry], terms: list[set[str]]) -> list[int]:
    """For each entry, the percentage of its words that its section has used before it."""
    sections: dict[int, set[str]] = defaultdict(set)
    echoes = []
    for entry, own in zip(entries, terms, strict=True):
        said = sections[entry.section]
        # Rows repeat their header's words by design.
        echoes.append(0 if _is_row(entry) else round(100 * len(own & said) / len(own)) if own else 100)
        said |= own
    return echoes


def _term_bits(terms: set[str]) -> tuple[int, ...]:
    """Enough to tell how many words two entries share, without reading either."""
    bits = sum({1 << term_key(term) % (32 * len(TERM_BITS)) for term in terms})
    return struct.unpack(f"<{len(TERM_BITS)}i", bits.to_bytes(4 * len(TERM_BITS), "little"))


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
