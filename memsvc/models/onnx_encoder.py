"""Runs a ModernBERT embedding model through ONNX Runtime, without PyTorch."""

from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer

from memsvc.models.batching import batches_by_length
from memsvc.models.checkpoint import fetch_checkpoint, require_files
from memsvc.models.embedder import Vectors
from memsvc.models.graph_cache import cached_graph
from memsvc.models.heap import release_freed_memory
from memsvc.models.modernbert_config import OPTIONAL_FILES, REQUIRED_FILES, ModernBertConfig
from memsvc.models.onnx_session import OnnxSession
from memsvc.models.prompts import Role
from memsvc.models.weights import Tensors

GRAPH_VERSION = 1

_TOKENS_PER_RUN = 384
# Finite, so that a padding position which may see nothing does not give NaN.
_UNSEEN = np.float32(-1e9)
_SEEN = np.float32(0)


class OnnxEncoder:
    def __init__(self, name: str) -> None:
        folder = fetch_checkpoint(name, REQUIRED_FILES, OPTIONAL_FILES)
        self._config = ModernBertConfig.read(folder)
        require_files(folder, REQUIRED_FILES)
        self.dimension = self._config.dimension
        self.window = self._config.window
        self._weights = Tensors(folder / "model.safetensors")
        # Each step needs much more memory than it keeps. Releasing it in between lowers the peak.
        graph = cached_graph(self._weights.path, f"{GRAPH_VERSION} {self._config}", self._build_graph)
        release_freed_memory()
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        release_freed_memory()
        self._session = OnnxSession(graph)
        release_freed_memory()

    def count_tokens(self, text: str, role: Role) -> int:
        return len(self._token_ids(text, role))

    def encode(self, texts: Sequence[str], role: Role) -> Vectors:
        sequences = [self._token_ids(text, role) for text in texts]
        lengths = [len(ids) for ids in sequences]
        vectors = np.empty((len(texts), self.dimension), np.float32)
        for batch in batches_by_length(lengths, _TOKENS_PER_RUN):
            vectors[batch] = self._run([sequences[index] for index in batch])
        if sum(lengths) > _TOKENS_PER_RUN:  # Less leaves too little behind to be worth a query's time.
            release_freed_memory()
        return vectors

    def _build_graph(self) -> bytes:
        from memsvc.models.modernbert_graph import build_graph  # Imports onnx, which nothing else needs.

        return build_graph(self._config, self._weights)

    def _token_ids(self, text: str, role: Role) -> list[int]:
        ids: list[int] = self._tokenizer.encode(self._config.prompts[role] + text).ids
        return ids

    def _run(self, sequences: list[list[int]]) -> Vectors:
        lengths = np.array([len(ids) for ids in sequences])
        positions = np.arange(lengths.max())
        is_token = positions < lengths[:, None]
        padded = np.zeros(is_token.shape, np.int64)
        padded[is_token] = np.concatenate(sequences)
        is_near = np.abs(positions[:, None] - positions) <= self._config.local_reach
        global_bias = np.where(is_token, _SEEN, _UNSEEN)[:, None, None, :].repeat(len(positions), axis=2)
        inputs = {
            "token_vectors": self._weights.rows("embeddings.tok_embeddings.weight", padded),
            "global_bias": global_bias,
            "local_bias": np.where(is_near, global_bias, _UNSEEN),
        }
        return self._session.run(inputs)[:, 0]
