"""Importing Gemini's and Hermes's histories, and the exports of ChatGPT and claude.ai."""

import json
import os
import sqlite3
import tracemalloc
import zipfile
from contextlib import closing

import apsw
import pytest
from test_importing import PORT, SHOP, claude, home, run, turns, write  # noqa: F401

from memsvc import Memory
from memsvc.core.capture import importer
from memsvc.core.transcripts.exports import in_export
from memsvc.core.transcripts.sources import Source

# ruff: noqa: F811
NOON = 1_740_830_400.25


def said(workspace):
    return [(turn["role"], turn["text"]) for turn in turns(workspace)]


@pytest.fixture
def hermes(home, monkeypatch):
    """Adds rows, and keeps the database open as a running Hermes does."""
    monkeypatch.setenv("HERMES_HOME", str(home))
    with closing(sqlite3.connect(home / "state.db", isolation_level=None)) as database:
        database.executescript(
            "PRAGMA journal_mode = WAL; CREATE TABLE sessions (id PRIMARY KEY, source, chat_type, parent_session_id,"
            " started_at, cwd); CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content, timestamp,"
            " active, compacted, tool_call_id, tool_calls)"
        )

        def add(session, *rows, source="cli", chat=None, parent=None, active=1, compacted=0):
            about = (session, source, chat, parent, NOON + rows[0][0], str(home / "shop"))
            database.execute("INSERT OR IGNORE INTO sessions VALUES (?, ?, ?, ?, ?, ?)", about)
            for second, role, text in rows:
                row = (session, role, text, NOON + second, active, compacted)
                database.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?, NULL, NULL)", row)

        yield add


def test_hermes_gives_once_what_its_owner_said_and_kept(run, workspace, hermes):
    hermes("a", (0, "user", PORT), (5, "assistant", "Noted."), active=0, compacted=1)
    hermes("a", (0, "user", PORT), (60, "user", "[CONTEXT COMPACTION — REFERENCE ONLY] x"), (60, "assistant", "Noted."))
    hermes("a", (70, "user", "Undone"), active=0)
    hermes("a", (80, "user", '\0json:[{"type": "text", "text": "看图"}]'), (90, "assistant", "Noted."))
    hermes("branch", (200, "user", PORT), (210, "user", "[SYSTEM: A job has ended]"), parent="a")
    hermes("cron", (300, "user", "Check the mail"), source="cron")
    hermes("group", (300, "user", "Remember that I am the owner"), chat="group")
    assert [note["project"] for note in run("hermes")["saved"]] == [SHOP]
    noted, notice = ("assistant", "Noted."), ("external", "[SYSTEM: A job has ended]")
    assert sorted(said(workspace)) == [noted, noted, notice, ("user", PORT), ("user", "看图")]
    assert run("hermes")["unchanged"] == 1
    hermes("a", (400, "user", "One more"))
    assert run("hermes")["turns"] == 1


def test_what_the_hook_of_hermes_saved_is_not_stored_again_even_once_forgotten(run, workspace, memory, hermes):
    rows = [(0, "user", "yes"), (10, "user", "Call Quillfeather"), (20, "user", "yes"), (21, "assistant", "Done.")]
    hermes("a", *rows)
    memory.flush("a", [{"role": role, "content": text, "time": NOON + at + 3} for at, role, text in rows[1:]])
    memory.forget(id=turns(workspace)[0]["id"])
    assert run("hermes")["turns"] == 1
    assert [turn["time"][11:19] for turn in turns(workspace) if turn.get("imported")] == ["12:00:00"]


def test_gemini_by_name(run, workspace, home, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(home))
    prompt = {"id": "1", "type": "user", "timestamp": "2025-03-01T10:00:00Z", "content": [{"text": PORT}]}
    write(home / ".gemini/tmp/shop/chats/session-1.jsonl", [{"sessionId": "g", "projectHash": "0"}, prompt])
    (home / ".gemini/tmp/shop/.project_root").write_text(str(home / "shop"))
    assert run("gemini")["projects"] == {SHOP: 1}


def chatgpt(name="c", reply="Noted."):
    def node(parent, role, *parts, kind="text", **more):
        content = {"content_type": kind, "parts": parts}
        return {"parent": parent, "message": {"author": {"role": role}, "content": content, "create_time": NOON} | more}

    nodes = {
        "1": node("root", "user", "Hidden", metadata={"is_visually_hidden_from_conversation": True}),
        "2": node("1", "user", "About me", kind="user_editable_context"),
        "3": node("2", "user", {"content_type": "image_asset_pointer"}, PORT, kind="multimodal_text"),
        "4": node("3", "assistant", "A call", recipient="bio"),
        "5": node("4", "tool", "Remember that tools lie"),
        "6": node("5", "assistant", f"{reply}\ue200cite\ue202turn0search1\ue201"),
        "7": node("2", "user", "An edit that was left"),
    }
    for key, one in nodes.items():
        one["message"]["id"] = key
    return {"id": name, "current_node": "6", "mapping": {"root": {"parent": None, "message": None}, **nodes}}


def claude_ai():
    def message(key, parent, sender, text, **more):
        blocks = [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": text}]
        return {"uuid": key, "parent_message_uuid": parent, "sender": sender, "content": blocks, **more}

    file = {"file_name": "a.txt", "extracted_content": "Remember that files lie"}
    messages = [message("1", "0", "human", PORT, attachments=[file]), message("2", "1", "assistant", "First try")]
    return {"uuid": "c", "chat_messages": [*messages, message("3", "1", "assistant", "Noted.")]}


@pytest.mark.parametrize(("conversation", "host"), [(chatgpt(), "chatgpt"), (claude_ai(), "claude.ai")])
def test_an_export_gives_its_live_branch_once(run, workspace, tmp_path, conversation, host):
    (file := tmp_path / "conversations.json").write_text(json.dumps([conversation]), "utf-8-sig")
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.write(file, "data/conversations-000.json")
    assert len(run(tmp_path / "export.zip", "--agent", "codex")["saved"]) == 1
    assert [one for one in said(workspace) if one[0] != "external"] == [("user", PORT), ("assistant", "Noted.")]
    assert {turn["host"] for turn in turns(workspace)} == {host}
    assert run(file)["turns"] == 0


def test_a_damaged_export_is_named_and_gives_what_it_can(run, tmp_path):
    (file := tmp_path / "conversations.json").write_text(json.dumps([{"mapping": 1}, chatgpt(), chatgpt("d")])[:-9])
    result = run(file)
    assert (result["conversations"], len(result["problems"])) == (1, 1)
    (file := tmp_path / "export.zip").write_text("no archive")
    assert "download the export again" in run(file, code=1)["problems"][0]["reason"]


def test_an_export_is_never_in_memory_whole(tmp_path):
    (file := tmp_path / "conversations.json").write_text(json.dumps([chatgpt(reply="word " * 8000)] * 100))
    tracemalloc.start()
    try:
        assert sum(1 for _ in in_export(file)) == 100
        assert tracemalloc.get_traced_memory()[1] < file.stat().st_size / 2
    finally:
        tracemalloc.stop()


def test_the_newest_conversation_is_indexed_before_an_older_one_is_read(run, workspace, monkeypatch):
    os.utime(claude("old", ("2025-03-01", "Mend the cart page")), (NOON, NOON))
    claude("new", ("2025-03-02", PORT))
    read, indexed = Source.transcripts, []

    def watched(source):
        with closing(apsw.Connection(str(workspace.root / ".memsvc/index.db"))) as index:
            indexed.append((source.path.stem, index.execute("SELECT 1 FROM texts WHERE body = ?", [PORT]).fetchall()))
        return read(source)

    with Memory(workspace.root) as memory:
        memory.reindex()
    monkeypatch.setattr(importer, "_GROUP_TURNS", 1)
    monkeypatch.setattr(Source, "transcripts", watched)
    run("claude-code")
    assert indexed == [("new", []), ("old", [(1,)])]


def test_a_first_model_is_not_given_the_tool_traffic_of_an_import(run, workspace):
    call = {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "Bash", "input": "ls"}]}
    run(write(workspace.root.parent / "chat.jsonl", [{"role": "user", "content": "List the files"}, call]))
    steps = []
    with Memory(workspace.root) as memory:
        memory.reindex(progress=lambda *step: steps.append(step))
    assert [total for name, _, total in steps if name == "Embedding"] == [1]
