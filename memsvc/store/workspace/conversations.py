"""The journal's conversations, found without the index or a model. The cache says where each one is, in no words."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from memsvc.api.results import Conversation
from memsvc.errors import StorageError
from memsvc.store.workspace.accounts import last_account
from memsvc.store.workspace.files import Files
from memsvc.store.workspace.journal import TURN_KINDS, turn_text
from memsvc.store.workspace.layout import is_settled
from memsvc.store.workspace.project_names import ProjectNames
from memsvc.store.workspace.records import Record, read_records, seconds_of
from memsvc.store.workspace.steps import steps_of
from memsvc.text.forgotten import is_all_forgotten

_FILES_PER_SAVE = 200  # so that a hook which runs out of time leaves less for the next


@dataclass
class Span:
    """Where and when a conversation stands in the journal. Times are in seconds since 1970."""

    id: str
    start: float
    end: float
    project: str | None = None
    paths: list[str] = field(default_factory=list)


def latest(files: Files, project: str | None) -> Iterator[Conversation]:
    """Those of a project, or with None those of no project. The newest is first. Each is read when reached."""
    names = {name.casefold() for name in ProjectNames(files.settings).all_of(project)} if project else {""}
    for span in spans(files):
        if (span.project or "").casefold() in names and (records := records_of(files, span)):
            yield summary(files, span, records)


def conversation(files: Files, session: str) -> Conversation | None:
    span = next((span for span in spans(files) if span.id == session), None)
    return summary(files, span, records) if span and (records := records_of(files, span)) else None


def spans(files: Files) -> list[Span]:
    """The one that ended last is first."""
    found: dict[str, Span] = {}
    for path, contents in _contents(files).items():
        for session, (start, end, project) in contents["sessions"].items():
            span = found.setdefault(session, Span(session, start, end))
            span.start, span.end, span.project = min(span.start, start), max(span.end, end), project or span.project
            span.paths.append(path)
    return sorted(found.values(), key=lambda span: span.end)[::-1]


def records_of(files: Files, span: Span) -> list[Record]:
    """Its turns and tool traffic, in order."""
    quoted = json.dumps(span.id, ensure_ascii=False)
    records = (record for path in span.paths for record in turns_in(files, path, quoted))
    return list({record["id"]: record for record in records if record.get("session") == span.id}.values())


def turns_in(files: Files, path: str, holding: str = "") -> Iterator[Record]:
    with suppress(StorageError):  # `status` names a file that cannot be read.
        lines = (line for line in files.lines_of(path) if holding in line)
        yield from (record for record in read_records(path, lines) if record["kind"] in TURN_KINDS)


def summary(files: Files, span: Span, records: Sequence[Record]) -> Conversation:
    def said(role: str) -> list[str]:
        texts = (record for record in records if record.get("role") == role and record["id"] not in rewound)
        return [text for record in texts if (text := turn_text(record).strip()) and not is_all_forgotten(text)]

    def named(name: str) -> list[str]:
        return [record[name] for record in records if record.get(name)]

    rewound = files.ledger.history().rewound
    requests, replies = said("user"), said("assistant")
    # Before turns named their folder and host, the project was a folder, and most hosts were named as the agent.
    folder = next(iter(named("folder")), span.project)
    changed = (path for step in steps_of(records) for path in step.changed_files(folder))
    account = last_account(files, span.id)
    return Conversation(
        id=span.id,
        host=next(iter(named("host") or named("agent")), None),
        project=span.project,
        folder=folder,
        branch=next(reversed(named("branch")), None),
        start=min(records, key=seconds_of)["time"],
        end=max(records, key=seconds_of)["time"],
        first_request=requests[0] if requests else "",
        last_request=requests[-1] if requests else "",
        last_reply=replies[-1] if replies else "",
        exchanges=len(requests),
        files=list(dict.fromkeys(changed)),
        title=account.title or None if account else None,
        account=account.text if account else None,
    )


def _contents(files: Files) -> dict[str, Record]:
    """For each file of the journal, in order: its stamp, and the start, end and project of each conversation in it."""
    table, paths = files.state["conversations"], list(filter(files.layout.covers, files.journal.paths()))
    known = table.all()
    stamps = {path: files.layout.stamp(path) for path in paths}
    stale = [path for path in paths if path not in known or known[path].get("stamp") != stamps[path]]
    for start in range(0, len(stale), _FILES_PER_SAVE):
        for path in stale[start : start + _FILES_PER_SAVE]:
            stamp = stamps[path]
            is_final = stamp and is_settled(stamp, time.time_ns())
            known[path] = {"stamp": stamp if is_final else "", "sessions": _sessions(files, path)}
        if stale != paths[-1:]:  # The last file is about to change again.
            with suppress(StorageError, OSError):  # A read-only workspace is read anew each time.
                table.replace({path: known[path] for path in paths if path in known})
    return {path: known[path] for path in paths}


def _sessions(files: Files, path: str) -> dict[str, tuple[float, float, str | None]]:
    found: dict[str, tuple[float, float, str | None]] = {}
    for record in turns_in(files, path):
        if (session := record.get("session")) and not is_all_forgotten(record.get("text", "")):
            at = seconds_of(record)
            start, end, project = found.get(session, (at, at, None))
            found[session] = min(start, at), max(end, at), record.get("project") or project
    return found
