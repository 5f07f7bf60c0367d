"""A block of vectors at one byte for each number, which is a quarter of the size and faster to scan."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memsvc.models.embedder import Vectors
from memsvc.store.index.protocol import Floats

# NumPy has no fast product of bytes. This is the ONNX model `c = MatMulInteger(uint8 a, int8 b)`, written out because
# the library that builds one takes tens of megabytes to import.
PRODUCT_MODEL = (
    b'\x08\x08:>\n\x18\n\x01a\n\x01b\x12\x01c"\rMatMulInteger\x12\x01g'
    b"Z\t\n\x01a\x12\x04\n\x02\x08\x02Z\t\n\x01b\x12\x04\n\x02\x08\x03b\t\n\x01c\x12\x04\n\x02\x08\x06B\x02\x10\r"
)
_STORED_STEPS = 127
_QUERY_STEPS = 63  # With more, a CPU without VNNI would overflow as it adds two products in 16 bits.


@cache
def _product() -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.enable_cpu_mem_arena = 1, False
    return onnxruntime.InferenceSession(PRODUCT_MODEL, options, providers=["CPUExecutionProvider"])


class PackedVectors:
    """Only each vector's difference from the block's mean is rounded, since a model's vectors have much in common."""

    def __init__(self, rows: Vectors) -> None:
        self._mean = rows.mean(axis=0)
        self._with_mean = np.vecdot(rows, self._mean) - self._mean @ self._mean
        self._bytes = np.empty(rows.shape[::-1], np.int8)  # A vector is a column, which is what the fast product needs.
        self._steps = np.empty(len(rows), np.float32)
        for start in range(0, len(rows), 250):  # A few at a time stay in the CPU's cache.
            part = slice(start, start + 250)
            rounded, self._steps[part] = _rounded(rows[part] - self._mean, _STORED_STEPS)
            self._bytes[:, part] = rounded.astype(np.int8).T
        self._offsets = _QUERY_STEPS * self._bytes.sum(axis=0, dtype=np.int32)

    def dots(self, vector: Vectors) -> Floats:
        rounded, step = _rounded(vector - self._mean, _QUERY_STEPS)
        [[products]] = _product().run(None, {"a": (rounded + _QUERY_STEPS).astype(np.uint8)[None], "b": self._bytes})
        dots: Floats = (products - self._offsets).astype(np.float32) * self._steps * step + self._with_mean
        dots += self._mean @ vector
        return dots

    def rows(self, numbers: NDArray[np.intp]) -> Vectors:
        rows: Vectors = self._bytes.take(numbers, axis=1).T.astype(np.float32, order="C")
        rows *= self._steps[numbers, None]
        rows += self._mean
        return rows


def _rounded(vectors: Vectors, steps: int) -> tuple[Vectors, Floats]:
    """As whole numbers of at most `steps`, with the size of each vector's step."""
    step = np.maximum(np.abs(vectors).max(axis=-1), np.float32(1e-12)) / steps
    return np.rint(vectors / step[..., None]), step
