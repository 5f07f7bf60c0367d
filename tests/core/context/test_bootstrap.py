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
def test_a_log_line_that_the_owner_corrected_says_so(workspace, memory, line):
    workspace.write("MEMORY.md", line.format("Atlas", 5432))
    workspace.write("memory/2026-01-05.md", line.format("Atlas", 5432) + line.format("Birch", 7000))
    memory.bootstrap()
    workspace.write("MEMORY.md", line.format("Atlas", 6543))
    for text in (memory.bootstrap().text, memory.context(line.format("Atlas Birch", "")).text):
        unmarked = "\n".join(one for one in text.splitlines() if "[MEMORY.md changed this on" not in one)
        assert ("6543" in unmarked, "7000" in unmarked, "5432" in unmarked, "5432" in text) == (True, True, False, True)


@pytest.mark.parametrize("path", ["MEMORY.md", "memory/2026-01-02.md"])
@pytest.mark.parametrize("line", ["- The Atlas database runs on port {}.\n", "- Atlas 的数据库端口是 {}。\n"])
def test_two_lines_that_differ_are_both_shown_and_the_log_is_dated(workspace, memory, path, line):
    workspace.write(path, line.format(5432))
    workspace.write("memory/2026-01-05.md", line.format(6543))
    text = memory.bootstrap().text
    assert line.format(5432) in text
    assert f"2026-01-05\n{line.format(6543)}" in text


def test_a_superseded_fact_returns_only_in_its_turn_and_with_what_replaced_it(memory):
    said = "Remember that our staging server is in Frankfurt."
    old = memory.flush("s", [{"role": "user", "content": said}]).saved[0]
    memory.remember("Our staging server is in Dublin.", source="user", supersedes=old.id)
    for text in (memory.bootstrap().text, memory.context("staging server Frankfurt").text):
        assert "Dublin" in text
        assert all("changed a note from this" in line for line in text.splitlines() if "Frankfurt" in line)


def test_headings_and_code_are_shown_as_written(workspace, memory):
    workspace.write("MEMORY.md", "## Memory leaks\n```sh\n# watch it\ntop\n```\n")
    assert "### Memory leaks\n```sh\n# watch it\n" in memory.bootstrap().text


def test_it_imports_without_the_heavy_libraries():
    code = "import sys, memsvc.core.context.bootstrap; print({'numpy', 'apsw', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_command_prints_the_block(workspace):
    workspace.write("contracts/git.md", "- 不要推送到主分支。\n")
    assert "- 不要推送到主分支。" in json.loads(workspace.run("bootstrap", "--json").stdout)["text"]


@pytest.mark.parametrize(
    "rule",
    [
        "## Rules\n- Refunds go through Ines.",
        "## Shop\n- Never restart the till at noon.",
        "## 备注\n- 周五不要上线。",
        "## 铁律\n- 退款先问老王。",
    ],
)
@pytest.mark.parametrize("path", ["MEMORY.md", "USER.md", "AGENTS.md"])
def test_a_rule_is_loaded_from_the_end_of_a_full_file(workspace, memory, path, rule):
    for name in ("MEMORY.md", "USER.md", "AGENTS.md"):
        workspace.write(name, f"## Services of {name}\n{filler(200)}" + f"\n{rule}\n" * (name == path))
    assert rule.split("\n")[1] in memory.bootstrap(max_tokens=600).text


def test_no_section_takes_the_whole_budget_and_what_is_left_out_is_named(workspace, memory):
    workspace.write("USER.md", f"## Trails\n{filler(200)}")
    workspace.write(
        "MEMORY.md", "## Boiler\n- The reset valve is red.\n\n## Script\n```\n" + "run it\n" * 140 + "```\n"
    )
    block = memory.bootstrap(max_tokens=250)
    assert "The reset valve is red" in block.text
    assert "Headings with more: Script; Trails." in block.text
    assert block.omitted[0].headings == ["Script", "Trails"]


def test_a_line_that_is_recalled_is_loaded(workspace, memory):
    workspace.write(
        "MEMORY.md", f"{filler(200)}- The spare key is with the florist on the corner of the market square.\n"
    )
    assert "florist" not in memory.bootstrap(max_tokens=400).text
    for question in ("spare key", "who has the spare key", "florist key"):
        memory.search(question)
    assert "florist" in memory.bootstrap(max_tokens=400).text


def test_blank_fields_and_heartbeats_are_left_out(workspace, memory):
    fields = "- **Name:** Ines\n- **Pronouns:** _(optional)_\n- **Timezone:**\n- 称呼：\n- **Backups:** ✅\n"
    workspace.write("USER.md", f"{fields}\n_(What do they care about?)_\n")
    beats = "".join(f"## Heartbeat {hour:02}:00\n- Relay up, queue depth {hour}\n\n" for hour in range(20))
    workspace.write("memory/2026-03-02.md", f"## Shop\n- The till was replaced.\n\n{beats}")
    lines = [line for line in memory.bootstrap().text.splitlines() if not line.startswith(("#", "<", "Saved"))]
    assert lines == ["- **Name:** Ines", "- **Backups:** ✅", "- The till was replaced."]


def test_a_line_keeps_its_subject_line_whatever_is_left_out(workspace, memory):
    workspace.write("MEMORY.md", f"## People\nFor Otto:\n{filler(99)}\n**Mia**\n- Must not eat nuts.\n")
    assert "### People > Mia\n- Must not eat nuts." in memory.bootstrap(max_tokens=300).text


@pytest.mark.parametrize("path", ["MEMORY.md", "memory/2026-01-05.md"])
def test_a_pinned_line_comes_before_the_rules_until_it_is_unpinned(workspace, memory, path):
    rules = "".join(f"- Never stop service number {n} by hand.\n" for n in range(99))
    workspace.write("USER.md", f"## Rules\n{rules}")
    workspace.write(path, "## Facts\n- The spare key is with the florist.\n")
    workspace.write("memory/2026-03-02.md", filler(20))
    found = memory.search("spare key", count_recalls=False).results[0].id
    pinned = memory.pin(found)
    assert memory.pin(found) == pinned
    assert "The spare key" in memory.bootstrap(max_tokens=300).text.partition("## Beliefs")[0]
    memory.pin(found, pinned=False)
    assert "The spare key" not in memory.bootstrap(max_tokens=300).text


def test_a_forgotten_subjects_lines_do_not_pass_to_the_heading(workspace, memory):
    workspace.write("MEMORY.md", "## Family\n**Daniel**\n- Has diabetes\n\n## The shed is sold\n")
    memory.forget(text="Daniel")
    assert "## Beliefs\n- The shed is sold\n### Family > [forgotten]:\n- Has diabetes\n" in memory.bootstrap().text
