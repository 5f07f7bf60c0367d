"""What every change to memory needs at hand."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from memsvc.config import Settings
from memsvc.errors import StorageError
from memsvc.index.indexer import Indexer
from memsvc.search.reader import Reader
from memsvc.workspace.entries import Entry, parse_note
from memsvc.workspace.journal import Journal
from memsvc.workspace.layout import Layout
from memsvc.workspace.ledger import Ledger
from memsvc.workspace.writer import Writer

_log = logging.getLogger("memsvc")


@dataclass(frozen=True)
class Notebook:
    settings: Settings
    layout: Layout
    writer: Writer
    journal: Journal
    ledger: Ledger
    reader: Reader
    indexer: Indexer

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Under the write lock, with the index current both before and after."""
        with self.writer.locked():
            self.sync()
            yield
            try:
                self.sync()
            except StorageError as error:  # The files are written, so the caller must hear of success.
                _log.warning("saved, but not indexed yet: %s", error)

    def sync(self) -> None:
        self.indexer.mending(self.indexer.sync_now)

    def entries_of(self, path: str, lines: list[str]) -> list[Entry]:
        """The entries of lines that are about to be edited, which may be newer than the index."""
        text = "\n".join(lines).encode("utf-8", "replace").decode()
        return parse_note(path, text, self.settings).entries

    def without(self, path: str, lines: list[str], ids: set[str]) -> list[str]:
        """The lines of a file less the entries with these ids."""
        gone = {
            number
            for entry in self.entries_of(path, lines)
            if entry.id in ids
            for number in range(entry.start_line, entry.end_line + 1)
        }
        return [line for number, line in enumerate(lines, start=1) if number not in gone]
