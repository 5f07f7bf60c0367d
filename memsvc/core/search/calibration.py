"""How likely it is that memory is about the query's topic at all, and that a hit holds the answer."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from memsvc.core.search.ranking import Ranking, Weights
from memsvc.store.index.catalog import Positions
from memsvc.store.index.protocol import Floats

_JUDGED = 10
# The more entries, the nearer the best of them comes by chance. Outside this range that was not measured.
_FEWEST_ENTRIES, _MOST_ENTRIES = 2, 2000
_WHOLE, _LEAST_SCORE = 0.99, 0.005
USUAL_NEAREST = 0.7  # stands in for relatedness where there are no vectors
_RELATED_SHARE = 0.4  # A hit with none of the query's words must be this share as near to it as the first hit is.
_SAME_SUBJECT = 0.25  # a cosine, with the workspace's mean taken out


def topic_signals(ranking: Ranking) -> dict[str, float] | None:
    """None where there are no vectors to judge by."""
    candidates, top = ranking.candidates, np.argsort(-ranking.points, kind="stable")[:_JUDGED]
    evidence, closeness = candidates.evidence, candidates.closeness
    if closeness is None or (meanings := evidence.meanings) is None:
        return None
    towards_mean = meanings.query @ meanings.mean / max(np.linalg.norm(meanings.mean), np.float32(1e-6))
    return {
        "base": 1,
        "nearest": float(closeness.relatedness[top].max()),
        "coverage": float(candidates.coverage[top].max()),
        "file": min(float(evidence.keywords.of_file.max()), 1),
        "typical": float(meanings.scale.measure(towards_mean)),
        "size": _size(ranking),
        "stranger": any(not evidence.keywords.postings[name] for name in evidence.query.names),
    }


def _size(ranking: Ranking) -> float:
    notes = int(np.count_nonzero(~ranking.candidates.evidence.table.in_journal))
    return math.log(min(max(notes, _FEWEST_ENTRIES), _MOST_ENTRIES))


def topic_odds(ranking: Ranking, weights: Weights) -> float:
    """The log of the odds that the query is on a topic of memory's."""
    candidates, signals = ranking.candidates, topic_signals(ranking)
    evidence, closeness = candidates.evidence, candidates.closeness
    body, heading = candidates.counts
    subject = [term in evidence.query.subject for term in evidence.keywords.postings]
    held = candidates.total(body + heading)[subject] > 0
    # Words alone put a passage on topic if it has them all or an identifier, or has some and no vector yet.
    is_sure = (held.all(axis=0) & any(subject)) | (ranking.signals["identifier"] > 0)
    is_sure |= held.any(axis=0) & (True if closeness is None else ~closeness.vectors.any(axis=1))
    by_words = float(np.max(6 * candidates.coverage - 1, where=is_sure, initial=-np.inf))
    by_words = max(by_words, weights["cut_off"]["topic"]) if is_sure.any() else -10
    return by_words if signals is None else max(by_words, _weighed(signals, weights["topic"]))


def score_signals(ranking: Ranking, order: Positions, chances: Floats, topic: float) -> dict[str, Floats]:
    candidates, closeness = ranking.candidates, ranking.candidates.closeness
    shares, signals = np.clip(chances, 1e-9, _WHOLE), topic_signals(ranking)
    usual = np.full_like(chances, USUAL_NEAREST)
    return {
        "base": np.ones_like(chances),
        "chance": np.log(shares / (1 - shares)),
        "behind": np.log(shares / shares[0]),
        "coverage": candidates.coverage[order],
        "related": candidates.most(closeness.relatedness)[order] if closeness else usual,
        "topic": np.full_like(chances, topic),
        "nearest": np.full_like(chances, signals["nearest"] if signals else USUAL_NEAREST),
        "off_topic": np.full_like(chances, min(topic, 0)),
        "size": np.full_like(chances, _size(ranking)),
    }


def scores_of(ranking: Ranking, order: Positions, chances: Floats, topic: float, weights: Weights) -> Floats:
    """For the hits in this order, the chance that each holds the answer. None scores above the one before it."""
    odds = [weights["score"][name] * values for name, values in score_signals(ranking, order, chances, topic).items()]
    scores: Floats = np.minimum.accumulate(0.5 + 0.5 * np.tanh(np.sum(odds, axis=0) / 2))
    return scores


def worth_showing(ranking: Ranking, order: Positions, scores: Floats, weights: Weights) -> NDArray[np.bool_]:
    """The default cut-off among the hits of a query that is on topic. `order` holds the best candidate of each."""
    candidates, signals = ranking.candidates, ranking.signals
    has_tie = (candidates.coverage > 0) | (signals["turns_before"] > 0) | (signals.get("correction", 0) > 0)
    is_alike = has_tie[order]
    if closeness := candidates.closeness:
        has_tie |= candidates.most(closeness.relatedness) >= _RELATED_SHARE * closeness.relatedness[order[0]]
        is_alike = np.vecdot(closeness.centred[order], closeness.centred[order[0]]) >= _SAME_SUBJECT
    is_kept: NDArray[np.bool_] = has_tie[order] & (scores >= max(weights["cut_off"]["share"] * scores[0], _LEAST_SCORE))
    # A change is often told in other words, so the best newer statement on the first hit's subject always comes.
    is_kept[np.flatnonzero(is_alike & (candidates.day[order] > candidates.day[order[0]]))[:1]] = True
    is_kept[0] = True
    return is_kept


def _weighed(signals: Mapping[str, float], weights: Mapping[str, float]) -> float:
    return sum(weights[name] * value for name, value in signals.items())
