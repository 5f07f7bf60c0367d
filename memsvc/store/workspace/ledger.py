"""state/ledger.jsonl: what became of each entry, as ids and hashes. It holds no text, so it can live in git."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from memsvc.errors import StorageError
from memsvc.store.workspace.edits import GitHead
from memsvc.store.workspace.entries import Entry, fingerprint
from memsvc.store.workspace.layout import Layout, is_journal
from memsvc.store.workspace.provenance import is_owners
from memsvc.store.workspace.records import Record, damaged_lines, read_records, to_line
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
    # By id, what replaced an entry that has not been written again since. A forgotten one has None.
    taken_back: dict[str, str | None] = field(default_factory=dict)

    def add(self, record: Record) -> None:
        self.records.append(record)
        match record["kind"]:
            case "saved" | "promoted":
                self.written[str(record.get("entry"))] = record
                self.taken_back.pop(str(record.get("entry")), None)
            case "superseded":
                self.retired.update(retired := record.get("retired", ()))
                turns = (turn for key in retired for turn in self.origins(key)[:1])
                self.successors |= dict.fromkeys([*retired, *turns], str(record.get("by")))
                replaced = (key for key in retired if self.taken_back.get(key, "") is not None)
                self.taken_back |= dict.fromkeys(replaced, str(record.get("by")))
                if self.taken_back.get(str(record.get("by"))):
                    del self.taken_back[record["by"]]
            case "withdrawn":
                self.withdrawn.update(record.get("entries", ()))
            case "rejected":
                self.refused.add(str(record.get("hash")))
            case "forgotten":
                self.forgotten.append(record)
                self.taken_back |= dict.fromkeys(record.get("entries", ()))

    def suspects(self) -> dict[str, str]:
        """The ids under which a merge may bring back an entry that was taken back, each with that entry's own."""
        found = {key: key for key in self.taken_back}
        for record in self.promotions():  # The other machine may have promoted it meanwhile.
            for origin in self.taken_back.keys() & record.get("origins", ()):
                if origin in self.written and self.taken_back[origin] != record.get("entry"):
                    found.setdefault(str(record.get("entry")), origin)
        # A line that both sides kept may stand twice, and then has the id of a second occurrence.
        return found | {fingerprint(key, n): own for key, own in found.items() if key in self.written for n in (2, 3)}

    def last_wording(self, entry_id: str) -> str | None:
        """The end of an entry's chain of corrections, or None if that was forgotten."""
        seen: set[str] = set()
        latest: str | None = entry_id
        while latest in self.taken_back and latest not in seen:
            seen.add(latest)
            latest = self.taken_back[latest]
        return latest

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
                for record in list(read_records(LEDGER, new)):
                    self._history.add(record)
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

    def returned(self, found: Sequence[tuple[str, Entry]]) -> list[tuple[str, Entry]]:
        """Of these entries with their paths, those that were corrected or forgotten and stand again after a merge.

        Where git has merged nothing, such a line was written again on purpose. So was a belief whose successor is gone.
        """
        history = self.history()
        if not (history.taken_back and GitHead(self._layout.root).has_merged()):
            return []
        suspects, standing = history.suspects(), {entry.id for _, entry in found}

        def is_back(path: str, entry: Entry) -> bool:
            if (own := suspects.get(entry.id)) is None or is_journal(path) or path.startswith("contracts/"):
                return False
            if history.written.get(own, {}).get("hash") not in (None, fingerprint(entry.body)):
                return False  # It has been reworded, or has lost just the forgotten part.
            latest = history.last_wording(own)
            return latest is None or not is_owners(path) or (latest in standing and latest != entry.id)

        return [(path, entry) for path, entry in found if is_back(path, entry)]

    def add(self, *records: Record) -> None:
        if records:
            self._writer.append_records(LEDGER, [to_line(record) for record in records])

    def _read(self) -> str:
        try:
            return decode(self._layout.absolute(LEDGER).read_bytes()).text
        except FileNotFoundError:
            return ""
        except (OSError, UndecodableError) as error:
            why = getattr(error, "strerror", None) or error
            advice = "make it readable, or restore it from git or a backup"
            raise StorageError(f"{LEDGER} cannot be read ({why}); {advice}") from error
