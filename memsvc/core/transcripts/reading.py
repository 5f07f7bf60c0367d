"""A transcript file of any host to flat messages."""

import hashlib
import json
import re
import stat
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO, cast

from memsvc.config import local_folder
from memsvc.core.transcripts import gemini
from memsvc.core.transcripts.host_text import without_host_text
from memsvc.core.transcripts.json_lines import IrregularError, JsonLines, Lines
from memsvc.core.transcripts.messages import CALLS, RESULTS, MessageReader, check_length
from memsvc.core.transcripts.recent import Recent
from memsvc.core.transcripts.rewinds import rewound_branches, rolled_back, without_copies
from memsvc.core.transcripts.turns import Turn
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
_SDKS = ("sdk-ts", "sdk-py")
_CODEX_NOTICES = ("<user_shell_command>", "<subagent_notification>")


@dataclass(frozen=True)
class Transcript:
    session: str
    messages: list[dict[str, Any]]  # role, content, id, time, name, cwd and gitBranch, ready for JSON and for turns_of
    warnings: list[str]
    folder: str | None = None  # in which the conversation began
    remote: str | None = None  # the URL of that folder's repository, if the host recorded it
    host: str | None = None  # whose layout it has


class Reading:
    """How far one transcript has been read. Whatever has changed before that point is read afresh."""

    def __init__(self) -> None:
        self.lines = JsonLines(MAX_RECORDS, MAX_VALUES, MAX_BYTES)
        self._records = _Records()
        self._start_turns()

    def records(self, records: Numbered) -> "_Records":
        if records[: len(self._records.read)] != self._records.read:
            self._records = _Records()
        self._records.add(records[len(self._records.read) :])
        return self._records

    def _start_turns(self) -> None:
        self._read: Numbered = []
        self._reader = MessageReader()
        self._occurrences: Counter[str] = Counter()
        self._turns: list[Turn] = []
        self._flat: list[Record] = []
        self._place: Record = {}
        self._problems: list[tuple[int, str]] = []

    def flat(self, messages: Numbered) -> tuple[list[Record], list[tuple[int, str]]]:
        """With the problems. A later record can take back an earlier message, as a rewind does."""
        if messages[: len(self._read)] != self._read:
            self._start_turns()
        for number, message in messages[len(self._read) :]:
            if folder := _folder_in(message):  # It holds until another is named.
                self._place = {"cwd": folder, "gitBranch": message.get("gitBranch") or None}
            try:
                changed = self._reader.read(message, self._turns)
                self._flat += [_flat(turn, self._occurrences) | self._place for turn in self._turns[len(self._flat) :]]
                for place in changed:
                    self._flat[place] = self._flat[place] | {"outcome": self._turns[place].outcome}
            except InputError as error:
                self._problems.append((number, f"{error.field} {error.problem}"))
            check_length("transcript", len(self._flat))
        self._read = messages
        return self._flat.copy(), self._problems


def read_transcript(path: Path, recent: Recent[Reading] | None = None) -> Transcript:
    """Read a Claude Code, Codex, Gemini CLI or OpenClaw transcript, or messages as JSON or JSON Lines."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # a pipe would block a hook for ever
            raise InputError("transcript", f"{path} is not a regular file; give the path of a JSON or JSONL file")
        with _opened(path) as stream:
            transcript = _read(path, stream, recent or Recent())
        return transcript if transcript.folder else replace(transcript, folder=gemini.folder_of(path))
    except FileNotFoundError:
        raise NotFoundError(f"there is no transcript at {path}; check the path") from None
    except OSError as error:
        raise StorageError(f"cannot read {path}: {error.strerror}; check the path and its permissions") from None
    except UndecodableError as error:
        raise InputError("transcript", f"{path}: {error}") from None
    except RecursionError:
        raise InputError("transcript", f"{path} is nested too deeply to be a conversation; check the path") from None


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    import pyzstd  # not at the top, since hooks use this module

    try:
        with pyzstd.open(path) if path.suffix == ".zst" else path.open("rb") as stream:
            yield cast(BinaryIO, stream)
    except (pyzstd.ZstdError, EOFError) as error:
        raise InputError("transcript", f"{path} is not whole Zstandard data ({error}); copy it again") from None


def unpacked(data: bytes) -> bytes:
    """One record that a host stored as Zstandard."""
    import pyzstd

    try:
        return pyzstd.ZstdDecompressor().decompress(data, MAX_BYTES)
    except pyzstd.ZstdError as error:
        raise ValueError(str(error)) from None


def transcript_of(messages: object) -> Transcript:
    """Of messages that a host hands over itself. One that is malformed costs none of the others."""
    return _parse(json.dumps({"messages": messages}), "", [])


def _read(path: Path, stream: BinaryIO, recent: Recent[Reading]) -> Transcript:
    with suppress(IrregularError):
        return _read_by_lines(path, stream, recent)
    stream.seek(0)
    if len(data := stream.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise InputError("transcript", f"{path} holds more than {MAX_BYTES // 2**20} MiB; split it between lines")
    decoded = decode(_without_torn_character(data))
    del data
    return _parse(decoded.text, path.stem, [decoded.warning] if decoded.warning else [])


def _read_by_lines(path: Path, stream: BinaryIO, recent: Recent[Reading]) -> Transcript:
    reading = recent.take(path)
    if not (reading and reading.lines.goes_on_in(stream)):
        reading = Reading()
    transcript = _transcript(reading, reading.lines.read(stream), {}, path.stem, [])
    recent.keep(path, reading, reading.lines.kept_bytes)
    return transcript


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
    lines = Lines()
    for number, value in enumerate(document.get("messages", ()), 1):
        lines.add(number, value)
    written = [] if document else split_lines(text)
    for number, line in enumerate(written, 1):
        lines.parse(number, line, number < len(written) or text.endswith(("\n", "\r")))
    transcript = _transcript(Reading(), lines, document, stem, warnings.copy())
    return transcript if text.strip() else replace(transcript, warnings=warnings)


def _transcript(reading: Reading, lines: Lines, document: Record, stem: str, warnings: list[str]) -> Transcript:
    unit, records = "item" if document else "line", lines.records
    header = document or (records[0][1] if records else {})
    is_gemini, read = "projectHash" in header, reading.records(records)
    messages, problems = reading.flat(list(gemini.messages_of(header, records)) if is_gemini else read.messages())
    problems = [*lines.problems, *problems]
    warnings += [f"{unit} {number} was skipped: {problem}" for number, problem in sorted(problems)[:_MAX_WARNINGS]]
    if len(problems) > _MAX_WARNINGS:
        warnings.append(f"{len(problems) - _MAX_WARNINGS:,} more {unit}s were skipped")
    if unknown := read.unknown:
        kinds = ", ".join(f"{kind[:60]!a} ({count:,})" for kind, count in unknown.most_common(5))
        warnings.append(f"records of an unknown kind hold text that was not read: {kinds}; update memsvc")
    if not messages:
        warnings.append("no turns were found; give a JSON list of messages, or update memsvc if a host wrote this file")
    named = [document.get(key) for key in ("session", "session_id", "sessionId")]
    session = next((name for name in named if isinstance(name, str) and name.strip()), session_of(records) or stem)
    session = session.encode(errors="replace").decode()
    host = "gemini" if is_gemini else _host_of(records)
    return Transcript(session, messages, warnings, _folder_of(records), _remote_of(records), host)


def _host_of(records: Numbered) -> str | None:
    for _, record in records:
        if record.get("type") in ("session_meta", "session"):
            return "codex" if record["type"] == "session_meta" else "openclaw"
        if "sessionId" in record and _inner(record, "message"):
            return "claude-code"
    return None


def _remote_of(records: Numbered) -> str | None:
    urls = (_inner(_inner(record, "payload"), "git").get("repository_url") for _, record in records[:1])
    return next((url for url in urls if isinstance(url, str)), None)


def _folder_of(records: Numbered) -> str | None:
    holders = (
        holder for _, record in records for holder in (record, record.get("payload")) if isinstance(holder, dict)
    )
    return next(filter(None, map(_folder_in, holders)), None)


def _folder_in(record: Record) -> str | None:
    folder = record.get("cwd")
    return folder if isinstance(folder, str) and folder.isprintable() and local_folder(folder) else None


def _document(text: str) -> dict[str, Any]:
    """The file as one object with a list of messages; empty if it is to be read by lines."""
    try:
        whole = json.loads(text)
    except ValueError:
        return {}
    if isinstance(whole, list):
        return {"messages": whole}
    return whole if isinstance(whole, dict) and isinstance(whole.get("messages"), list) else {}


def _flat(turn: Turn, occurrences: Counter[str]) -> Record:
    # From the words and not the line number, so that a file written afresh does not reuse an id for new words.
    id_ = turn.id or hashlib.sha256(f"{turn.sent_as or turn.role}\n{turn.text}".encode()).hexdigest()[:16]
    occurrences[id_] += 1
    marks = {"sent_as": turn.sent_as, "outcome": turn.outcome, "sender": turn.sender, "undone": turn.is_undone}
    return {
        "role": turn.role,
        "content": _cut(turn.text) if turn.role in ("tool_call", "tool_result") else turn.text,
        "id": id_ if occurrences[id_] == 1 else f"{id_}~{occurrences[id_]}",
        "time": turn.time.isoformat() if turn.time else None,
        "name": turn.name,
    } | {key: value for key, value in marks.items() if value}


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


def _words(content: object) -> str:
    blocks = content if isinstance(content, list) else [content]
    texts = (block.get("text") if isinstance(block, dict) else block for block in blocks)
    return "\n".join(text for text in texts if isinstance(text, str)).strip()


class _Records:
    """A transcript's records so far, and the messages in them. Gemini CLI's have a reader of their own."""

    def __init__(self) -> None:
        self.read: Numbered = []
        self.unknown: Counter[str] = Counter()
        self._is_codex = False
        self._messages: dict[int, Record] = {}
        self._seen: set[str] = set()
        self._prompts: dict[str, tuple[bool, int]] = {}  # by words: whether they were queued, and where
        self._last_reply = -1

    def add(self, records: Numbered) -> None:
        self.read += records
        self.unknown += unknown_kinds(records)
        self._is_codex |= any("type" in record and _inner(record, "payload") for _, record in records)
        for number, record in () if self._is_codex else records:
            if (message := self._unwrapped(record)) is not None:
                self._messages[number] = message
                self._drop_repeated_prompt(number, message)

    def messages(self) -> Numbered:
        if self._is_codex:
            messages = _codex_messages(without_copies(self.read))
            undone = rolled_back(self.read, {number for number, one in messages if _is_codex_prompt(one)})
        else:
            messages, undone = list(self._messages.items()), rewound_branches(self.read, _is_typed)
            if _is_programs(messages):
                messages = [(number, one | {"origin": {"kind": "program"}}) for number, one in messages]
        return [(number, one | {"undone": True} if number in undone else one) for number, one in messages]

    def _unwrapped(self, record: Record) -> Record | None:
        """Claude Code and OpenClaw wrap each message in a record; a plain file holds bare ones."""
        message = _inner(record, "message")
        # Not message.id, which Claude Code shares among the blocks of one reply.
        id_ = record.get("uuid") or (record.get("id") if message else None)
        if record.get("isSidechain") or (isinstance(id_, str) and id_ in self._seen):
            return None
        if isinstance(id_, str):
            self._seen.add(id_)
        if (queued := _inner(record, "attachment")).get("type") == "queued_command":
            mode = queued.get("commandMode") or "prompt"
            origin = queued.get("origin") or (None if mode == "prompt" else {"kind": mode})
            typed = {"type": "attachment", "role": "user", "content": queued.get("prompt"), "origin": origin}
            return {**queued, **record, **typed, "id": queued.get("source_uuid") or id_}
        if not message:
            return record
        is_message = record.get("type") in _MESSAGE_KINDS
        return {"role": record["type"], **record, **message, "id": id_} if is_message else None

    def _drop_repeated_prompt(self, number: int, message: Record) -> None:
        """Claude Code may write a message typed while it worked twice: as an attachment, and as a user record."""
        words = _words(message.get("content"))
        is_queued = message.get("type") == "attachment"
        if message.get("role") == "assistant" and words:
            self._last_reply = number
        elif message.get("role") == "user" and words and not message.get("isMeta"):
            was_queued, place = self._prompts.pop(words, (is_queued, number))
            # A short answer that comes again after a reply is a new answer.
            if was_queued != is_queued and (place > self._last_reply or (was_queued and len(words) > _SHORT_ANSWER)):
                del self._messages[number if is_queued else place]  # the user record stays, as it may be in the journal
            else:
                self._prompts[words] = is_queued, number


def _is_typed(record: Record) -> bool:
    """Commands and notices, which open with a tag, branch off Claude Code's chain without any rewind."""
    is_users = record.get("type") == "user" and not (record.get("isMeta") or record.get("isCompactSummary"))
    words = _words(_inner(record, "message").get("content")) if is_users else ""
    return bool(without_host_text(words)) and not words.startswith(("<command-", "<bash-", "<teammate-"))


def _is_codex_prompt(message: Record) -> bool:
    words = _words(message.get("content"))
    is_hosts = words.startswith(_CODEX_NOTICES) or (words and not without_host_text(words))
    return message.get("role") == "user" and not is_hosts


def _is_programs(messages: Numbered) -> bool:
    """People talk through the Agent SDK too. Then a prompt is marked as a human's, or the agent uses tools."""
    records = [message for _, message in messages]
    blocks = (block for one in records if isinstance(one.get("content"), list) for block in one["content"])
    return (
        any(one.get("entrypoint") in _SDKS for one in records)
        and all(
            one.get("entrypoint") in (None, *_SDKS) and _inner(one, "origin").get("kind") != "human" for one in records
        )
        and not any(isinstance(block, dict) and block.get("type") in CALLS for block in blocks)
    )


def _codex_messages(records: Numbered) -> Numbered:
    events: Numbered = []
    items: Numbered = []
    responses: Numbered = []
    tools: Numbered = []
    origin = None
    places = _codex_places(records)
    for number, record in records:
        payload = _inner(record, "payload")
        kind, item = payload.get("type"), _inner(payload, "item")
        # The host's ids differ among the layouts, and the choice of layout can change as the file grows.
        common = {"time": record.get("timestamp"), "id": None, "origin": origin, **places[number]}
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


def _codex_places(records: Numbered) -> dict[int, Record]:
    """By each record's number, its folder. The branch is recorded only for the folder in which a session starts."""
    places: dict[int, Record] = {}
    place: Record = {}
    asked: list[int] = []  # A prompt may be written before the context of its turn.
    for number, record in records:
        payload = _inner(record, "payload")
        if record.get("type") in ("session_meta", "turn_context") and (folder := _folder_in(payload)):
            if folder != place.get("cwd") or "git" in payload:
                place = {"cwd": folder, "gitBranch": _inner(payload, "git").get("branch")}
            places |= dict.fromkeys(asked, place)
            asked = []
        elif (
            payload.get("role") == "user"
            or payload.get("type") == "user_message"
            or _inner(payload, "item").get("type") == "UserMessage"
        ):
            asked.append(number)
        elif record.get("type") == "response_item" or payload.get("type") in (
            "agent_message",
            "turn_aborted",
            "task_complete",
        ):
            asked = []
        places[number] = place
    return places


def _inner(record: Record, key: str) -> Record:
    value = record.get(key)
    return value if isinstance(value, dict) else {}
