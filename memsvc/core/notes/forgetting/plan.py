"""What a forget does to every file, and doing it. A forget made here and one that was pulled both go this way."""

from contextlib import suppress
from functools import partial

from memsvc.api.results import Reference
from memsvc.core.notes.forgetting.notes import scrub_note
from memsvc.core.notes.forgetting.places import EDITED, NOTE_SUFFIXES, TABLES, files_under
from memsvc.core.notes.forgetting.records import scrub_records, with_clean_values
from memsvc.core.notes.forgetting.target import Scrubbed, Target
from memsvc.core.notes.markers import Marker
from memsvc.core.search.key_upkeep import forget_keys, requests_of
from memsvc.errors import StorageError
from memsvc.store.store import Store
from memsvc.store.workspace.atomic import DRAFT_SUFFIX
from memsvc.store.workspace.edits import TRACE
from memsvc.store.workspace.records import Author, Record, key_of, new_id
from memsvc.store.workspace.writer import EncodingError
from memsvc.text.encoding import split_lines


def applied_key(forget: Record) -> str:
    """In the table of the forgets that this clone has finished."""
    return key_of(ascii(forget["id"]))


def purge(store: Store) -> None:
    """Rewrites the index, so that it keeps no trace of what has left it."""
    store.indexer.recovering(store.indexer.purge)


class Plan:
    def __init__(self, store: Store, target: Target, suffixes: tuple[str, ...] = (".jsonl", *NOTE_SUFFIXES)) -> None:
        self._store, self._target = store, target
        history = store.ledger.history()
        self._known = history.retired.union(history.withdrawn, *map(history.origins, history.written))
        self._planned_on: dict[str, list[str]] = {}
        self.files: dict[str, Scrubbed] = {}
        for path in files_under(store.layout, EDITED):
            if path.startswith(TABLES) or not path.lower().endswith(suffixes):
                continue
            try:
                text = store.layout.read(path).text
            except (FileNotFoundError, StorageError):  # The scan of the bytes reports it.
                continue
            if not (path in target.paths or path.startswith("state/") or target.may_touch(text)):
                continue
            if (plan := self._scrub(path, lines := split_lines(text))).removed or plan.similar:
                self.files[path], self._planned_on[path] = plan, lines
        self.gone = {key for plan in self.files.values() for key in plan.gone}
        self.similar = [place for plan in self.files.values() for place in plan.similar]
        old_lines = store.trace.erase(target.entries | self.gone, self._holds_words, dry_run=True)
        traced = Scrubbed(target.chosen)
        self._spared = [line for line in old_lines if not traced.takes(Reference(None, TRACE, 1, line.body))]
        self.removed = [place for plan in (*self.files.values(), traced) for place in plan.removed]

    def commit(self, marker: Marker, author: Author) -> None:
        """The marker comes first, so that the next call finishes this if it is cut short."""
        forget = with_clean_values(author.record("forgotten"), self._target.blotted, marker.salt)
        self._store.ledger.add(forget | marker.fields())
        self.carry_out(forget, marker.entries)
        purge(self._store)

    def carry_out(self, forget: Record, ids: set[str]) -> None:
        """`ids` are those of the entries that go whole."""
        store = self._store
        requests = requests_of(store, ids.union(*(plan.turns for plan in self.files.values())))
        if not self._spared:
            store.trace.erase(ids | self._target.entries, self._holds_words, dry_run=False)
        for path in [path for path, plan in self.files.items() if plan.removed]:
            with suppress(EncodingError):  # It is reported as remaining.
                store.writer.rewrite(path, partial(self._lines, path))
        # A line that differs from what memsvc wrote would count as the owner's edit.
        written = store.ledger.history().written
        rehashed = (change for plan in self.files.values() for change in plan.rehashed.items())
        store.ledger.add(
            *(
                written[key] | {"id": new_id(), "hash": new, "amended": True}
                for (key, old), new in rehashed
                if written.get(key, {}).get("hash") == old
            )
        )
        for path in files_under(store.layout, EDITED, drafts=True):
            if path.endswith(DRAFT_SUFFIX):  # Left by a crash.
                store.writer.remove(path)
        store.state.purge(ids, self._holds_words)
        store.sync()
        forget_keys(store, requests)
        store.state["forgets"].add({applied_key(forget): {}})

    def _holds_words(self, line: str) -> bool:
        return bool(self._target.spans(line))

    def _lines(self, path: str, lines: list[str]) -> list[str]:
        """A file is scrubbed again only if it has changed since the plan was made."""
        return (self.files[path] if lines == self._planned_on[path] else self._scrub(path, lines)).lines

    def _scrub(self, path: str, lines: list[str]) -> Scrubbed:
        if path.endswith(".jsonl"):
            return scrub_records(path, lines, self._target)
        return scrub_note(path, lines, partial(self._store.entries_of, path), self._target, self._known)
