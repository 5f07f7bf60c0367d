"""Bringing back the log lines that a correction retired only for having the same words on another day."""

import re
from collections.abc import Sequence
from functools import partial

from memsvc.api.results import Restored
from memsvc.core.notes.remember import with_subject
from memsvc.errors import InputError
from memsvc.store.index.reader import Located
from memsvc.store.store import Store
from memsvc.store.workspace.layout import is_journal
from memsvc.store.workspace.records import Author

_OUTDATED = re.compile(r" ?<!-- outdated:[^<>]*-->")


def restore(store: Store, apply: bool, only: Sequence[str] | None, author: Author) -> Restored:
    if not apply:
        store.sync()
        return Restored(list(map(with_subject, _chosen(store, only))), False)
    with store.editing():
        if chosen := _chosen(store, only):
            bring_back(store, chosen, author)
        return Restored(list(map(with_subject, chosen)), True)


def bring_back(store: Store, retired: list[Located], author: Author) -> None:
    store.ledger.add(author.record("restored", entries=[found.entry.id for found in retired]))
    for path in {found.path for found in retired if found.path.startswith("memory/")}:
        store.writer.rewrite(path, partial(_unmarked, store, path, {found.entry.id for found in retired}))


def _chosen(store: Store, only: Sequence[str] | None) -> list[Located]:
    """Those that no correction named, and that the ledger links to no entry which one did."""
    history = store.ledger.history()
    named = {str(record.get("entry")) for record in history.records if record["kind"] == "superseded"}
    unlinked = store.reader.with_ids(history.retired - history.family(named))
    listed = [found for found in unlinked if found.is_retired and not is_journal(found.path)]
    if only is None:
        return listed
    if unknown := set(only).difference(*((found.entry.id, found.path) for found in listed)):
        raise InputError("only", f"{min(unknown)[:200]!r} is not listed; give an id or a path from the preview")
    return [found for found in listed if found.entry.id in only or found.path in only]


def _unmarked(store: Store, path: str, ids: set[str], lines: list[str]) -> list[str]:
    for entry in store.entries_of(path, lines):
        if entry.id in ids:
            lines[entry.start_line - 1] = _OUTDATED.sub("", lines[entry.start_line - 1])
    return lines
