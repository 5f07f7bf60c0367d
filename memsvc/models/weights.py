"""Reads a safetensors file with NumPy alone, which has no bfloat16 of its own."""

import json
import math
import mmap
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memsvc.errors import ModelError

_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}


class Tensors:
    """The tensors of a memory-mapped file, copied out as float32."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with path.open("rb") as file:
                self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            self._data_start = 8 + int.from_bytes(self._map[:8], "little")
            self._require_length(self._data_start)
            self._tensors = json.loads(self._map[8 : self._data_start])
            self._tensors.pop("__metadata__", None)
            self._require_length(self._data_start + max(entry["data_offsets"][1] for entry in self._tensors.values()))
        except (OSError, ValueError, KeyError) as error:
            raise ModelError(
                f"Cannot read the weights in {path}: {error}. Delete {path.resolve()} and download the model again."
            ) from error

    def tensor(self, name: str) -> NDArray[np.float32]:
        return self._copy(self._view(name))

    def rows(self, name: str, indices: NDArray[np.int64]) -> NDArray[np.float32]:
        """Some rows of a table that is too large to hold in memory."""
        return self._copy(self._view(name)[indices])

    def _require_length(self, length: int) -> None:
        if length > len(self._map):
            raise ValueError("the file is damaged or incomplete")

    def _view(self, name: str) -> NDArray[Any]:
        entry = self._tensors.get(name)
        if entry is None or entry["dtype"] not in _STORED_AS:
            raise ModelError(f"{self.path} has no floating-point tensor {name}. Use the st back end for this model.")
        offset = self._data_start + entry["data_offsets"][0]
        flat = np.frombuffer(self._map, _STORED_AS[entry["dtype"]], math.prod(entry["shape"]), offset)
        return flat.reshape(entry["shape"])

    def _copy(self, stored: NDArray[Any]) -> NDArray[np.float32]:
        # A bfloat16 is the upper half of a float32.
        is_bfloat16 = stored.dtype.kind == "u"
        values = (stored.astype(np.uint32) << 16).view(np.float32) if is_bfloat16 else stored.astype(np.float32)
        # Pages once touched would count as our memory for good. They stay in the system's file cache.
        if hasattr(mmap, "MADV_DONTNEED"):
            self._map.madvise(mmap.MADV_DONTNEED)
        return values
