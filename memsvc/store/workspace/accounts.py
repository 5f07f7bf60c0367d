"""A conversation's account: one line that a language model writes, at the head of its section in a daily log."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from memsvc.errors import StorageError
from memsvc.store.workspace.annotations import without_annotations
from memsvc.store.workspace.blocks import find_blocks
from memsvc.store.workspace.bullets import unescaped
from memsvc.store.workspace.entries import Entry
from memsvc.store.workspace.files import Files
from memsvc.store.workspace.records import Record

_TITLED = re.compile(r"(?:[-*+] )?(?:\*\*(.+?)\*\* ?)?(.*)")


@dataclass(frozen=True)
class Account:
    title: str
    text: str  # what was done, what failed and what is left

    def __str__(self) -> str:
        return f"**{self.title}** {self.text}" if self.title else self.text


def account_link(files: Files, session: str | None, day: date | None = None) -> Record | None:
    """The ledger's record of a conversation's account of that day, or else of its last one."""
    links = (link for link in reversed(files.ledger.history().accounts.values()) if link.get("session") == session)
    of_day = (link for link in links if not day or link["time"][:10] == str(day))
    return max(of_day, key=lambda link: link["time"][:10], default=None)


def account_entry(files: Files, link: Record) -> tuple[str, Entry] | None:
    """With its file, as it stands now. None if the owner has deleted it."""
    key = files.ledger.history().last_wording(link.get("entry", ""))
    day = link["time"][:10]

    def logs() -> Iterator[str]:
        yield f"memory/{day}.md"
        yield from (path for path in files.layout.notes_under("memory") if day in path)  # its parts, and the archive

    for path in logs():
        with suppress(StorageError):
            if key in "\n".join(lines := files.lines_of(path)):
                return next(((path, entry) for entry in files.entries_of(path, lines) if entry.id == key), None)
    return None


def last_account(files: Files, session: str | None) -> Account | None:
    if not (found := (link := account_link(files, session)) and account_entry(files, link)):
        return None
    line = unescaped(" ".join(without_annotations(found[1].snippet).split()))
    match = _TITLED.match(line)
    return Account(match[1] or "", match[2]) if match else None


def with_notes(lines: list[str], key: str, bullets: list[str]) -> list[str]:
    """At the end of the section that holds the account with this id."""
    headings = [block.start for block in find_blocks(lines) if block.kind == "heading"]
    start = next((number for number, line in enumerate(lines) if key in line), len(lines))
    stop = next((number for number in headings if number > start), len(lines))
    while stop and not lines[stop - 1].strip():
        stop -= 1
    return [*lines[:stop], *bullets, *lines[stop:]]
