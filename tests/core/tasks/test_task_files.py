from datetime import datetime

import pytest
from fuzzing import examples
from hypothesis import given
from hypothesis import strategies as st

from memsvc.core.tasks import artefacts, todo

TODO = "tasks/t/TODO.md"
PIECES = [
    *("\n", "\n", "\n  ", " ", "- ", "1. ", "# ", "## 2026-01-01 Step 7: ", "- [x] ", "```", "~~~", "> ", "---", "==="),
    *("<!-- m:abc fact owner -->", "<!-- step:9 -->", "<!--", "-->", "Reason: ", "Steps: 4", "Constraints: "),
    *("| a | b |", "|-|-|", "• ", "**", "word", "原因：", "限制", "[a]: b"),
]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=10).map("".join).map(str.strip).filter(bool)


def flat(text):
    return " ".join(text.split())


def written(text, subject="", fields=()):
    lines = []
    for entry_id in ("one", "two"):
        item = artefacts.item_lines(text, entry_id, "finding", "tool", fields)
        lines += artefacts.addition(lines, "Title", datetime(2026, 3, 1), subject, item)
    items = list(artefacts.items_of(lines, list))
    assert [(item.id, item.source) for item in items] == [("one", "tool"), ("two", "tool")]
    return items[0]


@examples(400)
@given(texts, texts)
def test_any_text_round_trips_and_forges_nothing(text, other):
    finding = artefacts.finding_of(written(text, f"Step 2: {flat(other)}"))
    assert (flat(finding.text), finding.step) == (flat(text), 2)
    text, other = flat(text), flat(other)
    decision = artefacts.decision_of(written(text, fields=[("Reason", other), ("Alternative", text)]))
    assert (decision.choice, decision.reason, decision.alternatives) == (text, other, [text])
    steps = todo.steps_of(todo.numbered([todo.step_line(text), todo.step_line(other)]))
    assert [(step.number, step.text, step.state) for step in steps] == [(1, text, "pending"), (2, other, "pending")]
    assert artefacts.plan_of(list(artefacts.items_of(artefacts.plan_lines("t", text, [other]), list))) == (
        text,
        [other],
    )


def test_a_finding_keeps_its_indentation():
    assert written("def f():\n    return 1").text == "def f():\n    return 1"


def test_steps_keep_their_numbers_through_hand_edits(memory, workspace):
    memory.tasks.new("t", steps=["a", "b", "c", "d"])
    *head, a, b, c, _ = workspace.read(TODO).splitlines()
    edited = [c.replace("] c", "] see"), "  - [ ] part", a.replace("[ ]", "[x]"), b, b.replace("] b", "] copy")]
    workspace.write(TODO, "\n".join([*head, *edited]))
    steps = memory.tasks.show("t").steps
    assert [(step.number, step.text, step.state) for step in steps] == [
        (3, "see", "split"),
        (5, "part", "pending"),
        (1, "a", "done"),
        (2, "b", "pending"),
        (6, "copy", "pending"),
    ]
    assert steps[2].finding is None
    assert memory.tasks.done("t", 5, "fine").steps[0].state == "done"


def test_steps_in_a_comment_or_code_are_left_alone(memory, workspace):
    hidden = "<!--\n- [ ] old <!-- step:7 -->\n- [ ] later\n-->\n```\n- [ ] example\n```\n"
    workspace.write(TODO, f"{hidden}- [ ] real\n")
    assert [step.text for step in memory.tasks.show("t").steps] == ["real"]
    assert hidden in workspace.read(TODO)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_files_keep_their_encoding_and_line_ends(memory, workspace, encoding):
    steps = workspace.write(TODO, "# 待办事项\r\n- [ ] 复制订单数据库的表\r\n- [ ] 切换全部流量\r\n".encode(encoding))
    found = workspace.write("tasks/t/FINDINGS.md", "# 发现\r\n\r\n- 我们的数据库磁盘很慢\r\n".encode(encoding))
    task = memory.tasks.done("t", 1, "没有发现问题")
    assert (task.next.text, task.steps[0].finding) == ("切换全部流量", "没有发现问题")
    for file, words in ((steps, "[x] 复制订单"), (found, "没有发现问题")):
        text = file.read_bytes().decode(encoding)
        assert words in text
        assert text.count("\n") == text.count("\r\n")


def test_a_hand_written_root_plan_is_a_task_and_keeps_its_prose(memory, workspace):
    plan = "# Plan\n\nIntro.\n\n**Goal:** ship it\n\nConstraint: no downtime\n\n## Non-goals\n\n- A rewrite\n"
    workspace.write("PLAN.md", plan)
    workspace.write("TODO.md", "# Todo\n\nSome  prose.\n\n1. [ ] Build\n   with care\n2. [ ] Ship\n\nThe end.\n")
    memory.tasks.split("root", 1, ["Compile"], "too large")
    task = memory.tasks.done("root", 3, "It compiles")
    assert (task.goal, task.constraints, task.next.text) == ("ship it", ["no downtime", "A rewrite"], "Ship")
    assert workspace.read("PLAN.md") == plan
    prose = [line for line in workspace.read("TODO.md").splitlines() if "<!--" not in line]
    assert prose == ["# Todo", "", "Some  prose.", "", "   with care", "", "The end."]


def test_hand_written_findings_decisions_and_checkpoints_are_read(memory, workspace):
    workspace.write(TODO, "- [x] a <!-- step:1 -->\n- [x] b <!-- step:2 -->\n- [x] c <!-- step:3 -->\n")
    workspace.write("tasks/t/FINDINGS.md", "## 第 2 步\n\n磁盘很慢\n")
    workspace.write("tasks/t/DECISIONS.md", "- 用 Postgres\n  - 原因：更快\n  - **Rejected:** MySQL\n")
    workspace.write("tasks/t/CHECKPOINTS.md", "- It works\n  - How: ran it\n  - Steps: 1-2\n")
    task = memory.tasks.show("t")
    assert [(step.finding, step.verified) for step in task.steps] == [(None, True), ("磁盘很慢", True), (None, False)]
    assert (task.decisions[0].reason, task.decisions[0].alternatives) == ("更快", ["MySQL"])
    assert task.findings[0].id == memory.search("磁盘很慢").results[0].id
