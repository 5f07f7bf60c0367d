"""Applying a forget that another clone made. Git brings its notes, but the journal is this clone's own."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from functools import partial

from memsvc.core.notes.forgetting.records import with_clean_values, without_sentences
from memsvc.core.notes.markers import Markers
from memsvc.core.notes.review import REVIEW
from memsvc.errors import StorageError
from memsvc.store.store import Store
from memsvc.store.workspace.ledger import LEDGER, History
from memsvc.store.workspace.records import Record, as_written, to_line
from memsvc.store.workspace.writer import EDITS
from memsvc.text.budget import sentences
from memsvc.text.forgotten import FORGOTTEN, is_all_forgotten

_log = logging.getLogger("memsvc")

# The ids of the ledger's forgets that this clone has carried out. The folder is kept out of git.
_APPLIED = f"{EDITS}/applied-forgets.v1"


def apply_pulled_forgets(store: Store) -> None:
    """It costs next to nothing if there is none. A failure is logged, and the next call tries again."""
    try:
        if _waiting(store):
            with store.writer.locked():
                _apply(store, _waiting(store))
    except StorageError as error:
        _log.warning("a forget from another clone may not have been applied: %s", error)


def note_as_applied(store: Store, records: Iterable[Record]) -> None:
    store.writer.append_records(_APPLIED, [ascii(record["id"]) for record in records])


def _waiting(store: Store) -> list[Record]:
    forgets = store.ledger.history().forgotten
    applied = set(store.lines_of(_APPLIED)) if forgets else set()
    return [record for record in forgets if ascii(record["id"]) not in applied]


def _apply(store: Store, waiting: list[Record]) -> None:
    # Version 0.1 gave no scope and kept no list, but left a line in the journal of the clone that it ran in.
    own = {record["time"] for _, _, record in store.journal.naming(["forgotten"]) if record["kind"] == "forgotten"}
    if forgets := [record for record in waiting if "scope" in record or record["time"] not in own]:
        pulled = _Pulled(forgets)
        for path in [*store.journal.paths(), *filter(store.layout.stamp, (REVIEW, LEDGER))]:
            store.writer.rewrite(path, partial(pulled.scrubbed, path))
        store.trace.erase(pulled.ids, partial(pulled.holds, said=None), dry_run=False)
        store.recalls.drop(pulled.ids)
        store.sync()
        store.indexer.recovering(store.indexer.purge)
    note_as_applied(store, waiting)


class _Pulled:
    def __init__(self, forgets: list[Record]) -> None:
        self.ids = {key for record in forgets for key in record.get("entries", ())}
        self._salt = str(forgets[0].get("salt"))
        self._words = Markers(History(forgotten=[one for one in forgets if one.get("scope") != "sentences"]))
        self._sentences = Markers(History(forgotten=[one for one in forgets if one.get("scope") == "sentences"]))

    def holds(self, text: str, said: datetime | None) -> bool:
        return self._words.holds_forgotten(text, said) or self._sentences.is_forgotten(text, said)

    def scrubbed(self, path: str, lines: list[str]) -> list[str]:
        kept = []
        for line in lines:
            record = as_written(line)
            if record is None or (cleaned := self._cleaned(record)) == record:
                kept.append(line)
            elif path != REVIEW:
                kept.append(to_line(cleaned))
        return kept

    def _cleaned(self, record: Record) -> Record:
        said = None
        with suppress(ValueError):
            said = datetime.fromisoformat(record["time"])

        def clean(text: str) -> str:
            parts = [part for part in sentences(text) if not is_all_forgotten(part)]
            if doomed := [part for part in parts if self.holds(part, said)]:
                return without_sentences(text, doomed)
            return FORGOTTEN if len(parts) > 1 and self.holds(text, said) else text  # across sentences

        cleaned = with_clean_values(record, clean, self._salt)
        if isinstance(text := cleaned.get("text"), str) and "entry" in record:
            return cleaned | {"text": FORGOTTEN} if str(record["entry"]) in self.ids else cleaned
        return (
            cleaned | {"text": FORGOTTEN}
            if text and record["id"] in self.ids and FORGOTTEN not in str(text)
            else cleaned
        )
