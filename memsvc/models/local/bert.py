"""Runs a BERT or XLM-RoBERTa cross-encoder through ONNX Runtime, without PyTorch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from memsvc.errors import ModelError
from memsvc.models.local.cache import cached_file
from memsvc.models.local.checkpoint import Tensors, fetch_checkpoint, read_json, require_files
from memsvc.models.local.onnx_runtime import OnnxSession, release_freed_memory
from memsvc.models.windows import batches_by_length

GRAPH_VERSION = 1  # Raise it with every change to _BertGraph, or cached graphs stay in use.
PAIR_TOKENS = 256

_REQUIRED_FILES = ("config.json", "tokenizer.json", "model.safetensors")
# With these too, sentence-transformers finds the cached copy complete.
_OPTIONAL_FILES = ("tokenizer_config.json", "special_tokens_map.json")
_TOKENS_PER_RUN = 384
# The tokenizer reads all of a text before it truncates. This is far more than a pair can hold.
_MAX_CHARACTERS = 32 * PAIR_TOKENS


@dataclass(frozen=True)
class BertConfig:
    """A checkpoint's settings. Reading them refuses a model that does not give one score to a pair of texts."""

    dimension: int
    heads: int
    layers: int
    norm_epsilon: float
    first_position: int
    prefix: str  # Of the encoder's tensors.
    head: tuple[str, str]  # The two layers that turn the first position into a score.

    @classmethod
    def read(cls, folder: Path) -> Self:
        config = read_json(folder / "config.json")
        is_bert = config.get("model_type") == "bert"
        if (
            not (is_bert or config.get("model_type") == "xlm-roberta")
            or config.get("hidden_act") != "gelu"
            or config.get("position_embedding_type", "absolute") != "absolute"
            or len(config.get("id2label", ())) != 1
        ):
            raise ModelError(f"The model in {folder} is not a BERT or XLM-RoBERTa cross-encoder. Choose another.")
        return cls(
            dimension=config["hidden_size"],
            heads=config["num_attention_heads"],
            layers=config["num_hidden_layers"],
            norm_epsilon=config["layer_norm_eps"],
            first_position=0 if is_bert else config["pad_token_id"] + 1,
            prefix="bert" if is_bert else "roberta",
            head=("bert.pooler.dense", "classifier") if is_bert else ("classifier.dense", "classifier.out_proj"),
        )


class _BertGraph:
    """Builds the ONNX graph, from summed token, position and segment vectors to a logit."""

    def __init__(self, config: BertConfig, weights: Tensors) -> None:
        from memsvc.models.local.graph_builder import GraphBuilder  # Imports onnx, which a cached graph does not need.

        self._config = config
        self._weights = weights
        self._graph = GraphBuilder()

    def build(self) -> bytes:
        graph, config = self._graph, self._config
        tokens = graph.input("token_vectors", ["batch", "length", config.dimension])
        bias = graph.input("bias", ["batch", 1, "length", "length"])

        hidden = self._norm(tokens, f"{config.prefix}.embeddings.LayerNorm")
        for layer in range(config.layers):
            name = f"{config.prefix}.encoder.layer.{layer}"
            queries = hidden
            if layer == config.layers - 1:
                # Only the first position is scored, so the others need no query and no MLP.
                queries = graph.first_position(hidden, axis=1)
                bias = graph.first_position(bias, axis=2)
            hidden = self._add_attention(queries, hidden, bias, f"{name}.attention")
            expanded = graph.contrib_op("Gelu", self._dense(hidden, f"{name}.intermediate.dense"))
            hidden = self._add_residual(hidden, expanded, f"{name}.output")
        pooled = graph.op("Tanh", self._dense(hidden, config.head[0]))
        return graph.serialize(self._dense(pooled, config.head[1]), ["batch", 1, 1])

    def _add_attention(self, queries: str, attended: str, bias: str, name: str) -> str:
        mixed = self._graph.contrib_op(
            "MultiHeadAttention",
            self._dense(queries, f"{name}.self.query"),
            self._dense(attended, f"{name}.self.key"),
            self._dense(attended, f"{name}.self.value"),
            "",  # The projections have their biases already.
            "",  # No padding mask: the attention bias covers padding.
            bias,
            num_heads=self._config.heads,
        )
        return self._add_residual(queries, mixed, f"{name}.output")

    def _add_residual(self, hidden: str, change: str, name: str) -> str:
        return self._norm(self._graph.op("Add", self._dense(change, f"{name}.dense"), hidden), f"{name}.LayerNorm")

    def _dense(self, value: str, name: str) -> str:
        product = self._graph.linear(value, self._weights.tensor(f"{name}.weight"))
        return self._graph.op("Add", product, self._constant(f"{name}.bias"))

    def _norm(self, value: str, name: str) -> str:
        scale, shift = self._constant(f"{name}.weight"), self._constant(f"{name}.bias")
        return self._graph.op("LayerNormalization", value, scale, shift, epsilon=self._config.norm_epsilon)

    def _constant(self, name: str) -> str:
        return self._graph.constant(self._weights.tensor(name))


class OnnxCrossEncoder:
    """Scores how well each text answers a query."""

    def __init__(self, name: str) -> None:
        folder = fetch_checkpoint(name, _REQUIRED_FILES, _OPTIONAL_FILES)
        require_files(folder, _REQUIRED_FILES)
        self._config = BertConfig.read(folder)
        self._weights = Tensors(folder / "model.safetensors")
        # Each step needs much more memory than it keeps. Releasing it in between lowers the peak.
        graph = cached_file(self._weights.path, f"{GRAPH_VERSION} {self._config}", ".onnx", self._build_graph)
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
        return _BertGraph(self._config, self._weights).build()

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
