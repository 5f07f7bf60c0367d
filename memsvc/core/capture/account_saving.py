"""Putting a conversation's account through the gate and into the log. Each day of a conversation has its own."""

from contextlib import suppress
from functools import partial

from memsvc.core.capture.turn_records import Redactor
from memsvc.core.notes.gate import Candidate, judge
from memsvc.store.store import Store
from memsvc.store.workspace.accounts import Account, account_entry, account_link
from memsvc.store.workspace.annotations import with_project
from memsvc.store.workspace.bullets import bullet
from memsvc.store.workspace.entries import fingerprint
from memsvc.store.workspace.logs import append_to_log, open_log
from memsvc.store.workspace.records import Author, Record, new_id
from memsvc.store.workspace.writer import EncodingError
from memsvc.store.write_ahead import write_ahead


def save_account(store: Store, account: Account, project: str | None, author: Author) -> None:
    """Call it inside `Store.editing`. One in doubt is dropped, since it would be stale by the time of a review."""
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
