"""Writing into MEMORY.md, and keeping it within its budget without touching the owner's lines."""

import re

from memsvc.api.results import EntryType
from memsvc.store.store import Store
from memsvc.store.workspace.bullets import with_belief
from memsvc.store.workspace.entries import Entry, fingerprint
from memsvc.store.workspace.layout import MEMORY, OVERFLOW
from memsvc.store.workspace.provenance import is_label
from memsvc.store.workspace.records import Author

_THE_USER = re.compile(r"\b(?:user|my)\b|用户", re.IGNORECASE)
_NAMED_MOVES = 3


def size_of(lines: list[str]) -> int:
    return sum(len(line) + 1 for line in lines)


def giving_way(store: Store, line: str, kind: EntryType) -> list[Entry] | None:
    """The lines that must leave MEMORY.md for this one. None if there would be no room even then."""
    lines = store.lines_of(MEMORY)
    excess = size_of(with_belief(lines, line, kind)) - store.settings.memory_budget
    leaving = []
    for entry in _movable(store, lines) if excess > 0 else ():
        if excess > 0:
            leaving.append(entry)
            excess -= len(lines[entry.start_line - 1]) + 1
    return None if excess > 0 else leaving


def add_belief(store: Store, line: str, kind: EntryType, author: Author) -> tuple[str, str]:
    """The path that the line went to, and what had to give way for it."""
    lines = store.lines_of(MEMORY)
    if (leaving := giving_way(store, line, kind)) is None:
        _add_to_overflow(store, line, kind)
        return OVERFLOW, f"the owner's lines fill {MEMORY}, so it is left out of it; shorten it or raise memory_budget"
    # Copied before they are removed: a crash in between leaves a repeat, and loses nothing.
    for entry in leaving:
        _add_to_overflow(store, lines[entry.start_line - 1], entry.type)
    moved = {lines[entry.start_line - 1] for entry in leaving}
    store.writer.rewrite(MEMORY, lambda now: with_belief([old for old in now if old not in moved], line, kind))
    store.ledger.add(*(author.record("moved", entry=entry.id, path=OVERFLOW) for entry in leaving))
    return MEMORY, _moves(leaving) if leaving else ""


def _moves(leaving: list[Entry]) -> str:
    named = ", ".join(f"{entry.body[:60]!r} ({entry.id})" for entry in leaving[:_NAMED_MOVES])
    more = f" and {len(leaving) - _NAMED_MOVES} more" if len(leaving) > _NAMED_MOVES else ""
    return f"{named}{more} moved to {OVERFLOW} to make room"


def _movable(store: Store, lines: list[str]) -> list[Entry]:
    """The lines that memsvc wrote and the owner has not edited, oldest first."""
    written = store.ledger.history().written
    age = {entry_id: number for number, entry_id in enumerate(written)}
    entries = store.entries_of(MEMORY, lines)
    intact = (entry for entry in entries if written.get(entry.id, {}).get("hash") == fingerprint(entry.body))
    own = [entry for entry in intact if entry.source != "owner" and entry.snippet.startswith("- ")]
    return sorted(filter(_stands_alone, own), key=lambda entry: age[entry.id])


def _stands_alone(entry: Entry) -> bool:
    """Under a heading such as "Otto", a line would lose its subject by moving. The file's title is no subject."""
    titles = entry.context.split(" > ")
    return entry.start_line == entry.end_line and is_label(_THE_USER.sub("", " ".join(titles[1:] or titles)))


def _add_to_overflow(store: Store, line: str, kind: EntryType) -> None:
    store.layout.require_read(OVERFLOW)
    store.writer.rewrite(OVERFLOW, lambda lines: lines if line in lines else with_belief(lines, line, kind))
