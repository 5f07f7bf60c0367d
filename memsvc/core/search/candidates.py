"""Choosing the few hundred entries that are worth scoring in full."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from memsvc.core.search.meaning import Closeness, Meanings
from memsvc.core.search.query import Query
from memsvc.store.index.catalog import Positions, Table
from memsvc.store.index.exchanges import runs
from memsvc.store.index.keywords import Keywords, Postings, looked_up, match_keywords
from memsvc.store.index.protocol import Floats, Ints
from memsvc.store.workspace.entries import Entry
from memsvc.store.workspace.ledger import History
from memsvc.store.workspace.replacement import Edit
from memsvc.text.periods.spans import Span

_POOL = 200
_POOL_BELIEFS = 10
_POOL_NEIGHBOURS = 30
_SAMPLED = 17  # one entry in so many

# People write about a day for some days after it, and plan it for a few days before.
_AFTER, _AFTER_DAYS = 0.7, 5
_BEFORE, _BEFORE_DAYS = 0.55, 3
# A timeless belief is neither about the day nor about another one.
_TIMELESS = 0.5
# However rare the day, a date stays a boost: it must not bury the only entry on the subject.
_MOST_SELECTIVE = 4.0


@dataclass(frozen=True)
class Evidence:
    """All that is known of one wording of a query against one state of the index."""

    query: Query
    table: Table
    postings: Mapping[str, Postings]
    meanings: Meanings | None
    allowed: NDArray[np.bool_]  # of the notes
    allowed_turns: NDArray[np.bool_]
    corrections: list[tuple[int, Edit]]  # each with the position of its new line
    entries: Callable[[Iterable[int]], list[Entry]]  # by position
    history: History
    today: int
    half_life_days: float
    elsewhere: NDArray[np.bool_] | None = None  # the entries of other projects than the caller's

    @cached_property
    def keywords(self) -> Keywords:
        return match_keywords(self.postings, self.table)

    @cached_property
    def match(self) -> Floats:
        """For each entry, a quick measure of how well its own words match. An entry that is left out has none."""
        of_slot = 3.5 * self.keywords.of_slot
        if self.meanings:
            of_slot += 0.7 * np.where(np.isnan(self.meanings.of_slot), 0, self.meanings.of_slot)
        match: Floats = of_slot[self.table.slot] * self.allowed
        return match

    def cosines(self, slots: Positions) -> Floats:
        """In standard deviations. It is 0 for the slot -1, and for a text without vectors."""
        cosines: Floats = (
            np.nan_to_num(self.meanings.of_slot[slots]) if self.meanings else np.zeros(len(slots), np.float32)
        )
        return np.where(slots >= 0, cosines, np.float32(0))

    @cached_property
    def key_match(self) -> Floats:
        """As `match`, for its search keys."""
        of_slot = np.zeros(len(self.table.slot_kind) + 1, np.float32)  # The last is for an entry without any.
        for share, found in zip(self.keywords.shares, self.postings.values(), strict=True):
            of_slot[found.in_body] += 3.5 * share
        if self.meanings:
            of_slot[:-1] += 0.7 * np.nan_to_num(self.meanings.of_slot)
        match: Floats = of_slot[self.table.key_slot]
        return match

    @cached_property
    def date_fit(self) -> Floats | None:
        return date_fit(self.table, self.query.spans) if self.query.spans else None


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
        """A line that has replaced another dates from that day."""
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
    def in_keys(self) -> Floats:
        """Whether each term (a row) is in each candidate's search keys (a column)."""
        slots = self.evidence.table.key_slot[self.positions]
        held = [looked_up(found.in_body, found.counts, slots) for found in self.evidence.postings.values()]
        return np.minimum(np.array(held, np.float32).reshape(-1, len(slots)), 1)

    @cached_property
    def coverage(self) -> Floats:
        """The share of the query's terms that each candidate's passage or its keys hold, weighted by their rarity."""
        held = self.most(np.minimum(np.add(*self.counts) + self.in_keys, 1))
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
    eligible = evidence.allowed if is_match.all() else evidence.allowed & is_match[table.slot]
    match = evidence.match
    if len(table.keys.slot) > 1:
        match = np.maximum(match, evidence.key_match)
        eligible = eligible | (evidence.allowed & (evidence.key_match > 0))
    rough = match + np.repeat(3 * keywords.of_file, table.file_entries) - 0.5 * table.recurrences
    if evidence.elsewhere is not None:
        rough -= evidence.elsewhere
    if evidence.date_fit is not None:
        rough += 1.5 * evidence.date_fit
    for identifier in evidence.query.identifiers:
        holds = np.zeros(len(table.slot_length), np.float32)
        holds[keywords.postings[identifier].in_body] = holds[keywords.postings[identifier].in_heading] = 100
        rough += holds[table.slot]
    # Of many equal copies the newest are taken, or the oldest if the query asks for those.
    rough += np.float32(-1e-5 if evidence.query.prefers == "oldest" else 1e-5) * table.day_rank.astype(np.float32)
    best = _best(rough, eligible, _POOL)
    around = np.clip(best[:_POOL_NEIGHBOURS, None] + np.array([-1, 1, 2]), 0, len(table) - 1).ravel()
    beliefs = _best(rough, eligible & table.in_beliefs, _POOL_BELIEFS)
    corrected = np.array([position for position, _ in evidence.corrections], np.intp)
    chosen = np.concatenate([best, around[eligible[around]], beliefs, corrected[eligible[corrected]]])
    passages = np.unique(table.passage[chosen])
    starts, sizes = table.passage_bounds[passages], table.passage_bounds[passages + 1] - table.passage_bounds[passages]
    positions = runs(starts, sizes)
    return positions[evidence.allowed[positions]]


def _best(scores: Floats, among: NDArray[np.bool_], count: int) -> Positions:
    """Best first."""
    sample = scores[::_SAMPLED][among[::_SAMPLED]]
    if len(sample) > 2 * count:  # What is below the best of a sample cannot be among the best of all.
        among = among & (scores >= np.partition(sample, -count)[-count])
    positions = np.flatnonzero(among)
    if len(positions) > count:
        positions = np.sort(positions[np.argpartition(-scores[positions], count)[:count]])
    return positions[np.argsort(-scores[positions], kind="stable")]


def date_fit(table: Table, spans: list[Span]) -> Floats:
    """From 0 up, for each entry. The fewer entries fit, the more a fit says."""
    days = table.days.astype(np.float32)
    of_day = np.zeros(len(days), np.float32)
    for span in spans:
        after, before = days - span.last.toordinal(), span.first.toordinal() - days
        near = np.where(
            after > 0, _AFTER * np.exp(-abs(after) / _AFTER_DAYS), _BEFORE * np.exp(-abs(before) / _BEFORE_DAYS)
        )
        of_day = np.maximum(of_day, np.where((after <= 0) & (before <= 0), np.float32(1), near))
    fit = of_day[table.day_rank]
    fit[table.mentioning] = np.maximum(fit[table.mentioning], np.sqrt(_mentioned_share(table, spans)))
    selectivity = min(math.log((len(table) + 2) / (float(fit.sum()) + 1)), _MOST_SELECTIVE)
    fit[table.day == 0] = _TIMELESS
    return fit * np.float32(max(selectivity, 0.7))


def entries_within(table: Table, spans: list[Span]) -> tuple[Positions, Positions]:
    """The entries of these days, and those of other days that speak of them."""
    is_within = np.zeros(len(table), bool)
    for span in spans:
        is_within |= (table.day >= span.first.toordinal()) & (table.day <= span.last.toordinal())
    speaking = table.mentioning[_mentioned_share(table, spans) == 1]
    return np.flatnonzero(is_within), speaking[~is_within[speaking]]


def _mentioned_share(table: Table, spans: list[Span]) -> Floats:
    first, last = table.mention_first[table.mentioning], table.mention_last[table.mentioning]
    shared = np.zeros(len(first), np.int32)
    for span in spans:
        shared = np.maximum(
            shared, np.minimum(last, span.last.toordinal()) - np.maximum(first, span.first.toordinal()) + 1
        )
    return (shared / (last - first + 1)).astype(np.float32)
