"""Ranks the journal's exchanges. As for notes, each signal times its weight gives points; see weights.toml."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from memsvc.api.results import SOURCES
from memsvc.core.search.calibration import USUAL_NEAREST
from memsvc.core.search.candidates import Evidence
from memsvc.core.search.ranking import Weights
from memsvc.core.search.signals import Signals, as_signals
from memsvc.store.index.catalog import Positions
from memsvc.store.index.exchanges import Exchanges
from memsvc.store.index.keywords import rarity, saturated, usual_total
from memsvc.store.index.protocol import Floats
from memsvc.store.workspace.journal_entries import Role

_OUTPUT = 0.3  # What a term counts in a tool's output, which is mostly whatever some file holds.
_FULL_REPLY = 200  # tokens
_JUDGED = 3


class Match:
    """One wording of a query against every exchange."""

    def __init__(self, evidence: Evidence, exchanges: Exchanges) -> None:
        self.evidence, self.exchanges = evidence, exchanges
        self.is_allowed = evidence.allowed_turns[exchanges.position]  # for each row
        self.is_said = exchanges.is_said & self.is_allowed
        self._keyed = np.flatnonzero(self.is_said & (evidence.table.key_slot[exchanges.position] >= 0))
        self._key_slots = evidence.table.key_slot[exchanges.position[self._keyed]]
        # For each term, the rows that hold it, and its count in each exchange's request and reply and in its work.
        self.rows: list[Positions] = []
        self.said, self.work = np.zeros((2, len(evidence.postings), len(exchanges)), np.float32)
        for term, found in enumerate(evidence.postings.values()):
            rows, counts = exchanges.holders(found.in_body, found.counts)
            rows, counts = rows[self.is_allowed[rows]], counts[self.is_allowed[rows]]
            role, is_said = exchanges.role[rows], exchanges.is_said[rows]
            self.rows.append(rows)
            self.said[term] = self._total(rows, counts * is_said)
            self.said[term, exchanges.exchange[self._keyed[np.isin(self._key_slots, found.in_body)]]] += 1
            self.work[term] = self._total(rows, np.where(role == Role.RESULT, _OUTPUT, 1) * ~is_said)
        holders = np.count_nonzero((self.said > 0) | (self.work >= 1), axis=1).tolist()
        rarities = np.array([rarity(count, len(exchanges)) for count in holders], np.float32)
        self.shares: Floats = rarities / usual_total(evidence.postings, rarities)

    def _total(self, rows: Positions, values: ArrayLike) -> Floats:
        return np.bincount(self.exchanges.exchange[rows], values, len(self.exchanges)).astype(np.float32)

    def most(self, of_row: ArrayLike) -> Floats:
        """For each exchange."""
        return np.fmax.reduceat(np.asarray(of_row, np.float32), self.exchanges.bounds[:-1])

    @cached_property
    def coverage(self) -> Floats:
        """The share of the query's terms that each exchange holds anywhere, weighted by their rarity."""
        coverage: Floats = np.minimum(self.shares @ np.minimum(self.said + self.work, 1), 1)
        return coverage

    @cached_property
    def cosines(self) -> Floats:
        """For each row or its search keys, in standard deviations. NaN without a vector."""
        meanings, slots = self.evidence.meanings, self.evidence.table.slot[self.exchanges.position]
        cosines = np.where(self.is_allowed, meanings.of_slot[slots] if meanings else np.nan, np.float32(np.nan))
        cosines[self._keyed] = np.fmax(cosines[self._keyed], self.evidence.cosines(self._key_slots))
        return cosines

    def held(self, rows: Positions) -> Floats:
        """Whether each term (a row) is in each of these rows (a column)."""
        return self._holding[:, rows].astype(np.float32)

    @cached_property
    def _holding(self) -> np.ndarray:
        holding = np.zeros((len(self.rows), len(self.exchanges.position)), bool)
        for term, holders in enumerate(self.rows):
            holding[term, holders] = True
        return holding

    def signals(self) -> Signals:
        exchanges, table, query = self.exchanges, self.evidence.table, self.evidence.query
        starts, conversation = exchanges.bounds[:-1], exchanges.conversation
        length = np.add.reduceat(table.slot_length[table.slot[exchanges.position]] * self.is_said, starts)
        said = np.dot(self.shares, saturated(self.said, (length / max(length.mean(), 1e-6)).astype(np.float32)))
        has_next = np.append(np.diff(conversation) == 0, False)
        exact = [term in query.identifiers for term in self.evidence.postings]
        return as_signals(
            {
                "said": said,
                "work": self.shares @ (self.work / (self.work + 2)),
                "coverage": self.coverage,
                "identifier": (self.said + self.work > 0)[exact].sum(axis=0) / max(sum(exact), 1),
                "vector": np.nan_to_num(self.most(self.cosines)),
                "before": np.roll(said * has_next, 1),
            }
        )

    def prior_signals(self) -> Signals:
        """Those that do not depend on how the query is worded."""
        evidence, position, role = self.evidence, self.exchanges.position, self.exchanges.role
        table, query, firsts = evidence.table, evidence.query, position[self.exchanges.bounds[:-1]]
        reply = self.most(table.tokens[position] * (self.is_said & (role == Role.ASSISTANT)))
        recency = 0.5 ** (np.maximum(evidence.today - table.day[firsts], 0) / evidence.half_life_days) - 1
        is_trusted = self.is_said & (table.source[position] < SOURCES.index("tool"))
        return as_signals(
            {
                "reply": np.log1p(np.minimum(reply, _FULL_REPLY) / 20),
                "date": np.zeros(len(firsts)) if evidence.date_fit is None else self.most(evidence.date_fit[position]),
                "recency": recency * (not query.spans) * (-1 if query.prefers == "oldest" else 1),
                "source": self.most(is_trusted) - 1,
                "other_project": np.zeros(len(firsts)) if evidence.elsewhere is None else evidence.elsewhere[firsts],
            }
        )

    def topic_signals(self, best: Positions) -> dict[str, float]:
        evidence, rows = self.evidence, np.concatenate([self.exchanges.rows(one) for one in best[:_JUDGED]])
        texts = evidence.table.text_id[self.exchanges.position[rows[self.is_said[rows]]]]
        closeness = evidence.meanings and evidence.meanings.closeness(texts)
        return {
            "base": 1,
            "nearest": float(closeness.relatedness.max()) if closeness and closeness.vectors.any() else USUAL_NEAREST,
            "coverage": float(self.coverage[best[:_JUDGED]].max()),
        }


@dataclass(frozen=True)
class ExchangeRanking:
    matches: list[Match]
    order: Positions  # the exchanges that match at all, best first
    signals: Signals  # in that order, like the next two
    parts: Signals
    chances: Floats

    def topic_odds(self, weights: Mapping[str, float]) -> float:
        """The log of the odds that some exchange is about what the query asks."""
        worded = (match.topic_signals(self.order) for match in self.matches)
        return max(sum(weights[name] * value for name, value in signals.items()) for signals in worded)


def rank_exchanges(wordings: Sequence[Evidence], exchanges: Exchanges, tables: Weights) -> ExchangeRanking:
    weights = {**tables["exchanges"], **tables["exchanges_fixed"]}
    matches = [Match(evidence, exchanges) for evidence in wordings]
    worded = [match.signals() for match in matches]
    signals = {name: np.mean([one[name] for one in worded], axis=0) for name in worded[0]} | matches[0].prior_signals()
    points = np.sum([np.float32(weights[name]) * values for name, values in signals.items()], axis=0)
    found = np.flatnonzero((signals["coverage"] > 0) | ~np.isnan(matches[0].most(matches[0].cosines)))
    time = exchanges.time[found] * (1 if wordings[0].query.prefers == "oldest" else -1)
    order = found[np.lexsort((time, -points[found]))]
    odds = np.exp(points[order] - points[order].max(initial=-np.inf))
    signals = {name: values[order] for name, values in signals.items()}
    parts = {name: np.float32(weights[name]) * values for name, values in signals.items()}
    return ExchangeRanking(matches, order, signals, parts, odds / max(odds.sum(), 1))
