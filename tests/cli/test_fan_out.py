import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from memsvc.core.running import FanOut, Job


@pytest.fixture
def run(memory, workspace, monkeypatch):
    monkeypatch.chdir(workspace.root)
    memory.tasks.new("t", steps=["a", "b", "丙"])
    return lambda script, **options: FanOut(memory, Job("t", ["sh", "-c", script], **options), print).run()


def findings(memory):
    return [step.finding for step in memory.tasks.show("t").steps]


@pytest.mark.parametrize("command", [["cat"], ["echo", "{}"], ["printenv", "MEMSVC_STEP"]])
def test_a_steps_text_arrives_as_data(memory, command):
    steps = ["$(echo a); `echo b` | 'c' \"d\" * $HOME", "--version", "检查 {}"]
    memory.tasks.new("t", steps=steps)
    FanOut(memory, Job("t", command), print).run()
    assert findings(memory) == steps
    assert {finding.source for finding in memory.tasks.show("t").findings} == {"tool"}


def test_output_with_nothing_readable_still_finishes_the_step(run, memory):
    assert run(r"printf '\033[0m\000'").left == []
    assert findings(memory)[0].startswith("Nothing found")


def test_a_step_that_times_out_stays_pending_and_holds_back_the_reduce(run):
    outcome = run('[ "$MEMSVC_STEP" != b ] || sleep 60', timeout=1, reduce=["cat"])
    assert (outcome.done, outcome.left, outcome.reduced) == ([1, 3], [2], None)
    assert "no end" in outcome.failed["2"]


def test_a_failure_is_retried(run):
    assert run("[ -e tried ] || { touch tried; exit 1; }", retries=1).done == [1, 2, 3]


def test_jobs_run_at_once_and_are_reduced_once(run, memory):
    script = 'touch "on$MEMSVC_STEP_NUMBER"; until [ -e on1 -a -e on2 -a -e on3 ]; do sleep 0.02; done; echo seen'
    assert run(script, jobs=3, timeout=20, reduce=["grep", "-c", "seen"]).reduced == "3"
    assert run(script, reduce=["grep", "-c", "seen"]).reduced is None
    assert memory.tasks.show("t").findings[-1].text == "3"
    assert memory.snapshot().next == "Close the task"


def test_two_runners_share_the_steps(run, workspace):
    script = 'echo "$MEMSVC_STEP" >> log; until [ "$(wc -l < log)" -gt 1 ]; do sleep 0.02; done'
    with ThreadPoolExecutor(2) as pool:
        assert all(outcome.done for outcome in pool.map(lambda _: run(script, timeout=20), range(2)))
    assert sorted(workspace.read("log").split()) == ["a", "b", "丙"]


def test_the_output_of_a_step_deleted_meanwhile_is_kept(run, memory):
    run("grep -v 'step:1 ' tasks/t/TODO.md > new; mv new tasks/t/TODO.md; echo seen")
    assert [finding.text for finding in memory.tasks.show("t").findings] == ["a: seen", "seen", "seen"]


def test_after_a_kill_only_what_is_left_runs(run, workspace):
    # The command's parent is the supervisor, whose parent is memsvc.
    kill = f'"{sys.executable}" -c "import psutil; psutil.Process($PPID).parent().kill()"'
    script = f'echo "$MEMSVC_STEP" >> log; if [ "$MEMSVC_STEP" = b -a ! -e killed ]; then touch killed; {kill}; fi'
    command = ("task", "run", "t", "--json", "--", "sh", "-c", script)
    assert workspace.run(*command).returncode == -9
    resumed = workspace.run(*command)
    assert "Step 2 was interrupted" in resumed.stderr
    assert json.loads(resumed.stdout)["done"] == [2, 3]
    assert workspace.read("log").split() == ["a", "b", "b", "丙"]
