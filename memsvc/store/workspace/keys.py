"""Search keys: the questions that a passage answers, as a model wrote them. They only rank, and are never shown."""

import zlib
from collections.abc import Sequence
from enum import IntEnum

from memsvc.store.workspace.entries import Entry
from memsvc.store.workspace.records import Record
from memsvc.text.budget import cut_to_tokens
from memsvc.text.dates import without_timestamps
from memsvc.text.secrets import mask_secrets

MOST_QUESTIONS = 3
_QUESTION_TOKENS = 32  # A longer one could be stuffed with the words of every query.


class KeyClass(IntEnum):
    UNKNOWN = 0
    LASTING = 1
    VALUE = 2  # one that may change
    EVENT = 3
    NOISE = 4


def line_hash(entry: Entry) -> int:
    """By its words and its nearest heading, so that it stays the same in another file or on another day."""
    subject = entry.id if entry.session else without_timestamps(entry.heading.rpartition(" > ")[2])
    return zlib.crc32(f"{subject}\0{entry.body}".encode("utf-8", "replace")) >> 1 or 1


def content_hash(lines: Sequence[int]) -> int:
    """That of a single line is the line's own."""
    return lines[0] if len(lines) == 1 else zlib.crc32(" ".join(map(str, lines)).encode()) >> 1 or 1


def key_record(entries: Sequence[Entry], questions: Sequence[object], kind: object = None) -> dict[str, Record]:
    """For the state's table `keys`, from what a model or an agent sent. What is no question is dropped."""
    lines, known = list(map(line_hash, entries)), KeyClass.__members__.get(str(kind).upper(), KeyClass.UNKNOWN)
    texts = (" ".join(mask_secrets(one[:2000]).split()) for one in questions if isinstance(one, str))
    kept = [cut_to_tokens(text, _QUESTION_TOKENS) for text in dict.fromkeys(texts) if text][:MOST_QUESTIONS]
    return {str(content_hash(lines)): {"lines": lines, "class": known.name.lower(), "questions": kept}}
