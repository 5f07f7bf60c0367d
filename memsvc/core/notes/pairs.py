"""The pairs of beliefs, contracts and decisions that repeat or contradict each other, and those that may."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from memsvc.api.results import TYPES
from memsvc.core.notes.contradictions import are_rivals, seems_to_contradict, values_by_frame
from memsvc.core.notes.gate import is_belief, list_of, makes_a_claim, whole_statements, without_series
from memsvc.core.notes.in_place import is_row
from memsvc.core.search.likeness import NEAR, nearness, statements_of, topic_terms, unsaid_subjects
from memsvc.store.index.reader import Located
from memsvc.store.store import Store
from memsvc.text.wording import wording

Kind = Literal["conflict", "duplicate"]

_COMPARED = 40  # earlier entries with the same wording, frame or term, so that the work does not grow as a square
_NEIGHBOURS = 3
_STEP = re.compile(r"\s*\d+[.)] ")


@dataclass(frozen=True)
class Pair:
    later: Located
    earlier: Located

    @property
    def ids(self) -> frozenset[str]:
        return frozenset((self.later.entry.id, self.earlier.entry.id))


def checked_entries(store: Store) -> list[Located]:
    with store.reader.reading() as now:
        table = now.table
        of_beliefs = np.array([is_belief(path) for path in table.paths], bool)[table.file]
        chosen = now.located(np.flatnonzero(of_beliefs | (table.type == TYPES.index("decision"))).tolist())
    return [found for found in chosen if not (found.is_retired or found.entry.is_code)]


def certain_pairs(store: Store, entries: list[Located]) -> Iterator[tuple[Kind, Pair]]:
    """Those that the words alone show. Ten copies of a line are nine things to mend, and not forty-five."""
    by_wording: dict[str, list[Located]] = defaultdict(list)
    by_frame: dict[str, list[tuple[str, Located]]] = defaultdict(list)
    for found in entries:
        wordings = dict.fromkeys(map(wording, statements_of(found.entry)))
        pairs = (Pair(found, other) for key in wordings for other in by_wording[key][-_COMPARED:])
        if pair := next(filter(_is_repeat, pairs), None):
            yield "duplicate", pair
        for key in wordings:
            by_wording[key].append(found)
        for statement in statements_of(found.entry) if makes_a_claim(found) else ():
            for frame, value in values_by_frame(statement).items():
                by_frame[frame].append((value, found))
    seen = set()
    for given in (given for given in by_frame.values() if len(given) > 1):
        holders = [found for _, found in given]
        single = set(map(id, without_series(store, holders, holders)))
        values = [(value, found) for value, found in given if id(found) in single]
        for number, (value, found) in enumerate(values):
            for other_value, other in values[max(number - _COMPARED, 0) : number]:
                pair, told = Pair(found, other), (id(found), wording(other.entry.body))
                if told not in seen and are_rivals(value, other_value) and _is_conflict(pair):
                    seen.add(told)
                    yield "conflict", pair


def uncertain_pairs(entries: list[Located], certain: list[Pair]) -> list[Pair]:
    """Those that share many words, for a language model to judge. The nearest come first."""
    settled = {pair.ids for pair in certain}
    terms = [topic_terms(found.entry.body) for found in entries]
    holders: dict[str, list[int]] = defaultdict(list)
    scored = []
    for number, found in enumerate(entries):
        shared = Counter(other for term in terms[number] for other in holders[term][-_COMPARED:])
        near = []
        for other in sorted(shared):
            if (score := nearness(terms[number], terms[other])) >= NEAR:
                pair = Pair(found, entries[other])
                is_apart = found.entry.project != entries[other].entry.project
                if not (
                    is_apart or pair.ids in settled or _are_parts_of_a_whole(pair) or _is_repeat(pair, copies=True)
                ):
                    near.append((score + _have_one_subject(pair), pair))
        scored += sorted(near, key=lambda one: -one[0])[:_NEIGHBOURS]
        for term in terms[number]:
            holders[term].append(number)
    return [pair for _, pair in sorted(scored, key=lambda one: -one[0])]


def _is_repeat(pair: Pair, *, copies: bool = False) -> bool:
    """A belief is meant to repeat the log that it was promoted from, so that counts only with `copies`."""
    if not copies and is_belief(pair.later.path) != is_belief(pair.earlier.path):
        return False
    if _STEP.match(pair.later.entry.snippet) and _are_parts_of_a_whole(pair):
        return False
    return any(wording(one) == wording(other) for one, other in _comparable(pair))


def _is_conflict(pair: Pair) -> bool:
    return not _are_parts_of_a_whole(pair) and any(seems_to_contradict(*texts) for texts in _comparable(pair))


def _are_parts_of_a_whole(pair: Pair) -> bool:
    """Rows of one table, or steps of one procedure."""
    both = (pair.later.entry, pair.earlier.entry)
    return list_of(pair.later) == list_of(pair.earlier) and all(is_row(e) or _STEP.match(e.snippet) for e in both)


def _have_one_subject(pair: Pair) -> bool:
    one, other = pair.later.entry, pair.earlier.entry
    return one.context == other.context or unsaid_subjects(one) == unsaid_subjects(other)


def _comparable(pair: Pair) -> list[tuple[str, str]]:
    """The two entries' statements, where they are surely about one thing. Ines and Otto head two subjects."""
    if pair.later.entry.project != pair.earlier.entry.project:
        return []
    if _have_one_subject(pair):
        return [(pair.later.entry.body, pair.earlier.entry.body)]
    if unsaid_subjects(pair.later.entry) and unsaid_subjects(pair.earlier.entry):
        return []
    return [(one, other) for one in whole_statements(pair.later) for other in whole_statements(pair.earlier)]
