"""The files with their index, which is what the gate needs."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from memsvc.admit.unfinished import finish
from memsvc.errors import StorageError
from memsvc.index.indexer import Indexer
from memsvc.search.reader import Reader
from memsvc.workspace.files import Files

_log = logging.getLogger("memsvc")


@dataclass(frozen=True)
class Notebook(Files):
    reader: Reader
    indexer: Indexer

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Under the write lock, with the index current both before and after."""
        with self.writer.locked():
            self.sync()
            if finish(self, self.reader):
                self.sync()
            yield
            self.sync_after_writing()

    def sync_after_writing(self) -> None:
        try:
            self.sync()
        except StorageError as error:  # The files are written, so the caller must hear of success.
            _log.warning("saved, but not indexed yet: %s", error)

    def sync(self) -> None:
        self.indexer.mending(self.indexer.sync_now)
