"""The conversations in Hermes's database, as its memory provider would have been given them."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from memsvc.config import local_folder
from memsvc.core.transcripts.reading import Transcript, transcript_of
from memsvc.errors import InputError

Row = dict[str, Any]

# The provider has the first two lists too, since it cannot import memsvc.
_UNATTENDED = ("cron", "subagent", "curator", "webhook", "msgraph_webhook")
_HOST_OPENINGS = ("[IMPORTANT: ", "[SYSTEM: ", "[System note: ", "[ASYNC DELEGATION ", "[Continuing toward ")
_COMPRESSION = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]", "[PRIOR CONTEXT", "[Your active task list was preserved")
_AFTER_SKILL = "The user has provided the following instruction alongside the skill invocation: "
_PARTS = "\0json:"
_COPYING_SECONDS = 2


def in_hermes(file: Path) -> Iterator[Transcript]:
    """The newest is first. Each query is read to its end, so a running Hermes is never held up."""
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as database:
            database.row_factory = sqlite3.Row

            def rows(table: str, column: str, key: str | None) -> list[Row]:
                return list(map(dict, database.execute(f"SELECT * FROM {table} WHERE {column} = ? ORDER BY id", [key])))

            for (key,) in database.execute("SELECT id FROM sessions ORDER BY started_at DESC").fetchall():
                for session in filter(_is_with_owner, rows("sessions", "id", key)):
                    own, before = (rows("messages", "session_id", session[one]) for one in ("id", "parent_session_id"))
                    transcript = transcript_of([_message(row, session) for row in _said(own, before, session)])
                    folder = session["cwd"] if local_folder(session.get("cwd") or "") else None
                    if transcript.messages:
                        yield replace(transcript, session=key, folder=folder, host="hermes")
    except (sqlite3.Error, ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError("transcript", f"cannot be read as Hermes's database ({error}); update memsvc") from error


def _is_with_owner(session: Row) -> bool:
    return session["source"] not in _UNATTENDED and session.get("chat_type") in (None, "dm")


def _said(rows: list[Row], inherited: list[Row], session: Row) -> Iterator[Row]:
    """A compression or a branch writes the messages that it keeps again, with their old time or with its own."""

    def identity(row: Row) -> tuple[object, ...]:
        return row["role"], row["tool_call_id"] or row["tool_calls"] or row["content"]

    summaries = {row["id"]: row["timestamp"] for row in rows if str(row["content"]).startswith(_COMPRESSION)}
    copied_at = [*summaries.values(), *[session["started_at"]] * bool(inherited)]
    times: dict[tuple[object, ...], set[float]] = {}
    for row in (*inherited, *rows):
        if not (row.get("active", 1) or row.get("compacted")) or row["id"] in summaries:  # The first were undone.
            continue
        earlier, time = times.setdefault(identity(row), set()), row["timestamp"]
        is_copy = time in earlier or (bool(earlier) and any(abs(time - at) < _COPYING_SECONDS for at in copied_at))
        earlier.add(time)
        if not is_copy and row["session_id"] == session["id"] and row["role"] in ("user", "assistant", "tool"):
            yield row


def _message(row: Row, session: Row) -> Row:
    """It has no id, since Hermes numbers the rows afresh when it rewrites a conversation."""
    text = str(row["content"] or "")
    message = {key: row[key] for key in ("role", "timestamp", "tool_call_id")} | {
        "content": json.loads(text.removeprefix(_PARTS)) if text.startswith(_PARTS) else text,
        "tool_calls": json.loads(row["tool_calls"] or "null"),
        "cwd": session.get("cwd"),
        "gitBranch": session.get("git_branch"),
    }
    if row["role"] != "user" or not (text.startswith(_HOST_OPENINGS) or row.get("observed")):
        return message
    if _AFTER_SKILL in text:
        return message | {"content": text.rpartition(_AFTER_SKILL)[2].partition("\n\n[Runtime note:")[0]}
    return message | {"role": "external", "name": "system"}
