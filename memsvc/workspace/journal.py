"""journal/YYYY-MM-DD.jsonl: turns, tool calls and every change to memory, in their original words."""

import re
import threading
from collections.abc import Collection, Iterator, Sequence
from itertools import count, groupby

from memsvc.errors import StorageError
from memsvc.text.encoding import split_lines
from memsvc.workspace.layout import JOURNAL, Layout, is_journal
from memsvc.workspace.records import Record, from_line, read_records, to_line
from memsvc.workspace.writer import Writer

TURN_KINDS = ("turn", "tool_call", "tool_result")
# A busy day goes on in YYYY-MM-DD.2.jsonl, since each addition has its whole file indexed again.
_FILE_BYTES = 1024 * 1024
_LINES_PER_WRITE = 100


class Journal:
    def __init__(self, layout: Layout, writer: Writer) -> None:
        self._layout = layout
        self._writer = writer
        self._lock = threading.Lock()
        self._known: dict[str, tuple[str | None, set[str], set[str]]] = {}

    def add(self, records: Sequence[Record]) -> None:
        """Each goes to the file of its own day, and is synced before this returns."""
        for day, group in groupby(records, lambda record: record["time"][:10]):
            lines = [to_line(record) for record in group]
            for start in range(0, len(lines), _LINES_PER_WRITE):
                self._writer.append_records(self._open_file(day), lines[start : start + _LINES_PER_WRITE])

    def paths(self) -> list[str]:
        folder = self._layout.absolute(JOURNAL)
        files = [] if folder.is_symlink() else [file for file in folder.glob("*.jsonl") if not file.is_symlink()]
        return sorted(path for file in files if is_journal(path := f"{JOURNAL}/{file.name}"))

    def turn_ids(self) -> tuple[set[str], set[str]]:
        """The turns that are stored, and those of them that a flush has finished with."""
        with self._lock:
            self._known = {path: self._ids_in(path) for path in self.paths()}
            stored = set[str]().union(*(known[1] for known in self._known.values()))
            return stored, set[str]().union(*(known[2] for known in self._known.values()))

    def last_flush(self) -> str | None:
        """When the latest flush ended, if that was within the last few files."""
        for path in sorted(self.paths(), key=lambda path: (path[:18], len(path), path))[:-8:-1]:
            text = self._text(path)
            if (place := text.rfind('"kind":"flushed"')) >= 0:
                line = text[text.rfind("\n", 0, place) + 1 :].partition("\n")[0]
                return str(record["time"]) if (record := from_line(line)) else None
        return None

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

    def _ids_in(self, path: str) -> tuple[str | None, set[str], set[str]]:
        stamp = self._layout.stamp(path)
        if path in self._known and self._known[path][0] == stamp:
            return self._known[path]
        stored: set[str] = set()
        finished: set[str] = set()
        for record in read_records(path, split_lines(self._text(path))):
            if record["kind"] in TURN_KINDS:
                stored.add(record["id"])
            elif record["kind"] == "flushed":
                finished.update(record.get("turns", ()))
        return stamp, stored, finished

    def _text(self, path: str) -> str:
        try:
            return self._layout.read(path).text
        except (FileNotFoundError, StorageError):  # `status` names a file that cannot be read.
            return ""

    def _open_file(self, day: str) -> str:
        paths = (f"{JOURNAL}/{day}{f'.{number}' if number > 1 else ''}.jsonl" for number in count(1))
        return next(path for path in paths if int((self._layout.stamp(path) or "0").partition(":")[0]) < _FILE_BYTES)
