"""Putting the notes of one stretch of conversation through the gate, and marking its turns as finished."""

from collections.abc import Iterator
from datetime import datetime

from memsvc.admit import review
from memsvc.admit.batch import Batch
from memsvc.admit.bystanders import bystander_warning
from memsvc.admit.gate import Candidate, is_belief
from memsvc.admit.markers import Markers
from memsvc.admit.notebook import Notebook
from memsvc.admit.saving import replaced_by, retire
from memsvc.capture.note_prompt import Proposal, Reply
from memsvc.capture.redo import withdraw_old_notes
from memsvc.capture.stretches import Stretch
from memsvc.capture.turn_records import Censor
from memsvc.errors import ForbiddenError, InputError, NotFoundError
from memsvc.results.reading import SOURCES, Source
from memsvc.results.writing import Flushed
from memsvc.text.budget import sentences
from memsvc.text.phrases import topic_in
from memsvc.workspace.records import Author


def save_notes(book: Notebook, stretch: Stretch, reply: Reply, by: str) -> Flushed:
    """Call it inside `Notebook.editing`. `by` says who chose the notes."""
    history, markers = book.ledger.history(), Markers(book.ledger.history())
    withdraw_old_notes(book, stretch.turn_ids)
    batch, waiting, changes = Batch(book), 0, []
    for note in [*reply.notes, *_always_kept(book, stretch, reply.notes)]:
        # The turn that says it comes first: the user's last, or else the assistant's.
        turns = sorted(note.turns, key=lambda number: (stretch.role(number) != "user", -number))
        origins, author = tuple(stretch.records[number]["id"] for number in turns), _author(book, stretch, max(turns))
        if Censor.is_withheld(note.text) or markers.holds_forgotten(note.text, author.time):
            continue
        source: Source = "user" if stretch.role(turns[0]) == "user" else "agent"
        candidate = Candidate(note.text, note.type, source, origins=origins, automatic=True)
        status, entry_id = batch.offer(candidate, author)
        waiting += status == "review"
        changes += [(candidate, entry_id, note.replaces, author)] if note.replaces and entry_id else []
    saved = batch.write()
    if changes or reply.done:
        book.sync()
    waiting += sum(_replace(book, *change) for change in changes)
    for task in book.reader.with_ids(reply.done.keys() & history.written.keys()):
        if task.entry.type == "task" and not (task.is_retired or is_belief(task.path)):
            number = reply.done[task.entry.id]
            retire(book, [task], stretch.records[number]["id"], _author(book, stretch, number))
    # Last of all, so that a flush which fails halfway is done again in full.
    book.journal.mark(stretch.turn_ids, by, book.author(stretch.records[stretch.new[0]].get("agent"), stretch.session))
    return Flushed(saved, 0, waiting, [])


def _author(book: Notebook, stretch: Stretch, number: int) -> Author:
    record = stretch.records[number]
    return Author(
        book.settings.local(datetime.fromisoformat(record["time"])), record.get("agent"), record.get("session")
    )


def _replace(book: Notebook, note: Candidate, note_id: str, old_id: str, author: Author) -> bool:
    """Retires the note that a saved one replaces, or asks the owner to. Whether it went to review."""
    correction = Candidate(note.text, note.type, note.source, supersedes=old_id, origins=note.origins)
    try:
        old = [found for found in replaced_by(book, correction) if found.entry.id != note_id and not found.is_retired]
    except (NotFoundError, ForbiddenError):  # The model made the id up, or named a contract.
        return False
    if not old or old[0].entry.id != old_id:
        return False
    try:
        says_more = bool(bystander_warning(old[0], note.text)) and old_id not in book.ledger.history().written
    except InputError:
        says_more = True
    is_more_trusted = SOURCES.index(old[0].entry.source) < SOURCES.index(note.source)
    if says_more or is_more_trusted or any(is_belief(found.path) for found in old):
        reason = f"a conversation says that it replaces {old[0].path}, line {old[0].entry.start_line}"
        review.enqueue(book, correction, reason, author)
        return True
    retire(book, old, note_id, author)
    return False


def _always_kept(book: Notebook, stretch: Stretch, found: list[Proposal]) -> Iterator[Proposal]:
    topics = book.settings.always_remember
    covered = {number for note in found if topic_in(note.text, topics) for number in note.turns}
    for number in stretch.new if topics else ():
        for sentence in (
            sentences(stretch.text(number)) if stretch.role(number) == "user" and number not in covered else ()
        ):
            if topic_in(sentence, topics) and not sentence.rstrip().endswith(("?", "？")):
                yield Proposal(f"User: {sentence.strip()}", "fact", [number])
