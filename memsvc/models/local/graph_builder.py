"""A short way to write an ONNX graph, for any architecture."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

_CONTRIB = "com.microsoft"

Shape = Sequence[int | str]


class GraphBuilder:
    """Each method adds to the graph and returns the name of the new value."""

    def __init__(self) -> None:
        self._model = helper.make_model(
            helper.make_graph([], "memsvc", [], []),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB, 1)],
            ir_version=8,  # The default of a new onnx is often more than ONNX Runtime accepts.
        )
        self._graph = self._model.graph

    def input(self, name: str, shape: Shape) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))
        return name

    def constant(self, values: NDArray[Any]) -> str:
        name = f"constant{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(values, name))
        return name

    def integers(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"{kind}{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def contrib_op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        """One of ONNX Runtime's own fused operators."""
        return self.op(kind, *inputs, domain=_CONTRIB, **attributes)

    def linear(self, value: str, weight: NDArray[np.float32]) -> str:
        """`weight` is laid out as PyTorch stores it: outputs by inputs."""
        return self.op("MatMul", value, self.constant(weight.T))

    def first_position(self, value: str, axis: int) -> str:
        return self.op("Slice", value, self.integers(0), self.integers(1), self.integers(axis))

    def serialize(self, output: str, shape: Shape) -> bytes:
        self._graph.output.append(helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, shape))
        content: bytes = self._model.SerializeToString()
        return content
