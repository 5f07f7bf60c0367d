"""The one writer. Every change to a workspace's files is locked, synced, and safe beside a person's own edit."""

import json
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

from memsvc.config import Settings, make_cache_folder, make_private
from memsvc.errors import StorageError
from memsvc.store.workspace.atomic import (
    append_bytes,
    despite_readers,
    first_and_last,
    put_file,
    read_bytes,
    rewrite_file,
    sync_folder,
)
from memsvc.store.workspace.layout import MAX_FILE_BYTES, MAX_FILE_LINES
from memsvc.text.encoding import Decoded, UndecodableError, decode, split_lines

LOCAL = "state/local"
_PRIVATE = ("journal", "state")
_LOCK_SECONDS = 120
# A file is under the first folder that fits.
_IGNORED = {
    LOCAL: "# What only this clone knows.\n*\n",
    "journal": "# Conversations, word for word. Delete this line to keep them in git.\n*\n",
    "state": "*.lock\nspool/\nreview.jsonl\nunfinished.jsonl\n",
}
_LINE_END = re.compile(r"\r*\n|\r")

Edit = Callable[[list[str]], list[str]]
SharedLock = Callable[[], AbstractContextManager[object]]


class EncodingError(StorageError):
    """The file's own encoding is unknown, or cannot hold the new text."""


class FullError(StorageError):
    """The file would be too large to be read."""


class Writer:
    def __init__(self, settings: Settings, among_machines: SharedLock = nullcontext) -> None:
        self._among_machines = among_machines
        self._root = settings.root
        self._fallback = settings.fallback_encoding
        self._threads = threading.RLock()
        self._depth = 0
        self.appended: set[str] = set()  # for the index, which empties it
        # Entered around each rewrite, with its path, so that it is not taken for a person's edit.
        self.own_write: Callable[[str], AbstractContextManager[object]] = nullcontext
        self._cache = settings.cache_dir
        for top in (*_PRIVATE, self._cache):
            make_private(self._root / top)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps out other threads and other memsvc processes. It may be nested."""
        with self._threads, self._among_processes() if not self._depth else nullcontext():
            self._depth += 1
            try:
                yield
            finally:
                self._depth -= 1

    @contextmanager
    def locked_briefly(self, path: str, seconds: float) -> Iterator[None]:
        """A lock of its own, for a file that a search or a hook writes. StorageError if it is not free in time."""
        from filelock import FileLock

        with self._translated(path):
            lock = FileLock(self._prepared(path), timeout=seconds)
            lock.acquire(poll_interval=0.005)
        try:
            yield
        finally:
            lock.release()

    def append(self, path: str, addition: Callable[[list[str]], list[str]]) -> None:
        """Add lines, chosen in view of those already there, in the file's own encoding and line ends.

        Hosts append without our lock, so this is a single O_APPEND write.
        """
        with self.locked(), self._translated(path):
            file = self._prepared(path)
            old = self._decoded(path, data := read_bytes(file))
            if added := addition(lines := split_lines(old.text)):
                end = _line_end(old.text)
                gap = end if old.text and not old.text.endswith(("\n", "\r")) else ""
                tail = _encoded(path, gap + "".join(line + end for line in added), old)
                _check_size(path, len(data) + len(tail), len(lines) + len(added))
                self._check_readable(path, data + tail, old)
                self.appended.add(path)
                append_bytes(file, tail)

    def append_records(self, path: str, lines: list[str]) -> None:
        """Add lines to one of memsvc's own UTF-8 files, without reading it through."""
        with self.locked():
            if lines:
                self.appended.add(path)
                self.append_unlocked(path, lines)

    def append_unlocked(self, path: str, lines: list[str], *, is_synced: bool = True) -> None:
        with self._translated(path):
            head, tail = first_and_last(file := self._prepared(path))
            if head in (b"\xff\xfe", b"\xfe\xff", b"{\0", b"\0{"):  # Saved by an editor as UTF-16.
                self.append(path, lambda _: lines)
            else:
                data = "\n".join([*lines, ""]).encode("utf-8", "replace")
                append_bytes(file, (b"" if tail in (b"", b"\n") else b"\n") + data, is_synced=is_synced)

    def rewrite(self, path: str, edit: Edit, *, by_hand: bool = False) -> None:
        """Replace a file with an edit of its lines. If a person saves it meanwhile, theirs is edited.

        With `by_hand` the edit is the owner's, and counts as it would from an editor.
        """
        with self.locked(), nullcontext() if by_hand else self.own_write(path), self._translated(path):
            file = self._prepared(path)
            if rewrite_file(file, lambda before: self._edited(path, before, edit)):
                return
        raise StorageError(f"{path} keeps changing, so it was left as it is; try again when it is at rest")

    def put_unlocked(self, path: str, line: str) -> None:
        """Replace a file of memsvc's own. It takes no lock, since a hook must not wait."""
        with self._translated(path):
            put_file(self._prepared(path), f"{line}\n".encode("utf-8", "replace"))

    def remove_unlocked(self, path: str) -> None:
        with self._translated(path):
            if os.path.lexists(self._root / path):
                (file := self._prepared(path)).unlink(missing_ok=True)
                sync_folder(file.parent)

    def is_own(self, path: str) -> bool:
        """Whether the path leads through no link, as one in a cloned workspace may."""
        return os.path.realpath(self._root / path) == str(self._root / path)

    def read_back(self, path: str) -> str:
        """A file that only memsvc writes, however large. One behind a link counts as missing."""
        if not (self.is_own(path) and (self._root / path).is_file()):
            raise FileNotFoundError(path)
        data = (self._root / path).read_bytes()
        return data.decode(json.detect_encoding(data), "replace")  # An editor may have saved it as UTF-16.

    def move(self, path: str, target: str) -> bool:
        """Rename a file or folder, unless the target exists."""
        with self.locked(), self._translated(target):
            source, destination = self._prepared(path), self._prepared(target)
            if os.path.lexists(destination):
                return False
            despite_readers(lambda: source.rename(destination))
            sync_folder(destination.parent)
            sync_folder(source.parent)
            return True

    def remove(self, path: str) -> None:
        with self.locked():
            self.remove_unlocked(path)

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
            with self._among_machines():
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
        file, first = self._root / path, path.partition("/")[0]
        if file.parent == self._cache:
            make_cache_folder(self._cache)
        if not self.is_own(path) or not file.is_relative_to(self._root):
            raise StorageError(f"{path} is behind a symbolic link, and memsvc writes through none; make it a real file")
        if not file.parent.is_dir():
            (self._root / first).mkdir(0o700 if first in _PRIVATE else 0o777, exist_ok=True)
            file.parent.mkdir(parents=True, exist_ok=True)
            for folder in file.parent.relative_to(self._root).parents:
                sync_folder(self._root / folder)
        if top := next((folder for folder in _IGNORED if path.startswith(f"{folder}/")), None):
            self._keep_out_of_git(top)
        return file

    def _keep_out_of_git(self, top: str) -> None:
        """An owner who removes the rule from a journal that has files wants them in git."""
        rules = self._root / top / ".gitignore"
        if top == "journal":
            if not (rules.is_file() and not rules.is_symlink()) and not any(rules.parent.glob("*.jsonl")):
                put_file(rules, _IGNORED[top].encode())
            return
        # The rules may be an earlier version's, or a stranger's. Git reads none through a link.
        had = b"" if rules.is_symlink() else read_bytes(rules)
        if missing := [rule for rule in _IGNORED[top].encode().splitlines() if rule not in had.splitlines()]:
            put_file(rules, b"\n".join([*had.splitlines(), *missing, b""]))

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
        # Shift-JIS and Big5 spell some characters in two ways, and encoding would change them to the other.
        if not old.mark and _encoded(path, text, old) != data:
            raise EncodingError(f"{path} is in {old.encoding} and cannot be written back unchanged; save it as UTF-8")
        end = _line_end(text)
        own_end = dict(zip(lines, _LINE_END.findall(text), strict=False))
        new = old.mark + _encoded(path, "".join(line + ((line and own_end.get(line)) or end) for line in edited), old)
        if len(edited) > len(lines):
            _check_size(path, len(new), len(edited))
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


def _check_size(path: str, size: int, lines: int) -> None:
    if not path.endswith(".jsonl") and (size > MAX_FILE_BYTES or lines >= MAX_FILE_LINES):
        limit = f"{MAX_FILE_BYTES >> 20} MiB" if size > MAX_FILE_BYTES else f"{MAX_FILE_LINES:,} lines"
        raise FullError(f"nothing was saved, since {path} would be past {limit} and no longer be read; split it")


def _lenient(like: Decoded) -> str:
    return "surrogateescape" if like.encoding == "utf-8" else "replace"


def _line_end(text: str) -> str:
    return match[0] if (match := _LINE_END.search(text)) else "\n"


def _encoded(path: str, text: str, like: Decoded) -> bytes:
    try:
        return text.encode(like.encoding, "surrogateescape" if like.encoding == "utf-8" else "strict")
    except UnicodeEncodeError as error:
        raise EncodingError(f"{path} is in {like.encoding}, which cannot hold this text; save it as UTF-8") from error
