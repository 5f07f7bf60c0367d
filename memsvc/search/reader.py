"""One consistent look at the index with the ledger applied, and plain look-ups for the code that writes memory."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from memsvc.index.catalog import Catalog, Table
from memsvc.index.protocol import Index, IndexView, Version
from memsvc.results.reading import SOURCES, Source
from memsvc.search.keywords import Keywords, match_keywords
from memsvc.search.standing import Standing, standing_of
from memsvc.text.terms import query_terms
from memsvc.workspace.entries import Entry
from memsvc.workspace.ledger import History, Ledger


@dataclass(frozen=True)
class Located:
    path: str
    entry: Entry
    is_retired: bool = False


@dataclass(frozen=True)
class Reading:
    view: IndexView
    version: Version
    standing: Standing
    history: History
    catalog: Catalog

    @property
    def table(self) -> Table:
        return self.standing.table

    def keywords(self, terms: Iterable[str]) -> Keywords:
        return match_keywords({term: self.catalog.postings(self.view, term) for term in terms}, self.table)

    def located(self, positions: Sequence[int]) -> list[Located]:
        places = [self.table.place(position) for position in positions]
        retired = self.standing.retired_set
        return [
            Located(path, _with_source(entry, SOURCES[self.table.source[position]]), position in retired)
            for position, (path, _), entry in zip(positions, places, self.view.entries(places), strict=True)
        ]


def _with_source(entry: Entry, source: Source) -> Entry:
    return entry if entry.source == source else replace(entry, source=source)


class Reader:
    def __init__(self, index: Index, ledger: Ledger) -> None:
        self._index = index
        self._ledger = ledger
        self._catalog = Catalog()
        self._standing = Standing(self._catalog.table)
        self._standing_for: tuple[object, ...] = ()

    @contextmanager
    def reading(self) -> Iterator[Reading]:
        history = self._ledger.history()
        with self._index.reading() as view:
            version = view.version()
            self._catalog.renew(view, version)
            state = (version.instance, version.files, len(history.records), history.records[-1:])
            if state != self._standing_for:
                self._standing, self._standing_for = standing_of(view, self._catalog.table, history), state
            yield Reading(view, version, self._standing, history, self._catalog)

    def with_ids(self, ids: Iterable[str]) -> list[Located]:
        with self.reading() as now:
            return now.located(sorted(now.table.position(*place) for place in now.view.places_of(list(ids))))

    def in_file(self, path: str) -> list[Located]:
        with self.reading() as now:
            return now.located(now.table.in_file(path))

    def alike(self, text: str, count: int = 30) -> list[Located]:
        """The current notes that share most words with `text`, every copy of each. It needs no model."""
        with self.reading() as now:
            scores = now.keywords(query_terms(text)[:64]).of_slot
            of_entry = scores[now.table.slot] * ~now.table.in_journal
            of_entry[now.standing.retired] = 0
            matching = np.flatnonzero(of_entry)
            slots = np.unique(now.table.slot[matching])
            best = slots[np.argsort(-scores[slots], kind="stable")[:count]]
            chosen = matching[np.isin(now.table.slot[matching], best)]
            return now.located(chosen[np.argsort(-of_entry[chosen], kind="stable")].tolist())
