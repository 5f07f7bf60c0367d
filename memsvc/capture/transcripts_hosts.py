"""Where each host keeps the messages and the session id among the records of its transcript."""

from collections.abc import Iterator
from typing import Any

Record = dict[str, Any]
Numbered = list[tuple[int, Record]]

_EVENT_ROLES = {"user_message": "user", "agent_message": "assistant"}
_ITEM_ROLES = {"UserMessage": "user", "AgentMessage": "assistant"}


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
    return list(_chained_messages(records))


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
        if not message:
            yield number, record
        elif record.get("type") in ("user", "assistant", "message"):
            yield number, {"role": record["type"], **record, **message, "id": id_}


def _codex_messages(records: Numbered) -> Numbered:
    events: Numbered = []
    items: Numbered = []
    responses: Numbered = []
    tools: Numbered = []
    for number, record in records:
        payload = _inner(record, "payload")
        kind, item = payload.get("type"), _inner(payload, "item")
        # The host's ids differ among the layouts, and the choice of layout can change as the file grows.
        common = {"time": record.get("timestamp"), "id": None}
        if record.get("type") == "response_item":
            (responses if kind == "message" else tools).append((number, payload | common))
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
