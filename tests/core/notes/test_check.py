"""`check`: what the owner should look at, with file and line."""

import json

import pytest

from memsvc import Memory

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


def concerns(memory):
    return [(concern.kind, concern.path, concern.line) for concern in memory.check().concerns]


@pytest.mark.parametrize("path", ["contracts/rules.md", "memory/2026-01-05.md"])
@pytest.mark.parametrize(
    ("belief", "rival"),
    [
        ("We deploy on Fridays.", "Never deploy on Fridays."),
        ("The database is Postgres.", "The database is MySQL."),
        ("我们使用 Redis 做缓存。", "我们使用 Memcached 做缓存。"),
    ],
)
def test_a_conflict_with_a_contract_or_a_decision_names_both_places(workspace, memory, path, belief, rival):
    workspace.write("MEMORY.md", f"# Memory\n\n- {belief}\n")
    workspace.write(path, f"## Decisions\n- {rival}\n")
    (concern,) = memory.check().concerns
    assert concern.kind == "conflict"
    assert {(place.path, place.line) for place in (concern, concern.other)} == {("MEMORY.md", 3), (path, 2)}


def test_two_subjects_a_promoted_copy_and_a_corrected_decision_are_no_concern(workspace, memory):
    workspace.write(
        "MEMORY.md", "## Atlas\n- Runs on port 81\n## Birch\n- Runs on port 92\n## Cedar\n- Runs on port 92\n"
    )
    old = memory.remember("Backups run at 02:00.", type="decision")
    memory.remember("Backups run at 03:00.", type="decision", supersedes=old.id)
    assert memory.remember("Backups run at 03:00.", type="decision", durable=True).status == "saved"
    assert concerns(memory) == []


def test_each_repeat_is_reported_once(workspace, memory):
    workspace.write("MEMORY.md", "- Backups run at 02:00.\n" * 3 + "- 护照在抽屉里。\n- 护照在抽屉里\n")
    assert concerns(memory) == [("duplicate", "MEMORY.md", line) for line in (2, 3, 5)]


def test_a_secret_is_located_and_never_repeated(workspace, memory):
    workspace.write("MEMORY.md", f"- The token is {TOKEN}\n" * 2)
    workspace.write("memory/2026-01-05.md", f"# Log\r\n\r\n```\r\n{TOKEN}\r\n```\r\n")
    assert set(concerns(memory)) == {
        ("secret", "MEMORY.md", 1),
        ("secret", "MEMORY.md", 2),
        ("duplicate", "MEMORY.md", 2),
        ("secret", "memory/2026-01-05.md", 4),
    }
    assert TOKEN not in repr(memory.check())


@pytest.mark.parametrize(
    ("text", "line", "cap"),
    [("\n" * 200 + "- Last.\n", 201, "200 lines"), ("- First.\n\n" + "字" * 8400, 3, "25,000 bytes")],
    ids=["lines", "bytes"],
)
def test_a_file_too_large_for_its_host_is_reported_where_it_is_cut(workspace, memory, text, line, cap):
    workspace.write("MEMORY.md", text)
    (concern,) = memory.check().concerns
    assert (concern.kind, concern.line) == ("size", line)
    assert f"{cap} that Claude Code allows" in concern.detail


def test_the_command_fails_only_when_there_is_a_concern(workspace):
    workspace.write("MEMORY.md", "- The badge is teal.\n")
    assert workspace.run("check").returncode == 0
    workspace.write("USER.md", "- The badge is teal.\n")
    result = workspace.run("check", "--json")
    assert (result.returncode, json.loads(result.stdout)["concerns"][0]["kind"]) == (1, "duplicate")


@pytest.mark.parametrize(
    "text",
    [
        "| Plan | Price |\n|---|---|\n| Small | 5 euros |\n| Small | 9 euros |\n",
        "## 接口是这些\n| 名称 | 超时 |\n|---|---|\n| 查询 | 5 秒 |\n| 下单 | 9 秒 |\n",
        "- The ferry leaves at 07:40\n- The ferry leaves at 09:40\n- The ferry leaves at 12:10\n",
        "1. Wait for 5 minutes\n2. Stir well\n3. Wait for 9 minutes\n4. Stir well\n",
        "- 2026-01-03: The tank is at 40%\n- 2026-01-03: The tank is at 70%\n",
        "## Atlas\n- The timeout is 5 s\n### Staging\n- The timeout is 7 s\n## Birch\n- The timeout is 9 s\n",
        "- Port: 80\n## Birch\n- Port: 92\n",
    ],
)
def test_lines_that_stand_beside_each_other_do_not_conflict(workspace, memory, text):
    workspace.write("MEMORY.md", text)
    assert concerns(memory) == []


def test_a_subject_may_come_from_a_heading_or_from_the_words(workspace, memory):
    workspace.write("MEMORY.md", "## Atlas\n- Runs on port 81\n## Booking\n- Seats are held for 10 minutes.\n")
    workspace.write("memory/2026-01-05.md", "## Decisions\n- Atlas runs on port 92\n- Seats are held for 30 minutes.\n")
    assert concerns(memory) == [("conflict", "memory/2026-01-05.md", line) for line in (2, 3)]


REWORDED = f"- Invoices go out by post.\n- Invoices go out by email only {TOKEN}\n"


def test_a_model_judges_each_uncertain_pair_once(workspace):
    prompts = []

    def model(prompt):
        prompts.append(prompt)
        return '{"1": "conflict"}'

    workspace.write("MEMORY.md", REWORDED)
    for _ in range(2):
        with Memory(workspace.root, llm=model) as memory:
            memory.take_notes()
            assert ("conflict", "MEMORY.md", 2) in concerns(memory)
    (prompt,) = prompts
    assert TOKEN not in prompt


def test_verdicts_that_version_0_2_stored_still_hold(workspace, open_memory):
    workspace.write("MEMORY.md", "- Invoices go out by post.\n- Invoices go out by email only.\n")
    workspace.write(".memsvc/verdicts.json", '{"v": 1, "table": {"cff6099fe472": "conflict"}}')
    memory = open_memory()
    assert (concerns(memory), memory.note_prompt().id) == ([("conflict", "MEMORY.md", 2)], None)


def test_a_large_workspace_costs_a_few_calls_and_then_none(workspace):
    prompts = []

    def model(prompt):
        prompts.append(prompt)
        return json.dumps(dict.fromkeys(range(1, 500), "neither"))

    workspace.write("memory/beliefs.md", "".join(f"- Shelf {n} holds old maps and charts.\n" for n in range(300)))
    with Memory(workspace.root, llm=model) as memory:
        assert [(memory.take_notes().degraded, concerns(memory), len(prompts)) for _ in range(2)] == [([], [], 4)] * 2


@pytest.mark.parametrize("reply", ["Quota exceeded", "[]", '{"1": "maybe"}'])
def test_a_failing_model_is_reported_beside_what_is_certain(workspace, reply):
    workspace.write("MEMORY.md", REWORDED)
    with Memory(workspace.root, llm=lambda _: reply) as memory:
        assert memory.take_notes().degraded
        checked = memory.check()
    assert [concern.kind for concern in checked.concerns] == ["secret"]
    assert "not compared" in checked.degraded[0]


def test_a_secret_is_reported_until_its_file_changes(workspace, memory, monkeypatch):
    monkeypatch.setattr("memsvc.core.notes.check.is_settled", lambda *_: True)
    workspace.write("memory/2026-01-05.md", f"- The token is {TOKEN}\n")
    assert concerns(memory) == concerns(memory) == [("secret", "memory/2026-01-05.md", 1)]
    workspace.write("memory/2026-01-05.md", "- The token is in the vault.\n")
    assert concerns(memory) == []


def test_a_secret_in_any_field_of_a_journal_line_is_reported(workspace, memory):
    record = {"v": 1, "id": "t0a", "time": "2026-01-05T10:00:00", "kind": "turn", "session": "5f", "text": "Hello"}
    records = [record, *(record | {key: TOKEN} for key in ("id", "session", "text")), record | {"turns": [TOKEN]}]
    workspace.write("journal/2026-01-05.jsonl", "".join(json.dumps(one) + "\n" for one in records) + TOKEN)
    assert concerns(memory) == [("secret", "journal/2026-01-05.jsonl", line) for line in range(2, 7)]
