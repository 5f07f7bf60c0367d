"""Which turns are worth reading again, and which of their notes then give way."""

from collections.abc import Collection

from memsvc.admit.gate import is_belief
from memsvc.admit.notebook import Notebook
from memsvc.search.reader import Located
from memsvc.workspace.entries import fingerprint
from memsvc.workspace.journal import OLD_RULES, REOPENED, RULES


def turns_to_redo(book: Notebook, has_model: bool) -> tuple[list[str], list[Located]]:
    """With their notes. A turn stays as it is once somebody has edited, promoted, corrected or deleted its note."""
    turns = book.journal.turns()
    outdone = (OLD_RULES, RULES) if has_model else (OLD_RULES,)
    ids = [key for key in turns.sessions if turns.marks.get(key) in outdone]
    origins = _origins(book, set(ids))
    untouched = _untouched(book, origins)
    settled = {origins[key] for key in origins.keys() - {note.entry.id for note in untouched}}
    return [key for key in ids if key not in settled], [
        one for one in untouched if origins[one.entry.id] not in settled
    ]


def withdraw_old_notes(book: Notebook, turn_ids: Collection[str]) -> None:
    """Just before the new notes are saved, so that a turn is never long without any."""
    marks = book.journal.turns().marks
    reopened = {key for key in turn_ids if marks.get(key) == REOPENED}
    if notes := reopened and _untouched(book, _origins(book, reopened)):
        record = book.author(None).record("withdrawn", entries=[note.entry.id for note in notes])
        book.ledger.add(record)
        book.journal.add([record])


def _origins(book: Notebook, turn_ids: set[str]) -> dict[str, str]:
    """By the id of each note that was taken from one of these turns, that turn."""
    history = book.ledger.history()
    notes = ((key, history.origins(key)[:1]) for key in history.written if key not in history.withdrawn)
    return {key: origins[0] for key, origins in notes if origins and origins[0] in turn_ids}


def _untouched(book: Notebook, ids: Collection[str]) -> list[Located]:
    history = book.ledger.history()
    promoted = {origin for record in history.promotions() for origin in record.get("origins", ())}
    return [
        note
        for note in book.reader.with_ids(ids)
        if not (note.is_retired or is_belief(note.path) or note.entry.id in promoted)
        and history.written[note.entry.id].get("hash") == fingerprint(note.entry.body)
    ]
