"""The language model's job of writing search keys for the passages that have none."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from memsvc.core.jobs.job import Item, Job, prompt_of
from memsvc.core.search.selection import ROUTINE
from memsvc.errors import ModelError
from memsvc.models.language_model import json_in, unexpected
from memsvc.store.index.catalog import Positions
from memsvc.store.index.reader import Reading
from memsvc.store.store import Store
from memsvc.store.workspace.entries import Entry
from memsvc.store.workspace.keys import key_record
from memsvc.store.workspace.records import Record
from memsvc.text.budget import ends_of

_PASSAGE_CHARS = 2000
_READ_AT_ONCE = 100


class KeysJob(Job[list[Entry]]):
    name = "keys"

    def __init__(self, store: Store) -> None:
        self._store = store

    def waiting(self, asked: Mapping[str, bool]) -> Iterator[Item[list[Entry]]]:
        done: set[int] = set()
        while items := self._next(done):
            yield from items

    def count(self) -> int:
        with self._store.reader.reading() as now:
            return len(_unkeyed(now))

    def prompt(self, items: Sequence[Item[list[Entry]]]) -> str:
        return prompt_of(self.name, ({"passage": number} | item.shown for number, item in enumerate(items, 1)))

    def save(self, items: Sequence[Item[list[Entry]]], reply: str) -> None:
        answers = parsed if isinstance(parsed := json_in(reply), dict) else {}
        records: dict[str, Record] = {}
        for number, item in enumerate(items, 1):
            if isinstance(answer := answers.get(str(number)), list) and answer:
                records |= key_record(item.value, answer[1:], answer[0])
        if not records:
            raise unexpected(reply)
        self._store.state["keys"].add(records)
        self._store.sync_after_writing()
        if missed := len(items) - len(records):
            raise ModelError(f"the language model passed over {missed} of {len(items)} passages")

    def _next(self, done: set[int]) -> list[Item[list[Entry]]]:
        """Some at a time, so that the index is free while the model works."""
        with self._store.reader.reading() as now:
            table, items = now.table, []
            starts = _unkeyed(now)
            for start in starts[~np.isin(table.content[starts], list(done))][:_READ_AT_ONCE].tolist():
                done.add(int(table.content[start]))
                entries = now.entries(range(start, table.passage_bounds[table.passage[start] + 1]))
                text = entries[0].masked("\n".join(entry.snippet for entry in entries))
                shown = {
                    "file": table.place(start)[0],
                    "under": entries[0].heading,
                    "text": ends_of(text, _PASSAGE_CHARS),
                }
                items.append(Item(f"keys-{table.content[start]}", entries, shown))
            return items


def _unkeyed(now: Reading) -> Positions:
    """Where each passage without keys starts, the newest first. Of repeated and of routine ones, only one is given."""
    table = now.table
    if not len(table):
        return np.empty(0, np.intp)
    starts = table.passage_bounds[:-1]
    is_done = table.has_own_keys | table.in_journal | (table.importance == 0)
    is_done[now.states.retired] = True
    is_routine = np.minimum.reduceat(table.recurrences, starts) > ROUTINE
    kinds = np.where(is_routine, -np.bitwise_xor.reduceat(table.pattern, starts), table.content[starts])
    is_open = ~np.isin(kinds, kinds[np.logical_and.reduceat(table.has_own_keys, starts)])
    is_open &= ~np.logical_and.reduceat(is_done, starts)
    order = np.flatnonzero(is_open)
    order = order[np.argsort(-np.where(table.day == 0, 2**30, table.day)[starts[order]], kind="stable")]
    return starts[order[np.sort(np.unique(kinds[order], return_index=True)[1])]]
