"""Putting the notes and accounts of conversations through the gate, and marking their turns as finished."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import cast

from memsvc.api.results import SOURCES, Flushed, Source
from memsvc.core.capture.note_prompt import Proposal, Reply, TurnBatch
from memsvc.core.capture.turn_records import Redactor
from memsvc.core.notes import review
from memsvc.core.notes.forgetting.turns import forget_turns
from memsvc.core.notes.gate import Candidate, is_belief, judge
from memsvc.core.notes.in_place import other_facts_warning
from memsvc.core.notes.saving import Batch, replaced_by, retire
from memsvc.core.notes.scope import scope_of
from memsvc.core.search.key_upkeep import add_keys_by_id
from memsvc.core.transcripts.turns import Role, Turn
from memsvc.errors import ForbiddenError, InputError, NotFoundError
from memsvc.store.index.reader import Located
from memsvc.store.store import Store
from memsvc.store.workspace.accounts import Account, account_entry, account_link
from memsvc.store.workspace.annotations import with_project
from memsvc.store.workspace.bullets import bullet
from memsvc.store.workspace.entries import fingerprint
from memsvc.store.workspace.journal import IMPORTED, OLD_RULES, REOPENED, RULES
from memsvc.store.workspace.logs import append_to_log, open_log
from memsvc.store.workspace.records import Author, Record, new_id, seconds_of
from memsvc.store.workspace.writer import EncodingError
from memsvc.store.write_ahead import write_ahead
from memsvc.text.budget import sentences
from memsvc.text.phrases import topic_in

_NOT_BORNE_OUT = "the language model wrote it, and it has a name, a number or words that the conversation lacks"


def rules_reply(batch: TurnBatch) -> Reply:
    from memsvc.core.capture.extraction import extract  # Its patterns are slow to compile.

    numbers = [*batch.earlier, *batch.new]
    turns = [Turn(cast(Role, batch.role(n)), batch.text(n), name=batch.records[n].get("name")) for n in numbers]
    notes = [Proposal(one.text, one.type, [numbers[one.turn]]) for one in extract(turns)]
    return Reply([note for note in notes if note.turns[0] not in batch.earlier], {})


def save_notes(store: Store, readings: Sequence[tuple[TurnBatch, Reply]], by: str) -> Flushed:
    """Call it inside `Store.editing`. `by` says who chose the notes."""
    readings = [_without_private(store, batch, reply) for batch, reply in readings]
    history = store.ledger.history()
    _withdraw_old_notes(store, [key for batch, _ in readings for key in batch.turn_ids])
    for batch, reply in readings:
        if reply.account and batch.session:
            last = max(batch.new, key=lambda number: seconds_of(batch.records[number]))
            _save_account(store, reply.account, batch.project, _author(store, batch, last))
    notes, waiting, changes = Batch(store), 0, []
    keys = {key: given for _, reply in readings for key, given in reply.keys.items()}
    proposed = [(batch, note) for batch, reply in readings for note in _with_always_kept(store, batch, reply.notes)]
    for batch, note in proposed:
        # The turn that says it comes first: the user's last, or else the assistant's.
        turns = sorted(note.turns, key=lambda number: (batch.role(number) != "user", -number))
        origins, author = tuple(batch.records[number]["id"] for number in turns), _author(store, batch, max(turns))
        if Redactor.is_withheld(note.text):
            continue
        source: Source = "user" if note.is_users else "agent"
        project = scope_of(note.text, batch.records[turns[0]].get("project"), note.everywhere)
        candidate = Candidate(note.text, note.type, source, origins=origins, automatic=True, project=project)
        old_id = (
            note.replaces if note.replaces and _may_retire(store, batch.records[max(turns)], note.replaces) else None
        )
        if not note.is_borne_out:
            if judge(store, candidate, day=author.time.date()).status in ("saved", "review"):
                correction = replace(candidate, supersedes=old_id)
                review.enqueue(store, correction if _replaced(store, correction) else candidate, _NOT_BORNE_OUT, author)
                waiting += 1
            continue
        status, entry_id = notes.offer(candidate, author)
        waiting += status == "review"
        if status == "saved" and entry_id:
            keys[entry_id] = note.keys
        if old_id and entry_id:
            changes.append((candidate, entry_id, old_id, author))
    saved = notes.write()
    add_keys_by_id(store, keys)
    if changes or any(reply.done for _, reply in readings):
        store.sync()
    waiting += sum(_replace(store, *change) for change in changes)
    for batch, reply in readings:
        for task in store.reader.with_ids(reply.done.keys() & history.written.keys()):
            turn = batch.records[number := reply.done[task.entry.id]]
            is_open = task.entry.type == "task" and not (task.is_retired or is_belief(task.path))
            if is_open and _may_retire(store, turn, task.entry.id):
                retire(store, [task], turn["id"], _author(store, batch, number))
        # Last of all, so that a flush which fails halfway is done again in full.
        store.journal.mark(batch.turn_ids, by, store.author(batch.records[batch.new[0]].get("agent"), batch.session))
    return Flushed(saved, 0, waiting, [])


def _without_private(store: Store, batch: TurnBatch, reply: Reply) -> tuple[TurnBatch, Reply]:
    """The private turns and the secrets that the model has named leave the journal, and give no note."""
    if not (reply.private or reply.secrets):
        return batch, reply
    ids = [batch.records[number]["id"] for number in reply.private]
    forget_turns(store, store.journal.conversation(batch.session), ids, reply.secrets)
    left = {record["id"]: record for record in store.journal.conversation(batch.session)}
    notes = [
        replace(note, keys=None)
        for note in reply.notes
        if reply.private.isdisjoint(note.turns) and not any(value in note.text for value in reply.secrets)
    ]
    # An account and keys cite no turns, so they may tell of a private one.
    is_clean = not (reply.private or any(value in str(reply.account) for value in reply.secrets))
    reply = replace(reply, notes=notes, account=reply.account if is_clean else None, keys={})
    return replace(batch, records=[left.get(one["id"], one) for one in batch.records]), reply


def _may_retire(store: Store, turn: Record, note_id: str) -> bool:
    """An imported turn may retire only a note that is known to be older. An undated note is a present one."""
    if not turn.get(IMPORTED):
        return True
    said = datetime.fromisoformat(turn["time"])
    if written := store.ledger.history().written.get(note_id):
        with suppress(ValueError, TypeError):  # Somebody has edited the ledger.
            return datetime.fromisoformat(written["time"]) <= said
    return any(note.entry.day and note.entry.day < said.date() for note in store.reader.with_ids([note_id]))


def _author(store: Store, batch: TurnBatch, number: int) -> Author:
    record = batch.records[number]
    return Author(
        store.settings.local(datetime.fromisoformat(record["time"])), record.get("agent"), record.get("session")
    )


def _replaced(store: Store, correction: Candidate) -> list[Located]:
    """What `supersedes` would replace, if a conversation may."""
    try:
        old = replaced_by(store, correction)
    except (NotFoundError, ForbiddenError, InputError):  # The model made the id up, or named a contract.
        return []
    if not old or old[0].is_retired or (correction.project and old[0].entry.project not in (None, correction.project)):
        return []
    return [found for found in old if not found.is_retired]


def _replace(store: Store, note: Candidate, note_id: str, old_id: str, author: Author) -> bool:
    """Retires the note that a saved one replaces, or asks the owner to. Whether it went to review."""
    correction = Candidate(note.text, note.type, note.source, supersedes=old_id, origins=note.origins)
    old = [found for found in _replaced(store, replace(correction, project=note.project)) if found.entry.id != note_id]
    if not old or old_id == note_id:
        return False
    is_whole = "\n" not in old[0].entry.snippet and not other_facts_warning(old[0].entry.snippet, note.text)
    says_more = not is_whole and old[0].entry.id not in store.ledger.history().written
    is_more_trusted = SOURCES.index(old[0].entry.source) < SOURCES.index(note.source)
    is_wider = note.project and not old[0].entry.project
    if says_more or is_wider or is_more_trusted or any(is_belief(found.path) for found in old):
        reason = f"a conversation says that it replaces {old[0].path}, line {old[0].entry.start_line}"
        review.enqueue(store, correction, reason, author)
        return True
    retire(store, old, note_id, author)
    return False


def _with_always_kept(store: Store, batch: TurnBatch, found: list[Proposal]) -> Iterator[Proposal]:
    yield from found
    topics = store.settings.always_remember
    covered = {number for note in found if note.is_borne_out and topic_in(note.text, topics) for number in note.turns}
    for number in batch.new if topics else ():
        for sentence in sentences(batch.text(number)) if batch.role(number) == "user" and number not in covered else ():
            if topic_in(sentence, topics) and not sentence.rstrip().endswith(("?", "？")):
                yield Proposal(f"User: {sentence.strip()}", "fact", [number])


def turns_to_redo(store: Store, without_model: Collection[str | None]) -> tuple[list[str], list[Located]]:
    """With their notes. A turn stays as it is if its note was asked for, or has been touched since."""
    turns = store.journal.turns()
    ids = [
        key
        for key, session in turns.sessions.items()
        if (by := turns.marks.get(key)) in (IMPORTED, OLD_RULES) or (by == RULES and session not in without_model)
    ]
    origins = _origins(store, set(ids))
    untouched = _untouched(store, origins)
    settled = {origins[key] for key in origins.keys() - {note.entry.id for note in untouched}}
    return [key for key in ids if key not in settled], [
        one for one in untouched if origins[one.entry.id] not in settled
    ]


def _withdraw_old_notes(store: Store, turn_ids: Collection[str]) -> None:
    """Just before the new notes are saved, so that a turn is never long without any."""
    marks = store.journal.turns().marks
    reopened = {key for key in turn_ids if marks.get(key) == REOPENED}
    if notes := reopened and _untouched(store, _origins(store, reopened)):
        store.ledger.add(store.author(None).record("withdrawn", entries=[note.entry.id for note in notes]))


def _origins(store: Store, turn_ids: set[str]) -> dict[str, str]:
    """By the id of each note that was taken from one of these turns, that turn."""
    history = store.ledger.history()
    notes = ((key, history.origins(key)[:1]) for key in history.written if key not in history.withdrawn)
    return {key: origins[0] for key, origins in notes if origins and origins[0] in turn_ids}


def _requests(store: Store, turn_ids: Collection[str]) -> set[str]:
    """The turns in which the user asks to keep something, in the conversations of these."""
    sessions, found = store.journal.turns().sessions, set[str]()
    for records in store.journal.conversations({sessions[key] for key in turn_ids}).values():
        whole = TurnBatch(records, list(range(len(records))), [])
        notes = _with_always_kept(store, whole, rules_reply(whole).notes)
        found.update(records[number]["id"] for note in notes for number in note.turns)
    return found


def _untouched(store: Store, origins: dict[str, str]) -> list[Located]:
    """Of these notes with their turns, those that nobody has asked for, edited, promoted, corrected or deleted."""
    history, requests = store.ledger.history(), _requests(store, origins.values())
    promoted = {origin for record in history.promotions() for origin in record.get("origins", ())}
    return [
        note
        for note in store.reader.with_ids([key for key, turn in origins.items() if turn not in requests])
        if not (note.is_retired or is_belief(note.path) or note.entry.id in promoted)
        and history.written[note.entry.id].get("hash") == fingerprint(note.entry.body)
    ]


def _save_account(store: Store, account: Account, project: str | None, author: Author) -> None:
    """Each day of a conversation has one. One in doubt is dropped, since it would be stale by the time of a review."""
    text, day = str(account), author.time.date()
    candidate = Candidate(text, "log", "agent", automatic=True, project=project)
    if Redactor.is_withheld(text) or judge(store, candidate, day=day).status != "saved":
        return
    old = account_link(store, author.session, day)
    old = None if old and _went_with_turns(store, old) else old
    found = old and account_entry(store, old)
    if old and not (found and fingerprint(found[1].body) == old.get("hash")):  # The owner has had their say.
        return
    key, path = (found[1].id, found[0]) if found else (new_id(), open_log(store, day))
    line = with_project(bullet(text, key, "log", "agent"), project)
    digest = fingerprint(store.entries_of(path, [line])[0].body)
    link = author.record("saved", entry=key, hash=digest, path=path, account=True)
    with suppress(EncodingError), write_ahead(store, key, [link], [], author):
        if found:
            store.writer.rewrite(path, partial(_updated, store, path, old or {}, line))
        else:
            link["path"] = append_to_log(store, path, partial(_section, link, line, author))
        store.ledger.add(link)


def _went_with_turns(store: Store, link: Record) -> bool:
    """Then nobody has refused the account itself, and the turns that follow may have a new one."""
    turns, forgotten = store.journal.turns().sessions, store.ledger.history().forgotten
    taken = (record.get("entries", ()) for record in forgotten)
    return any(link.get("entry") in ids and not turns.keys().isdisjoint(ids) for ids in taken)


def _section(link: Record, line: str, author: Author, lines: list[str]) -> list[str]:
    above = [""] * bool(lines[-1].strip()) if any(map(str.strip, lines)) else [f"# {author.time.date()}", ""]
    # The comment keeps other notes from being appended, and a merge from joining two sections of one minute.
    return [*above, f"## {author.time:%H:%M} <!-- conversation: {link['entry']} -->", "", line]


def _updated(store: Store, path: str, old: Record, line: str, lines: list[str]) -> list[str]:
    for entry in store.entries_of(path, lines):
        if (entry.id, fingerprint(entry.body)) == (old.get("entry"), old.get("hash")):
            return [*lines[: entry.start_line - 1], line, *lines[entry.end_line :]]
    return lines
