"""The ranking model: each signal times its weight gives points, and a softmax turns points into chances."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from memsvc.core.search.candidates import Candidates, Evidence, choose_candidates
from memsvc.core.search.signals import (
    Signals,
    correction_signals,
    match_signals,
    prior_signals,
    rival_signals,
)
from memsvc.store.index.catalog import Positions
from memsvc.store.index.protocol import Floats

WEIGHTS_FILE = Path(__file__).with_name("weights.toml")

Weights = Mapping[str, Mapping[str, float]]  # by table, then by signal

# These signals get a further weight: for the rewordings alone, and for a passage that has search keys.
_REWORDED, _KEYED = ("coverage", "vector"), ("coverage", "file", "section", "routine")
_RERANKED = 20
_QUESTION_CHARS = 200


@cache
def default_weights() -> Weights:
    return tomllib.loads(WEIGHTS_FILE.read_text("utf-8"))


@dataclass(frozen=True)
class Ranking:
    candidates: Candidates
    signals: Signals
    weights: Mapping[str, float]

    @cached_property
    def parts(self) -> Signals:
        return {name: np.float32(self.weights.get(name, 0)) * values for name, values in self.signals.items()}

    @cached_property
    def points(self) -> Floats:
        return sum(self.parts.values(), np.zeros(len(self.candidates.positions), np.float32))

    @cached_property
    def chances(self) -> Floats:
        """For each candidate, the chance that it is the answer, if one of them is."""
        odds = np.exp(self.points - self.points.max(initial=-np.inf))
        chances: Floats = odds / odds.sum()
        return chances

    def adding(self, signals: Signals) -> "Ranking":
        return replace(self, signals=self.signals | signals)

    def as_worded(self, evidence: Evidence) -> "Ranking":
        """The same points, but with the terms and vectors of one rewording of the query."""
        is_same = evidence is self.candidates.evidence
        return self if is_same else replace(self, candidates=Candidates(evidence, self.candidates.positions))

    def best(self, as_passages: bool) -> tuple[Positions, Floats]:
        """The best candidate of each hit, in order, and the hit's chance. The newer of two equal hits comes first."""
        candidates = self.candidates
        days = candidates.day * (-1 if candidates.evidence.query.prefers == "oldest" else 1)
        if not (as_passages and len(days)):
            order = np.lexsort((-days, -self.points))
            return order, self.chances[order]
        chances = candidates.total(self.chances)
        order = np.lexsort((-days, -self.points, -chances))
        order = order[np.sort(np.unique(candidates.group[order], return_index=True)[1])]
        return order, chances[order]


def rank(queries: Sequence[Evidence], weights: Weights) -> Ranking:
    """Ranks the candidates of any wording of a query. A signal is the mean over the wordings."""
    positions = np.unique(np.concatenate([choose_candidates(evidence) for evidence in queries]))
    candidates = [Candidates(evidence, positions) for evidence in queries]
    ranking = Ranking(candidates[0], {}, {**weights["ranking"], **weights["fixed"]})
    if not len(positions):
        return ranking
    own, *reworded = matches = [match_signals(one) for one in candidates]
    signals = {name: np.mean([one[name] for one in matches], axis=0) for name in own} | prior_signals(candidates[0])
    for name in filter(own.__contains__, _REWORDED):
        signals[f"reworded_{name}"] = np.mean([one[name] for one in reworded or [{name: 0 * own[name]}]], axis=0)
    signals |= {f"keyed_{name}": signals[name] * signals["keyed"] for name in _KEYED}
    del signals["coverage"]  # Alone it adds nothing to `rare_terms`.
    ranking = ranking.adding(signals)
    ranking = ranking.adding(rival_signals(candidates[0], ranking.points))
    return ranking.adding(correction_signals(candidates[0], ranking.points))


def reranked_texts(ranking: Ranking) -> dict[int, str]:
    """What the cross-encoder reads, by the text id of each passage's start. A reply is read with its question."""
    candidates = ranking.candidates
    table, texts = candidates.evidence.table, {}
    for index in ranking.best(as_passages=True)[0][:_RERANKED]:
        positions = candidates.positions[candidates.group == candidates.group[index]]
        entries, first = candidates.evidence.entries(positions), positions[0]
        is_reply = first and table.asks[first - 1] and table.section[first - 1] == table.section[first]
        asked = [entry.body[-_QUESTION_CHARS:] for entry in candidates.evidence.entries([first - 1] * bool(is_reply))]
        texts[int(table.text_id[first])] = " ".join([entries[0].context, *asked, *(entry.body for entry in entries)])
    return texts


def rerank_signal(ranking: Ranking, logits: Mapping[int, float]) -> Signals:
    """Passages that were not read count as the worst that was, so they stay below."""
    candidates = ranking.candidates
    best, worst = max(logits.values(), default=0), min(logits.values(), default=0)
    firsts = candidates.evidence.table.text_id[candidates.positions[candidates.starts]]
    judged = np.array([logits.get(text_id, worst) for text_id in firsts.tolist()], np.float32)
    return {"rerank": judged[candidates.group] - np.float32((best + worst) / 2)}
