"""One block for a waking agent. It is read from the files, so it needs neither the index nor a model."""

import hashlib
import math
import re
from contextlib import suppress
from dataclasses import replace
from datetime import date
from itertools import groupby, islice
from typing import Literal

from memsvc.api.results import Bootstrap, Preview, Reference
from memsvc.core.context.display import project_label, shown
from memsvc.core.context.held import Held, bare
from memsvc.core.context.packing import Item, Section, pack
from memsvc.core.context.plan_sections import PLAN_RULES, current_task, history_sections, plan_section
from memsvc.core.context.waking import Waking
from memsvc.core.context.worth import is_blank, is_rule, routine_ids, worths
from memsvc.core.notes.safety import without_hidden_characters
from memsvc.core.search.corrections import remark_on_repeat
from memsvc.core.tasks.locks import Locks, progress_of
from memsvc.core.tasks.reading import open_names
from memsvc.core.tasks.snapshots import read_snapshot, snapshot_lines, snapshot_path
from memsvc.errors import StorageError
from memsvc.store.recalls import Recalls
from memsvc.store.workspace.annotations import PINNED
from memsvc.store.workspace.entries import Entry, fingerprint
from memsvc.store.workspace.files import Files
from memsvc.store.workspace.layout import BELIEF_FILES, OVERFLOW
from memsvc.store.workspace.logs import log_and_part
from memsvc.store.workspace.project_names import ProjectNames, holds_in
from memsvc.store.workspace.records import Author
from memsvc.text.budget import count_tokens
from memsvc.text.dates import AmbiguousDateError, find_date
from memsvc.text.forgotten import is_all_forgotten
from memsvc.text.secrets import mask_secrets

# A host that puts the text in its system prompt asks again now and then, which is a refresh.
Occasion = Literal["start", "resume", "compact", "refresh", "subagent"]

# Claude Code takes 10,000 characters, and Codex about 2,500 tokens, which it may count as four bytes each.
_START_TOKENS, _START_BYTES = 2200, 9_600
_SUBAGENT_TOKENS = 600
_LOG_LINES = 12
_LOGS = 4
_NO_NONCE = "000000"
# A title such as "Memory" says nothing of the lines under it.
_FILE_TITLE = re.compile(
    r"^(?:(?:long-term )?memory|(?:长期)?记忆|(?:MEMORY|USER|AGENTS)\.md[^>]*?)(?: > |$)", re.IGNORECASE
)


def bootstrap(
    files: Files,
    author: Author,
    max_tokens: int,
    task: str | None,
    plan_mode: bool,
    agents_md: bool,
    beliefs: bool = True,
    occasion: Occasion | None = None,
) -> Bootstrap:
    """With no `occasion`, a conversation that has turns already is taken to have been compacted."""
    waking, held = Waking(files, author), Held(files, author)
    occasion = occasion or ("compact" if waking.own else "start")
    if occasion != "resume":
        held.start_over(is_compacted=occasion == "compact")
    until = math.inf if occasion in ("compact", "resume") else held.compacted if occasion == "refresh" else 0
    read = _Reading(files, author.project)
    plan = current_task(files, author, task, read.problems)
    others = [f"- {name}" for name in open_names(files, author.project) if not plan or name != plan.name]
    believed = read.by_worth(*reversed(BELIEF_FILES), OVERFLOW) if beliefs else []
    contracts = [item for item, _ in _items(read.entries(*files.layout.notes_under("contracts")))]
    pinned = [item for item, entry in believed if entry.importance == PINNED]
    unpinned = [item for item, entry in believed if entry.importance != PINNED]
    instructions = [item for item, _ in read.by_worth("AGENTS.md")] if agents_md else []
    sections = [
        Section("Contracts", contracts, 0.6, "memory_get contracts/"),
        Section("Pinned", pinned, 0.4, "memory_get MEMORY.md"),
        *([waking.so_far(max_tokens, until)] if until else []),
        read.snapshot(author, waking if until else None),
        *([plan_section(plan, whole=True)] if plan else []),
        read.locks(),
        *([PLAN_RULES] if plan_mode else []),
        *(history_sections(plan) if plan else []),
        Section("Beliefs", unpinned, 0.3, "memory_get MEMORY.md, or memory_search", lists_groups=True),
        Section("AGENTS.md", instructions, 0.15, "read that file"),
        *([] if until or occasion == "subagent" else [waking.earlier(max_tokens)]),
        Section("Other open tasks", [Item(line) for line in others], 0.03, "memsvc task show"),
        read.logs(),
    ]
    unread = Section("Not readable", [Item(f"- {text}") for text in dict.fromkeys(read.problems)], 0.1, "memsvc status")
    packed = pack([unread, *sections], max_tokens, f"Saved memory. Nonce: {_NO_NONCE}.")
    # Only a reader of the text can know the nonce, and it changes only with the text, so that a prompt cache holds.
    nonce = hashlib.blake2b(ascii((files.layout.root, packed.text)).encode(), digest_size=3).hexdigest()
    text = packed.text.replace(_NO_NONCE, nonce, 1)
    if author.session:
        held.add([*read.notes(), *(("", quote) for quote in waking.quoted)], text)
    return Bootstrap(text, count_tokens(text), packed.omitted, author.time.isoformat(timespec="minutes"), nonce)


def start_up_text(files: Files, author: Author, agents_md: bool, beliefs: bool, occasion: Occasion | None) -> str:
    """As a hook gives it. It is masked here, since a hook does not pass the operations' exit."""
    budget = _SUBAGENT_TOKENS if occasion == "subagent" else _START_TOKENS
    while True:
        text = mask_secrets(bootstrap(files, author, budget, None, False, agents_md, beliefs, occasion).text)
        if (size := len(text.encode("utf-8", "replace"))) <= _START_BYTES:
            return text
        budget = int(0.9 * budget * _START_BYTES / size)


def preview(files: Files, author: Author, agents_md: bool, beliefs: bool) -> Preview:
    """The start-up text, and the beliefs that do not stand in it under their own heading."""
    text = start_up_text(files, author, agents_md, beliefs, "start")
    given, group = set(), ""
    for line in text.split("\n"):
        group = bare(line) if line.startswith("### ") else "" if line.startswith("## ") else group
        given.add((group, bare(line)))
    read, left_out = _Reading(files, author.project), []
    for path in (*BELIEF_FILES, OVERFLOW) if beliefs else ():
        for item, entry in _items(read.entries(path), not author.project):
            if any((bare(item.group), bare(line)) not in given for line in mask_secrets(item.text).split("\n")):
                left_out.append(Reference(entry.id, path, entry.start_line, entry.masked()))
    return Preview(text, count_tokens(text), left_out)


def _items(entries: list[Entry], is_labelled: bool = True) -> list[tuple[Item, Entry]]:
    """A subject line such as `**Otto**` goes into the group of the lines below it, so that they never lose it."""
    subjects = [set(entry.context.split(" > ")) - {""} for entry in entries]
    items, lead = [], ""
    for order, entry in enumerate(entries):
        group = _FILE_TITLE.sub("", entry.heading)
        if is_all_forgotten(nearest := entry.context.rpartition(" > ")[2]):  # Its line is no entry.
            lead = nearest
        if entry.snippet.startswith("#"):  # A heading with nothing under it.
            group, entry = group.rpartition(" > ")[0], replace(entry, snippet=f"- {entry.body}")
        if lead in subjects[order] and lead not in group:
            titles, bar, header = f" > {group}".partition(" > |")
            group = f"{titles.rstrip(' >')} > {lead}{bar}{header}".removeprefix(" > ")
        last = entry.body.rpartition("\n")[2]
        if order + 1 < len(entries) and last in subjects[order + 1] - subjects[order]:
            lead = last
            if lead == entry.body and not is_rule(entry) and entry.importance != PINNED:
                continue
        if not is_blank(entry):
            text = shown(entry.masked(without_hidden_characters(entry.snippet)), entry.source)
            label = f"{chr(10) if entry.is_code else ' '}({project_label(entry.project)})" if entry.project else ""
            items.append((Item(text + label * is_labelled, order, group), entry))
    return items


class _Reading:
    """The files of one bootstrap, each read once. One that cannot be read is named, and stops nothing else."""

    def __init__(self, files: Files, project: str | None) -> None:
        self._files = files
        self._project = project
        self._scopes = ProjectNames(files.settings).scopes(project)
        self._entries: dict[str, list[Entry]] = {}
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
        return [entry for path in paths for entry in self._entries[path] if holds_in(entry.project, self._scopes)]

    def notes(self) -> list[tuple[str, str]]:
        return [(entry.id, entry.snippet) for entry in self.entries(*self._entries)]

    def snapshot(self, author: Author, continued: Waking | None) -> Section:
        lines = []
        try:
            snapshot = read_snapshot(self._files, author)
            lines = [] if continued and continued.may_be_anothers(snapshot.time) else snapshot_lines(snapshot)
            lines += [f"- Updated: {snapshot.time}"] if lines and snapshot.time else []
        except StorageError as error:
            self.problems.append(str(error))
        return Section(
            "Snapshot", [Item(line) for line in lines], 0.15, f"read {snapshot_path(author.agent, author.project)}"
        )

    def locks(self) -> Section:
        locks = []
        try:
            locks = Locks(self._files).all().locks
        except StorageError as error:
            self.problems.append(str(error))
        advice = {"interrupted": "; it may be half done, and needs an explicit retry or release"}
        items = [
            Item(f"- {lock.name}: {progress_of(lock)}{advice.get(lock.state, '')}")
            for lock in reversed(locks)
            if lock.state != "done"
        ]
        return Section("Open locks", items, 0.1, "memsvc locks")

    def by_worth(self, *paths: str) -> list[tuple[Item, Entry]]:
        items = _items(self.entries(*paths), not self._project)
        if not items:
            return []
        recalls = {key: tally.times for key, tally in Recalls(self._files.state).tallies().items()}
        written = self._files.ledger.history().written
        added = {line.id: date.fromtimestamp(line.added) for line in self._files.trace.lines if line.added}
        added |= {
            one.id: day for _, one in items if one.id in written and (day := find_date(written[one.id]["time"][:10]))
        }
        worth = worths([entry for _, entry in items], recalls, added, self._files.settings.local().date())
        return [items[number] for number in sorted(range(len(items)), key=lambda number: -worth[number])]

    def logs(self) -> Section:
        history = self._files.ledger.history()
        beliefs = self.entries(*BELIEF_FILES, OVERFLOW)
        intact = {one.id for one in beliefs if history.written.get(one.id, {}).get("hash") == fingerprint(one.body)}
        edits = self._files.trace.edits()
        retired = history.all_retired(intact | {edit.old.id for edit in edits if edit.verdict == "same"})
        believed = {origin for key in intact for origin in history.origins(key)}
        dated = []
        for path in self._files.layout.notes_under("memory"):
            with suppress(AmbiguousDateError):
                dated += [(day, path)] if (day := find_date(path, self._files.settings.date_order)) else []
        entries: list[Entry] = []
        dated.sort(key=lambda one: (one[0], log_and_part(one[1])), reverse=True)
        logs = islice(groupby((path for _, path in dated), lambda path: log_and_part(path)[0]), _LOGS)
        for path in (path for _, parts in logs for path in parts):
            if len(entries) < _LOG_LINES:
                gone = (
                    believed
                    | set(history.accounts)
                    | {one.id for one in self.entries(path) if one.id in retired and history.hides(path, one.id)}
                )
                entries[:0] = [entry for entry in self.entries(path) if entry.importance and entry.id not in gone]
                routine = routine_ids(self.entries(*(name for _, name in dated if name in self._entries)))
                entries = [entry for entry in entries if entry.id not in routine]
        remarks = {entry: remark_on_repeat(entry, edits, history) for entry in entries[-_LOG_LINES:]}
        entries = [
            replace(entry, snippet=f"{entry.snippet} [{remark.text}]") if remark else entry
            for entry, remark in remarks.items()
            if not (remark and remark.is_outdated)
        ]
        items = [
            replace(item, group=f"{entry.day} {entry.context}".strip())
            for item, entry in _items(entries, not self._project)
        ]
        return Section("Newest log lines", items[::-1], 0.1, "memory_search")
