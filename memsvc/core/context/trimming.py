"""Which messages of a conversation to keep. A tool call and its result are kept or dropped together."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import dropwhile
from typing import Any

from memsvc.core.transcripts.messages import CALLS, RESULTS, Message, MessageReader
from memsvc.core.transcripts.turns import SUMMARY_OPEN
from memsvc.errors import InputError
from memsvc.text.budget import count_tokens, cut_to_tokens
from memsvc.text.encoding import without_surrogates

_FRAME_TOKENS = 4
_MEDIA_TOKENS = 1000
_MEDIA = ("image", "image_url", "input_image", "input_audio", "file", "input_file", "document")
_NOT_WORDS = frozenset({"role", "type", "id", "time", "timestamp", "tool_call_id", "tool_use_id", "call_id"})
_CUTTABLE = frozenset({"content", "text", "output"})
_RESULT_ROLES = ("tool", "function", "tool_result", "toolResult")
_HOSTED = ("server_tool_use", "mcp_tool_use", "mcp_tool_result")
_CUT = " [cut]"
_MAX_DEPTH = 50
_MAX_AWAITED = 1000

# The earlier groups that bear on the question, as their indices, best first.
Ranker = Callable[[Sequence[str]], list[int]]

_LAST_GROUPS = 4
_RECENT_SHARE = 0.6
_SHORT_CHARS = 20


@dataclass
class MessageGroup:
    """A message, with the reasoning and the tool results that an API refuses it without."""

    messages: list[dict[str, Any]] = field(default_factory=list)
    text: str = ""  # what somebody said in it
    is_users: bool = False
    awaited: list[str | None] = field(default_factory=list)  # the calls that have no result yet
    turns: list[int] = field(default_factory=list)  # the indices of the turns that it holds uncut

    @cached_property
    def tokens(self) -> int:
        return tokens_of(self.messages)

    @property
    def is_system(self) -> bool:
        return self.messages[0].get("role") in ("system", "developer")

    @property
    def opening(self) -> str:
        return next(_words(self.messages[0].get("content")), "")

    @property
    def is_summary(self) -> bool:
        return self.opening.lstrip().startswith(SUMMARY_OPEN)

    def within(self, budget: int) -> "MessageGroup | None":
        """With its longest texts cut, if that makes it fit."""
        if self.tokens <= budget:
            return self
        low, high = 0, budget
        while low < high:
            middle = (low + high + 1) // 2
            low, high = (middle, high) if tokens_of(_cut(self.messages, middle)) <= budget else (low, middle - 1)
        return MessageGroup(_cut(self.messages, low), self.text, self.is_users) if low else None


def tokens_of(messages: Sequence[Message]) -> int:
    return sum(_FRAME_TOKENS + sum(map(count_tokens, _words(message))) for message in messages)


def groups_of(messages: Sequence[Message]) -> list[MessageGroup]:
    """Of messages that `turns_of` has accepted. A call without its result is left out, unless it comes last."""
    reader = MessageReader()
    groups: list[MessageGroup] = []
    said: dict[int, list[str]] = {}
    count = 0
    for message in map(_sendable, messages):
        turns = reader.turns(message)
        count += len(turns)
        calls, results = _calls(message), _results(message)
        last = groups[-1] if groups else MessageGroup()
        if results:
            if not _answers(last, results):
                continue
        elif not _continues(last, message, calls):
            groups.append(last := MessageGroup(is_users=any(turn.role == "user" or turn.sent_as for turn in turns)))
        last.messages.append(message)
        last.awaited += calls
        last.turns += range(count - len(turns), count)
        if len(last.awaited) > _MAX_AWAITED:
            raise InputError("messages", f"have more than {_MAX_AWAITED:,} tool calls that await a result; send less")
        said.setdefault(len(groups) - 1, []).extend(turn.text for turn in turns)
    for index, texts in said.items():
        groups[index].text = "\n".join(texts)
    return [group for group in groups if not group.awaited or group is groups[-1]]


def _sendable(value: Any, depth: int = 0) -> Any:
    """A copy that can go back as JSON. A host that cuts a text may leave half an emoji."""
    if depth > _MAX_DEPTH:
        raise InputError("messages", f"are nested more than {_MAX_DEPTH} deep; pass such data as text")
    if isinstance(value, str):
        return without_surrogates(value)
    if isinstance(value, Mapping):
        return {_sendable(key): _sendable(item, depth + 1) for key, item in value.items()}
    return [_sendable(item, depth + 1) for item in value] if isinstance(value, list | tuple) else value


def _continues(last: MessageGroup, message: Message, calls: list[str | None]) -> bool:
    """Parallel calls may come as a message each, and a reasoning item belongs to the message and calls after it."""
    if message.get("role") == "user" or not last.messages:
        return False
    latest = last.messages[-1]
    if last.awaited:
        return bool(calls) or "role" not in latest
    is_reasoned = last.messages[0].get("type") == "reasoning" and latest.get("role") == "assistant"
    return latest.get("type") == "reasoning" or (is_reasoned and bool(calls))


def _answers(group: MessageGroup, results: list[str | None]) -> bool:
    awaited = list(group.awaited)
    for call in results:
        if call in awaited:
            awaited.remove(call)
        elif awaited and None in (call, awaited[0]):
            del awaited[0]
        else:
            return False
    group.awaited = awaited
    return True


def _blocks(message: Message) -> list[Message]:
    content = message.get("content")
    return [message, *(block for block in (content if isinstance(content, list) else ()) if isinstance(block, Mapping))]


def _calls(message: Message) -> list[str | None]:
    # A provider answers the calls of its own tools within the same message.
    calls = [block for block in _blocks(message) if block.get("type") in CALLS and block["type"] not in _HOSTED]
    listed = message.get("tool_calls")
    calls += [call for call in (listed if isinstance(listed, list) else ()) if isinstance(call, Mapping)]
    is_bare = message.get("role") == "tool_call" or bool(message.get("function_call"))
    return [None] if is_bare else [call.get("call_id") or call.get("id") for call in calls]


def _results(message: Message) -> list[str | None]:
    blocks = [block for block in _blocks(message) if block.get("type") in RESULTS and block["type"] not in _HOSTED]
    keys = ("tool_use_id", "tool_call_id", "toolCallId", "call_id")
    results = [message] if message.get("role") in _RESULT_ROLES else blocks
    return [next((result[key] for key in keys if result.get(key)), None) for result in results]


def _words(value: Any, depth: int = 0) -> Iterator[str]:
    if isinstance(value, Mapping) and value.get("type") in _MEDIA:
        yield "    " * _MEDIA_TOKENS
    elif isinstance(value, Mapping):
        for key, item in value.items():
            if key not in _NOT_WORDS or depth > 2:
                yield from _words(item, depth + 1)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _words(item, depth + 1)
    elif value is not None:
        yield str(value)


def _cut(value: Any, most: int) -> Any:
    """Each text cut to `most` tokens. A call's arguments stay whole, since half of them would not be JSON."""
    if isinstance(value, list | tuple):
        return [_cut(item, most) for item in value]
    if isinstance(value, Mapping) and value.get("type") != "reasoning":
        return {key: _cut(item, most) if key in _CUTTABLE else item for key, item in value.items()}
    if isinstance(value, str) and len(value) > most and (start := cut_to_tokens(value, most)) != value:
        return start + _CUT
    return value


def keep(
    groups: Sequence[MessageGroup],
    budget: int,
    rank: Ranker | None = None,
    *,
    most: int = 10**9,
    is_first_wanted: bool = True,
) -> list[MessageGroup]:
    """System messages, the first user turn, a summary, the last groups, and then those that `rank` wants.

    Unless `is_first_wanted`, the first user turn gets little room, as it only has to open the conversation.
    """
    kept = {index: group for index, group in enumerate(groups) if group.is_system}
    if (left := budget - sum(group.tokens for group in kept.values())) < 0:
        raise InputError("max_tokens", "is less than the system messages take; raise it, or leave those out")

    said: set[str] = set()

    def take(index: int, allowed: int, *, may_cut: bool = False) -> bool:
        nonlocal left
        if index not in kept:
            fitting = groups[index].within(allowed) if may_cut or groups[index].tokens <= allowed else None
            if fitting is None:
                return False
            kept[index], left = fitting, left - fitting.tokens
            said.add(fitting.text)
        return True

    def is_repeat(index: int) -> bool:
        text = groups[index].text
        return index not in kept and len(text) > _SHORT_CHARS and text in said

    first = next((index for index, group in enumerate(groups) if group.is_users), None)
    summaries = [index for index, group in enumerate(groups) if group.is_summary][-1:]
    last = len(groups) - 1
    if first is not None:
        # It gives way only as far as the last group needs, and never altogether.
        allowed = left if first == last else max(left // 2, left - groups[last].tokens)
        brief = allowed if is_first_wanted or first == last else left // 3
        _ = any(take(first, room, may_cut=True) for room in (brief, allowed, left))
    if groups:
        take(last, left, may_cut=True)
    for index in summaries:
        take(index, left // 2, may_cut=True)
    floor = int(left * (1 - _RECENT_SHARE)) if rank else 0
    for index in range(last - 1, max(last - (_LAST_GROUPS if rank else most), -1), -1):
        if not is_repeat(index) and not take(index, left - floor):
            break
    earlier = [index for index, group in enumerate(groups) if index not in kept and group.text]
    for position in rank([groups[index].text for index in earlier]) if rank and earlier and left else ():
        index = earlier[position]
        # A question is of little use without its answer.
        if not is_repeat(index) and take(index, left) and groups[index].text.endswith(("?", "？")) and index < last:
            take(index + 1, left)
    return _with_sound_ends(groups, kept)


def _with_sound_ends(groups: Sequence[MessageGroup], kept: dict[int, MessageGroup]) -> list[MessageGroup]:
    """If an end could not be cut to fit, the assistant must not be left to open or to close in its place."""
    spoken = [index for index, group in enumerate(groups) if not group.is_system]
    chosen = [index for index in spoken if index in kept]
    if spoken and spoken[0] not in kept:
        chosen = list(dropwhile(lambda index: kept[index].messages[0].get("role") != "user", chosen))
    if spoken and spoken[-1] not in kept:
        while chosen and kept[chosen[-1]].messages[-1].get("role") == "assistant":
            chosen.pop()
    staying = set(chosen)
    return [kept[index] for index in sorted(kept) if index in staying or kept[index].is_system]
