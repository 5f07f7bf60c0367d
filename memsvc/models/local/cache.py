"""Keeps what is built from a model's files on disk, so that each is built once."""

import hashlib
import os
import zlib
from collections.abc import Callable
from pathlib import Path

from memsvc.errors import ModelError

_LOCK_TIMEOUT_SECONDS = 300


def cached_file(source: Path, recipe: str, suffix: str, build: Callable[[], bytes]) -> Path:
    """An intact file built from `source`. `recipe` holds all else that shapes it, such as its version.

    A file's name ends in its checksum, because a graph with damaged weights would load and give wrong vectors.
    """
    folder = _cache_folder()
    stat = source.stat()
    slot = _digest(f"{source.resolve()} {recipe}")
    stem = f"{slot}-{_digest(f'{stat.st_size} {stat.st_mtime_ns}')}"
    try:
        if file := _find_intact(folder, stem, suffix):
            return file
        from filelock import FileLock  # Slow to import, and needed only once.

        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / f"{slot}.lock", timeout=_LOCK_TIMEOUT_SECONDS):
            if file := _find_intact(folder, stem, suffix):
                return file
            for damaged_or_outdated in folder.glob(f"{slot}-*"):
                damaged_or_outdated.unlink()
            return _store(folder, stem, suffix, build())
    except OSError as error:
        raise ModelError(
            f"Cannot keep the model's prepared files in {folder}: {error}. "
            "Make room there, or set XDG_CACHE_HOME to a writable folder."
        ) from error


def _cache_folder() -> Path:
    configured = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (configured if configured.is_absolute() else Path.home() / ".cache") / "memsvc"


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


def _find_intact(folder: Path, stem: str, suffix: str) -> Path | None:
    for path in folder.glob(f"{stem}-*{suffix}"):
        checksum = 0
        try:
            with path.open("rb") as file:
                while block := file.read(1 << 20):
                    checksum = zlib.crc32(block, checksum)
        except FileNotFoundError:  # Another process found it damaged first.
            continue
        if path.name == _file_name(stem, suffix, checksum):
            return path
    return None


def _store(folder: Path, stem: str, suffix: str, content: bytes) -> Path:
    partial = folder / f"{stem}.partial"
    try:
        partial.write_bytes(content)
        return partial.replace(folder / _file_name(stem, suffix, zlib.crc32(content)))
    finally:
        partial.unlink(missing_ok=True)


def _file_name(stem: str, suffix: str, checksum: int) -> str:
    return f"{stem}-{checksum:08x}{suffix}"
