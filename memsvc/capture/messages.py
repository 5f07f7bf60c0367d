"""Chat messages, in the shapes of OpenAI, Anthropic and OpenClaw, to the turns that somebody really took."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import groupby, islice
from typing import Any, NamedTuple

from memsvc.arguments import checked_time, without_surrogates
from memsvc.capture.turns import INJECTED_CLOSE, INJECTED_OPEN, Role, Turn
from memsvc.errors import InputError

SUMMARY_OPEN, SUMMARY_CLOSE = "<memsvc-summary>", "</memsvc-summary>"

MAX_TURNS = 100_000

Message = Mapping[str, Any]

_ROLES: dict[str, Role] = {
    "user": "user",
    "assistant": "assistant",
    "external": "external",
    "tool_call": "tool_call",
    "tool_result": "tool_result",
    "tool": "tool_result",
    "function": "tool_result",
    "toolResult": "tool_result",
}
_HOST_ROLES = ("system", "developer", "compactionSummary", "branchSummary", "custom", "bashExecution")
_HOST_FLAGS = ("isMeta", "isCompactSummary", "isApiErrorMessage")
CALLS = ("tool_use", "server_tool_use", "mcp_tool_use", "toolCall", "function_call", "custom_tool_call")
RESULTS = ("tool_result", "mcp_tool_result", "function_call_output", "custom_tool_call_output")
_TEXTS = ("text", "Text", "input_text", "output_text")

# One underscore is no proof of a prefix: get_memory_usage is somebody else's tool.
_OWN_TOOL = re.compile(r"(?:^|__|[./:]|memsvc[_-])memory_|[_-]memory_(?:search|get)$")
_SPANS = ((INJECTED_OPEN, INJECTED_CLOSE), ("<system-reminder>", "</system-reminder>"))
# Hosts put these in front of what the person typed, or in place of it.
_HOST_ELEMENT = re.compile(
    r"\s*<(local-command-\w+|command-(?:name|message|args)|session-start-hook|tick|goal|ide_opened_file|ide_selection"
    r"|task-notification|environment_context|user_instructions|turn_aborted|permissions instructions)>"
)
_METADATA = re.compile(r"^[^\n]{0,60}\(untrusted[^)\n]{0,40}\):\s*```json\n(?:(?!```).)*```", re.MULTILINE | re.DOTALL)
_MESSAGE_ID = re.compile(r"^\[message_id: [^\]\n]*\]$", re.MULTILINE)
_HOST_OPENINGS = (
    SUMMARY_OPEN,
    "[Request interrupted by user",
    "# AGENTS.md instructions",
    "This session is being continued from a previous conversation",
    "Another language model started to solve this problem",
    "The conversation history before this point was compacted",
    "Pre-compaction memory flush",
    "Read HEARTBEAT.md if it exists",
)
_SILENCE = re.compile(r"[*`]*(?:HEARTBEAT_OK|NO_REPLY)\W*")


class _Part(NamedTuple):
    role: Role
    text: str
    name: str | None


def turns_of(messages: Sequence[Mapping[str, Any]]) -> list[Turn]:
    """The turns of a conversation, without what the host or memsvc wrote into it."""
    if isinstance(messages, str | bytes) or not isinstance(messages, Sequence):
        raise InputError("messages", "must be a list of objects, each with role and content")
    check_length("messages", len(messages))
    reader = MessageReader()
    turns: list[Turn] = []
    for index, message in enumerate(messages):
        try:
            turns += reader.turns(message)
        except InputError as error:
            raise InputError("messages", f"the message at index {index}: {error.field} {error.problem}") from None
        check_length("messages", len(turns))
    return turns


def check_length(field: str, turns: int) -> None:
    if turns > MAX_TURNS:
        raise InputError(field, f"holds more than {MAX_TURNS:,} messages and tool calls; split the conversation")


class MessageReader:
    """Reads one conversation in order, since a result names its tool only by the id of an earlier call."""

    def __init__(self) -> None:
        self._tools: dict[str, str] = {}

    def turns(self, message: Message) -> list[Turn]:
        if not isinstance(message, Mapping):
            raise InputError("it", "must be an object with role and content")
        if any(message.get(flag) for flag in _HOST_FLAGS):
            return []
        parts = list(islice(self._parts(message), 2 * MAX_TURNS))
        if not parts or parts[0].text.lstrip().startswith(SUMMARY_OPEN):
            return []
        id_, time = _label(message, "id"), _time(message)
        turns = []
        # Numbered before any is dropped, so that a new filter does not rename the others.
        for position, part in enumerate(parts):
            if text := _kept_text(part):
                part_id = f"{id_}#{position}" if id_ and position else id_
                turns.append(Turn(part.role, text, part_id, time, part.name))
        return turns

    def _parts(self, message: Message) -> Iterator[_Part]:
        given = message.get("role")
        if given is None and isinstance(message.get("type"), str) and message["type"] != "message":
            yield from self._tool_parts(message)  # a Responses item; reasoning and the like give nothing
            return
        if given in _HOST_ROLES:
            return
        if not isinstance(given, str) or (role := _ROLES.get(given)) is None:
            raise InputError("role", "must be user, assistant, system, tool, tool_call, tool_result or external")
        if not message.keys() & {"content", "tool_calls", "function_call"}:
            raise InputError("content", "is missing; put the text there")
        if role == "tool_result":
            yield self._result(message)
            return
        for is_text, blocks in groupby(_blocks(message.get("content")), lambda block: block.get("type") in _TEXTS):
            if is_text:
                yield _Part(role, _speech([_text(block) for block in blocks], role), _label(message, "name"))
            else:
                for block in blocks:
                    yield from self._tool_parts(block)
        calls = message.get("tool_calls") or ([message["function_call"]] if message.get("function_call") else [])
        if not isinstance(calls, list | tuple) or not all(isinstance(call, Mapping) for call in calls):
            raise InputError("tool_calls", "must be a list of objects")
        yield from map(self._call, calls)

    def _tool_parts(self, block: Message) -> Iterator[_Part]:
        if block.get("type") in CALLS:
            yield self._call(block)
        elif block.get("type") in RESULTS:
            yield self._result(block)

    def _call(self, call: Message) -> _Part:
        inner = call.get("function") or call.get("custom") or call
        if not isinstance(inner, Mapping) or not (name := _label(inner, "name")):
            raise InputError("a tool call", "has no name; give the name of its tool")
        if call_id := _label(call, "call_id", "id"):
            self._tools[call_id] = name
        arguments = _readable(inner.get("arguments", inner.get("input")))
        return _Part("tool_call", f"{name}: {arguments}" if arguments else name, name)

    def _result(self, result: Message) -> _Part:
        call_id = _label(result, "tool_use_id", "tool_call_id", "toolCallId", "call_id")
        name = self._tools.get(call_id or "") or _label(result, "toolName", "name")
        content = result.get("content", result.get("output"))
        if isinstance(content, Mapping):
            return _Part("tool_result", _readable(content), name)
        texts = [_text(block) for block in _blocks(content) if block.get("type") in _TEXTS]
        return _Part("tool_result", "\n".join(texts), name)


def _blocks(content: object) -> list[Message]:
    listed = [] if content is None else [content] if isinstance(content, str) else content
    if not isinstance(listed, list | tuple) or not all(isinstance(block, str | Mapping) for block in listed):
        raise InputError("content", "must be text, null or a list of parts")
    return [
        {"type": "text", "text": block} if isinstance(block, str) else {"type": "text", **block} for block in listed
    ]


def _text(block: Message) -> str:
    if not isinstance(text := block.get("text"), str):
        raise InputError("content", 'has a part without text; write it as {"type": "text", "text": "..."}')
    return text


def _label(message: Message, *keys: str) -> str | None:
    """The first of these fields that is set, as text."""
    for key in keys:
        if (value := message.get(key)) in (None, ""):
            continue
        if isinstance(value, bool) or not isinstance(value, str | int):
            raise InputError(key, "must be text or a whole number")
        return without_surrogates(str(value))
    return None


def _time(message: Message) -> datetime | None:
    value = message.get("time") or message.get("timestamp")
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, int | float):
        return checked_time("time", value if isinstance(value, datetime) else str(value))
    try:
        # As seconds, 10**11 would be the year 5138; as milliseconds it is 1973.
        moment = datetime.fromtimestamp(value / 1000 if value >= 10**11 else value, UTC)
    except (ValueError, OverflowError, OSError):
        raise InputError("time", "must be ISO 8601, or seconds or milliseconds since 1970") from None
    return checked_time("time", moment)


def _readable(arguments: object) -> str:
    """Arguments without JSON's escapes, which would hide paths and Chinese from search."""
    try:
        if isinstance(arguments, str):
            try:
                arguments = json.loads(arguments)
            except ValueError:
                return str(arguments)  # a patch or a script, not JSON
        if isinstance(arguments, Mapping):
            return ", ".join(f"{key}={_plain(value)}" for key, value in arguments.items())
        return "" if arguments is None else _plain(arguments)
    except (RecursionError, ValueError, TypeError):
        raise InputError("a tool's data", "is not JSON or is nested too deeply; pass it as plain text") from None


def _plain(value: object) -> str:
    if isinstance(value, list) and value and all(isinstance(item, str) for item in value):
        return " ".join(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _speech(texts: list[str], role: Role) -> str:
    """Each block is judged alone, since a host adds its own beside the person's."""
    if role == "tool_call" or texts[0].lstrip().startswith(SUMMARY_OPEN):
        return "\n".join(texts)
    # Joined first, because an injected span may open in one block and close in another.
    blocks = _without_spans("\n\0".join(text.replace("\0", "") for text in texts)).split("\0")
    return "\n".join(filter(None, map(_without_host_text, blocks)))


def _kept_text(part: _Part) -> str:
    if part.role in ("tool_call", "tool_result") and _OWN_TOOL.search(part.name or ""):
        return ""
    return without_surrogates(_without_spans(part.text)).strip()


def _without_spans(text: str) -> str:
    for opening, closing in _SPANS:
        kept, position = [], 0
        while (start := text.find(opening, position)) >= 0 and (end := text.find(closing, start)) >= 0:
            kept.append(text[position:start])
            position = end + len(closing)
        text = "".join(kept) + text[position:]
        # Left open at the start of a line, it is a block that the host cut short. Within a line it is a mention.
        if cut := re.search(rf"^[ \t\0]*{re.escape(opening)}", text, re.MULTILINE):
            text = text[: cut.start()]
    return text


def _without_host_text(text: str) -> str:
    position = 0
    while element := _HOST_ELEMENT.match(text, position):
        closing = f"</{element[1]}>"
        if (end := text.find(closing, element.end())) < 0:
            return ""
        position = end + len(closing)
    text = _MESSAGE_ID.sub("", _METADATA.sub("", text[position:])).strip()
    return "" if text.startswith(_HOST_OPENINGS) or _SILENCE.fullmatch(text) else text
