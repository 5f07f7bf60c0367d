"""The projects that have entries, and which entries hold in a project."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from memsvc.api.results import Projects
from memsvc.errors import NotFoundError
from memsvc.store.index.catalog import Table
from memsvc.store.index.reader import Reading
from memsvc.store.index.traits import term_key
from memsvc.store.store import Store
from memsvc.store.workspace.projects import scopes_of


def list_projects(store: Store) -> Projects:
    store.sync()
    with store.reader.reading() as now:
        return Projects(_counts(now))


def is_of_another(table: Table, project: str) -> NDArray[np.bool_]:
    return ~np.isin(table.project, [0, *map(term_key, scopes_of(project))])


def is_of_named(now: Reading, names: Sequence[str]) -> NDArray[np.bool_]:
    """A name may be the end of a project's, such as `shop` for `example.com/acme/shop`."""
    known, keys = _counts(now), []
    for name in names:
        if not (found := [one for one in known if f"/{one}".casefold().endswith(f"/{name}".casefold())]):
            listed = ", ".join(list(known)[:20]) or "none yet"
            raise NotFoundError(f"projects: nothing belongs to {name[:200]}; the projects are: {listed}")
        keys += [term_key(one.casefold()) for one in found]
    return np.isin(now.table.project, keys)


def _counts(now: Reading) -> dict[str, int]:
    keys, firsts, counts = np.unique(now.table.project, return_index=True, return_counts=True)
    named = zip(now.entries(firsts[keys > 0]), counts[keys > 0].tolist(), strict=True)
    return dict(sorted((entry.project or "", count) for entry, count in named))
