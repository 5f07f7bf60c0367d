import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient
from support import eventually

from memsvc.errors import InputError
from memsvc.server.app import create_app


def test_of_many_racing_processes_exactly_one_runs(workspace):
    with ThreadPoolExecutor(6) as pool:
        runs = list(pool.map(lambda _: workspace.run("once", "发票", "--", "sh", "-c", "echo ran >> log"), range(6)))
    assert workspace.read("log") == "ran\n"
    assert {run.returncode for run in runs} <= {0, 75}


def test_failed_runs_again_and_done_is_skipped(workspace):
    codes = [workspace.run("once", "job", "--", "sh", "-c", f"exit {code}").returncode for code in (3, 0, 4)]
    assert codes == [3, 0, 0]


def test_a_command_whose_lock_was_released_keeps_its_exit_code(workspace):
    run = workspace.run("once", "job", "--", "sh", "-c", "rm state/locks/job.jsonl; exit 9")
    assert run.returncode == 9
    assert "not recorded" in run.stderr


def test_a_dead_holder_needs_an_explicit_retry(memory):
    with subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE) as holder:
        first = memory.locks.acquire("job", pid=holder.pid)
        assert not memory.locks.acquire("job", retry=True).acquired
    refused = memory.locks.acquire("job")
    assert (refused.state, refused.acquired) == ("interrupted", False)
    assert memory.locks.acquire("job", retry=True).acquired
    with pytest.raises(InputError, match="taken over"):
        memory.locks.finish("job", run=first.run)


def test_an_expired_lock_is_interrupted_until_released(memory):
    api = TestClient(create_app(memory), base_url="http://127.0.0.1:8765")
    assert api.post("/locks/a/b/acquire", json={"expires_in": 1, "agent": "ada"}).json()["owner"] == "ada"
    eventually(lambda: api.get("/locks").json()["locks"][0]["state"] == "interrupted")
    assert not api.post("/locks/a/b/acquire").json()["acquired"]
    api.post("/locks/a/b/release")
    assert api.post("/locks/a/b/acquire").json()["acquired"]
    assert api.post("/locks/c/acquire", json={"expires_in": 10**15}).status_code in (400, 422)


def test_a_damaged_lock_counts_as_interrupted(memory, workspace):
    workspace.write("state/locks/job.jsonl", '{"v": 1, "sta')
    assert memory.locks.acquire("job").state == "interrupted"


@pytest.mark.parametrize("command", [["once"], ["task", "run"]])
def test_another_commands_options_are_never_taken_for_ours(workspace, tmp_path, command):
    run = workspace.run(*command, "job", "echo", "-w", tmp_path)
    assert (run.returncode, "after --" in run.stderr) == (2, True)
    assert not (tmp_path / "state").exists()
    assert workspace.run(*command, "--help").returncode == 0


@pytest.mark.parametrize("agent", [None, "ada"])
def test_a_holder_is_named_only_if_it_has_a_name(workspace, memory, agent):
    memory.locks.acquire("job", agent=agent)
    for told in (memory.bootstrap().text, workspace.run("once", "job", "--", "true").stderr):
        assert "running, begun" in told
        assert ("by ada" in told, "None" in told) == (bool(agent), False)


@pytest.mark.parametrize("failed", [False, True])
@pytest.mark.parametrize("result", [None, "", "sent"])
def test_a_finished_lock_is_not_reported_as_damaged(memory, failed, result):
    memory.locks.acquire("job")
    memory.locks.finish("job", failed=failed, result=result)
    assert memory.status().warnings == []
