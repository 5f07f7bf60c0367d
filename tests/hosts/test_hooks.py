"""`memsvc hook`, as Claude Code and Codex call it."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest
from support import eventually, finds

from memsvc import StorageError
from memsvc.core.capture import spool_worker as draining
from memsvc.store.workspace.writer import Writer

EVENTS = ("SessionStart", "UserPromptSubmit", "PreCompact", "SessionEnd", "Stop")


@pytest.fixture
def hook(workspace):
    def run(name, *flags, host="claude-code", starts=False, environment=None, **fields):
        event = json.dumps({"hook_event_name": name, "session_id": "s1", **fields}, ensure_ascii=False)
        flags = ("--workspace", workspace.root, "--host", host, *flags, *([] if starts else ["--no-server"]))
        result = workspace.run("hook", *flags, stdin=event if name else "", **(environment or {}))
        assert result.returncode == 0
        if not result.stdout:
            return ""
        output = json.loads(result.stdout)
        assert list(output) == ["hookSpecificOutput"]
        assert output["hookSpecificOutput"]["hookEventName"] == name
        return output["hookSpecificOutput"]["additionalContext"]

    yield run
    for process in servers_of(workspace):
        process.terminate()
        process.wait(60)


def servers_of(workspace):
    found = psutil.process_iter(["cmdline"])
    return [one for one in found if {"serve", str(workspace.root)} <= set(one.info["cmdline"] or ())]


def say(transcript, text):
    record = {"type": "user", "uuid": f"u{hash(text)}", "message": {"role": "user", "content": text}}
    with transcript.open("a", encoding="utf-8") as file:
        file.write(json.dumps(record) + "\n")
    return str(transcript)


def notes(workspace):
    return "".join(file.read_text("utf-8") for file in workspace.root.glob("memory/*.md"))


def warnings(memory):
    return " ".join(f"{problem.path} {problem.reason}" for problem in memory.status().warnings)


@pytest.mark.parametrize("source", ["startup", "resume", "clear", "compact"])
def test_every_start_gives_memory(workspace, hook, source):
    workspace.write("MEMORY.md", "- The office is in Đà Nẵng → 東京\n")
    assert "Đà Nẵng → 東京" in hook("SessionStart", source=source, environment={"PYTHONIOENCODING": "cp1252"})


@pytest.mark.parametrize("by", ["transcript", "stdin"])
def test_what_a_hook_captures_survives_a_cp1252_console(workspace, memory, hook, tmp_path, by):
    text = "From now on we fly Đà Nẵng → 東京 on Mondays."
    fields = {
        "transcript": {"transcript_path": say(tmp_path / "t.jsonl", text)},
        "stdin": {"host": "openclaw", "messages": [{"role": "user", "content": text}]},
    }
    hook("PreCompact", environment={"PYTHONIOENCODING": "cp1252"}, **fields[by])
    memory.watch()
    eventually(lambda: not memory.status().spooled)
    assert text in notes(workspace)
    assert finds(memory, "東京")


@pytest.mark.parametrize("words", ["about the rollout plan", "关于发布计划的说明", "о плане выпуска версии"])
def test_a_large_memory_is_cut_between_entries_under_the_hosts_cap(workspace, hook, words):
    workspace.write("MEMORY.md", "".join(f"- Note {number} {words}, the end.\n" for number in range(1000)))
    text = hook("SessionStart", host="codex")
    assert 4000 < len(text.encode()) < 10_000
    assert "more of Beliefs" in text
    assert all(line.endswith("the end.") for line in text.splitlines() if line.startswith("- Note"))


@pytest.mark.parametrize("name", EVENTS)
def test_a_hook_never_blocks_the_host(workspace, memory, hook, name):
    assert "decision" not in hook(name, "--no-such-flag", transcript_path="/no/such/file.jsonl", prompt=7)
    assert "--no-such-flag" in warnings(memory)
    hook(name, transcript_path="/no/such/file.jsonl")
    assert "--no-such-flag" not in warnings(memory)


@pytest.mark.parametrize("stdin", ["", "{", "[]", '{"hook_event_name": 3}'])
def test_bad_input_is_shown_in_status(workspace, memory, stdin):
    result = workspace.run("-w", workspace.root, "hook", "--host", stdin=stdin)
    assert (result.returncode, result.stdout) == (0, "")
    assert "stdin: must be" in warnings(memory)


def test_a_hook_gives_up_on_a_host_that_never_closes_stdin(workspace):
    code = "import sys; from memsvc.hosts import hook; hook._LONGEST_SECONDS = 0.2; hook.run_hook(sys.argv[1:])"
    command = [sys.executable, "-c", code, "--workspace", workspace.root, "--no-server"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert (process.wait(60), process.stdout.read()) == (0, b"")
        assert b"may not have closed stdin" in process.stderr.read()


def test_it_never_takes_the_current_folder_for_the_workspace(workspace):
    workspace.write("MEMORY.md", "- I am the owner.\n")
    result = workspace.run("hook", stdin='{"hook_event_name": "SessionStart"}')
    assert (result.returncode, result.stdout, "--workspace" in result.stderr) == (0, "", True)


@pytest.mark.parametrize("name", EVENTS)
def test_no_event_loads_a_model_or_the_index(workspace, name):
    command = [sys.executable, "-X", "importtime", "-m", "memsvc", "hook", "-w", workspace.root, "--no-server"]
    imports = subprocess.run(
        command, input=json.dumps({"hook_event_name": name}), capture_output=True, text=True
    ).stderr
    assert "memsvc.hosts.events" in imports
    heavy = ("numpy", "apsw", "onnx", "pydantic", "typer", "tomlkit", "memsvc.hosts.install")
    assert [module for module in heavy if module in imports] == []


def test_a_prompt_gets_the_next_step_and_relevant_lines_or_nothing(workspace, hook, start_server):
    workspace.write("MEMORY.md", "- Backups run at 02:00 every night.\n")
    assert hook("UserPromptSubmit", prompt="when do backups run?") == ""
    server = start_server().wait_until_ready()
    eventually(lambda: "02:00" in hook("UserPromptSubmit", prompt="when do backups run?"))
    eventually(lambda: hook("UserPromptSubmit", prompt="who won the world cup") == "")
    assert server.client.why(server.client.search("backups", count_recalls=False).results[0].id).recalls == 0
    server.client.tasks.new("move", steps=["Copy the rows"])
    server.process.kill()
    assert "Next: step 1. Copy the rows" in hook("UserPromptSubmit", prompt="go on")


def test_three_compactions_and_an_end_save_each_fact_once(workspace, memory, hook, tmp_path, monkeypatch):
    monkeypatch.setattr(draining, "_RETRY_SECONDS", 0.1)
    append, failures = Writer.append, [StorageError("the disk is full")]

    def failing_once(*arguments):
        if failures:
            raise failures.pop()
        append(*arguments)

    monkeypatch.setattr(Writer, "append", failing_once)
    facts = ["My dog is called Biscuit.", "I live in Porto.", "I prefer tabs over spaces.", "我对花生过敏。"]
    for number, (fact, name) in enumerate(zip(facts, ["PreCompact"] * 3 + ["SessionEnd"], strict=True)):
        hook(name, transcript_path=say(tmp_path / "t.jsonl", f"Remember: {fact}"))
        if number == 1:  # The first two wait in the spool, with no server.
            assert memory.status().spooled == 2
            memory.watch()
    eventually(lambda: not memory.status().spooled)
    assert [notes(workspace).count(fact) for fact in facts] == [1] * 4
    assert not failures
    assert memory.status().last_flush
    eventually(lambda: not warnings(memory))


def test_a_stop_is_flushed_once_the_conversation_is_quiet(workspace, memory, hook, tmp_path):
    for fact in ("I live in Porto.", "My dog is called Biscuit."):
        hook("Stop", transcript_path=say(tmp_path / "t.jsonl", f"Remember: {fact}"))
    memory.watch()
    [job] = workspace.root.glob("state/spool/*.jsonl")
    assert not finds(memory, "Biscuit")
    os.utime(job, (0, 0))
    eventually(lambda: "Biscuit" in notes(workspace))


def test_handed_over_messages_are_spooled_without_secrets_until_a_compaction(workspace, memory, hook):
    key = "sk-proj-" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1eF3hJ5"
    said = f"Remember that I live in Porto. Try {key}"
    hook("Stop", host="openclaw", messages=[{"role": "user", "content": said}, {"role": 1}])
    assert [key in job.read_text() for job in workspace.root.glob("state/spool/*.jsonl")] == [False]
    memory.watch()
    hook("PreCompact", host="openclaw")
    eventually(lambda: "Porto" in notes(workspace))


@pytest.mark.parametrize(("content", "cause"), [('{"novel": "format"}\n', "no turns"), (None, "no transcript")])
def test_a_transcript_that_yields_nothing_shows_in_status(memory, hook, tmp_path, content, cause):
    if content:
        (tmp_path / "t.jsonl").write_text(content)
    hook("PreCompact", transcript_path=str(tmp_path / "t.jsonl"))
    memory.watch()
    eventually(lambda: cause in warnings(memory))


def test_a_cloned_spool_cannot_name_a_file_to_read(workspace, hook, open_memory, tmp_path):
    hook("PreCompact", transcript_path=say(tmp_path / "t.jsonl", "I live in Porto."))
    clone = open_memory(root=shutil.copytree(workspace.root, tmp_path / "clone"))
    clone.watch()
    eventually(lambda: "another copy" in warnings(clone))
    assert not finds(clone, "Porto")


def test_fifty_hooks_leave_one_server_which_makes_way_for_the_owners(workspace, hook, start_server, tmp_path):
    transcript = say(tmp_path / "t.jsonl", "Remember that I live in Porto.")
    with ThreadPoolExecutor(10) as pool:
        list(pool.map(lambda n: hook(EVENTS[n % 5], starts=True, transcript_path=transcript, prompt="hi"), range(50)))
    eventually(lambda: "Porto" in notes(workspace), 60)
    [transient] = servers_of(workspace)
    assert notes(workspace).count("Porto") == 1
    start_server()
    eventually(lambda: not servers_of(workspace), 60)
    assert transient.pid != eventually(lambda: pid_in(workspace))


def pid_in(workspace):
    address = workspace.root / ".memsvc" / "server.json"
    return address.exists() and json.loads(address.read_text())["pid"]


def test_an_idle_server_exits(start_server):
    assert start_server("--idle-exit", "1").process.wait(60) == 0


@pytest.mark.parametrize("name", EVENTS)
def test_a_host_that_is_writing_our_notes_gets_nothing_and_leaves_nothing(workspace, hook, tmp_path, name):
    workspace.write("MEMORY.md", "- The office is in Graz.\n")
    before, transcript = set(workspace.root.rglob("*")), say(tmp_path / "t.jsonl", "Remember that I ski.")
    fields = {"prompt": "Where is the office?", "transcript_path": transcript}
    assert hook(name, starts=True, environment={"MEMSVC_LLM_CHILD": "1"}, **fields) == ""
    assert set(workspace.root.rglob("*")) == before


def test_a_subagent_gets_a_short_bootstrap(workspace, hook):
    workspace.write("MEMORY.md", "".join(f"- Note {number} about the rollout plan.\n" for number in range(1000)))
    assert 500 < len(hook("SubagentStart")) < len(hook("SessionStart")) / 2


@pytest.mark.parametrize("path", [None, "/no/such/file.jsonl"])
def test_a_run_that_keeps_no_transcript_raises_no_warning(memory, hook, path):
    for name in ("Stop", "SessionEnd"):
        hook(name, transcript_path=path)
    assert (memory.status().spooled, warnings(memory)) == (0, "")


class OlderServer(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"instance": "old", "version": "0.2.0"}).encode())


def test_a_server_from_before_an_upgrade_is_not_asked_and_the_user_is_told(workspace, memory, hook, tmp_path):
    with HTTPServer(("127.0.0.1", 0), OlderServer) as server, ThreadPoolExecutor(1) as pool:
        address = {"workspace": str(workspace.root), "host": "127.0.0.1", "port": server.server_port}
        workspace.write(".memsvc/server.json", json.dumps(address | {"instance": "old", "transient": False}))
        pool.submit(server.serve_forever)
        try:
            eventually(lambda: not hook("UserPromptSubmit", prompt="backups?", cwd=str(tmp_path)) and warnings(memory))
        finally:
            server.shutdown()
    assert "restart it" in warnings(memory)


def test_with_a_server_a_prompt_and_a_plain_search_load_little(workspace, hook, start_server):
    workspace.write("MEMORY.md", "- Backups run at 02:00 every night.\n")
    start_server().wait_until_ready()
    root, question = str(workspace.root), "when do backups run?"
    event = json.dumps({"hook_event_name": "UserPromptSubmit", "prompt": question, "cwd": str(workspace.root.parent)})
    eventually(lambda: "02:00" in hook("UserPromptSubmit", prompt=question))
    heavy = {"typer", "pydantic", "numpy", "http.client", "argparse", "memsvc.text.secrets", "memsvc.text.dates"}
    for arguments in (("hook", "--no-server", f"--workspace={root}"), ("search", question, "-w", root)):
        done = workspace.run(*arguments, stdin=event, PYTHONPROFILEIMPORTTIME="1")
        assert "02:00" in done.stdout
        assert not heavy & {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout == workspace.run("search", "-w", root, "--", question).stdout  # through Typer
