"""Comparing a vector with every stored one."""

from dataclasses import dataclass

import numpy as np

from memsvc.models.embedder import Vectors
from memsvc.store.index.packed_vectors import PackedVectors
from memsvc.store.index.protocol import Floats, IndexView, Ints, Version

_BLOCK_ROWS = 8000
# The mean of a few vectors is mostly those vectors, so the model's typical vector counts as this many more.
PRIOR_COUNT = 20


@dataclass(frozen=True)
class Similarities:
    """One value for each stored vector. Some may belong to texts that are gone."""

    text_ids: Ints
    with_query: Floats
    with_mean: Floats
    mean: Vectors


class VectorScan:
    """The first scan runs in the back end. A process that scans again keeps a copy in memory, which is far faster.

    Each full block of the copy is packed, which moves a cosine by less than 0.001 as a rule.
    """

    def __init__(self) -> None:
        self._has_scanned = False
        self._version: Version | None = None
        self._blocks: list[PackedVectors] = []
        self._rest: Vectors = np.empty((0, 0), np.float32)  # the block that is being filled
        self._text_ids: Ints = np.empty(0, np.int32)
        self._mean: Vectors = np.empty(0, np.float32)
        self._with_mean: Floats = np.empty(0, np.float32)
        self._mean_for: Version | None = None
        self._count = 0

    def compare(self, view: IndexView, version: Version, query: Vectors, typical: Vectors) -> Similarities | None:
        """None when the index has no vectors to compare with."""
        if not self._has_scanned:
            self._has_scanned = True
            mean, count = _blended_mean(view, typical)
            if not count:
                return None
            text_ids, with_query, with_mean = view.cosines(query, mean)
            return Similarities(text_ids, with_query, with_mean * np.linalg.norm(mean), mean)
        self.load(view, version)
        if self._mean_for != version:
            self._mean, self._count = _blended_mean(view, typical)
            self._with_mean = self._dots(self._mean) if self._count else self._with_mean
            self._mean_for = version
        if not self._count:
            return None
        return Similarities(self._text_ids, self._dots(query), self._with_mean, self._mean)

    def vectors_of(self, view: IndexView, text_ids: Ints) -> tuple[Ints, Vectors]:
        """Every vector of these texts, with its text id, as of the last `compare`."""
        if self._version is None:
            return view.vectors_of(text_ids)
        is_wanted = np.zeros(text_ids.max(initial=0) + 2, bool)
        is_wanted[text_ids] = True
        rows = np.flatnonzero(is_wanted.take(self._text_ids, mode="clip"))
        *in_blocks, in_rest = np.split(
            rows % _BLOCK_ROWS, np.searchsorted(rows, np.arange(1, len(self._blocks) + 1) * _BLOCK_ROWS)
        )
        pieces = [block.rows(numbers) for block, numbers in zip(self._blocks, in_blocks, strict=True) if len(numbers)]
        return self._text_ids[rows], np.concatenate([*pieces, self._rest[in_rest]])

    def load(self, view: IndexView, version: Version) -> None:
        """Brings the copy up to date. It needs no model."""
        held, self._version, self._has_scanned = self._version, None, True
        if held != version:
            since, self._mean_for = held.vectors if held else 0, None
            is_same_set = held and (held.instance, held.vector_set) == (version.instance, version.vector_set)
            if not is_same_set or len(self._text_ids) > 1.2 * view.mean_vector()[1] + 1000:
                self._blocks, self._text_ids, since = [], np.empty(0, np.int32), 0
            for text_ids, rows in view.vectors_since(since):
                self._append(text_ids, rows)
        self._version = version

    def _append(self, text_ids: Ints, rows: Vectors) -> None:
        filled = len(self._text_ids) % _BLOCK_ROWS
        self._text_ids = np.concatenate([self._text_ids, text_ids])
        while len(rows):
            if not filled:  # Its unused pages take no memory.
                self._rest = np.empty((_BLOCK_ROWS, rows.shape[1]), np.float32)
            fitting, rows = rows[: _BLOCK_ROWS - filled], rows[_BLOCK_ROWS - filled :]
            self._rest[filled : filled + len(fitting)] = fitting
            if not (filled := (filled + len(fitting)) % _BLOCK_ROWS):
                self._blocks.append(PackedVectors(self._rest))

    def _dots(self, vector: Vectors) -> Floats:
        rest = np.vecdot(self._rest[: len(self._text_ids) % _BLOCK_ROWS], vector)
        return np.concatenate([*(block.dots(vector) for block in self._blocks), rest])


def _blended_mean(view: IndexView, typical: Vectors) -> tuple[Vectors, int]:
    """With the number of stored vectors, which is 0 if they are of another model's size."""
    mean, count = view.mean_vector()
    if mean.shape != typical.shape:
        return typical, 0
    return (count * mean + PRIOR_COUNT * typical) / np.float32(count + PRIOR_COUNT), count
