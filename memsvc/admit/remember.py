"""A statement's way through the gate: to a note, to the review queue, or back with a reason."""

from dataclasses import replace

from memsvc.admit import review
from memsvc.admit.bystanders import bystander_warning
from memsvc.admit.gate import Candidate, is_belief, is_newer, judge, relatives
from memsvc.admit.notebook import Notebook
from memsvc.admit.saving import replaced_by, retire, save
from memsvc.errors import NotFoundError
from memsvc.results.reading import UNTRUSTED
from memsvc.results.writing import Reference, Remembered
from memsvc.search.reader import Located
from memsvc.workspace.entries import fingerprint
from memsvc.workspace.records import Author

_REPORTED_CONFLICTS = 5


def reference(found: Located) -> Reference:
    return Reference(found.entry.id, found.path, found.entry.start_line, found.entry.snippet)


def admit(book: Notebook, candidate: Candidate, author: Author) -> Remembered:
    """Call it inside `Notebook.editing`."""
    if candidate.supersedes and (successor := _successor(book, candidate.supersedes)):
        for found in relatives(book, candidate.text)[0]:
            if found.entry.id == successor:  # A caller that heard no reply sends its correction again.
                return Remembered("duplicate", successor, found.path, "this correction is made already", [])
        raise NotFoundError(f"supersedes: {candidate.supersedes} was replaced by {successor}; give that id instead")
    old = replaced_by(book, candidate)
    replaced = {found.entry.id for found in old}
    warning = bystander_warning(old[0], candidate.text) if old else ""
    verdict = judge(book, candidate)
    conflicts = [reference(found) for found in verdict.conflicts if found.entry.id not in replaced]
    conflicts = conflicts[:_REPORTED_CONFLICTS]
    if verdict.status == "rejected":
        return Remembered("rejected", None, None, verdict.reason, [])
    if verdict.status == "duplicate":
        return Remembered("duplicate", verdict.same[0].entry.id, verdict.same[0].path, verdict.reason, conflicts)
    if verdict.status == "review":
        item_id = review.enqueue(book, candidate, verdict.reason, author)
        return Remembered("review", item_id, None, verdict.reason, conflicts)
    saved = _saved(book, candidate, verdict.same, conflicts, author)
    return replace(saved, reason="; ".join(filter(None, (saved.reason, warning))) or None)


def accept(book: Notebook, item_id: str, author: Author) -> Remembered:
    candidate = review.waiting_candidate(book, item_id)
    if candidate.supersedes and not _is_current(book, candidate.supersedes):
        candidate = replace(candidate, supersedes=None)
    same, conflicts = relatives(book, candidate.text)
    twin = next((found for found in same if is_belief(found.path) or not candidate.durable), None)
    if twin and not candidate.supersedes:
        result = Remembered("duplicate", twin.entry.id, twin.path, f"already in {twin.path}", [])
    else:
        result = _saved(book, candidate, same, [reference(found) for found in conflicts[:_REPORTED_CONFLICTS]], author)
    record = author.record("accepted", entry=result.id)
    book.ledger.add(record)
    book.journal.add([record])
    review.dequeue(book, item_id)
    return result


def reject(book: Notebook, item_id: str, author: Author) -> Remembered:
    candidate = review.waiting_candidate(book, item_id)
    record = author.record("rejected", entry=item_id, hash=fingerprint(candidate.text), origins=candidate.origins)
    book.ledger.add(record)
    book.journal.add([record])
    review.dequeue(book, item_id)
    return Remembered("rejected", item_id, None, "the owner rejected it", [])


def _is_current(book: Notebook, entry_id: str) -> bool:
    return any(not found.is_retired for found in book.reader.with_ids([entry_id]))


def _successor(book: Notebook, entry_id: str) -> str | None:
    """The last of the entries that took this one's place in turn."""
    if _is_current(book, entry_id):
        return None
    latest = entry_id
    for record in book.ledger.history().records:
        if record["kind"] == "superseded" and latest in record.get("retired", ()):
            latest = str(record.get("by"))
    return None if latest == entry_id else latest


def _can_stand_for(twin: Located, candidate: Candidate, replaced: list[Located]) -> bool:
    """Whether a note that has a correction's words already can take the old entries' place."""
    if is_belief(twin.path):
        return True
    return not candidate.durable and twin.entry.source not in UNTRUSTED and all(is_newer(twin, old) for old in replaced)


def _saved(
    book: Notebook, candidate: Candidate, same: list[Located], conflicts: list[Reference], author: Author
) -> Remembered:
    if replaced := replaced_by(book, candidate):
        gone = {found.entry.id for found in replaced}
        same = [found for found in same if found.entry.id not in gone]
        conflicts = [other for other in conflicts if other.id not in gone]
        candidate = replace(candidate, durable=candidate.durable or any(is_belief(old.path) for old in replaced))
        if twin := next((found for found in same if _can_stand_for(found, candidate, replaced)), None):
            retire(book, replaced, twin.entry.id, author)
            reason = f"it was on file already, and now replaces {candidate.supersedes}"
            return Remembered("saved", twin.entry.id, twin.path, reason, conflicts, list(map(reference, replaced)))
    if candidate.durable:
        # The log entries that say the same are its origins, so that the owner's edit of it retires them too.
        logged = (found.entry.id for found in same if not is_belief(found.path))
        candidate = replace(candidate, origins=tuple(dict.fromkeys((*candidate.origins, *logged))))
    written = save(book, candidate, author)
    hint = "it seems to contradict another entry; if it replaces that, save it with supersedes" if conflicts else ""
    notes = (f"it replaces {candidate.supersedes}" if replaced else "", written.note, hint)
    said = "; ".join(filter(None, notes)) or None
    return Remembered("saved", written.id, written.path, said, conflicts, list(map(reference, replaced)))
