"""Runs one cross-encoder through ONNX Runtime, without PyTorch."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from memsvc.models.batching import batches_by_length
from memsvc.models.bert_config import BertConfig
from memsvc.models.checkpoint import fetch_checkpoint, require_files
from memsvc.models.graph_cache import cached_graph
from memsvc.models.heap import release_freed_memory
from memsvc.models.onnx_session import OnnxSession
from memsvc.models.weights import Tensors

GRAPH_VERSION = 1
PAIR_TOKENS = 256

_REQUIRED_FILES = ("config.json", "tokenizer.json", "model.safetensors")
# With these too, sentence-transformers finds the cached copy complete.
_OPTIONAL_FILES = ("tokenizer_config.json", "special_tokens_map.json")
_TOKENS_PER_RUN = 384
# The tokenizer reads all of a text before it truncates. This is far more than a pair can hold.
_MAX_CHARACTERS = 32 * PAIR_TOKENS


class OnnxCrossEncoder:
    def __init__(self, name: str) -> None:
        folder = fetch_checkpoint(name, _REQUIRED_FILES, _OPTIONAL_FILES)
        require_files(folder, _REQUIRED_FILES)
        self._config = BertConfig.read(folder)
        self._weights = Tensors(folder / "model.safetensors")
        # Each step needs much more memory than it keeps. Releasing it in between lowers the peak.
        graph = cached_graph(self._weights.path, f"{GRAPH_VERSION} {self._config}", self._build_graph)
        release_freed_memory()
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(PAIR_TOKENS, strategy="longest_first")
        release_freed_memory()
        self._session = OnnxSession(graph)
        self._positions = self._rows("position", np.arange(PAIR_TOKENS, dtype=np.int64) + self._config.first_position)
        release_freed_memory()

    def scores(self, query: str, texts: Sequence[str]) -> NDArray[np.float32]:
        pairs = [self._tokenizer.encode(query[:_MAX_CHARACTERS], text[:_MAX_CHARACTERS]) for text in texts]
        logits = np.empty(len(pairs), np.float32)
        for batch in batches_by_length([len(pair) for pair in pairs], _TOKENS_PER_RUN):
            logits[batch] = self._run([pairs[index] for index in batch])
        release_freed_memory()
        return logits

    def _build_graph(self) -> bytes:
        from memsvc.models.bert_graph import build_graph  # Imports onnx, which nothing else needs.

        return build_graph(self._config, self._weights)

    def _rows(self, table: str, indices: NDArray[np.int64]) -> NDArray[np.float32]:
        return self._weights.rows(f"{self._config.prefix}.embeddings.{table}_embeddings.weight", indices)

    def _run(self, pairs: list[Encoding]) -> NDArray[np.float32]:
        lengths = np.array([len(pair) for pair in pairs])
        longest = lengths.max()
        is_token = np.arange(longest) < lengths[:, None]
        ids, segments = np.zeros((2, *is_token.shape), np.int64)
        ids[is_token] = np.concatenate([pair.ids for pair in pairs])
        if self._config.prefix == "bert":  # XLM-RoBERTa has one segment only.
            segments[is_token] = np.concatenate([pair.type_ids for pair in pairs])
        inputs = {
            "token_vectors": self._rows("word", ids) + self._rows("token_type", segments) + self._positions[:longest],
            "bias": np.where(is_token, np.float32(0), np.float32(-1e9))[:, None, None, :].repeat(longest, axis=2),
        }
        return self._session.run(inputs)[:, 0, 0]
