"""What was added, corrected and forgotten, from the ledger, the edit trace and the logs, and taking a change back."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime
from functools import partial
from itertools import islice, pairwise

import numpy as np

from memsvc.api.results import Activity, Event
from memsvc.core.notes.dream import decline
from memsvc.core.notes.gate import Candidate, is_belief
from memsvc.core.notes.in_place import is_row
from memsvc.core.notes.remember import submit
from memsvc.core.notes.restore import bring_back
from memsvc.errors import InputError, NotFoundError
from memsvc.store.index.reader import Located, Reading
from memsvc.store.store import Store
from memsvc.store.workspace.entries import fingerprint, id_in_file
from memsvc.store.workspace.layout import BELIEF_FILES
from memsvc.store.workspace.ledger import History
from memsvc.store.workspace.records import Author, Record
from memsvc.text.forgotten import is_all_forgotten
from memsvc.text.secrets import MASK

OWNER = "owner"
_PAGE = 100
_NESTED = re.compile(r"\n\s*(?:[-*+]|\d+[.)]) ")


def activity(store: Store, until: datetime | None, conversation: str | None, skip: int) -> Activity:
    store.sync()
    last = str(until.date() if until else date.max)
    by_day: dict[str, list[Event]] = defaultdict(list)
    for event in _recorded(store):
        if conversation in (None, event.session):
            by_day[event.time[:10]].append(event)
    with store.reader.reading() as now:
        log_days = np.where(now.table.in_journal | bool(conversation), 0, now.table.day)
        ordinals = {str(date.fromordinal(day)): day for day in np.unique(log_days).tolist() if day}

        def events() -> Iterator[Event]:
            for day in sorted((day for day in {*by_day, *ordinals} if day <= last), reverse=True):
                yield from _as_they_stand(now, sorted(by_day[day], key=lambda event: event.time)[::-1])
                logged = now.located(np.flatnonzero(log_days == ordinals.get(day, -1)))
                others = [one for one in logged if one.entry.id not in now.history.written and not is_belief(one.path)]
                yield from _as_they_stand(now, [Event("added", day, one.entry.id, one.path) for one in others])

        page = list(islice(events(), skip, skip + _PAGE + 1))
    return Activity(page[:_PAGE], more=len(page) > _PAGE)


def _recorded(store: Store) -> Iterator[Event]:
    """The ledger holds no words. Those that were replaced come from the trace, and the rest are added later."""
    history, edits = store.ledger.history(), store.trace.edits()
    wordings = {fingerprint(edit.old.body): edit.old.body for edit in edits}
    yield from _in_ledger(history, wordings, {edit.old.id: edit.old.body for edit in edits})
    later: dict[str, str] = {}  # Every edit leads to the last wording, so the next one is the old line of a later edit.
    for edit in edits:
        text, later[edit.new.id] = later.get(edit.new.id, edit.new.body), edit.old.body
        if edit.new.id == edit.old.id or edit.old.id not in history.successors:
            is_timed = edit.new.added and text == edit.new.body
            time = _local(store, edit.new.added) if is_timed else str(edit.day)
            yield Event("corrected", time, edit.new.id, edit.new.path, text, edit.old.body, OWNER)
    for line in store.trace.lines:
        if line.added and not line.removed and line.id not in later:
            yield Event("added", _local(store, line.added), line.id, line.path, agent=OWNER)


def _local(store: Store, seconds: float) -> str:
    return store.settings.local(datetime.fromtimestamp(seconds).astimezone()).isoformat(timespec="seconds")


def _in_ledger(history: History, wordings: dict[str, str], replaced: dict[str, str]) -> Iterator[Event]:
    """A correction is two records: the new entry's, and then the one that names what it replaced."""

    def old_words(change: Record) -> str | None:
        keys = (change.get("entry"), *change.get("retired", ()))
        return next((replaced[key] for key in keys if key in replaced), None)

    corrections = set()
    for record, following in pairwise([*history.records, {}]):
        kind, key = record["kind"], record.get("entry")
        event = partial(Event, time=record["time"], agent=record.get("agent"), session=record.get("session"))
        if kind in ("saved", "promoted") and not record.get("amended"):
            text = wordings.get(record.get("hash", ""))
            if following.get("kind") == "superseded" and following.get("by") == key:
                corrections.add(following["id"])
                yield event("corrected", id=key, text=text, before=old_words(following))
            elif not record.get("account") or history.accounts.get(str(key)) is record:
                yield event("added" if kind == "saved" else "promoted", id=key, text=text)
        elif kind == "superseded" and record["id"] not in corrections:
            yield event("retired", id=key, before=old_words(record))
        elif kind in ("forgotten", "undone"):
            yield event(kind)


def _as_they_stand(now: Reading, events: list[Event]) -> Iterator[Event]:
    """With their entries' words. An addition whose words are gone has nothing left to tell."""
    holders: dict[str | None, list[Located]] = defaultdict(list)
    for _, one in now.with_ids({event.id for event in events if event.id}):
        holders[one.entry.id].append(one)
    for event in events:
        found = next((one for one in holders[event.id] if event.path in (None, one.path)), None)
        if found and not is_all_forgotten(found.entry.body):
            entry, is_shared = found.entry, len(holders[event.id]) > 1
            is_latest = event.text in (None, entry.body) or MASK in (event.text or "")
            is_current = is_latest and not found.is_retired
            # The trace keeps words, but no secret and no layout.
            has_layout = is_row(entry) or _NESTED.search(entry.snippet)
            has_old_words = bool(event.before and MASK not in event.before and not has_layout)
            may_undo = {"retired": found.is_retired, "corrected": is_current and has_old_words}
            yield replace(
                event,
                id=id_in_file(entry.id, found.path) if is_shared else entry.id,
                path=found.path,
                line=entry.start_line,
                text=entry.masked(entry.body) if is_latest else event.text,
                before=None if event.kind == "retired" else event.before,
                project=entry.project,
                is_current=is_current,
                may_undo=may_undo.get(event.kind, is_current) and _is_editable(found.path),
            )
        elif event.text or event.before or not event.id:
            yield event


def _is_editable(path: str) -> bool:
    return path in BELIEF_FILES or path.startswith("memory/")


def undo(store: Store, kind: str, entry_id: str, text: str, before: str | None, author: Author) -> None:
    """Takes back an event, if its entry still says `text`. No conversation is changed."""
    with store.editing():
        found = store.reader.named(entry_id)
        if found.entry.masked(found.entry.body) != text or found.is_retired != (kind == "retired"):
            raise NotFoundError("id: that entry has changed since; load the page again")
        if not _is_editable(found.path):
            raise InputError("id", f"is in {found.path}, which memsvc does not rewrite; edit that file")
        if kind == "corrected":
            result = submit(store, Candidate(before or "", "fact", "owner", supersedes=entry_id), author)
            if result.status != "saved":
                raise InputError("before", f"could not be put back: {result.reason}")
        elif kind == "retired":
            bring_back(store, [found], author)
        else:
            # First, or a promoted line that has gone would take its log lines with it.
            store.ledger.add(author.record("undone", entry=found.entry.id))
            origins = store.ledger.history().origins(found.entry.id) if kind == "promoted" else []
            for origin in store.reader.with_ids(origins):
                decline(store, origin, author)
            store.writer.rewrite(found.path, partial(store.without, found.path, ids={found.entry.id}))
