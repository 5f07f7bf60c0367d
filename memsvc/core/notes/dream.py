"""Promotion: log entries that keep being recalled become beliefs."""

import logging
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from memsvc.api.results import Dream, EntryType, Promotion, Remembered, Source
from memsvc.core.jobs.job import Item, Job
from memsvc.core.jobs.queue import Queue
from memsvc.core.jobs.state import READ, Request, add_verdicts, changing_state, finish_request, read_verdicts, requested
from memsvc.core.notes import review
from memsvc.core.notes.belief_prompts import as_json, later_notes, text_of, words_of
from memsvc.core.notes.gate import is_belief, is_newer, judge, refusal_hashes, relatives
from memsvc.core.notes.proposals import ProposalsJob
from memsvc.core.notes.remember import submit
from memsvc.core.notes.thoughts import Thought, alone, thought_of
from memsvc.core.search.signals import corrections_below
from memsvc.models.language_model import objects_in
from memsvc.store.index.reader import Located
from memsvc.store.recalls import Tally
from memsvc.store.store import Store
from memsvc.store.workspace.entries import Entry, fingerprint
from memsvc.store.workspace.records import Author
from memsvc.text.grounding import is_grounded

LEAST_RECALLS = 3
LEAST_SCORE = 0.4
_MOST_PROMOTIONS = 10
_MOST_CANDIDATES = 50
_LABEL = re.compile(r"[^:：\n]{1,40}(?:: |：)")
_TYPE_WORTH: dict[EntryType, float] = {"log": 0.5, "finding": 0.7, "task": 0}
_SOURCE_WORTH: dict[Source, float] = {"agent": 0.7, "tool": 0.2, "external": 0.2}

_log = logging.getLogger("memsvc")
_LONGEST_NAP_SECONDS = 60


@dataclass(frozen=True)
class _Recalled:
    thought: Thought
    tally: Tally
    rival: Located | None  # a newer log entry that its questions find too


class PromotionJob(Job[Thought]):
    """The model says which thoughts will last, and words each in one line."""

    name = "promotion"

    def __init__(self, store: Store, on_promoted: Callable[[list[Promotion]], object] = len) -> None:
        self._store = store
        self._on_promoted = on_promoted

    def ready(self) -> Iterator[Thought]:
        judged = set(read_verdicts(self._store))
        return (one.thought for one in _recalled(self._store) if _is_ready(self._store, one, judged))

    def waiting(self, asked: Mapping[str, bool]) -> list[Item[Thought]]:
        ids = requested(self._store, self.name).ids
        thoughts = {one.anchor.entry.id: one for one in self.ready()} if ids else {}
        return [self._item(thoughts[key]) for key in ids if key in thoughts]

    def save(self, items: Sequence[Item[Thought]], reply: str) -> None:
        store, words = self._store, {}
        answers = {str(one.get("id")): text_of(one) for one in objects_in(reply, "beliefs")}
        for thought in (item.value for item in items):
            text = answers.get(thought.anchor.entry.id)
            if text and is_grounded(text, words_of(part.entry for part in thought.parts)):
                words[fingerprint(thought.text)] = text
            elif text and not thought.doubt:
                words[fingerprint(thought.text)] = thought.text
        add_verdicts(store, dict.fromkeys({fingerprint(item.value.text) for item in items} - words.keys(), READ))
        author = store.author(requested(store, self.name).agent)
        with store.editing():
            self._on_promoted(_promote_ready(store, True, set(read_verdicts(store)), words, author)[0])
        finish_request(store, self.name, {item.value.anchor.entry.id for item in items})

    def _item(self, thought: Thought) -> Item[Thought]:
        entry = thought.anchor.entry
        line = {
            "id": entry.id,
            "recalled": as_json(entry)["text"],
            "passage": [as_json(part.entry) for part in thought.parts],
            "later": [as_json(note.entry) for note in later_notes(self._store, thought.text, entry.day, thought.ids)],
        }
        return Item(fingerprint(entry.id, thought.text), thought, line)


def dream(store: Store, queue: Queue, apply: bool, defer: bool, author: Author) -> Dream:
    """The model is asked only with `apply`, and never under the write lock."""
    promoted: list[Promotion] = []
    promotion, proposals, degraded = PromotionJob(store, promoted.extend), ProposalsJob(store), []
    has_model = defer or queue.has_model(promotion.name)
    if apply and has_model:
        with store.editing():
            review.drop_outdated_proposals(store)
        ready = [thought.anchor.entry.id for thought in islice(promotion.ready(), _MOST_PROMOTIONS)]
        due = proposals.due(queue.model.batch_tokens)
        with changing_state(store) as state:
            state.requests |= {promotion.name: Request(author.agent, ready), proposals.name: Request(author.agent, due)}
        if queue.model.does(promotion.name) and not defer:
            degraded = queue.run([promotion, proposals], again=True).degraded
        elif ready or due:
            queue.wake()
            degraded = ["promotion and proposals wait for the language model; `memsvc status` shows its jobs"]
    with store.editing():
        judged = set(read_verdicts(store)) if has_model else None
        by_rules, candidates = _promote_ready(store, apply, judged, {} if apply and has_model else None, author)
        return Dream([*promoted, *by_rules], candidates, review.waiting(store, only_proposals=True).items, degraded)


def _is_ready(store: Store, recalled: _Recalled, judged: set[str]) -> bool:
    is_free = not _obstacle(store, recalled, judged)
    return is_free and judge(store, recalled.thought.candidate).status in ("saved", "review")


def _promote_ready(
    store: Store, apply: bool, judged: set[str] | None, words: dict[str, str] | None, author: Author
) -> tuple[list[Promotion], list[Promotion]]:
    """What was promoted, and the other candidates. `words` has the model's line for each thought, if it was asked."""
    promoted: list[Promotion] = []
    candidates: list[Promotion] = []
    for recalled in _recalled(store):
        thought, tally = recalled.thought, recalled.tally
        candidate = thought.candidate
        room = _MOST_PROMOTIONS - len(promoted) - sum(other.eligible and not apply for other in candidates)
        text = candidate.text if words is None else words.get(fingerprint(candidate.text))
        obstacle = _obstacle(store, recalled, judged) or (None if room > 0 and text else "it waits for the next run")
        # Entries that can never be promoted pile up, and must not keep out those that can.
        is_full = len(candidates) >= _MOST_CANDIDATES
        if is_full and obstacle:
            continue
        verdict = judge(store, candidate)
        if verdict.status == "duplicate":
            continue
        candidate, entry = replace(candidate, text=text or candidate.text), thought.anchor.entry
        preview = Promotion(
            *(entry.id, thought.anchor.path, entry.start_line, candidate.text, round(_score(entry, tally), 2)),
            *(tally.times, len(tally.days), len(tally.questions)),
            eligible=not obstacle and verdict.status == "saved",
            reason=obstacle or verdict.reason or _merit(tally),
        )
        if apply and not obstacle:
            result = submit(store, candidate, author)
            if result.status == "saved":
                store.sync()
                reason = "; ".join(filter(None, (preview.reason, result.reason)))
                promoted.append(replace(preview, reason=reason, new_id=result.id, new_path=result.path))
                continue
            if words is not None:
                add_verdicts(store, {fingerprint(thought.text): READ})
            preview = replace(preview, eligible=False, reason=result.reason or preview.reason)
        if preview.eligible or not is_full:
            candidates.append(preview)
    return promoted, candidates


def promote(store: Store, found: Located, author: Author) -> Remembered:
    """This one entry, whatever its score."""
    return submit(store, replace(alone(found).candidate, automatic=False), author)


def promote_thought(store: Store, found: Located, author: Author) -> Remembered:
    """The entry with its passage, as the list of candidates shows it, whatever its score."""
    with store.reader.reading() as now:
        thought = thought_of(store, now, found)
    return submit(store, replace(thought.candidate, automatic=False), author)


def decline(store: Store, found: Located, author: Author) -> None:
    store.ledger.add(author.record("declined", entry=found.entry.id, **refusal_hashes(found.entry.body)))


def _recalled(store: Store) -> list[_Recalled]:
    """Best first. A thought is promoted once, so one whose copy the owner removed stays out."""
    tallies, history = store.recalls.tallies(), store.ledger.history()
    refusals = [record for record in history.records if record["kind"] in ("declined", "rejected")]
    used = {origin for record in (*history.promotions(), *refusals) for origin in record.get("origins", ())}
    used.update((record.get("entry") for record in refusals), review.waiting_origins(store))
    declined = {record.get("hash") for record in refusals if record["kind"] == "declined"}
    logs = [
        found
        for found in store.reader.with_ids(tallies)
        if found.path.startswith("memory/") and not is_belief(found.path) and not found.is_retired
    ]
    logs.sort(key=lambda found: -tallies[found.entry.id].times)
    newest: dict[str, Located] = {}
    for found in sorted((one for one in logs if one.entry.day), key=lambda one: str(one.entry.day)):
        newest |= dict.fromkeys(tallies[found.entry.id].questions, found)
    recalled: list[_Recalled] = []
    seen: set[str] = set()
    with store.reader.reading() as now:
        for found in logs:
            if found.entry.id in used or found.entry.id in seen:
                continue
            thought = thought_of(store, now, found)
            ids = [part.entry.id for part in thought.parts]
            if used.isdisjoint(thought.ids) and declined.isdisjoint(
                fingerprint(one.entry.body) for one in thought.parts
            ):
                tally = Tally.of_all(tallies[key] for key in ids if key in tallies)
                own = (newest[key] for key in sorted(tallies[found.entry.id].questions) if found.entry.day)
                rival = next((one for one in own if one.entry.day != found.entry.day), None)
                recalled.append(_Recalled(thought, tally, rival))
            seen.update(ids)
    return sorted(recalled, key=lambda one: -_score(one.thought.anchor.entry, one.tally))


def _score(entry: Entry, tally: Tally) -> float:
    return (
        0.4 * min(tally.times / 6, 1)
        + 0.2 * min(len(tally.days) / 3, 1)
        + 0.2 * min(len(tally.questions) / 3, 1)
        + 0.1 * _TYPE_WORTH.get(entry.type, 1)
        + 0.1 * _SOURCE_WORTH.get(entry.source, 1)
    )


def _merit(tally: Tally) -> str:
    counts = ((tally.times, "time"), (len(tally.days), "day"), (len(tally.questions), "question"))
    return "recalled {}, on {}, for {}".format(*(f"{count} {noun}{'s' * (count != 1)}" for count, noun in counts))


def _obstacle(store: Store, recalled: _Recalled, judged: set[str] | None) -> str | None:
    """Why it is not promoted now. `judged` has the thoughts that the model turned down, and is None without one."""
    thought, tally = recalled.thought, recalled.tally
    if thought.flaw:
        return thought.flaw
    if tally.times < LEAST_RECALLS or _score(thought.anchor.entry, tally) < LEAST_SCORE:
        return f"{_merit(tally)}; it needs {LEAST_RECALLS} recalls and a score of {LEAST_SCORE}"
    if judged and fingerprint(thought.text) in judged:
        return "the language model found nothing in it to add"
    if any(edit.is_repeated_by(part.entry) for edit in store.trace.edits() for part in thought.parts):
        return "the owner's edit of a belief has replaced it"
    for later in (later for part in thought.parts for later in _later_versions(store, part)):
        return f"{later.path}, line {later.entry.start_line}, is newer and seems to contradict it"
    if judged is not None:
        return None
    if rival := recalled.rival:
        return f"{rival.path}, line {rival.entry.start_line}, is newer and answers the same question"
    return thought.doubt


def _later_versions(store: Store, found: Located) -> Iterator[Located]:
    """Log entries that correct it, differ from it only in their numbers, or give its label another value."""
    entry = found.entry
    with store.reader.reading() as now:
        table, place = now.table, now.table.position(found.path, entry.start_line)
        is_later = (table.day > table.day[place]) & ~table.in_journal & bool(entry.day)
        numbered = ((table.pattern == table.pattern[place]) & is_later).nonzero()[0]
        versions = now.located([*corrections_below(table, place), *numbered])
    rivals = [
        *relatives(store, alone(found).text, found.entry.project)[1],
        *(one for one in store.reader.alike(entry.body) if _gives_another_value(one.entry, entry)),
    ]
    versions += [one for one in rivals if one.entry.day and is_newer(one, found)]
    return (one for one in versions if not (is_belief(one.path) or one.is_retired) and one.entry.body != entry.body)


def _gives_another_value(other: Entry, entry: Entry) -> bool:
    label = _LABEL.match(entry.body)
    return bool(label and other.body.startswith(label[0])) and other.context == entry.context and other.day != entry.day


def dream_on_schedule(store: Store, dream: Callable[[], object], stopping: threading.Event) -> None:
    """The last run's time is kept, so that a server which is often restarted still gets to it."""
    interval, schedule = 3600 * (store.settings.dream_every_hours or 0), store.state["schedule"]
    last = schedule.all().get("dream", {}).get("time", 0)
    while not stopping.wait(min(interval, _LONGEST_NAP_SECONDS)):
        if time.time() - last >= interval:
            last = time.time()
            try:
                dream()
                schedule.add({"dream": {"time": last}})
            except Exception:
                _log.exception("the scheduled promotion failed, and will be tried at its next time")
