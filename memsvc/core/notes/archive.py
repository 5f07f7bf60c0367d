"""Moving old daily logs out of the way. They stay searchable, under the same ids."""

from contextlib import suppress
from datetime import timedelta
from itertools import count

from memsvc.api.results import Archived, Move
from memsvc.store.store import Store
from memsvc.store.workspace.records import Author
from memsvc.text.dates import AmbiguousDateError, find_date

_ARCHIVE = "memory/archive/"


def archive_logs(store: Store, days: int, dry_run: bool, author: Author) -> Archived:
    moves = []
    with store.editing():
        for path in sorted(store.layout.scan().stamps):
            day = None
            with suppress(AmbiguousDateError):
                day = find_date(path.rpartition("/")[2], store.settings.date_order)
            is_log = path.startswith("memory/") and not path.startswith(_ARCHIVE)
            if is_log and day and day < author.time.date() - timedelta(days):
                target = _unused(store, f"{_ARCHIVE}{day.year}/{path.removeprefix('memory/')}")
                if dry_run or store.writer.move(path, target):
                    moves.append(Move(path, target))
        if not dry_run:
            store.journal.add([author.record("archived", path=move.path, to=move.to) for move in moves])
    return Archived(moves, dry_run)


def _unused(store: Store, path: str) -> str:
    """The flush of an old conversation makes a day's log anew after the first was archived."""
    stem, _, suffix = path.rpartition(".")
    names = (f"{stem}_{number}.{suffix}" if number > 1 else path for number in count(1))
    return next(name for name in names if not store.layout.absolute(name).exists())
