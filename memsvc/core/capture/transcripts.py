"""A transcript file of any host to flat messages."""

import hashlib
import json
import re
import stat
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from memsvc.core.capture import gemini_transcripts
from memsvc.core.capture.messages import CALLS, RESULTS, MessageReader, check_length
from memsvc.core.capture.turns import Turn
from memsvc.errors import InputError, NotFoundError, StorageError
from memsvc.text.budget import has_more_lines, has_more_values
from memsvc.text.encoding import UndecodableError, decode, split_lines

MAX_BYTES = 256 * 2**20
MAX_RECORDS = 500_000
MAX_VALUES = 16_000_000
MAX_TOOL_CHARACTERS = 8000
_MAX_WARNINGS = 10

Record = dict[str, Any]
Numbered = list[tuple[int, Record]]

_EVENT_ROLES = {"user_message": "user", "agent_message": "assistant"}
_ITEM_ROLES = {"UserMessage": "user", "AgentMessage": "assistant"}
_MESSAGE_KINDS = ("user", "assistant", "message")
# Kinds that are read, and kinds that hold only bookkeeping, reasoning or a copy of what is read elsewhere.
_KNOWN_KIND = re.compile(
    "|".join((*_MESSAGE_KINDS, *CALLS, *RESULTS))
    # Claude Code
    + r"|system|summary|progress|attachment|queue-operation|last-prompt|tag|mode|pr-link|content-replacement|result"
    r"|(?:api-request|call|file-history|attribution|agent|worktree|permission|marble-origami|speculation|bridge)-[\w-]+"
    r"|[\w-]+-(?:title|summary|state|snapshot)"
    # OpenClaw
    r"|session|session_info|compaction|reset|custom|custom_message|branch_summary|label|leaf|\w+_change"
    # Gemini CLI
    r"|gemini|info|warning|error"
    # Codex
    r"|session_meta|turn_context|compacted|world_state|reasoning|ghost_snapshot|compaction_summary|token_\w+"
    r"|additional_tools|agent_message"
    r"|(?:web_search|tool_search|local_shell|image_generation)_\w+"
    r"|event_msg/(?:user_message|agent_message|agent_reasoning\w*|token_count|error|warning|stream_error|plan_update"
    r"|background_event|deprecation_notice|context_compacted|view_image_tool_call|\w+_review_mode"
    r"|(?:item|task|turn|thread|session|hook|collab|mcp|undo|guardian|dynamic_tool)_\w+|\w+_(?:begin|end|delta|request))"
)
_TEXT_KEYS = ("text", "content", "message", "prompt")
_LABEL_KEYS = ("cwd", "path", "timestamp", "gitBranch")
_WORDS = re.compile(r"\w,? \w|[\u3040-\u9fff]{2}")
_SHORT_ANSWER = 20
_CODEX_NOTICES = ("<user_shell_command>", "<subagent_notification>")


@dataclass(frozen=True)
class Transcript:
    session: str
    messages: list[dict[str, Any]]  # role, content, id, time and name, ready for JSON and for turns_of
    warnings: list[str]
    folder: str | None = None  # in which the conversation began
    remote: str | None = None  # the URL of that folder's repository, if the host recorded it


def read_transcript(path: Path) -> Transcript:
    """Read a Claude Code, Codex, Gemini CLI or OpenClaw transcript, or messages as JSON or JSON Lines."""
    try:
        decoded = decode(_without_torn_character(_read(path)))
        transcript = _parse(decoded.text, path.stem, [decoded.warning] if decoded.warning else [])
        return transcript if transcript.folder else replace(transcript, folder=gemini_transcripts.folder_of(path))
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
    header = document or (records[0][1] if records else {})
    is_gemini = "projectHash" in header
    for number, message in gemini_transcripts.messages_of(header, records) if is_gemini else messages_of(records):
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
    session = session.encode(errors="replace").decode()
    return Transcript(session, _flat(turns), warnings, _folder_of(records), _remote_of(records))


def _remote_of(records: Numbered) -> str | None:
    urls = (_inner(_inner(record, "payload"), "git").get("repository_url") for _, record in records[:1])
    return next((url for url in urls if isinstance(url, str)), None)


def _folder_of(records: Numbered) -> str | None:
    holders = (
        holder for _, record in records for holder in (record, record.get("payload")) if isinstance(holder, dict)
    )
    folders = (folder for holder in holders if isinstance(folder := holder.get("cwd"), str))
    return next((folder for folder in folders if Path(folder).is_absolute() and folder.isprintable()), None)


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


def session_of(records: Numbered) -> str | None:
    for _, record in records:
        if record.get("type") == "session_meta":
            session = _inner(record, "payload").get("id")
        else:
            session = record.get("id" if record.get("type") == "session" else "sessionId")
        if isinstance(session, str) and session.strip():
            return session
    return None


def messages_of(records: Numbered) -> Numbered:
    if any("type" in record and _inner(record, "payload") for _, record in records):
        return _codex_messages(records)
    return _without_repeated_prompts(list(_chained_messages(records)))


def unknown_kinds(records: Numbered) -> Counter[str]:
    """How many records of each kind hold text that no reader takes, so that a change of format does not go unseen."""
    kinds: Counter[str] = Counter()
    for _, record in records:
        kind, attachment = record.get("type"), _inner(record, "attachment")
        if not isinstance(kind, str) or ("role" in record and not _inner(record, "message")):
            continue
        if kind == "response_item":
            kind = str(_inner(record, "payload").get("type"))
        elif kind == "event_msg":
            kind += f"/{_inner(record, 'payload').get('type')}"
        elif "prompt" in attachment and attachment.get("type") != "queued_command":
            kind += f"/{attachment.get('type')}"  # the many other attachments are context that the host adds
        if not _KNOWN_KIND.fullmatch(kind) and _holds_text(record):
            kinds[kind] += 1
    return kinds


def _holds_text(value: object, key: str = "") -> bool:
    if isinstance(value, dict):
        return any(_holds_text(item, name) for name, item in value.items() if name not in _LABEL_KEYS)
    if isinstance(value, list):
        return any(_holds_text(item, key) for item in value)
    return isinstance(value, str) and bool(value.strip() if key in _TEXT_KEYS else _WORDS.search(value))


def _without_repeated_prompts(messages: Numbered) -> Numbered:
    """Claude Code may write a message typed while it worked twice: as an attachment, and as a user record."""
    repeats: set[int] = set()
    latest: dict[str, tuple[bool, int]] = {}  # by words: whether they were queued, and where
    last_reply = -1
    for number, message in messages:
        words = _words(message.get("content"))
        is_queued = message.get("type") == "attachment"
        if message.get("role") == "assistant" and words:
            last_reply = number
        elif message.get("role") == "user" and words and not message.get("isMeta"):
            was_queued, place = latest.pop(words, (is_queued, number))
            # A short answer that comes again after a reply is a new answer.
            if was_queued != is_queued and (place > last_reply or (was_queued and len(words) > _SHORT_ANSWER)):
                repeats.add(number if is_queued else place)  # the user record stays, as it may be in the journal
            else:
                latest[words] = is_queued, number
    return [(number, message) for number, message in messages if number not in repeats]


def _words(content: object) -> str:
    blocks = content if isinstance(content, list) else [content]
    texts = (block.get("text") if isinstance(block, dict) else block for block in blocks)
    return "\n".join(text for text in texts if isinstance(text, str)).strip()


def _chained_messages(records: Numbered) -> Iterator[tuple[int, Record]]:
    """Claude Code and OpenClaw wrap each message in a record; a plain file holds bare ones."""
    seen: set[str] = set()
    for number, record in records:
        message = _inner(record, "message")
        # Not message.id, which Claude Code shares among the blocks of one reply.
        id_ = record.get("uuid") or (record.get("id") if message else None)
        if record.get("isSidechain") or (isinstance(id_, str) and id_ in seen):
            continue
        if isinstance(id_, str):
            seen.add(id_)
        if (queued := _inner(record, "attachment")).get("type") == "queued_command":
            mode = queued.get("commandMode") or "prompt"
            origin = queued.get("origin") or (None if mode == "prompt" else {"kind": mode})
            typed = {"type": "attachment", "role": "user", "content": queued.get("prompt"), "origin": origin}
            yield number, {**queued, **record, **typed, "id": queued.get("source_uuid") or id_}
        elif not message:
            yield number, record
        elif record.get("type") in _MESSAGE_KINDS:
            yield number, {"role": record["type"], **record, **message, "id": id_}


def _codex_messages(records: Numbered) -> Numbered:
    events: Numbered = []
    items: Numbered = []
    responses: Numbered = []
    tools: Numbered = []
    origin = None
    for number, record in records:
        payload = _inner(record, "payload")
        kind, item = payload.get("type"), _inner(payload, "item")
        # The host's ids differ among the layouts, and the choice of layout can change as the file grows.
        common = {"time": record.get("timestamp"), "id": None, "origin": origin}
        if record.get("type") == "session_meta" and "subagent" in _inner(payload, "source"):
            origin = {"kind": "agent"}  # its prompts come from the agent that started it
        elif record.get("type") == "response_item":
            # No event repeats these notices, so they are kept whichever layout is read.
            is_speech = kind == "message" and not _words(payload.get("content")).startswith(_CODEX_NOTICES)
            (responses if is_speech else tools).append((number, payload | common))
        elif record.get("type") != "event_msg":
            continue
        elif role := _EVENT_ROLES.get(str(kind)):
            events.append((number, {"role": role, "content": payload.get("message"), **common}))
        elif kind == "item_completed" and (role := _ITEM_ROLES.get(str(item.get("type")))):
            items.append((number, {"role": role, "content": item.get("content"), **common}))
    # Events are free of injected context. But of a session resumed after an upgrade, only the responses hold it all.
    spoken = (responses or max(events, items, key=len)) if events and items else (events or items or responses)
    return sorted(spoken + tools, key=lambda numbered: numbered[0])


def _inner(record: Record, key: str) -> Record:
    value = record.get(key)
    return value if isinstance(value, dict) else {}
