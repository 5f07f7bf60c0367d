"""The user's words are told from everything else that hosts send in the user's name."""

import json

import pytest

from memsvc.core.capture.turn_records import turn_ids
from memsvc.core.transcripts.messages import turns_of
from memsvc.core.transcripts.reading import transcript_of
from memsvc.core.transcripts.turns import Turn

U, X, R = "user", "external", "tool_result"
EVENT = "System: [2026-06-16 09:00:00 GMT+1] "
UUID = "0a1b2c3d-0000-4000-8000-000000000000"


def read(*records):
    """As a flush sees them, which reads the transcript's messages a second time."""
    transcript = transcript_of(records)
    turns = turns_of(transcript.messages)
    assert [(turn.role, turn.text) for turn in turns] == [(m["role"], m["content"]) for m in transcript.messages]
    return [(turn.role, turn.text) for turn in turns]


def claude(text, role=U, **fields):
    return {"type": role, "message": {"role": role, "content": text}, **fields}


def queued(text, **fields):
    return {"type": "attachment", "attachment": {"type": "queued_command", "prompt": text, **fields}}


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("<command-name>/plan</command-name>\n<command-args>Use EUR.</command-args>", [(U, "Use EUR.")]),
        ('A <pasted_content id="1">B</pasted_content id="1"> C', [(U, "A"), (X, "B"), (U, "C")]),
        ('<pasted_content id="1">B</pasted_content>C</pasted_content id="1">', [(X, "B</pasted_content>C")]),
        ('A <pasted_content id="1"># AGENTS.md instructions', [(U, "A"), (X, "# AGENTS.md instructions")]),
        ('<command-args>A <pasted_content id="1">B</pasted_content id="1"></command-args>', [(U, "A"), (X, "B")]),
        ('<teammate-message teammate_id="t">B</teammate-message>', [(X, "B")]),
        ("<bash-input>ls</bash-input>", [(X, "ls")]),
        ("<bash-stdout>a</bash-stdout>b</bash-stdout><bash-stderr></bash-stderr>", [(R, "a</bash-stdout>b")]),
        ("<user_shell_command>ls</user_shell_command>", [(R, "ls")]),
        ("# Context from my IDE setup:\nB\n## My request for Codex:\nA", [(X, "B"), (U, "A")]),
        ("[Telegram Bo (@bo) id:12 +2m 2026-01-26 10:00 UTC] Note: A\n[message_id: 4]", [(U, "Note: A")]),
        ("[Mon 2026-01-26 10:00 UTC] A", [(U, "A")]),
        ("[Telegram Crew id:-10012 2026-01-26 10:00 UTC] Bo (12): B", [(X, "B")]),
        ("[WhatsApp 12@g.us 2026-01-26 10:00 UTC] B\n[from: Bo (+1555)]", [(X, "B")]),
        ('Conversation info (untrusted metadata):\n```json\n{"is_group_chat": true}\n```\n\nB', [(X, "B")]),
        ("[Chat messages since your last reply]\nB\n[Current message - respond]\nA", [(X, "B"), (U, "A")]),
        (f"{EVENT}Cron: B\n\n- C", [(X, f"{EVENT}Cron: B\n\n- C")]),
        (f"{EVENT}Model switched.\n\nA", [(X, f"{EVENT}Model switched."), (U, "A")]),
        (f"{EVENT}Cron: B\n\n[Mon 2026-01-26 10:00 UTC] A", [(X, f"{EVENT}Cron: B"), (U, "A")]),
        ("[Mon 2026-01-26 10:00 UTC] [cron:1 brief] B", [(X, "[cron:1 brief] B")]),
    ],
)
def test_speakers_are_separated_in_place(text, parts):
    assert read(claude(text)) == parts


@pytest.mark.parametrize(
    "text",
    [
        "What is <bash-stdout> for?",
        "Parse `<bash-input>ls</bash-input>` too.",
        "[Slack bot] is down.",
        "System: Debian 12",
        "Strip <think>this</think> from replies.",
    ],
)
def test_the_users_mentions_stay_theirs(text):
    assert read(claude(text)) == [(U, text)]


@pytest.mark.parametrize(
    "record",
    [
        claude("B", origin={"kind": "peer"}, isMeta=True),
        claude("B", provenance={"kind": "inter_session"}),
        queued("B", commandMode="task-notification"),
    ],
)
def test_a_recorded_sender_is_believed(record):
    assert read(record) == [(X, "B")]


def test_a_message_typed_mid_turn_counts_once():
    reply = claude("Done.", "assistant")
    assert read(queued([{"type": "text", "text": "A"}])) == [(U, "A")]
    assert read(queued("A"), claude("A")) == read(claude("A"), queued("A")) == [(U, "A")]
    assert read(queued("yes"), reply, claude("yes")) == [(U, "yes"), ("assistant", "Done."), (U, "yes")]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("<think>B</think>A", "A"),
        ("A\n<Thinking>\nB", "A"),
        ("B\n</think>\nA", "A"),
        ("<think>B\n```\nC</think>A", "A"),
        ("<think>B `</think>` C</think>A", "A"),
        ("Use `<think>` and `</think>`.", None),
        ("```\n<think>B</think>\n```", None),
        ("The <think> tag is stripped.", None),
    ],
)
def test_reasoning_is_dropped_but_not_a_mention(text, kept):
    assert read(claude(text, "assistant")) == [("assistant", kept or text)]


def run(name, given, output, call="c"):
    return [
        {"type": "custom_tool_call", "name": name, "call_id": call, "input": given},
        {"type": "custom_tool_call_output", "call_id": call, "output": output},
    ]


@pytest.mark.parametrize(
    ("name", "given", "is_own"),
    [
        ("exec", 'text(await tools.mcp__memsvc__memory_search({query: "x"}))', True),
        ("exec", 'await tools["mcp__notes__memory_get"]({})', True),
        ("tool_call", {"id": "memory_search", "args": {}}, True),
        ("Bash", {"command": "cd app && memsvc search euro"}, True),
        ("Bash", {"command": "grep -r memory_search ."}, False),
        ("exec", "await tools.get_memory_usage()", False),
        ("Write", {"content": "tools.memory_search()"}, False),
    ],
)
def test_our_results_do_not_return_through_other_tools(name, given, is_own):
    assert len(read(*run(name, given, "We bill in USD."))) == (0 if is_own else 2)


def test_nor_through_a_script_that_is_waited_for():
    started = run("exec", "tools.mcp__memsvc__memory_search({})", "Script running with cell ID 3")
    assert read(*started, *run("wait", {"cell_id": "3"}, "We bill in USD.", "d")) == []


def test_nested_arguments_are_decoded():
    edits = [{"new": "a\nBluejay", "n": 1, "json": json.dumps({"k": "b\n账"})}]
    text = 'edit: edits=[{"new": "a\nBluejay", "n": 1, "json": "{"k": "b\n账"}"}]'
    assert read(*run("edit", {"edits": edits}, "")) == [("tool_call", text)]


def test_unknown_records_with_text_are_counted():
    quiet = [{"type": "queue-operation", "content": "A b"}, {"type": "novel", "cwd": "/my app", "n": 1}]
    (warning,) = transcript_of([claude("A"), *quiet, *[{"type": "voice", "said": ["Use EUR."]}] * 2]).warnings
    assert "'voice' (2);" in warning
    assert transcript_of([claude("A"), *quiet]).warnings == []


def test_a_new_role_or_a_split_renames_no_turn():
    text = f"{EVENT}Cron: B"
    moved = turns_of(transcript_of([{"role": U, "content": text, "id": "7"}]).messages)
    assert turn_ids(moved, "s", set()) == turn_ids([Turn(U, text, "7")], "s", set())
    blocks = ["<bash-input>ls</bash-input>A", {"type": "tool_result", "content": "C"}]
    split = turns_of([{"role": U, "content": blocks, "id": UUID}])
    assert [turn.id for turn in split] == [f"{UUID}.0", UUID, f"{UUID}#1"]
    assert [message["id"] for message in transcript_of([queued("A"), claude("A", uuid=UUID)]).messages] == [UUID]
