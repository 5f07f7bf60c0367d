"""The state of a workspace, with everything that has gone wrong in it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from memsvc.api.results import FileProblem, Status
from memsvc.core.capture.spool import Spool
from memsvc.errors import StorageError
from memsvc.store.store import Store
from memsvc.store.workspace.alerts import ALERTS, Alerts
from memsvc.store.workspace.conflicts import CONFLICT, UNMERGED, conflicts_in, state_files, unmarked_conflicts
from memsvc.store.workspace.edits import TRACE
from memsvc.store.workspace.journal import Turns
from memsvc.store.workspace.ledger import LEDGER
from memsvc.store.workspace.merge_setup import ATTRIBUTES, setup_problem
from memsvc.store.workspace.records import damaged_lines

_LISTED_LINES = 5
_REPAIR = "restore it from git or a backup, or delete it"


def status(store: Store) -> Status:
    state, doubts, turns = store.indexer.status(), list(_in_ledger(store)), Turns()
    with suppress(StorageError):  # The index has a warning for the file.
        turns = store.journal.turns()
    waiting = set(turns.waiting())
    with suppress(StorageError):  # It is among the doubts.
        waiting -= store.ledger.history().rewound
    return replace(
        state,
        ready=state.ready and not doubts,
        degraded=[*state.degraded, *(f"{doubt.path}: {doubt.reason}" for doubt in doubts[:1])],
        warnings=[*doubts, *state.warnings, *_in_state(store), *_in_git(store), *Alerts(store).all()],
        spooled=len(Spool(store).paths()),
        last_flush=turns.last_flush,
        waiting_turns=len(waiting),
    )


def _in_ledger(store: Store) -> Iterator[FileProblem]:
    risk = "so corrected or forgotten lines may come back"
    try:
        for line in store.ledger.damaged()[:_LISTED_LINES]:
            yield FileProblem(LEDGER, f"line {line} is damaged, {risk}; {_REPAIR}")
    except StorageError as error:
        yield FileProblem(LEDGER, str(error).removeprefix(f"{LEDGER} "))


def _in_state(store: Store) -> Iterator[FileProblem]:
    for path in [*state_files(store.layout), ALERTS]:
        try:
            lines = store.lines_of(path)
            yield from (FileProblem(path, f"line {one.markers[0] + 1} {CONFLICT}") for one in conflicts_in(lines))
            if path != LEDGER and path.endswith(".jsonl"):
                for line in damaged_lines(path, lines)[:_LISTED_LINES]:
                    yield FileProblem(path, f"line {line} is damaged, and what it held is passed over; {_REPAIR}")
        except StorageError as error:
            if path != LEDGER:
                yield FileProblem(path, str(error).removeprefix(path).lstrip(": "))
    if problem := store.trace.problem:
        yield FileProblem(TRACE, problem)


def _in_git(store: Store) -> Iterator[FileProblem]:
    if problem := setup_problem(store.layout.root):
        yield FileProblem(ATTRIBUTES, problem)
    yield from (FileProblem(path, UNMERGED) for path in unmarked_conflicts(store.layout))
