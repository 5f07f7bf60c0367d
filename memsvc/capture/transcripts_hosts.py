"""Where each host keeps the messages and the session id among the records of its transcript."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from memsvc.capture.messages import CALLS, RESULTS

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
    r"|(?:file-history|attribution|agent|worktree|permission|marble-origami|speculation|bridge)-[\w-]+"
    r"|[\w-]+-(?:title|summary|state|snapshot)"
    # OpenClaw
    r"|session|session_info|compaction|reset|custom|custom_message|branch_summary|label|leaf|\w+_change"
    # Codex
    r"|session_meta|turn_context|compacted|world_state|reasoning|ghost_snapshot|compaction_summary|token_\w+"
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
