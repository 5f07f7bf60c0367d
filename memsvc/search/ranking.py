"""From how each text matches to the order of entries. Scores are in standard deviations until they are calibrated."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memsvc.index.catalog import Positions, Table
from memsvc.index.protocol import Floats
from memsvc.results import SOURCES
from memsvc.search.signals import Keywords, Meanings

_POOL = 300
_SOURCE_PRIOR = np.array([0.06, 0.03, 0.0, -0.08, -0.1], np.float32)
_TYPE_PRIOR = np.array([0.03, 0.03, 0.03, 0.02, 0.02, 0.0, 0.0], np.float32)
_OWNER = SOURCES.index("owner")


@dataclass(frozen=True)
class Ranking:
    positions: Positions  # best first
    parts: dict[str, Floats]  # they add up to `total`
    total: Floats


def standardised(scores: Floats, least_spread: float) -> Floats:
    known = scores[np.isfinite(scores)]
    if not len(known):
        return np.zeros_like(scores)
    return np.where(np.isfinite(scores), (scores - known.mean()) / max(known.std(), least_spread), np.float32(0))


def rank(
    table: Table,
    keywords: Keywords,
    meanings: Meanings | None,
    allowed: NDArray[np.bool_],
    today: int,
    half_life: float,
) -> Ranking:
    keyword = 0.4 * keywords.bm25 / max(keywords.bm25.std(), 0.5)
    vector = 0.6 * standardised(meanings.centred, 0.08) if meanings else np.zeros_like(keyword)
    own = np.maximum(keyword + vector, 0)[table.slot]
    is_match = (keywords.bm25 > 0) | (np.isfinite(meanings.cosine) if meanings else False)
    eligible = np.flatnonzero(allowed & is_match[table.slot])
    same = table.section[1:] == table.section[:-1]
    before, after = np.append(0, own[:-1] * same), np.append(own[1:] * same, 0)
    best = np.maximum.reduceat(own, table.section_starts[:-1])[table.section]
    share = np.minimum(1, 40 / np.maximum(table.tokens, 1))
    borrowed = share * (0.4 * before + 0.15 * after) + 0.25 * best
    slots = table.slot[eligible]
    match = (own + borrowed)[eligible]
    age = np.where(table.day[eligible] > 0, np.maximum(today - table.day[eligible], 0), 0)
    parts = {
        "keyword": keyword[slots],
        "vector": vector[slots],
        "neighbours": borrowed[eligible],
        "recency": match * 0.1 * (0.5 ** (age / half_life) - 1),
        "source": match * _SOURCE_PRIOR[table.source[eligible]],
        "type": match * _TYPE_PRIOR[table.type[eligible]],
    }
    total = sum(parts.values())
    top = total.max(initial=0)
    answers = (table.source[eligible] == _OWNER) & (own[eligible] >= 0.6 * own[eligible].max(initial=0))
    parts["owner"] = answers * top
    parts["identifier"] = keywords.exact[slots] * 3 * (top + 1)
    total = sum(parts.values())
    order = np.lexsort((-table.day[eligible], -total))[: _POOL * 10]
    return Ranking(eligible[order], {name: part[order] for name, part in parts.items()}, total[order])
