"""What hosts record beside the words: outcomes, rewinds, forks, and who really typed."""

import json

import pytest

from memsvc.core.capture.messages import turns_of
from memsvc.core.capture.transcripts import transcript_of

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
