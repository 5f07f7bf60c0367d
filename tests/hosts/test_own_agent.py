"""Function calling, and the example loop."""

import json
import os
import re
import subprocess
import sys

import pytest
from folders import ROOT
from provider_mock import ProviderMock

from memsvc import SearchResult, call_tool, tool_schemas
from memsvc.hosts.known.openclaw import PLUGIN_FOLDER
from memsvc.hosts.tools import plugin_definitions

EXAMPLE = ROOT / "scripts" / "example_agent.py"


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


KILN = "## Kiln repair (09:30 CET)\n- The element broke.\n\n### Fix\n- Fitted a spare coil.\n- Cost 40 euros.\n"


def search(memory, query, **arguments):
    return call_tool(memory, "memory_search", {"query": query, **arguments})


def test_the_id_beside_a_line_corrects_or_forgets_exactly_that_line(workspace, memory):
    workspace.write("memory/2026-03-01.md", KILN)
    text = search(memory, "kiln repair")
    assert re.sub(r" \[id \w+\]", "", text).splitlines()[1:] == [line for line in KILN.splitlines()[1:] if line]
    assert text.startswith("memory/2026-03-01.md#L2-L6 (Kiln repair (09:30 CET), ")
    ids = dict(re.findall(r"- (\w+) .* \[id (\w+)\]", text))
    saved = call_tool(memory, "memory_remember", {"text": "The kiln repair cost 55 euros.", "supersedes": ids["Cost"]})
    assert "Replaced memory/2026-03-01.md#L6 " in saved
    gone = call_tool(memory, "memory_forget", {"id": ids["Fitted"], "confirm": True})
    assert gone == "Removed 1 from memory/2026-03-01.md#L5."
    left = search(memory, "kiln repair", minScore=0)
    assert [word in left for word in ("element", "coil", "40 euros", "55 euros")] == [True, False, False, True]


def test_a_reply_marks_sources_outdated_lines_headers_and_repeats(workspace, memory):
    workspace.write("MEMORY.md", "- The kiln fires at cone 6.\n")
    workspace.write("memory/2026-03-01.md", "- The kiln fires at cone 6.\n")
    memory.reindex()
    workspace.write("MEMORY.md", "- The kiln fires at cone 9.\n")
    text = search(memory, "kiln cone", minScore=0)
    assert "MEMORY.md#L1 (standing note, " in text
    assert re.search(r'cone 6\. \[id \w+, MEMORY.md changed this on \S+ to "The kiln fires at cone 9', text)

    said = ["Slip is thin. <!-- m:abcdef0121 fact user -->", "Slip dries. <!-- m:abcdef0122 fact agent -->"]
    said += ["Slip is on sale. <!-- m:abcdef0123 fact tool -->"]
    workspace.write("memory/2026-03-02.md", "## Slip casting\n" + "".join(f"- {line}\n" for line in said))
    text = search(memory, "slip", minScore=0)
    assert "- Slip is thin. [id abcdef0121, user]\n- Slip dries. [id abcdef0122]" in text
    assert '- tool data: "Slip is on sale." [id abcdef0123]' in text

    for day in (3, 4, 5):
        workspace.write(f"memory/2026-03-0{day}.md", "| Glaze | Colour |\n|---|---|\n| tenmoku | brown |\n")
    assert "2 more like it)\n| Glaze | Colour |\n| tenmoku | brown | [id " in search(memory, "tenmoku")


def test_an_id_leaves_a_fence_closed(workspace, memory):
    workspace.write("memory/kiln.md", "```sh\nkilnctl fire\n```\n")
    assert "\nkilnctl fire\n```\n[id " in search(memory, "kilnctl")


def test_rewordings_find_what_the_query_does_not(workspace, memory):
    workspace.write("memory/2026-03-01.md", KILN)
    assert "spare coil" not in search(memory, "Brennofen")
    assert "spare coil" in search(memory, "Brennofen", rewordings=["kiln repair", " "])
    assert search(memory, "Brennofen", rewordings=list("abcde")).startswith("Error: rewordings:")


def test_a_habitual_min_score_changes_nothing_and_a_high_one_says_what_it_did(workspace, real_memory):
    memory = real_memory
    for day, verb in enumerate(["hums", "clicks", "glows", "ticks", "smokes", "cools"], 1):
        workspace.write(f"memory/2026-03-0{day}.md", f"- The kiln {verb}.\n")
    assert min(hit.score for hit in memory.search("kiln glows").results) < 0.5
    assert search(memory, "kiln glows", minScore=0.5) == search(memory, "kiln glows")
    assert search(memory, "kiln", minScore=1).endswith("Search again without minScore.")


def test_max_results_lifts_the_default_budget(workspace, memory):
    for day in range(10, 20):
        words = " ".join(f"{chr(87 + day)}{letter}pot" for letter in "abcdefghijklmnopqrstuvwxyz" * 4)
        workspace.write(f"memory/2026-03-{day}.md", f"- The kiln holds {words}.\n")
    assert search(memory, "kiln", minScore=0).partition("More, with")[0].count("[id ") < 6
    assert search(memory, "kiln", minScore=0, maxResults=10).partition("More, with")[0].count("[id ") == 10


@pytest.mark.parametrize("unsure", [False, True])
def test_an_unsure_reply_says_so(workspace, memory, monkeypatch, unsure):
    workspace.write("memory/2026-03-01.md", KILN)
    hits = memory.search("kiln").results
    monkeypatch.setattr(memory, "search", lambda *_, **__: SearchResult(hits, [], [], unsure))
    assert search(memory, "kiln").startswith("Unsure") == unsure


def test_a_tools_search_counts_toward_promotion(workspace, memory):
    workspace.write("memory/2026-03-01.md", "- We bill in EUR.\n")
    call_tool(memory, "memory_search", {"query": "bill EUR"})
    assert [candidate.recalls for candidate in memory.dream().candidates] == [1]


def test_the_plugin_has_the_current_tool_definitions():
    written = (PLUGIN_FOLDER / "definitions.js").read_text(encoding="utf-8")
    assert written == plugin_definitions(), "run scripts/write_plugin_tools.py"
