"""Keeps the index current: on demand, or from two background threads once `watch` is called."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from memsvc.api.results import ReindexResult, Status
from memsvc.config import Settings
from memsvc.errors import MemsvcError, ModelError, StorageError
from memsvc.models.embedder import Embedder
from memsvc.store.index.embedding import Embedding
from memsvc.store.index.priority import SearchPriority
from memsvc.store.index.protocol import Index, IndexDamagedError
from memsvc.store.index.sync import FileSync, Progress
from memsvc.store.workspace.layout import BELIEF_FILES, Layout
from memsvc.store.workspace.state import Table

if TYPE_CHECKING:
    from memsvc.store.index.watcher import Watcher

_log = logging.getLogger("memsvc")
_T = TypeVar("_T")

_SPARE_SECONDS = 600
_INLINE_FILES = 20
_FRESH_VECTOR_SECONDS = 0.5
_SCAN_WAIT_SECONDS = 2.0
_LONGEST_RETRY_SECONDS = 30.0


class Indexer:
    def __init__(self, settings: Settings, layout: Layout, index: Index, embedder: Embedder, keys: Table) -> None:
        self._settings = settings
        self._index = index
        self._layout = layout
        self.priority = SearchPriority()
        self.files = FileSync(settings, layout, index, self.priority, keys)
        self.embedding = Embedding(embedder, index, self.priority)
        # Searches queue here, so that a writer waits behind one of them and not behind all.
        self._refreshing = threading.Lock()
        self._watcher: Watcher | None = None
        self._threads: list[threading.Thread] = []
        self._stopping = threading.Event()
        self._scanned = threading.Event()
        self._tried_model = threading.Event()
        self._work = threading.Condition()
        self._vectors_wanted = False
        self._filling = False
        self._sync_problem: str | None = None
        self._is_leading = False
        self._left_to_leader = 0

    def recovering(self, action: Callable[[], _T]) -> _T:
        """Run `action`, and once more on a rebuilt index if this one proves damaged."""
        try:
            return action()
        except IndexDamagedError as error:
            _log.warning("rebuilding from the files: %s", error)
            self._index.discard()
            self.files.all()
            self._want_vectors()
            return action()

    def catch_up(self) -> None:
        """Before a search: take in what has changed, as far as that is quick."""
        self._require_open()
        if (watcher := self._watcher) is None:
            self.files.all()
            with suppress(ModelError):  # The search reports it.
                self.embedding.fill_briefly()
            self._index.tidy(_SPARE_SECONDS)
            return
        if self.files.is_rebuilding() or self._left_to_leader:  # The index was deleted under us, or is behind.
            watcher.ask_for_scan()
        watcher.wait_for_scan(_SCAN_WAIT_SECONDS)
        if not self.refresh([*BELIEF_FILES, *(watcher.waiting() if watcher.with_events else self._polled(watcher))]):
            self._await_fresh_vectors()

    def refresh(self, paths: Sequence[str]) -> bool:
        """Sync these files now, and say whether any had changed."""
        with self._refreshing:
            changed = bool(self.files.some(paths))
        if changed:
            self._want_vectors()
            self._await_fresh_vectors()
        return changed

    def sync_now(self) -> None:
        """Take in every change to the files, without waiting for the watcher or for vectors."""
        self._require_open()
        if self.files.all():
            self._want_vectors()

    def sync_file(self, path: str) -> bool:
        """As `sync_now`, for one file. Says whether it had changed."""
        if changed := bool(self.files.some([path])):
            self._want_vectors()
        return changed

    def sync_likely(self, paths: Collection[str]) -> None:
        """As `sync_now`, in a time that does not grow with the number of files."""
        self._require_open()
        if self.files.likely([*paths, *(self._watcher.waiting() if self._watcher else ())]):
            self._want_vectors()

    def purge(self) -> None:
        self._index.purge()

    def reindex(self, force: bool, progress: Progress | None) -> ReindexResult:
        self._require_open()
        if force:
            self._index.start_over()
        before = self.embedding.embedded
        changes = self.files.all(progress)
        with suppress(ModelError):  # Reported in `degraded`.
            # Loading takes a second. A model that was swapped under its name is noticed at the next load.
            if self.embedding.loaded or self._index.pending(1) or not self.embedding.owns_vectors():
                self.embedding.fill(progress=progress)
        self._index.tidy(0)
        return ReindexResult(
            added=sorted(changes.added),
            changed=sorted(changes.changed),
            removed=sorted(changes.removed),
            embedded=self.embedding.embedded - before,
            skipped=self.files.survey().skipped,
            degraded=self._degraded(),
        )

    def status(self) -> Status:
        self._require_open()
        survey, counts = self.files.survey(), self._index.counts()
        keys = [int(record.stamp or 0) for record in self.files.key_files().values() if not record.problem]
        counts = replace(counts, files=counts.files - len(keys), entries=counts.entries - sum(keys))
        is_current = self.embedding.owns_vectors() or not counts.entries
        is_loaded = self._watcher is None or (self.embedding.loaded and self._scanned.is_set())
        degraded = self._degraded()
        if self._watcher and self._watcher.problem:
            degraded.append(self._watcher.problem)
        return Status(
            workspace=str(self._settings.root),
            ready=is_loaded and is_current and not (counts.pending or survey.stale or self.embedding.problem),
            files=counts.files,
            entries=counts.entries,
            pending_vectors=counts.pending if is_current else counts.entries,
            model=self.embedding.name,
            vector_backend=self._index.backend,
            watching=self._watcher is not None,
            stale=survey.stale,
            skipped=survey.skipped,
            warnings=survey.warnings,
            degraded=degraded,
        )

    def backlog(self) -> list[str]:
        """Why a search may miss something now, the model's own health aside."""
        reasons = [f"the index is behind the files: {self._sync_problem}"] if self._sync_problem else []
        left = self.files.files_waiting or self._left_to_leader
        if left > _INLINE_FILES or (self._watcher and self._watcher.is_behind):
            reasons.append("files are still being read" + (f": {left:,} to go" if left else ""))
        if self._index.pending(1) or self._index.model() not in ("", self.embedding.name):
            hint = "they are being filled in" if self._watcher else "run `memsvc reindex`"
            hint = "the model has failed" if self.embedding.problem else hint
            reasons.append(f"some entries have no vector yet and are found by keyword only; {hint}")
        return reasons

    def watch(self, with_events: bool = True, warm_up: Callable[[], None] = lambda: None) -> None:
        """`warm_up` is called once, after the first scan."""
        from memsvc.store.index.watcher import Watcher

        self._require_open()
        if self._watcher is not None:
            return
        self._watcher = Watcher(self._layout, with_events)
        self._watcher.ask_for_scan()
        self._vectors_wanted = True
        self._threads = [
            threading.Thread(
                target=self._follow_files, args=(self._watcher, warm_up), name="memsvc-files", daemon=True
            ),
            threading.Thread(target=self._fill_vectors, name="memsvc-vectors", daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._stopping.set()
        self.files.stop()
        self.embedding.stop()
        if self._watcher is not None:
            self._watcher.interrupt()
            self._want_vectors()
            for thread in self._threads:
                thread.join(5)
            self._watcher.close()
            self._watcher = None
        self._index.close()

    def _require_open(self) -> None:
        if self._stopping.is_set():
            raise StorageError("this Memory is closed and no longer follows the files; open a new one")

    def _polled(self, watcher: "Watcher") -> list[str]:
        """The few files that have changed. Many are left to a scan."""
        # Such a workspace is opened by its first search, and its model is most likely loaded already.
        self._tried_model.wait(_SCAN_WAIT_SECONDS)
        if len(changed := self.files.differing()) <= _INLINE_FILES:
            return changed
        watcher.ask_for_scan()
        watcher.wait_for_scan(_SCAN_WAIT_SECONDS)
        return []

    def instance(self) -> str:
        """It changes when the index is replaced."""
        with self._refreshing, self._index.reading() as view:
            return view.version().instance

    def _degraded(self) -> list[str]:
        problem = self.embedding.problem
        return [*([f"keyword search only: {problem}"] if problem else []), *self.backlog()]

    def _await_fresh_vectors(self) -> None:
        """A line saved a moment ago should be found by meaning too, which is worth a short wait."""
        if self._watcher is None or not self.embedding.loaded or self.embedding.problem:
            return
        if 0 < len(self._index.pending(_INLINE_FILES + 1)) <= _INLINE_FILES:
            self._want_vectors()
            with self._work:
                self._work.wait_for(lambda: not (self._vectors_wanted or self._filling), _FRESH_VECTOR_SECONDS)

    def _want_vectors(self) -> None:
        with self._work:
            self._vectors_wanted = True
            self._work.notify_all()

    def _follow_files(self, watcher: "Watcher", warm_up: Callable[[], None]) -> None:
        next_scan = 0.0
        while not self._stopping.is_set():
            paths, needs_scan = watcher.take()
            try:
                if needs_scan or self._sync_problem or time.monotonic() >= next_scan:
                    next_scan = time.monotonic() + self._settings.scan_seconds
                    watcher.renew()
                    self._seek_lead()
                    self.recovering(self._scan if self._is_leading else partial(self._stand_by, needs_scan))
                elif paths:
                    self.recovering(partial(self.files.some, paths))
                    self._want_vectors()  # Another server may have synced them, and left the vectors to this one.
                self._sync_problem = None
            except Exception as error:  # The next round tries again, and searches say what is wrong.
                self._report(error, self._sync_problem)
                self._sync_problem = str(error)
            if not (self._scanned.is_set() or self._stopping.is_set()):
                with suppress(Exception):  # A search meets the same fault, and reports it.
                    warm_up()
            self._scanned.set()
            watcher.done()
            watcher.wait(next_scan - time.monotonic())

    def _seek_lead(self) -> None:
        was_leading, self._is_leading = self._is_leading, self._index.leads()
        if self._is_leading and not was_leading:
            self._want_vectors()  # The stored ones may be another model's.

    def _stand_by(self, needs_scan: bool) -> None:
        """Another server scans. This one takes in a few changed files, and says so while it waits for many."""
        if needs_scan or self._left_to_leader or self._sync_problem:
            changed = self.files.differing()
            self._left_to_leader = len(changed) if len(changed) > _INLINE_FILES else 0
            if not self._left_to_leader:
                self.files.some(changed)
        if self.embedding.problem:
            self._want_vectors()

    def _scan(self) -> None:
        self._left_to_leader = 0
        self.files.all(lambda *_: self._want_vectors())
        self._index.tidy(_SPARE_SECONDS if self._scanned.is_set() else 0)
        if self._index.pending(1) or self.embedding.problem or not self.embedding.owns_vectors():
            self._want_vectors()

    def _fill_vectors(self) -> None:
        pause, last_problem = 0.0, None
        while not self._stopping.wait(pause):
            with self._work:
                self._work.wait_for(lambda: self._vectors_wanted)
                self._vectors_wanted, self._filling = False, True
            try:
                if not self._stopping.is_set():
                    self._load_model()
                    if self._is_leading:
                        self.recovering(lambda: self.embedding.fill(lambda: not self._is_leading))
                pause, last_problem = 0.0, None
            except Exception as error:
                self._report(error, last_problem)
                pause, last_problem = min(2 * pause + 0.5, _LONGEST_RETRY_SECONDS), str(error)
                self._want_vectors()
            with self._work:
                self._filling = False
                self._work.notify_all()

    def _load_model(self) -> None:
        try:
            self.embedding.load_for_queries()
        finally:
            self._tried_model.set()

    @staticmethod
    def _report(error: Exception, last_problem: str | None) -> None:
        if str(error) != last_problem:
            _log.warning("indexing will be tried again: %s", error, exc_info=not isinstance(error, MemsvcError))
