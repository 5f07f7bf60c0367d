"""Carrying out a forget that the ledger has and this clone has not finished: one that was pulled, or cut short."""

import logging
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from functools import cache, partial

from memsvc.core.notes.forgetting.plan import Plan, applied_key, purge
from memsvc.core.notes.forgetting.target import Target, follow_links, gather_range
from memsvc.errors import StorageError
from memsvc.store.store import Store
from memsvc.store.workspace.entries import Entry
from memsvc.store.workspace.git import run_git
from memsvc.store.workspace.ledger import LEDGER
from memsvc.store.workspace.records import Record, day_of

Git = Callable[..., bytes | None]

_log = logging.getLogger("memsvc")

# Format 1 gave "C++" the hash of "C", so a shorter match may be other words.
_SURE_BYTES = 4


def apply_pulled_forgets(store: Store) -> None:
    """It costs next to nothing if there is none. A failure is logged, and the next call tries again."""
    try:
        if _waiting(store):
            with store.editing():
                for record in _waiting(store):
                    _apply(store, record)
                purge(store)
    except StorageError as error:
        _log.warning("a forget from another clone may not have been applied: %s", error)


def _waiting(store: Store) -> list[Record]:
    forgets = store.ledger.history().forgotten
    applied = store.state["forgets"].all() if forgets else {}
    return [record for record in forgets if applied_key(record) not in applied]


def _apply(store: Store, record: Record) -> None:
    history = store.ledger.history()
    target, git = Target.of(record, history), cache(partial(run_git, store.layout.root, seconds=20))
    target.is_pulled, target.is_newer = True, partial(_is_newer, store, record, target, git)
    target.recorded = frozenset(target.entries)
    target.later = {one["id"] for one in history.records[history.records.index(record) :]}
    if "cuts" not in record:
        # Version 0.1 gave no scope and kept no list, but left a line in the journal of the clone that it ran in.
        own = (one["time"] for _, _, one in store.journal.naming(["forgotten"]) if one["kind"] == "forgotten")
        if "scope" not in record and record["time"] in own:
            store.state["forgets"].add({applied_key(record): {}})
            return
        target.phrases = [replace(phrase, least_bytes=_SURE_BYTES) for phrase in target.phrases]
        if record.get("scope") == "sentences" or ("scope" not in record and len(target.phrases) > 1):
            target.at = 0  # Outside the turns that it names, the same sentence is another statement.
    if target.within:
        gather_range(store, target)
    elif target.linked:
        follow_links(store, target)
    target.statements = []  # Nobody is there to judge look-alikes.
    plan = Plan(store, target)
    plan.carry_out(record, target.entries | plan.gone)


def _is_newer(store: Store, forget: Record, target: Target, git: Git, path: str, entry: Entry) -> bool:
    if written := store.ledger.history().written.get(entry.id):
        return entry.id not in target.entries and target.is_later(written)
    is_later_log = path.startswith("memory/") and (entry.day or date.min) > (day_of(forget) or date.max)
    return not target.at or is_later_log or _knew_of(forget, git, path, entry.start_line)


def _knew_of(forget: Record, git: Git, path: str, line: int) -> bool:
    """A line that was typed by hand has no time, but git knows whether its commit had the forget already."""
    blame = git("blame", "--no-textconv", "-l", "-s", "--root", "--", path) or b""
    commit = b"".join(blame.split(b"\n")[line - 1 : line]).partition(b" ")[0].lstrip(b"^").decode()
    return bool(
        commit.strip("0") and git("grep", "--no-textconv", "-l", "-F", "-e", forget["id"], commit, "--", LEDGER)
    )
