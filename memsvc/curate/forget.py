"""Removing a fact for good from every file that memsvc edits, and from the index."""

from collections.abc import Iterator
from functools import partial

from memsvc.admit.gate import relatives
from memsvc.admit.markers import marker_fields
from memsvc.admit.notebook import Notebook
from memsvc.curate.recalls import Recalls
from memsvc.curate.remnants import EDITED, NOTE_SUFFIXES, files_under, find_remnants
from memsvc.curate.scrubbing import Scrubbed, Target, gist_of, scrub_note, scrub_records
from memsvc.errors import InputError, NotFoundError, StorageError
from memsvc.results.writing import Forgotten, Reference
from memsvc.search.repeats import have_one_subject
from memsvc.text.encoding import split_lines
from memsvc.text.phrases import units, without_speaker
from memsvc.workspace.atomic import DRAFT_SUFFIX
from memsvc.workspace.edits import TRACE
from memsvc.workspace.layout import is_journal
from memsvc.workspace.ledger import LEDGER
from memsvc.workspace.records import Author

FORCE_ABOVE = 20
# Shorter wording, such as "Done", is in too many turns that have nothing to do with the entry.
_DISTINCT_TERMS = 2


def forget(
    book: Notebook, recalls: Recalls, entry_id: str | None, text: str | None, dry_run: bool, force: bool, author: Author
) -> Forgotten:
    with book.editing():
        target = _by_id(book, entry_id) if entry_id else _by_text(book, text or "")
        plans = dict(_plans(book, target))
        removed = [place for plan in plans.values() for place in plan.removed]
        erase = partial(book.trace.erase, target.ids | {place.id for place in removed if place.id}, target.is_said_in)
        earlier = [Reference(None, TRACE, 1, line.body) for line in erase(dry_run=True)]
        if dry_run:
            return Forgotten([*removed, *earlier], find_remnants(book, target, plans, dry_run), dry_run)
        if len(removed) > FORCE_ABOVE and not force:
            raise InputError("force", f"is needed to remove {len(removed)} entries; look at them first with a dry run")
        # The marker comes first, so that nothing brings the fact back if this is cut short.
        said = [sentence for plan in plans.values() for sentence in plan.sentences if len(units(sentence)) > 2]
        markers = marker_fields(book.ledger.history(), [*target.phrases, *(said if entry_id else ())])
        ids = sorted(target.ids | {place.id for place in removed if place.id and not is_journal(place.path)})
        book.ledger.add(author.record("forgotten", entries=ids, **markers))
        erase(dry_run=False)
        for path in sorted(plans, key=lambda path: _lateness(path, plans[path], entry_id, target)):
            book.writer.rewrite(path, partial(_scrubbed_lines, book, path, target))
        for path in files_under(book.layout, EDITED, drafts=True):
            if path.endswith(DRAFT_SUFFIX):  # Left by a crash.
                book.writer.remove(path)
        book.journal.add([author.record("forgotten", entries=ids)])
        recalls.drop(set(ids))
        book.sync()
        book.indexer.mending(book.indexer.purge)
        return Forgotten([*removed, *earlier], find_remnants(book, target, {}, dry_run), dry_run)


def _lateness(path: str, plan: Scrubbed, entry_id: str | None, target: Target) -> tuple[bool, bool]:
    """What the caller named goes last, and notes after turns: a second try finds the rest through them."""
    is_named = any(place.id == entry_id if entry_id else target.is_in(place.text) for place in plan.removed)
    return is_named, not path.endswith(".jsonl")


def _by_id(book: Notebook, entry_id: str) -> Target:
    history = book.ledger.history()
    derived = {key for key in history.written if entry_id in history.origins(key)}
    family = history.family({entry_id} | derived)
    family |= history.family(_repeats(book, family))
    found = book.reader.with_ids(family)
    texts = [other.entry.body for other in found if other.entry.id == entry_id or not is_journal(other.path)]
    texts += [
        record["text"]
        for _, _, record in book.journal.naming(family)
        if record.get("entry") in family and "text" in record
    ]
    if not texts and not any(entry_id in record.get("entries", ()) for record in history.forgotten):
        raise NotFoundError(f"id: no entry has the id {entry_id[:40]}; give one that a search returned")
    bare = dict.fromkeys(without_speaker(text).rstrip(".。") for text in texts)
    texts = [text for text in bare if len(gist_of(text)) >= _DISTINCT_TERMS]
    return Target(texts, family, [gist_of(text) for text in texts], by_id=True)


def _repeats(book: Notebook, ids: set[str]) -> set[str]:
    """The notes that say the same of the same subject. "Runs on port 81" under another heading is another fact."""
    return {
        other.entry.id
        for note in book.reader.with_ids(ids)
        if not is_journal(note.path)
        for other in relatives(book, note.entry.body)[0]
        if have_one_subject(note.entry, other.entry)
    }


def _by_text(book: Notebook, text: str) -> Target:
    if not units(text):
        raise InputError("text", "must hold a letter or a digit")
    target = Target([text.strip()])
    # A promoted copy, or the log entry behind one, may have been reworded.
    notes = {place.id for _, plan in _plans(book, target) for place in plan.removed if not is_journal(place.path)}
    family = book.ledger.history().family({note for note in notes if note})
    target.ids = {found.entry.id for found in book.reader.with_ids(family) if not is_journal(found.path)}
    return target


def _plans(book: Notebook, target: Target) -> Iterator[tuple[str, Scrubbed]]:
    for path in files_under(book.layout, EDITED):
        if path == LEDGER or not path.lower().endswith((*NOTE_SUFFIXES, ".jsonl")):
            continue
        try:
            lines = split_lines(book.layout.read(path).text)
        except (FileNotFoundError, StorageError):  # The scan of the bytes reports it.
            continue
        if (plan := _scrubbed(book, path, target, lines)).removed:
            yield path, plan


def _scrubbed(book: Notebook, path: str, target: Target, lines: list[str]) -> Scrubbed:
    if path.endswith(".jsonl"):
        return scrub_records(path, lines, target, whole=path == "state/review.jsonl")
    return scrub_note(path, lines, book.entries_of(path, lines), target)


def _scrubbed_lines(book: Notebook, path: str, target: Target, lines: list[str]) -> list[str]:
    return _scrubbed(book, path, target, lines).lines
