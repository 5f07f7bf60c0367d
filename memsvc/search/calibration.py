"""Turns a ranking into scores from 0 to 1, on which one cut-off means the same for every question."""

import math

import numpy as np

from memsvc.index.protocol import Floats
from memsvc.search.keywords import coverage
from memsvc.search.ranking import Evidence, Ranking

DEFAULT_MIN_SCORE = 0.2
_JUDGED = 10
# A hit's score falls to 1/e of the first hit's where it has this share less of its ranking points.
_FADE = 0.45
# The more entries, the nearer the best of them comes by chance. Outside this range that was not measured.
_FEWEST_ENTRIES, _MOST_ENTRIES = 10, 2000


def calibrated(ranking: Ranking, evidence: Evidence) -> Floats:
    """How likely it is that memory holds an answer, times how near each hit comes to the first."""
    total = ranking.total
    if not len(total):
        return total
    nearness: Floats = np.exp((total - total.max()) / np.float32(max(_FADE * total.max(), 1)))
    return np.float32(_confidence(ranking, evidence)) * nearness


def _confidence(ranking: Ranking, evidence: Evidence) -> float:
    top = ranking.best(_JUDGED)
    if ranking.parts["identifier"].any():
        return 1.0
    slots = evidence.table.slot[ranking.positions[top]]
    held = coverage(evidence.keywords, evidence.question, slots)
    # Without vectors nothing can show that a keyword match is beside the point.
    by_keyword = np.where(ranking.parts["keyword"][top] > 0, 0.3 + 0.6 * held, 0)
    if ranking.closeness is None or evidence.meanings is None:
        return float(by_keyword.max())
    is_decisive = (held > 0.99) | ~ranking.closeness.vectors[top].any(axis=1)
    meanings = evidence.meanings
    towards_mean = meanings.query @ meanings.mean / max(np.linalg.norm(meanings.mean), np.float32(1e-6))
    names_a_stranger = any(not len(evidence.keywords.postings[name][0]) for name in evidence.question.names)
    # Rounded from a logistic fit of workspaces' own questions against other workspaces' questions.
    log_odds = (
        -3.6
        + 9.5 * ranking.closeness.relatedness[top].max()
        + 7.0 * min(evidence.keywords.of_file.max(), np.float32(1))
        + 5.5 * meanings.yardstick.measure(towards_mean)
        + 0.45 * (ranking.total - ranking.parts.get("rerank", 0)).max()
        - 1.55 * math.log(min(max(len(evidence.table), _FEWEST_ENTRIES), _MOST_ENTRIES))
        - 1.8 * names_a_stranger
    )
    return max(0.5 + 0.5 * math.tanh(log_odds / 2), float((by_keyword * is_decisive).max()))
