"""The second step of a flush: notes are taken from the journal's turns that wait, by a model or else by the rules."""

import logging
import math
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar, cast

from memsvc.api.results import Flushed, Hit, NotePrompt, Redone, SavedNote, SearchResult
from memsvc.core.capture.note_prompt import (
    Proposal,
    Reply,
    TurnBatch,
    next_batch,
    note_prompt,
    read_reply,
    replaced_ids,
)
from memsvc.core.capture.note_saving import save_notes, turns_to_redo
from memsvc.core.capture.turns import Role, Turn
from memsvc.core.notes.remember import reference
from memsvc.core.search.hits import Passage, hit_of
from memsvc.errors import MemsvcError, ModelError, NotFoundError
from memsvc.models.language_model import LanguageModel
from memsvc.store.store import Store
from memsvc.store.workspace.alerts import Alerts
from memsvc.store.workspace.journal import MODEL, REOPENED, RULES
from memsvc.store.workspace.layout import BELIEF_FILES, JOURNAL
from memsvc.text.budget import count_tokens, ends_of

_log = logging.getLogger("memsvc")
_T = TypeVar("_T")

_TOKENS_PER_KNOWN_NOTE = 500  # of a batch
_SEARCHED_TURNS = 40
_QUERY_CHARS = 1000
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 60.0, 3600.0


def rules_reply(batch: TurnBatch) -> Reply:
    from memsvc.core.capture.extraction import extract  # Its patterns are slow to compile.

    numbers = [*batch.earlier, *batch.new]
    turns = [Turn(cast(Role, batch.role(n)), batch.text(n), name=batch.records[n].get("name")) for n in numbers]
    notes = [Proposal(one.text, one.type, [numbers[one.turn]]) for one in extract(turns)]
    return Reply([note for note in notes if note.turns[0] not in batch.earlier], {})


class NoteTaker:
    def __init__(self, store: Store, model: LanguageModel, search: Callable[..., SearchResult]) -> None:
        self._store = store
        self._model = model
        self._search = search
        self._taking = threading.Lock()  # Two threads must not pay for the same turns.
        self._wanted = threading.Event()
        self._thread: threading.Thread | None = None
        self._unanswered: list[str | None] = []  # conversations whose prompt a caller has fetched, oldest first

    def take(self, turn_ids: Collection[str] | None = None) -> Flushed:
        """For the conversations that these turns belong to, or for all. After a failure the rest goes on waiting."""
        saved: list[SavedNote] = []
        review, problem = 0, None
        with self._taking:
            for session in self._waiting(turn_ids):
                try:
                    while batch := self._next(session, self._model.batch_tokens if self._model else math.inf):
                        done = self._saved(batch, self._reply_to(batch), MODEL if self._model else RULES)
                        saved, review = [*saved, *done.saved], review + done.review
                except ModelError as error:
                    # One conversation that the model cannot read must not hold up the others.
                    if problem:
                        break
                    problem = str(error)
            if self._model:
                self._report(problem)
        degraded = [f"the turns are in the journal, and their notes will be taken later: {problem}"] if problem else []
        return Flushed(saved, 0, review, degraded)

    def take_held(self, session: str | None) -> Iterator[Flushed]:
        """Has the model read a conversation's imported turns, one call at a time. Raises ModelError."""
        while batch := self._next(session, self._model.batch_tokens, held=True):
            yield self._saved(batch, self._reply_to(batch), MODEL, held=True)

    def defer(self) -> Flushed:
        self._store.sync_after_writing()
        self._wanted.set()
        return Flushed([], 0, 0, [])

    def prompt(self) -> NotePrompt:
        # A conversation whose prompt got no good reply goes last, so that it holds up no other.
        order = {session: number for number, session in enumerate(self._unanswered)}
        for session in sorted(self._waiting(), key=lambda session: order.get(session, -1)):
            while batch := self._next(session, self._model.batch_tokens):
                if batch.has_words:
                    self._reporting(self._model.count_call)
                    self._unanswered = [*(one for one in self._unanswered[-100:] if one != session), session]
                    return NotePrompt(batch.id, self._prompt(batch), len(batch.new))
                self._saved(batch, Reply([], {}), MODEL)
        return NotePrompt(None, "", 0)

    def save(self, id: str, reply: str, failed: bool) -> Flushed:
        if failed:
            self._report(reply)
            return Flushed([], 0, 0, [])
        first, _, count = id.rpartition("-")[0].rpartition("-")
        for session in self._waiting([first]) if count.isdecimal() else ():
            if (batch := self._next(session, math.inf, int(count))) and batch.id == id:
                saved = self._saved(batch, self._reporting(partial(self._read, reply, batch)), MODEL)
                self._report(None)
                return saved
        raise NotFoundError("id: those turns have their notes already, or have changed; fetch the next prompt")

    def redo(self, apply: bool, defer: bool) -> Redone:
        store, has_model = self._store, bool(self._model) or defer
        with store.editing():
            ids, notes = turns_to_redo(store, has_model)
            if apply:
                store.journal.mark(ids, REOPENED, store.author(None))
        sessions, chosen = store.journal.turns().sessions, set(ids)
        conversations = store.journal.conversations({sessions[key] for key in ids} if has_model else ()).values()
        stretches = (next_batch(records, chosen.__contains__, math.inf) for records in conversations)
        tokens = sum(count_tokens(note_prompt(batch, [])) for batch in stretches if batch)
        result = Redone(list(map(reference, notes)), len(ids), tokens, apply, [], [])
        if apply:
            done = self.defer() if defer else self.take(ids)
            result = replace(result, saved=done.saved, degraded=done.degraded)
        return result

    def start(self, closed: threading.Event) -> None:
        """With a model, takes notes in the background whenever turns wait, until `closed` is set and `stop` called."""
        if self._model:
            self._thread = threading.Thread(target=self._run, args=(closed,), name="memsvc-notes", daemon=True)
            self._thread.start()

    def stop(self) -> None:
        self._wanted.set()
        if self._thread:
            self._thread.join(10)

    def _run(self, closed: threading.Event) -> None:
        pause = 0.0
        while not closed.is_set():
            try:
                has_failed = bool(self.take().degraded)
            except Exception as error:
                _log.warning("notes will be taken later: %s", error, exc_info=not isinstance(error, MemsvcError))
                has_failed = True
            pause = min(max(2 * pause, _FIRST_RETRY_SECONDS), _LAST_RETRY_SECONDS) if has_failed else 0
            self._wanted.wait(pause or _FIRST_RETRY_SECONDS)
            self._wanted.clear()

    def _waiting(self, turn_ids: Collection[str] | None = None) -> list[str | None]:
        turns = self._store.journal.turns()
        ids = turns.sessions if turn_ids is None else turn_ids
        return list(dict.fromkeys(turns.sessions[key] for key in ids if key in turns.sessions and turns.waits(key)))

    def _next(
        self, session: str | None, tokens: float, most_turns: int | None = None, *, held: bool = False
    ) -> TurnBatch | None:
        records, turns = self._store.journal.conversation(session), self._store.journal.turns()
        return next_batch(records, turns.is_held if held else turns.waits, tokens, most_turns)

    def _reply_to(self, batch: TurnBatch) -> Reply:
        if self._model:
            return self._read(self._model(self._prompt(batch)), batch) if batch.has_words else Reply([], {})
        return rules_reply(batch)

    def _prompt(self, batch: TurnBatch) -> str:
        """With the conversation's own notes, and then those that the user's turns find."""
        store, most = self._store, self._model.batch_tokens // _TOKENS_PER_KNOWN_NOTE
        store.sync()
        history, new = store.ledger.history(), set(batch.turn_ids)
        own = [key for key, record in history.written.items() if record.get("session") == batch.session]
        current = (one for one in store.reader.with_ids(own[-(most // 2) :]) if not one.is_retired)
        asked = [text for number, text in batch.shown.items() if batch.role(number) == "user" and text.strip()]
        found = [hit for text in asked[-_SEARCHED_TURNS:] for hit in self._find_notes(text, batch.project)]
        hits = [
            *(hit_of(Passage(one.path, [one.entry])) for one in current),
            *sorted(found, key=lambda hit: -hit.score),
        ]
        # The notes that these very turns gave before are about to be retired.
        related = {hit.id: hit for hit in hits if new.isdisjoint(history.origins(hit.id)[:1])}
        return note_prompt(batch, list(related.values())[:most])

    def _find_notes(self, text: str, project: str | None) -> list[Hit]:
        paths = [*BELIEF_FILES, "memory"]
        return self._search(
            ends_of(text, _QUERY_CHARS),
            limit=3,
            paths=paths,
            passages=False,
            count_recalls=False,
            project=project,
            other_projects=False,
        ).results

    def _read(self, reply: str, batch: TurnBatch) -> Reply:
        named = self._store.reader.with_ids(replaced_ids(reply))
        return read_reply(reply, batch, {one.entry.id: f"{one.entry.context} {one.entry.body}" for one in named})

    def _saved(self, batch: TurnBatch, reply: Reply, by: str, *, held: bool = False) -> Flushed:
        with self._store.editing(only_adds=not (reply.done or any(note.replaces for note in reply.notes))):
            # Meanwhile another process may have finished these turns, or the owner had some of their words forgotten.
            now = self._next(batch.session, math.inf, len(batch.new), held=held)
            return save_notes(self._store, [(batch, reply)] if now and now.id == batch.id else [], by)

    def _reporting(self, action: Callable[[], _T]) -> _T:
        try:
            return action()
        except ModelError as error:
            self._report(str(error))
            raise

    def _report(self, problem: str | None) -> None:
        """The warning stays until no turn waits."""
        if problem or not self._waiting():
            with suppress(MemsvcError):
                text = (
                    problem
                    and f"turns wait for their notes, which a server or `memsvc notes take` will try again: {problem}"
                )
                Alerts(self._store).set("language model", JOURNAL, text)
