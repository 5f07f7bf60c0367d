import json
import os
import sqlite3
import sys
import tomllib
import uuid
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest
import pyzstd
from support import WordEmbedder
from typer.testing import CliRunner

from memsvc import InputError, Memory, NotFoundError
from memsvc.cli.app import build_app
from memsvc.config import user_config_path
from memsvc.core.capture import importer
from memsvc.core.transcripts.reading import read_transcript, transcript_of
from memsvc.store.workspace.journal import Journal

SHOP = "example.com/acme/shop"
PORT = "Remember that the staging database listens on port 5433."


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (git := tmp_path / "home" / "shop" / ".git").mkdir(parents=True)
    (git / "config").write_text('[remote "origin"]\nurl = git@example.com:acme/shop.git\n')
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "OPENCLAW_STATE_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("MEMSVC_TIMEZONE", "UTC")
    monkeypatch.setattr("memsvc.core.memory.embedder_for", lambda *_, **__: WordEmbedder())
    return tmp_path / "home"


@pytest.fixture
def run(workspace):
    def invoke(*arguments, code=0):
        words = ["import", *map(str, arguments), "--json", "-w", str(workspace.root)]
        done = CliRunner().invoke(build_app("import"), words, catch_exceptions=False)
        assert done.exit_code == code
        return json.loads(done.stdout)

    return invoke


@pytest.fixture
def model(tmp_path, monkeypatch):
    """An `llm_command` that gives the reply in one file and counts its calls in another."""

    class Model:
        def answer(self, *notes, **more):
            (tmp_path / "reply").write_text(json.dumps({"notes": notes, **more}))

        @property
        def calls(self):
            return len((tmp_path / "calls").read_text())

    (tmp_path / "calls").touch()
    code = f"open({str(tmp_path / 'calls')!r}, 'a').write('x'); print(open({str(tmp_path / 'reply')!r}).read())"
    (tmp_path / "model.py").write_text(code)
    monkeypatch.setenv("MEMSVC_LLM_COMMAND", f"{sys.executable} {tmp_path / 'model.py'}")
    (canned := Model()).answer()
    return canned


def write(file, records):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(json.dumps(record) + "\n" for record in records))
    return file


def claude(name, *turns, cwd="shop", **more):
    """Each turn is a day and the user's words."""
    records = [
        {
            "type": "user",
            "uuid": str(uuid.uuid5(uuid.NAMESPACE_OID, f"{name} {number}")),
            "sessionId": name,
            "cwd": str(Path.home() / cwd),
            "timestamp": f"{day}T10:00:{number:02}Z",
            "message": {"role": "user", "content": text},
            **more,
        }
        for number, (day, text) in enumerate(turns)
    ]
    return write(Path.home() / ".claude" / "projects" / Path(cwd).name / f"{name}.jsonl", records)


def codex(name, text, **meta):
    payloads = {"session_meta": {"id": name, **meta}, "event_msg": {"type": "user_message", "message": text}}
    records = [{"timestamp": "2025-03-01T10:00:00Z", "type": kind, "payload": one} for kind, one in payloads.items()]
    return write(Path.home() / ".codex" / "sessions" / "2025" / "03" / "01" / f"rollout-{name}.jsonl", records)


def turns(workspace):
    lines = [line for file in sorted(workspace.root.glob("journal/*.jsonl")) for line in file.read_text().splitlines()]
    return [record for record in map(json.loads, lines) if record["kind"] == "turn"]


def contents(workspace):
    files = (file for file in workspace.root.rglob("*") if file.is_file() and ".memsvc" not in file.parts)
    return {file: file.read_bytes() for file in files}


def configure(text):
    user_config_path().parent.mkdir(parents=True, exist_ok=True)
    user_config_path().write_bytes(text.encode())


def test_turns_and_notes_get_their_day_project_and_host_and_leave_the_snapshot(run, workspace, memory):
    claude("a", ("2025-03-01", PORT), ("2025-03-02", "记住：发布日是周四。"))
    memory.flush("now", [{"role": "user", "content": "Mend the cart page"}], agent="claude-code", project=SHOP)
    snapshot = memory.snapshot(agent="claude-code", project=SHOP)
    saved = run("claude-code")["saved"]
    assert [(note["path"], note["project"]) for note in saved] == [(f"memory/2025-03-0{n}.md", SHOP) for n in (1, 2)]
    assert {(turn["agent"], turn["project"]) for turn in turns(workspace)} == {("claude-code", SHOP)}
    assert memory.snapshot(agent="claude-code", project=SHOP) == snapshot
    assert "5433" in memory.search("staging database port").results[0].snippet


def test_a_dry_run_and_a_second_run_change_nothing(run, workspace):
    claude("a", ("2025-03-01", PORT))
    before = contents(workspace)
    assert (run("claude-code", "--dry-run")["turns"], contents(workspace)) == (1, before)
    assert run("claude-code")["turns"] == 1
    after = contents(workspace)
    assert run("claude-code")["unchanged"] == 1
    for damaged in ("", "[]", '{"version": 2, "files": 1}'):
        (workspace.root / "state/local/imports.jsonl").write_text(damaged)
        assert (run("claude-code")["unchanged"], contents(workspace)) == (0, after)


def test_only_what_the_hooks_have_not_flushed_is_added(run, workspace, memory):
    transcript = read_transcript(claude("a", ("2025-03-01", PORT)))
    memory.flush(transcript.session, transcript.messages)
    claude("a", ("2025-03-01", PORT), ("2025-03-01", "And the cart?"))
    assert (run("claude-code")["turns"], len(turns(workspace))) == (1, 2)
    transcript = read_transcript(claude("a", ("2025-03-01", PORT), ("2025-03-01", "And the cart?")))
    assert memory.flush(transcript.session, transcript.messages).turns == 0


def test_a_wider_range_adds_the_rest(run, workspace):
    claude("a", *((f"2025-03-0{n}", f"Question {n}") for n in (1, 2, 3)))
    run("claude-code", "--since", "2025-03-02", "--until", "2025-03-02")
    assert [turn["text"] for turn in turns(workspace)] == ["Question 2"]
    assert run("claude-code")["turns"] == 2


@pytest.mark.parametrize("writes", range(6))
def test_it_resumes_after_a_stop_at_any_write(run, workspace, monkeypatch, writes):
    for n in (1, 2):
        claude(f"s{n}", (f"2025-03-0{n}", f"Remember that the gate code of depot {n} is in the red binder."))
    monkeypatch.setattr(importer, "_GROUP_TURNS", 1)
    add, left = Journal.add, iter(range(writes))

    def stopping(self, records):
        if records and next(left, None) is None:
            raise ZeroDivisionError
        add(self, records)

    monkeypatch.setattr(Journal, "add", stopping)
    with pytest.raises(ZeroDivisionError):
        run("claude-code")
    monkeypatch.setattr(Journal, "add", add)
    run("claude-code")
    assert len(turns(workspace)) == 2
    assert [file.read_text().count("binder") for file in workspace.root.glob("memory/2025-*.md")] == [1, 1]


def test_bad_files_are_named_and_a_file_without_times_has_its_own(run, workspace, home):
    good = write(home / "chats" / "good.jsonl", [{"role": "user", "content": PORT}])
    os.utime(good, (moment := datetime.fromisoformat("2024-05-06T12:00Z").timestamp(), moment))
    bad = {
        "a.json": b'{"name": "shop"}',
        "b.jsonl": b"\0\1\xff",
        "c.json": b"[" * 99_999,
        "openclaw-agent.sqlite": b"x" * 999,
    }
    for name, data in bad.items():
        (good.parent / name).write_bytes(data)
    (good.parent / "d.json").symlink_to("gone")
    (good.parent / "e.json").mkdir()
    result = run(good.parent)
    assert {Path(problem["path"]).name for problem in result["problems"]} == {*bad, "d.json", "e.json"}
    assert [note["path"] for note in result["saved"]] == ["memory/2024-05-06.md"]
    run(good.parent / "a.json", code=1)
    assert run(workspace.root)["files"] == 0


@pytest.mark.parametrize(
    "arguments",
    [
        ["nowhere"],
        ["codex"],
        [".", "--since", "soon"],
        [".", "--since", "2025-02-01", "--until", "2025-01-01"],
        [".", "--yes", "--no-model"],
        [".", "--memory-folders"],
    ],
)
def test_bad_arguments_are_refused(run, arguments):
    with pytest.raises((InputError, NotFoundError)):
        run(*arguments)


def test_forgotten_words_stay_forgotten_whatever_the_files_time(run, workspace, memory, home):
    memory.remember("The project's code name is Bluejay")
    memory.forget(text="Bluejay")
    claude("a", ("2025-03-01", "Remember that the code name is Bluejay."))
    later = write(home / ".claude" / "b.jsonl", [{"role": "user", "content": "Remember that Bluejay ships in May."}])
    os.utime(later, (later.stat().st_mtime + 60,) * 2)
    assert run(home / ".claude")["turns"] == 2
    assert not any(b"Bluejay" in data for data in contents(workspace).values())


def test_switched_off_folders_subagents_and_own_runs_give_no_words_of_the_user(run, workspace, home):
    configure('[folders."~/client"]\ncapture = false\n')
    claude("off", ("2025-03-01", PORT), cwd="client/app")
    claude("side", ("2025-03-01", PORT), isSidechain=True)
    claude("own", ("2025-03-01", PORT), cwd="tmp/memsvc-llm-x1")
    codex("sub", PORT, source={"subagent": "review"})
    result = run(home)
    assert (result["switched_off"], result["saved"], result["problems"]) == (1, [], [])
    assert [turn["role"] for turn in turns(workspace)] == ["external"]
    configure("")
    assert len(run("claude-code")["saved"]) == 1


def test_a_folder_that_is_gone_still_has_a_project(run, home):
    codex(
        "a", "Mend the cart", cwd=str(home / "gone"), git={"repository_url": "https://me:pw@example.com/acme/shop.git"}
    )
    codex("b", "Mend the blog", cwd=str(home / "blog"))
    assert run("codex")["projects"] == {SHOP: 1, "~/blog": 1}


def test_openclaws_database_adds_what_its_plugin_has_not_sent(run, workspace, memory, home):
    said = [{"role": "user", "content": text, "timestamp": 1740823200000 + n} for n, text in enumerate(("Hi", PORT))]
    memory.flush("s", transcript_of(said[:1]).messages)
    events = [json.dumps({"type": "message", "id": f"e{n}", "message": one}) for n, one in enumerate(said)]
    (folder := home / ".openclaw" / "agents" / "main" / "agent").mkdir(parents=True)
    with closing(sqlite3.connect(folder / "openclaw-agent.sqlite")) as database, database:
        database.execute("CREATE TABLE transcript_events (session_id, seq, event_json, event_zstd)")
        rows = [(0, events[0], None), (1, None, pyzstd.compress(events[1].encode()))]
        database.executemany("INSERT INTO transcript_events VALUES ('s', ?, ?, ?)", rows)
    result = run("openclaw")
    assert [turn["text"] for turn in turns(workspace)] == ["Hi", PORT]
    assert not result["problems"]


def test_another_person_in_an_openclaw_chat_is_not_the_user(run, workspace, home):
    message = {"role": "user", "content": PORT, "__openclaw": {"senderIsOwner": False, "senderName": "Guest"}}
    write(home / ".openclaw/agents/main/sessions/s.jsonl", [{"type": "message", "id": "e1", "message": message}])
    assert run("openclaw")["saved"] == []
    assert [(turn["role"], turn["name"]) for turn in turns(workspace)] == [("external", "Guest")]


@pytest.mark.parametrize("flags", [[], ["--no-model"], ["--dry-run", "--yes"]])
def test_no_quota_is_spent_without_consent(run, model, flags):
    claude("a", ("2025-03-01", PORT))
    result = run("claude-code", *flags)
    assert (result["calls"], model.calls) == (1, 0)
    assert result["tokens"] > 100


def test_the_model_can_take_the_notes_after_the_rules(run, model, open_memory):
    claude("a", ("2025-03-01", "The cart broke because the cache key lacked the locale"))
    assert run("claude-code")["notes_by"] == "rules"
    model.answer({"text": "The cart broke since the cache key lacked the locale.", "type": "finding", "turns": [0]})
    assert [note.path for note in open_memory().redo_notes(apply=True).saved] == ["memory/2025-03-01.md"]


def test_turns_that_a_stopped_import_left_wait_for_no_server(run, workspace, model, monkeypatch):
    for n in (1, 2):
        claude(f"s{n}", (f"2025-03-0{n}", PORT))
    monkeypatch.setenv("MEMSVC_LLM_DAILY_CALLS", "1")
    assert "llm_daily_calls" in run("claude-code", "--yes", code=1)["degraded"][0]
    monkeypatch.delenv("MEMSVC_LLM_DAILY_CALLS")
    with Memory(workspace.root) as memory:
        memory.take_notes()
        assert (model.calls, memory.note_prompt().id, memory.status().waiting_turns) == (1, None, 0)
    assert (run("claude-code", "--yes")["calls"], model.calls) == (1, 2)


@pytest.mark.parametrize(("day", "is_retired"), [("2025-01-01", False), ("2025-09-01", True)])
def test_only_a_later_conversation_retires_a_note(run, memory, model, day, is_retired):
    said = [{"role": "user", "content": PORT, "time": "2025-06-01T10:00Z"}]
    old = memory.flush("s", said, project=SHOP).saved[0].id
    claude("a", (day, "The staging database listens on port 6000"))
    model.answer({"text": "The staging database listens on port 6000.", "type": "fact", "turns": [0], "replaces": old})
    assert len(run("claude-code", "--yes")["saved"]) == 1
    assert (memory.why(old).state != "current", memory.review().items) == (is_retired, [])


@pytest.mark.parametrize(
    "config", ["", "# mine\r\nscan_seconds = 3 # fast\r\n", '[workspaces."WS"] # mine\nextra_paths = ["x"] # ours']
)
def test_memory_folders_are_added_once_and_hold_in_their_project(run, workspace, home, open_memory, config):
    configure(config := config.replace("WS", str(workspace.root)))
    (home / "my blog").mkdir()
    blog = "".join(char if char.isalnum() else "-" for char in str(home / "my blog"))
    projects = claude("a", ("2025-03-01", "Hello")).parent.parent
    for name in ("shop", blog, "-unknown"):
        (projects / name / "memory").mkdir(parents=True)
        (projects / name / "memory" / "testing.md").write_text("Tests run with vitest.\n")
    result = run("claude-code", "--memory-folders")
    assert (set(result["memory_folders"].values()), len(result["problems"])) == ({SHOP, "~/my blog"}, 1)
    assert run("claude-code", "--memory-folders")["memory_folders"] == {}
    text = user_config_path().read_bytes().decode()
    assert (text.count("#"), len(tomllib.loads(text)["path_projects"])) == (config.count("#"), 2)
    memory = open_memory()
    found = [memory.search("vitest", project=name, other_projects=False).results for name in (SHOP, "other")]
    assert [[hit.project for hit in hits] for hits in found] == [[SHOP], []]
