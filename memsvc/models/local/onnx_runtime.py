"""Runs ONNX graphs on the CPU in little memory, and keeps built graphs on disk so that each is built once."""

import ctypes
import hashlib
import os
import sys
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from memsvc.errors import ModelError
from memsvc.models.local.at_exit import finished_before_exit

_MAX_THREADS = 8

_LOCK_TIMEOUT_SECONDS = 300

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


def cached_graph(weights: Path, recipe: str, build: Callable[[], bytes]) -> Path:
    """An intact graph for these weights. `recipe` holds all else that shapes it, such as its version.

    A graph's name ends in its checksum, because one with damaged weights would load and give wrong vectors.
    """
    folder = _cache_folder()
    stat = weights.stat()
    slot = _digest(f"{weights.resolve()} {recipe}")
    stem = f"{slot}-{_digest(f'{stat.st_size} {stat.st_mtime_ns}')}"
    try:
        if graph := _find_intact(folder, stem):
            return graph
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / f"{slot}.lock", timeout=_LOCK_TIMEOUT_SECONDS):
            if graph := _find_intact(folder, stem):
                return graph
            for damaged_or_outdated in folder.glob(f"{slot}-*"):
                damaged_or_outdated.unlink()
            return _store(folder, stem, build())
    except OSError as error:
        raise ModelError(
            f"Cannot keep the model's graph in {folder}: {error}. "
            "Make room there, or set XDG_CACHE_HOME to a writable folder."
        ) from error


def _cache_folder() -> Path:
    configured = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (configured if configured.is_absolute() else Path.home() / ".cache") / "memsvc"


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


def _find_intact(folder: Path, stem: str) -> Path | None:
    for graph in folder.glob(f"{stem}-*.onnx"):
        checksum = 0
        try:
            with graph.open("rb") as file:
                while block := file.read(1 << 20):
                    checksum = zlib.crc32(block, checksum)
        except FileNotFoundError:  # Another process found it damaged first.
            continue
        if graph.name == _file_name(stem, checksum):
            return graph
    return None


def _store(folder: Path, stem: str, content: bytes) -> Path:
    partial = folder / f"{stem}.partial"
    try:
        partial.write_bytes(content)
        return partial.replace(folder / _file_name(stem, zlib.crc32(content)))
    finally:
        partial.unlink(missing_ok=True)


def _file_name(stem: str, checksum: int) -> str:
    return f"{stem}-{checksum:08x}.onnx"


def release_freed_memory() -> None:
    """Without this, glibc keeps the hundreds of megabytes that loading a model needs for a moment."""
    if _malloc_trim is not None:
        _malloc_trim(0)
