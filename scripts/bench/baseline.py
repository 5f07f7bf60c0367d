"""The obvious build: sentence-transformers, rank-bm25 and float sqlite-vec, fused by rank.

It is timed in process, without HTTP, which favours it.
"""

import re
from collections import Counter

import apsw
import numpy as np
import sqlite_vec
from rank_bm25 import BM25Okapi

from memsvc.config import DEFAULT_MODEL

CANDIDATES = 100


def load_model():
    from sentence_transformers import SentenceTransformer

    # The checkpoint is bfloat16, which most CPUs run many times slower.
    return SentenceTransformer(DEFAULT_MODEL, device="cpu").float()


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


class Baseline:
    def __init__(self, model, notes: list[str], vectors: np.ndarray) -> None:
        self._model = model
        self._notes = notes
        self._bm25 = BM25Okapi([_words(note) for note in notes])
        self._db = apsw.Connection(":memory:")
        self._db.enable_load_extension(True)
        self._db.load_extension(sqlite_vec.loadable_path())
        self._db.execute("CREATE VIRTUAL TABLE vectors USING vec0 (vector float[384] distance_metric=cosine)")
        with self._db:
            rows = ((number, vector.tobytes()) for number, vector in enumerate(vectors))
            self._db.executemany("INSERT INTO vectors (rowid, vector) VALUES (?, ?)", rows)

    def search(self, query: str) -> list[str]:
        sql = "SELECT rowid FROM vectors WHERE vector MATCH ? AND k = ? ORDER BY distance"
        nearest = [number for (number,) in self._db.execute(sql, (self._model.encode(query).tobytes(), CANDIDATES))]
        matching = np.argsort(-self._bm25.get_scores(_words(query)))[:CANDIDATES].tolist()
        fused = Counter()
        for ranking in (nearest, matching):
            fused.update({number: 1 / (60 + rank) for rank, number in enumerate(ranking)})
        return [self._notes[number] for number, _ in fused.most_common(8)]
