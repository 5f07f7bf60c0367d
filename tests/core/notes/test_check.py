"""`check`: what the owner should look at, with file and line."""

import json

import pytest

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
