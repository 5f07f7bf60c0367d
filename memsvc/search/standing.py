"""Which entries are retired, and which the owner has made their own. It follows from the ledger and the files."""

from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np

from memsvc.index.catalog import Positions, Table
from memsvc.index.protocol import IndexView
from memsvc.results.reading import SOURCES
from memsvc.text.dates import find_date
from memsvc.workspace.edit_pairs import Line
from memsvc.workspace.entries import fingerprint
from memsvc.workspace.layout import BELIEF_FILES
from memsvc.workspace.ledger import History
from memsvc.workspace.provenance import is_owners


@dataclass(frozen=True)
class Standing:
    table: (
        Table  # with the lines that the owner edited marked as the owner's, and the days that beliefs were written on
    )
    retired: Positions = field(default_factory=lambda: np.empty(0, np.intp))
    retired_set: frozenset[int] = frozenset()


def standing_of(view: IndexView, table: Table, history: History, lines: list[Line]) -> Standing:
    added = {line.id: date.fromtimestamp(line.added) for line in lines if line.added and not line.removed}
    if not (history.records or added):
        return Standing(table)
    promotions = [str(record.get("entry")) for record in history.promotions()]
    beliefs = [table.place(position) for path in BELIEF_FILES for position in table.in_file(path)]
    places = list(dict.fromkeys([*beliefs, *view.places_of(promotions)]))
    source, stated = table.source.copy(), table.stated.copy()
    intact, edited = set(), set()
    for place, entry in zip(places, view.entries(places), strict=True):
        written = history.written.get(entry.id)
        if entry.day is None and (day := added.get(entry.id) or (written and find_date(written["time"][:10]))):
            stated[table.position(*place)] = day.toordinal()
        if written is None:
            continue
        if written.get("hash") == fingerprint(entry.body):
            intact.add(entry.id)
        elif place[0] in BELIEF_FILES:
            edited.add(entry.id)
            source[table.position(*place)] = SOURCES.index("owner")
    retired = history.all_retired(intact - edited)
    # The owner may write a retired line again, and it then has its old id.
    positions = [table.position(*place) for place in view.places_of(list(retired)) if not is_owners(place[0])]
    return Standing(replace(table, source=source, stated=stated), np.array(positions, np.intp), frozenset(positions))
