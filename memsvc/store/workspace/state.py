"""The one store for small local state: tables of JSON records by key, private to their owner and kept out of git.

A table is a file with a record on each line. Adding appends, so it costs the same however many there are.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from memsvc.errors import StorageError
from memsvc.store.workspace import former_state as former
from memsvc.store.workspace.layout import Layout
from memsvc.store.workspace.records import Record, by_id, from_line, to_line
from memsvc.store.workspace.writer import LOCAL, Writer

_MIB = 1024 * 1024


class NewerError(StorageError):
    """A newer memsvc wrote the table, so it is left as it is."""


class Kind(NamedTuple):
    path: str
    version: int = 1
    words: tuple[str, ...] = ()  # the fields that may hold someone's words, in which a forget looks
    most_bytes: int | None = None  # Past it, the older half of the records go.
    is_casual: bool = False  # An addition waits for neither a lock nor the disk, since losing one does no harm.
    lock_seconds: float = 30
    formerly: Mapping[str, former.Parser] = {}  # the files of earlier versions, by a glob


# What `.memsvc/` holds can be worked out again.
KINDS = {
    "recalls": Kind(
        f"{LOCAL}/recalls.jsonl", most_bytes=8 * _MIB, is_casual=True, formerly={".memsvc/recalls.tsv": former.recalls}
    ),
    "jobs": Kind(f"{LOCAL}/jobs.jsonl"),
    "verdicts": Kind(
        f"{LOCAL}/verdicts.jsonl",
        most_bytes=4 * _MIB,
        formerly={".memsvc/verdicts.json": former.verdicts, ".memsvc/dream-asked": former.asked},
    ),
    "imports": Kind(f"{LOCAL}/imports.jsonl", formerly={".memsvc/imported.json": former.imports}),
    "forgets": Kind(f"{LOCAL}/forgets.jsonl", formerly={"state/edits/applied-forgets.v1": former.forgets}),
    "edits": Kind(f"{LOCAL}/edits.jsonl", 2, lock_seconds=1, formerly={"state/edits/trace.json": former.whole}),
    "alerts": Kind(
        f"{LOCAL}/alerts.jsonl", words=("path", "text"), lock_seconds=1, formerly={"state/alerts/*.jsonl": by_id}
    ),
    "index-places": Kind(f"{LOCAL}/index-places.jsonl", formerly={".memsvc/index-places.json": former.places}),
    "checkouts": Kind(f"{LOCAL}/checkouts.jsonl", is_casual=True, lock_seconds=1),
    "keys": Kind(f"{LOCAL}/keys.jsonl", words=("questions",)),
    "keying": Kind(f"{LOCAL}/keying.jsonl"),
    "review": Kind("state/review.jsonl"),
    "unfinished": Kind("state/unfinished.jsonl"),
    "given": Kind(".memsvc/given.jsonl", most_bytes=_MIB // 2, is_casual=True, lock_seconds=1),
    "secret-scans": Kind(".memsvc/secret-scans.jsonl"),
    "conversations": Kind(".memsvc/conversations.jsonl"),
    "schedule": Kind(".memsvc/schedule.jsonl"),
}


class Table:
    """A record comes back with its `id` and `v`. One that is about an entry has its id as `id` or as `entry`."""

    def __init__(self, kind: Kind, layout: Layout, writer: Writer) -> None:
        self.kind = kind
        self._layout = layout
        self._writer = writer

    def stamp(self) -> str | None:
        """Changes when the table does. None if it was never written."""
        return self._layout.stamp(self.kind.path) or next(map(self._layout.stamp, self.earlier_files()), None)

    def all(self) -> dict[str, Record]:
        """Oldest first. It reads the file, so ask once for many keys."""
        records: dict[str, Record] = {}
        sources = {self.kind.path: by_id} if self._layout.stamp(self.kind.path) else self.earlier_files()
        for path, parse in sources.items():
            with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):  # Damaged.
                records |= parse(self._writer.read_back(path))
            if any(isinstance(v := record.get("v"), int) and v > self.kind.version for record in records.values()):
                raise NewerError(f"{path} was written by a newer memsvc; upgrade this one")
        return records

    def checked(self) -> list[Record]:
        """For a table of the journal's kind of record: the sound ones, less any field of the wrong type."""
        return [record for written in self.all().values() if (record := from_line(to_line(written)))]

    def add(self, records: Mapping[str, Record]) -> None:
        """A record that is replaced in this way stays in the file. Use `changing` where its words must not."""
        path, most = self.kind.path, self.kind.most_bytes
        if not records:
            return
        if not (size := self._layout.size(path)) or (most and size > most):
            with self.changing() as table:
                for key in list(table)[: len(table) // 2 if size else 0]:
                    del table[key]
                table.update(records)
        elif self.kind.is_casual:
            self._writer.append_unlocked(path, self._lines(records), is_synced=False)
        else:
            with self.locked():
                self._writer.append_unlocked(path, self._lines(records))

    def drop(self, keys: Collection[str]) -> None:
        with self.changing() as table:
            for key in keys:
                table.pop(key, None)

    @contextmanager
    def changing(self) -> Iterator[dict[str, Record]]:
        """All the records, which are written back in one step. Do nothing slow inside."""
        with self.locked():
            yield (table := self.all())
            self.replace(table)

    def locked(self) -> AbstractContextManager[None]:
        """Not the write lock, so a search or a hook never waits for a long change. It cannot be nested."""
        return self._writer.locked_briefly(self.kind.path.replace(".jsonl", ".lock"), self.kind.lock_seconds)

    def replace(self, records: Mapping[str, Record]) -> None:
        """It takes no lock. The files of earlier versions go once their records are safe here."""
        if records:
            self._writer.put_unlocked(self.kind.path, "\n".join(self._lines(records)))
        for path in [*self.earlier_files(), *([] if records else [self.kind.path])]:
            if self._writer.is_own(path):
                self._writer.remove_unlocked(path)

    def earlier_files(self) -> dict[str, former.Parser]:
        layout, formerly = self._layout, self.kind.formerly
        return {layout.relative(file): formerly[glob] for glob in formerly for file in layout.root.glob(glob)}

    def _lines(self, records: Mapping[str, Record]) -> list[str]:
        return [to_line({"v": self.kind.version, "id": key} | record) for key, record in records.items()]


@dataclass(frozen=True)
class LocalState:
    layout: Layout
    writer: Writer

    @cached_property
    def _tables(self) -> dict[str, Table]:
        return {name: Table(kind, self.layout, self.writer) for name, kind in KINDS.items()}

    def __getitem__(self, name: str) -> Table:
        return self._tables[name]

    def rescue(self) -> None:
        """Moves what earlier versions kept in the disposable .memsvc/, and their alerts, which name their table."""
        for table in self._tables.values():
            if any(path.startswith((".memsvc/", "state/alerts/")) for path in table.earlier_files()):
                with suppress(StorageError):  # A read-only workspace goes on reading them.
                    table.drop(())

    def purge(self, ids: Collection[str], holds_words: Callable[[str], bool]) -> None:
        """For a forget: every record about these entries goes, and every one with the words."""

        def is_doomed(kind: Kind, key: str, record: Record) -> bool:
            is_about_it = key in ids or str(record.get("entry")) in ids
            return is_about_it or any(holds_words(text) for name in kind.words for text in _texts(record.get(name)))

        for table in self._tables.values():
            with suppress(NewerError):
                doomed = [key for key, record in table.all().items() if is_doomed(table.kind, key, record)]
                if doomed or (table.kind.words and table.stamp()):  # A replaced record may have had the words.
                    table.drop(doomed)


def _texts(value: object) -> list[str]:
    return [text for text in (value if isinstance(value, list) else [value]) if isinstance(text, str)]
