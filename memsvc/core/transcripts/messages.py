"""Chat messages, in the shapes of OpenAI, Anthropic and OpenClaw, to the turns that somebody really took."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby, islice
from typing import Any, cast

from memsvc.api.checks import checked_time
from memsvc.core.transcripts.host_text import (
    Part,
    parts_by_speaker,
    without_host_text,
    without_reasoning,
    without_spans,
)
from memsvc.core.transcripts.turns import SUMMARY_OPEN, Role, Turn
from memsvc.errors import InputError
from memsvc.text.encoding import without_surrogates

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
_HOST_ROLES = ("system", "developer", "compactionSummary", "branchSummary", "custom")
_HOST_FLAGS = ("isMeta", "isCompactSummary", "isApiErrorMessage")
CALLS = ("tool_use", "server_tool_use", "mcp_tool_use", "toolCall", "function_call", "custom_tool_call")
RESULTS = ("tool_result", "mcp_tool_result", "function_call_output", "custom_tool_call_output")
_TEXTS = ("text", "Text", "input_text", "output_text")

# One underscore is no proof of a prefix: get_memory_usage is somebody else's tool.
_OWN_TOOL = re.compile(r"(?:^|__|[./:]|memsvc[_-])memory_|[_-]memory_(?:search|get)$")
# Tools that run code or other tools, and the ways in which memsvc is called through them.
_RUNNER = re.compile(
    r"(?i)(?:^|[_.])(?:exec|execute|bash|(?:power)?shell|terminal|repl|js|python|code|command|tool_call|call_tool|use_mcp_tool)(?:$|_)"
)
_OWN_CALL = re.compile(
    r"""\btools(?:\.|\[["'`])(?:[\w-]{0,80}(?:__|\.|memsvc[_-]))?memory_[a-z]+(?:["'`]\])?\s*\("""
    r"|\bmemsvc(?:__|\.)memory_[a-z]+\s*\("
    r"""|(?:\b(?:id|name|tool|tool_?[nN]ame)=|\bcall(?:_?[tT]ool)?\(["'`])(?:[\w:-]{0,80}(?:__|[.:]))?memory_[a-z]+["'`]?(?:,|$)"""
    r"""|(?:\b(?:command|cmd)["']?[=:] ?["'`]?|[;&|(] ?|-l?c |\b(?:uvx|uv run|-m) |^\w+: |\n)(?:[\w./~-]{0,200}/)?"""
    r"memsvc (?:--?[\w-]+[ =][^\s]+ ){0,4}"
    r"(?:search|get|recall|context|conversations|bootstrap|remember|forget|history|review)\b"
)
_RUNNING_CELL = re.compile(r"Script running with cell ID (\S+)")
_CELL_ARGUMENT = re.compile(r"\bcell_id=([^\s,]+)")
_OTHER_SENDERS = ("peer", "channel", "coordinator")
# How hosts open the result of a call that was not allowed to run.
_REFUSAL = re.compile(
    r"The user doesn't want to (?:proceed with this tool use|take this action)|\[Request interrupted by user"
    r"|Permission (?:for this|to use) [^\n]*denied"
)
_REASON = re.compile(
    r"(The user doesn't want to [^\n]* the user said:)\n(.*?)(?:\n\nNote: The user's next .*)?", re.DOTALL
)
_FORMS = ("AskUserQuestion", "request_user_input", "ask_user")
# Codex has no flag for an error. It writes a header before the output, or JSON around it.
_UNFLAGGED_REFUSAL = re.compile(
    r"(?:exec command |patch )?rejected by user\Z|user (?:rejected|cancelled) MCP tool call"
)
_UNFLAGGED_FAILURE = re.compile(
    r"(?:(?:Chunk ID|Wall time): .*\n)*(?:Process exited with code|Exit code:) -?[1-9]"
    r"|apply_patch verification failed|failed to parse function arguments|Script failed\n"
    r'|\{"output": ?".*"exit_code": ?-?[1-9]\d*[,}]'
)


def turns_of(messages: Sequence[Mapping[str, Any]]) -> list[Turn]:
    """The turns of a conversation, without what the host or memsvc wrote into it."""
    turns: list[Turn] = []
    add_turns(turns, MessageReader(), messages, 0)
    return [turn for turn in turns if not turn.is_undone]


def add_turns(turns: list[Turn], reader: "MessageReader", messages: Sequence[Message], start: int) -> None:
    """Those of the messages from `start` on. The reader has read the ones before."""
    if isinstance(messages, str | bytes) or not isinstance(messages, Sequence):
        raise InputError("messages", "must be a list of objects, each with role and content")
    check_length("messages", len(messages))
    for index, message in islice(enumerate(messages), start, None):
        try:
            reader.read(message, turns)
        except InputError as error:
            raise InputError("messages", f"the message at index {index}: {error.field} {error.problem}") from None
        check_length("messages", len(turns))


def check_length(field: str, turns: int) -> None:
    if turns > MAX_TURNS:
        raise InputError(field, f"holds more than {MAX_TURNS:,} messages and tool calls; split the conversation")


class MessageReader:
    """Reads one conversation in order, since a result names its tool only by the id of an earlier call."""

    def __init__(self) -> None:
        self._tools: dict[str, str] = {}
        self._own_calls: set[str] = set()  # by id, or by tool where a call has none
        self._own_cells: set[str] = set()
        self._typed: list[tuple[str, str]] = []  # questions and the user's words, found in this message's results
        self._calls: dict[str, int] = {}  # where each stands among the turns

    def read(self, message: Message, turns: list[Turn]) -> list[int]:
        """Adds its turns. A result also gives its outcome to its call; the places of such calls are returned."""
        changed = []
        for turn, call in self._turns(message):
            if call and turn.role == "tool_call":
                self._calls[call] = len(turns)
            elif call and turn.outcome and (place := self._calls.get(call)) is not None:
                turns[place] = replace(turns[place], outcome=turn.outcome)
                changed.append(place)
            turns += [turn] if turn.text else []
        return changed

    def turns(self, message: Message) -> list[Turn]:
        return [turn for turn, _ in self._turns(message) if turn.text]

    def _turns(self, message: Message) -> list[tuple[Turn, str | None]]:
        if not isinstance(message, Mapping):
            raise InputError("it", "must be an object with role and content")
        if any(message.get(flag) for flag in _HOST_FLAGS) and _origin(message) not in (*_OTHER_SENDERS, "cron"):
            return []
        self._typed = []
        parts = list(islice(self._parts(message), 2 * MAX_TURNS))
        for question, words in self._typed:
            parts += [[Part("assistant", question)], _speech([words], "user", message)]
        if not parts or parts[0][0].text.lstrip().startswith(SUMMARY_OPEN):
            return []
        id_, time, is_undone = _label(message, "id"), _time(message), message.get("undone") is True
        is_users = "user" in (message.get("role"), message.get("sent_as"))
        place = _place(message, "cwd", 4096), _place(message, "gitBranch", 255), _place(message, "project", 200)
        turns = []
        # Numbered before any is dropped or split, so that a new filter does not rename the others.
        for position, group in enumerate(parts):
            part_id = f"{id_}#{position}" if id_ and position else id_
            kept = [part._replace(text=text) for part in group if (text := _kept_text(part)) or part.outcome]
            main = next((index for index, part in enumerate(kept) if part.role == "user"), 0)
            for index, (role, text, name, call, outcome, sender) in enumerate(kept):
                own_id = f"{part_id}.{index}" if part_id and index != main else part_id
                is_moved = is_users and role != "user" and (group[0].role == "user" or "sent_as" in message)
                name, sent_as = name and without_surrogates(name), "user" if is_moved else None
                turn = Turn(
                    role, text, own_id, time, name, cast(Role | None, sent_as), *place, outcome, sender, is_undone
                )
                turns.append((turn, call))
        return turns

    def _parts(self, message: Message) -> Iterator[list[Part]]:
        """A list for each tool call, each result and each run of text, which may hold several speakers."""
        given = message.get("role")
        if given is None and isinstance(message.get("type"), str) and message["type"] != "message":
            yield from self._tool_parts(message, message)  # a Responses item; reasoning and the like give nothing
            return
        if given == "bashExecution":
            command, output = (str(message.get(key) or "") for key in ("command", "output"))
            yield [Part("external", command, "shell"), Part("tool_result", output, "shell")]
            return
        if given in _HOST_ROLES:
            return
        if not isinstance(given, str) or (role := _ROLES.get(given)) is None:
            raise InputError("role", "must be user, assistant, system, tool, tool_call, tool_result or external")
        if not message.keys() & {"content", "tool_calls", "function_call"}:
            raise InputError("content", "is missing; put the text there")
        if role == "tool_result":
            yield [self._result(message, message)]
            return
        for is_text, blocks in groupby(_blocks(message.get("content")), lambda block: block.get("type") in _TEXTS):
            if is_text:
                speech = _speech([_text(block) for block in blocks], role, message)
                is_call = role == "tool_call"
                yield [self._unless_own(speech[0]._replace(outcome=_stated(message)), None)] if is_call else speech
            else:
                for block in blocks:
                    yield from self._tool_parts(block, message)
        calls = message.get("tool_calls") or ([message["function_call"]] if message.get("function_call") else [])
        if not isinstance(calls, list | tuple) or not all(isinstance(call, Mapping) for call in calls):
            raise InputError("tool_calls", "must be a list of objects")
        yield from ([self._call(call)] for call in calls)

    def _tool_parts(self, block: Message, message: Message) -> Iterator[list[Part]]:
        if block.get("type") in CALLS:
            yield [self._call(block)]
        elif block.get("type") in RESULTS:
            yield [self._result(block, message)]

    def _call(self, call: Message) -> Part:
        inner = call.get("function") or call.get("custom") or call
        if not isinstance(inner, Mapping) or not (name := _label(inner, "name")):
            raise InputError("a tool call", "has no name; give the name of its tool")
        if call_id := _label(call, "call_id", "id"):
            self._tools[call_id] = name
        arguments = _readable(inner.get("arguments", inner.get("input")))
        return self._unless_own(Part("tool_call", f"{name}: {arguments}" if arguments else name, name), call_id)

    def _unless_own(self, call: Part, call_id: str | None) -> Part:
        """Empties a call that reaches memsvc through another tool, and notes that its result is to go too."""
        name = call.name or ""
        cell = _CELL_ARGUMENT.search(call.text) if name == "wait" else None
        if (cell and cell[1] in self._own_cells) or (_RUNNER.search(name) and _OWN_CALL.search(call.text)):
            self._own_calls.add(call_id or name)
            return call._replace(text="")
        self._own_calls.discard(call_id or name)
        return call._replace(call=call_id)

    def _result(self, result: Message, message: Message) -> Part:
        call_id = _label(result, "tool_use_id", "tool_call_id", "toolCallId", "call_id")
        name = self._tools.get(call_id or "") or _label(result, "toolName", "name")
        content = result.get("content", result.get("output"))
        if isinstance(content, Mapping):
            text = _readable(content)
        else:
            text = "\n".join(_text(block) for block in _blocks(content) if block.get("type") in _TEXTS)
        if (call_id or name) in self._own_calls:
            self._own_cells.update(_RUNNING_CELL.findall(text))  # Codex fetches the rest with its tool `wait`
            text = ""
        outcome = _stated(result) or _outcome(result, text)
        # An MCP server words its own errors, so it could imitate a refusal.
        if call_id and outcome == "rejected" and "mcp__" not in (name or "") and (reason := _REASON.fullmatch(text)):
            text = reason[1]
            self._typed.append(("", reason[2]))
        elif call_id and name in _FORMS and not outcome and (answers := _answers(message.get("toolUseResult"), text)):
            text = ""
            self._typed += answers
        return Part("tool_result", text, name, call_id, outcome)


def _answers(form: object, text: str) -> list[tuple[str, str]]:
    """Claude Code lists them by question. Codex and Gemini list them by an id, in the result's text."""
    has_questions = form is not None
    with suppress(ValueError, RecursionError):
        form = form or json.loads(text)
    if not isinstance(form, Mapping) or not isinstance(answers := form.get("answers"), Mapping):
        return []
    given = {key: one.get("answers") if isinstance(one, Mapping) else one for key, one in answers.items()}
    return [(key * has_questions, _plain(one).replace("user_note: ", "")) for key, one in given.items() if one]


def _stated(message: Message) -> str | None:
    return message["outcome"] if message.get("outcome") in ("failed", "rejected") else None


def _outcome(result: Message, text: str) -> str | None:
    """Where a host flags errors, the flag alone says that there was one: a file may hold any words."""
    if result.get("is_error") or result.get("isError"):
        return "rejected" if _REFUSAL.match(text) else "failed"
    if (
        result.get("type") == "tool_result"
        or result.get("role") == "tool_result"
        or result.keys() & {"is_error", "isError"}
    ):
        return None
    return "rejected" if _UNFLAGGED_REFUSAL.match(text) else "failed" if _UNFLAGGED_FAILURE.match(text) else None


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


def _place(message: Message, key: str, most: int) -> str | None:
    """A caller's own field of this name may hold anything. A project's name stands in a Markdown comment."""
    value = message.get(key)
    is_name = isinstance(value, str) and value.isprintable() and len(value) <= most
    return value if value and is_name and not (key == "project" and re.search("[<>]", value)) else None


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
        return " ".join(map(_decoded, value))
    return _decoded(value) if isinstance(value, str) else _nested(value)


def _nested(value: object) -> str:
    """Laid out as JSON, but with each string as it reads."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f'"{key}": {_nested(item)}' for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_nested, value)) + "]"
    return json.dumps(value) if value is None or isinstance(value, int | float) else f'"{_decoded(str(value))}"'


def _decoded(text: str) -> str:
    """An argument may itself be JSON, as when one tool passes arguments on to another."""
    if "\\" in text and text.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return _nested(json.loads(text))
    return text


def _origin(message: Message) -> str | None:
    """What sent a message in the user's place, where Claude Code or OpenClaw records that."""
    if message.get("scheduledTaskId") or message.get("scheduledFireId"):
        return "cron"
    if message.get("runtimeContextCarrier"):
        return "system"
    origin = message.get("origin") or message.get("provenance")
    kind = origin.get("kind") if isinstance(origin, Mapping) else None
    return without_surrogates(kind) if isinstance(kind, str) and kind not in ("human", "external_user") else None


def _speech(texts: list[str], role: Role, message: Message) -> list[Part]:
    """Each block is judged alone, since a host adds its own beside the person's."""
    name, sender_id = _label(message, "name"), _place(message, "sender", 200) if role == "external" else None
    is_sorted = role == "external" and message.get("sent_as")
    if role == "tool_call" or is_sorted or texts[0].lstrip().startswith(SUMMARY_OPEN):
        return [Part(role, "\n".join(texts), name)]
    # Joined first, because a span may open in one block and close in another.
    joined = without_spans("\n\0".join(text.replace("\0", "") for text in texts))
    if role != "user":
        blocks = (without_reasoning(joined) if "assistant" in (role, name) else joined).split("\0")
        return [Part(role, "\n".join(filter(None, map(without_host_text, blocks))), name, sender=sender_id)]
    sender, origin = message.get("__openclaw"), _origin(message)
    is_owner = isinstance(sender, Mapping) and sender.get("senderIsOwner") is True
    if isinstance(sender, Mapping) and sender.get("senderIsOwner") is False:  # as in a group chat
        sender_id = None if origin else _label(sender, "senderId")
        origin = origin or _label(sender, "senderName") or "other"
    found = (part for block in joined.split("\0") for part in parts_by_speaker(block, is_owner=is_owner))
    own = Part("external", "", origin, sender=sender_id) if origin else Part("user", "", name)
    # The empty first part records that all of these came as the user's.
    parts = [Part("user", "")]
    for (speaker, label, named), run in groupby(
        (part for part in found if part.text.strip()), lambda part: (part.role, part.name, part.sender)
    ):
        text = "\n".join(part.text for part in run)
        parts.append(own._replace(text=text) if speaker == "user" else Part(speaker, text, label, sender=named))
    return parts


def _kept_text(part: Part) -> str:
    if part.role in ("tool_call", "tool_result") and _OWN_TOOL.search(part.name or ""):
        return ""
    return without_surrogates(without_spans(part.text)).strip()
