"""The state of a workspace, with everything that has gone wrong in it."""

from dataclasses import replace

from memsvc.api.results import Status
from memsvc.core.capture.spool import Spool
from memsvc.store.store import Store
from memsvc.store.workspace.alerts import Alerts


def status(store: Store) -> Status:
    state = store.indexer.status()
    return replace(
        state,
        warnings=[*state.warnings, *Alerts(store).all()],
        spooled=len(Spool(store).paths()),
        last_flush=store.journal.last_flush(),
        waiting_turns=len(store.journal.turns().waiting()),
    )
