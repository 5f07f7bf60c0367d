"""One consistent look at the index with the ledger applied, and plain look-ups for the code that writes memory."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from memsvc.api.results import SOURCES
from memsvc.errors import InputError, NotFoundError
from memsvc.store.index.catalog import Catalog, Positions, Table
from memsvc.store.index.exchanges import Exchanges, find_exchanges
from memsvc.store.index.keywords import Postings, match_keywords, near_terms
from memsvc.store.index.protocol import Floats, Index, IndexView, Version
from memsvc.store.index.rows import HEADING_MARK
from memsvc.store.workspace.edits import EditTrace
from memsvc.store.workspace.entries import Entry, fingerprint, id_in_file, plain_id
from memsvc.store.workspace.journal_entries import Role
from memsvc.store.workspace.keys import line_hash
from memsvc.store.workspace.layout import BELIEF_FILES
from memsvc.store.workspace.ledger import History, Ledger
from memsvc.store.workspace.line_diff import Line
from memsvc.store.workspace.replacement import Edit
from memsvc.store.workspace.vaults import tag_term
from memsvc.text.dates import find_date
from memsvc.text.terms import query_terms

_FORGIVEN_TERMS = 6
_NEAR_COUNT = 0.85


@dataclass(frozen=True)
class EntryStates:
    table: Table  # with the owner's edits marked as such, and the days that beliefs were written on
    retired: Positions = field(default_factory=lambda: np.empty(0, np.intp))
    retired_set: frozenset[int] = frozenset()


def _entry_states(view: IndexView, table: Table, history: History, lines: list[Line], edits: list[Edit]) -> EntryStates:
    added = {line.id: date.fromtimestamp(line.added) for line in lines if line.added and not line.removed}
    promotions = [str(record.get("entry")) for record in history.promotions()]
    corrections = {str(record.get("by")) for record in history.successors.values()}
    beliefs = [table.place(position) for path in BELIEF_FILES for position in table.in_file(path)]
    places = list(dict.fromkeys([*beliefs, *view.places_of([*promotions, *corrections])]))
    source, stated = table.source.copy(), table.stated.copy()
    key_slot, key_class, replaced = table.key_slot.copy(), table.key_class.copy(), {edit.new.id: edit for edit in edits}
    intact, edited = set(), set()
    for place, entry in zip(places, view.entries(places), strict=True):
        written = history.written.get(entry.id)
        if entry.id in replaced and key_slot[position := table.position(*place)] < 0:  # It has its predecessor's.
            old = replaced[entry.id].old
            hashes = [line_hash(replace(entry, heading=one, body=old.body)) for one in (entry.heading, old.context, "")]
            row = table.keys.rows(table.keys.line, np.array(hashes, np.int32)).max()
            key_slot[position], key_class[position] = table.keys.slot[row], table.keys.kind[row]
        # A correction keeps the day of the line that it replaced, but tells how things stood when it was made.
        if (entry.day is None or entry.id in corrections) and (
            day := added.get(entry.id) or (written and find_date(written["time"][:10]))
        ):
            stated[table.position(*place)] = day.toordinal()
        if written is None:
            continue
        if written.get("hash") == fingerprint(entry.body):
            intact.add(entry.id)
            if written.get("source") == "owner":
                source[table.position(*place)] = SOURCES.index("owner")
        elif place[0] in BELIEF_FILES:
            edited.add(entry.id)
            source[table.position(*place)] = SOURCES.index("owner")
    reworded = {edit.old.id for edit in edits if edit.verdict == "same"}
    places = view.places_of(list(history.all_retired((intact - edited) | reworded)))
    doubtful = [place for place in places if history.retired_in or not place[0].startswith("memory/")]
    shown = {at for at, one in zip(doubtful, view.entries(doubtful), strict=True) if not history.hides(at[0], one.id)}
    gaps = np.flatnonzero(table.role == Role.GAP).tolist()
    positions = sorted([*gaps, *(table.position(*place) for place in places if place not in shown)])
    table = replace(table, source=source, stated=stated, key_slot=key_slot, key_class=key_class)
    return EntryStates(table, np.array(positions, np.intp), frozenset(positions))


@dataclass(frozen=True)
class Located:
    path: str
    entry: Entry
    is_retired: bool = False


@dataclass(frozen=True)
class Reading:
    view: IndexView
    version: Version
    states: EntryStates
    history: History
    catalog: Catalog
    find_exchanges: Callable[[], Exchanges]
    _located: dict[int, Located] = field(default_factory=dict)

    @property
    def table(self) -> Table:
        return self.states.table

    @property
    def exchanges(self) -> Exchanges:
        return self.find_exchanges()

    def postings(
        self, terms: Iterable[str], *, forgiving: bool = False, also: Sequence[tuple[int, frozenset[str]]] = ()
    ) -> dict[str, Postings]:
        """With `forgiving`, a term that no text holds matches the terms that it may be a part or a misspelling of.

        `also` gives further terms that the texts in some slots are to be found by.
        """
        postings = {term: self._postings([term], 1) for term in terms}
        for term, found in postings.items():
            if slots := [slot for slot, held in also if term in held]:
                postings[term] = found.including(slots)
        absent = [term for term, found in postings.items() if forgiving and not found][:_FORGIVEN_TERMS]
        for term in absent:
            if near := near_terms(term, partial(self.catalog.terms_starting, self.view)):
                postings[term] = self._postings(near, _NEAR_COUNT)
        return postings

    def _postings(self, terms: list[str], worth: float) -> Postings:
        def holders(mark: str) -> tuple[Positions, Floats]:
            found = [self.catalog.postings(self.view, mark + term) for term in terms]
            if worth == 1:
                return found[0][0], found[0][1].astype(np.float32)
            slots = np.unique(np.concatenate([slots for slots, _ in found]))
            return slots, np.full(len(slots), worth, np.float32)

        return Postings(*holders(""), *holders(HEADING_MARK))

    def tagged(self, tags: Sequence[str]) -> NDArray[np.bool_]:
        """For each entry, whether it or its file has one of the tags."""

        def holders(of_file: bool) -> NDArray[np.bool_]:
            slots = [self.catalog.postings(self.view, tag_term(tag, of_file=of_file))[0] for tag in tags]
            return np.isin(self.table.slot, np.concatenate(slots)) & ~self.table.in_journal

        return holders(False) | np.isin(self.table.file, self.table.file[holders(True)])

    def located(self, positions: Iterable[int]) -> list[Located]:
        wanted = [int(position) for position in positions]
        places = {position: self.table.place(position) for position in wanted if position not in self._located}
        for position, entry in zip(places, self.view.entries(list(places.values())) if places else (), strict=True):
            if entry.source != (source := SOURCES[self.table.source[position]]):
                entry = replace(entry, source=source)
            self._located[position] = Located(places[position][0], entry, position in self.states.retired_set)
        return [self._located[position] for position in wanted]

    def entries(self, positions: Iterable[int]) -> list[Entry]:
        return [found.entry for found in self.located(positions)]

    def with_ids(self, ids: Collection[str]) -> list[tuple[int, Located]]:
        """With their positions. The same line in two files has one id, which `id_in_file` tells apart."""
        wanted = set(ids)
        places = self.view.places_of(list(set(map(plain_id, wanted)))) if wanted else []
        positions = sorted(self.table.position(*place) for place in places)
        return [
            (position, found)
            for position, found in zip(positions, self.located(positions), strict=True)
            if not wanted.isdisjoint((found.entry.id, id_in_file(found.entry.id, found.path)))
        ]

    def with_own_ids(self, path: str, entries: Sequence[Entry]) -> list[Entry]:
        """For a caller, with ids that name only these entries."""
        holders = Counter(found.entry.id for _, found in self.with_ids([entry.id for entry in entries]))
        return [replace(entry, id=id_in_file(entry.id, path)) if holders[entry.id] > 1 else entry for entry in entries]


class Reader:
    def __init__(self, index: Index, ledger: Ledger, trace: EditTrace) -> None:
        self._index = index
        self._ledger = ledger
        self._trace = trace
        self._catalog = Catalog()
        self._states = EntryStates(self._catalog.table)
        self._exchanges = cache(partial(find_exchanges, self._catalog.table))
        self._states_for: tuple[object, ...] = ()

    @contextmanager
    def reading(self) -> Iterator[Reading]:
        history, lines, edits = self._ledger.history(), self._trace.lines, self._trace.edits(noticing=False)
        with self._index.reading() as view:
            version = view.version()
            before = self._catalog.table
            self._catalog.renew(view, version)
            if self._catalog.table is not before:
                self._exchanges = cache(partial(find_exchanges, self._catalog.table))
            state = (version.instance, version.files, len(history.records), history.records[-1:], lines, edits)
            if state != self._states_for:
                self._states = _entry_states(view, self._catalog.table, history, lines, edits)
                self._states_for = state
            yield Reading(view, version, self._states, history, self._catalog, self._exchanges)

    def with_ids(self, ids: Iterable[str]) -> list[Located]:
        with self.reading() as now:
            return [found for _, found in now.with_ids(list(ids))]

    def named(self, entry_id: str, field: str = "id") -> Located:
        """The one entry that a caller means. `field` is the argument that gave the id."""
        found = self.with_ids([entry_id])
        if not found:
            raise NotFoundError(f"{field}: no entry has the id {entry_id[:40]}; give one that a search returned")
        if len(found) > 1:
            choices = " or ".join(f"{id_in_file(entry_id, one.path)} for {one.path}" for one in found[:5])
            raise InputError(field, f"names the same line in {len(found)} files; give {choices}")
        return found[0]

    def in_file(self, path: str) -> list[Located]:
        with self.reading() as now:
            return now.located(now.table.in_file(path))

    def alike(self, text: str, count: int = 30) -> list[Located]:
        """The current notes that share most words with `text`, every copy of each. It needs no model."""
        with self.reading() as now:
            scores = match_keywords(now.postings(query_terms(text)[:64]), now.table).of_slot
            of_entry = scores[now.table.slot]
            of_entry[now.states.retired] = 0
            matching = np.flatnonzero(of_entry)
            slots = np.unique(now.table.slot[matching])
            best = slots[np.argsort(-scores[slots], kind="stable")[:count]]
            chosen = matching[np.isin(now.table.slot[matching], best)]
            return now.located(chosen[np.argsort(-of_entry[chosen], kind="stable")].tolist())
