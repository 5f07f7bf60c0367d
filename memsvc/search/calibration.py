"""Turns a ranking into scores from 0 to 1, on which one cut-off means the same for every question."""

import numpy as np

from memsvc.index.catalog import Table
from memsvc.index.protocol import Floats
from memsvc.search.ranking import Ranking
from memsvc.search.signals import Keywords, Meanings

DEFAULT_MIN_SCORE = 0.2


def calibrated(ranking: Ranking, table: Table, keywords: Keywords, meanings: Meanings | None) -> Floats:
    slots = table.slot[ranking.positions[:20]]
    if not len(slots):
        return np.zeros(0, np.float32)
    evidence = 0.3 + 0.7 * keywords.coverage[slots]
    if meanings:
        evidence = np.maximum(keywords.coverage[slots], (meanings.cosine[slots] - 0.76) / 0.16)
    confidence = np.clip(evidence.max(), 0, 1)
    return confidence * np.sqrt(np.clip(ranking.total / max(ranking.total[0], 1e-6), 0, 1))
