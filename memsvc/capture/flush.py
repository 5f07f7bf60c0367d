"""The first step of a flush: a conversation's new turns go into the journal, and are synced."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from memsvc.capture.turn_records import Censor, turn_ids, turn_record
from memsvc.capture.turns import Turn
from memsvc.workspace.files import Files
from memsvc.workspace.journal import RULES
from memsvc.workspace.records import Author


def journal_turns(
    files: Files, turns: Sequence[Turn], author: Author, on_new: Callable[[list[Turn]], None]
) -> tuple[list[str], int]:
    """The ids of the turns, and how many were new. `on_new` gets those that wait for notes, once they are stored."""
    from memsvc.capture.retractions import on_the_record  # Its patterns are slow to compile.

    with files.writer.locked():
        history = files.ledger.history()
        censor = Censor(files.settings, history)
        stored, finished = files.journal.turn_ids()
        ids = turn_ids(turns, author.session or "", stored)
        waiting = {
            key: censor.turn(key, turn)
            for key, turn in zip(ids, on_the_record(turns), strict=True)
            if key not in finished
        }
        new = [turn_record(key, turn, _at(files, author, turn)) for key, turn in waiting.items() if key not in stored]
        files.journal.add(new)
        # With the journal gone, the ledger still knows the turns whose notes the owner may have edited or removed.
        noted = {origin for record in history.written.values() for origin in record.get("origins", ())[:1]}
        files.journal.mark([record["id"] for record in new if record["id"] in noted], RULES, author)
        if waiting:
            on_new(list(waiting.values()))
    return ids, len(new)


def _at(files: Files, author: Author, turn: Turn) -> Author:
    """A turn belongs to the day on which it was said, so that its "tomorrow" keeps its meaning."""
    return replace(author, time=files.settings.local(turn.time)) if turn.time else author
