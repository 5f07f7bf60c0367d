"""Gemini CLI's transcript, which logs the changes to its model's history, to what was said.

What a compression removes or shortens was still said, so it stays. What was rewound is taken back.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from memsvc.config import local_folder
from memsvc.core.transcripts.records import Numbered, Record

# Gemini escapes the angle brackets of what a hook adds.
_HOOK_CONTEXT = re.compile(r"<hook_context>[^<]*</hook_context>")
_AFTER_SUMMARY = "Got it. Thanks for the additional context!"
_FILES = "--- Content from referenced files ---"
# Messages that Gemini writes in the user's place.
_HOST_MESSAGE = re.compile(
    r"<session_context>|<state_snapshot>|This is the Gemini CLI\. We are setting up|System: Potential loop detected"
    r"|Here is (?:a summary of changes in )?the user's editor context|(?:System: )?Please continue\.\Z"
)
_OUTCOMES = {"error": "failed", "cancelled": "rejected"}
_SHELL = "I ran the following shell command:"


def folder_of(transcript: Path) -> str | None:
    """The project's folder is named in a file beside the folder `chats`."""
    with suppress(OSError, ValueError):
        if transcript.parent.name == "chats" and (file := transcript.parent.parent / ".project_root").is_file():
            folder = file.read_text("utf-8").strip()
            return folder if local_folder(folder) and folder.isprintable() else None
    return None


def messages_of(header: Record, records: Numbered) -> Iterator[tuple[int, Record]]:
    history = _History()
    for number, record in records:
        history.read(number, record)
    origin = {"kind": "agent"} if header.get("kind") == "subagent" else None
    for number, record in history.said():
        common = {"id": record["id"], "time": record.get("timestamp"), "undone": record.get("undone")}
        if record.get("type") == "user":
            yield from ((number, common | {"origin": origin} | message) for message in _prompt(record))
        elif record.get("type") == "gemini":
            yield number, common | {"role": "assistant", "content": _words(record.get("content"))}
            yield from ((number, common | message) for message in _tool_traffic(record))


class _History:
    def __init__(self) -> None:
        self._messages: dict[str, tuple[int, Record]] = {}
        self._rewound: Numbered = []
        self._unsaid: set[str] = set()
        self._since_reply: set[str] = set()

    def read(self, number: int, record: Record) -> None:
        if isinstance(target := record.get("$rewindTo"), str):
            while target in self._messages:
                line, message = self._messages.popitem()[1]
                self._rewound.append((line, message | {"undone": True}))
        elif isinstance(patch := record.get("$patch"), dict):
            self._mark_copies({id_ for id_ in _listed(patch.get("removeIds")) if isinstance(id_, str)})
        elif isinstance(change := record.get("$set", record), dict) and "messages" in change:
            before = set(self._messages)
            kept = [message for message in _objects(change["messages"]) if isinstance(message.get("id"), str)]
            for message in kept:
                if message["id"] not in before:
                    self._add(number, message)
            self._mark_copies(before - {message["id"] for message in kept})
        elif isinstance(record.get("id"), str):
            self._add(number, record)

    def said(self) -> Numbered:
        rewound = (one for one in self._rewound if one[1]["id"] not in self._messages)
        return [one for one in (*self._messages.values(), *rewound) if one[1]["id"] not in self._unsaid]

    def _add(self, number: int, message: Record) -> None:
        """A reply is written again each time that one of its tool calls moves on."""
        if message.get("content") == [{"text": _AFTER_SUMMARY}] and message.get("type") == "gemini":
            self._unsaid |= {message["id"], next(reversed(self._messages), "")}
        self._messages[message["id"]] = number, message
        if message.get("model"):
            self._since_reply.clear()
        else:
            self._since_reply.add(message["id"])

    def _mark_copies(self, removed: set[str]) -> None:
        """A compression writes the messages that it keeps again, under new ids, and then removes the old ones."""

        def speech(id_: str) -> tuple[str, str]:
            message = self._messages[id_][1]
            return str(message.get("type")), _words(message.get("content"))

        originals = {speech(id_) for id_ in removed if id_ in self._messages}
        added = (id_ for id_ in self._since_reply - removed if id_ in self._messages)
        self._unsaid.update(id_ for id_ in added if speech(id_) in originals)
        self._since_reply.clear()


def _prompt(record: Record) -> Iterator[Record]:
    sent = _words(record.get("content"))
    if sent.startswith(_SHELL):
        yield {"role": "external", "name": "shell", "content": sent}
    elif sent and not _HOST_MESSAGE.match(sent):
        # What was typed, before Gemini added files to it or expanded a command.
        yield {"role": "user", "content": _words(record.get("displayContent")) or sent.partition(_FILES)[0]}


def _tool_traffic(reply: Record) -> Iterator[Record]:
    for position, call in enumerate(_objects(reply.get("toolCalls"))):
        id_ = f"{reply['id']}:{position}"
        block = {"type": "tool_use", "id": id_, "name": call.get("name"), "input": call.get("args")}
        yield {"id": id_, "role": "assistant", "content": [block]}
        for result in _objects([part.get("functionResponse") for part in _objects(call.get("result"))]):
            # The results of calls that ran together may be stored with each of them.
            if result.get("id") in (None, call.get("id")) and isinstance(response := result.get("response"), dict):
                output = response.get("output", response.get("error", response))
                text = _words(output if isinstance(output, str) else json.dumps(output, ensure_ascii=False))
                outcome = _OUTCOMES.get(str(call.get("status")))
                yield {
                    "id": f"{id_}:result",
                    "role": "tool_result",
                    "call_id": id_,
                    "content": text,
                    "outcome": outcome,
                }


def _words(content: object) -> str:
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, dict) and not part.get("thought") else part for part in parts)
    return _HOOK_CONTEXT.sub("", "\n".join(text for text in texts if isinstance(text, str))).strip()


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _objects(value: object) -> list[Record]:
    return [item for item in _listed(value) if isinstance(item, dict)]
