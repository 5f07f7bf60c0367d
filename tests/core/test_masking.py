import json

import pytest

from memsvc import MemsvcError, call_tool

VALUE = "fig" + "Leaf2290z"
NOTES = f"""## Otter password: {VALUE}
- The otter box is in the shed
- [ ] Change the otter password {VALUE}

## Heron passwords
- Heron shed: in the vault
- Heron gate: {VALUE}

## Machines
| machine | password |
|---|---|
| badger | none |
| weasel | {VALUE} |

Password:

{VALUE}
"""


@pytest.fixture
def notes(workspace, memory):
    workspace.write("MEMORY.md", NOTES)
    memory.reindex()


@pytest.mark.usefixtures("notes")
def test_no_operation_hands_out_a_secret(memory):
    queries = ("otter", "heron gate", "weasel", "password")
    replies = [memory.search(query, min_score=0, passages=whole) for query in queries for whole in (True, False)]
    ids = {entry.id for found in replies for hit in found.results for entry in hit.entries}
    assert len(ids) >= 5
    replies += [reply for id in ids for reply in (memory.why(id), memory.forget(id=id, dry_run=True), memory.pin(id))]
    replies += [memory.get("MEMORY.md", start=line, lines=1) for line in range(1, NOTES.count("\n") + 1)]
    replies += [memory.bootstrap(max_tokens=tokens) for tokens in (80, 120, 2000)]
    replies += [memory.context(query, min_score=0) for query in queries]
    replies += [memory.todos(), memory.check(), memory.remember("The weasel machine is in the attic")]
    replies += [call_tool(memory, "memory_get", {"path": "MEMORY.md#L13"})]
    with pytest.raises(MemsvcError) as error:
        memory.get(f"memory/password={VALUE} .md")
    assert not [reply for reply in [*replies, error.value] if VALUE in repr(reply)]
    assert "| weasel | [secret] |" in replies[-1]


@pytest.mark.usefixtures("notes")
def test_the_owner_sees_files_as_written(memory):
    assert memory.owner.beliefs().text == NOTES
    assert memory.owner.file("MEMORY.md").text == NOTES.rstrip()


def test_a_correction_does_not_lose_a_secret_in_silence(workspace, memory):
    workspace.write("MEMORY.md", line := f"- The otter box has port 81 and password {VALUE}\n")
    hit = memory.search("otter").results[0]
    assert memory.remember(hit.snippet.replace("81", "82"), supersedes=hit.id).status == "rejected"
    assert workspace.read("MEMORY.md") == line
    assert "secret" in memory.remember("The otter box has port 82", supersedes=hit.id).reason


@pytest.mark.parametrize("is_one_flush", [True, False])
@pytest.mark.parametrize(
    ("question", "answer"), [("What is the password?\n\nI will wait.", "hunter2"), ("请告诉我密码。", f"好的，{VALUE}")]
)
def test_the_answer_in_the_next_turn_is_masked(workspace, memory, question, answer, is_one_flush):
    turns = [{"role": "assistant", "content": question}, {"role": "user", "content": answer}]
    for messages in [turns] if is_one_flush else [turns[:1], turns[1:]]:
        memory.flush("s", messages)
    lines = [line for file in workspace.root.glob("journal/*.jsonl") for line in file.read_text("utf-8").splitlines()]
    assert [one["text"][-8:] for one in map(json.loads, lines) if one.get("role") == "user"] == ["[secret]"]
