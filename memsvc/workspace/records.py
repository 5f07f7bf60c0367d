"""The JSON lines that the journal, the ledger and the review queue are made of."""

import json
import secrets
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from memsvc.errors import StorageError

# The `v` of every line. Fields may be added without raising it; a reader ignores those it does not know.
FORMAT = 1

Record = dict[str, Any]


@dataclass(frozen=True)
class Author:
    """Who makes a change, in which conversation, and when."""

    time: datetime
    agent: str | None = None
    session: str | None = None

    def record(self, kind: str, **fields: Any) -> Record:
        head = {"v": FORMAT, "id": new_id(), "time": self.time.isoformat(timespec="seconds"), "kind": kind}
        given = {name: value for name, value in fields.items() if value is not None}
        return head | {"agent": self.agent, "session": self.session} | given


def new_id() -> str:
    return secrets.token_hex(5)


def to_line(record: Record) -> str:
    return json.dumps(record, ensure_ascii=False, separators=(",", ":"))


def from_line(line: str) -> Record | None:
    """None for a line that a crash tore or that is no record."""
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return None
    is_record = isinstance(record, dict) and all(isinstance(record.get(key), str) for key in ("id", "kind", "time"))
    return record if is_record and isinstance(record.get("v"), int) else None


def read_records(path: str, lines: Iterable[str]) -> Iterator[Record]:
    for line in lines:
        if record := from_line(line):
            if record["v"] > FORMAT:
                raise StorageError(f"{path} was written by a newer memsvc; upgrade this one")
            yield record
