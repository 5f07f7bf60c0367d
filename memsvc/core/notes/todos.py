"""The open to-dos that stand in ordinary notes. Those of a task are in its TODO.md."""

import re
from datetime import date

import numpy as np

from memsvc.api.results import TYPES, Todo, Todos
from memsvc.store.index.reader import Located
from memsvc.store.store import Store
from memsvc.store.workspace.entries import fingerprint
from memsvc.store.workspace.layout import TASKS

_BOX = re.compile(r"(\s*)(?:[-*+]|\d+[.)]) (?:\[([ xX-])\] *)?(.*)")
_FINISHED = re.compile(r"~~.*~~|[✅✔☑]")


def open_todos(store: Store, limit: int) -> Todos:
    """An item that is copied from day to day is listed once, and not at all if its latest copy is ticked."""
    store.sync()
    with store.reader.reading() as now:
        table = now.table
        positions = np.flatnonzero((table.type == TYPES.index("task")) & ~table.in_journal)
        notes = now.located(np.setdiff1d(positions, now.states.retired).tolist())
    latest: dict[str, Todo | None] = {}
    for found in sorted(notes, key=lambda found: found.entry.day or date.max, reverse=True):
        if not found.path.startswith(f"{TASKS}/"):
            for todo, is_open in _items(found):
                latest.setdefault(fingerprint(todo.text.strip("~✅✔☑ ")), todo if is_open else None)
    items = [todo for todo in latest.values() if todo]
    return Todos(items[:limit], len(items))


def _items(found: Located) -> list[tuple[Todo, bool]]:
    """Its checkboxes, or else itself if it is a list item, as under a heading such as "To do"."""
    entry = found.entry
    lines = [(number, _BOX.fullmatch(line)) for number, line in enumerate(entry.masked().split("\n"), entry.start_line)]
    items = [(number, item) for number, item in lines if item and item[3].strip()]
    day = entry.day.isoformat() if entry.day else None
    return [
        (
            Todo(entry.id, found.path, number, item[3].strip(), entry.context, day),
            item[2] in (" ", None) and not _FINISHED.search(item[3]),
        )
        for number, item in [(number, item) for number, item in items if item[2]] or items[:1]
    ]
