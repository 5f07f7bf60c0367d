"""A statement's way through the gate: to a note, to the review queue, or back with a reason."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from memsvc.api.results import UNTRUSTED, Reference, Remembered
from memsvc.core.notes import review
from memsvc.core.notes.gate import Candidate, is_about_the_same, is_belief, is_newer, judge, refusal_hashes, relatives
from memsvc.core.notes.in_place import is_made, is_row
from memsvc.core.notes.saving import replaced_by, retire, save
from memsvc.core.notes.scope import scope_of
from memsvc.core.search.key_upkeep import add_keys_by_id
from memsvc.core.search.likeness import have_one_subject, subject_of
from memsvc.errors import NotFoundError
from memsvc.store.index.reader import Located
from memsvc.store.store import Store
from memsvc.store.workspace.entries import plain_id
from memsvc.store.workspace.layout import is_journal
from memsvc.store.workspace.records import Author
from memsvc.text.privacy import without_private

_REPORTED_CONFLICTS = 5
_SIMILAR = 3


def reference(found: Located) -> Reference:
    return Reference(found.entry.id, found.path, found.entry.start_line, found.entry.masked())


def with_subject(found: Located) -> Reference:
    """For a reader who does not see the entry's heading or its table's header."""
    entry = found.entry
    text, subject = (
        entry.body if is_row(entry) and entry.masked() == entry.snippet else entry.masked(),
        subject_of(entry),
    )
    if subject.casefold() not in text.casefold():
        text = f"{subject}: {text.removeprefix('- ')}"
    return replace(reference(found), text=text)


def remember(
    store: Store, author: Author, everywhere: bool | None, keys: Sequence[str] | None, **statement: Any
) -> Remembered:
    statement["text"] = without_private(statement["text"], "")
    project = scope_of(statement["text"], author.project, everywhere)
    with store.editing(only_adds=not statement["supersedes"]):
        result = submit(store, Candidate(**statement, project=project), author)
        if keys and result.status == "saved" and result.id and statement["source"] not in UNTRUSTED:
            add_keys_by_id(store, {result.id: [None, *(without_private(key, "") for key in keys)]})
        return result


def submit(store: Store, candidate: Candidate, author: Author) -> Remembered:
    """Call it inside `Store.editing`."""
    if candidate.supersedes and (made := _made_already(store, candidate.supersedes, candidate.text)):
        return Remembered("duplicate", made.entry.id, made.path, "this correction is made already", [])
    if old := replaced_by(store, candidate):  # A correction holds where the old entry did.
        candidate = replace(candidate, project=old[0].entry.project)
    replaced = {found.entry.id for found in old}
    verdict = judge(store, candidate, day=author.time.date())
    conflicts = [with_subject(found) for found in verdict.conflicts if found.entry.id not in replaced]
    conflicts = conflicts[:_REPORTED_CONFLICTS]
    if verdict.status == "rejected":
        return Remembered("rejected", None, None, verdict.reason, [])
    similar = [] if old else _similar(verdict.near)
    if verdict.status == "duplicate":
        twin = verdict.same[0]
        return Remembered("duplicate", twin.entry.id, twin.path, verdict.reason, conflicts, similar=similar)
    if verdict.status == "review":
        item_id = review.enqueue(store, candidate, verdict.reason, author)
        return Remembered("review", item_id, None, verdict.reason, conflicts, similar=similar)
    return replace(_saved(store, candidate, verdict.same, conflicts, author), similar=similar)


def _made_already(store: Store, entry_id: str, text: str) -> Located | None:
    """A caller that heard no reply sends its correction again. Raises NotFoundError if another one came first."""
    history, standing = store.ledger.history(), store.reader.with_ids([entry_id])
    successor = history.last_wording(plain_id(entry_id))
    for found in store.reader.with_ids([successor] if successor != plain_id(entry_id) else [entry_id]):
        lines, parse = store.lines_of(found.path), partial(store.entries_of, found.path)
        is_the_same_place = all(one.is_retired or one.path == found.path for one in standing)
        if is_the_same_place and not is_journal(found.path) and is_made(lines, found.entry, text, parse):
            return found
    if successor != plain_id(entry_id) and not _is_current(store, entry_id):
        raise NotFoundError(f"supersedes: {entry_id} was replaced by {successor}; give that id instead")
    return None


def _similar(near: list[Located]) -> list[Reference]:
    """Those that a caller could supersede. Low-trust text is not put before a model that did not ask for it."""
    distinct: dict[str, Reference] = {}
    for found in near:
        if found.entry.source not in UNTRUSTED and not found.path.startswith(("contracts/", "tasks/")):
            shown = with_subject(found)
            distinct.setdefault(shown.text, shown)
        if len(distinct) == _SIMILAR:
            break
    return list(distinct.values())


def accept(store: Store, id: str, author: Author) -> Remembered:
    with store.editing():
        candidate = review.waiting_candidate(store, id)
        if candidate.supersedes and not _is_current(store, candidate.supersedes):
            candidate = replace(candidate, supersedes=None)
        same, conflicts = relatives(store, candidate.text, candidate.project)
        same = [found for found in same if is_about_the_same(found, candidate.text, author.time.date())]
        twin = next((found for found in same if is_belief(found.path) or not candidate.durable), None)
        if twin and not candidate.supersedes:
            result = Remembered("duplicate", twin.entry.id, twin.path, f"already in {twin.path}", [])
        else:
            result = _saved(
                store, candidate, same, [with_subject(found) for found in conflicts[:_REPORTED_CONFLICTS]], author
            )
        store.ledger.add(author.record("accepted", entry=result.id))
        review.dequeue(store, id)
        return result


def reject(store: Store, id: str, author: Author) -> Remembered:
    with store.editing():
        candidate = review.waiting_candidate(store, id)
        store.ledger.add(
            author.record("rejected", entry=id, origins=candidate.origins, **refusal_hashes(candidate.text))
        )
        review.dequeue(store, id)
        return Remembered("rejected", id, None, "the owner rejected it", [])


def _is_current(store: Store, entry_id: str) -> bool:
    return any(not found.is_retired for found in store.reader.with_ids([entry_id]))


def _can_stand_for(store: Store, twin: Located, candidate: Candidate, replaced: list[Located]) -> bool:
    """Whether a note that was saved with a correction's words before can take the old entries' place."""
    if twin.entry.id not in store.ledger.history().written or not have_one_subject(twin.entry, replaced[0].entry):
        return False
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
        if twin := next((found for found in same if _can_stand_for(store, found, candidate, replaced)), None):
            retire(store, replaced, twin.entry.id, author)
            reason = f"it was on file already, and now replaces {candidate.supersedes}"
            return Remembered("saved", twin.entry.id, twin.path, reason, conflicts, list(map(reference, replaced)))
    if candidate.durable:
        # Today's log entries that say the same are its origins, so that the owner's edit of it retires them too.
        logged = (found.entry.id for found in same if not is_belief(found.path))
        candidate = replace(candidate, origins=tuple(dict.fromkeys((*candidate.origins, *logged))))
    written = save(store, candidate, author)
    hint = "it seems to contradict another entry; if it replaces that, save it with supersedes" if conflicts else ""
    has_secret = any(old.entry.masked() != old.entry.snippet for old in replaced)
    loss = "the old entry held a secret that this one lacks, so tell the user" if has_secret else ""
    notes = (f"it replaces {candidate.supersedes}" if replaced else "", loss, written.note, hint)
    said = "; ".join(filter(None, notes)) or None
    return Remembered("saved", written.id, written.path, said, conflicts, list(map(reference, replaced)))
