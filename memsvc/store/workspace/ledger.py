"""state/ledger.jsonl: what became of each entry, as ids and hashes. It holds no text, so it can live in git."""

import threading
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field

from memsvc.errors import StorageError
from memsvc.store.workspace.layout import Layout, is_journal
from memsvc.store.workspace.provenance import is_owners
from memsvc.store.workspace.records import Record, damaged_lines, read_records, to_line
from memsvc.store.workspace.writer import Writer
from memsvc.text.encoding import UndecodableError, decode, split_lines

LEDGER = "state/ledger.jsonl"
_LINE_CHARS = 16 * 1024 * 1024


@dataclass
class History:
    """The ledger, by what is asked of it. One that has been handed out never changes."""

    records: list[Record] = field(default_factory=list)
    written: dict[str, Record] = field(default_factory=dict)  # by entry id: how memsvc saved or promoted it
    accounts: dict[str, Record] = field(default_factory=dict)  # those of `written` that tell of a conversation
    retired: set[str] = field(default_factory=set)  # replaced, and left standing in a log
    retired_in: dict[str, str] = field(default_factory=dict)  # the file's name, where another file has the same id
    successors: dict[str, Record] = field(default_factory=dict)  # by an entry or its turn, the record that replaced it
    withdrawn: set[str] = field(default_factory=set)  # notes that were taken again; their turns still stand
    rewound: set[str] = field(default_factory=set)  # turns that are withdrawn, with their notes, until they go on
    undone: set[str] = field(default_factory=set)  # additions that the owner took back; their origins still stand
    forgotten: list[Record] = field(default_factory=list)

    def extended(self, records: Iterator[Record]) -> "History":
        history = History(**{name: copy(value) for name, value in vars(self).items()})
        for record in records:
            history._add(record)
        return history

    def _add(self, record: Record) -> None:
        self.records.append(record)
        match record["kind"]:
            case "saved" | "promoted":
                self.written[str(record.get("entry"))] = record
                if record.get("account"):
                    self.accounts[str(record.get("entry"))] = record
            case "superseded":
                named, retired = str(record.get("entry")), record.get("retired", ())
                self.retired.update(retired)
                self.retired.discard(str(record.get("by")))  # An earlier wording may come back, with its old id.
                self.retired_in.pop(named, None)
                if path := record.get("path"):
                    self.retired_in[named] = path.rpartition("/")[2]
                turns = (turn for key in (named, *retired) for turn in self.origins(key)[:1])
                self.successors |= dict.fromkeys([named, *retired, *turns], record)
                self.successors.pop(str(record.get("by")), None)
            case "restored":
                self.rewound.difference_update(record.get("turns", ()))
                self.retired.difference_update(restored := record.get("entries", ()))
                for key in restored:
                    for own in (key, *self.origins(key)[:1]):
                        self.successors.pop(own, None)
            case "withdrawn":
                self.withdrawn.update(record.get("entries", ()))
                self.rewound.update(record.get("turns", ()))
            case "undone":
                self.undone.add(str(record.get("entry")))
            case "forgotten":
                self.forgotten.append(record)

    def about(self, entry_id: str) -> list[Record]:
        def named(record: Record) -> list[str | None]:
            listed = (key for name in ("retired", "origins", "entries") for key in record.get(name, ()))
            return [record.get("entry"), record.get("by"), *listed]

        return [record for record in self.records if entry_id in named(record)]

    def last_wording(self, entry_id: str) -> str:
        """The end of an entry's chain of corrections."""
        seen: set[str] = set()
        while entry_id in self.successors and entry_id not in seen:
            seen.add(entry_id)
            entry_id = str(self.successors[entry_id].get("by"))
        return entry_id

    def promotions(self) -> Iterator[Record]:
        return (record for record in self.written.values() if record["kind"] == "promoted")

    def all_retired(self, intact: set[str]) -> set[str]:
        """Given the promoted lines that still say what they did. What the others came from must not bring them back."""
        gone = self.rewound | {key for key in self.written if not self.rewound.isdisjoint(self.origins(key)[:1])}
        # What a rewound turn or its note replaced counts again.
        replaced = {key for key in self.retired if self.successors.get(key, {}).get("by") not in gone}
        retired = replaced | self.withdrawn | gone
        harmless = intact | self.undone
        for record in self.promotions():
            if record.get("entry") not in harmless and record.get("entry") not in self.successors:
                retired.update(record.get("origins", ()))
        return retired

    def hides(self, path: str, entry_id: str) -> bool:
        """For an id in `all_retired`. A turn stays unless it was rewound or itself replaced: it may say more."""
        if is_journal(path):
            return entry_id in self.rewound or self.successors.get(entry_id, {}).get("entry") == entry_id
        # The owner may write a retired line again, and it then has its old id.
        return not is_owners(path) and path.endswith(self.retired_in.get(entry_id, ""))

    def origins(self, entry_id: str) -> list[str]:
        """The entries and turns that an entry was made from."""
        return list(self.written.get(entry_id, {}).get("origins", ()))

    def ancestors(self, entry_id: str) -> list[str]:
        """A promoted copy comes from a log entry, and that from a turn."""
        origins = self.origins(entry_id)
        return [*origins, *(turn for origin in origins for turn in self.origins(origin))]

    def family(self, entry_ids: set[str]) -> set[str]:
        """These ids, the promoted copies of them, and all that those were made from."""
        family = set(entry_ids)
        for record in self.promotions():
            if not entry_ids.isdisjoint(record.get("origins", ())):
                family.add(str(record.get("entry")))
        return family.union(*map(self.ancestors, family))


class Ledger:
    def __init__(self, layout: Layout, writer: Writer) -> None:
        self._layout = layout
        self._writer = writer
        self._lock = threading.Lock()
        self._stamp: str | None = None
        self._text = ""
        self._history = History()
        self._seen: set[str] = set()
        self._sound = ""  # the text in which `damaged` last found nothing

    def history(self) -> History:
        with self._lock:
            if (stamp := self._layout.stamp(LEDGER)) != self._stamp:
                text = self._read()
                if not (self._text.endswith("\n") and text.startswith(self._text)):
                    self._text, self._history, self._seen = "", History(), set()
                lines = split_lines(text[len(self._text) :])
                if any(len(line) > _LINE_CHARS for line in lines):
                    raise StorageError(f"{LEDGER} has a line of over 16 MiB; restore it from git or a backup")
                # A merge may repeat lines. Times are not sorted by: each side's order is true, and clocks may not be.
                new = (line for line in dict.fromkeys(lines) if line not in self._seen)
                self._history = self._history.extended(read_records(LEDGER, new))
                self._seen.update(lines)
                self._stamp, self._text = stamp, text
            return self._history

    def damaged(self) -> list[int]:
        """The lines, from 1, that were not understood."""
        self.history()
        with self._lock:
            sound = self._sound if self._sound.endswith("\n") and self._text.startswith(self._sound) else ""
            found = damaged_lines(LEDGER, split_lines(self._text[len(sound) :]))
            self._sound = sound if found else self._text
            return [sound.count("\n") + number for number in found]

    def add(self, *records: Record) -> None:
        if records:
            self._writer.append_records(LEDGER, [to_line(record) for record in records])

    def _read(self) -> str:
        if not self._writer.is_own(LEDGER):
            raise StorageError(f"{LEDGER} is behind a symbolic link, and memsvc follows none; make it a real file")
        try:
            return decode(self._layout.absolute(LEDGER).read_bytes()).text
        except FileNotFoundError:
            return ""
        except (OSError, UndecodableError) as error:
            why = getattr(error, "strerror", None) or error
            advice = "make it readable, or restore it from git or a backup"
            raise StorageError(f"{LEDGER} cannot be read ({why}); {advice}") from error
