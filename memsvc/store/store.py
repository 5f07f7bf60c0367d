"""The store: a workspace's files with their index."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, fields
from pathlib import Path
from tempfile import TemporaryDirectory

from memsvc.config import Settings
from memsvc.errors import ConfigError, StorageError
from memsvc.models.embedder import Embedder
from memsvc.store.index.indexer import Indexer
from memsvc.store.index.protocol import Index
from memsvc.store.index.reader import Reader
from memsvc.store.index.sqlite.index import SqliteIndex
from memsvc.store.index.sqlite.place import INDEX_FILE, PlacedIndex, index_folder
from memsvc.store.recalls import Recalls
from memsvc.store.workspace.files import Files, open_files
from memsvc.store.write_ahead import finish

_log = logging.getLogger("memsvc")


@dataclass(frozen=True)
class Store(Files):
    reader: Reader
    indexer: Indexer
    recalls: Recalls

    @contextmanager
    def editing(self, *, only_adds: bool = False) -> Iterator[None]:
        """Under the write lock, with the index current both before and after.

        A change that `only_adds` can at worst repeat a note, so it does not wait for a look at every file.
        """
        with self.writer.locked():
            self._sync_likely() if only_adds else self.sync()
            if finish(self, self.reader):
                self.sync()
            yield
            self.sync_after_writing()

    def sync_after_writing(self) -> None:
        try:
            self._sync_likely()
        except StorageError as error:  # The files are written, so the caller must hear of success.
            _log.warning("saved, but not indexed yet: %s", error)

    def sync(self) -> None:
        self.indexer.sync_now()

    def _sync_likely(self) -> None:
        appended, self.writer.appended = self.writer.appended, set()
        self.indexer.sync_likely(appended)

    def close(self) -> None:
        self.indexer.close()

    @contextmanager
    def with_temporary_index(self) -> Iterator["Store"]:
        """With a copy of the SQLite index, as far as it can be read, in a private folder that goes with the block."""
        with TemporaryDirectory(prefix="memsvc-") as folder:
            for name in (INDEX_FILE, f"{INDEX_FILE}-wal"):
                with suppress(OSError):
                    shutil.copyfile(index_folder(self.settings) / name, Path(folder, name))
            index = SqliteIndex(Path(folder, INDEX_FILE))
            with closing(_indexed(self, index, self.indexer.embedding.embedder)) as copy:
                yield copy


def open_store(settings: Settings, embedder: Embedder) -> Store:
    index = index_for(settings)
    files = open_files(settings, index.write_lock)
    files.state.rescue()
    return _indexed(files, index, embedder)


def _indexed(files: Files, index: Index, embedder: Embedder) -> Store:
    indexer = Indexer(files.settings, files.layout, index, embedder, files.state["keys"])
    indexer.files.before_sync = files.trace.notice
    reader, recalls = Reader(index, files.ledger, files.trace), Recalls(files.state)
    own = {field.name: getattr(files, field.name) for field in fields(Files)}
    return Store(**own, reader=reader, indexer=indexer, recalls=recalls)


def index_for(settings: Settings) -> Index:
    if settings.index_url is None:
        return PlacedIndex(settings)
    try:
        from memsvc.store.index.postgres.index import PostgresIndex
    except ImportError as error:
        raise ConfigError("index_url needs PostgreSQL's driver; install memsvc with the extra [postgres]") from error
    return PostgresIndex(settings.index_url, settings.root)
