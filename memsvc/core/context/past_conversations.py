"""Past conversations for a reader: the list of them, and a conversation or a part of the journal as text."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime
from functools import cache
from itertools import groupby, islice

from memsvc.api.results import Conversation, Conversations, Excerpt, FileChange, Spoken, Talk
from memsvc.core.context.display import CONVERSATION, PAGE_CHARS, conversation_path, shown
from memsvc.core.search.query import Filters
from memsvc.errors import InputError, NotFoundError
from memsvc.store.store import Store
from memsvc.store.workspace.conversations import Span, records_of, spans, summary, turns_in
from memsvc.store.workspace.files import Files
from memsvc.store.workspace.journal import TURN_KINDS, turn_text
from memsvc.store.workspace.journal_entries import Role
from memsvc.store.workspace.layout import is_journal, read_excerpt
from memsvc.store.workspace.project_names import ProjectNames
from memsvc.store.workspace.records import Record, from_line
from memsvc.store.workspace.steps import Step, steps_of
from memsvc.text.budget import start_of
from memsvc.text.privacy import PRIVATE
from memsvc.text.secrets import masked_answer, masked_slice

_CALL_TOKENS, _LISTED_FILES = 28, 30
_PART_CHARS = PAGE_CHARS // 3  # A longer turn takes several numbers, so that pages reach all of it.


def list_conversations(
    files: Files, project: str | None, since: datetime | None, until: datetime | None, file: str | None, limit: int
) -> Conversations:
    days, names = Filters.of(files.settings, since, until, None, None, None, None), ProjectNames(files.settings)
    file = file and file.replace("\\", "/").removeprefix("./")
    present = cache(lambda name: f"/{names.present(name)}".casefold())
    names_file = cache(lambda path: any(turns_in(files, path, (file or "").rpartition("/")[2])))

    def is_wanted(span: Span) -> bool:
        start, end = (files.settings.local(datetime.fromtimestamp(at).astimezone()) for at in (span.start, span.end))
        is_in_time = end.date() >= (days.since or date.min) and start.date() <= (days.until or date.max)
        is_in_project = not project or (span.project and present(span.project).endswith(present(project)))
        return bool(is_in_time and is_in_project and (not file or any(map(names_file, span.paths))))

    def found() -> Iterator[Conversation]:
        for span in filter(is_wanted, spans(files)):
            if records := records_of(files, span):
                one = summary(files, span, records)
                if not file or (changes := list(_changes(one, steps_of(records), file))):
                    yield replace(one, changes=changes) if file else one

    items = list(islice(found(), limit + 1))
    return Conversations(items[:limit], more=len(items) > limit)


def _changes(conversation: Conversation, steps: Sequence[Step], file: str) -> Iterator[FileChange]:
    starts = [at for at, step in enumerate(steps) if not at or step.record.get("role") == "user"]
    line, folder = 2, conversation.folder  # The heading is the first.
    for start, stop in zip(starts, [*starts[1:], len(steps)], strict=True):
        exchange = steps[start:stop]
        changed = (path for step in exchange for path in step.changed_files(folder))
        if any(f"/{folder}/{path}".replace("\\", "/").endswith(f"/{file}") for path in changed):
            said = {step.record.get("role"): turn_text(step.record) for step in exchange}
            yield FileChange(line, exchange[0].record["time"], said.get("user", ""), said.get("assistant", ""))
        line += sum(len(_part_starts(step)) for step in exchange)


def whole_conversation(files: Files, session: str) -> Talk:
    """Every turn in full, and a line for each tool call."""
    span = next((span for span in spans(files) if span.id == session), None)
    if not span or not (records := records_of(files, span)):
        raise NotFoundError("no such conversation is kept; it may have been forgotten")
    about, turns, before = summary(files, span, records), [], ""
    for step in steps_of(records):
        record, text = step.record, turn_text(step.record)
        if record["kind"] == "turn":
            turns.append(Spoken(record["id"], record.get("role", "user"), masked_answer(before, text)))
            before = text
        else:
            outcome = f" ({step.outcome})" if step.outcome else ""
            turns.append(Spoken(record["id"], "tool", _folded(step, text, about.folder) + outcome))
    return Talk(about, turns)


def read(files: Store, path: str, start: int, lines: int | None, readable: bool) -> Excerpt:
    if path.startswith(CONVERSATION) and not path.endswith(".md"):
        return _page(path, _conversation_parts(files, path.removeprefix(CONVERSATION)), start, lines)
    if "/" not in path and "." not in path and files.reader.with_ids([path]):
        return _passage(files, path)
    excerpt = read_excerpt(files.layout, path, start, lines)
    if not (readable and is_journal(excerpt.path)):
        return excerpt
    parts = _journal_parts(files, written := files.lines_of(excerpt.path), range(len(written))[start - 1 :][:lines])
    return _page(excerpt.path, parts, start, lines)


def _passage(store: Store, entry_id: str) -> Excerpt:
    """The passage or exchange that an entry belongs to, as far as its file holds it. Tool traffic comes alone."""
    path = store.reader.named(entry_id, "path").path
    with store.reader.reading() as now:
        table, position = now.table, now.with_ids([entry_id])[0][0]
        positions = list(range(*table.passage_bounds[table.passage[position] :][:2]))
        if is_journal(path) and table.role[position] not in (Role.CALL, Role.RESULT):
            exchanges = now.exchanges
            rows = exchanges.rows(exchanges.exchange[exchanges.position == position][0])
            positions = exchanges.position[rows].tolist()
        entries = [one.entry for one in now.located(positions) if one.path == path]
    start, lines = entries[0].start_line, entries[-1].end_line - entries[0].start_line + 1
    if not is_journal(path):
        return read_excerpt(store.layout, path, start, lines)
    written = store.lines_of(path)
    wanted = [entry.start_line - 1 for entry in entries if entry.start_line <= len(written)]
    return _page(path, _journal_parts(store, written, wanted), start, lines)


def _page(path: str, parts: Sequence[str], start: int, lines: int | None) -> Excerpt:
    kept: list[str] = []
    room = PAGE_CHARS
    for part in parts[start - 1 :][:lines]:
        if (room := room - len(part) - 1) < 0 and any(kept):
            break
        kept.append(part)
    text = "\n".join(filter(None, kept))[:PAGE_CHARS] or "[These lines hold no turns]" * bool(kept)
    return Excerpt(path, text, start, start + len(kept) - 1, len(parts))


def _conversation_parts(files: Files, name: str) -> list[str]:
    found = [span for span in spans(files) if span.id.startswith(name)]
    found = [span for span in found if span.id == name] or found
    if len(found) > 1:
        raise InputError("path", f"it may be {' or '.join(CONVERSATION + span.id for span in found[:5])}; give more")
    if not found or not (records := records_of(files, found[0])):
        raise NotFoundError(f"path: {CONVERSATION}{name[:200]} does not exist; give one that a search or a list named")
    one, steps = summary(files, found[0], records), steps_of(records)
    facts = (f"{one.start[:16]} to {one.end[:16]}".replace("T", " "), one.host, one.project, one.branch, one.title)
    changed = ", ".join(one.files[:_LISTED_FILES]) + " and more" * (len(one.files) > _LISTED_FILES)
    heading = f"Conversation {one.id}: {', '.join(filter(None, facts))}" + f"\nChanged: {changed}" * bool(changed)
    return [shown(heading, "agent"), *(part for parts in _texts(files, steps, one.folder) for part in parts)]


def _journal_parts(files: Files, written: Sequence[str], wanted: Sequence[int]) -> list[str]:
    """One for each line of the file. Tool traffic is whole if nothing else is asked for."""
    parts, records = [""] * len(written), ((at, from_line(written[at])) for at in wanted)
    turns = [(at, record) for at, record in records if record and record["kind"] in TURN_KINDS]
    is_folded = any(record["kind"] == "turn" for _, record in turns)
    for session, group in groupby(turns, lambda turn: turn[1].get("session")):
        places, own = zip(*group, strict=True)
        steps = steps_of(own) if is_folded else list(map(Step, own))
        place_of = dict(zip(map(id, own), places, strict=True))
        for step, texts in zip(steps, _texts(files, steps, own[0].get("folder"), is_folded=is_folded), strict=True):
            parts[place_of[id(step.record)]] = "\n".join(texts[:2]) + " [The conversation has the rest]" * (
                len(texts) > 2
            )
        parts[places[0]] = f"In {conversation_path(session)}:\n" * bool(session) + parts[places[0]]
    return parts


def _texts(files: Files, steps: Sequence[Step], folder: str | None, *, is_folded: bool = True) -> Iterator[list[str]]:
    """Only a speaker stands at the margin, so that no text can pass for another turn."""
    before, rewound = "", files.ledger.history().rewound
    for step in steps:
        record, text = step.record, turn_text(step.record)
        mark = "REWOUND " * (record["id"] in rewound)
        if record["kind"] == "turn":
            text, before = masked_answer(before, text), text
            head = f"{record['time'][11:16]} {mark}{record.get('role')} [id {record['id']}]: "
            starts = _part_starts(step)
            parts = [_quoted(masked_slice(text, at, at + _PART_CHARS), record).replace("\n", "\n  ") for at in starts]
            yield [head + (parts[0] or PRIVATE * ("private" in record)), *(f"  {part}" for part in parts[1:])]
        else:
            text = _folded(step, text, folder) if is_folded else text
            outcome = f"{step.outcome.upper()} " if step.outcome else ""
            yield [f"> {mark}{outcome}{_quoted(text, record)} [id {record['id']}]".replace("\n", "\n  ")]


def _part_starts(step: Step) -> range:
    return range(0, len(turn_text(step.record)) or 1 if step.record["kind"] == "turn" else 1, _PART_CHARS)


def _folded(step: Step, text: str, folder: str | None) -> str:
    if changed := step.changed_files(folder):
        return f"{step.record['name']}: {', '.join(changed[:_LISTED_FILES])}"
    line = " ".join(masked_slice(text, 0, 16 * _CALL_TOKENS).split())
    return start_of(line.replace(f"{folder}/", "") if folder else line, _CALL_TOKENS)


def _quoted(text: str, record: Record) -> str:
    return shown(text, record.get("source", "tool"))
