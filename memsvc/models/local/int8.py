"""Matrix products in 8-bit integers, for an ONNX graph. No token's rounding depends on another token."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from memsvc.models.local.graph_builder import GraphBuilder

Weight = NDArray[np.float32]  # Outputs by inputs.

_STEPS = 127
_ZERO = np.array(128, np.uint8)
_NORMAL_LIMIT = 4  # Standard deviations.
_BLOCK = 64


def has_fast_int8() -> bool:
    """Without VNNI these products gain little, and their 16-bit sums overflow."""
    try:
        from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]
    except ImportError:  # NumPy has no public name for it.
        return False
    return bool(__cpu_features__.get("AVX512VNNI"))


def spreading_rotation(size: int) -> Weight:
    """Spreads a vector's few large values over all its places. It keeps means and lengths, so layer norms allow it."""
    random = np.random.default_rng(0).standard_normal((2, size, size))
    random[:, :, 0] = 1
    first, second = (basis * np.sign(basis[0, 0]) for basis in np.linalg.qr(random).Q)
    return np.asarray(first @ second.T, np.float32)


def of_normal_values(graph: "GraphBuilder", value: str, weights: Sequence[Weight]) -> list[str]:
    """For values that were rotated and normalised, so that one fixed scale suits them all."""
    return _products(graph, value, _NORMAL_LIMIT, weights)


def of_even_values(graph: "GraphBuilder", value: str, weight: Weight) -> str:
    """For values of any size with no far outliers: each token gets its own scale."""
    largest = graph.op("ReduceMax", graph.op("Abs", value), axes=[-1])
    largest = graph.op("Max", largest, graph.constant(np.array(1e-9, np.float32)))
    (product,) = _products(graph, graph.op("Div", value, largest), 1, [weight])
    return graph.op("Mul", product, largest)


def of_any_values(graph: "GraphBuilder", value: str, weight: Weight) -> str:
    """The slowest kind: each block of a token's values gets its own scale."""
    outputs, inputs = weight.shape
    rounded, scales = _rounded(weight.reshape(outputs, -1, _BLOCK))
    constants = graph.constant((rounded + _ZERO).astype(np.uint8)), graph.constant(scales)
    return graph.contrib_op(
        "MatMulNBits", value, *constants, K=inputs, N=outputs, bits=8, block_size=_BLOCK, accuracy_level=4
    )


def _products(graph: "GraphBuilder", value: str, limit: float, weights: Sequence[Weight]) -> list[str]:
    step, zero = graph.constant(np.array(limit / _STEPS, np.float32)), graph.constant(_ZERO)
    integers = graph.op("QuantizeLinear", value, step, zero)
    products = []
    for rounded, scales in map(_rounded, weights):
        matrix = graph.constant(rounded.T.astype(np.int8))
        products.append(graph.contrib_op("MatMulIntegerToFloat", integers, matrix, step, graph.constant(scales), zero))
    return products


def _rounded(weight: Weight) -> tuple[Weight, Weight]:
    """Whole numbers up to 127 in size, and the scale of each run along the last axis."""
    scales = np.maximum(np.abs(weight).max(axis=-1, keepdims=True), 1e-12) / _STEPS
    return np.rint(weight / scales), scales.ravel()
