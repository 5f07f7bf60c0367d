"""The conversations in a data export of ChatGPT or claude.ai, read one at a time."""

import codecs
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import ijson

from memsvc.core.transcripts.reading import Transcript, transcript_of
from memsvc.errors import InputError

Message = dict[str, Any]

_MEMBER = re.compile(r"(?:.*/)?conversations(?:-\d+)?\.json")
_MARKS = re.compile(rb'(?:\xef\xbb\xbf)?\s*\[.*?"(?:mapping|chat_messages)"\s*:', re.DOTALL)
_CITATION = re.compile("\ue200cite[^\ue201]{0,400}\ue201")  # ChatGPT shows these as links
_MALFORMED = (LookupError, TypeError, AttributeError)


def is_export(file: Path) -> bool:
    if file.suffix != ".json" or not file.is_file():
        return file.suffix == ".zip" and file.is_file()
    with file.open("rb") as stream:
        return bool(_MARKS.match(stream.read(2**16)))


def in_export(file: Path) -> Iterator[Transcript]:
    unread = 0
    try:
        for stream in _streams(file):
            if stream.read(3) != codecs.BOM_UTF8:
                stream.seek(0)
            for conversation in ijson.items(stream, "item", use_float=True):
                try:
                    transcript = _transcript(conversation)
                except _MALFORMED:
                    unread += 1
                    continue
                if transcript.messages:
                    yield transcript
    except (ijson.JSONError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError("transcript", f"cannot be read to its end ({cause}); download the export again") from error
    if unread:
        raise InputError("transcript", f"conversations in an unknown layout: {unread:,}; update memsvc")


def _streams(file: Path) -> Iterator[IO[bytes]]:
    if file.suffix != ".zip":
        with file.open("rb") as stream:
            yield stream
        return
    with zipfile.ZipFile(file) as archive:
        if not (names := list(filter(_MEMBER.fullmatch, archive.namelist()))):
            raise InputError("transcript", "holds no conversations.json; give an export of ChatGPT or claude.ai")
        for name in names:
            with archive.open(name) as member:
                yield member


def _transcript(conversation: Message) -> Transcript:
    """Its host is the service, so that no agent's name can send it to that agent's model."""
    if "mapping" in conversation:
        host, session = "chatgpt", conversation.get("conversation_id") or conversation["id"]
        nodes = conversation["mapping"]
        branch = _branch(nodes, conversation.get("current_node") or next(reversed(nodes), None), "parent")
        messages = [message for node in branch if node.get("message") for message in _of_chatgpt(node["message"])]
    else:
        host, session, branch = "claude.ai", conversation["uuid"], conversation["chat_messages"]
        if branch and all("parent_message_uuid" in one for one in branch):  # Older exports are plain lists.
            last = conversation.get("current_leaf_message_uuid") or branch[-1]["uuid"]
            branch = _branch({one["uuid"]: one for one in branch}, last, "parent_message_uuid")
        messages = [message for one in branch for message in _of_claude(one)]
    return replace(transcript_of(messages), session=str(session), host=host)


def _branch(nodes: dict[str, Message], last: str | None, parent: str) -> list[Message]:
    """What led to the last message. An edited prompt or a second try at a reply leaves the old one on a side branch."""
    found: dict[str, Message] = {}
    while last in nodes and last not in found:
        found[last] = nodes[last]
        last = nodes[last].get(parent)
    return list(found.values())[::-1]


def _of_chatgpt(message: Message) -> Iterator[Message]:
    role, content, about = message["author"]["role"], message["content"], message.get("metadata") or {}
    is_shown = message.get("recipient") in (None, "all") and not about.get("is_visually_hidden_from_conversation")
    if is_shown and role in ("user", "assistant") and content.get("content_type") in ("text", "multimodal_text"):
        parts = content.get("parts") or ()
        words = [part if isinstance(part, str) else part["text"] for part in parts if _is_speech(part)]
        text = _CITATION.sub("", "\n".join(words))
        yield {"role": role, "content": text, "id": message["id"], "time": message.get("create_time")}


def _is_speech(part: Any) -> bool:
    return isinstance(part, str) or (isinstance(part, dict) and part.get("content_type") == "audio_transcription")


def _of_claude(message: Message) -> Iterator[Message]:
    id_, time = message["uuid"], message.get("created_at")
    for number, file in enumerate(message.get("attachments") or ()):
        name, text = file.get("file_name") or "attachment", file.get("extracted_content")
        yield {"role": "external", "name": name, "content": text, "id": f"{id_}:{number}", "time": time}
    # `text` repeats the blocks, with the reasoning and a notice for each tool.
    blocks = message.get("content") or [{"type": "text", "text": message["text"]}]
    text = "\n".join(block["text"] for block in blocks if block.get("type") == "text")
    yield {"role": "user" if message["sender"] == "human" else "assistant", "content": text, "id": id_, "time": time}
