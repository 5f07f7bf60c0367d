"""The flush before a compaction: turns go into the journal, and then their unsaved facts into the daily log."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from memsvc.admit.batch import Batch
from memsvc.admit.gate import Candidate
from memsvc.admit.markers import Markers
from memsvc.admit.notebook import Notebook
from memsvc.capture.extraction import extract
from memsvc.capture.model_extraction import extract_with_model
from memsvc.capture.retractions import on_the_record
from memsvc.capture.turn_records import SOURCE_OF_ROLE, Censor, turn_ids, turn_record
from memsvc.capture.turns import Statement, Turn
from memsvc.errors import ModelError
from memsvc.models.chat import ChatModel
from memsvc.results.writing import Flushed
from memsvc.text.budget import sentences
from memsvc.text.phrases import topic_in
from memsvc.workspace.records import Author

# A short answer such as "yes, do that" needs the turns before it, which an earlier flush may have had.
_CONTEXT_TURNS = 4
_IDS_PER_MARK = 2000


def flush(book: Notebook, turns: Sequence[Turn], author: Author, on_new: Callable[[list[Turn]], None]) -> Flushed:
    """`on_new` gets the turns that no flush has finished with, once they are stored."""
    with book.writer.locked():
        censor = Censor(book.settings, book.ledger.history())
        stored, finished = book.journal.turn_ids()
        ids = turn_ids(turns, author.session or "", finished)
        pending = [index for index, key in enumerate(ids) if key not in finished]
        first = max(pending[0] - _CONTEXT_TURNS, 0) if pending else len(turns)
        ids, turns = ids[first:], [censor.turn(key, turn) for key, turn in zip(ids[first:], turns[first:], strict=True)]
        new = {key: turn for key, turn in zip(ids, turns, strict=True) if key not in stored}
        book.journal.add([turn_record(key, turn, _at(book, author, turn)) for key, turn in new.items()])
        turns = on_the_record(turns)
        if unfinished := {key: turn for key, turn in zip(ids, turns, strict=True) if key not in finished}:
            on_new(list(unfinished.values()))
    # Without the lock, since a language model may take a while.
    statements, degraded = _statements(book, turns)
    with book.editing():
        history = book.ledger.history()
        markers = Markers(history)
        done = book.journal.turn_ids()[1]
        # With the journal gone, the ledger still knows the turns whose notes the owner may have edited or removed.
        noted = {origin for record in history.written.values() for origin in record.get("origins", ())} - stored
        batch, waiting = Batch(book), 0
        for statement in statements:
            key, turn = ids[statement.turn], turns[statement.turn]
            if key in done or key in noted or censor.is_withheld(statement.text):
                continue
            if markers.holds_forgotten(statement.text, turn.time and book.settings.local(turn.time)):
                continue
            source = SOURCE_OF_ROLE[turn.role]
            candidate = Candidate(statement.text, statement.type, source, origins=(key,), automatic=True)
            waiting += batch.offer(candidate, _at(book, author, turn)) == "review"
        saved = batch.write()
        # Last of all, so that a flush which fails halfway is done again in full.
        fresh = [key for key in dict.fromkeys(ids) if key not in done]
        marks = (fresh[start : start + _IDS_PER_MARK] for start in range(0, len(fresh), _IDS_PER_MARK))
        book.journal.add([author.record("flushed", turns=some) for some in marks])
    return Flushed(saved, len(new), waiting, degraded)


def _at(book: Notebook, author: Author, turn: Turn) -> Author:
    """A turn belongs to the day on which it was said, so that its "tomorrow" keeps its meaning."""
    return replace(author, time=book.settings.local(turn.time)) if turn.time else author


def _statements(book: Notebook, turns: Sequence[Turn]) -> tuple[list[Statement], list[str]]:
    degraded = []
    found = None
    settings = book.settings
    if (model := settings.flush_model or settings.llm_model) and turns:
        try:
            found = extract_with_model(ChatModel(settings.llm_endpoint or "", model, settings.llm_api_key), turns)
        except ModelError as error:
            degraded.append(f"notes were taken by the rules: {error}")
    found = extract(turns) if found is None else found
    return sorted([*found, *_always_kept(book, turns, found)], key=lambda statement: statement.turn), degraded


def _always_kept(book: Notebook, turns: Sequence[Turn], found: list[Statement]) -> Iterator[Statement]:
    topics = book.settings.always_remember
    covered = {statement.turn for statement in found if topic_in(statement.text, topics)}
    for index, turn in enumerate(turns if topics else ()):
        for sentence in sentences(turn.text) if turn.role == "user" and index not in covered else ():
            if topic_in(sentence, topics) and not sentence.rstrip().endswith(("?", "？")):
                yield Statement(f"User: {sentence.strip()}", "fact", index)
