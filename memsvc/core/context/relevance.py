"""Ranking the messages of a conversation that is not indexed."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Sequence

import numpy as np

from memsvc.errors import ModelError
from memsvc.models.embedder import Vectors
from memsvc.store.index.embedding import Embedding
from memsvc.text.budget import cut_to_tokens
from memsvc.text.terms import index_terms, query_terms

_EMBEDDED_TOKENS = 128
# Each turn embeds at most so many more, so that a long conversation is caught up with over a few turns.
_NEW_PER_CALL = 64
_CACHED = 4096
_KEYWORD_CHARS = 20_000
_BEARS_ON = 0.5  # on the model's scale, where an answer to the question is about 1
_KEYWORD_WEIGHT = 0.6


class Relevance:
    def __init__(self, embedding: Embedding) -> None:
        self._embedding = embedding
        self._lock = threading.Lock()
        self._vectors: OrderedDict[bytes, Vectors] = OrderedDict()

    def rank(self, query: str, texts: Sequence[str], degraded: list[str]) -> list[int]:
        """The texts that bear on the query, best first."""
        from rank_bm25 import BM25Plus

        # Okapi's form gives no weight to a word that half the texts hold, which one of two does.
        ranker = BM25Plus([index_terms(text[:_KEYWORD_CHARS])[0] or [""] for text in texts], delta=0)
        keyword = np.asarray(ranker.get_scores(query_terms(query)), np.float32)
        score = _KEYWORD_WEIGHT * keyword / max(float(keyword.max()), 1e-6)
        try:
            score += np.maximum(self._meanings(query, texts, np.lexsort((-np.arange(len(texts)), -keyword))), 0)
        except ModelError as error:
            degraded.append(f"earlier messages were chosen by keyword only: {error}")
        return [int(index) for index in np.argsort(-score, kind="stable") if score[index] >= _BEARS_ON]

    def forget(self) -> None:
        with self._lock:
            self._vectors.clear()

    def _meanings(self, query: str, texts: Sequence[str], wanted: Sequence[int] | np.ndarray) -> Vectors:
        question = self._embedding.query(query)
        openings = [cut_to_tokens(text, _EMBEDDED_TOKENS) for text in texts]
        keys = [hashlib.blake2b(text.encode("utf-8", "replace"), digest_size=16).digest() for text in openings]
        with self._lock:
            new = [index for index in wanted if keys[index] not in self._vectors][:_NEW_PER_CALL]
            if new:
                vectors = self._embedding.passing([openings[index] for index in new])
                self._vectors.update(zip((keys[index] for index in new), vectors, strict=True))
            measure = self._embedding.scale.measure
            found = [measure(self._vectors[key] @ question) if key in self._vectors else 0 for key in keys]
            while len(self._vectors) > _CACHED:
                self._vectors.popitem(last=False)
        return np.array(found, np.float32)
