"""Search keys go into the index as if they were files, so they get terms and vectors in every back end."""

from collections.abc import Iterator, Mapping
from datetime import date

import numpy as np

from memsvc.store.index.protocol import COLUMNS, FileRecord, FileUpdate
from memsvc.store.workspace.entries import Entry, fingerprint
from memsvc.store.workspace.journal_entries import WORKED
from memsvc.store.workspace.keys import KeyClass
from memsvc.store.workspace.records import Record

KEY_FILES = "<keys>/"
KEYED = "\x04"  # the `context` of a passage's questions
_RECORDS_PER_FILE = 200  # An addition has only the last one indexed again.


def key_updates(records: Mapping[str, Record], known: Mapping[str, FileRecord]) -> tuple[list[FileUpdate], list[str]]:
    """The parts that differ from those known, and the paths of those that are gone."""
    rows, updates, gone = list(_sound(records)), [], set(known)
    for start in range(0, len(rows), _RECORDS_PER_FILE):
        part, path = rows[start : start + _RECORDS_PER_FILE], f"{KEY_FILES}{start // _RECORDS_PER_FILE:05}"
        gone.discard(path)
        # A row for each line, by which a passage that has changed still finds them. They share one text.
        lines = [(content, line, kind, body) for content, own, kind, body in part for line in own]
        record = FileRecord(path, str(len(lines)), fingerprint(*part))
        if record != known.get(path):
            entries = [_entry(number, body) for number, (*_, body) in enumerate(lines, 1)]
            traits = np.zeros((len(lines), len(COLUMNS)), np.int32)
            traits[:, [COLUMNS.index(name) for name in ("content", "line", "type")]] = [line[:3] for line in lines]
            updates.append(FileUpdate(record, entries, traits))
    return updates, list(gone)


def _sound(records: Mapping[str, Record]) -> Iterator[tuple[int, list[int], int, str]]:
    for key, record in records.items():
        try:
            content, *lines = (int(number) % 2**31 for number in (key, *record["lines"]))
            row = content, lines, int(KeyClass[record["class"].upper()]), "\n".join(record["questions"])
        except (LookupError, ValueError, TypeError, AttributeError):  # Its passage is asked about again.
            continue
        yield from [row] * bool(lines)


def _entry(number: int, body: str) -> Entry:
    """With the earliest day, it is embedded after every note."""
    return Entry("", number, number, "", "", KEYED if body else WORKED, body, date.min, "log", "agent", 1)
