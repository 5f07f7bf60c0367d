"""state/edits/trace.json: the lines of the belief files as last seen, and the old wording of those that were replaced.

It is outside `.memsvc/`, since it cannot be made again, and out of git, since it holds text that the owner removed.
"""

import hashlib
import json
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

from memsvc.config import Settings
from memsvc.errors import StorageError
from memsvc.store.workspace.edit_pairs import (
    MOST_LINES,
    Edit,
    Line,
    earlier_wordings,
    edits_in,
    followed,
    pruned,
    without,
)
from memsvc.store.workspace.entries import parse_note
from memsvc.store.workspace.layout import BELIEF_FILES, Layout, is_settled, modified_ns, stamp_of
from memsvc.store.workspace.merges import conflicts_in
from memsvc.store.workspace.writer import EDITS, Writer
from memsvc.text.encoding import split_lines
from memsvc.text.secrets import mask_secrets

TRACE = f"{EDITS}/trace.json"
_FORMAT = 1
_LOCK_SECONDS = 1.0
_MOST_BRANCHES = 4
_LONGEST_LINE = 4000
_UNSET = vars(Line("", "", "", "", ""))

# By git branch, with the current one last. A checkout changes no belief, and each branch keeps its own edits.
Branches = dict[str, list[Line]]

_CHECKOUT_SECONDS = 5
_REFLOG_BYTES = 8192


class EditTrace:
    """Safe across threads and processes. Where it cannot be written, it lasts as long as this object."""

    def __init__(self, settings: Settings, layout: Layout, writer: Writer) -> None:
        self._settings = settings
        self._layout = layout
        self._writer = writer
        self._head = GitHead(settings.root)
        self._lock = threading.RLock()
        self._branches: Branches = {}
        self._stored: Branches = {}
        self._stored_stamp: str | None = None
        self._digest = ""  # of the files that the current branch's lines came from
        self._is_newer = False
        self._seen: tuple[str | None, ...] = ()
        self._lines: list[Line] = []
        self._edits: tuple[list[Line], list[Edit]] = (self._lines, [])

    @property
    def is_stored(self) -> bool:
        """Whether the file holds just what this object does."""
        return bool(self._stored) and self._branches == self._stored

    @property
    def problem(self) -> str | None:
        with self._lock:
            self.notice()
            if self._is_newer:
                return "was written by a newer memsvc, so your edits correct no log; upgrade this one"
            if self._stored_stamp and not self._stored:
                return "is damaged or cannot be read, so earlier edits no longer correct the logs; delete it"
            return None

    @property
    def lines(self) -> list[Line]:
        """As they were last noticed."""
        return self._lines

    def notice(self) -> list[Line]:
        """Take in what has changed, and give the lines. It is the same list for as long as nothing changes."""
        with self._lock:
            if self._stamps() != self._seen:
                self._follow(by_hand=True)
                if self._branches != self._stored:
                    with self._changing():  # Once more under the lock: another process may be writing.
                        pass
                self._publish()
            return self._lines

    def edits(self) -> list[Edit]:
        """The corrections that the words, or a model's stored verdict, bear out."""
        known = self._edits
        if (lines := self.notice()) is not known[0]:
            self._edits = known = lines, edits_in(lines)
        return known[1]

    def judge(self, judged: list[Line]) -> None:
        """Store a model's similarities and vectors for these removed lines."""
        verdicts = {line.key: line for line in judged}

        def with_verdict(line: Line) -> Line:
            if not line.removed or (new := verdicts.get(line.key)) is None:
                return line
            similarities = {key: value for key, value in new.similarities.items() if key in line.candidates}
            return replace(line, model=new.model, similarities=similarities, vector=new.vector)

        with self._changing():
            self._branches = {name: list(map(with_verdict, lines)) for name, lines in self._branches.items()}

    @contextmanager
    def own_write(self, path: str) -> Iterator[None]:
        """What memsvc changes inside this block is no correction, and what it removes leaves no copy."""
        if path not in BELIEF_FILES:
            yield
            return
        with self._changing():
            yield
            self._follow(by_hand=False)

    def erase(self, ids: set[str], holds_it: Callable[[str], bool], *, dry_run: bool) -> list[Line]:
        """Drop the lines with these ids or words and their earlier wordings. Gives those that are in no file now."""
        with self._lock:
            standing = {line.key for line in self.notice() if not line.removed}
            doomed: dict[str, Line] = {}
            for lines in self._branches.values():
                keys = {line.key for line in lines if line.id in ids or holds_it(f"{line.context}\n{line.body}")}
                keys |= earlier_wordings(lines, {line.key for line in lines if line.id in ids})
                doomed |= {line.key: line for line in lines if line.key in keys}
            if doomed and not dry_run:
                with self._changing(must_store=True):
                    # A line that still stands goes when it leaves its file.
                    self._branches = {
                        name: without(lines, doomed.keys() - (standing if lines is self._current() else set()))
                        for name, lines in self._branches.items()
                    }
            return [line for key, line in doomed.items() if key not in standing]

    @contextmanager
    def _changing(self, must_store: bool = False) -> Iterator[None]:
        """With the trace current before and stored after. Its lock is not the write lock, and is held for one write."""
        with self._lock, ExitStack() as stack:
            try:
                stack.enter_context(self._writer.locked_briefly(f"{EDITS}/trace.lock", _LOCK_SECONDS))
                may_store = True
            except StorageError:
                if must_store:
                    raise
                may_store = False
            self._follow(by_hand=True)
            yield
            with suppress(*(() if must_store else (StorageError,))):
                if may_store and not self._is_newer and self._branches != self._stored:
                    self._store()
            self._publish()

    def _follow(self, *, by_hand: bool) -> None:
        self._head = head = GitHead(self._settings.root)
        stamps = self._stamps()
        self._load(stamps[0])
        if stamps == self._seen and by_hand:
            return
        self._seen, branch = (), head.branch()
        try:
            texts = {path: self._read(path) for path in BELIEF_FILES}
        except StorageError:  # Perhaps half written. The index reports it if it stays so.
            return
        if by_hand and (head.is_moving() or head.branch() != branch):
            return
        digest = hashlib.blake2b(repr((texts, branch, self._settings.date_order)).encode(), digest_size=16).hexdigest()
        if digest == self._digest:  # Parsing a long file would be most of a hook's time.
            self._branches = self._branches | {branch: pruned(self._current(), time.time())}
        elif (found := self._lines_in(texts)) or self._branches:
            last = next(reversed(self._branches), None)
            by_hand &= branch in self._branches or (last is not None and head.changed_no_file(last, branch))
            by_hand &= not any(conflicts_in(split_lines(text)) for text in texts.values())
            known = self._branches.get(branch, self._current())
            saved = max((modified_ns(stamp) / 1e9 for stamp in stamps[1:3] if stamp), default=time.time())
            lines = followed(known, found, min(saved, time.time()), self._settings.local().date(), by_hand=by_hand)
            others = [(name, old) for name, old in self._branches.items() if name not in (branch, "")]
            self._branches = dict([*others, (branch, pruned(lines, time.time()))][-_MOST_BRANCHES:])
            self._digest = digest
        # A second save within the clock's tick would get the same stamp.
        if all(is_settled(stamp, time.time_ns()) for stamp in stamps[1:] if stamp):
            self._seen = stamps

    def _current(self) -> list[Line]:
        return next(reversed(self._branches.values()), [])

    def _publish(self) -> None:
        if self._current() != self._lines:
            self._lines = self._current()

    def _stamps(self) -> tuple[str | None, ...]:
        head = None
        with suppress(OSError):
            head = stamp_of(os.lstat(self._head.file)) if self._head.file else None
        return (*map(self._layout.stamp, (TRACE, *BELIEF_FILES)), head)

    def _read(self, path: str) -> str:
        try:
            return self._layout.read(path).text if self._layout.look_at([path]).stamps else ""
        except FileNotFoundError:
            return ""

    def _lines_in(self, texts: dict[str, str]) -> list[Line]:
        entries = [
            (path, one) for path, text in texts.items() for one in parse_note(path, text, self._settings).entries
        ]
        return [
            Line(path, entry.id, mask_secrets(entry.context), mask_secrets(entry.body))
            for path, entry in entries[:MOST_LINES]
            if len(entry.body) <= _LONGEST_LINE
        ]

    def _load(self, stamp: str | None) -> None:
        """A damaged trace is begun again. One from a newer memsvc is left as it is."""
        if stamp == self._stored_stamp:
            return
        self._stored, self._stored_stamp, self._digest, self._is_newer = {}, stamp, "", False
        with suppress(StorageError, OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
            stored = json.loads(self._layout.read_own(TRACE).text)
            self._is_newer = stored["v"] > _FORMAT
            if not self._is_newer:
                self._stored = {name: _lines_of(records) for name, records in stored["branches"].items()}
                self._digest = stored["digest"]
        self._branches = self._stored

    def _store(self) -> None:
        branches = {
            name: [{key: value for key, value in vars(line).items() if value != _UNSET[key]} for line in lines]
            for name, lines in self._branches.items()
        }
        self._writer.put_unlocked(
            TRACE, json.dumps({"v": _FORMAT, "digest": self._digest, "branches": branches}, ensure_ascii=False)
        )
        self._stored, self._stored_stamp = self._branches, self._layout.stamp(TRACE)
        self._seen = self._seen and (self._stored_stamp, *self._seen[1:])


def _lines_of(records: list[dict[str, Any]]) -> list[Line]:
    """Raises ValueError or TypeError for what memsvc did not write."""
    lines = [Line(**{key: type(unset)(record.get(key, unset)) for key, unset in _UNSET.items()}) for record in records]
    keys = {line.key for line in lines}
    for line in lines:
        if not keys.issuperset(line.candidates) or (line.candidates and not line.removed):
            raise ValueError(line.key)
        if line.removed:
            date.fromisoformat(line.day)
    return [replace(line, similarities={key: float(n) for key, n in line.similarities.items()}) for line in lines]


class GitHead:
    def __init__(self, root: Path) -> None:
        self._folder = _git_folder(root)
        self.file = str(self._folder / "HEAD") if self._folder else None

    def branch(self) -> str:
        """A branch's name, the commit if none is checked out, or nothing outside a repository."""
        with suppress(OSError):
            if self.file:
                return Path(self.file).read_text("utf-8", "replace").strip().removeprefix("ref: refs/heads/")
        return ""

    def has_merged(self) -> bool:
        """Whether this repository may hold another's lines, by a merge, a rebase or a clone."""
        if self._folder is None:
            return False
        with suppress(OSError), (self._folder / "logs/HEAD").open("rb") as log:
            if b"\tclone: " in log.readline(_REFLOG_BYTES):
                return True
        return (self._folder / "ORIG_HEAD").exists()

    def stamp(self) -> str | None:
        """Changes with each commit, merge or checkout."""
        with suppress(OSError):
            return stamp_of((self._folder / "logs/HEAD").stat()) if self._folder else None
        return None

    def is_moving(self) -> bool:
        """Whether git is at work. A checkout changes the files first and the branch's name last."""
        for name in ("index.lock", "HEAD.lock"):
            with suppress(OSError):
                if self._folder and time.time() - (self._folder / name).stat().st_mtime < _CHECKOUT_SECONDS:
                    return True
        return False

    def changed_no_file(self, old: str, new: str) -> bool:
        """Whether the last checkout led from `old` to `new` at the same commit, as `git switch -c` does."""
        if self._folder is None or not old:
            return True
        with suppress(OSError), (self._folder / "logs/HEAD").open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - _REFLOG_BYTES))
            for line in reversed(log.read().decode("utf-8", "replace").splitlines()):
                if "\tcheckout: " in line:
                    return line.endswith(f" from {old} to {new}") and len(set(line.split()[:2])) == 1
        return False


def _git_folder(root: Path) -> Path | None:
    for folder in (root, *root.parents):
        with suppress(OSError):
            if (git := folder / ".git").is_dir():
                return git
            # In a worktree or a submodule it is a file that names the folder.
            return folder / git.read_text("utf-8", "replace").removeprefix("gitdir:").strip()
    return None
