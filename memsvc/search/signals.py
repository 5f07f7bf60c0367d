"""How well each distinct text matches a question, by keyword and by meaning."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from memsvc.index.catalog import Positions, Table
from memsvc.index.protocol import Floats, Ints
from memsvc.index.vector_scan import Similarities
from memsvc.models.embedder import Vectors

K1 = 1.2
B = 0.6
# The mean of a few vectors is mostly those vectors, so it is trusted only as their number grows.
_MEAN_PRIOR_COUNT = 20

Postings = Mapping[str, tuple[Positions, Ints]]


@dataclass(frozen=True)
class Keywords:
    bm25: Floats
    coverage: Floats  # the share of the question's terms that a text holds, weighted by rarity
    exact: Floats  # the share of the question's identifiers that it holds


@dataclass(frozen=True)
class Meanings:
    cosine: Floats  # -inf for a text without a vector
    centred: Floats


def rarity(holders: int, texts: int) -> float:
    """Lucene's inverse document frequency, which stays positive in a workspace of one or two notes."""
    return math.log(1 + (texts - holders + 0.5) / (holders + 0.5))


def keyword_match(postings: Postings, identifiers: Sequence[str], lengths: Ints) -> Keywords:
    bm25, coverage, exact = np.zeros((3, len(lengths)), np.float32)
    average = max(float(lengths.mean()), 1.0)
    total = 0.0
    for slots, counts in postings.values():
        weight = rarity(len(slots), len(lengths))
        total += weight
        bm25[slots] += weight * counts * (K1 + 1) / (counts + K1 * (1 - B + B * lengths[slots] / average))
        coverage[slots] += weight
    for identifier in identifiers:
        exact[postings[identifier][0]] += 1 / len(identifiers)
    return Keywords(bm25, coverage / np.float32(total or 1), exact)


def meaning_match(similar: Similarities, query: Vectors, table: Table) -> Meanings:
    """Each text's best piece. Centring takes out what all the workspace's notes have in common."""
    trust = similar.count / (similar.count + _MEAN_PRIOR_COUNT)
    mean = trust * similar.mean
    with_mean, mean_square, query_with_mean = trust * similar.with_mean, float(mean @ mean), float(query @ mean)
    products = similar.with_query - with_mean + (mean_square - query_with_mean)
    squares = (1 + mean_square - 2 * with_mean) * (1 + mean_square - 2 * query_with_mean)
    slots = table.slots_of(similar.text_ids)
    return Meanings(
        cosine=_best_of_pieces(similar.with_query, slots, len(table.slot_length)),
        centred=_best_of_pieces(products / np.sqrt(np.maximum(squares, 1e-6)), slots, len(table.slot_length)),
    )


def _best_of_pieces(scores: Floats, slots: Ints, count: int) -> Floats:
    best = np.full(count + 1, -np.inf, np.float32)  # Slot -1, the last, takes the texts that are gone.
    np.maximum.at(best, slots, scores)
    return best[:-1]
