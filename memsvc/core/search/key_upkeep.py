"""Adding search keys, and removing those whose passage has changed, gone or been forgotten."""

from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta

import numpy as np

from memsvc.store.index.catalog import Table
from memsvc.store.store import Store
from memsvc.store.workspace.entries import Entry
from memsvc.store.workspace.keys import key_record
from memsvc.store.workspace.records import Record
from memsvc.text.phrases import topic_in

BEFORE = "before"  # in the table `keying`: the text that was there when the job first ran
_KEPT = timedelta(days=30)  # The file may come back, as with another branch.


def add_keys(store: Store, answers: Sequence[tuple[Sequence[Entry], object]]) -> int:
    """Each answer is a class and then questions. Gives how many were of use. Call it inside `Store.editing`."""
    records: dict[str, Record] = {}
    for entries, answer in answers:
        if isinstance(answer, list) and answer:
            questions = [one for one in answer[1:] if not topic_in(str(one), store.settings.never_remember)]
            records |= key_record(entries, questions, answer[0])
    records = {key: one for key, one in records.items() if one["questions"] or one["class"] == "noise"}
    with store.reader.reading() as now:  # Whoever repeats a line must not change the keys of the first.
        known = set(map(str, now.table.keys.content.tolist()))
    store.state["keys"].add({key: one for key, one in records.items() if key not in known})
    return len(records)


def add_keys_by_id(store: Store, answers: Mapping[str, object]) -> None:
    """As `add_keys`, for entries that may just have been written."""
    if answers := {key: answer for key, answer in answers.items() if answer}:
        store.sync_after_writing()
        add_keys(store, [([found.entry], answers[found.entry.id]) for found in store.reader.with_ids(answers)])


def requests_of(store: Store, turn_ids: Collection[str]) -> set[str]:
    """What the keys of these turns' exchanges are kept under."""
    if not store.state["keys"].stamp():
        return set()
    with store.reader.reading() as now:
        exchanges, positions = now.exchanges, [position for position, _ in now.with_ids(turn_ids)]
        rows = np.isin(exchanges.exchange, exchanges.exchange[np.isin(exchanges.position, positions)])
        return set(map(str, now.table.content[exchanges.position[rows]].tolist()))


def forget_keys(store: Store, requests: set[str]) -> None:
    """After a forget, only the keys of text that stands unchanged stay: any other may be an earlier wording of it."""
    if not (store.state["keys"].stamp() or store.state["keying"].stamp()):
        return
    with store.reader.reading() as now:
        standing = _standing(now.table) - requests
    store.state["keys"].drop(store.state["keys"].all().keys() - standing)
    with store.state["keying"].changing() as keying:
        if before := keying.get(BEFORE):
            before["lines"] = [line for line in before.get("lines", ()) if str(line) in standing]
    store.sync()


def tidy_keys(store: Store) -> None:
    """Once a day, since the index then takes in most of the table again."""
    today, keys = store.settings.local().date(), store.state["keys"]
    if not keys.stamp() or store.state["schedule"].all().get("keys", {}).get("day") == str(today):
        return
    store.sync()
    with store.reader.reading() as now:
        table = now.table
    standing, borrowing = _standing(table), set(table.line[~table.has_own_keys].tolist())
    too_old = str(today - _KEPT)
    with keys.changing() as records:
        for key, record in list(records.items()):
            lines = record.get("lines")
            lines = [line for line in lines if isinstance(line, int)] if isinstance(lines, list) else []
            if key in standing or borrowing.intersection(lines):
                record.pop("gone", None)
            elif standing.intersection(map(str, lines)) or str(record.setdefault("gone", str(today))) < too_old:
                del records[key]
    store.state["schedule"].add({"keys": {"day": str(today)}})


def _standing(table: Table) -> set[str]:
    return set(map(str, np.union1d(table.content, table.line).tolist()))
