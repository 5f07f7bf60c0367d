"""state/ledger.jsonl: what became of each entry, as ids and hashes. It holds no text, so it can live in git."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field

from memsvc.errors import StorageError
from memsvc.store.workspace.layout import Layout
from memsvc.store.workspace.records import Record, read_records, to_line
from memsvc.store.workspace.writer import Writer
from memsvc.text.encoding import UndecodableError, decode, split_lines

LEDGER = "state/ledger.jsonl"
_LINE_CHARS = 16 * 1024 * 1024


@dataclass
class History:
    """The ledger, by what is asked of it."""

    records: list[Record] = field(default_factory=list)
    written: dict[str, Record] = field(default_factory=dict)  # by entry id: how memsvc saved or promoted it
    retired: set[str] = field(default_factory=set)
    successors: dict[str, str] = field(default_factory=dict)  # by a retired entry or its turn, what replaced it
    withdrawn: set[str] = field(default_factory=set)  # notes that were taken again; their turns still stand
    refused: set[str] = field(default_factory=set)  # hashes of what the owner rejected
    forgotten: list[Record] = field(default_factory=list)

    def add(self, record: Record) -> None:
        self.records.append(record)
        match record["kind"]:
            case "saved" | "promoted":
                self.written[str(record.get("entry"))] = record
            case "superseded":
                self.retired.update(retired := record.get("retired", ()))
                turns = (turn for key in retired for turn in self.origins(key)[:1])
                self.successors |= dict.fromkeys([*retired, *turns], str(record.get("by")))
            case "withdrawn":
                self.withdrawn.update(record.get("entries", ()))
            case "rejected":
                self.refused.add(str(record.get("hash")))
            case "forgotten":
                self.forgotten.append(record)

    def promotions(self) -> Iterator[Record]:
        return (record for record in list(self.written.values()) if record["kind"] == "promoted")

    def all_retired(self, intact: set[str]) -> set[str]:
        """Given the promoted lines that stand unedited. What the others came from must not bring them back."""
        retired = self.retired | self.withdrawn
        for record in self.promotions():
            if record.get("entry") not in intact and record.get("entry") not in self.retired:
                retired.update(record.get("origins", ()), record.get("turns", ()))
        return retired

    def origins(self, entry_id: str) -> list[str]:
        """The entries and turns that an entry was made from."""
        return list(self.written.get(entry_id, {}).get("origins", ()))

    def family(self, entry_ids: set[str]) -> set[str]:
        """These ids, the promoted copies of them, and all that those were made from."""
        family = set(entry_ids)
        for record in self.promotions():
            if not entry_ids.isdisjoint(record.get("origins", ())):
                family.add(str(record.get("entry")))
        for _ in range(2):  # A copy comes from a log entry, and that from a turn.
            family.update(origin for member in list(family) for origin in self.origins(member))
        return family


class Ledger:
    def __init__(self, layout: Layout, writer: Writer) -> None:
        self._layout = layout
        self._writer = writer
        self._lock = threading.Lock()
        self._stamp: str | None = None
        self._text = ""
        self._history = History()

    def history(self) -> History:
        with self._lock:
            if (stamp := self._layout.stamp(LEDGER)) != self._stamp:
                text = self._read()
                if not (self._text.endswith("\n") and text.startswith(self._text)):
                    self._text, self._history = "", History()
                lines = split_lines(text[len(self._text) :])
                if any(len(line) > _LINE_CHARS for line in lines):
                    raise StorageError(f"{LEDGER} has a line of over 16 MiB; restore it from git or a backup")
                for record in list(read_records(LEDGER, lines)):
                    self._history.add(record)
                self._stamp, self._text = stamp, text
            return self._history

    def add(self, *records: Record) -> None:
        if records:
            self._writer.append_records(LEDGER, [to_line(record) for record in records])

    def _read(self) -> str:
        try:
            return decode(self._layout.absolute(LEDGER).read_bytes()).text
        except FileNotFoundError:
            return ""
        except (OSError, UndecodableError) as error:
            raise StorageError(f"{LEDGER} cannot be read ({error}); restore it from git or a backup") from error
