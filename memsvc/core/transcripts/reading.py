"""A transcript file of any host to flat messages."""

import hashlib
import json
import stat
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO, cast

from memsvc.core.transcripts import claude, codex, gemini
from memsvc.core.transcripts.json_lines import IrregularError, JsonLines, Lines
from memsvc.core.transcripts.messages import MessageReader, check_length
from memsvc.core.transcripts.recent import Recent
from memsvc.core.transcripts.records import (
    Numbered,
    Record,
    folder_in,
    folder_of,
    host_of,
    inner,
    remote_of,
    session_of,
    unknown_kinds,
)
from memsvc.core.transcripts.turns import Turn
from memsvc.errors import InputError, NotFoundError, StorageError
from memsvc.text.budget import has_more_lines, has_more_values
from memsvc.text.encoding import UndecodableError, decode, split_lines

MAX_BYTES = 256 * 2**20
MAX_RECORDS = 500_000
MAX_VALUES = 16_000_000
MAX_TOOL_CHARACTERS = 8000
_MAX_WARNINGS = 10


@dataclass(frozen=True)
class Transcript:
    session: str
    messages: list[dict[str, Any]]  # role, content, id, time, name, cwd and gitBranch, ready for JSON and for turns_of
    warnings: list[str]
    folder: str | None = None  # in which the conversation began
    remote: str | None = None  # the URL of that folder's repository, if the host recorded it
    host: str | None = None  # whose layout it has


class Reading:
    """How far one transcript has been read. Whatever has changed before that point is read afresh."""

    def __init__(self) -> None:
        self.lines = JsonLines(MAX_RECORDS, MAX_VALUES, MAX_BYTES)
        self._start_records()
        self._start_turns()

    def _start_records(self) -> None:
        self.unknown: Counter[str] = Counter()
        self._records: Numbered = []
        self._is_codex = False
        self._wrapped = claude.Messages()

    def messages(self, header: Record, records: Numbered) -> Numbered:
        if records[: len(self._records)] != self._records:
            self._start_records()
        new = records[len(self._records) :]
        self._records += new
        self.unknown += unknown_kinds(new)
        if "projectHash" in header:
            return list(gemini.messages_of(header, records))
        self._is_codex |= any("type" in record and inner(record, "payload") for _, record in new)
        self._wrapped.add([] if self._is_codex else new)
        messages, undone = codex.messages_of(records) if self._is_codex else self._wrapped.of(records)
        return [(number, one | {"undone": True} if number in undone else one) for number, one in messages]

    def _start_turns(self) -> None:
        self._read: Numbered = []
        self._reader = MessageReader()
        self._occurrences: Counter[str] = Counter()
        self._turns: list[Turn] = []
        self._flat: list[Record] = []
        self._place: Record = {}
        self._problems: list[tuple[int, str]] = []

    def flat(self, messages: Numbered) -> tuple[list[Record], list[tuple[int, str]]]:
        """With the problems. A later record can take back an earlier message, as a rewind does."""
        if messages[: len(self._read)] != self._read:
            self._start_turns()
        for number, message in messages[len(self._read) :]:
            if folder := folder_in(message):  # It holds until another is named.
                self._place = {"cwd": folder, "gitBranch": message.get("gitBranch") or None}
            try:
                changed = self._reader.read(message, self._turns)
                self._flat += [_flat(turn, self._occurrences) | self._place for turn in self._turns[len(self._flat) :]]
                for place in changed:
                    self._flat[place] = self._flat[place] | {"outcome": self._turns[place].outcome}
            except InputError as error:
                self._problems.append((number, f"{error.field} {error.problem}"))
            check_length("transcript", len(self._flat))
        self._read = messages
        return self._flat.copy(), self._problems


def read_transcript(path: Path, recent: Recent[Reading] | None = None) -> Transcript:
    """Read a Claude Code, Codex, Gemini CLI or OpenClaw transcript, or messages as JSON or JSON Lines."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # a pipe would block a hook for ever
            raise InputError("transcript", f"{path} is not a regular file; give the path of a JSON or JSONL file")
        with _opened(path) as stream:
            transcript = _read(path, stream, recent or Recent())
        return transcript if transcript.folder else replace(transcript, folder=gemini.folder_of(path))
    except FileNotFoundError:
        raise NotFoundError(f"there is no transcript at {path}; check the path") from None
    except OSError as error:
        raise StorageError(f"cannot read {path}: {error.strerror}; check the path and its permissions") from None
    except UndecodableError as error:
        raise InputError("transcript", f"{path}: {error}") from None
    except RecursionError:
        raise InputError("transcript", f"{path} is nested too deeply to be a conversation; check the path") from None


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    import pyzstd  # not at the top, since hooks use this module

    try:
        with pyzstd.open(path) if path.suffix == ".zst" else path.open("rb") as stream:
            yield cast(BinaryIO, stream)
    except (pyzstd.ZstdError, EOFError) as error:
        raise InputError("transcript", f"{path} is not whole Zstandard data ({error}); copy it again") from None


def unpacked(data: bytes) -> bytes:
    """One record that a host stored as Zstandard."""
    import pyzstd

    try:
        return pyzstd.ZstdDecompressor().decompress(data, MAX_BYTES)
    except pyzstd.ZstdError as error:
        raise ValueError(str(error)) from None


def transcript_of(messages: object) -> Transcript:
    """Of messages that a host hands over itself. One that is malformed costs none of the others."""
    return _parse(json.dumps({"messages": messages}), "", [])


def _read(path: Path, stream: BinaryIO, recent: Recent[Reading]) -> Transcript:
    with suppress(IrregularError):
        return _read_by_lines(path, stream, recent)
    stream.seek(0)
    if len(data := stream.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise InputError("transcript", f"{path} holds more than {MAX_BYTES // 2**20} MiB; split it between lines")
    decoded = decode(_without_torn_character(data))
    del data
    return _parse(decoded.text, path.stem, [decoded.warning] if decoded.warning else [])


def _read_by_lines(path: Path, stream: BinaryIO, recent: Recent[Reading]) -> Transcript:
    reading = recent.take(path)
    if not (reading and reading.lines.goes_on_in(stream)):
        reading = Reading()
    transcript = _transcript(reading, reading.lines.read(stream), {}, path.stem, [])
    recent.keep(path, reading, reading.lines.kept_bytes)
    return transcript


def _without_torn_character(data: bytes) -> bytes:
    """Half a character at the end, where the host is still writing, would pass for another encoding."""
    try:
        data.decode()
    except UnicodeDecodeError as error:
        if error.reason == "unexpected end of data":
            return data[: error.start]
    return data


def _parse(text: str, stem: str, warnings: list[str]) -> Transcript:
    if has_more_values(text, MAX_VALUES):
        raise InputError("transcript", f"holds more than {MAX_VALUES:,} JSON values; split the conversation")
    document = _document(text)
    if len(document["messages"]) > MAX_RECORDS if document else has_more_lines(text, MAX_RECORDS):
        raise InputError("transcript", f"holds more than {MAX_RECORDS:,} records; split the conversation")
    lines = Lines()
    for number, value in enumerate(document.get("messages", ()), 1):
        lines.add(number, value)
    written = [] if document else split_lines(text)
    for number, line in enumerate(written, 1):
        lines.parse(number, line, number < len(written) or text.endswith(("\n", "\r")))
    transcript = _transcript(Reading(), lines, document, stem, warnings.copy())
    return transcript if text.strip() else replace(transcript, warnings=warnings)


def _transcript(reading: Reading, lines: Lines, document: Record, stem: str, warnings: list[str]) -> Transcript:
    unit, records = "item" if document else "line", lines.records
    header = document or (records[0][1] if records else {})
    messages, problems = reading.flat(reading.messages(header, records))
    problems = [*lines.problems, *problems]
    warnings += [f"{unit} {number} was skipped: {problem}" for number, problem in sorted(problems)[:_MAX_WARNINGS]]
    if len(problems) > _MAX_WARNINGS:
        warnings.append(f"{len(problems) - _MAX_WARNINGS:,} more {unit}s were skipped")
    if unknown := reading.unknown:
        kinds = ", ".join(f"{kind[:60]!a} ({count:,})" for kind, count in unknown.most_common(5))
        warnings.append(f"records of an unknown kind hold text that was not read: {kinds}; update memsvc")
    if not messages:
        warnings.append("no turns were found; give a JSON list of messages, or update memsvc if a host wrote this file")
    named = [document.get(key) for key in ("session", "session_id", "sessionId")]
    session = next((name for name in named if isinstance(name, str) and name.strip()), session_of(records) or stem)
    session = session.encode(errors="replace").decode()
    host = "gemini" if "projectHash" in header else host_of(records)
    return Transcript(session, messages, warnings, folder_of(records), remote_of(records), host)


def _document(text: str) -> dict[str, Any]:
    """The file as one object with a list of messages; empty if it is to be read by lines."""
    try:
        whole = json.loads(text)
    except ValueError:
        return {}
    if isinstance(whole, list):
        return {"messages": whole}
    return whole if isinstance(whole, dict) and isinstance(whole.get("messages"), list) else {}


def _flat(turn: Turn, occurrences: Counter[str]) -> Record:
    # From the words and not the line number, so that a file written afresh does not reuse an id for new words.
    id_ = turn.id or hashlib.sha256(f"{turn.sent_as or turn.role}\n{turn.text}".encode()).hexdigest()[:16]
    occurrences[id_] += 1
    marks = {"sent_as": turn.sent_as, "outcome": turn.outcome, "sender": turn.sender, "undone": turn.is_undone}
    return {
        "role": turn.role,
        "content": _cut(turn.text) if turn.role in ("tool_call", "tool_result") else turn.text,
        "id": id_ if occurrences[id_] == 1 else f"{id_}~{occurrences[id_]}",
        "time": turn.time.isoformat() if turn.time else None,
        "name": turn.name,
    } | {key: value for key, value in marks.items() if value}


def _cut(text: str) -> str:
    if len(text) <= MAX_TOOL_CHARACTERS:
        return text
    marker = f"\n[cut from {len(text):,} characters]"
    return text[: MAX_TOOL_CHARACTERS - len(marker)] + marker
