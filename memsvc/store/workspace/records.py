"""The JSON lines that the journal, the ledger and the tables of local state are made of."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from memsvc.api.labels import SOURCES, TYPES
from memsvc.errors import StorageError

# The `v` of every line. Fields may be added without raising it; a reader ignores those it does not know.
FORMAT = 1
WHOLE = "all"  # the id of a table's only record

Record = dict[str, Any]


@dataclass(frozen=True)
class Author:
    """Who makes a change, in which conversation and project, and when."""

    time: datetime
    agent: str | None = None
    session: str | None = None
    project: str | None = None  # Only the records that need it name it.
    host: str | None = None  # where the conversation takes place. Likewise.

    def record(self, kind: str, **fields: Any) -> Record:
        head = {"v": FORMAT, "id": new_id(), "time": self.time.isoformat(timespec="seconds"), "kind": kind}
        given = {name: value for name, value in fields.items() if value is not None}
        return head | {"agent": self.agent, "session": self.session} | given


def new_id() -> str:
    return os.urandom(5).hex()


def key_of(*values: object) -> str:
    """An id for what must be told apart without being kept, such as a path."""
    import hashlib

    return hashlib.blake2b(ascii(list(map(str, values))).encode(), digest_size=8).hexdigest()


def to_line(record: Record) -> str:
    return json.dumps(record, ensure_ascii=False, separators=(",", ":"))


def _parsed(line: str) -> Any:
    """An edit can leave half an emoji, which no reply could carry."""
    record = json.loads(line)
    return json.loads(to_line(record).encode("utf-8", "replace")) if "\\ud" in line or "\\uD" in line else record


def as_written(line: str) -> Record | None:
    """None for a line that a crash tore or that is no record."""
    try:
        record = _parsed(line)
    except (ValueError, RecursionError):
        return None
    return record if _is_record(record) else None


def from_line(line: str) -> Record | None:
    """As `as_written`, less the known fields that an edit has given the wrong type."""
    record = as_written(line)
    return record and {name: value for name, value in record.items() if name not in _FIELDS or _FIELDS[name](value)}


def read_records(path: str, lines: Iterable[str]) -> Iterator[Record]:
    for line in lines:
        if record := from_line(line):
            if record["v"] > FORMAT:
                raise StorageError(f"{path} was written by a newer memsvc; upgrade this one")
            yield record


def by_id(text: str) -> dict[str, Record]:
    """Of two lines with one id the later counts, and a line that a crash tore is passed over."""
    records = {}
    for line in text.split("\n"):
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            record = _parsed(line)
            records[record["id"]] = record
    return records


def seconds_of(record: Record, default: float = 0) -> float:
    """Its time, since 1970."""
    with suppress(ValueError, OverflowError, OSError):
        return datetime.fromisoformat(record["time"]).timestamp()
    return default


def day_of(record: Record) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(record.get("time", "")[:10])
    return None


def damaged_lines(path: str, lines: list[str]) -> list[int]:
    """The lines, from 1, that are no record or have lost a field. Git's conflict markers hide no record."""
    written = ((number, line) for number, line in enumerate(lines, 1) if line.strip() and not is_git_marker(line))
    return [number for number, line in written if not _is_whole(path, line)]


def _is_whole(path: str, line: str) -> bool:
    written = as_written(line)
    if written and written["kind"] == "lock" and written.get("text", "") is None:  # It ended without a result.
        del written["text"]
    return list(read_records(path, [line])) == [written]


def is_git_marker(line: str) -> bool:
    return line.startswith(("<<<<<<<", "|||||||", "=======", ">>>>>>>"))


def _is_record(value: Any) -> bool:
    has_head = isinstance(value, dict) and all(_is_text(value.get(key)) for key in ("id", "kind", "time"))
    return has_head and isinstance(value.get("v"), int)


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_marker(value: Any) -> bool:
    return isinstance(value, list) and [type(part) for part in value] == [int, str] and value[0] > 0


def _list_of(is_item: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list) and all(map(is_item, value))


_FIELDS: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(("agent", "session"), lambda value: value is None or _is_text(value)),
    **dict.fromkeys(("entry", "by", "supersedes", "path", "hash", "salt"), _is_text),
    **dict.fromkeys(("text", "role", "name", "message", "reason", "project", "folder", "branch", "host"), _is_text),
    **dict.fromkeys(("retired", "origins", "turns", "entries", "pair", "beliefs"), _list_of(_is_text)),
    **dict.fromkeys(("cuts", "linked"), _list_of(_is_text)),
    "type": lambda value: value in TYPES,
    "source": lambda value: value in SOURCES,
    "durable": lambda value: isinstance(value, bool),
    **dict.fromkeys(("markers", "phrases"), _list_of(_is_marker)),
    "at": lambda value: isinstance(value, int | float),
    "within": lambda value: isinstance(value, dict) and all(map(_is_text, value.values())),
    "records": _list_of(_is_record),
}
