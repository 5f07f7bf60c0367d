"""Why an entry is there: where it came from, and every change to it."""

from memsvc.api.results import Change, Origin, Story
from memsvc.core.notes.gate import is_belief
from memsvc.core.notes.in_place import is_row
from memsvc.core.notes.pins import copies_of
from memsvc.core.notes.remember import reference
from memsvc.errors import NotFoundError
from memsvc.store.store import Store
from memsvc.store.workspace.annotations import PINNED
from memsvc.store.workspace.entries import Entry, cells_of, fingerprint, plain_id
from memsvc.store.workspace.journal import TURN_KINDS, turn_text
from memsvc.store.workspace.records import Record
from memsvc.text.forgotten import is_all_forgotten


def why(store: Store, id: str) -> Story:
    entry_id = plain_id(id)
    store.sync()
    history = store.ledger.history()
    found = next(iter(store.reader.with_ids([id])), None)
    ancestors = history.ancestors(entry_id)
    replaced = [str(record.get("entry")) for record in history.records if record.get("by") == entry_id]
    copy = next(iter(copies_of(store, found)), None) if found and not is_belief(found.path) else None
    belief = copy or found
    pinnable = {entry_id, copy.entry.id} if copy else {entry_id}
    journaled = list(store.journal.naming([*pinnable, *ancestors, *replaced]))
    words = {str(record.get("entry")): record["text"] for _, _, record in journaled if record.get("text")}
    words |= {old.entry.id: old.entry.masked(old.entry.body) for old in store.reader.with_ids(replaced)}
    own = [record for record in history.about(entry_id) if not record.get("amended")]
    is_blank = any(record["id"] == entry_id and is_all_forgotten(record.get("text", "")) for _, _, record in journaled)
    successor = None if found and not found.is_retired else _successor(store, entry_id)
    if found is None and not own and not is_blank and not successor:
        raise NotFoundError(f"id: no entry has the id {entry_id[:40]}; give one that a search returned")
    pins = [one for _, _, one in journaled if one["kind"] in ("pinned", "unpinned") and one.get("entry") in pinnable]
    changes = [_change(record, entry_id, words) for record in own]
    changes += [Change(one["time"], one["kind"], one.get("agent"), one.get("session"), "", None) for one in pins]
    changes.sort(key=lambda change: change.time or "")
    state = "forgotten" if is_blank else _state(entry_id, own, found is not None, bool(found and found.is_retired))
    if edits := [one for one in reversed(store.trace.edits()) if one.new.id == entry_id and one.old.id not in replaced]:
        changes += [Change(str(edit.day), "edited", None, None, "it replaced a line", edit.old.body) for edit in edits]
    elif found and found.entry.source == "owner" and _is_reworded(found.entry, history.written.get(entry_id)):
        changes.append(Change(None, "edited", None, None, "the owner has edited this line", words.get(entry_id)))
    turns = {record["id"]: record for _, _, record in journaled if record["kind"] in TURN_KINDS}
    places = {record["id"]: (path, line) for path, line, record in journaled}
    origins = [
        Origin(old.entry.id, old.path, old.entry.start_line, old.entry.masked(), None, None, None, None)
        for old in store.reader.with_ids(set(ancestors) - turns.keys())
    ]
    for turn_id, turn in turns.items():
        path, line = places[turn_id]
        said = (turn["time"], turn.get("role"), turn.get("session"), turn.get("message"))
        origins.append(Origin(turn_id, path, line, turn_text(turn), *said))
    return Story(
        id=id,
        state=state,
        text=found.entry.masked() if found else words.get(entry_id),
        path=found.path if found else None,
        line=found.entry.start_line if found else None,
        type=found.entry.type if found else None,
        source=found.entry.source if found else None,
        origins=origins,
        changes=changes,
        recalls=store.recalls.of(entry_id),
        successor=successor,
        columns=cells_of(found.entry.heading.rpartition(" > ")[2]) if found and is_row(found.entry) else [],
        pinned=bool(belief and is_belief(belief.path) and belief.entry.importance == PINNED),
        copy=reference(copy) if copy else None,
    )


def _successor(store: Store, entry_id: str) -> str | None:
    """What stands in its place now, after any number of corrections and edits by hand."""
    history, edited = store.ledger.history(), {edit.old.id: edit.new.id for edit in store.trace.edits()}
    latest = history.last_wording(entry_id)
    while latest in edited and not store.reader.with_ids([latest]):
        latest = history.last_wording(edited.pop(latest))
    return None if latest == entry_id else latest


def _is_reworded(entry: Entry, written: Record | None) -> bool:
    return written is not None and written.get("hash") != fingerprint(entry.body)


def _state(entry_id: str, records: list[Record], exists: bool, is_retired: bool) -> str:
    if exists and not is_retired:
        return "current"
    if any(record["kind"] == "forgotten" and entry_id in record.get("entries", ()) for record in records):
        return "forgotten"
    if any(record["kind"] == "superseded" and record.get("by") != entry_id for record in records):
        return "superseded"
    return "retired" if exists else "deleted"


def _change(record: Record, entry_id: str, words: dict[str, str]) -> Change:
    kind, subject = record["kind"], record.get("entry")
    if kind == "superseded":
        detail = f"it replaced {subject}" if record.get("by") == entry_id else f"replaced by {record.get('by')}"
    elif "path" in record:
        detail = f"to {record['path']}" + ("" if subject == entry_id else f", as {subject}")
    else:
        detail = ""
    return Change(record["time"], kind, record.get("agent"), record.get("session"), detail, words.get(str(subject)))
