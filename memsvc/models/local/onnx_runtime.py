"""Runs ONNX graphs on the CPU in little memory."""

import ctypes
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memsvc.models.local.at_exit import finished_before_exit

_MAX_THREADS = 8

_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


class OnnxSession:
    """A loaded graph with one output. Several threads may run it at once."""

    @finished_before_exit()
    def __init__(self, graph: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3  # Errors only.
        # By default it counts the machine's cores, even those that this process may not use.
        options.intra_op_num_threads = min(_usable_cores(), _MAX_THREADS)
        # Threads that spin while they wait take cores from the NumPy work that follows a run.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Both would hold on to the memory of the largest run so far.
        options.enable_cpu_mem_arena = False
        options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(str(graph), options, providers=["CPUExecutionProvider"])

    @finished_before_exit()
    def run(self, inputs: Mapping[str, NDArray[Any]]) -> NDArray[np.float32]:
        output: NDArray[np.float32] = self._session.run(None, inputs)[0]
        return output


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def release_freed_memory() -> None:
    """Without this, glibc keeps the hundreds of megabytes that loading a model needs for a moment."""
    if _malloc_trim is not None:
        _malloc_trim(0)
