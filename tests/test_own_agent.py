"""Function calling, and the example loop."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from provider_mock import ProviderMock

from memsvc import call_tool, tool_schemas

EXAMPLE = Path(__file__).parent.parent / "scripts" / "example_agent.py"


class CannedModel(ProviderMock):
    """Plans when it is asked to, and otherwise agrees at length."""

    def answer(self, path, headers, body):
        self.requests.append(body["messages"])
        message = {"role": "assistant", "content": f"Reply {len(self.requests)}. " + "Very well. " * 60}
        if body["messages"][-1]["content"] == "plan the move":
            function = {"name": "memory_task_new", "arguments": json.dumps({"name": "move", "steps": ["Copy rows"]})}
            message |= {"content": None, "tool_calls": [{"id": "c1", "type": "function", "function": function}]}
        return 200, {"choices": [{"message": message}]}, {}


def test_the_example_boots_recalls_compacts_and_resumes(workspace):
    def converse(*lines):
        command = [sys.executable, EXAMPLE, workspace.root, model.url, "canned"]
        environment = os.environ | {"MODEL_WINDOW": "1200"}
        subprocess.run(command, input="\n".join(lines), text=True, env=environment, check=True, timeout=120)

    with CannedModel("openai", None) as model:
        converse("My dog is called Biscuit.", "plan the move", *(f"and then part {n}?" for n in range(8)))
        assert any("<memsvc-summary>" in str(messages) for messages in model.requests)
        converse("what is my dog called?")
        model.shutdown()
    system, question = model.requests[-1]
    assert question["content"] == "what is my dog called?"
    assert "Next: step 1. Copy rows" in system["content"]
    assert "Biscuit" in system["content"].partition("## Relevant memory")[2]


def test_both_styles_describe_the_same_tools_in_plain_schemas():
    openai, anthropic = tool_schemas(), tool_schemas("anthropic")
    assert [tool["function"]["parameters"] for tool in openai] == [tool["input_schema"] for tool in anthropic]
    assert all("type" in field for tool in anthropic for field in tool["input_schema"]["properties"].values())
    assert all("Call it" in tool["description"] or "as soon as" in tool["description"] for tool in anthropic)


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("memory_serch", {}, "name"),
        ("memory_search", "{", "arguments"),
        ("memory_search", "[]", "arguments"),
        ("memory_search", {"q": "x"}, "query"),
        ("memory_task_update", {"name": "none", "action": "done", "step": 1}, "finding"),
    ],
)
def test_a_bad_call_tells_the_model_what_to_mend(memory, name, arguments, cause):
    assert call_tool(memory, name, arguments).startswith(f"Error: {cause}:")


def test_a_long_file_is_read_in_whole_lines_that_say_where_to_go_on(workspace, memory):
    workspace.write("memory/long.md", "".join(f"- line {number} {'x' * 500}\n" for number in range(1, 101)))
    first = call_tool(memory, "memory_get", {"path": "memory/long.md"})
    assert first.startswith("memory/long.md#L1-L23\n")
    assert first.endswith("x\n[More follows: from=24, of 100 lines]")


def test_a_tools_search_counts_toward_promotion(workspace, memory):
    workspace.write("memory/2026-03-01.md", "- We bill in EUR.\n")
    call_tool(memory, "memory_search", {"query": "bill EUR"})
    assert [candidate.recalls for candidate in memory.dream().candidates] == [1]
