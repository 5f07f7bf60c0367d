import json

import pytest
from support import finds


def call(command, output="done"):
    use = {"type": "tool_use", "id": "c1", "name": "Bash", "input": {"command": command}}
    result = {"type": "tool_result", "tool_use_id": "c1", "content": output}
    return [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]


def journal(workspace):
    return [
        json.loads(line) for file in workspace.root.glob("journal/*.jsonl") for line in file.read_bytes().splitlines()
    ]


@pytest.mark.parametrize("question", ["which files did you delete?", "你删除了哪些文件？"])
@pytest.mark.parametrize("before", ["", "cd app&&", "/bin/"])
def test_what_was_deleted_has_an_answer_with_evidence(memory, question, before):
    memory.flush("s", [*call("docker run --rm app"), *call(f"{before}rm -rf build/old.log"), *call("mv a.txt b.txt")])
    best = memory.search(question).results[0]
    assert "rm -rf build/old.log" in best.snippet
    assert best.id in memory.get(best.path, start=best.start_line, lines=1).text


def test_secrets_are_masked_and_huge_output_is_cut(workspace, memory):
    key = "ghp_" + "a1B2c3" * 6
    memory.flush("s", call(f"export TOKEN={key}", "first \ud800 " + "filler " * 20_000 + "last"), agent="ada")
    command, output, _ = journal(workspace)
    assert key not in command["text"]
    assert (output["agent"], output["session"], output["source"]) == ("ada", "s", "tool")
    assert len(output["text"]) < 2100
    assert all(part in output["text"] for part in ("first", "characters cut", "last"))


@pytest.mark.parametrize("query", ["when is the heron deploy?", "heron deploy"])
def test_the_journal_never_crowds_out_a_note(workspace, memory, query):
    workspace.write("memory/2025-01-05.md", "- After a long debate the team moved the heron deploy to Fridays.\n")
    memory.flush("s", [{"role": "assistant", "content": f"heron deploy {number}?"} for number in range(60)])
    paths = [hit.path for hit in memory.search(query, limit=3).results]
    assert "memory/2025-01-05.md" in paths
    assert any(path.startswith("journal/") for path in paths)


def test_a_torn_line_costs_no_later_turn(workspace, memory):
    workspace.write("journal/2026-03-01.jsonl", '{"v":1,"id":"t1","ti')
    memory.flush("s", [{"role": "user", "content": "Is the otter awake?", "time": "2026-03-01T10:00"}])
    assert finds(memory, "otter")


def test_a_change_is_in_the_ledger_and_only_its_words_are_in_the_journal(workspace, memory):
    old = memory.remember("The van is parked in bay four.", durable=True)
    new = memory.remember("The van is parked in bay nine.", supersedes=old.id)
    memory.reject(memory.remember("The gate is left open at night.", source="external", durable=True).id)
    memory.forget(text="gate")
    ledger = [json.loads(line) for line in workspace.read("state/ledger.jsonl").splitlines()]
    assert {record["kind"] for record in ledger} == {"saved", "superseded", "rejected", "forgotten"}
    assert {record["kind"] for record in journal(workspace)} == {"words", "replacing"}
    assert "The van is parked in bay four." in [change.text for change in memory.why(new.id).changes]


def test_a_conversation_goes_on_after_an_earlier_days_file_is_deleted(workspace, memory):
    said = [{"role": "user", "content": "Is the otter awake?", "time": "2026-03-01T10:00"}]
    memory.flush("s", said)
    (workspace.root / "journal/2026-03-01.jsonl").unlink()
    memory.flush("s", [*said, {"role": "user", "content": "Is the heron back?"}])
    assert finds(memory, "heron")
