"""The flush: a conversation's new turns go into the journal and are synced, and then their notes are taken."""

from collections.abc import Sequence
from dataclasses import replace

from memsvc.api.results import Flushed
from memsvc.core.capture.messages import Message, turns_of
from memsvc.core.capture.note_taking import NoteTaker
from memsvc.core.capture.turn_records import Redactor, noted_turns, turn_ids, turn_record
from memsvc.core.capture.turns import Turn
from memsvc.core.tasks.snapshots import fill_from_turns
from memsvc.store.store import Store
from memsvc.store.workspace.files import Files
from memsvc.store.workspace.journal import RULES
from memsvc.store.workspace.records import Author


def flush(store: Store, notes: NoteTaker, messages: Sequence[Message], author: Author, defer: bool) -> Flushed:
    ids, new = _journal_turns(store, turns_of(messages), author)
    return replace(notes.defer() if defer else notes.take(ids), turns=new)


def _journal_turns(files: Files, turns: Sequence[Turn], author: Author) -> tuple[list[str], int]:
    """The ids of the turns, and how many were new."""
    from memsvc.core.capture.extraction import on_the_record  # Its patterns are slow to compile.

    with files.writer.locked():
        history = files.ledger.history()
        redactor = Redactor(files.settings, history)
        stored, finished = files.journal.turn_ids()
        ids = turn_ids(turns, author.session or "", stored)
        waiting = {
            key: redactor.turn(key, turn)
            for key, turn in zip(ids, on_the_record(turns), strict=True)
            if key not in finished
        }
        new = [turn_record(key, turn, _at(files, author, turn)) for key, turn in waiting.items() if key not in stored]
        files.journal.add(new)
        noted = noted_turns(history)
        files.journal.mark([record["id"] for record in new if record["id"] in noted], RULES, author)
        if waiting:
            fill_from_turns(files, author, list(waiting.values()))
    return ids, len(new)


def _at(files: Files, author: Author, turn: Turn) -> Author:
    """A turn belongs to the day on which it was said, so that its "tomorrow" keeps its meaning."""
    return replace(author, time=files.settings.local(turn.time)) if turn.time else author
