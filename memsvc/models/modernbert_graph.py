"""ModernBERT as an ONNX graph, from token vectors to the vector of the first position.

Raise GRAPH_VERSION in onnx_encoder.py with every change here, or cached graphs stay in use.
"""

import numpy as np

from memsvc.models.graph_builder import GraphBuilder
from memsvc.models.modernbert_config import ModernBertConfig
from memsvc.models.weights import Tensors


def build_graph(config: ModernBertConfig, weights: Tensors) -> bytes:
    return _ModernBertGraph(config, weights).build()


class _ModernBertGraph:
    def __init__(self, config: ModernBertConfig, weights: Tensors) -> None:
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

        hidden = self._norm(tokens, "embeddings.norm")
        for layer, is_local in enumerate(config.layer_is_local):
            bias, rope = (local_bias, local_rope) if is_local else (global_bias, global_rope)
            hidden = self._add_attention(hidden, layer, bias, rope)
            hidden = self._add_mlp(hidden, layer)
        return graph.serialize(self._norm(hidden, "final_norm"), ["batch", 1, config.dimension])

    def _add_attention(self, hidden: str, layer: int, bias: str, rope: tuple[str, str, str]) -> str:
        graph = self._graph
        # The first layer's input has just been normalised.
        attended = asking = self._norm(hidden, f"layers.{layer}.attn_norm") if layer else hidden
        if layer == len(self._config.layer_is_local) - 1:
            # Only the first position is pooled, so the others need no query and no MLP.
            hidden = graph.first_position(hidden, axis=1)
            asking = graph.first_position(asking, axis=1)
            bias = graph.first_position(bias, axis=2)
        query, key, value = np.split(self._weights.tensor(f"layers.{layer}.attn.Wqkv.weight"), 3)
        mixed = graph.contrib_op(
            "MultiHeadAttention",
            graph.contrib_op("RotaryEmbedding", graph.linear(asking, query), *rope),
            graph.contrib_op("RotaryEmbedding", graph.linear(attended, key), *rope),
            graph.linear(attended, value),
            "",  # No projection bias.
            "",  # No padding mask: the attention bias covers padding.
            bias,
            num_heads=self._config.heads,
        )
        return graph.op("Add", hidden, graph.linear(mixed, self._weights.tensor(f"layers.{layer}.attn.Wo.weight")))

    def _add_mlp(self, hidden: str, layer: int) -> str:
        graph = self._graph
        normed = self._norm(hidden, f"layers.{layer}.mlp_norm")
        signal, gate = np.split(self._weights.tensor(f"layers.{layer}.mlp.Wi.weight"), 2)
        gated = graph.op("Mul", self._activate(graph.linear(normed, signal)), graph.linear(normed, gate))
        return graph.op("Add", hidden, graph.linear(gated, self._weights.tensor(f"layers.{layer}.mlp.Wo.weight")))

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
