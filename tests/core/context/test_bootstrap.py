import json
import subprocess
import sys

import pytest


def filler(count):
    return "".join(f"- Service number {n} keeps its data in bucket b{n} of the east.\n" for n in range(count))


def test_a_new_belief_is_loaded_though_memory_md_is_full(workspace, memory):
    workspace.write("MEMORY.md", filler(400))
    assert memory.remember("Never deploy on Friday", source="user", durable=True).status == "saved"
    assert "Never deploy on Friday" in memory.bootstrap(max_tokens=400).text


def test_a_40_kb_memory_md_fits_a_hook_and_says_that_more_exists(workspace, memory):
    lines = workspace.write("MEMORY.md", filler(660)).read_text().splitlines()
    block = memory.bootstrap(max_tokens=2400)
    shown = [line for line in block.text.splitlines() if line.startswith("- ")]
    assert 8000 < len(block.text) < 10_000
    assert set(shown) <= set(lines)
    assert f"{660 - len(shown)} more of Beliefs (memory_get MEMORY.md" in block.text
    assert block.nonce in block.text


def test_verified_is_told_from_ticked(workspace, memory):
    memory.tasks.new("move", steps=["Dump", "Copy", "Load", "Switch"])
    memory.tasks.done("move", 1, "The dump has 40 tables")
    memory.tasks.checkpoint("move", "The dump is whole", "counted rows")
    memory.tasks.done("move", 2, "nothing found")
    memory.tasks.decide("move", "Use rsync", "it resumes")
    workspace.write("tasks/move/TODO.md", workspace.read("tasks/move/TODO.md").replace("[ ]", "[x]", 1))
    text = memory.bootstrap().text
    for part in ("Dump (done, verified)", "Copy (done, not verified)", "Load (done, by hand", "Next: step 4"):
        assert part in text
    assert "it resumes" in text
    assert "40 tables" not in text


def test_plan_rules_and_agents_md_are_switches(workspace, memory):
    workspace.write("AGENTS.md", "- Run the linter first.\n")
    usual, switched = memory.bootstrap().text, memory.bootstrap(plan_mode=True, agents_md=False).text
    assert ("linter" in usual, "Working from the plan" in usual) == (True, False)
    assert ("linter" in switched, "Working from the plan" in switched) == (False, True)


@pytest.mark.parametrize("line", ["- The {} database runs on port {}.\n", "- {} 的数据库端口是 {}。\n"])
def test_a_log_line_that_the_owner_corrected_is_left_out(workspace, memory, line):
    workspace.write("MEMORY.md", line.format("Atlas", 5432))
    workspace.write("memory/2026-01-05.md", line.format("Atlas", 5432) + line.format("Birch", 7000))
    memory.bootstrap()
    workspace.write("MEMORY.md", line.format("Atlas", 6543))
    turn = memory.context(line.format("Atlas Birch", "")).text.splitlines()
    for text in (memory.bootstrap().text, "\n".join(one for one in turn if "[outdated, replaced by" not in one)):
        assert ("6543" in text, "7000" in text, "5432" in text) == (True, True, False)


@pytest.mark.parametrize("path", ["MEMORY.md", "memory/2026-01-02.md"])
@pytest.mark.parametrize("line", ["- The Atlas database runs on port {}.\n", "- Atlas 的数据库端口是 {}。\n"])
def test_two_lines_that_differ_are_both_shown_and_the_log_is_dated(workspace, memory, path, line):
    workspace.write(path, line.format(5432))
    workspace.write("memory/2026-01-05.md", line.format(6543))
    text = memory.bootstrap().text
    assert line.format(5432) in text
    assert f"2026-01-05\n{line.format(6543)}" in text


def test_a_superseded_fact_returns_through_neither_log_snapshot_nor_journal(memory):
    old = memory.flush("s", [{"role": "user", "content": "Our staging server is in Frankfurt."}]).saved[0]
    memory.remember("Our staging server is in Dublin.", source="user", supersedes=old.id)
    for text in (memory.bootstrap().text, memory.context("staging server Frankfurt").text):
        assert "Dublin" in text
        assert "Frankfurt" not in text


def test_headings_and_code_are_shown_as_written(workspace, memory):
    workspace.write("MEMORY.md", "## Memory leaks\n```sh\n# watch it\ntop\n```\n")
    assert "### Memory leaks\n```sh\n# watch it\n" in memory.bootstrap().text


def test_it_imports_without_the_heavy_libraries():
    code = "import sys, memsvc.core.context.bootstrap; print({'numpy', 'apsw', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_command_prints_the_block(workspace):
    workspace.write("contracts/git.md", "- 不要推送到主分支。\n")
    assert "- 不要推送到主分支。" in json.loads(workspace.run("bootstrap", "--json").stdout)["text"]
