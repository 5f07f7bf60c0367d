"""Finds a model's files in a folder, in the hub's cache or by downloading them, and reads its weights."""

import json
import math
import mmap
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memsvc.config import DEFAULT_MODEL
from memsvc.errors import ModelError

# The commits that memsvc was measured with. A model's owner can change what its main branch holds.
REVISIONS = {
    DEFAULT_MODEL: "d0638e6c9b1f30388df3fd3187951b547c422883",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1": "1427fd652930e4ba29e8149678df786c240d8825",
}

_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}


def local_folder(model: str) -> Path | None:
    """The folder that `model` means, whether or not it exists; None for a hub name.

    A bare name is never a folder, or one in the current directory could pose as a model from the hub.
    """
    path = Path(model)
    try:
        if path.is_absolute() or model.startswith((".", "~")):
            return path.expanduser().resolve()
    except (OSError, RuntimeError) as error:
        raise ModelError(f"Cannot find the model folder {model}: {error}. Correct the path.") from error
    return None


def fetch_checkpoint(name: str, required: Sequence[str], optional: Sequence[str] = ()) -> Path:
    """The folder of a hub name or an absolute path. The network is used only if a required file is not cached."""
    if Path(name).is_absolute():
        return Path(name)
    cached = _cached_snapshot(name, REVISIONS.get(name))
    if cached and has_files(cached, required):
        return cached
    print(f"Downloading the model {name}. This is needed only once.", file=sys.stderr)
    try:
        return _download(name, [*required, *optional])
    except ModelError:
        # A machine without a network goes on with the commit that it has.
        if name in REVISIONS and (other := _cached_snapshot(name, None)) and has_files(other, required):
            print(f"That failed, so the cached commit {other.name[:8]} is used.", file=sys.stderr)
            return other
        raise


def fetch_settings(name: str, files: Sequence[str]) -> Path:
    """A folder with those of these small files that the model has. Any cached copy with weights will do."""
    if Path(name).is_absolute():
        return Path(name)
    return cached_with_weights(name) or _download(name, list(files))


def cached_with_weights(name: str) -> Path | None:
    cached = _cached_snapshot(name, REVISIONS.get(name))
    weights = (file for file in cached.rglob("*") if file.suffix in (".safetensors", ".bin")) if cached else ()
    return cached if any(file.is_file() for file in weights) else None


def require_files(folder: Path, files: Sequence[str]) -> None:
    if missing := [file for file in files if not (folder / file).is_file()]:
        raise ModelError(f"The model in {folder} lacks {', '.join(missing)}. Download it again, or choose another.")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise ModelError(f"Cannot read {path}: {error}. Download the model again.") from error


def has_files(folder: Path, files: Sequence[str]) -> bool:
    return all((folder / file).is_file() for file in files)


def _cached_snapshot(name: str, commit: str | None) -> Path | None:
    # The cache's layout is documented. Reading it here saves importing the hub's HTTP client.
    from huggingface_hub import constants

    repository = Path(constants.HF_HUB_CACHE) / f"models--{name.replace('/', '--')}"
    try:
        commit = commit or (repository / "refs" / "main").read_text(encoding="ascii").strip()
    except (OSError, ValueError):
        return None
    return repository / "snapshots" / commit


def _download(name: str, files: list[str]) -> Path:
    from huggingface_hub import constants, snapshot_download

    try:
        return Path(snapshot_download(name, revision=REVISIONS.get(name), allow_patterns=files))
    except Exception as error:  # The hub client lets the errors of its HTTP library through.
        raise ModelError(
            f"Cannot download the model {name}: {error}\n"
            f"Check its name, the network, and that {constants.HF_HUB_CACHE} is writable and has room. "
            "To work offline, set the model to a folder that holds a copy."
        ) from error


class Tensors:
    """Reads the tensors of a memory-mapped safetensors file as float32. NumPy has no bfloat16 of its own."""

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
