"""state/snapshots/AGENT.md: where each agent says it stands. These files go into git, so no turn is copied there."""

import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import dropwhile
from typing import Any

from memsvc.api.results import Snapshot
from memsvc.core.tasks.reading import open_names
from memsvc.core.tasks.storable import file_stem, storable_line, storable_lines
from memsvc.core.transcripts.turns import Turn
from memsvc.errors import StorageError
from memsvc.store.workspace.bullets import inline, unescaped
from memsvc.store.workspace.entries import fingerprint
from memsvc.store.workspace.files import Files
from memsvc.store.workspace.project_names import ProjectNames
from memsvc.store.workspace.records import FORMAT, Author
from memsvc.text.encoding import with_plain_spaces
from memsvc.text.terms import content_terms

DEFAULT_AGENT = "default"
FIELDS = ("task", "action", "result", "next")
_LINE = re.compile(r"[-*+] \**(updated|task|action|result|next|question)\**[:：]\**(.*)", re.I)
_COPIED = re.compile(r"[-*+] \**\w+ \(from the conversation\)\**[:：]")
_VERSION = re.compile(r"<!-- memsvc snapshot (\d{1,6}) -->")


def snapshot_path(agent: str | None, project: str | None = None) -> str:
    place = f"@{file_stem(project.rpartition('/')[2])[:40]}-{fingerprint(project)}" if project else ""
    return f"state/snapshots/{file_stem(agent or DEFAULT_AGENT)}{place}.md"


def _kept_at(files: Files, author: Author) -> str:
    """A project that has had several names goes on with the latest of their snapshots."""
    names = ProjectNames(files.settings).all_of(author.project) if author.project else [None]
    paths = [snapshot_path(author.agent, name) for name in names]
    return max(paths, key=lambda path: _parsed(author.agent, files.lines_of(path)).time or "")


def read_snapshot(files: Files, author: Author) -> Snapshot:
    """The one of the author's project. What the agent has said since without naming a project holds everywhere."""
    general = _parsed(author.agent, files.lines_of(snapshot_path(author.agent)))
    if not author.project:
        return general
    own = _parsed(author.agent, files.lines_of(_kept_at(files, author)))
    return general if snapshot_lines(general) and (general.time or "") > (own.time or "") else own


def record_snapshot(files: Files, author: Author, questions: Sequence[str] | None, **texts: str | None) -> Snapshot:
    """From a caller's arguments. With none, it only reads."""
    given: dict[str, Any] = {
        key: "" if text == "" else storable_line(files.settings, key, text)
        for key, text in texts.items()
        if text is not None
    }
    if questions is not None:
        given["questions"] = storable_lines(files.settings, "questions", questions, 20)
    return write_snapshot(files, author, **given) if given else read_snapshot(files, author)


def write_snapshot(files: Files, author: Author, **given: Any) -> Snapshot:
    """Fields that are not given stay, unless the task is another one."""
    given = {key: value or ([] if key == "questions" else None) for key, value in given.items()}

    def edit(lines: list[str]) -> list[str]:
        old = _parsed(author.agent, lines)
        if old.task and given.get("task", old.task) != old.task:
            old = Snapshot(old.agent)
        new = replace(old, **given)
        return _lines(new, author) + ([] if "next" in given else [line for line in _seen_mark(new) if line in lines])

    files.writer.rewrite(_kept_at(files, author), edit)
    return read_snapshot(files, author)


def expire_next_step(files: Files, author: Author, turns: Sequence[Turn]) -> None:
    """Work that is known to have come after the next step was set clears it, unless it is the step of an open plan."""

    def edit(lines: list[str]) -> list[str]:
        old = _parsed(author.agent, lines)
        unseen = [line for line in _seen_mark(old) if line not in lines]
        if old.next and _is_work(_since(old.time, turns) if unseen else turns) and old.task not in open_names(files):
            return _lines(replace(old, next=None), author)
        return lines + unseen

    if _parsed(author.agent, files.lines_of(path := _kept_at(files, author))).next:
        files.writer.rewrite(path, edit)


def remove_copied_turns(files: Files) -> None:
    """Migrates snapshots from before 0.3, when a flush filled them with the words of its turns."""
    for path in map(files.layout.relative, files.layout.absolute("state/snapshots").glob("*.md")):
        with suppress(StorageError):  # Such lines are never read, and the next start tries again.
            if any(map(_COPIED.match, files.lines_of(path))):
                files.writer.rewrite(path, lambda lines: [line for line in lines if not _COPIED.match(line)])


def _seen_mark(snapshot: Snapshot) -> list[str]:
    """Says that a flush has seen this next step, so that the turns of later flushes came after it."""
    return [f"<!-- next step flushed {zlib.crc32(snapshot.next.encode()):08x} -->"] if snapshot.next else []


def _since(time: str | None, turns: Sequence[Turn]) -> list[Turn]:
    try:
        moment = datetime.fromisoformat(time or "").timestamp() + 1
    except (ValueError, OverflowError):  # A person may have written anything there.
        return []
    return [turn for turn in turns if turn.time and turn.time.timestamp() >= moment]


def _is_work(turns: Sequence[Turn]) -> bool:
    """Whether the user spoke and got a reply, other than in a mere greeting or thanks."""
    after = list(dropwhile(lambda turn: turn.role != "user", turns))
    has_substance = (
        turn.role == "tool_call" or (turn.role == "user" and len(content_terms(turn.text)) > 1) for turn in after
    )
    return any(has_substance) and any(turn.role == "assistant" for turn in after)


def _parsed(agent: str | None, lines: list[str]) -> Snapshot:
    if lines and (version := _VERSION.match(lines[0])) and int(version[1]) > FORMAT:
        raise StorageError(f"{snapshot_path(agent)} was written by a newer memsvc; upgrade this one")
    values: dict[str, Any] = {"questions": []}
    matches = list(filter(None, map(_LINE.match, map(with_plain_spaces, lines))))
    # A merge may leave a field from each machine. The last one counts, so the later snapshot is read last.
    times = [match[2].strip() for match in matches if match[1].lower() == "updated"]
    for match in matches[::-1] if times[:1] > times[-1:] else matches:
        key = {"updated": "time", "question": "questions"}.get(match[1].lower(), match[1].lower())
        if text := unescaped(match[2].strip()):
            values[key] = [*values[key], text] if key == "questions" else text
    return Snapshot(agent or DEFAULT_AGENT, **values)


def snapshot_lines(snapshot: Snapshot) -> list[str]:
    pairs = [*((key, getattr(snapshot, key)) for key in FIELDS), *(("questions", text) for text in snapshot.questions)]
    return [f"- {key.removesuffix('s').title()}: {inline(text)}" for key, text in pairs if text]


def _lines(snapshot: Snapshot, author: Author) -> list[str]:
    head = [f"<!-- memsvc snapshot {FORMAT} -->", f"# Snapshot of {inline(snapshot.agent)}", ""]
    return [*head, f"- Updated: {author.time.isoformat(timespec='seconds')}", *snapshot_lines(snapshot)]
