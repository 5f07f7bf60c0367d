"""Bringing the index in step with the files."""

import hashlib
import heapq
import threading
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

from memsvc.api.results import FileProblem
from memsvc.config import Settings
from memsvc.errors import StorageError
from memsvc.store.index.key_files import KEY_FILES, key_updates
from memsvc.store.index.priority import SearchPriority
from memsvc.store.index.protocol import FileRecord, FileUpdate, Index
from memsvc.store.index.traits import traits_of, turn_traits
from memsvc.store.workspace.entries import parse_note
from memsvc.store.workspace.journal_entries import parse_journal, up_to_last_turn
from memsvc.store.workspace.layout import Layout, Listing, is_journal, is_settled, modified_ns
from memsvc.store.workspace.state import Table

# Raise this when the same file would give other entries.
_PARSER_VERSION = 8
_ENTRIES_PER_WRITE = 100
_WARNINGS_PER_FILE = 5
_RECENT_FILES = 200

Progress = Callable[[str, int, int], None]


@dataclass
class Changes:
    added: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    has_keys: bool = False

    def __bool__(self) -> bool:
        return bool(self.added or self.changed or self.removed or self.has_keys)


@dataclass(frozen=True)
class Survey:
    stale: list[str]
    skipped: list[FileProblem]
    warnings: list[FileProblem]


@dataclass(frozen=True)
class _Scan:
    """What the last whole scan saw."""

    time: float
    folders: dict[str, str | None]  # and the indexed places that do not exist
    recent: dict[str, str | None]  # the files that had changed last


class FileSync:
    def __init__(self, settings: Settings, layout: Layout, index: Index, priority: SearchPriority, keys: Table) -> None:
        self._keys = keys
        self._settings = settings
        self._layout = layout
        self._index = index
        self._priority = priority
        self._lock = threading.Lock()
        self._stopped = False
        self._rebuilders: set[int] = set()
        self._last_scan: _Scan | None = None
        self.files_waiting = 0
        self.before_sync: Callable[[], object] = lambda: None
        # The root is part of the rules, so an index that came with a copied workspace is not believed.
        parsing = (settings.index_dreaming, settings.date_order, settings.fallback_encoding)
        self._rules = repr((_PARSER_VERSION, str(settings.root), *parsing, *sorted(settings.path_projects.items())))

    def all(self, progress: Progress | None = None) -> Changes:
        self.before_sync()
        changes = Changes()
        try:
            if self._index.rules() != self._rules:
                self._rebuilders.add(threading.get_ident())
                self._index.use_rules(self._rules)
            scan, listing = self._scan()
            differing = _differing(self._known(), listing)
            while differing and not self._stopped:
                self.files_waiting = len(differing)
                if changes:  # A write's own sync is one round, and holds up the other writers.
                    self._priority.wait_for_searches()
                self._write_some(differing, changes)
                if progress:
                    done = len(changes.added) + len(changes.changed) + len(changes.removed)
                    progress("Reading files", done, done + len(differing))
            self._last_scan = scan
            self._sync_keys(changes)
        finally:
            self.files_waiting = 0
            self._rebuilders.discard(threading.get_ident())
        return changes

    def likely(self, named: Collection[str]) -> Changes:
        """Syncs these files, new ones and those that changed lately. An edit inside an old file waits for a scan."""
        scan, stamp = self._last_scan, self._layout.stamp
        if (
            scan is None
            or time.monotonic() - scan.time > 2 * self._settings.scan_seconds
            or any(stamp(path) != known for path, known in scan.folders.items())
            or self._index.rules() != self._rules
        ):
            return self.all()
        now = {path: _settled(stamp(path)) for path in {*scan.recent, *named}}
        changes = self.some([path for path, found in now.items() if found == "" or found != scan.recent.get(path)])
        self._last_scan = replace(scan, recent=now)
        return changes

    def _scan(self) -> tuple[_Scan, Listing]:
        started, missing = time.monotonic(), [top for top in self._layout.tops if self._layout.stamp(top) is None]
        stamps = (listing := self._layout.scan()).stamps
        recent = heapq.nlargest(_RECENT_FILES, stamps, key=lambda path: modified_ns(stamps[path]))
        recent += stamps.keys() & set(self._layout.tops)
        folders = {path: _settled(stamp) for path, stamp in listing.folders.items()} | dict.fromkeys(missing)
        return _Scan(started, folders, {path: _settled(stamps[path]) for path in recent}), listing

    def differing(self) -> list[str]:
        return _differing(self._known(), self._layout.scan())

    def is_rebuilding(self) -> bool:
        """Whether the index is new and may lack files that have not changed."""
        return self._index.rules() is None or bool(self._rebuilders)

    def some(self, paths: Sequence[str]) -> Changes:
        """Sync these files and leave all others as they are."""
        self.before_sync()
        changes = Changes()
        differing = _differing(self._index.files(paths), self._layout.look_at(paths))
        while differing:
            self._write_some(differing, changes)
        self._sync_keys(changes)
        return changes

    def key_files(self) -> dict[str, FileRecord]:
        return {path: record for path, record in self._index.files().items() if path.startswith(KEY_FILES)}

    def _known(self) -> dict[str, FileRecord]:
        return {path: record for path, record in self._index.files().items() if not path.startswith(KEY_FILES)}

    def _sync_keys(self, changes: Changes) -> None:
        """A file without entries holds the stamp of the table, so an unchanged one costs only a look at that."""
        stamp, known = self._keys.stamp(), self._index.files([KEY_FILES]).get(KEY_FILES)
        if stamp != (known and known.stamp):
            with self._lock, self._index.syncing():
                others = {path: record for path, record in self.key_files().items() if path != KEY_FILES}
                updates, gone = key_updates(self._keys.all(), others)
                mark = FileUpdate(FileRecord(KEY_FILES, stamp or "", "", KEY_FILES), [], traits_of([], None))
                self._index.apply([*updates, *[mark] * bool(stamp)], [*gone, *[KEY_FILES] * (not stamp)])
            changes.has_keys = True

    def stop(self) -> None:
        self._stopped = True

    def survey(self) -> Survey:
        known, listing = self._known(), self._layout.scan()
        stale = [
            path
            for path in _differing(known, listing)
            if path not in known or path not in listing.stamps or self._read(path, "")[0].digest != known[path].digest
        ]
        skipped = listing.skipped | {path: record.problem for path, record in known.items() if record.problem}
        return Survey(
            stale=sorted(stale),
            skipped=[FileProblem(path, reason) for path, reason in sorted(skipped.items())],
            warnings=[FileProblem(path, warning) for path in sorted(known) for warning in known[path].warnings],
        )

    def _write_some(self, waiting: list[str], changes: Changes) -> None:
        """Take files from the end of `waiting` and write them in one short transaction."""
        updates: list[FileUpdate] = []
        removed: list[str] = []
        size = 0
        with self._lock, self._index.syncing():
            while waiting and size < _ENTRIES_PER_WRITE:
                path = waiting.pop()
                # Look again: another thread or process may have been here since the scan.
                known, stamp = self._index.files([path]).get(path), self._layout.look_at([path]).stamps.get(path)
                if stamp is None:
                    removed += [path] if known else []
                elif update := self._update(path, stamp, known):
                    updates.append(update)
                    size += len(update.entries or ()) + 1
                    if update.entries is not None:
                        (changes.changed if known else changes.added).append(path)
            if updates or removed:
                self._index.apply(updates, removed)
        changes.removed += removed

    def _update(self, path: str, stamp: str, known: FileRecord | None) -> FileUpdate | None:
        if known and known.stamp == stamp:
            return None
        record, text = self._read(path, _settled(stamp) or "")
        if known and known.digest == record.digest:
            return FileUpdate(record) if known.stamp != record.stamp else None
        note = parse_journal(path, text) if is_journal(path) else parse_note(path, text, self._settings)
        warnings = (*record.warnings, *note.warnings)[:_WARNINGS_PER_FILE]
        traits = (turn_traits if is_journal(path) else traits_of)(note.entries, self._settings.date_order)
        return FileUpdate(replace(record, warnings=warnings), note.entries, traits)

    def _read(self, path: str, stamp: str) -> tuple[FileRecord, str]:
        try:
            decoded = self._layout.read(path)
        except (StorageError, FileNotFoundError) as error:
            # No stamp: the cause may pass without a change to the file.
            return FileRecord(path, "", str(error), str(error)), ""
        text = up_to_last_turn(decoded.text) if is_journal(path) else decoded.text
        digest = hashlib.blake2b(f"{decoded.warning}{text}".encode(), digest_size=16).hexdigest()
        return FileRecord(path, stamp, digest, None, (decoded.warning,) if decoded.warning else ()), text


def _settled(stamp: str | None) -> str | None:
    """A second save within the clock's tick would get the same stamp, so a fresh file is read again next time."""
    return stamp if stamp is None or is_settled(stamp, time.time_ns()) else ""


def _differing(known: dict[str, FileRecord], listing: Listing) -> list[str]:
    """Paths to look at. The last is the most urgent: beliefs, then the newest logs, and removals at the end."""
    changed = [path for path, stamp in listing.stamps.items() if path not in known or known[path].stamp != stamp]
    return [
        *(known.keys() - listing.stamps.keys()),
        *sorted(changed, key=lambda path: ("/" not in path, not is_journal(path), path)),
    ]
