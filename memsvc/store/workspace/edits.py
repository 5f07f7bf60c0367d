"""The trace of edits: the lines of the belief files as last seen, and the statements that were replaced."""

import hashlib
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

from memsvc.config import Settings
from memsvc.errors import StorageError
from memsvc.store.workspace.conflicts import conflicts_in
from memsvc.store.workspace.entries import Entry, parse_note
from memsvc.store.workspace.git import GitHead
from memsvc.store.workspace.layout import BELIEF_FILES, Layout, is_settled, modified_ns, stamp_of
from memsvc.store.workspace.line_diff import EDIT_SECONDS, Line, diff
from memsvc.store.workspace.records import WHOLE
from memsvc.store.workspace.replacement import Edit, EditVerdict, with_edit
from memsvc.store.workspace.state import KINDS, NewerError, Table
from memsvc.text.encoding import split_lines
from memsvc.text.secrets import mask_secrets

TRACE = KINDS["edits"].path
_MOST_LINES = 4000
_LONGEST_LINE = 4000
_UNSET = vars(Line("", "", "", ""))


@dataclass(frozen=True)
class _State:
    lines: list[Line] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)  # with those of other git branches, whose new lines are not here
    branch: str = ""
    digest: str = field(default="", compare=False)  # of the files that the lines came from


_EMPTY = _State()


class EditTrace:
    """Safe across threads and processes. Where it cannot be written, it lasts as long as this object."""

    def __init__(self, settings: Settings, layout: Layout, table: Table) -> None:
        self._settings = settings
        self._layout = layout
        self._table = table
        self._head = GitHead(settings.root)
        self._lock = threading.RLock()
        self._state = self._stored = _EMPTY
        self._stored_stamp: str | None = None
        self._is_newer = False
        self._seen: tuple[str | None, ...] = ()
        self._current: tuple[_State, list[Edit]] = (_EMPTY, [])

    @property
    def is_stored(self) -> bool:
        """Whether the file holds just what this object does."""
        return self._stored is not _EMPTY and self._state == self._stored

    @property
    def problem(self) -> str | None:
        with self._lock:
            self.notice()
            if self._is_newer:
                return "was written by a newer memsvc, so your edits correct no log; upgrade this one"
            if self._stored_stamp and self._stored is _EMPTY:
                return "is damaged or cannot be read, so earlier edits no longer correct the logs; delete it"
            return None

    @property
    def lines(self) -> list[Line]:
        """As they were last noticed."""
        return self._state.lines

    def notice(self) -> None:
        """Take in what a person has changed."""
        with self._lock:
            if self._stamps() != self._seen:
                self._follow(by_hand=True)
                if self._state != self._stored:
                    with self._changing():  # Once more under the lock: another process may be writing.
                        pass

    def edits(self, *, noticing: bool = True) -> list[Edit]:
        """Newest first, less those whose new line has left the belief files."""
        if noticing:
            self.notice()
        known = self._current
        if (state := self._state) is not known[0]:
            standing = {line.id for line in state.lines if not line.removed}
            edits = [edit for edit in state.edits if edit.new.id in standing or edit.new.path not in BELIEF_FILES]
            self._current = known = state, edits
        return known[1]

    def unjudged(self) -> list[Edit]:
        return [edit for edit in self.edits() if edit.verdict is None and edit.is_standing]

    def judge(self, verdicts: Mapping[str, EditVerdict]) -> None:
        """Store a language model's verdicts, by the edits' keys."""
        with self._changing(must_store=True):
            judged = (replace(edit, verdict=verdicts.get(edit.key, edit.verdict)) for edit in self._state.edits)
            self._state = replace(self._state, edits=[edit for edit in judged if edit.verdict != "unrelated"])

    def record(self, old: tuple[str, Entry], new: tuple[str, Entry]) -> None:
        """A replacement that memsvc has made. Each entry comes with its path."""
        edit = Edit(_line(*old), _line(*new), self._settings.local().date(), is_standing=old[1].day is None)
        with self._changing():
            self._state = replace(self._state, edits=with_edit(self._state.edits, edit))

    @contextmanager
    def own_write(self, path: str) -> Iterator[None]:
        """What memsvc changes inside this block is no hand edit, and what it removes leaves no copy."""
        if path not in BELIEF_FILES:
            yield
            return
        with self._changing():
            yield
            self._follow(by_hand=False)

    def erase(self, ids: set[str], holds_it: Callable[[str], bool], *, dry_run: bool) -> list[Line]:
        """Drop the edits and removed lines with these ids or words. Gives the old wordings that go with them."""

        def is_doomed(line: Line) -> bool:
            return line.id in ids or holds_it(f"{line.context}\n{line.body}")

        with self._lock:
            self.notice()
            # A line that still stands goes when it leaves its file.
            lines = {line: None for line in self._state.lines if line.removed and is_doomed(line)}
            edits = [edit for edit in self._state.edits if is_doomed(edit.old) or is_doomed(edit.new)]
            if (lines or edits) and not dry_run:
                with self._changing(must_store=True):
                    self._state = replace(
                        self._state,
                        lines=[line for line in self._state.lines if line not in lines],
                        edits=[edit for edit in self._state.edits if edit not in edits],
                    )
            return [*lines, *(edit.old for edit in edits)]

    @contextmanager
    def _changing(self, must_store: bool = False) -> Iterator[None]:
        """With the trace current before and stored after. Its lock is not the write lock, and is held for one write."""
        with self._lock, ExitStack() as stack:
            try:
                stack.enter_context(self._table.locked())
                may_store = True
            except StorageError:
                if must_store:
                    raise
                may_store = False
            self._follow(by_hand=True)
            before = self._state
            yield
            try:
                if may_store and not self._is_newer and self._state != self._stored:
                    self._store()
            except StorageError:
                if must_store:
                    self._state = before  # Otherwise a repeat would find nothing to do.
                    raise

    def _follow(self, *, by_hand: bool) -> None:
        self._head = head = GitHead(self._settings.root)
        stamps = self._stamps()
        self._load(stamps[0])
        if stamps == self._seen and by_hand:
            return
        self._seen, branch, state = (), head.branch(), self._state
        try:
            texts = {path: self._read(path) for path in BELIEF_FILES}
        except StorageError:  # Perhaps half written. The index reports it if it stays so.
            return
        if by_hand and (head.is_moving() or head.branch() != branch):
            return
        digest = hashlib.blake2b(repr((texts, branch, self._settings.date_order)).encode(), digest_size=16).hexdigest()
        # Parsing a long file would be most of a hook's time.
        if digest != state.digest and ((found := self._lines_in(texts)) or state.lines):
            by_hand &= bool(state.digest) and (branch == state.branch or head.changed_no_file(state.branch, branch))
            by_hand &= not any(conflicts_in(split_lines(text)) for text in texts.values())
            saved = max((modified_ns(stamp) / 1e9 for stamp in stamps[1:3] if stamp), default=time.time())
            last = max((max(line.added, line.removed) for line in state.lines), default=0)
            changes = diff(state.lines, found, max(min(saved, time.time()), last + 0.001), by_hand=by_hand)
            edits = [replace(one, new=changes.kept.get((one.new.path, one.new.id), one.new)) for one in state.edits]
            for old, new in changes.pairs:
                edits = with_edit(edits, Edit(old, new, self._settings.local().date()))
            state = _State(changes.lines, edits, branch, digest)
        self._state = _without_expired(state)
        # A second save within the clock's tick would get the same stamp.
        if all(is_settled(stamp, time.time_ns()) for stamp in stamps[1:] if stamp):
            self._seen = stamps

    def _stamps(self) -> tuple[str | None, ...]:
        head = None
        with suppress(OSError):
            head = stamp_of(os.lstat(self._head.file)) if self._head.file else None
        return (self._table.stamp(), *map(self._layout.stamp, BELIEF_FILES), head)

    def _read(self, path: str) -> str:
        try:
            return self._layout.read(path).text if self._layout.look_at([path]).stamps else ""
        except FileNotFoundError:
            return ""

    def _lines_in(self, texts: dict[str, str]) -> list[Line]:
        entries = [
            (path, one) for path, text in texts.items() for one in parse_note(path, text, self._settings).entries
        ]
        return [_line(path, entry) for path, entry in entries[:_MOST_LINES] if len(entry.body) <= _LONGEST_LINE]

    def _load(self, stamp: str | None) -> None:
        """A damaged trace is begun again. One from a newer memsvc is left as it is."""
        if stamp == self._stored_stamp:
            return
        self._stored, self._stored_stamp, self._is_newer = _EMPTY, stamp, False
        try:
            stored = self._table.all()[WHOLE]
            self._stored = _from_format_1(stored) if stored["v"] == 1 else _state_of(stored)
        except (NewerError, ValueError, TypeError, LookupError, AttributeError) as error:
            self._is_newer = isinstance(error, NewerError)
        self._state = self._stored

    def _store(self) -> None:
        self._table.replace({WHOLE: _record_of(self._state)})
        self._stored, self._stored_stamp = self._state, self._table.stamp()
        self._seen = self._seen and (self._stored_stamp, *self._seen[1:])


def _line(path: str, entry: Entry) -> Line:
    return Line(path, entry.id, mask_secrets(entry.context), mask_secrets(entry.body)[:_LONGEST_LINE])


def _without_expired(state: _State) -> _State:
    """A line that nothing has replaced in time was deleted, which ends the edits that led to it."""
    if not (gone := {line for line in state.lines if line.removed and time.time() - line.removed >= EDIT_SECONDS}):
        return state
    ids = {line.id for line in gone}
    edits = [edit for edit in state.edits if edit.new.id not in ids]
    return replace(state, lines=[line for line in state.lines if line not in gone], edits=edits)


def _record_of(state: _State) -> dict[str, Any]:
    def plain(line: Line) -> dict[str, Any]:
        return {key: own for key, own in vars(line).items() if own != _UNSET[key]}

    edits = [[plain(one.old), plain(one.new), str(one.day), one.is_standing, one.verdict] for one in state.edits]
    return vars(state) | {"lines": list(map(plain, state.lines)), "edits": edits}


def _line_of(record: dict[str, Any]) -> Line:
    return Line(**{key: type(unset)(record.get(key, unset)) for key, unset in _UNSET.items()})


def _state_of(stored: dict[str, Any]) -> _State:
    edits = [
        Edit(_line_of(old), _line_of(new), date.fromisoformat(day), bool(is_standing), verdict)
        for old, new, day, is_standing, verdict in stored["edits"]
    ]
    return _State(list(map(_line_of, stored["lines"])), edits, str(stored["branch"]), str(stored["digest"]))


def _from_format_1(stored: dict[str, Any]) -> _State:
    """It had lines for each branch, the current one last, and a removed line listed those that may have replaced it."""
    edits: list[Edit] = []
    for records in stored["branches"].values():
        by_key = {record["key"]: record for record in records}
        for old in sorted((one for one in records if one.get("candidates")), key=lambda one: one["removed"]):
            _, _, best = max((old.get("similarities", {}).get(k, 0), near, k) for k, near in old["candidates"].items())
            edit = Edit(_line_of(old), _line_of(by_key[best]), date.fromisoformat(old["day"]))
            edits = edits if any(one.key == edit.key for one in edits) else with_edit(edits, edit)
    branch, records = [*stored["branches"].items()][-1]
    return _State([_line_of(one) for one in records if not one.get("removed")], edits, branch, stored["digest"])
