"""What the records of any host say about their transcript: its session, host and folder, and what went unread."""

import re
from collections import Counter
from typing import Any

from memsvc.config import local_folder
from memsvc.core.transcripts.messages import CALLS, RESULTS

Record = dict[str, Any]
Numbered = list[tuple[int, Record]]

MESSAGE_KINDS = ("user", "assistant", "message")
# Kinds that are read, and kinds that hold only bookkeeping, reasoning or a copy of what is read elsewhere.
_KNOWN_KIND = re.compile(
    "|".join((*MESSAGE_KINDS, *CALLS, *RESULTS))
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


def inner(record: Record, key: str) -> Record:
    value = record.get(key)
    return value if isinstance(value, dict) else {}


def host_of(records: Numbered) -> str | None:
    for _, record in records:
        if record.get("type") in ("session_meta", "session"):
            return "codex" if record["type"] == "session_meta" else "openclaw"
        if "sessionId" in record and inner(record, "message"):
            return "claude-code"
    return None


def remote_of(records: Numbered) -> str | None:
    urls = (inner(inner(record, "payload"), "git").get("repository_url") for _, record in records[:1])
    return next((url for url in urls if isinstance(url, str)), None)


def folder_of(records: Numbered) -> str | None:
    holders = (
        holder for _, record in records for holder in (record, record.get("payload")) if isinstance(holder, dict)
    )
    return next(filter(None, map(folder_in, holders)), None)


def folder_in(record: Record) -> str | None:
    folder = record.get("cwd")
    return folder if isinstance(folder, str) and folder.isprintable() and local_folder(folder) else None


def session_of(records: Numbered) -> str | None:
    for _, record in records:
        if record.get("type") == "session_meta":
            session = inner(record, "payload").get("id")
        else:
            session = record.get("id" if record.get("type") == "session" else "sessionId")
        if isinstance(session, str) and session.strip():
            return session
    return None


def unknown_kinds(records: Numbered) -> Counter[str]:
    """How many records of each kind hold text that no reader takes, so that a change of format does not go unseen."""
    kinds: Counter[str] = Counter()
    for _, record in records:
        kind, attachment = record.get("type"), inner(record, "attachment")
        if not isinstance(kind, str) or ("role" in record and not inner(record, "message")):
            continue
        if kind == "response_item":
            kind = str(inner(record, "payload").get("type"))
        elif kind == "event_msg":
            kind += f"/{inner(record, 'payload').get('type')}"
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


def words_of(content: object) -> str:
    blocks = content if isinstance(content, list) else [content]
    texts = (block.get("text") if isinstance(block, dict) else block for block in blocks)
    return "\n".join(text for text in texts if isinstance(text, str)).strip()
