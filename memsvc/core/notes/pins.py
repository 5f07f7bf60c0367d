"""Pinning: a line with the highest importance comes first in every bootstrap."""

from memsvc.api.results import Reference
from memsvc.core.notes.dream import promote
from memsvc.core.notes.gate import is_belief
from memsvc.core.notes.remember import reference
from memsvc.errors import ForbiddenError, InputError, NotFoundError
from memsvc.store.index.reader import Located
from memsvc.store.store import Store
from memsvc.store.workspace.annotations import PINNED, with_importance
from memsvc.store.workspace.layout import is_journal
from memsvc.store.workspace.records import Author


def pin(store: Store, id: str, pinned: bool, author: Author) -> Reference:
    """The bootstrap does not read old logs, so a log's entry is promoted first."""
    with store.editing():
        found = _current(store, id)
        if not is_belief(found.path):
            found = _promoted(store, found, author) if pinned else _copy_of(store, found)
        if found.path.startswith("contracts/"):
            raise ForbiddenError(f"id: {found.path} is a contract, which is in every bootstrap already")

        def marked(lines: list[str]) -> list[str]:
            for entry in store.entries_of(found.path, lines):
                if entry.id == found.entry.id:
                    number = entry.start_line - 1
                    lines[number] = with_importance(lines[number], PINNED if pinned else None)
            return lines

        store.writer.rewrite(found.path, marked)
        store.journal.add([author.record("pinned" if pinned else "unpinned", entry=found.entry.id)])
        return reference(found)


def _current(store: Store, entry_id: str) -> Located:
    for found in store.reader.with_ids([entry_id]):
        if not found.is_retired or copies_of(store, found):
            return found
    raise NotFoundError(f"id: no current entry has the id {entry_id[:40]}; give one that a search returned")


def copies_of(store: Store, found: Located) -> list[Located]:
    family = store.reader.with_ids(store.ledger.history().family({found.entry.id}))
    return [one for one in family if is_belief(one.path)]


def _copy_of(store: Store, found: Located) -> Located:
    for copy in copies_of(store, found):
        return copy
    raise InputError("id", "is not in MEMORY.md, so it is not pinned")


def _promoted(store: Store, found: Located, author: Author) -> Located:
    if copies := copies_of(store, found):
        return copies[0]
    if is_journal(found.path) or found.entry.source in ("tool", "external"):
        raise InputError("id", "is a quotation and no note; remember the fact as durable, and pin that")
    result = promote(store, found, author)
    if result.status not in ("saved", "duplicate") or not result.id:
        raise InputError("id", f"could not be copied to MEMORY.md: {result.reason}")
    store.sync()
    return _current(store, result.id)
