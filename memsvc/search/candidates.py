"""Choosing the few hundred entries that are worth scoring in full."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from memsvc.index.catalog import Positions, Table
from memsvc.index.protocol import Floats, Ints
from memsvc.search.corrections import Correction
from memsvc.search.keywords import Keywords
from memsvc.search.meaning import Closeness, Meanings
from memsvc.search.question import Question
from memsvc.search.timing import date_fit
from memsvc.workspace.entries import Entry

_POOL = 200
_POOL_BELIEFS = 10
_POOL_NOTES = 30
_POOL_NEIGHBOURS = 30


@dataclass(frozen=True)
class Evidence:
    """All that is known of one wording of a query against one state of the index."""

    question: Question
    table: Table
    keywords: Keywords
    meanings: Meanings | None
    allowed: NDArray[np.bool_]
    corrections: list[tuple[int, Correction]]  # each with the position of the line that the owner wrote
    entries: Callable[[Iterable[int]], list[Entry]]  # by position
    origins: Callable[[str], list[str]]  # the ids of what an entry was made from
    today: int
    half_life_days: float

    @cached_property
    def match(self) -> Floats:
        """For each entry, a quick measure of how well its own words match. An entry that is left out has none."""
        of_slot = 3.5 * self.keywords.of_slot
        if self.meanings:
            of_slot += 0.7 * np.nan_to_num(self.meanings.of_slot)
        match: Floats = of_slot[self.table.slot] * self.allowed
        return match

    @cached_property
    def date_fit(self) -> Floats | None:
        return date_fit(self.table, self.question.spans) if self.question.spans else None

    def outdating(self, position: int, entry: Entry) -> list[tuple[int, Correction]]:
        """The corrections whose old wording this entry repeats."""
        if self.table.in_beliefs[position]:
            return []
        return [(new, correction) for new, correction in self.corrections if correction.outdates(entry)]


@dataclass(frozen=True)
class Candidates:
    """Entries in reading order. Those that stand together in one passage form a group."""

    evidence: Evidence
    positions: Positions

    @cached_property
    def starts(self) -> Positions:
        passage = self.evidence.table.passage[self.positions]
        return np.flatnonzero((np.diff(passage, prepend=-1) != 0) | (np.diff(self.positions, prepend=-2) != 1))

    @cached_property
    def group(self) -> Positions:
        return np.searchsorted(self.starts, np.arange(len(self.positions)), side="right") - 1

    @cached_property
    def size(self) -> Floats:
        return self.total(np.ones(len(self.positions)))

    @cached_property
    def day(self) -> Ints:
        """A line that the owner has corrected dates from that edit."""
        day: Ints = self.evidence.table.stated[self.positions]
        for position, correction in reversed(self.evidence.corrections):
            day[self.positions == position] = correction.day.toordinal()
        return day

    @cached_property
    def closeness(self) -> Closeness | None:
        meanings = self.evidence.meanings
        return meanings.closeness(self.evidence.table.text_id[self.positions]) if meanings else None

    @cached_property
    def counts(self) -> tuple[Floats, Floats]:
        return self.evidence.keywords.counts(self.evidence.table.slot[self.positions])

    @cached_property
    def coverage(self) -> Floats:
        """The share of the query's terms that each candidate's passage holds, weighted by their rarity."""
        held = self.most(np.minimum(np.add(*self.counts), 1))
        coverage: Floats = np.minimum((self.evidence.keywords.shares[:, None] * held).sum(axis=0), 1)
        return coverage

    def total(self, values: NDArray[np.generic]) -> Floats:
        """For each candidate, the sum over its group, along the last axis."""
        return np.add.reduceat(values.astype(np.float32), self.starts, axis=-1)[..., self.group]

    def most(self, values: Floats) -> Floats:
        return np.maximum.reduceat(values, self.starts, axis=-1)[..., self.group]


def choose_candidates(evidence: Evidence) -> Positions:
    """In reading order: the entries that match best, what stands next to the very best, and their passages."""
    table, keywords = evidence.table, evidence.keywords
    is_match = keywords.of_slot > 0
    if evidence.meanings:
        is_match |= ~np.isnan(evidence.meanings.of_slot)
    eligible = evidence.allowed & is_match[table.slot]
    rough = evidence.match + (3 * keywords.of_file)[table.file] - 0.5 * table.recurrences
    if evidence.date_fit is not None:
        rough += 1.5 * evidence.date_fit
    for identifier in evidence.question.identifiers:
        holds = np.zeros(len(table.slot_length), np.float32)
        holds[keywords.postings[identifier].in_body] = holds[keywords.postings[identifier].in_heading] = 100
        rough += holds[table.slot]
    # Of many equal copies the newest are taken, or the oldest if the query asks for those.
    rough += np.float32(-1e-5 if evidence.question.prefers == "oldest" else 1e-5) * table.day_rank.astype(np.float32)
    best = _best(rough, eligible, _POOL)
    around = np.clip(best[:_POOL_NEIGHBOURS, None] + np.array([-1, 1, 2]), 0, len(table) - 1).ravel()
    beliefs = _best(rough, eligible & table.in_beliefs, _POOL_BELIEFS)
    notes = _best(rough, eligible & ~table.in_journal, _POOL_NOTES) if table.in_journal[best].any() else beliefs
    corrected = np.array([position for position, _ in evidence.corrections], np.intp)
    chosen = np.concatenate([best, around[eligible[around]], beliefs, notes, corrected[eligible[corrected]]])
    chosen = np.concatenate([chosen, chosen + table.partner[chosen]])
    passages = np.unique(table.passage[chosen])
    starts, sizes = table.passage_bounds[passages], table.passage_bounds[passages + 1] - table.passage_bounds[passages]
    positions: Positions = np.repeat(starts - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())
    return positions[evidence.allowed[positions]]


def _best(scores: Floats, among: NDArray[np.bool_], count: int) -> Positions:
    """Best first."""
    positions = np.flatnonzero(among)
    if len(positions) > count:
        positions = np.sort(positions[np.argpartition(-scores[positions], count)[:count]])
    return positions[np.argsort(-scores[positions], kind="stable")]
