"""Scores texts against a question with the cross-encoder that suits their language."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from memsvc.errors import MemsvcError, ModelError
from memsvc.models.english import looks_english
from memsvc.text.encoding import without_surrogates

if TYPE_CHECKING:
    from memsvc.models.cross_encoder import OnnxCrossEncoder

ENGLISH_MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"


class Reranker:
    """It is cheap to construct, loads each model on first use and is safe across threads."""

    def __init__(self, english: str = ENGLISH_MODEL, multilingual: str = MULTILINGUAL_MODEL) -> None:
        self._english = english
        self._multilingual = multilingual
        # A lock each, so that one model's download does not hold up the other's searches.
        self._loading = {english: threading.Lock(), multilingual: threading.Lock()}
        self._encoders: dict[str, OnnxCrossEncoder] = {}

    def model_for(self, query: str, texts: Sequence[str]) -> str:
        """One model scores all the texts, since the logits of two cannot be compared."""
        return self._english if all(map(looks_english, (query, *texts))) else self._multilingual

    def scores(self, query: str, texts: Sequence[str]) -> NDArray[np.float32]:
        """A raw logit for each text. Higher is more relevant."""
        if not texts:
            return np.empty(0, np.float32)
        name = self.model_for(query, texts)
        try:
            return self._loaded(name).scores(without_surrogates(query), [without_surrogates(text) for text in texts])
        except MemsvcError:
            raise
        except Exception as error:  # Tokenizers and ONNX Runtime have no narrower base class.
            raise ModelError(
                f"Cannot run the reranker {name}: {error}. Check its files and the free memory, or search without it."
            ) from error

    def _loaded(self, name: str) -> "OnnxCrossEncoder":
        with self._loading[name]:
            if name not in self._encoders:
                from memsvc.models.cross_encoder import OnnxCrossEncoder

                self._encoders[name] = OnnxCrossEncoder(name)
            return self._encoders[name]
