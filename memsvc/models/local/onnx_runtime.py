"""Runs ONNX graphs on the CPU in little memory."""

import ctypes
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memsvc.models.local.at_exit import finished_before_exit

_MAX_THREADS = 8
_M_ARENA_MAX = -8

_libc = ctypes.CDLL(None) if sys.platform == "linux" else None
_is_glibc = hasattr(_libc, "malloc_trim")


class OnnxSession:
    """A loaded graph with one output. Several threads may run it at once."""

    @finished_before_exit()
    def __init__(self, graph: Path, threads: int | None = None) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3  # Errors only.
        options.intra_op_num_threads = threads or _usable_cores()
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


def on_all_cores(run: Callable[[int], None], jobs: Sequence[int]) -> None:
    """Does the jobs in this thread and a few more. A pool's threads would hold up the exit until all were done."""
    waiting = deque(jobs)
    errors: list[BaseException] = []

    def work() -> None:
        while not errors:
            try:
                job = waiting.popleft()
            except IndexError:
                return
            try:
                run(job)
            except BaseException as error:
                errors.append(error)

    others = [threading.Thread(target=work) for _ in range(min(_usable_cores(), len(jobs)) - 1)]
    for thread in others:
        thread.start()
    work()
    for thread in others:
        thread.join()
    if errors:
        raise errors[0]


def _usable_cores() -> int:
    """ONNX Runtime would count the machine's cores, even those that this process may not use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MAX_THREADS)


def release_freed_memory() -> None:
    """Without this, glibc keeps the hundreds of megabytes that loading a model needs for a moment."""
    if _libc and _is_glibc:
        _libc.malloc_trim(0)


def share_freed_memory() -> None:
    """Without this, glibc keeps up to eight heaps for each core, and each grows as a server's threads take turns."""
    if _libc and _is_glibc:
        _libc.mallopt(_M_ARENA_MAX, _usable_cores())
