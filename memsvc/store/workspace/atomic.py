"""Changing a file's bytes so that neither a crash nor someone else's save loses any."""

import os
import stat
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, TypeVar

_T = TypeVar("_T")

DRAFT_SUFFIX = ".memsvc-draft"
_ATTEMPTS = 50
_BINARY = getattr(os, "O_BINARY", 0)
_READERS_BLOCK_RENAMES = os.name == "nt"
_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1.0)


def despite_readers(rename: Callable[[], _T]) -> _T:
    """Windows refuses to rename or replace a file while an editor, a virus scanner or a search has it open."""
    for pause in _PAUSES if _READERS_BLOCK_RENAMES else ():
        with suppress(PermissionError):
            return rename()
        time.sleep(pause)
    return rename()


def rewrite_file(file: Path, edit: Callable[[bytes], bytes]) -> bool:
    """If someone saves the file meanwhile, theirs is edited. False if it never comes to rest."""
    for _ in range(_ATTEMPTS):
        before = read_bytes(file)
        # The comparison is repeated with the rename, since whoever holds the file may be saving it.
        if (after := edit(before)) == before or despite_readers(partial(_replace, file, before, after)):
            return True
    return False


def put_file(file: Path, data: bytes) -> None:
    """For a private file that nobody edits. Of two writers the later wins."""
    draft = file.with_name(f".{os.urandom(4).hex()}{DRAFT_SUFFIX}")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY, 0o600), "wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        despite_readers(partial(draft.replace, file))
        sync_folder(file.parent)
    finally:
        draft.unlink(missing_ok=True)


def read_bytes(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except FileNotFoundError:
        return b""


def first_and_last(file: Path) -> tuple[bytes, bytes]:
    with suppress(FileNotFoundError), file.open("rb") as stream:
        if head := stream.read(2):
            stream.seek(-1, os.SEEK_END)
            return head, stream.read(1)
    return b"", b""


def append_bytes(file: Path, data: bytes, *, is_synced: bool = True) -> None:
    is_new = not file.exists()
    descriptor = os.open(file, os.O_WRONLY | os.O_APPEND | os.O_CREAT | _BINARY, 0o666)
    try:
        if (written := os.write(descriptor, data)) < len(data):
            # Take back the half line, unless someone has written after it.
            if (end := os.lseek(descriptor, 0, os.SEEK_CUR)) == os.fstat(descriptor).st_size:
                os.ftruncate(descriptor, end - written)
            raise OSError("no space is left on the disk")
        if is_synced:
            os.fsync(descriptor)
    finally:
        os.close(descriptor)
    if is_new:
        sync_folder(file.parent)


def _replace(file: Path, before: bytes, after: bytes) -> bool:
    """Put `after` in the file's place if it still holds `before`."""
    draft = file.with_name(f".{file.name}{DRAFT_SUFFIX}")
    draft.unlink(missing_ok=True)
    try:
        with draft.open("xb") as stream:
            with suppress(FileNotFoundError):
                draft.chmod(stat.S_IMODE(file.stat().st_mode))
            stream.write(after)
            stream.flush()
            os.fsync(stream.fileno())
        try:
            old = file.open("rb", buffering=0)
        except FileNotFoundError:
            if not before:
                draft.replace(file)
                sync_folder(file.parent)
            return not before
        with old:
            if old.read() != before or not os.path.samestat(os.fstat(old.fileno()), file.stat()):
                return False
            if os.name == "nt":  # Windows cannot replace an open file.
                old.close()
            draft.replace(file)
            sync_folder(file.parent)
            return old.closed or _carry_over(old, before, file)
    finally:
        draft.unlink(missing_ok=True)


def _carry_over(old: BinaryIO, before: bytes, file: Path) -> bool:
    """A program that opened the file just before the rename writes to the old one. Its words must not go with it."""
    old.seek(0)
    late = old.read()
    if late.startswith(before):
        if late != before:
            append_bytes(file, late[len(before) :])
        return True
    _replace(file, read_bytes(file), late)
    return False


def sync_folder(folder: Path) -> None:
    if os.name != "nt":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
