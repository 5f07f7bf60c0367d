"""Finds a model's files: in a folder, in the hub's cache, or by downloading them."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from memsvc.errors import ModelError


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
    cached = _cached_snapshot(name)
    if cached and all((cached / file).is_file() for file in required):
        return cached
    print(f"Downloading the model {name}. This is needed only once.", file=sys.stderr)
    return _download(name, [*required, *optional])


def fetch_settings(name: str, files: Sequence[str]) -> Path:
    """A folder with those of these small files that the model has. Any cached copy with weights will do."""
    if Path(name).is_absolute():
        return Path(name)
    cached = _cached_snapshot(name)
    if cached and any(file.suffix in (".safetensors", ".bin") for file in cached.rglob("*")):
        return cached
    return _download(name, list(files))


def require_files(folder: Path, files: Sequence[str]) -> None:
    if missing := [file for file in files if not (folder / file).is_file()]:
        raise ModelError(f"The model in {folder} lacks {', '.join(missing)}. Download it again, or choose another.")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise ModelError(f"Cannot read {path}: {error}. Download the model again.") from error


def _cached_snapshot(name: str) -> Path | None:
    # The cache's layout is documented. Reading it here saves importing the hub's HTTP client.
    from huggingface_hub import constants

    repository = Path(constants.HF_HUB_CACHE) / f"models--{name.replace('/', '--')}"
    try:
        commit = (repository / "refs" / "main").read_text(encoding="ascii").strip()
    except (OSError, ValueError):
        return None
    return repository / "snapshots" / commit


def _download(name: str, files: list[str]) -> Path:
    from huggingface_hub import constants, snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=files))
    except Exception as error:  # The hub client lets the errors of its HTTP library through.
        raise ModelError(
            f"Cannot download the model {name}: {error}\n"
            f"Check its name, the network, and that {constants.HF_HUB_CACHE} is writable and has room. "
            "To work offline, set the model to a folder that holds a copy."
        ) from error
