"""The one writer. Every change to a workspace's files is locked, synced, and safe beside a person's own edit."""

import os
import re
import stat
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

from memsvc.config import Settings
from memsvc.errors import StorageError
from memsvc.text.encoding import Decoded, UndecodableError, decode, split_lines

DRAFT_SUFFIX = ".memsvc-draft"
_LOCK_SECONDS = 120
_ATTEMPTS = 50
_IGNORED = {
    "journal": "# Conversations, word for word. Delete this line to keep them in git.\n*\n",
    "state": "*.lock\nspool/\nreview.jsonl\nhooks.json\n",
}
_LINE_END = re.compile(r"\r*\n|\r")
_BINARY = getattr(os, "O_BINARY", 0)

Edit = Callable[[list[str]], list[str]]


class EncodingError(StorageError):
    """The file's own encoding is unknown, or cannot hold the new text."""


class Writer:
    def __init__(self, settings: Settings) -> None:
        self._root = settings.root
        self._fallback = settings.fallback_encoding
        self._threads = threading.RLock()
        self._depth = 0

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps out other threads and other memsvc processes. It may be nested."""
        with self._threads, self._among_processes() if not self._depth else nullcontext():
            self._depth += 1
            try:
                yield
            finally:
                self._depth -= 1

    def append(self, path: str, addition: Callable[[list[str]], list[str]]) -> None:
        """Add lines, chosen in view of those already there, in the file's own encoding and line ends.

        Hosts append without our lock, so this is a single O_APPEND write.
        """
        with self.locked(), self._translated(path):
            file = self._prepared(path)
            old = self._decoded(path, data := _read(file))
            if added := addition(split_lines(old.text)):
                end = _line_end(old.text)
                gap = end if old.text and not old.text.endswith(("\n", "\r")) else ""
                tail = _encoded(path, gap + "".join(line + end for line in added), old)
                self._check_readable(path, data + tail, old)
                _append(file, tail)

    def append_records(self, path: str, lines: list[str]) -> None:
        """Add lines to one of memsvc's own UTF-8 files, without reading it through."""
        with self.locked(), self._translated(path):
            file = self._prepared(path)
            head, tail = _ends(file)
            if head.startswith((b"\xff\xfe", b"\xfe\xff")):  # Saved by an editor as UTF-16.
                self.append(path, lambda _: lines)
            elif lines:
                _append(file, (b"" if tail in (b"", b"\n") else b"\n") + "\n".join([*lines, ""]).encode())

    def rewrite(self, path: str, edit: Edit) -> None:
        """Replace a file with an edit of its lines. If a person saves it meanwhile, theirs is edited."""
        with self.locked(), self._translated(path):
            file = self._prepared(path)
            for _ in range(_ATTEMPTS):
                before = _read(file)
                after = self._edited(path, before, edit)
                if after == before or _replace(file, before, after):
                    return
        raise StorageError(f"{path} keeps changing, so it was left as it is; try again when it is at rest")

    def move(self, path: str, target: str) -> bool:
        """Rename a file or folder, unless the target exists."""
        with self.locked(), self._translated(target):
            source, destination = self._prepared(path), self._prepared(target)
            if os.path.lexists(destination):
                return False
            source.rename(destination)
            _sync_folder(destination.parent)
            _sync_folder(source.parent)
            return True

    def remove(self, path: str) -> None:
        with self.locked(), self._translated(path):
            file = self._prepared(path)
            file.unlink(missing_ok=True)
            _sync_folder(file.parent)

    @contextmanager
    def _among_processes(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        with self._translated("state"):
            lock = FileLock(self._prepared("state/write.lock"), timeout=_LOCK_SECONDS)
            try:
                lock.acquire(poll_interval=0.005)
            except Timeout:
                raise StorageError("another memsvc process has been writing for minutes; stop it and retry") from None
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def _translated(self, path: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StorageError(
                f"cannot write {path}: {error.strerror or error}. Free some space or make it writable, then try again"
            ) from error

    def _prepared(self, path: str) -> Path:
        file = self._root / path
        if os.path.realpath(file) != str(file) or not file.is_relative_to(self._root):
            raise StorageError(f"{path} is behind a symbolic link, and memsvc writes through none; make it a real file")
        if not file.parent.is_dir():
            top = path.partition("/")[0]
            is_new = not (self._root / top).exists()
            file.parent.mkdir(parents=True, exist_ok=True)
            if top in _IGNORED and (is_new or top == "state") and not (self._root / top / ".gitignore").exists():
                (self._root / top / ".gitignore").write_text(_IGNORED[top])
            for folder in file.parent.relative_to(self._root).parents:
                _sync_folder(self._root / folder)
        return file

    def _decoded(self, path: str, data: bytes) -> Decoded:
        try:
            return decode(data, self._fallback)
        except UndecodableError as error:
            raise EncodingError(f"cannot write {path}: {error}") from error

    def _edited(self, path: str, data: bytes, edit: Edit) -> bytes:
        old = self._decoded(path, data)
        # Stray bytes in lines that the edit leaves alone go back as they came.
        text = data[len(old.mark) :].decode(old.encoding, _lenient(old))
        lines = split_lines(text)
        if (edited := edit(list(lines))) == lines:
            return data
        end = _line_end(text)
        own_end = dict(zip(lines, _LINE_END.findall(text), strict=False))
        new = old.mark + _encoded(path, "".join(line + ((line and own_end.get(line)) or end) for line in edited), old)
        if not new.isascii():
            self._check_readable(path, new, old)
        return new

    def _check_readable(self, path: str, data: bytes, old: Decoded) -> None:
        """An encoding without a mark is told by its letters, so new letters could make the whole file unreadable."""
        if old.mark or old.encoding == "utf-8":
            return
        with suppress(UndecodableError):
            if decode(data, self._fallback).encoding == old.encoding:
                return
        raise EncodingError(f"{path} is in {old.encoding}, which this text would make unreadable; save it as UTF-8")


def _lenient(like: Decoded) -> str:
    return "surrogateescape" if like.encoding == "utf-8" else "replace"


def _line_end(text: str) -> str:
    return match[0] if (match := _LINE_END.search(text)) else "\n"


def _encoded(path: str, text: str, like: Decoded) -> bytes:
    try:
        return text.encode(like.encoding, "surrogateescape" if like.encoding == "utf-8" else "strict")
    except UnicodeEncodeError as error:
        raise EncodingError(f"{path} is in {like.encoding}, which cannot hold this text; save it as UTF-8") from error


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except FileNotFoundError:
        return b""


def _ends(file: Path) -> tuple[bytes, bytes]:
    with suppress(FileNotFoundError), file.open("rb") as stream:
        if head := stream.read(2):
            stream.seek(-1, os.SEEK_END)
            return head, stream.read(1)
    return b"", b""


def _append(file: Path, data: bytes) -> None:
    is_new = not file.exists()
    descriptor = os.open(file, os.O_WRONLY | os.O_APPEND | os.O_CREAT | _BINARY, 0o666)
    try:
        if (written := os.write(descriptor, data)) < len(data):
            # Take back the half line, unless someone has written after it.
            if (end := os.lseek(descriptor, 0, os.SEEK_CUR)) == os.fstat(descriptor).st_size:
                os.ftruncate(descriptor, end - written)
            raise OSError("no space is left on the disk")
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
    if is_new:
        _sync_folder(file.parent)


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
                _sync_folder(file.parent)
            return not before
        with old:
            if old.read() != before or not os.path.samestat(os.fstat(old.fileno()), file.stat()):
                return False
            if os.name == "nt":  # Windows cannot replace an open file.
                old.close()
            draft.replace(file)
            _sync_folder(file.parent)
            return old.closed or _carry_over(old, before, file)
    finally:
        draft.unlink(missing_ok=True)


def _carry_over(old: BinaryIO, before: bytes, file: Path) -> bool:
    """A program that opened the file just before the rename writes to the old one. Its words must not go with it."""
    old.seek(0)
    late = old.read()
    if late.startswith(before):
        if late != before:
            _append(file, late[len(before) :])
        return True
    _replace(file, _read(file), late)
    return False


def _sync_folder(folder: Path) -> None:
    if os.name != "nt":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
