"""A transcript in JSON Lines, read a line at a time and without its images, and then only as far as it has grown."""

import codecs
import hashlib
import json
import re
from dataclasses import dataclass, field
from typing import Any, BinaryIO

_CHUNK_BYTES = 2**18
_SHORTEST_IMAGE = 1000
# Where hosts keep encoded images and documents. No reader looks there, except within a tool's own data.
_MEDIA_KEYS = frozenset({"data", "base64", "image_url", "images", "url", "file_data", "result", "signature"})
_ARGUMENT_KEYS = frozenset({"input", "arguments", "args", "response"})
_RESULT_KEYS = frozenset({"content", "output"})
# The bulk of a Codex rollout: reasoning, counters, and copies of what other lines hold.
_UNREAD = re.compile(
    r"compacted|world_state|ghost_snapshot|token_count|(?:agent_)?reasoning\w*|\w+_(?:begin|end|delta)"
)
_LATE_OUTPUT = 2000
_NOT_MARKS = bytes(code for code in range(256) if code not in b",:[{\r\n")


class IrregularError(Exception):
    """Only the whole file can tell: it is one JSON document, is not plain UTF-8, or may be past a limit."""


@dataclass
class Lines:
    records: list[tuple[int, dict[str, Any]]] = field(default_factory=list)
    problems: list[tuple[int, str]] = field(default_factory=list)

    def add(self, number: int, value: object) -> None:
        if isinstance(value, dict):
            self.records.append((number, value))
        else:
            self.problems.append((number, "it is not a JSON object"))

    def parse(self, number: int, line: str, is_whole: bool, is_late: bool = False) -> int | None:
        """How many characters were let go, or None if no reader needs it. A line that is not whole may yet grow."""
        try:
            value = json.loads(line)
        except ValueError:
            if is_whole and line.strip():
                self.problems.append((number, "it is not valid JSON"))
            return len(line)
        dropped = _drop_media(value) if len(line) > _SHORTEST_IMAGE else 0
        if isinstance(value, dict) and isinstance(payload := value.get("payload"), dict):
            item = payload.get("item")
            is_copy = isinstance(item, dict) and not str(item.get("type")).endswith("Message")
            if is_copy or _UNREAD.fullmatch(str(payload.get("type") or value.get("type"))):
                return None
            if is_late or value.get("type") == "turn_context":
                value["payload"] = _shortened(payload, value.get("type") == "turn_context")
                dropped = len(line) - len(json.dumps(value, ensure_ascii=False))
        self.add(number, value)
        return dropped


def _shortened(payload: dict[str, Any], is_context: bool) -> dict[str, Any]:
    if is_context:
        return {key: payload[key] for key in ("cwd", "git", "turn_id") if key in payload}
    output = payload.get("output")
    for holder, key in [(block, "text") for block in output] if isinstance(output, list) else [(payload, "output")]:
        if isinstance(holder, dict) and isinstance(text := holder.get(key), str) and len(text) > _LATE_OUTPUT:
            holder[key] = text[:_LATE_OUTPUT].rpartition(" ")[0] + " […]"  # Half a secret would not be masked.
    return payload


class JsonLines:
    def __init__(self, most_lines: int, most_values: int, most_bytes: int) -> None:
        self._most_lines, self._most_values, self._most_bytes = most_lines, most_values, most_bytes
        self._lines = Lines()
        self._digest = hashlib.sha256()
        self._bytes = self._count = self._unread = self._marks = 0
        self.kept_bytes = 0

    def goes_on_in(self, stream: BinaryIO) -> bool:
        """Whether the file still starts with all that was read. Its size and time cannot tell that."""
        digest, left = hashlib.sha256(), self._bytes
        while left and (chunk := stream.read(min(left, _CHUNK_BYTES))):
            digest.update(chunk)
            left -= len(chunk)
        return digest.digest() == self._digest.digest()

    def read(self, stream: BinaryIO) -> Lines:
        """All the lines so far. One without its end is read again next time."""
        if not self._bytes:
            stream.seek(0)
            # Two lines of which the first is whole JSON cannot be one document.
            first = stream.readline(self._most_bytes)
            self._marks_with(first)
            if not (stream.readline(self._most_bytes).lstrip().startswith(b"{") and _is_json(_text(first))):
                raise IrregularError
        stream.seek(self._bytes)
        while line := stream.readline(self._most_bytes):
            marks, text = self._marks_with(line), _text(line)
            if not line.endswith(b"\n"):
                lines = Lines(self._lines.records.copy(), self._lines.problems.copy())
                lines.parse(self._count + 1, text, text.endswith("\r"))
                return lines
            self._digest.update(line)
            self._bytes, self._count = self._bytes + len(line), self._count + 1
            # A turn's id is made from its whole text, so output is cut only past the size that was always read.
            if (dropped := self._lines.parse(self._count, text, True, self._bytes > self._most_bytes)) is None:
                self._unread += 1
            else:
                self._marks, self.kept_bytes = (
                    min(marks, self._marks + len(line) - dropped + 1),
                    self.kept_bytes + len(line) - dropped,
                )
        return self._lines

    def _marks_with(self, line: bytes) -> int:
        """There is at most one JSON value for each mark."""
        is_large = len(line) >= self._most_bytes or self.kept_bytes > 2 * self._most_bytes
        marks = 0 if is_large else self._marks + len(line.translate(None, _NOT_MARKS))
        if is_large or marks >= self._most_values or self._count - self._unread >= self._most_lines:
            raise IrregularError
        return marks


def _text(line: bytes) -> str:
    if b"\0" in line or (b"\r" in line and b"\r" in line.removesuffix(b"\n").removesuffix(b"\r")):
        raise IrregularError
    try:
        return codecs.utf_8_decode(line, "strict", False)[0]  # This leaves out half a character at the end.
    except UnicodeDecodeError:
        raise IrregularError from None


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def _drop_media(record: object) -> int:
    dropped, holders = 0, [record]
    while holders:
        if isinstance(holder := holders.pop(), list):
            holders += holder
        elif isinstance(holder, dict):
            for key, value in holder.items():
                if key in _MEDIA_KEYS and (size := _encoded_size(value)):
                    holder[key], dropped = "", dropped + size
                elif key not in _ARGUMENT_KEYS and not (key in _RESULT_KEYS and isinstance(value, dict)):
                    holders.append(value)
    return dropped


def _encoded_size(value: object) -> int:
    """Of a long string without words, or a list of them; else 0."""
    items = value if isinstance(value, list) else [value]
    texts = [one for one in items if isinstance(one, str) and len(one) > _SHORTEST_IMAGE and one.isascii()]
    return sum(map(len, texts)) if len(texts) == len(items) and not any(" " in text for text in texts) else 0
