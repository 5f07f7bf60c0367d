"""Scoring candidates. Each stage adds a named part to the score, which `explain` shows."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from memsvc.index.catalog import Positions, Table
from memsvc.index.protocol import Floats
from memsvc.index.traits import term_key
from memsvc.results.reading import SOURCES
from memsvc.search.keywords import Keywords
from memsvc.search.meaning import Closeness, Meanings
from memsvc.search.question import Question
from memsvc.search.timing import date_fit, entries_within
from memsvc.search.weights import Weights

OWNER = SOURCES.index("owner")
POOL = 200
_POOL_BELIEFS = 5
_POOL_NOTES = 30
_POOL_NEIGHBOURS = 20
_STANDS_OUT = 2.5  # standard deviations
_FEEDBACK_HITS = 8
# The share that an entry borrows from those around it, by distance. An answer borrows more from its question.
_BORROWED = {-1: 0.5, -2: 0.3, 1: 0.15, 2: 0.15}
_BORROWED_BY_ANSWER = 0.6
# A longer entry stands on its own, and borrows less.
_SHORT_TOKENS = 40
_RELATED_ENOUGH = 0.3  # on the model's yardstick
# In the order of SOURCES and TYPES.
_SOURCE_PRIOR = np.array([0.3, 0.15, 0, -0.4, -0.5], np.float32)
_JOURNAL_PRIOR = -0.7
_TYPE_PRIOR = np.array([0.15, 0.15, 0.15, 0.1, 0.1, 0, 0], np.float32)
_IMPORTANCE_PRIOR = np.array([-2.5, *np.linspace(-0.3, 0.375, 10)], np.float32)


@dataclass(frozen=True)
class Evidence:
    """All that is known of one question against one state of the index."""

    question: Question
    table: Table
    keywords: Keywords
    meanings: Meanings | None
    allowed: NDArray[np.bool_]
    today: int
    half_life_days: float


@dataclass(frozen=True)
class Ranking:
    """Candidates in any order."""

    positions: Positions
    parts: dict[str, Floats]
    closeness: Closeness | None

    @property
    def total(self) -> Floats:
        return sum(self.parts.values(), np.zeros(len(self.positions), np.float32))

    @property
    def direct(self) -> Floats:
        """How well each entry matches by its own words."""
        return self.parts["keyword"] + self.parts["vector"]

    def adding(self, **parts: ArrayLike) -> "Ranking":
        return replace(self, parts=self.parts | {name: np.asarray(part, np.float32) for name, part in parts.items()})

    def best(self, count: int | None = None) -> Positions:
        """Indices of the candidates, best first."""
        return np.argsort(-self.total, kind="stable")[:count]


def rank(evidence: Evidence, weights: Weights) -> Ranking:
    table, question = evidence.table, evidence.question
    keyword = np.float32(weights.keyword) * evidence.keywords.of_slot
    vector = np.zeros_like(keyword)
    is_match = keyword > 0
    if evidence.meanings:
        has_vector = ~np.isnan(evidence.meanings.of_slot)
        np.multiply(evidence.meanings.of_slot, np.float32(weights.vector), out=vector, where=has_vector)
        is_match |= has_vector
    keyword, vector = keyword[table.slot], vector[table.slot]
    # An entry in another script cannot match by keyword, so its vector must speak for both.
    standing_out = np.flatnonzero(vector > weights.vector * _STANDS_OUT)
    foreign = standing_out[table.script[standing_out] != question.script]
    vector[foreign] += weights.other_script * (vector[foreign] - weights.vector * _STANDS_OUT)
    direct = keyword + vector
    of_file = np.float32(weights.file) * evidence.keywords.of_file
    rough = direct + of_file[table.file]
    dated = np.float32(weights.date) * date_fit(table, question.spans) if question.spans else None
    if dated is not None:
        rough += dated
    positions = _candidates(evidence, rough, evidence.allowed & is_match[table.slot])
    closeness = evidence.meanings.closeness(table.text_id[positions]) if evidence.meanings else None
    age = np.where(table.day[positions] > 0, np.maximum(evidence.today - table.day[positions], 0), 0)
    is_about_the_past = bool(question.spans) or question.prefers == "oldest"
    belonging = _belonging(table, positions, keyword[positions], closeness)
    ranking = Ranking(positions, {}, closeness).adding(
        keyword=keyword[positions],
        vector=vector[positions],
        neighbours=belonging * weights.neighbours * _borrowed(table, direct, positions),
        section=belonging
        * (weights.section * _best_of_section(table, direct, positions) + of_file[table.file[positions]]),
        date=(0 if dated is None else dated[positions])
        + weights.when
        * question.asks_when
        * (table.mention_first[positions] > 0)
        * np.clip(direct[positions] / 2, 0, 1),
        speaker=-weights.speaker * _spoken_by_another(table, question, positions),
        # A topic's first mention usually holds the fact, and what follows goes over it again.
        echo=-weights.echo * table.echo[positions] / 100,
        recency=weights.recency * (not is_about_the_past) * (0.5 ** (age / evidence.half_life_days) - 1),
        source=weights.source * (_SOURCE_PRIOR[table.source[positions]] + _JOURNAL_PRIOR * table.in_journal[positions]),
        type=weights.type * (_TYPE_PRIOR[table.type[positions]] + _IMPORTANCE_PRIOR[table.importance[positions]]),
    )
    return ranking.adding(feedback=weights.feedback * _like_the_first_hits(ranking))


def list_days(evidence: Evidence) -> Ranking:
    """The answer to a question that is only a date: those days' entries, notes first, newest day first, as written."""
    table = evidence.table
    within, speaking = (found[evidence.allowed[found]] for found in entries_within(table, evidence.question.spans))
    within = within[np.lexsort((within, -table.day[within], table.importance[within] == 0, table.in_journal[within]))]
    positions = np.concatenate([within, speaking])
    return Ranking(positions, {}, None).adding(date=np.where(np.arange(len(positions)) < len(within), 1, 0.5))


def _candidates(evidence: Evidence, rough: Floats, eligible: NDArray[np.bool_]) -> Positions:
    """Every copy of the POOL best texts, what stands next to the very best, and the best beliefs and notes."""
    table = evidence.table
    if np.count_nonzero(eligible) <= POOL:
        return _newest_first(table, np.flatnonzero(eligible))
    rough = np.where(eligible, rough, np.float32(-np.inf))
    for identifier in evidence.question.identifiers:
        holds = np.zeros(len(table.slot_length), np.float32)
        holds[evidence.keywords.postings[identifier][0]] = 100
        rough += holds[table.slot]
    of_slot = np.full(len(table.slot_length), -np.inf, np.float32)
    np.maximum.at(of_slot, table.slot, rough)
    cut = max(len(of_slot) - POOL, 0)
    is_chosen = (of_slot >= np.partition(of_slot, cut)[cut]) & (of_slot > -np.inf)
    chosen = np.flatnonzero(is_chosen[table.slot] & eligible)
    leaders = chosen[np.argsort(-rough[chosen], kind="stable")[:_POOL_NEIGHBOURS]]
    around = np.clip(leaders[:, None] + np.array([-1, 1, 2]), 0, len(table) - 1).ravel()
    beliefs = _best(rough, table.source == OWNER, _POOL_BELIEFS)
    notes = _best(rough, ~table.in_journal, _POOL_NOTES) if table.in_journal[chosen].any() else chosen
    others = np.concatenate([around, beliefs, notes])
    return _newest_first(table, np.union1d(chosen, others[eligible[others]]))


def _best(scores: Floats, among: NDArray[np.bool_], count: int) -> Positions:
    positions = np.flatnonzero(among)
    return positions if len(positions) <= count else positions[np.argpartition(-scores[positions], count)[:count]]


def _newest_first(table: Table, positions: Positions) -> Positions:
    """The order that breaks ties."""
    return positions[np.argsort(-table.day[positions], kind="stable")]


def _belonging(table: Table, positions: Positions, keyword: Floats, closeness: Closeness | None) -> Floats:
    """How far an entry may borrow. A turn leans on those around it, but a list's notes may have nothing in common."""
    if closeness is None:
        return np.ones(len(positions), np.float32)
    is_turn = (table.speaker_first[positions] > 0) | table.in_journal[positions]
    is_reply = (table.asks[np.maximum(positions - 1, 0)] > 0) | (table.corrects[positions] > 0)
    is_exempt = is_turn | is_reply | (keyword > 0) | ~closeness.vectors.any(axis=1)
    return np.where(is_exempt, np.float32(1), np.clip(closeness.relatedness / _RELATED_ENOUGH, 0, 1))


def _borrowed(table: Table, direct: Floats, positions: Positions) -> Floats:
    borrowed = np.zeros(len(positions), np.float32)
    for distance, share in _BORROWED.items():
        other = np.clip(positions + distance, 0, len(table) - 1)
        is_beside = (table.section[other] == table.section[positions]) & (other == positions + distance)
        shares = share + _BORROWED_BY_ANSWER * (distance == -1) * table.asks[other]
        borrowed += shares * is_beside * (table.slot[other] != table.slot[positions]) * np.maximum(direct[other], 0)
    borrowed *= np.minimum(1, _SHORT_TOKENS / np.maximum(table.tokens[positions], 1))
    return borrowed


def _best_of_section(table: Table, direct: Floats, positions: Positions) -> Floats:
    best: Floats = np.maximum.reduceat(direct, table.section_starts)[table.section[positions]]
    return best


def _spoken_by_another(table: Table, question: Question, positions: Positions) -> NDArray[np.bool_]:
    keys = [term_key(term) for term in question.subject]
    is_named = np.isin(table.speaker_first[positions], keys) | np.isin(table.speaker_last[positions], keys)
    by_another: NDArray[np.bool_] = (table.speaker_first[positions] > 0) & ~is_named & is_named.any()
    return by_another


def _like_the_first_hits(ranking: Ranking) -> Floats:
    """The other parts of an answer resemble the parts that were found, even where they share no word with the query."""
    if ranking.closeness is None or not len(ranking.positions):
        return np.zeros(len(ranking.positions), np.float32)
    first = ranking.best(_FEEDBACK_HITS)
    total = ranking.total[first]
    centre = np.exp((total - total[0]) / 3) @ ranking.closeness.centred[first]
    likeness: Floats = np.vecdot(ranking.closeness.centred, centre / max(np.linalg.norm(centre), np.float32(1e-6)))
    return likeness
