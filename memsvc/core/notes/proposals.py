"""The language model's merges and updates for MEMORY.md, which wait in the review queue."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import islice

from memsvc.api.results import UNTRUSTED, Remembered
from memsvc.core.jobs.job import Item, Job, Json, batches
from memsvc.core.jobs.state import READ, add_verdicts, finish_request, read_verdicts, requested
from memsvc.core.notes import remember, review
from memsvc.core.notes.belief_prompts import as_json, later_notes, text_of, words_of
from memsvc.core.notes.gate import Candidate, judge
from memsvc.core.notes.saving import replaced_by, retire, save
from memsvc.errors import InputError
from memsvc.models.language_model import objects_in
from memsvc.store.index.reader import Located
from memsvc.store.store import Store
from memsvc.store.workspace.entries import Entry, fingerprint, id_in_file, is_introduction
from memsvc.store.workspace.layout import MEMORY
from memsvc.store.workspace.records import Author
from memsvc.text.grounding import is_grounded

_MOST_CALLS = 3
_MOST_WAITING = 20


@dataclass(frozen=True)
class _Belief:
    entry: Entry
    day: date | None
    notes: list[Located]

    @property
    def item(self) -> "Item[_Belief]":
        key = fingerprint(self.entry.id, self.entry.body, *sorted(note.entry.id for note in self.notes))
        line = as_json(replace(self.entry, day=self.day)) | {"notes": [as_json(note.entry) for note in self.notes]}
        return Item(key, self, line)


class ProposalsJob(Job[_Belief]):
    name = "proposals"

    def __init__(self, store: Store) -> None:
        self._store = store

    def due(self, room: int) -> list[str]:
        """The beliefs that have changed or have new notes, with their neighbours, which a merge needs."""
        if len(review.proposals(self._store)) >= _MOST_WAITING:
            return []
        known = read_verdicts(self._store)
        every = batches((one.item for one in _beliefs(self._store)), lambda item: item.tokens, room, self.most_items)
        changed = (batch for batch in every if any(item.key not in known for item in batch))
        return [item.value.entry.id for batch in islice(changed, _MOST_CALLS) for item in batch]

    def waiting(self, asked: Mapping[str, bool]) -> list[Item[_Belief]]:
        ids = set(requested(self._store, self.name).ids)
        return [belief.item for belief in _beliefs(self._store, ids)] if ids else []

    def save(self, items: Sequence[Item[_Belief]], reply: str) -> None:
        store, answers = self._store, objects_in(reply, "changes")
        sent = {item.value.entry.id: item.value for item in items}
        with store.editing():
            for answer in answers:
                _enqueue(store, answer, sent, store.author(requested(store, self.name).agent))
        add_verdicts(store, {item.key: READ for item in items})
        finish_request(store, self.name, set(sent))


def accept(store: Store, id: str, author: Author) -> Remembered:
    """Any item that waits, whether a proposal or a statement."""
    with store.editing():
        if (lines := review.proposals(store).get(id)) is not None:
            return _apply(store, id, lines, author)
    return remember.accept(store, id, author)


def _beliefs(store: Store, only: Collection[str] | None = None) -> list[_Belief]:
    """The statements of one line each. A row, a list or a subject line cannot be reworded alone."""
    with store.reader.reading() as now:
        places = now.table.in_file(MEMORY)
        entries = list(zip(now.entries(places), now.table.stated[places.start : places.stop].tolist(), strict=True))
    history, beliefs = store.ledger.history(), []
    for entry, stated in entries:
        is_statement = not (entry.is_code or entry.snippet.startswith(("|", "#")) or is_introduction(entry.body))
        is_whole = entry.start_line == entry.end_line and as_json(entry)["text"] == entry.body
        if is_statement and is_whole and entry.source not in UNTRUSTED and (only is None or entry.id in only):
            day, about = date.fromordinal(stated) if stated else None, f"{entry.context} {entry.body}"
            beliefs.append(_Belief(entry, day, later_notes(store, about, day, history.family({entry.id}))))
    return beliefs


def _enqueue(store: Store, answer: Json, sent: dict[str, _Belief], author: Author) -> None:
    """Only a change that the beliefs and notes bear out, and that the owner has not seen."""
    text, named, cited = text_of(answer), _ids(answer.get("beliefs")), _ids(answer.get("notes"))
    if not (text and named and named <= sent.keys()):
        return
    # The line that stays is the first, so a pin must come first.
    old = sorted((sent[key].entry for key in named), key=lambda entry: (-entry.importance, entry.start_line))
    offered = {note.entry.id: note for key in sorted(named) for note in sent[key].notes}
    notes = [note for key, note in offered.items() if key in cited and not note.is_retired]
    if notes:
        is_change = len(old) > 1 or fingerprint(text) != fingerprint(old[0].body)
        reason = "an update from " + " and ".join(f"{note.path}, line {note.entry.start_line}" for note in notes)
    else:
        is_change = len(old) > 1 and all(is_grounded(entry.body, f"{entry.context}\n{text}") for entry in old)
        reason = f"a merge of {len(old)} lines"
    grounds = [*old, *(note.entry for note in notes)]
    if not is_change or len({entry.context for entry in old}) > 1 or not is_grounded(text, words_of(grounds)):
        return
    ids = tuple(entry.id for entry in grounds)
    rejected = (record for record in store.ledger.history().records if record["kind"] == "rejected")
    if any(set(record.get("origins", ())).issuperset(ids) for record in rejected):
        return
    if any(not named.isdisjoint(lines) for lines in review.proposals(store).values()):
        return
    lines = {entry.id: fingerprint(entry.body) for entry in old}
    candidate = Candidate(text, old[0].type, "agent", durable=True, supersedes=old[0].id, origins=ids, automatic=True)
    # Meanwhile the owner may have had some of these words forgotten.
    are_unchanged = all(note.entry.body in (now.entry.body for now in store.reader.with_ids(ids)) for note in notes)
    if are_unchanged and review.diff_of(store, lines, text) and judge(store, candidate).status != "rejected":
        review.enqueue(store, candidate, f"the language model proposes {reason}", author, lines)


def _ids(given: object) -> set[str]:
    return set(map(str, given)) if isinstance(given, list) else set()


def _apply(store: Store, item_id: str, lines: dict[str, str], author: Author) -> Remembered:
    candidate, old = review.waiting_candidate(store, item_id), review.unchanged(store, lines)
    if not old:
        raise InputError("id", f"is a change to lines of {MEMORY} that have been edited since; reject it")
    old.sort(key=lambda found: (-found.entry.importance, found.entry.body != candidate.text))
    source = "owner" if any(found.entry.source == "owner" for found in old) else candidate.source
    candidate = replace(candidate, source=source, origins=(), supersedes=id_in_file(old[0].entry.id, MEMORY))
    is_kept = old[0].entry.body == candidate.text
    new_id = old[0].entry.id if is_kept else save(store, candidate, author).id
    for merged in (found.entry for found in old[1:]):
        store.sync()
        # A line's id changes when an equal one above it goes.
        now = (one.entry for one in store.reader.in_file(MEMORY) if one.entry.id != new_id)
        equal = [one.id for one in now if (one.context, one.body) == (merged.context, merged.body)]
        for key in [merged.id] if merged.id in equal else equal[-1:]:
            own = store.ledger.history().family({new_id})
            named, *linked = replaced_by(store, replace(candidate, supersedes=id_in_file(key, MEMORY)))
            retire(store, [named, *(one for one in linked if one.entry.id not in own)], new_id, author)
    store.ledger.add(author.record("accepted", entry=new_id))
    review.dequeue(store, item_id)
    return Remembered("saved", new_id, MEMORY, None, [], list(map(remember.reference, old[is_kept:])))
