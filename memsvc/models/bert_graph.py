"""A BERT cross-encoder as an ONNX graph, from summed token, position and segment vectors to a logit.

Raise GRAPH_VERSION in cross_encoder.py with every change here, or cached graphs stay in use.
"""

from memsvc.models.bert_config import BertConfig
from memsvc.models.graph_builder import GraphBuilder
from memsvc.models.weights import Tensors


def build_graph(config: BertConfig, weights: Tensors) -> bytes:
    return _BertGraph(config, weights).build()


class _BertGraph:
    def __init__(self, config: BertConfig, weights: Tensors) -> None:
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
            asking = hidden
            if layer == config.layers - 1:
                # Only the first position is scored, so the others need no query and no MLP.
                asking = graph.first_position(hidden, axis=1)
                bias = graph.first_position(bias, axis=2)
            hidden = self._add_attention(asking, hidden, bias, f"{name}.attention")
            expanded = graph.contrib_op("Gelu", self._dense(hidden, f"{name}.intermediate.dense"))
            hidden = self._add_residual(hidden, expanded, f"{name}.output")
        pooled = graph.op("Tanh", self._dense(hidden, config.head[0]))
        return graph.serialize(self._dense(pooled, config.head[1]), ["batch", 1, 1])

    def _add_attention(self, asking: str, attended: str, bias: str, name: str) -> str:
        mixed = self._graph.contrib_op(
            "MultiHeadAttention",
            self._dense(asking, f"{name}.self.query"),
            self._dense(attended, f"{name}.self.key"),
            self._dense(attended, f"{name}.self.value"),
            "",  # The projections have their biases already.
            "",  # No padding mask: the attention bias covers padding.
            bias,
            num_heads=self._config.heads,
        )
        return self._add_residual(asking, mixed, f"{name}.output")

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
