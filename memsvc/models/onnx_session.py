"""Runs an ONNX graph on the CPU, sparing memory and leaving the cores free afterwards."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MAX_THREADS = 8


class OnnxSession:
    """A loaded graph with one output. Several threads may run it at once."""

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

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> NDArray[np.float32]:
        output: NDArray[np.float32] = self._session.run(None, inputs)[0]
        return output


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
