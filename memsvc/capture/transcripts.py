"""A transcript file of any host to flat messages."""

import hashlib
import json
import stat
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memsvc.capture.messages import MessageReader, check_length
from memsvc.capture.transcripts_hosts import Numbered, messages_of, session_of, unknown_kinds
from memsvc.capture.turns import Turn
from memsvc.errors import InputError, NotFoundError, StorageError
from memsvc.text.encoding import UndecodableError, decode, split_lines
from memsvc.text.sizes import has_more_lines, has_more_values

MAX_BYTES = 256 * 2**20
MAX_RECORDS = 500_000
MAX_VALUES = 16_000_000
MAX_TOOL_CHARACTERS = 8000
_MAX_WARNINGS = 10


@dataclass(frozen=True)
class Transcript:
    session: str
    messages: list[dict[str, Any]]  # role, content, id, time and name, ready for JSON and for turns_of
    warnings: list[str]


def read_transcript(path: Path) -> Transcript:
    """Read a Claude Code, Codex or OpenClaw transcript, or messages as JSON or JSON Lines."""
    try:
        decoded = decode(_without_torn_character(_read(path)))
        return _parse(decoded.text, path.stem, [decoded.warning] if decoded.warning else [])
    except UndecodableError as error:
        raise InputError("transcript", f"{path}: {error}") from None
    except RecursionError:
        raise InputError("transcript", f"{path} is nested too deeply to be a conversation; check the path") from None


def transcript_of(messages: object) -> Transcript:
    """Of messages that a host hands over itself. One that is malformed costs none of the others."""
    return _parse(json.dumps({"messages": messages}), "", [])


def _read(path: Path) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # a pipe would block a hook for ever
            raise InputError("transcript", f"{path} is not a regular file; give the path of a JSON or JSONL file")
        if status.st_size > MAX_BYTES:
            raise InputError("transcript", f"{path} is larger than {MAX_BYTES // 2**20} MiB; split it between lines")
        return path.read_bytes()
    except FileNotFoundError:
        raise NotFoundError(f"there is no transcript at {path}; check the path") from None
    except OSError as error:
        raise StorageError(f"cannot read {path}: {error.strerror}; check the path and its permissions") from None


def _without_torn_character(data: bytes) -> bytes:
    """Half a character at the end, where the host is still writing, would pass for another encoding."""
    try:
        data.decode()
    except UnicodeDecodeError as error:
        if error.reason == "unexpected end of data":
            return data[: error.start]
    return data


def _parse(text: str, stem: str, warnings: list[str]) -> Transcript:
    if has_more_values(text, MAX_VALUES):
        raise InputError("transcript", f"holds more than {MAX_VALUES:,} JSON values; split the conversation")
    document = _document(text)
    if len(document["messages"]) > MAX_RECORDS if document else has_more_lines(text, MAX_RECORDS):
        raise InputError("transcript", f"holds more than {MAX_RECORDS:,} records; split the conversation")
    unit = "item" if document else "line"
    values, problems = (list(enumerate(document["messages"], 1)), []) if document else _lines(text)
    records: Numbered = [(number, value) for number, value in values if isinstance(value, dict)]
    problems += [(number, "it is not a JSON object") for number, value in values if not isinstance(value, dict)]

    reader = MessageReader()
    turns: list[Turn] = []
    for number, message in messages_of(records):
        try:
            turns += reader.turns(message)
        except InputError as error:
            problems.append((number, f"{error.field} {error.problem}"))
        check_length("transcript", len(turns))

    warnings += [f"{unit} {number} was skipped: {problem}" for number, problem in sorted(problems)[:_MAX_WARNINGS]]
    if len(problems) > _MAX_WARNINGS:
        warnings.append(f"{len(problems) - _MAX_WARNINGS:,} more {unit}s were skipped")
    if unknown := unknown_kinds(records):
        kinds = ", ".join(f"{kind[:60]!a} ({count:,})" for kind, count in unknown.most_common(5))
        warnings.append(f"records of an unknown kind hold text that was not read: {kinds}; update memsvc")
    if not turns and text.strip():
        warnings.append("no turns were found; give a JSON list of messages, or update memsvc if a host wrote this file")
    named = [document.get(key) for key in ("session", "session_id", "sessionId")]
    session = next((name for name in named if isinstance(name, str) and name.strip()), session_of(records) or stem)
    return Transcript(session.encode(errors="replace").decode(), _flat(turns), warnings)


def _document(text: str) -> dict[str, Any]:
    """The file as one object with a list of messages; empty if it is to be read by lines."""
    try:
        whole = json.loads(text)
    except ValueError:
        return {}
    if isinstance(whole, list):
        return {"messages": whole}
    return whole if isinstance(whole, dict) and isinstance(whole.get("messages"), list) else {}


def _lines(text: str) -> tuple[list[tuple[int, Any]], list[tuple[int, str]]]:
    values, problems = [], []
    lines = split_lines(text)
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            values.append((number, json.loads(line)))
        except ValueError:
            still_being_written = number == len(lines) and not text.endswith(("\n", "\r"))
            if not still_being_written:
                problems.append((number, "it is not valid JSON"))
    return values, problems


def _flat(turns: list[Turn]) -> list[dict[str, Any]]:
    occurrences: Counter[str] = Counter()
    messages = []
    for turn in turns:
        # From the words and not the line number, so that a file written afresh does not reuse an id for new words.
        id_ = turn.id or hashlib.sha256(f"{turn.sent_as or turn.role}\n{turn.text}".encode()).hexdigest()[:16]
        occurrences[id_] += 1
        messages.append(
            {
                "role": turn.role,
                "content": _cut(turn.text) if turn.role in ("tool_call", "tool_result") else turn.text,
                "id": id_ if occurrences[id_] == 1 else f"{id_}~{occurrences[id_]}",
                "time": turn.time.isoformat() if turn.time else None,
                "name": turn.name,
            }
            | ({"sent_as": turn.sent_as} if turn.sent_as else {})
        )
    return messages


def _cut(text: str) -> str:
    if len(text) <= MAX_TOOL_CHARACTERS:
        return text
    marker = f"\n[cut from {len(text):,} characters]"
    return text[: MAX_TOOL_CHARACTERS - len(marker)] + marker
