"""The messages in a Codex rollout, which has had three layouts."""

from datetime import datetime
from itertools import pairwise

from memsvc.core.transcripts.host_text import without_host_text
from memsvc.core.transcripts.records import Numbered, Record, folder_in, inner, words_of

_EVENT_ROLES = {"user_message": "user", "agent_message": "assistant"}
_ITEM_ROLES = {"UserMessage": "user", "AgentMessage": "assistant"}
_CODEX_NOTICES = ("<user_shell_command>", "<subagent_notification>")
_BURST_SECONDS = 1
_UUID7_TIME = len("019d8d43-8682")


def messages_of(records: Numbered) -> tuple[Numbered, set[int]]:
    """With the numbers of the records that were taken back."""
    messages = _messages(_without_copies(records))
    return messages, _rolled_back(records, {number for number, one in messages if _is_prompt(one)})


def _is_prompt(message: Record) -> bool:
    words = words_of(message.get("content"))
    is_hosts = words.startswith(_CODEX_NOTICES) or (words and not without_host_text(words))
    return message.get("role") == "user" and not is_hosts


def _messages(records: Numbered) -> Numbered:
    events: Numbered = []
    items: Numbered = []
    responses: Numbered = []
    tools: Numbered = []
    origin = None
    places = _places(records)
    for number, record in records:
        payload = inner(record, "payload")
        kind, item = payload.get("type"), inner(payload, "item")
        # The host's ids differ among the layouts, and the choice of layout can change as the file grows.
        common = {"time": record.get("timestamp"), "id": None, "origin": origin, **places[number]}
        if record.get("type") == "session_meta" and "subagent" in inner(payload, "source"):
            origin = {"kind": "agent"}  # its prompts come from the agent that started it
        elif record.get("type") == "response_item":
            # No event repeats these notices, so they are kept whichever layout is read.
            is_speech = kind == "message" and not words_of(payload.get("content")).startswith(_CODEX_NOTICES)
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


def _places(records: Numbered) -> dict[int, Record]:
    """By each record's number, its folder. The branch is recorded only for the folder in which a session starts."""
    places: dict[int, Record] = {}
    place: Record = {}
    asked: list[int] = []  # A prompt may be written before the context of its turn.
    for number, record in records:
        payload = inner(record, "payload")
        if record.get("type") in ("session_meta", "turn_context") and (folder := folder_in(payload)):
            if folder != place.get("cwd") or "git" in payload:
                place = {"cwd": folder, "gitBranch": inner(payload, "git").get("branch")}
            places |= dict.fromkeys(asked, place)
            asked = []
        elif (
            payload.get("role") == "user"
            or payload.get("type") == "user_message"
            or inner(payload, "item").get("type") == "UserMessage"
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


def _rolled_back(records: Numbered, prompts: set[int]) -> set[int]:
    """Codex says how many of the user's last turns it drops."""
    starts: list[int] = []
    dropped: set[int] = set()
    for number, record in records:
        payload = inner(record, "payload")
        if number in prompts:
            starts.append(number)
        elif payload.get("type") == "thread_rolled_back" and isinstance(count := payload.get("num_turns"), int):
            kept = max(len(starts) - count, 0)
            dropped.update(range(starts[kept], number) if starts[kept:] else ())
            del starts[kept:]
    return dropped


def _without_copies(records: Numbered) -> Numbered:
    """An older Codex fork opens with its parent's lines, written in one burst. Their turns' ids predate its own id."""
    meta = inner(records[0][1], "payload")
    if not meta.get("forked_from_id") or meta.get("history_base") or meta.get("forked_from_ordinal_exclusive"):
        return records
    for place, ((_, before), (_, record)) in enumerate(pairwise(records), 1):
        turn = str(inner(record, "payload").get("turn_id"))
        is_new = turn[_UUID7_TIME : _UUID7_TIME + 2] == "-7" and turn[:_UUID7_TIME] >= str(meta.get("id"))[:_UUID7_TIME]
        if is_new or not _is_burst(before, record):
            return [records[0], *records[place:]]
    return records[:1]


def _is_burst(before: Record, after: Record) -> bool:
    try:
        pause = datetime.fromisoformat(after["timestamp"]) - datetime.fromisoformat(before["timestamp"])
    except (KeyError, TypeError, ValueError):
        return False
    return pause.total_seconds() <= _BURST_SECONDS
