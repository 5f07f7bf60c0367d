"""The second step of a flush: notes are taken from the journal's turns that wait, by a model or else by the rules."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from memsvc.api.results import Flushed, Hit, Redone
from memsvc.core.capture.note_prompt import Reply, TurnBatch, next_batch, note_prompt, read_reply
from memsvc.core.capture.note_saving import rules_reply, save_notes, turns_to_redo
from memsvc.core.jobs.job import Item, Job
from memsvc.core.jobs.queue import Queue
from memsvc.core.masking import masked_call
from memsvc.core.notes.remember import reference
from memsvc.core.search.hits import Passage, hit_of
from memsvc.core.search.searcher import Searcher
from memsvc.models.language_model import NOTES
from memsvc.store.store import Store
from memsvc.store.workspace.accounts import last_account
from memsvc.store.workspace.journal import MODEL, REOPENED, RULES
from memsvc.store.workspace.layout import BELIEF_FILES
from memsvc.store.workspace.records import Record
from memsvc.text.budget import count_tokens, ends_of

_TOKENS_PER_KNOWN_NOTE = 500  # of a batch
_SEARCHED_TURNS = 40
_QUERY_CHARS = 1000


@dataclass(frozen=True)
class NotesJob(Job[TurnBatch]):
    """An item is a stretch of one conversation that fills a call."""

    store: Store
    searcher: Searcher
    tokens: float
    only: Sequence[str | None] | None = None  # conversations
    is_import: bool = False  # for the imported turns, which wait for nobody else

    name = NOTES
    most_items = 1

    def sessions(self) -> list[str | None]:
        turns, waits = self.store.journal.turns(), self._waits()
        waiting = dict.fromkeys(session for key, session in turns.sessions.items() if waits(key))
        return list(waiting) if self.only is None else [session for session in self.only if session in waiting]

    def count(self) -> int:
        return len(self.sessions())

    def waiting(self, asked: Mapping[str, bool]) -> Iterator[Item[TurnBatch]]:
        for session in self.sessions():
            yield from self._stretches(session, asked)

    def prompt(self, items: Sequence[Item[TurnBatch]]) -> str:
        if not (batch := items[0].value).has_words:
            return ""
        return note_prompt(batch, self._known(batch), last_account(self.store, batch.session))

    def save(self, items: Sequence[Item[TurnBatch]], reply: str) -> Flushed:
        batch = items[0].value
        known, account = cache(lambda: self._known(batch)), last_account(self.store, batch.session)
        return self.saved(batch, read_reply(reply, batch, known, account), MODEL)

    def saved(self, batch: TurnBatch, reply: Reply, by: str) -> Flushed:
        with self.store.editing(only_adds=not (reply.done or any(note.replaces for note in reply.notes))):
            # Meanwhile another process may have finished these turns, or the owner had some of their words forgotten.
            waits = self._waits()
            own = set(filter(waits, batch.turn_ids))
            now = self._next(self._records(batch.session), own, waits)
            return save_notes(self.store, [(batch, reply)] if now and now.id == batch.id else [], by)

    def _waits(self) -> Callable[[str], bool]:
        turns, rewound = self.store.journal.turns(), self.store.ledger.history().rewound
        waits = turns.is_held if self.is_import else turns.waits
        return lambda key: waits(key) and key not in rewound

    def _records(self, session: str | None) -> list[Record]:
        rewound = self.store.ledger.history().rewound
        return [record for record in self.store.journal.conversation(session) if record["id"] not in rewound]

    def _stretches(self, session: str | None, asked: Mapping[str, bool]) -> Iterator[Item[TurnBatch]]:
        """In order, so the next waits unless one is set aside. One that was asked about keeps its end as turns come."""
        records, waits = self._records(session), self._waits()
        left = {record["id"] for record in records if waits(record["id"])}
        while batch := self._next(records, left, waits, self.tokens):
            ends = (key.split("-")[-2] for key in asked if key.startswith(f"{batch.turn_ids[0]}-"))
            earlier = [self._next(records, left, waits, most=int(end)) for end in ends if end.isdecimal()]
            batch = next((one for one in earlier if one and one.id in asked), batch)
            yield Item(batch.id, batch, host=self.store.journal.turns().hosts.get(session))
            if not asked.get(batch.id):
                return
            left.difference_update(batch.turn_ids)

    @staticmethod
    def _next(
        records: list[Record],
        ids: set[str],
        waits: Callable[[str], bool],
        tokens: float = math.inf,
        most: int | None = None,
    ) -> TurnBatch | None:
        """Earlier turns that still wait have been set aside, and must not spoil this call too."""
        batch = next_batch(records, ids.__contains__, tokens, most)
        return batch and replace(batch, earlier=[n for n in batch.earlier if not waits(records[n]["id"])])

    def _known(self, batch: TurnBatch) -> list[Hit]:
        """The conversation's own notes, and then those that the user's turns find."""
        store, most = self.store, int(self.tokens // _TOKENS_PER_KNOWN_NOTE)
        store.sync()
        history, new = store.ledger.history(), set(batch.turn_ids)
        own = [key for key, record in history.written.items() if record.get("session") == batch.session]
        own = [key for key in own if key not in history.accounts]
        current = (one for one in store.reader.with_ids(own[-(most // 2) :]) if not one.is_retired)
        asked = [text for number, text in batch.shown.items() if batch.role(number) == "user" and text.strip()]
        found = [hit for text in asked[-_SEARCHED_TURNS:] for hit in self._find_notes(text, batch.project)]
        hits = [
            *(hit_of(Passage(one.path, [one.entry])) for one in current),
            *sorted((hit for hit in found if hit.id not in history.accounts), key=lambda hit: -hit.score),
        ]
        # The notes that these very turns gave before are about to be retired.
        return list({hit.id: hit for hit in hits if new.isdisjoint(history.origins(hit.id)[:1])}.values())[:most]

    def _find_notes(self, text: str, project: str | None) -> list[Hit]:
        scope = {"paths": [*BELIEF_FILES, "memory"], "project": project, "other_projects": False}
        query = ends_of(text, _QUERY_CHARS)
        search = partial(self.searcher.search, query, count_recalls=False, limit=3, passages=False, **scope)
        return masked_call(search).results


class NoteTaker:
    def __init__(self, job: NotesJob, queue: Queue) -> None:
        self._job = job
        self._store = job.store
        self._queue = queue

    def take(self, turn_ids: Collection[str] | None = None) -> Flushed:
        """For the conversations that these turns belong to. Without any, it does every job that waits."""
        job, sessions = self._job, self._store.journal.turns().sessions
        if turn_ids is not None:
            job = replace(job, only=list(dict.fromkeys(sessions[key] for key in turn_ids if key in sessions)))
        stretches = replace(job, tokens=math.inf, only=self.without_model(job.sessions()))
        done = [job.saved(item.value, rules_reply(item.value), RULES) for item in stretches.waiting({})]
        if self._queue.model:
            done.append(self._queue.run(again=True) if turn_ids is None else self._queue.run([job]))
        else:
            self._queue.tidy()
        saved, degraded = [note for one in done for note in one.saved], [why for one in done for why in one.degraded]
        return Flushed(saved, 0, sum(one.review for one in done), degraded)

    def without_model(self, sessions: Iterable[str | None]) -> list[str | None]:
        """Those of the conversations that no model may read."""
        hosts = self._store.journal.turns().hosts
        return [session for session in sessions if not self._queue.model.does(NOTES, hosts.get(session))]

    def take_imported(self, sessions: Sequence[str | None], on_left: Callable[[int], None]) -> Flushed:
        """By the model. `on_left` hears how many conversations are left."""
        job = replace(self._job, only=sessions, is_import=True)
        done = self._queue.run([job], again=True, after_call=lambda: on_left(job.count()))
        self._queue.tidy()  # Only another import tries them again, so `status` must not say that they wait.
        return done

    def defer(self) -> Flushed:
        self._store.sync_after_writing()
        self._queue.wake()
        return Flushed([], 0, 0, [])

    def redo(self, apply: bool, defer: bool) -> Redone:
        store = self._store
        with store.editing():
            by_rules = set(() if defer else self.without_model(store.journal.turns().hosts))
            ids, notes = turns_to_redo(store, by_rules)
            if apply:
                store.journal.mark(ids, REOPENED, store.author(None))
        sessions, chosen = store.journal.turns().sessions, set(ids)
        conversations = store.journal.conversations({sessions[key] for key in ids} - by_rules).values()
        stretches = (next_batch(records, chosen.__contains__) for records in conversations)
        tokens = sum(count_tokens(note_prompt(batch, [])) for batch in stretches if batch)
        result = Redone(list(map(reference, notes)), len(ids), tokens, apply, [], [])
        if apply:
            done = self.defer() if defer else self.take(ids)
            result = replace(result, saved=done.saved, degraded=done.degraded)
        return result
