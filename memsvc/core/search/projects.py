"""The projects that have entries, and which entries hold in a project."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from memsvc.api.results import Projects
from memsvc.errors import InputError, NotFoundError
from memsvc.store.index.catalog import Table
from memsvc.store.index.reader import Reading
from memsvc.store.index.traits import term_key
from memsvc.store.store import Store
from memsvc.store.workspace.project_names import ProjectNames, record_merge


def list_projects(store: Store) -> Projects:
    store.sync()
    known, counts = ProjectNames(store.settings), Counter[str]()
    with store.reader.reading() as now:
        for name, count in _counts(now).items():
            counts[known.present(name)] += count
    return Projects(dict(sorted(counts.items())))


def merge_projects(store: Store, name: str, into: str) -> Projects:
    # A whole name may be that of a project which has no entries yet.
    old, new = whole_name(store, "name", name), whole_name(store, "into", into, may_be_new="/" in into)
    if old.casefold() != new.casefold():
        record_merge(store.writer, old, new)
    return list_projects(store)


def whole_name(store: Store, field: str, name: str, *, may_be_new: bool = False) -> str:
    """The one project that has this name, has had it, or ends in it."""
    listed, present = list(list_projects(store).entries), ProjectNames(store.settings).present(name)
    found = [one for one in listed if one.casefold() == present.casefold()] or _ending_in(name, listed)
    if len(found) > 1:
        raise InputError(field, f"{name} may be {' or '.join(found[:20])}; give the whole name")
    if not (found or may_be_new):
        raise NotFoundError(f"{field}: nothing belongs to {name}; `memsvc projects` lists the projects")
    return found[0] if found else present


def is_of_another(store: Store, table: Table, project: str) -> NDArray[np.bool_]:
    return ~np.isin(table.project, [0, *map(term_key, ProjectNames(store.settings).scopes(project) or ())])


def is_of_named(store: Store, now: Reading, names: Sequence[str]) -> NDArray[np.bool_]:
    known, keys = ProjectNames(store.settings), []
    present = list(dict.fromkeys(map(known.present, _counts(now))))
    for name in names:
        if not (found := _ending_in(known.present(name), present)):
            listed = ", ".join(present[:20]) or "none yet"
            raise NotFoundError(f"projects: nothing belongs to {name[:200]}; the projects are: {listed}")
        keys += [term_key(other.casefold()) for one in found for other in known.all_of(one)]
    return np.isin(now.table.project, keys)


def _ending_in(name: str, projects: list[str]) -> list[str]:
    """A name may be the end of a project's, such as `shop` for `example.com/acme/shop`."""
    return [one for one in projects if f"/{one}".casefold().endswith(f"/{name}".casefold())]


def _counts(now: Reading) -> dict[str, int]:
    keys, firsts, counts = np.unique(now.table.project, return_index=True, return_counts=True)
    named = zip(now.entries(firsts[keys > 0]), counts[keys > 0].tolist(), strict=True)
    return dict(sorted((entry.project or "", count) for entry, count in named))
