"""journal/YYYY-MM-DD.jsonl: turns, tool calls, and the words of notes, which the ledger must not hold."""

import os
import re
import sys
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, groupby

from memsvc.errors import StorageError
from memsvc.store.workspace.layout import JOURNAL, Layout, is_journal, is_settled
from memsvc.store.workspace.records import Author, Record, from_line, read_records, to_line
from memsvc.store.workspace.writer import Writer
from memsvc.text.blobs import without_blobs
from memsvc.text.encoding import split_lines

TURN_KINDS = ("turn", "tool_call", "tool_result")
# A busy day goes on in YYYY-MM-DD.2.jsonl, since each addition has its whole file indexed again.
_FILE_BYTES = 128 * 1024
_LINES_PER_WRITE = 100
_IDS_PER_MARK = 2000
_RECENT_FILES = 8  # At least this many, the ones that tend to change, are merged anew after each change.
_KEPT_BYTES = 12 * 2**20  # of the files whose records stay in memory, for the conversations that are going on
# Who took a turn's notes. A mark that does not say is from version 0.1, whose rules kept far more.
MODEL, RULES, OLD_RULES, REOPENED = "model", "rules", "old rules", "reopened"
# An imported turn has no notes yet, and does not wait for them: only the user may have a model read it.
IMPORTED = "imported"

_BySession = dict[str | None, dict[str, Record]]


@dataclass
class Turns:
    """The ids of the turns in a journal, or in one file of it."""

    sessions: dict[str, str | None] = field(default_factory=dict)
    marks: dict[str, str] = field(default_factory=dict)  # by whom each turn's notes were last taken
    last_flush: str | None = None  # when it ended
    imported: dict[str, str] = field(default_factory=dict)  # when each imported turn was said
    hosts: dict[str | None, str | None] = field(default_factory=dict)  # where each conversation took place

    def waits(self, turn_id: str) -> bool:
        return self.marks.get(turn_id, REOPENED) == REOPENED

    def is_held(self, turn_id: str) -> bool:
        return self.marks.get(turn_id) == IMPORTED

    def waiting(self) -> list[str]:
        return [key for key in self.sessions if self.waits(key)]

    def followed_by(self, files: Sequence["_File"]) -> "Turns":
        """A copy, since other threads may be reading this one."""
        turns = Turns(self.sessions.copy(), self.marks.copy(), self.last_flush, self.imported.copy(), self.hosts.copy())
        for later in (file.turns for file in files):
            turns.sessions |= later.sessions
            turns.marks |= {key: IMPORTED for key in later.imported if key not in turns.marks} | later.marks
            turns.imported |= later.imported
            turns.hosts |= later.hosts
            turns.last_flush = later.last_flush or turns.last_flush
        return turns


@dataclass(frozen=True, eq=False)
class _File:
    """One version of a file."""

    path: str
    stamp: str | None
    turns: Turns
    sessions: set[str | None]


class Journal:
    def __init__(self, layout: Layout, writer: Writer) -> None:
        self._layout = layout
        self._writer = writer
        self._lock = threading.Lock()
        self._files: list[_File] = []
        self._turns = Turns()
        self._older: tuple[list[_File], Turns] = [], Turns()
        self._kept: dict[_File, _BySession] = {}  # The one that was used longest ago is first.

    def add(self, records: Sequence[Record]) -> None:
        """Each goes to the file of its own day, and is synced before this returns."""
        for day, group in groupby(records, lambda record: record["time"][:10]):
            lines = [to_line(record) for record in group]
            for start in range(0, len(lines), _LINES_PER_WRITE):
                self._writer.append_records(self._open_file(day), lines[start : start + _LINES_PER_WRITE])

    def mark(self, turn_ids: Sequence[str], by: str, author: Author) -> None:
        """Records who has taken these turns' notes, or with REOPENED that they are to be taken again."""
        parts = (turn_ids[start : start + _IDS_PER_MARK] for start in range(0, len(turn_ids), _IDS_PER_MARK))
        self.add([author.record(REOPENED if by == REOPENED else "flushed", turns=part, by=by) for part in parts])

    def paths(self) -> list[str]:
        folder = self._layout.absolute(JOURNAL)
        try:
            names = [] if folder.is_symlink() else [file.name for file in os.scandir(folder) if not file.is_symlink()]
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return []
        paths = (path for name in names if is_journal(path := f"{JOURNAL}/{name}"))
        return sorted(paths, key=journal_order)

    def turns(self) -> Turns:
        with self._lock:
            known = {(file.path, file.stamp): file for file in self._files}
            versions = ((path, self._layout.stamp(path)) for path in self.paths())
            files = [known.get(version) or self._file(*version) for version in versions]
            if files != self._files:
                older = files[: max(len(files) // _RECENT_FILES - 1, 0) * _RECENT_FILES]
                if older != self._older[0]:
                    self._older = older, Turns().followed_by(older)
                self._files, self._turns = files, self._older[1].followed_by(files[len(older) :])
                for gone in self._kept.keys() - files:
                    del self._kept[gone]
            return self._turns

    def conversation(self, session: str | None) -> list[Record]:
        """Its turns and tool traffic, in order."""
        self.turns()
        found: dict[str, Record] = {}
        for file in self._files:
            if session in file.sessions:
                found |= self._kept_records(file).get(session, {})
        return list(found.values())

    def conversations(self, sessions: Collection[str | None]) -> dict[str | None, list[Record]]:
        """Each file is read once, however many of them it holds."""
        self.turns()
        found: _BySession = {session: {} for session in sessions}
        for file in self._files:
            if not file.sessions.isdisjoint(found):
                records = self._turn_records(file.path)
                for session in records.keys() & found.keys():
                    found[session] |= records[session]
        return {session: list(records.values()) for session, records in found.items()}

    def naming(self, ids: Collection[str]) -> Iterator[tuple[str, int, Record]]:
        """The path, line and record of every line that has one of these ids as a value."""
        if not ids:
            return
        quoted = re.compile('"(?:{})"'.format("|".join(map(re.escape, ids))))
        for path in self.paths():
            if quoted.search(text := self._text(path)):
                for number, line in enumerate(split_lines(text), start=1):
                    if quoted.search(line) and (record := from_line(line)):
                        yield path, number, record

    def _kept_records(self, file: _File) -> _BySession:
        with self._lock:
            if (records := self._kept.pop(file, None)) is None:
                is_final = file.stamp and is_settled(file.stamp, time.time_ns())
                records = self._turn_records(file.path)
                if not is_final or _size(file) > _KEPT_BYTES:
                    return records
                while _size(file) + sum(map(_size, self._kept)) > _KEPT_BYTES:
                    del self._kept[next(iter(self._kept))]
            self._kept[file] = records
            return records

    def _turn_records(self, path: str) -> _BySession:
        found: _BySession = {}
        for record in read_records(path, split_lines(self._text(path))):
            if record["kind"] in TURN_KINDS:
                found.setdefault(record.get("session"), {})[record["id"]] = record
        return found

    def _file(self, path: str, stamp: str | None) -> _File:
        turns = Turns()
        for record in read_records(path, split_lines(self._text(path))):
            if record["kind"] in TURN_KINDS:
                turns.sessions[record["id"]] = (session := record.get("session")) and sys.intern(session)
                # Before turns named their host, most hosts were named as the agent.
                turns.hosts[session] = record.get("host") or record.get("agent")
                if record.get(IMPORTED):
                    turns.imported[record["id"]] = record["time"]
            elif record["kind"] in ("flushed", REOPENED):
                turns.marks |= dict.fromkeys(record.get("turns", ()), record.get("by", OLD_RULES))
                if record["kind"] == "flushed":  # After a merge the latest need not be the last.
                    turns.last_flush = max(turns.last_flush or "", record["time"])
        return _File(path, stamp, turns, set(turns.sessions.values()))

    def _text(self, path: str) -> str:
        try:
            return self._layout.read(path).text
        except (FileNotFoundError, StorageError):  # `status` names a file that cannot be read.
            return ""

    def _open_file(self, day: str) -> str:
        paths = (f"{JOURNAL}/{day}{f'.{number}' if number > 1 else ''}.jsonl" for number in count(1))
        return next(path for path in paths if self._layout.size(path) < _FILE_BYTES)


def words_record(link: Record, text: str) -> Record:
    """An entry's words as they were saved. It has the id of the ledger's record, which says the rest."""
    head = {name: link.get(name) for name in ("v", "id", "time", "kind", "agent", "session", "entry")}
    return head | {"kind": "words", "text": text}


def journal_order(path: str) -> tuple[str, int, str]:
    """By day, and then by part."""
    return path[:18], len(path), path


def _size(file: _File) -> int:
    return int((file.stamp or "0").partition(":")[0])


def turn_text(record: Record) -> str:
    text, name = without_blobs(str(record.get("text") or "")), record.get("name")
    is_named = text and name and record["kind"] == "turn" and not text.startswith(f"{name}:")
    return (f"{name}: {text}" if is_named else text).encode("utf-8", "replace").decode()
