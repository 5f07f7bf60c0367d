"""How near each text is to the question in meaning."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from memsvc.models.embedder import Vectors
from memsvc.models.scale import CosineScale
from memsvc.store.index.catalog import KEYS, Table
from memsvc.store.index.protocol import Floats, Ints
from memsvc.store.index.vector_scan import PRIOR_COUNT, Similarities

_USUAL_SPREAD = 0.09


@dataclass(frozen=True)
class Closeness:
    """For some texts, the piece of each that is nearest to the question. Zeros stand for a text without vectors."""

    vectors: Vectors
    centred: Vectors
    relatedness: Floats  # on the model's scale
    piece: Ints  # which of the text's pieces it is


@dataclass(frozen=True)
class Meanings:
    of_slot: Floats  # in standard deviations; NaN for a text without vectors
    query: Vectors
    mean: Vectors
    scale: CosineScale
    vectors_of: Callable[[Ints], tuple[Ints, Vectors]]

    def closeness(self, text_ids: Ints) -> Closeness:
        distinct, place = np.unique(text_ids, return_inverse=True)
        owners, pieces = self.vectors_of(distinct)
        nearest = np.zeros((len(distinct), len(self.query)), np.float32)
        piece = np.zeros(len(distinct), np.int32)
        if len(owners):
            nearest_first = np.argsort(-np.vecdot(pieces, self.query))
            found, first = np.unique(owners[nearest_first], return_index=True)
            rows = np.searchsorted(distinct, found)
            nearest[rows] = pieces[nearest_first[first]]
            piece[rows] = nearest_first[first] - np.unique(owners, return_index=True)[1]
        vectors = nearest[place]
        centred = vectors - self.mean
        has_vector = vectors.any(axis=1)
        centred *= (has_vector / np.sqrt(np.maximum(np.vecdot(centred, centred), 1e-9)))[:, None]
        relatedness = self.scale.measure(np.vecdot(vectors, self.query)) * has_vector
        return Closeness(vectors, centred, relatedness, piece[place])


def standardised_cosines(similar: Similarities, query: Vectors, table: Table) -> Floats:
    """Each text's best piece, after taking out the mean, which is what all of a workspace's notes have in common."""
    with_mean, mean_square, query_with_mean = similar.with_mean, similar.mean @ similar.mean, query @ similar.mean
    products = similar.with_query - with_mean + (mean_square - query_with_mean)
    squares = (1 + mean_square - 2 * with_mean) * (1 + mean_square - 2 * query_with_mean)
    best = np.full(len(table.slot_length) + 1, -np.inf, np.float32)  # Slot -1, the last, takes texts that are gone.
    np.maximum.at(best, table.slots_of(similar.text_ids), products / np.sqrt(np.maximum(squares, 1e-6)))
    best = best[:-1]
    best[is_missing := np.isinf(best)] = np.nan
    # Each kind of text has its own scale, since questions are all nearer to a query than notes are.
    kind, known = table.slot_kind[~is_missing], best[~is_missing]
    # As if there were some unrelated ones too: in a small workspace one good match would itself widen the spread.
    count = np.bincount(kind, minlength=KEYS + 1) + PRIOR_COUNT
    centre = np.bincount(kind, known, KEYS + 1) / count
    variance = (np.bincount(kind, np.square(known), KEYS + 1) + PRIOR_COUNT * _USUAL_SPREAD**2) / count - centre**2
    spread = np.sqrt(np.clip(variance, 1e-4, (1.25 * _USUAL_SPREAD) ** 2))
    kinds = table.slot_kind
    standardised: Floats = (best - centre.astype(np.float32)[kinds]) / spread.astype(np.float32)[kinds]
    return standardised
