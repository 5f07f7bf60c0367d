"""A long task survives wiped contexts, killed servers and a person's edits."""

import random
import re
import subprocess
import sys

from folders import HELPERS

AGENT = HELPERS / "scripted_agent.py"
EDITS = {
    2: lambda todo: todo.replace("- [ ] Move table 13", "- [x] Move table 13"),
    4: lambda todo: todo.replace("- [ ] Move table 14", "- [ ] Tell the team\n- [ ] Move the big table 14"),
    6: lambda todo: re.sub(r"(?s)(- \[.\] Move table 11.*?\n)(.*)", r"\2\1", todo),
}


def test_an_agent_finishes_fifteen_steps_across_many_deaths(workspace, start_server, tmp_path):
    chance, work_log = random.Random(5), tmp_path / "work.log"
    work_log.touch()
    server, kills = start_server(), 0
    for life in range(60):
        before = work_log.read_text().splitlines()
        if "all done" in before:
            break
        if life in EDITS:
            todo = workspace.read("tasks/move/TODO.md")
            assert EDITS[life](todo) != todo
            workspace.write("tasks/move/TODO.md", EDITS[life](todo))
        victim = server.process.pid if life % 3 == 1 else 0
        command = [sys.executable, AGENT, server.url, work_log, str(chance.randint(2, 8)), str(victim)]
        woke = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert not woke.stderr
        for number in re.findall(r"decided (\d+)", "\n".join(before)):
            assert f"(reason: table {number} locks when copied)" in woke.stdout
        if woke.returncode == 3:
            server, kills = start_server(), kills + 1

    events = work_log.read_text().splitlines()
    task = server.client.tasks.show("move")
    assert kills >= 3
    assert {step.number: step.state for step in task.steps} == dict.fromkeys(range(1, 17), "done")
    assert [step.number for step in task.steps if step.finding is None] == [13]
    assert "ran step 13" not in events
    assert len(task.decisions) == 4
    assert any(event.startswith("interrupted") for event in events)
    for number in set(range(1, 17)) - {13}:
        own = " ".join(event.split()[0] for event in events if event.endswith(f"step {number}"))
        # It runs again only after an interruption has been reported, and never once it is finished.
        assert re.fullmatch(r"(ran (interrupted )+)*ran finished", own), f"step {number}: {own}"
