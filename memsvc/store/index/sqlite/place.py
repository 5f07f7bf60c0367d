"""Where a workspace's SQLite index lies, and removing the copies that a change of `index_dir` leaves behind."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from memsvc.config import Settings, make_cache_folder
from memsvc.errors import StorageError
from memsvc.store.index.sqlite.index import SqliteIndex
from memsvc.store.workspace.layout import Layout
from memsvc.store.workspace.records import key_of
from memsvc.store.workspace.state import LocalState
from memsvc.store.workspace.writer import Writer

INDEX_FILE = "index.db"


def index_folder(settings: Settings) -> Path:
    return _folder_in(settings.index_dir, settings.root) if settings.index_dir else settings.cache_dir


class PlacedIndex(SqliteIndex):
    """An index holds the notes' text, so no copy of it may outlive a move or a forget."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._folder = index_folder(settings)
        self._known = LocalState(Layout(settings), Writer(settings))["index-places"]
        for folder in filter(os.path.lexists, {settings.cache_dir, self._folder}):
            with suppress(OSError):
                make_cache_folder(folder)  # It may have come with a clone.
        super().__init__(self._folder / INDEX_FILE)
        with suppress(OSError, StorageError):  # A read-only workspace can still be searched.
            self._record_place()
            if not (self._folder / INDEX_FILE).exists():
                self._remove_other_copies()

    def purge(self) -> None:
        super().purge()
        # A process with other settings may have made one again.
        self._remove_other_copies()

    def _record_place(self) -> None:
        shared, root = self._settings.index_dir, self._settings.root
        if shared and (shared, root) not in self._places():
            self._known.add({key_of(shared, root): {"shared": str(shared), "root": str(root)}})

    def _places(self) -> list[tuple[Path, Path]]:
        """Each `index_dir` that the workspace has had, with the workspace's path at the time."""
        return [(Path(str(one.get("shared"))), Path(str(one.get("root")))) for one in self._known.all().values()]

    def _remove_other_copies(self) -> None:
        own = self._settings.root
        # A workspace that is still at the recorded path is another one, from which this was copied.
        moved = {_folder_in(shared, root) for shared, root in self._places() if root == own or not root.exists()}
        for folder in {self._settings.cache_dir, *moved} - {self._folder}:
            for file in (folder / f"{INDEX_FILE}{suffix}" for suffix in ("", "-wal", "-shm")):
                try:
                    if file.is_file():
                        file.unlink(missing_ok=True)
                except OSError as error:
                    raise StorageError(f"the old index {file} still holds text ({error}); delete it") from error


def _folder_in(shared: Path, root: Path) -> Path:
    return shared / f"{root.name[:40]}-{hashlib.sha256(bytes(root)).hexdigest()[:12]}"
