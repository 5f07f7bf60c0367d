"""A statement's way through the gate: to a note, to the review queue, or back with a reason."""

import re
from dataclasses import replace
from typing import Any

from memsvc.api.results import UNTRUSTED, Reference, Remembered
from memsvc.core.notes import review
from memsvc.core.notes.gate import Candidate, is_belief, is_newer, judge, relatives
from memsvc.core.notes.saving import replaced_by, retire, save
from memsvc.errors import InputError, NotFoundError
from memsvc.store.index.reader import Located
from memsvc.store.store import Store
from memsvc.store.workspace.entries import fingerprint
from memsvc.store.workspace.records import Author
from memsvc.text.budget import sentences
from memsvc.text.terms import content_terms

_REPORTED_CONFLICTS = 5

_ITEM = re.compile(r"^\s*(?:[-*+•] |\d+(?:[.)] |、))")
_REPEATED = 0.8  # The share of a part's terms that show it to be kept.
_SHOWN_CHARS = 80


def reference(found: Located) -> Reference:
    return Reference(found.entry.id, found.path, found.entry.start_line, found.entry.snippet)


def remember(store: Store, author: Author, **statement: Any) -> Remembered:
    with store.editing():
        return submit(store, Candidate(**statement), author)


def submit(store: Store, candidate: Candidate, author: Author) -> Remembered:
    """Call it inside `Store.editing`."""
    if candidate.supersedes and (successor := _successor(store, candidate.supersedes)):
        for found in relatives(store, candidate.text)[0]:
            if found.entry.id == successor:  # A caller that heard no reply sends its correction again.
                return Remembered("duplicate", successor, found.path, "this correction is made already", [])
        raise NotFoundError(f"supersedes: {candidate.supersedes} was replaced by {successor}; give that id instead")
    old = replaced_by(store, candidate)
    replaced = {found.entry.id for found in old}
    warning = other_facts_warning(old[0], candidate.text) if old else ""
    verdict = judge(store, candidate)
    conflicts = [reference(found) for found in verdict.conflicts if found.entry.id not in replaced]
    conflicts = conflicts[:_REPORTED_CONFLICTS]
    if verdict.status == "rejected":
        return Remembered("rejected", None, None, verdict.reason, [])
    if verdict.status == "duplicate":
        return Remembered("duplicate", verdict.same[0].entry.id, verdict.same[0].path, verdict.reason, conflicts)
    if verdict.status == "review":
        item_id = review.enqueue(store, candidate, verdict.reason, author)
        return Remembered("review", item_id, None, verdict.reason, conflicts)
    saved = _saved(store, candidate, verdict.same, conflicts, author)
    return replace(saved, reason="; ".join(filter(None, (saved.reason, warning))) or None)


def accept(store: Store, id: str, author: Author) -> Remembered:
    with store.editing():
        candidate = review.waiting_candidate(store, id)
        if candidate.supersedes and not _is_current(store, candidate.supersedes):
            candidate = replace(candidate, supersedes=None)
        same, conflicts = relatives(store, candidate.text)
        twin = next((found for found in same if is_belief(found.path) or not candidate.durable), None)
        if twin and not candidate.supersedes:
            result = Remembered("duplicate", twin.entry.id, twin.path, f"already in {twin.path}", [])
        else:
            result = _saved(
                store, candidate, same, [reference(found) for found in conflicts[:_REPORTED_CONFLICTS]], author
            )
        record = author.record("accepted", entry=result.id)
        store.ledger.add(record)
        store.journal.add([record])
        review.dequeue(store, id)
        return result


def reject(store: Store, id: str, author: Author) -> Remembered:
    with store.editing():
        candidate = review.waiting_candidate(store, id)
        record = author.record("rejected", entry=id, hash=fingerprint(candidate.text), origins=candidate.origins)
        store.ledger.add(record)
        store.journal.add([record])
        review.dequeue(store, id)
        return Remembered("rejected", id, None, "the owner rejected it", [])


def _is_current(store: Store, entry_id: str) -> bool:
    return any(not found.is_retired for found in store.reader.with_ids([entry_id]))


def _successor(store: Store, entry_id: str) -> str | None:
    """The last of the entries that took this one's place in turn."""
    if _is_current(store, entry_id):
        return None
    latest = entry_id
    for record in store.ledger.history().records:
        if record["kind"] == "superseded" and latest in record.get("retired", ()):
            latest = str(record.get("by"))
    return None if latest == entry_id else latest


def _can_stand_for(twin: Located, candidate: Candidate, replaced: list[Located]) -> bool:
    """Whether a note that has a correction's words already can take the old entries' place."""
    if is_belief(twin.path):
        return True
    return not candidate.durable and twin.entry.source not in UNTRUSTED and all(is_newer(twin, old) for old in replaced)


def _saved(
    store: Store, candidate: Candidate, same: list[Located], conflicts: list[Reference], author: Author
) -> Remembered:
    if replaced := replaced_by(store, candidate):
        gone = {found.entry.id for found in replaced}
        same = [found for found in same if found.entry.id not in gone]
        conflicts = [other for other in conflicts if other.id not in gone]
        candidate = replace(candidate, durable=candidate.durable or any(is_belief(old.path) for old in replaced))
        if twin := next((found for found in same if _can_stand_for(found, candidate, replaced)), None):
            retire(store, replaced, twin.entry.id, author)
            reason = f"it was on file already, and now replaces {candidate.supersedes}"
            return Remembered("saved", twin.entry.id, twin.path, reason, conflicts, list(map(reference, replaced)))
    if candidate.durable:
        # The log entries that say the same are its origins, so that the owner's edit of it retires them too.
        logged = (found.entry.id for found in same if not is_belief(found.path))
        candidate = replace(candidate, origins=tuple(dict.fromkeys((*candidate.origins, *logged))))
    written = save(store, candidate, author)
    hint = "it seems to contradict another entry; if it replaces that, save it with supersedes" if conflicts else ""
    notes = (f"it replaces {candidate.supersedes}" if replaced else "", written.note, hint)
    said = "; ".join(filter(None, notes)) or None
    return Remembered("saved", written.id, written.path, said, conflicts, list(map(reference, replaced)))


def other_facts_warning(old: Located, correction: str) -> str:
    """What else goes with the entry. A correction of one item of a nested list is refused."""
    new, lines = content_terms(correction), old.entry.snippet.split("\n")
    parts = [
        (number, part.strip(), len(terms & new) / len(terms))
        for number, line in enumerate(lines)
        for part in sentences(_ITEM.sub("", line))
        if len(terms := content_terms(part)) >= 2
    ]
    corrected = max((part for part in parts if part[2] < 1), key=lambda part: part[2], default=None)
    others = [part for part in parts if part is not corrected and part[2] < _REPEATED]
    if corrected is None or not others:
        return ""
    # The line above the items is their subject, and no fact of its own.
    is_one_item = corrected[0] and _ITEM.match(lines[corrected[0]])
    if is_one_item and (siblings := [text for number, text, _ in others if number not in (0, corrected[0])]):
        raise InputError(
            "supersedes",
            f"that entry also says {siblings[0][:_SHOWN_CHARS]!r}, which would be lost; give a text that keeps "
            f"its other items, or edit {old.path} at line {old.entry.start_line + corrected[0]}",
        )
    return f"that entry also said {others[0][1][:_SHOWN_CHARS]!r}, so save again whatever of it still holds"
