import json

import pytest
from fastapi.testclient import TestClient
from support import snippets

from memsvc.cli.tasks import _task_lines
from memsvc.core.tasks import artefacts
from memsvc.errors import InputError, NotFoundError
from memsvc.server.app import create_app


@pytest.fixture
def tasks(memory):
    memory.tasks.new("move", steps=["Copy the schema", "Copy the rows", "切换流量"], goal="Move orders")
    return memory.tasks


def all_text(workspace):
    return "".join(file.read_text() for file in workspace.root.rglob("*") if file.suffix in (".md", ".jsonl"))


def test_starting_a_task_again_resumes_it_and_overwrites_nothing(tasks):
    tasks.done("move", 1, "nothing found")
    task = tasks.new("move", steps=["Other"], goal="Other")
    assert (task.resumed, task.goal, task.next.text, len(task.steps)) == (True, "Move orders", "Copy the rows", 3)


def test_every_finding_is_shown_of_a_step_that_was_finished_twice_unticked_or_deleted(tasks, workspace):
    findings = ["Two enums", "Also a view", "40 tables", "流量已切换"]
    for step, finding in zip((1, 1, 2, 3), findings, strict=True):
        tasks.done("move", step, finding)
    todo = workspace.read("tasks/move/TODO.md").replace("[x] Copy the rows", "[ ] Copy the rows")
    workspace.write("tasks/move/TODO.md", todo[: todo.index("- [x] 切换流量")])
    shown = "\n".join(_task_lines(tasks.show("move")))
    assert [shown.count(finding) for finding in findings] == [1, 1, 1, 1]


def test_a_finding_and_a_reason_are_required(tasks):
    before = tasks.show("move")
    with pytest.raises(InputError, match="finding"):
        tasks.done("move", 1, " ")
    with pytest.raises(InputError, match="reason"):
        tasks.decide("move", "Use COPY", "")
    with pytest.raises(InputError, match="reason"):
        tasks.skip("move", 1, "")
    with pytest.raises(NotFoundError):
        tasks.done("move", 9, "nothing found")
    assert tasks.show("move") == before


def test_each_change_is_recorded_once_though_sent_twice(tasks):
    for call, arguments, options in [
        (tasks.done, (1, "Two enums"), {}),
        (tasks.split, (2, ["Old rows", "New rows"], "too large"), {}),
        (tasks.add, (["Count rows"], "to be sure"), {"after": 4}),
        (tasks.skip, (3, "不需要"), {}),
        (tasks.note, ("The disk is slow",), {}),
        (tasks.checkpoint, ("Schemas match", "diff"), {}),
    ]:
        task = call("move", *arguments, **options)
        assert call("move", *arguments, **options) == task
    assert [(step.number, step.parent) for step in task.steps if step.state == "pending"] == [(4, 2), (6, 2), (5, 2)]
    assert [decision.reason for decision in task.decisions] == ["too large", "to be sure", "不需要"]


def test_a_checkpoint_tells_verified_from_ticked(tasks):
    tasks.done("move", 1, "Two enums")
    tasks.checkpoint("move", "Schemas match", "diff")
    assert [step.verified for step in tasks.done("move", 2, "900 rows").steps] == [True, False, False]
    with pytest.raises(InputError, match="not done"):
        tasks.checkpoint("move", "Traffic", "curl", steps=[3])


def test_each_change_is_a_journal_event(tasks, workspace):
    tasks.done("move", 1, "Two enums", agent="ada")
    tasks.skip("move", 2, "empty table")
    tasks.close("move", force=True)
    lines = [line for file in sorted(workspace.root.glob("journal/*.jsonl")) for line in file.read_text().splitlines()]
    events = [record["event"] for record in map(json.loads, lines) if record["kind"] == "task"]
    assert events == ["started", "finding", "done", "decision", "skipped", "closed"]


def test_search_by_type_and_task_also_after_archiving(tasks, memory):
    tasks.new("other", steps=["Look"])
    tasks.done("other", 1, "The walrus sleeps elsewhere")
    tasks.done("move", 1, "The walrus table has two enums")
    tasks.decide("move", "Keep the walrus index", "reads are frequent")
    tasks.checkpoint("move", "The walrus dump restores", "restored it")
    for closed in (False, True):
        expected = {"finding": "two enums", "decision": "reads are frequent", "task": "restores"}
        if closed:
            tasks.close("move", force=True, learnings=["Always vacuum the walrus table before a dump"])
            expected["learning"] = "vacuum"
        for kind, words in expected.items():
            found = [hit for hit in snippets(memory.search("walrus", task="move", types=[kind])) if "walrus" in hit]
            assert len(found) == 1
            assert words in found[0]


def test_learnings_reach_memory_md_only_when_accepted(tasks, memory, workspace):
    with pytest.raises(InputError, match="force"):
        tasks.close("move")
    task = tasks.close(
        "move", force=True, learnings=["Postgres enums need an explicit cast in COPY", "Use password=Xk29fj3Lq8"]
    )
    assert [answer.status for answer in task.admitted] == ["review", "rejected"]
    assert not (workspace.root / "MEMORY.md").exists()
    memory.accept(task.admitted[0].id)
    assert "explicit cast" in workspace.read("MEMORY.md")
    assert not tasks.all().tasks
    with pytest.raises(InputError, match="closed"):
        tasks.note("move", "late")


@pytest.mark.parametrize(("gap", "part"), [("\n", 0), ("\n\n", 1), ("\n- ", -1)])
def test_a_long_tool_finding_stays_untrusted_and_is_forgotten_whole(tasks, memory, workspace, gap, part):
    text = gap.join(f"Walrus p{number}{'ier' * 50}" for number in range(14))
    tasks.done("move", 1, text, source="tool")
    hits = memory.search("walrus", limit=50, min_score=0, types=["finding"]).results
    assert len(hits) > 1
    assert {hit.source for hit in hits} == {"tool"}
    memory.forget(id=sorted(hits, key=lambda hit: hit.start_line)[part].id)
    assert "Walrus" not in all_text(workspace)
    assert tasks.show("move").findings == []


def test_forget_reaches_task_files_snapshots_and_locks(tasks, memory, workspace):
    tasks.new("call", steps=["Phone Zebulon", "Write up"], goal="Reach Zebulon")
    tasks.done("call", 1, "Zebulon has moved")
    tasks.decide("call", "Write a letter", "Zebulon has no phone")
    memory.locks.acquire("letter")
    memory.locks.finish("letter", result="sent to Zebulon")
    memory.forget(text="Zebulon", force=True)
    assert "Zebulon" not in all_text(workspace)
    assert tasks.show("call").next.number == 2
    assert memory.locks.acquire("letter").state == "done"


def test_check_sees_decisions(tasks, memory, workspace):
    workspace.write("MEMORY.md", "## Decisions\n\n- The orders database is MySQL.\n")
    tasks.decide("move", "The orders database is Postgres.", "it has enums")
    assert "tasks/move/DECISIONS.md" in repr(memory.check())


def test_finishing_a_step_parses_only_the_new_finding(memory, monkeypatch):
    memory.tasks.new("long", steps=[f"Read file {number}" for number in range(20)])
    for number in range(1, 20):
        memory.tasks.done("long", number, f"File {number} is fine")
    parsed, find_blocks = [], artefacts.find_blocks
    monkeypatch.setattr(artefacts, "find_blocks", lambda lines: parsed.extend(lines) or find_blocks(lines))
    memory.tasks.done("long", 20, "The last is fine")
    assert 0 < len(parsed) < 10


def test_a_chinese_task_over_http(memory):
    api = TestClient(create_app(memory), base_url="http://127.0.0.1:8765")
    api.post("/tasks", json={"name": "迁移", "steps": ["复制表", "切换"], "goal": "限制停机时间"})
    assert api.post("/tasks/迁移/done", json={"step": 1}).status_code in (400, 422)
    assert api.post("/tasks/迁移/done", json={"step": 1, "finding": "好", "source": "owner"}).status_code in (400, 422)
    task = api.post("/tasks/迁移/done", json={"step": 1, "finding": "没有发现"}).json()
    assert (task["goal"], task["next"]["text"]) == ("限制停机时间", "切换")
    assert api.post("/tasks/迁移/close", json={"force": True}).json()["path"] == "tasks/archive/迁移"
    assert api.get("/tasks/absent").status_code == 404
