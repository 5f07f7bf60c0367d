"""The messages in a transcript of Claude Code. OpenClaw's are wrapped alike, and a plain file holds bare ones."""

from memsvc.core.transcripts.host_text import without_host_text
from memsvc.core.transcripts.messages import CALLS
from memsvc.core.transcripts.records import MESSAGE_KINDS, Numbered, Record, inner, words_of

_SHORT_ANSWER = 20
_SDKS = ("sdk-ts", "sdk-py")


class Messages:
    """Of the records so far, so that a transcript which has grown costs only its new ones."""

    def __init__(self) -> None:
        self._messages: dict[int, Record] = {}
        self._seen: set[str] = set()
        self._prompts: dict[str, tuple[bool, int]] = {}  # by words: whether they were queued, and where
        self._last_reply = -1

    def add(self, records: Numbered) -> None:
        for number, record in records:
            if (message := self._unwrapped(record)) is not None:
                self._messages[number] = message
                self._drop_repeated_prompt(number, message)

    def of(self, records: Numbered) -> tuple[Numbered, set[int]]:
        """`records` are all that were added. With the numbers of those that were taken back."""
        messages = list(self._messages.items())
        if _is_programs(messages):
            messages = [(number, one | {"origin": {"kind": "program"}}) for number, one in messages]
        return messages, _rewound_branches(records)

    def _unwrapped(self, record: Record) -> Record | None:
        message = inner(record, "message")
        # Not message.id, which Claude Code shares among the blocks of one reply.
        id_ = record.get("uuid") or (record.get("id") if message else None)
        if record.get("isSidechain") or (isinstance(id_, str) and id_ in self._seen):
            return None
        if isinstance(id_, str):
            self._seen.add(id_)
        if (queued := inner(record, "attachment")).get("type") == "queued_command":
            mode = queued.get("commandMode") or "prompt"
            origin = queued.get("origin") or (None if mode == "prompt" else {"kind": mode})
            typed = {"type": "attachment", "role": "user", "content": queued.get("prompt"), "origin": origin}
            return {**queued, **record, **typed, "id": queued.get("source_uuid") or id_}
        if not message:
            return record
        is_message = record.get("type") in MESSAGE_KINDS
        return {"role": record["type"], **record, **message, "id": id_} if is_message else None

    def _drop_repeated_prompt(self, number: int, message: Record) -> None:
        """Claude Code may write a message typed while it worked twice: as an attachment, and as a user record."""
        words = words_of(message.get("content"))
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
    words = words_of(inner(record, "message").get("content")) if is_users else ""
    return bool(without_host_text(words)) and not words.startswith(("<command-", "<bash-", "<teammate-"))


def _is_programs(messages: Numbered) -> bool:
    """People talk through the Agent SDK too. Then a prompt is marked as a human's, or the agent uses tools."""
    records = [message for _, message in messages]
    blocks = (block for one in records if isinstance(one.get("content"), list) for block in one["content"])
    return (
        any(one.get("entrypoint") in _SDKS for one in records)
        and all(
            one.get("entrypoint") in (None, *_SDKS) and inner(one, "origin").get("kind") != "human" for one in records
        )
        and not any(isinstance(block, dict) and block.get("type") in CALLS for block in blocks)
    )


def _rewound_branches(records: Numbered) -> set[int]:
    """Claude Code's rewind puts a second prompt in the place of an earlier one. No other fork of its chain counts."""
    anchors: dict[str, str] = {}  # for each record, the nearest message at or above it
    children: dict[str, list[str]] = {}
    lines: dict[str, int] = {}
    prompts: dict[str, str] = {}  # by the message that they follow
    replaced: list[tuple[str, int]] = []
    for number, record in records:
        own, parent = record.get("uuid"), record.get("parentUuid")
        if not isinstance(own, str) or own in lines or record.get("isSidechain"):
            continue
        lines[own], anchors[own] = number, own
        if not isinstance(parent, str) or parent not in lines or parent == own:
            continue
        children.setdefault(parent, []).append(own)
        if _is_typed(record):
            replaced += [(prompts[anchors[parent]], number)] if anchors[parent] in prompts else []
            prompts[anchors[parent]] = own
        elif ("message" not in record or record.get("isMeta")) and record.get("subtype") != "compact_boundary":
            anchors[own] = anchors[parent]
    rewound: set[int] = set()
    for first, when in replaced:
        branch = [first]
        for own in branch:
            branch += children.pop(own, ())
        # A branch that goes on afterwards is a second terminal's.
        if all(lines[own] < when for own in branch):
            rewound.update(lines[own] for own in branch)
    return rewound
