"""Removing a fact for good from every file that memsvc edits, and from the index."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from memsvc.api.results import Forgotten, Reference
from memsvc.core.notes.forgetting.notes import scrub_note
from memsvc.core.notes.forgetting.places import EDITED, NOTE_SUFFIXES, files_under
from memsvc.core.notes.forgetting.pulled import note_as_applied
from memsvc.core.notes.forgetting.records import scrub_records, with_clean_values
from memsvc.core.notes.forgetting.remnants import find_remnants
from memsvc.core.notes.forgetting.target import Chosen, Scrubbed, Statement, Target, gist_of
from memsvc.core.notes.gate import relatives
from memsvc.core.notes.markers import marker_fields, salt_of
from memsvc.core.search.repeats import have_one_subject
from memsvc.errors import InputError, NotFoundError, StorageError
from memsvc.store.store import Store
from memsvc.store.workspace.atomic import DRAFT_SUFFIX
from memsvc.store.workspace.edits import TRACE
from memsvc.store.workspace.entries import Entry, fingerprint
from memsvc.store.workspace.layout import is_journal
from memsvc.store.workspace.ledger import LEDGER, History
from memsvc.store.workspace.provenance import is_label
from memsvc.store.workspace.records import Author, new_id
from memsvc.store.workspace.writer import EncodingError
from memsvc.text.encoding import split_lines
from memsvc.text.forgotten import FORGOTTEN
from memsvc.text.phrases import units, without_speaker
from memsvc.text.terms import content_terms

FORCE_ABOVE = 20
# Shorter wording, such as "Done", is in too many turns that have nothing to do with the entry.
_DISTINCT_TERMS = 2
_OWN_SUBJECT = re.compile(r"(?:i|my|we|our|(?:the )?user)\b|我|用户", re.IGNORECASE)

_Scrub = Callable[[str, list[str]], Scrubbed]


def forget(
    store: Store,
    id: str | None,
    text: str | None,
    dry_run: bool,
    force: bool,
    preview: str | None,
    only: Sequence[str] | None,
    author: Author,
) -> Forgotten:
    if (id is None) == (text is None):
        raise InputError("id", "give either id or text, and not both")
    with store.editing():
        target = _by_id(store, id) if id else _by_text(store, text or "")
        scrub = _scrubber(store, target, lambda _: True)
        plans = dict(_plans(store, target, scrub))
        ids, resembles = target.ids | _gone(plans), _wordings_of(target)
        listed = [*_places(plans), *_in_trace(store, ids, resembles)]
        token = fingerprint(id, text, *listed)
        if preview not in (None, token):
            raise InputError("preview", "does not match the places that hold this now; look again with a dry run")
        chosen = set(listed if only is None else _chosen(listed, only))
        if preview or only is not None:  # Nothing else goes, even if a file is saved meanwhile.
            scrub = _scrubber(store, target, chosen.__contains__)
        if is_part := chosen != set(listed):
            plans = dict(_plans(store, target, scrub))
            ids, bodies = _gone(plans), {place.text for place in chosen if place.path == TRACE}
            resembles = lambda line: any(line.endswith(f"\n{body}") for body in bodies)  # noqa: E731
        removed = [*_places(plans), *_in_trace(store, ids, resembles)]
        if dry_run:
            return Forgotten(removed, find_remnants(store, target, plans, dry_run), dry_run, token)
        if (count := sum(place.path not in (LEDGER, TRACE) for place in removed)) > FORCE_ABOVE and not force:
            raise InputError("force", f"is needed to remove {count} entries; look at them first with a dry run")
        # The marker comes first, so that nothing brings the fact back if this is cut short.
        _mark(store, target, plans, ids, is_part, author)
        store.trace.erase(ids, resembles, dry_run=False)
        for path in sorted(plans, key=lambda path: _lateness(path, plans[path], id, target)):
            with suppress(EncodingError):  # It is reported as remaining.
                store.writer.rewrite(path, partial(_scrubbed_lines, scrub, path))
        _rehash(store, plans)
        for path in files_under(store.layout, EDITED, drafts=True):
            if path.endswith(DRAFT_SUFFIX):  # Left by a crash.
                store.writer.remove(path)
        record = author.record("forgotten", entries=sorted(ids))
        store.journal.add([with_clean_values(record, target.asked.blotted, target.salt)])
        store.recalls.drop(ids)
        store.sync()
        store.indexer.recovering(store.indexer.purge)
        return Forgotten(removed, find_remnants(store, target, {}, dry_run), dry_run, token)


def _by_id(store: Store, entry_id: str) -> Target:
    history = store.ledger.history()
    derived = {key for key in history.written if entry_id in history.origins(key)}
    family = history.family({entry_id} | derived)
    family |= history.family(_repeats(store, family))
    target = _with_statements(store, Target(salt=salt_of(history)), family | _earlier(history, family), entry_id)
    is_known = store.reader.with_ids(target.ids) or any(store.journal.naming([entry_id]))
    if not is_known and not any(entry_id in record.get("entries", ()) for record in history.forgotten):
        raise NotFoundError(f"id: no entry has the id {entry_id[:40]}; give one that a search returned")
    return target


def _by_text(store: Store, text: str) -> Target:
    if not units(text):
        raise InputError("text", "must hold a letter or a digit")
    history, words = store.ledger.history(), Target(text.strip())
    plans = dict(_plans(store, words, _scrubber(store, words, lambda _: True), NOTE_SUFFIXES))
    # A promoted copy, or the log entry behind one, may have been reworded.
    family = history.family(_gone(plans))
    notes = {found.entry.id for found in store.reader.with_ids(family) if not is_journal(found.path)}
    notes -= {place.id for place in _places(plans)} - _gone(plans)
    return _with_statements(store, Target(words.text, notes, salt=salt_of(history)), _earlier(history, notes), None)


def _with_statements(store: Store, target: Target, ids: set[str], named: str | None) -> Target:
    """Adds these entries to the target, with what they say or once said."""
    subjects: dict[str, frozenset[str]] = {}
    for found in store.reader.with_ids(ids):
        if not is_journal(found.path):
            subjects[found.entry.body] = _subject(found.entry)
        elif found.entry.id == named:
            subjects[found.entry.body], target.turn = frozenset(), named
    for _, _, record in store.journal.naming(ids):
        if record.get("entry") in ids and "text" in record:
            subjects.setdefault(record["text"], frozenset())
            target.sessions.update([record["session"]] if record.get("session") else [])
    bare = {without_speaker(text).rstrip(".。"): subject for text, subject in subjects.items()}
    target.statements = [
        Statement(text, subject)
        for text, subject in bare.items()
        if len(gist_of(text.replace(FORGOTTEN, ""))) >= _DISTINCT_TERMS
    ]
    target.ids |= ids
    return target


def _subject(entry: Entry) -> frozenset[str]:
    title = entry.context.rpartition(" > ")[2]
    return frozenset(() if is_label(title) or _OWN_SUBJECT.match(entry.body) else content_terms(title))


def _earlier(history: History, ids: set[str]) -> set[str]:
    """What these entries have replaced, in one step or several, with its copies and origins."""
    earlier: set[str] = set()
    for record in reversed(history.records):
        if record["kind"] == "superseded" and (record.get("by") in ids or record.get("by") in earlier):
            earlier |= history.family(set(record.get("retired", ())))
    return earlier


def _repeats(store: Store, ids: set[str]) -> set[str]:
    """The notes that say the same of the same subject. "Runs on port 81" under another heading is another fact."""
    return {
        other.entry.id
        for note in store.reader.with_ids(ids)
        if not is_journal(note.path)
        for other in relatives(store, note.entry.body, note.entry.project)[0]
        if have_one_subject(note.entry, other.entry)
    }


def _scrubber(store: Store, target: Target, is_chosen: Chosen) -> _Scrub:
    """It scrubs a file again only if its lines have changed since the plan was made."""
    history = store.ledger.history()
    known = history.all_retired(set()).union(*map(history.origins, history.written))
    done: dict[str, tuple[list[str], Scrubbed]] = {}

    def scrub(path: str, lines: list[str]) -> Scrubbed:
        if path not in done or done[path][0] != lines:
            if path.endswith(".jsonl"):
                plan = scrub_records(path, lines, target, is_chosen)
            else:
                plan = scrub_note(path, lines, partial(store.entries_of, path), target, is_chosen, known)
            if not plan.removed:
                return plan
            done[path] = lines, plan
        return done[path][1]

    return scrub


def _scrubbed_lines(scrub: _Scrub, path: str, lines: list[str]) -> list[str]:
    return scrub(path, lines).lines


def _plans(
    store: Store, target: Target, scrub: _Scrub, suffixes: tuple[str, ...] = (*NOTE_SUFFIXES, ".jsonl")
) -> Iterator[tuple[str, Scrubbed]]:
    holders = {found.path for found in store.reader.with_ids(target.ids)}
    for path in files_under(store.layout, EDITED):
        if not path.lower().endswith(suffixes):
            continue
        try:
            text = store.layout.read(path).text
        except (FileNotFoundError, StorageError):  # The scan of the bytes reports it.
            continue
        is_due = path in holders or path.startswith("state/") or target.is_named_in(text) or target.may_be_in(text)
        if is_due and (plan := scrub(path, split_lines(text))).removed:
            yield path, plan


def _places(plans: dict[str, Scrubbed]) -> list[Reference]:
    return [place for plan in plans.values() for place in plan.removed]


def _gone(plans: dict[str, Scrubbed]) -> set[str]:
    return {key for plan in plans.values() for key in plan.gone}


def _wordings_of(target: Target) -> Callable[[str], bool]:
    """For a line of the trace, which comes after its subject and a line end."""

    def holds_it(line: str) -> bool:
        turn = {"id": "", "text": line}
        return target.asked.are_in(line) or target.is_repeated_by(line.partition("\n")[2], turn)

    return holds_it


def _in_trace(store: Store, ids: set[str], holds_it: Callable[[str], bool]) -> list[Reference]:
    return [Reference(None, TRACE, 1, line.body) for line in store.trace.erase(ids, holds_it, dry_run=True)]


def _chosen(listed: list[Reference], only: Sequence[str]) -> list[Reference]:
    names = [{place.id, place.path, f"{place.path}:{place.line}"} for place in listed]
    known, wanted = set().union(*names), set(only)
    if not only:
        raise InputError("only", "names no place; name some that a dry run lists, or leave it out")
    if unknown := [name for name in only if name not in known]:
        raise InputError("only", f"{unknown[0][:200]!r} is not listed; give an id, a path or PATH:LINE from a dry run")
    return [place for place, own in zip(listed, names, strict=True) if own & wanted]


def _mark(
    store: Store, target: Target, plans: dict[str, Scrubbed], ids: set[str], is_part: bool, author: Author
) -> None:
    """Words that were chosen in only some places are barred only in the sentences that went."""
    is_everywhere = bool(target.text) and not is_part
    said = [sentence for plan in plans.values() for sentence in plan.sentences if len(units(sentence)) > 2]
    phrases = target.words.phrases if is_everywhere else said if is_part else [*target.words.phrases, *said]
    scope = "words" if is_everywhere else "sentences"
    record = author.record("forgotten", entries=sorted(ids), scope=scope, **marker_fields(target.salt, phrases))
    note_as_applied(store, [record])
    store.ledger.add(with_clean_values(record, target.asked.blotted, target.salt))


def _rehash(store: Store, plans: dict[str, Scrubbed]) -> None:
    """A line that differs from what memsvc wrote would count as the owner's edit."""
    written = store.ledger.history().written
    store.ledger.add(
        *(
            written[key] | {"id": new_id(), "hash": new, "amended": True}
            for plan in plans.values()
            for (key, old), new in plan.rehashed.items()
            if written.get(key, {}).get("hash") == old
        )
    )


def _lateness(path: str, plan: Scrubbed, entry_id: str | None, target: Target) -> tuple[bool, bool]:
    """What the caller named goes last, and notes after turns: a second try finds the rest through them."""
    is_named = any(place.id == entry_id if entry_id else target.asked.are_in(place.text) for place in plan.removed)
    return is_named, not path.endswith(".jsonl")
