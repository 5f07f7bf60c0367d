"""One block for a waking agent. It is read from the files, so it needs neither the index nor a model."""

import re
import secrets
from contextlib import suppress
from dataclasses import replace
from typing import Any

from memsvc.api.results import Bootstrap
from memsvc.core.context.display import shown
from memsvc.core.context.packing import Item, Section, pack
from memsvc.core.context.plan_sections import PLAN_RULES, current_task, history_sections, plan_section
from memsvc.core.tasks.locks import Locks
from memsvc.core.tasks.reading import open_names
from memsvc.core.tasks.snapshots import read_snapshot, snapshot_lines, snapshot_path
from memsvc.errors import StorageError
from memsvc.store.workspace.entries import Entry, fingerprint
from memsvc.store.workspace.files import Files
from memsvc.store.workspace.layout import BELIEF_FILES, OVERFLOW
from memsvc.text.budget import count_tokens
from memsvc.text.dates import AmbiguousDateError, find_date
from memsvc.text.phrases import without_speaker

_NEWEST_BELIEFS = 5
_LOG_LINES = 12
_LOG_FILES = 4
# The first heading of a file of beliefs only says that it is one.
_FILE_TITLE = re.compile(
    r"^(?:(?:long-term )?memory|(?:长期)?记忆|(?:MEMORY|USER|AGENTS)\.md[^>]*?)(?: > |$)", re.IGNORECASE
)


def bootstrap(
    files: Files,
    agent: str | None,
    max_tokens: int,
    task: str | None,
    plan_mode: bool,
    agents_md: bool,
    beliefs: bool = True,
) -> Bootstrap:
    read = _Reading(files)
    plan = current_task(files, agent, task, read.problems)
    others = [f"- {name}" for name in open_names(files) if not plan or name != plan.name]
    logs = read.logs()
    sections = [
        Section(
            "Contracts", _items(read.entries(*files.layout.notes_under("contracts"))), 0.6, "memory_get contracts/"
        ),
        read.snapshot(agent),
        *([plan_section(plan, whole=True)] if plan else []),
        read.locks(),
        *([PLAN_RULES] if plan_mode else []),
        *(history_sections(plan) if plan else []),
        *([read.beliefs()] if beliefs else []),
        Section("AGENTS.md", _items(read.entries("AGENTS.md") if agents_md else []), 0.15, "read that file"),
        Section("Other open tasks", [Item(line) for line in others], 0.03, "memsvc task show"),
        logs,
    ]
    unread = Section("Not readable", [Item(f"- {text}") for text in dict.fromkeys(read.problems)], 0.1, "memsvc status")
    time, nonce = files.settings.local().isoformat(timespec="minutes"), secrets.token_hex(3)
    packed = pack([unread, *sections], max_tokens, f"Saved memory, as of {time}. Nonce: {nonce}.")
    return Bootstrap(packed.text, count_tokens(packed.text), packed.omitted, time, nonce)


def _items(entries: list[Entry]) -> list[Item]:
    return [
        Item(shown(entry.snippet, entry.source), order, _FILE_TITLE.sub("", entry.heading))
        for order, entry in enumerate(entries)
    ]


class _Reading:
    """A file that cannot be read is named, and stops nothing else."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._entries: dict[str, list[Entry]] = {}
        self._corrected: list[str] = []
        self.problems: list[str] = []

    def entries(self, *paths: str) -> list[Entry]:
        for path in paths:
            if path not in self._entries:
                self._entries[path] = []
                try:
                    if path == "AGENTS.md" or self._files.layout.covers(path):
                        self._entries[path] = self._files.entries_of(path, self._files.lines_of(path))
                except StorageError as error:
                    self.problems.append(str(error))
        return [entry for path in paths for entry in self._entries[path]]

    def snapshot(self, agent: str | None) -> Section:
        """After `logs`, since a field that a flush guessed may repeat a line that has been corrected since."""
        lines = []
        try:
            snapshot = read_snapshot(self._files, agent)
            stale: dict[str, Any] = {
                name: None
                for name in snapshot.inferred
                if isinstance(text := getattr(snapshot, name, None), str)
                and any(old in text for old in self._corrected)
            }
            lines = list(snapshot_lines(replace(snapshot, **stale)))
            lines += [f"- Updated: {snapshot.time}"] if lines and snapshot.time else []
        except StorageError as error:
            self.problems.append(str(error))
        return Section("Snapshot", [Item(line) for line in lines], 0.15, f"read {snapshot_path(agent)}")

    def locks(self) -> Section:
        locks = []
        try:
            locks = Locks(self._files).all().locks
        except StorageError as error:
            self.problems.append(str(error))
        advice = {"interrupted": "; it may be half done, and needs an explicit retry or release"}
        items = [
            Item(f"- {lock.name}: {lock.state}, begun {lock.started} by {lock.owner}{advice.get(lock.state, '')}")
            for lock in reversed(locks)
            if lock.state != "done"
        ]
        return Section("Open locks", items, 0.1, "memsvc locks")

    def beliefs(self) -> Section:
        """In the owner's order, but the newest of memsvc's lines must not be the ones that never fit."""
        entries = self.entries(*reversed(BELIEF_FILES), OVERFLOW)
        ids = {entry.id for entry in entries}
        newest = [key for key in self._files.ledger.history().written if key in ids][-_NEWEST_BELIEFS:]
        rank = {key: number for number, key in enumerate(newest, 1)}
        items = sorted(_items(entries), key=lambda item: -rank.get(entries[item.order].id, 0))
        return Section("Beliefs", items, 0.3, "memory_get MEMORY.md, or memory_search")

    def logs(self) -> Section:
        history = self._files.ledger.history()
        beliefs = self.entries(*BELIEF_FILES, OVERFLOW)
        intact = {one.id for one in beliefs if history.written.get(one.id, {}).get("hash") == fingerprint(one.body)}
        retired = history.all_retired(intact)
        said = retired | {origin for key in intact for origin in history.origins(key)}
        dated = []
        for path in self._files.layout.notes_under("memory"):
            with suppress(AmbiguousDateError):
                dated += [(day, path)] if (day := find_date(path, self._files.settings.date_order)) else []
        entries: list[Entry] = []
        for _, path in sorted(dated, reverse=True)[:_LOG_FILES]:
            if len(entries) < _LOG_LINES:
                entries[:0] = [entry for entry in self.entries(path) if entry.importance and entry.id not in said]
                self._corrected += [without_speaker(entry.body) for entry in self.entries(path) if entry.id in retired]
        newest, edits = entries[-_LOG_LINES:], self._files.trace.edits()
        # A line that merely differs from a belief stays, with its date: either of the two may be the stale one.
        entries = [entry for entry in newest if not any(edit.outdates(entry) for edit in edits)]
        self._corrected += [without_speaker(entry.body) for entry in newest if entry not in entries]
        items = [
            replace(item, group=f"{entry.day} {entry.context}".strip())
            for item, entry in zip(_items(entries), entries, strict=True)
        ]
        return Section("Newest log lines", items[::-1], 0.1, "memory_search")
