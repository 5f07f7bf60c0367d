"""A statement's way through the gate: to a note, to the review queue, or back with a reason."""

from dataclasses import replace

from memsvc.admit import review
from memsvc.admit.gate import Candidate, is_belief, judge, relatives
from memsvc.admit.notebook import Notebook
from memsvc.admit.saving import replaced_by, save
from memsvc.results import Reference, Remembered
from memsvc.search.reader import Located
from memsvc.workspace.entries import fingerprint
from memsvc.workspace.records import Author

_REPORTED_CONFLICTS = 5


def reference(found: Located) -> Reference:
    return Reference(found.entry.id, found.path, found.entry.start_line, found.entry.snippet)


def admit(book: Notebook, candidate: Candidate, author: Author) -> Remembered:
    """Call it inside `Notebook.editing`."""
    replaced = {found.entry.id for found in replaced_by(book, candidate)}
    verdict = judge(book, candidate)
    conflicts = [reference(found) for found in verdict.conflicts if found.entry.id not in replaced]
    conflicts = conflicts[:_REPORTED_CONFLICTS]
    if verdict.status == "rejected":
        return Remembered("rejected", None, None, verdict.reason, [])
    # A correction must retire the old entry even if its own words are on file already.
    is_correction = replaced and candidate.source not in ("tool", "external") and verdict.status == "duplicate"
    if verdict.status == "duplicate" and not (is_correction and verdict.same[0].entry.id not in replaced):
        return Remembered("duplicate", verdict.same[0].entry.id, verdict.same[0].path, verdict.reason, conflicts)
    if verdict.status == "review":
        item_id = review.enqueue(book, candidate, verdict.reason, author)
        return Remembered("review", item_id, None, verdict.reason, conflicts)
    return _saved(book, candidate, verdict.same, conflicts, author)


def accept(book: Notebook, item_id: str, author: Author) -> Remembered:
    candidate = review.waiting_candidate(book, item_id)
    if candidate.supersedes and not book.reader.with_ids([candidate.supersedes]):
        candidate = replace(candidate, supersedes=None)
    same, conflicts = relatives(book, candidate.text)
    twin = next((found for found in same if is_belief(found.path) or not candidate.durable), None)
    if twin and not candidate.supersedes:
        result = Remembered("duplicate", twin.entry.id, twin.path, f"already in {twin.path}", [])
    else:
        result = _saved(book, candidate, same, [reference(found) for found in conflicts[:_REPORTED_CONFLICTS]], author)
    book.journal.add([author.record("accepted", entry=result.id)])
    review.dequeue(book, item_id)
    return result


def reject(book: Notebook, item_id: str, author: Author) -> Remembered:
    candidate = review.waiting_candidate(book, item_id)
    record = author.record("rejected", entry=item_id, hash=fingerprint(candidate.text), origins=candidate.origins)
    book.ledger.add(record)
    book.journal.add([record])
    review.dequeue(book, item_id)
    return Remembered("rejected", item_id, None, "the owner rejected it", [])


def _saved(
    book: Notebook, candidate: Candidate, same: list[Located], conflicts: list[Reference], author: Author
) -> Remembered:
    if candidate.durable:
        # The log entries that say the same are its origins, so that the owner's edit of it retires them too.
        logged = (found.entry.id for found in same if not is_belief(found.path))
        candidate = replace(candidate, origins=tuple(dict.fromkeys((*candidate.origins, *logged))))
    written = save(book, candidate, author)
    hint = "it seems to contradict another entry; if it replaces that, save it with supersedes" if conflicts else ""
    return Remembered(
        "saved", written.id, written.path, "; ".join(filter(None, (written.note, hint))) or None, conflicts
    )
