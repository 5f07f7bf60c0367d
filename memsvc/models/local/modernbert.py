"""Runs a ModernBERT embedding model through ONNX Runtime, without PyTorch."""

import threading
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from memsvc.config import DEFAULT_MODEL
from memsvc.errors import ModelError
from memsvc.models.embedder import Role, Vectors, prompts_by_role
from memsvc.models.local import int8
from memsvc.models.local.cache import cached_file
from memsvc.models.local.checkpoint import Tensors, fetch_checkpoint, read_json, require_files
from memsvc.models.local.onnx_runtime import OnnxSession, on_all_cores, release_freed_memory
from memsvc.models.local.tokenizer import load_tokenizer
from memsvc.models.windows import MAX_WINDOW, batches_by_length

SETTINGS_FILES = ("config.json", "modules.json", "1_Pooling/config.json")
REQUIRED_FILES = (*SETTINGS_FILES, "tokenizer.json", "model.safetensors")
# With the tokenizer's settings too, sentence-transformers finds the cached copy complete.
OPTIONAL_FILES = (
    "config_sentence_transformers.json",
    "sentence_bert_config.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
)

GRAPH_VERSION = 1  # Raise it with every change to what a graph computes, or cached graphs stay in use.

_TOKENS_PER_RUN = 384
_LONG_RUNS_AT_ONCE = 2
# Finite, so that a padding position which may see nothing does not give NaN.
_MASKED = np.float32(-1e9)
_UNMASKED = np.float32(0)


@dataclass(frozen=True)
class ModernBertConfig:
    """A checkpoint's settings. Reading them refuses a model that the graph would get wrong."""

    dimension: int
    heads: int
    layer_is_local: tuple[bool, ...]
    local_reach: int  # How many positions to either side a local layer sees.
    local_rope_theta: float
    global_rope_theta: float
    activation: str
    norm_epsilon: float
    window: int
    prompts: dict[Role, str]

    @classmethod
    def read(cls, folder: Path) -> Self:
        config = read_json(folder / "config.json")
        if config.get("model_type") != "modernbert":
            raise _unsupported(folder, f"its architecture is {config.get('model_type')}, not modernbert")
        require_files(folder, SETTINGS_FILES)
        usage = _read_optional(folder / "config_sentence_transformers.json")
        limits = _read_optional(folder / "sentence_bert_config.json")
        prompts = prompts_by_role(usage.get("prompts") or {}, usage.get("default_prompt_name"))
        if reason := _unsupported_layers(config) or _unsupported_pooling(folder, has_prompts=any(prompts.values())):
            raise _unsupported(folder, reason)
        if limits.get("do_lower_case") or usage.get("truncate_dim"):
            raise _unsupported(folder, "it lower-cases its input or shortens its vectors")
        max_length = limits.get("max_seq_length") or _read_optional(folder / "tokenizer_config.json").get(
            "model_max_length", MAX_WINDOW
        )
        return cls(
            dimension=config["hidden_size"],
            heads=config["num_attention_heads"],
            layer_is_local=_layer_is_local(config),
            local_reach=config["local_attention"] // 2,
            local_rope_theta=_rope_theta(config, "sliding_attention", "local_rope_theta"),
            global_rope_theta=_rope_theta(config, "full_attention", "global_rope_theta"),
            activation=config["hidden_activation"],
            norm_epsilon=config["norm_eps"],
            window=min(MAX_WINDOW, max_length, config["max_position_embeddings"]),
            prompts=prompts,
        )


def _read_optional(path: Path) -> Any:
    return read_json(path) if path.is_file() else {}


def _unsupported_layers(config: dict[str, Any]) -> str | None:
    if any(config.get(key) for key in ("attention_bias", "mlp_bias", "norm_bias")):
        return "its layers have biases"
    if config.get("hidden_activation") not in ("silu", "gelu"):
        return f"its activation is {config.get('hidden_activation')}"
    ropes = (config.get("rope_parameters") or {}).values()
    if config.get("rope_scaling") or any(rope.get("rope_type", "default") != "default" for rope in ropes):
        return "it scales its positions"
    return None


def _unsupported_pooling(folder: Path, has_prompts: bool) -> str | None:
    modules = [module["type"].rpartition(".")[2] for module in read_json(folder / "modules.json")]
    if modules not in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"]):
        return f"its modules are {', '.join(modules)}"
    pooling = read_json(folder / "1_Pooling" / "config.json")
    # Newer checkpoints name the mode; older ones have a flag for each.
    mode = pooling.get("pooling_mode") or [key for key, on in pooling.items() if key.startswith("pooling_mode_") and on]
    if mode not in ("cls", ["cls"], ["pooling_mode_cls_token"]):
        return "it does not use CLS pooling"
    if has_prompts and not pooling.get("include_prompt", True):
        return "it leaves its prompt out of the pooling"
    return None


def _layer_is_local(config: dict[str, Any]) -> tuple[bool, ...]:
    if layer_types := config.get("layer_types"):
        return tuple(layer_type == "sliding_attention" for layer_type in layer_types)
    return tuple(layer % config["global_attn_every_n_layers"] != 0 for layer in range(config["num_hidden_layers"]))


def _rope_theta(config: dict[str, Any], layer_type: str, older_key: str) -> float:
    if ropes := config.get("rope_parameters"):
        return float(ropes[layer_type]["rope_theta"])
    return float(config[older_key] or config["global_rope_theta"])


def _unsupported(folder: Path, reason: str) -> ModelError:
    return ModelError(
        f"The onnx back end cannot run the model in {folder}: {reason}. "
        "Use the st back end, which needs: pip install '.[st]', in memsvc's checkout"
    )


class _ModernBertGraph:
    """Builds the ONNX graph, from token vectors to the vector of the first position."""

    def __init__(self, config: ModernBertConfig, weights: Tensors) -> None:
        from memsvc.models.local.graph_builder import GraphBuilder  # Imports onnx, which a cached graph does not need.

        self._config = config
        self._weights = weights
        self._graph = GraphBuilder()

    def build(self) -> bytes:
        graph, config = self._graph, self._config
        tokens = graph.input("token_vectors", ["batch", "length", config.dimension])
        global_bias = graph.input("global_bias", ["batch", 1, "length", "length"])
        local_bias = graph.input("local_bias", ["batch", 1, "length", "length"])
        global_rope = self._rope_inputs(config.global_rope_theta)
        local_rope = self._rope_inputs(config.local_rope_theta)

        hidden = self._enter(self._norm(tokens, "embeddings.norm"))
        for layer, is_local in enumerate(config.layer_is_local):
            bias, rope = (local_bias, local_rope) if is_local else (global_bias, global_rope)
            hidden = self._add_attention(hidden, layer, bias, rope)
            hidden = self._add_mlp(hidden, layer)
        return graph.serialize(self._norm(self._leave(hidden), "final_norm"), ["batch", 1, config.dimension])

    def _add_attention(self, hidden: str, layer: int, bias: str, rope: tuple[str, str, str]) -> str:
        graph = self._graph
        # The first layer's input has just been normalised.
        norm = f"layers.{layer}.attn_norm" if layer else None
        query, key, value = self._read(hidden, norm, f"layers.{layer}.attn.Wqkv", 3)
        if layer == len(self._config.layer_is_local) - 1:
            # Only the first position is pooled, so the others need no attention and no MLP.
            hidden = graph.first_position(hidden, axis=1)
            query = graph.first_position(query, axis=1)
            bias = graph.first_position(bias, axis=2)
        mixed = graph.contrib_op(
            "MultiHeadAttention",
            graph.contrib_op("RotaryEmbedding", query, *rope),
            graph.contrib_op("RotaryEmbedding", key, *rope),
            value,
            "",  # No projection bias.
            "",  # No padding mask: the attention bias covers padding.
            bias,
            num_heads=self._config.heads,
        )
        return graph.op("Add", hidden, self._write(mixed, f"layers.{layer}.attn.Wo"))

    def _add_mlp(self, hidden: str, layer: int) -> str:
        graph = self._graph
        signal, gate = self._read(hidden, f"layers.{layer}.mlp_norm", f"layers.{layer}.mlp.Wi", 2)
        gated = graph.op("Mul", self._activate(signal), gate)
        return graph.op("Add", hidden, self._write(gated, f"layers.{layer}.mlp.Wo"))

    def _enter(self, hidden: str) -> str:
        return hidden

    def _leave(self, hidden: str) -> str:
        return hidden

    def _read(self, hidden: str, norm: str | None, name: str, parts: int) -> list[str]:
        """A layer's inputs, from the hidden state."""
        normed = self._norm(hidden, norm) if norm else hidden
        return [self._graph.linear(normed, part) for part in np.split(self._weights.tensor(f"{name}.weight"), parts)]

    def _write(self, value: str, name: str) -> str:
        """A layer's change to the hidden state."""
        return self._graph.linear(value, self._weights.tensor(f"{name}.weight"))

    def _activate(self, value: str) -> str:
        if self._config.activation == "silu":
            return self._graph.contrib_op("QuickGelu", value, alpha=1.0)  # x * sigmoid(alpha * x)
        return self._graph.contrib_op("Gelu", value)

    def _norm(self, value: str, name: str) -> str:
        scale = self._graph.constant(self._weights.tensor(f"{name}.weight"))
        return self._graph.op("LayerNormalization", value, scale, epsilon=self._config.norm_epsilon)

    def _rope_inputs(self, theta: float) -> tuple[str, str, str]:
        """What RotaryEmbedding takes after its input: the first position, and the tables of cosines and sines."""
        head_size = self._config.dimension // self._config.heads
        angles = np.outer(np.arange(self._config.window), theta ** (-np.arange(0, head_size, 2) / head_size))
        return (
            self._graph.integers(0),
            self._graph.constant(np.cos(angles).astype(np.float32)),
            self._graph.constant(np.sin(angles).astype(np.float32)),
        )


class _Int8Graph(_ModernBertGraph):
    """The same in 8-bit integers. The hidden state is kept rotated, or its outliers would use up all eight bits."""

    def __init__(self, config: ModernBertConfig, weights: Tensors) -> None:
        super().__init__(config, weights)
        self._rotation = int8.spreading_rotation(config.dimension)

    def _enter(self, hidden: str) -> str:
        return self._graph.linear(hidden, self._rotation.T)

    def _leave(self, hidden: str) -> str:
        return self._graph.linear(hidden, self._rotation)

    def _read(self, hidden: str, norm: str | None, name: str, parts: int) -> list[str]:
        graph, weight = self._graph, self._weights.tensor(f"{name}.weight")
        if not norm:
            return [int8.of_any_values(graph, hidden, part) for part in np.split(weight @ self._rotation, parts)]
        # The norm's scale belongs to the unrotated state, so it moves into the weights.
        weight = (weight * self._weights.tensor(f"{norm}.weight")) @ self._rotation
        no_scale = graph.constant(np.ones(self._config.dimension, np.float32))
        normed = graph.op("LayerNormalization", hidden, no_scale, epsilon=self._config.norm_epsilon)
        return int8.of_normal_values(graph, normed, np.split(weight, parts))

    def _write(self, value: str, name: str) -> str:
        product = int8.of_any_values if ".mlp." in name else int8.of_even_values
        return product(self._graph, value, self._rotation.T @ self._weights.tensor(f"{name}.weight"))


class OnnxEncoder:
    """Turns texts that fit the window into vectors."""

    def __init__(self, name: str) -> None:
        folder = fetch_checkpoint(name, REQUIRED_FILES, OPTIONAL_FILES)
        self._config = ModernBertConfig.read(folder)
        require_files(folder, REQUIRED_FILES)
        self.dimension = self._config.dimension
        self.window = self._config.window
        self._weights = Tensors(folder / "model.safetensors")
        # What rounding costs was measured for the default model only.
        self._is_int8 = name == DEFAULT_MODEL and int8.has_fast_int8()
        self._long_runs = threading.Semaphore(_LONG_RUNS_AT_ONCE)
        recipe = f"{GRAPH_VERSION} {self._config}{' in int8' if self._is_int8 else ''}"
        # Each step needs much more memory than it keeps. Releasing it in between lowers the peak.
        graph = cached_file(self._weights.path, recipe, ".onnx", self._build_graph)
        release_freed_memory()
        self._tokenize = load_tokenizer(folder / "tokenizer.json")
        release_freed_memory()
        self._session = OnnxSession(graph, threads=1 if self._is_int8 else None)
        release_freed_memory()

    def count_tokens(self, text: str, role: Role) -> int:
        return len(self._token_ids(text, role))

    def encode(self, texts: Sequence[str], role: Role) -> Vectors:
        sequences = [self._token_ids(text, role) for text in texts]
        lengths = [len(ids) for ids in sequences]
        vectors = np.empty((len(texts), self.dimension), np.float32)
        if self._is_int8:
            self._run_each(sequences, vectors)
        else:
            for batch in batches_by_length(lengths, _TOKENS_PER_RUN):
                vectors[batch] = self._run([sequences[index] for index in batch])
        if sum(lengths) > _TOKENS_PER_RUN:  # Less leaves too little behind to be worth a query's time.
            release_freed_memory()
        return vectors

    def _build_graph(self) -> bytes:
        return (_Int8Graph if self._is_int8 else _ModernBertGraph)(self._config, self._weights).build()

    def _token_ids(self, text: str, role: Role) -> list[int]:
        return self._tokenize(self._config.prompts[role] + text)

    def _run_each(self, sequences: list[list[int]], vectors: Vectors) -> None:
        """One text to a run and one run to a core. Padding shifts the last bits, which rounding would magnify."""

        def run(index: int) -> None:
            # Attention needs memory by the square of the length, so long texts take turns.
            with self._long_runs if len(sequences[index]) > _TOKENS_PER_RUN else nullcontext():
                vectors[index] = self._run([sequences[index]])[0]

        on_all_cores(run, sorted(range(len(sequences)), key=lambda index: -len(sequences[index])))

    def _run(self, sequences: list[list[int]]) -> Vectors:
        lengths = np.array([len(ids) for ids in sequences])
        positions = np.arange(lengths.max())
        is_token = positions < lengths[:, None]
        padded = np.zeros(is_token.shape, np.int64)
        padded[is_token] = np.concatenate(sequences)
        is_near = np.abs(positions[:, None] - positions) <= self._config.local_reach
        global_bias = np.where(is_token, _UNMASKED, _MASKED)[:, None, None, :].repeat(len(positions), axis=2)
        inputs = {
            "token_vectors": self._weights.rows("embeddings.tok_embeddings.weight", padded),
            "global_bias": global_bias,
            "local_bias": np.where(is_near, global_bias, _MASKED),
        }
        return self._session.run(inputs)[:, 0]
