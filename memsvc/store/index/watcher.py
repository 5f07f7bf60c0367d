"""File system events, gathered into the set of paths that need a look."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from memsvc.store.workspace.layout import Layout

_QUIET_SECONDS = 0.05
_LONGEST_DEBOUNCE_SECONDS = 0.25
_FEW_FILES = 20
# Opening and closing a file are left out, or the indexer's own reads would wake it.
_CHANGES: list[type[events.FileSystemEvent]] = [
    *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileMovedEvent, events.FileDeletedEvent),
    *(events.DirCreatedEvent, events.DirMovedEvent, events.DirDeletedEvent),
]


class Watcher(events.FileSystemEventHandler):
    def __init__(self, layout: Layout, with_events: bool = True) -> None:
        self._layout = layout
        self.with_events = with_events
        self._observer = Observer()
        self._watches: dict[Path, tuple[int, ObservedWatch]] = {}
        self._changed = threading.Condition()
        self._paths: set[str] = set()
        self._gone: set[Path] = set()
        self._needs_scan = False
        self._in_hand: set[str] = set()
        self._behind_since: float | None = None
        self._interrupted = False
        self._last_event = 0.0
        self.problem: str | None = None
        if with_events:
            self._observer.start()

    def renew(self) -> None:
        """Watch each indexed folder. A watch dies silently with its folder, so one made anew needs a new watch."""
        wanted = self._folders() if self.with_events else {}
        with self._changed:
            gone, self._gone = self._gone, set()
        alive = {emitter.watch for emitter in self._observer.emitters if emitter.is_alive()}
        for folder, (inode, watch) in list(self._watches.items()):
            if folder in gone or wanted.get(folder) != inode or watch not in alive:
                del self._watches[folder]
                with suppress(KeyError):
                    self._observer.unschedule(watch)
        self.problem = None
        for folder in wanted.keys() - self._watches.keys():
            recursive = self._layout.covers(self._layout.relative(folder))
            try:
                watch = self._observer.schedule(self, str(folder), recursive=recursive, event_filter=_CHANGES)
                self._watches[folder] = (wanted[folder], watch)
            except FileNotFoundError:
                continue
            except OSError as error:
                self.problem = f"{folder} cannot be watched ({error}); changes are found by the periodic scan"

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        paths = [self._layout.relative(os.fsdecode(path)) for path in (event.src_path, event.dest_path) if path]
        belongs = self._layout.covers if event.is_directory else self._layout.is_note
        if not (paths := [path for path in paths if belongs(path)]):
            return
        with self._changed:
            if event.is_directory:
                self._gone.update(self._layout.absolute(path) for path in paths)
            else:
                self._paths.update(paths)
            if event.is_directory or len(self._paths) > _FEW_FILES:
                self.ask_for_scan()
            self._last_event = time.monotonic()
            self._changed.notify_all()

    def wait(self, seconds: float) -> None:
        """Return when changes have come and paused, or after `seconds`."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._paths or self._needs_scan or self._interrupted, seconds):
                return
            deadline = time.monotonic() + _LONGEST_DEBOUNCE_SECONDS
            while (left := min(self._last_event + _QUIET_SECONDS, deadline) - time.monotonic()) > 0:
                self._changed.wait(left)

    def waiting(self) -> list[str]:
        """The changed files that may not be indexed yet, unless there are so many that they are left to a scan."""
        with self._changed:
            paths = self._paths | self._in_hand
            return list(paths) if len(paths) <= 2 * _FEW_FILES else []

    @property
    def is_behind(self) -> bool:
        """Whether a scan was called for and has not finished."""
        return self._behind_since is not None

    def wait_for_scan(self, seconds: float) -> None:
        """The time counts from the call for the scan, so a long one does not slow every search."""
        with self._changed:
            if self._behind_since is not None:
                self._changed.wait_for(lambda: not self.is_behind, self._behind_since + seconds - time.monotonic())

    def take(self) -> tuple[list[str], bool]:
        """The changed files, and whether a scan is called for. Call `done` when they are indexed."""
        with self._changed:
            taken = list(self._paths), self._needs_scan
            self._in_hand, self._paths, self._needs_scan = self._paths, set(), False
            return taken

    def done(self) -> None:
        with self._changed:
            self._in_hand = set()
            if not self._needs_scan:
                self._behind_since = None
            self._changed.notify_all()

    def ask_for_scan(self) -> None:
        with self._changed:
            self._needs_scan = True
            if self._behind_since is None:
                self._behind_since = time.monotonic()
            self._changed.notify_all()

    def interrupt(self) -> None:
        """Make `wait` return, now and from now on."""
        with self._changed:
            self._interrupted = True
            self._changed.notify_all()

    def close(self) -> None:
        if self.with_events:
            self._observer.stop()
            self._observer.join()

    def _folders(self) -> dict[Path, int]:
        folders = {}
        for top in (".", *self._layout.tops):
            path = self._layout.absolute(top)
            with suppress(OSError):
                if not path.is_symlink():
                    folder = path if path.is_dir() else path.parent
                    folders[folder] = folder.stat().st_ino
        return folders
