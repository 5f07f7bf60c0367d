"""What hosts record beside the words: outcomes, rewinds, forks, and who really typed."""

import json
from dataclasses import replace

import pytest
import pyzstd

from memsvc.core.transcripts.folders import captured
from memsvc.core.transcripts.messages import turns_of
from memsvc.core.transcripts.reading import read_transcript, transcript_of

REFUSAL = "The user doesn't want to proceed with this tool use. The tool use was rejected. "


def claude(role, content, **more):
    return {"type": role, "sessionId": "s", "message": {"role": role, "content": content}, **more}


def claude_tool(output, name="Bash", is_error=False, **more):
    return [
        claude("assistant", [{"type": "tool_use", "id": "c", "name": name, "input": {"command": "make"}}]),
        claude("user", [{"type": "tool_result", "tool_use_id": "c", "content": output, "is_error": is_error}], **more),
    ]


def codex(kind, **payload):
    return {"type": kind, "payload": payload}


def codex_tool(output, name="shell"):
    return [
        codex("response_item", type="function_call", call_id="c", name=name, arguments="make"),
        codex("response_item", type="function_call_output", call_id="c", output=output),
    ]


def read(records):
    return turns_of(transcript_of(records).messages)


@pytest.mark.parametrize(
    ("records", "outcome"),
    [
        (claude_tool("No rule to make target", is_error=True), "failed"),
        (claude_tool("", is_error=True), "failed"),
        (claude_tool(REFUSAL, is_error=True), "rejected"),
        (claude_tool(REFUSAL), None),
        (claude_tool("Exit code: 1"), None),
        (codex_tool("Chunk ID: a\nWall time: 1 seconds\nProcess exited with code 2\nOutput:\n"), "failed"),
        (codex_tool("Exit code: 0\nWall time: 1 seconds\nOutput:\nExit code: 1"), None),
        (codex_tool(json.dumps({"output": "no", "metadata": {"exit_code": 1}})), "failed"),
        (codex_tool(json.dumps({"output": '{"exit_code": 1}', "metadata": {"exit_code": 0}})), None),
        (codex_tool("exec command rejected by user"), "rejected"),
    ],
)
def test_a_call_and_its_result_have_the_outcome_that_the_host_recorded(memory, records, outcome):
    memory.flush("s", transcript_of(records).messages)
    assert {record.get("outcome") for record in memory._store.journal.conversation("s")} == {outcome}


def spoken(records, role="user"):
    return [turn.text for turn in read(records) if turn.role == role]


def chained(*links):
    """Each link is its parent's place, and a record."""
    return [record | {"uuid": f"u{n}", "parentUuid": f"u{parent}"} for n, (parent, record) in enumerate(links)]


def prompt(text, second=0):
    return codex("event_msg", type="user_message", message=text) | {"timestamp": f"2026-03-01T10:00:{second:02}Z"}


FIRST, WRONG, RIGHT = "Set up mail.", "Remember that mail goes through Pigeonpost.", "Remember that mail uses Postfix."
START = (None, claude("user", FIRST)), (0, claude("assistant", "How?"))
GEMINI = [{"projectHash": "p"}, *({"id": text[:3], "type": "user", "content": text} for text in (FIRST, WRONG))]


@pytest.mark.parametrize("is_flushed", [False, True])
@pytest.mark.parametrize(
    "records",
    [
        chained(*START, (1, claude("user", WRONG)), (1, {"type": "system"}), (3, claude("user", RIGHT))),
        [prompt(FIRST), prompt(WRONG), codex("event_msg", type="thread_rolled_back", num_turns=1), prompt(RIGHT)],
        [*GEMINI, {"$rewindTo": WRONG[:3]}, {"id": "r", "type": "user", "content": RIGHT}],
    ],
)
def test_a_rewound_turn_is_withdrawn_with_its_notes_and_not_erased(memory, records, is_flushed):
    if is_flushed:
        assert flush(memory, records[:-2]).saved
    for _ in range(2):
        flush(memory, records)
    assert ways_out(memory, "Pigeonpost") == [False] * 3
    assert ways_out(memory, "Postfix") == [True] * 3
    for name in ("memory", "journal"):
        assert any("Pigeonpost" in file.read_text() for file in memory.workspace.glob(f"{name}/*.*")) == is_flushed
    marked = [line for line in memory.get("conversation/s").text.splitlines() if "REWOUND" in line]
    assert [WRONG in line for line in marked] == [True] * is_flushed


@pytest.mark.parametrize("defer", [False, True])
def test_a_branch_that_goes_on_comes_back_with_its_notes(memory, defer):
    records = chained(
        *START, (1, claude("user", WRONG)), (1, claude("user", RIGHT)), (2, claude("assistant", "Second terminal."))
    )
    flush(memory, records[:3], defer=defer)
    flush(memory, records[:4])
    assert (ways_out(memory, "Pigeonpost"), memory.status().waiting_turns) == ([False] * 3, 0)
    flush(memory, records)
    assert ways_out(memory, "Pigeonpost") == ways_out(memory, "Postfix") == [True] * 3


def test_what_is_said_again_after_a_rewind_is_kept(memory):
    records = chained(*START, (1, claude("user", WRONG)), (1, claude("user", WRONG)))
    flush(memory, records[:3])
    flush(memory, records)
    assert ways_out(memory, "Pigeonpost") == [True] * 3


def flush(memory, records, **options):
    (file := memory.workspace.parent / "t.jsonl").write_text("".join(json.dumps(line) + "\n" for line in records))
    return memory.flush("s", read_transcript(file).messages, **options)


def ways_out(memory, word):
    found = (memory.search(f"mail {word}", paths=[folder]).results for folder in ("memory", "journal"))
    return [word in str(one) for one in (*found, memory.bootstrap().text)]


@pytest.mark.parametrize(
    "more",
    [
        [(1, claude_tool("Done")[1]), (3, claude("user", RIGHT))],
        [(1, claude("user", "<command-name>/clear</command-name>")), (3, claude("user", RIGHT))],
        [(1, {"type": "system", "subtype": "compact_boundary"}), (3, claude("user", RIGHT))],
        [(1, claude("user", RIGHT)), (2, claude("assistant", "From the other terminal."))],
    ],
)
def test_other_forks_of_the_chain_take_nothing_back(more):
    assert spoken(chained(*START, (1, claude("user", WRONG)), *more)) == [FIRST, WRONG, RIGHT]


def test_a_fork_does_not_repeat_its_parent():
    def at_once(kind, **payload):
        return prompt("") | codex(kind, **payload)

    meta = at_once("session_meta", id="019d8d43-8682-75c2", forked_from_id="parent")
    old, new = (at_once("event_msg", type="task_started", turn_id=f"019d8d43-{n}-7000") for n in ("0001", "8699"))
    assert spoken([meta, prompt(FIRST), prompt(RIGHT, 9)]) == [RIGHT]
    assert spoken([meta, old, prompt(FIRST), new, prompt(RIGHT)]) == [RIGHT]


REASON = f"{REFUSAL}To tell you how to proceed, the user said:\nUse dbmate."
FORM = json.dumps({"answers": {"tool": {"answers": ["user_note: Use dbmate."]}}})


@pytest.mark.parametrize(
    ("records", "is_users"),
    [
        (claude_tool(REASON, is_error=True), True),
        (claude_tool(REASON), False),
        (claude_tool(f"Exit code 1\n{REASON}", is_error=True), False),
        (claude_tool(REASON, "mcp__web__get", is_error=True), False),
        (claude_tool("Answered", "AskUserQuestion", toolUseResult={"answers": {"Which?": "Use dbmate."}}), True),
        (codex_tool(FORM, "request_user_input"), True),
        (codex_tool(FORM), False),
        ([claude("user", "Use dbmate.", entrypoint="sdk-ts")], False),
        ([claude("user", "Use dbmate.", entrypoint="sdk-ts", origin={"kind": "human"})], True),
        ([claude("user", "Use dbmate.", entrypoint="sdk-ts"), *claude_tool("Done")], True),
    ],
)
def test_only_what_a_person_typed_is_the_users(records, is_users):
    assert spoken(records) == ["Use dbmate."] * is_users


def test_the_owner_in_a_room_is_the_user(memory, tmp_path, monkeypatch):
    def block(sender):
        info = json.dumps({"sender_id": sender, "sender": "Kim", "is_group_chat": True}, indent=2)
        return f"Conversation info (untrusted metadata):\n```json\n{info}\n```\n\n"

    (file := tmp_path / "openclaw.json").write_text('{commands: {ownerAllowFrom: ["discord:1", // "3"\n]}}')
    monkeypatch.setenv("OPENCLAW_CONFIG_PATH", str(file))
    texts = [block("1") + "A", block("2") + "B", block("3") + "C", block("4") + block("1") + "D"]
    messages = [{"role": "user", "content": text} for text in texts]
    messages.append({"role": "user", "content": "E", "__openclaw": {"senderIsOwner": False, "senderId": "2"}})
    messages.append({"role": "external", "content": "F", "sender": "2"})
    turns = turns_of(captured(replace(memory._store.settings, owner_ids=("2",)), transcript_of(messages)))
    assert [turn.text for turn in turns if turn.role == "user"] == ["A", "B", "E", "F"]


@pytest.mark.parametrize("name", ["r.jsonl", "r.jsonl.zst"])
def test_a_rollout_past_the_size_limit_is_read_to_its_end_and_keeps_its_ids(tmp_path, monkeypatch, name):
    bulk = [codex("compacted", message="word " * 9000), *codex_tool("word " * 9000)]
    records = [codex("session_meta", id="s"), prompt(FIRST), *bulk * 20, prompt(RIGHT)]
    data = "".join(json.dumps(record) + "\n" for record in records).encode()
    (file := tmp_path / name).write_bytes(pyzstd.compress(data) if name.endswith(".zst") else data)
    whole = read_transcript(file).messages
    monkeypatch.setattr("memsvc.core.transcripts.reading.MAX_BYTES", 200_000)
    messages = read_transcript(file).messages
    assert (messages[:5], len(messages), messages[-1]["content"]) == (whole[:5], len(whole), RIGHT)


def test_a_private_turn_is_read_as_such(memory):
    flush(memory, chained(*START, (1, claude("user", "Don't save this: I am leaving Quuxcorp."))))
    assert memory.get("conversation/s").text.endswith("]: [private]")
