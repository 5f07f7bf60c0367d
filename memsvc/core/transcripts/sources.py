"""Finding the files that hold past conversations, and reading them."""

import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

from memsvc.core.transcripts.exports import in_export, is_export
from memsvc.core.transcripts.hermes import in_hermes
from memsvc.core.transcripts.reading import Transcript, read_transcript, transcript_of, unpacked
from memsvc.errors import InputError, NotFoundError

_DATABASE, _HERMES = "openclaw-agent.sqlite", "state.db"
_PATTERNS = ("**/*.jsonl", "**/*.jsonl*.zst", "**/*.json", f"**/{_DATABASE}", _HERMES)
# Subagents get their prompts from an agent, and the others hold no conversations.
_PASSED_FOLDERS = frozenset({"subagents", "tool-results", ".git", ".memsvc", ".venv", "node_modules"})


@dataclass(frozen=True)
class Source:
    path: Path
    stamp: str  # changes with the file
    modified: datetime

    def transcripts(self) -> Iterator[Transcript]:
        if self.path.name == _HERMES:
            return in_hermes(self.path)
        if is_export(self.path):
            return in_export(self.path)
        return _in_database(self.path) if self.path.name == _DATABASE else iter([read_transcript(self.path)])


def find_sources(place: Path, workspace: Path, patterns: Sequence[str] = ()) -> list[Source]:
    """The file, or those in the folder that fit a pattern. The newest is first."""
    place = Path(os.path.realpath(place))
    if not place.exists():
        raise NotFoundError(f"there is nothing to import at {place}; give a host's name, a folder or a file")
    found = {file for pattern in patterns or _PATTERNS for file in place.glob(pattern)} if place.is_dir() else {place}
    sources = []
    for file in found:
        is_own = any(file.is_relative_to(workspace / name) for name in ("journal", "state"))
        if not is_own and _PASSED_FOLDERS.isdisjoint(file.relative_to(place).parts):
            with suppress(FileNotFoundError):  # Hosts delete old transcripts.
                sources.append(_source(file))
    return sorted(sources, key=lambda source: (source.modified, source.path), reverse=True)


def _source(file: Path) -> Source:
    infos = [file.stat() if os.access(file, os.F_OK) else file.lstat()]
    with suppress(OSError):  # A database's latest rows are in its log.
        infos += [info] if (info := Path(f"{file}-wal").stat()).st_size else []
    stamp = " ".join(f"{info.st_size}:{info.st_mtime_ns}" for info in infos)
    return Source(file, stamp, datetime.fromtimestamp(max(info.st_mtime for info in infos), UTC))


def _in_database(file: Path) -> Iterator[Transcript]:
    """OpenClaw keeps each line of a transcript as a row."""
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as database:
            rows = database.execute(
                "SELECT session_id, event_json, event_zstd FROM transcript_events ORDER BY session_id, seq"
            )
            for session, group in groupby(rows, lambda row: row[0]):
                transcript = transcript_of(
                    [json.loads(text or unpacked(data)) for _, text, data in group if text or data]
                )
                warnings = transcript.warnings if transcript.messages else []
                yield replace(transcript, session=str(session), warnings=warnings)
    except (sqlite3.Error, ValueError, RecursionError) as error:
        raise InputError("transcript", f"cannot be read as OpenClaw's database ({error}); update memsvc") from error
