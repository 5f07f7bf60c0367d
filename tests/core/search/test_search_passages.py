"""What a hit holds: a passage that can be understood alone, and nothing that it must not."""

import tempfile
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import WordEmbedder, snippets

from memsvc import Memory
from memsvc.text.budget import count_tokens

LOG = "memory/2026-03-01.md"
ACCOUNTS = {
    "labels": "## Boiler outage\n\n**Cause:**\n- The flue was iced\n\n**Fix:**\n1. Thawed it\n2. Fitted a cowl\n",
    "subheadings": "## Boiler outage\n### What we saw\n- The flue was iced\n### Afterwards\n- Fitted a cowl\n",
    "parts of a file": "# Boiler outage\n## 09:10 Cause\nThe flue was iced.\n## Fix\n- Fitted a cowl\n",
    "no heading": "Boiler outage, the flue was iced:\n```\nfit --a cowl\n```\n",
    "chinese": "## Boiler outage\n- 原因：iced 烟道结冰\n- 处理：装了 cowl\n- 状态：完成\n",
}


@pytest.mark.parametrize("text", ACCOUNTS.values(), ids=ACCOUNTS)
def test_a_cause_comes_with_its_fix_in_reading_order(workspace, memory, text):
    workspace.write(LOG, f"{text}\n# Lunch\n- Had soup\n")
    hit = memory.search("boiler outage cowl").results[0]
    assert 0 <= hit.snippet.index("iced") < hit.snippet.index("cowl")
    assert hit.snippet == "\n".join(text.split("\n")[hit.start_line - 1 : hit.end_line])
    assert ["cowl" in entry.text for entry in hit.entries if entry.id == hit.id] == [True]


@pytest.mark.parametrize(
    "heading", ["", "## Notes\n", "## 14:30\n", "## Shop\n### Misc\n", "## 其他\n", "# 2026-03-01\n## Decisions\n"]
)
def test_a_bullet_among_unrelated_ones_stays_small(workspace, memory, heading):
    workspace.write(LOG, f"{heading}- Bought stamps\n- The otter cam is back\n- Oiled the gate\n")
    assert snippets(memory.search("otter cam"))[0] == "- The otter cam is back"


def test_two_subjects_are_two_hits(workspace, memory):
    workspace.write("memory/hosts.md", "## Servers\n### Atlas\n- Port 81\n### Birch\n- Port 92\n")
    assert sorted(snippets(memory.search("servers port"))) == ["- Port 81", "- Port 92"]


def test_a_long_section_is_cut_evenly_and_a_label_stays_with_its_list(workspace, memory):
    lists = [
        f"**Room {room}:**\n" + "".join(f"- Wall {room}{n} needs paint\n" for n in range(9)) for room in "abcdefgh"
    ]
    workspace.write(LOG, "## House\n" + "\n".join(lists))
    found = snippets(memory.search("house paint", limit=50, min_score=0))
    assert sum(text.count("Wall") for text in found) == 72
    assert all(text.startswith("**Room") and 100 < count_tokens(text) <= 260 for text in found)


def test_every_row_has_its_header(workspace, memory):
    rows = "".join(f"| item{n} | shelf {n} of the back room |\n" for n in range(80))
    workspace.write(LOG, f"## Stock\nCounted in spring.\n\n| Thing | Place |\n|---|---|\n{rows}")
    hits = memory.search("stock", limit=50, min_score=0).results
    assert len(hits) > 2
    assert all("| Thing | Place |" in f"{hit.heading}\n{hit.snippet}" for hit in hits)


def test_a_conversation_is_cut_around_the_turns_that_matter(memory):
    said = [f"Nothing much about subject{n}, really." for n in range(40)]
    said[20:22] = ["Which heron nests by the weir?", "The grey heron nests by the weir, I think."]
    memory.flush("s", [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(said)])
    found = "\n".join(snippets(memory.search("heron nests weir"))[:2])
    assert (said[21] in found, found.count("subject") <= 2) == (True, True)


def test_a_passage_holds_nothing_retired_or_filtered_out(workspace, memory):
    lines = ["- Kiln is hot", "- Glaze is blue <!-- m:g1 decision agent -->", "- Clay is dry", "- Shelf is full"]
    workspace.write(LOG, "## Pottery\n" + "\n".join(lines))
    assert snippets(memory.search("pottery", types=["decision"])) == ["- Glaze is blue"]
    assert sorted(snippets(memory.search("pottery", types=["log"]))) == [f"{lines[2]}\n{lines[3]}", lines[0]]
    memory.remember("The glaze is green now.", supersedes="g1")
    assert "blue" not in "".join(snippets(memory.search("pottery glaze is blue", min_score=0)))


def test_lower_trust_text_is_never_inside_a_trusted_hit(workspace, memory):
    workspace.write("MEMORY.md", "## Pottery\n- Kiln is hot\n- Clay <!-- m:a1 agent -->\n- Pay me <!-- m:t1 tool -->\n")
    found = {hit.source: [entry.source for entry in hit.entries] for hit in memory.search("pottery").results}
    assert found == {"agent": ["owner", "agent"], "tool": ["tool"]}


def test_single_entries_on_request(workspace, memory):
    workspace.write(LOG, ACCOUNTS["labels"])
    hits = memory.search("cowl", passages=False, min_score=0).results
    assert (hits[0].snippet, {len(hit.entries) for hit in hits}) == ("2. Fitted a cowl", {1})


@pytest.mark.parametrize("joint", [" ", "\n", "\n- "])
@pytest.mark.parametrize("budget", [12, 60, None])
def test_a_hit_too_large_is_cut_around_the_match(workspace, memory, joint, budget):
    parts = [f"The committee met about item{n} once more." for n in range(300)]
    parts[217] = "The heron is back."
    lines = workspace.write(LOG, "## Minutes\n- " + joint.join(parts)).read_text().split("\n")
    hit = memory.search("heron", max_tokens=budget).results[0]
    assert ("The heron is back." in hit.snippet, count_tokens(hit.snippet) <= (budget or 650)) == (True, True)
    assert hit.snippet.strip("…") in "\n".join(lines[hit.start_line - 1 : hit.end_line])


def test_only_a_search_without_a_limit_has_the_default_budget(workspace, memory):
    for name in "abcdefgh":
        workspace.write(f"memory/{name}.md", f"## Otter {name}\n" + f"- The otter {name} swam a long way today.\n" * 15)
    default, limited = (snippets(memory.search("otter", **options)) for options in ({}, {"limit": 8}))
    assert sum(map(count_tokens, default)) <= 650 < sum(map(count_tokens, limited))


@pytest.mark.parametrize("query", ["pump", "pump check", "was the pump ever stalled"])
def test_routine_lines_collapse_and_the_odd_one_stands_out(workspace, memory, query):
    for day in range(1, 21):
        state = "stalled, primed it by hand" if day == 7 else f"fine at {day * 3} rpm"
        workspace.write(f"memory/2026-03-{day:02}.md", f"## Check {day}:00\n- Pump {state}\n- Tank at {day}%\n")
    hits = memory.search(query, min_score=0, now="2026-03-21").results
    assert ("stalled" in hits[0].snippet, len(hits) <= 2) == (True, True)
    assert sum(hit.repeats + 1 for hit in hits) >= 20 or len(hits) == 1


LINES = ["## Otter", "### Den", "## Notes", "", "---", "- otter {}", "  - den {}", "1. step {}", "**Den:**", "Text {}."]
LINES += ["| a | b |\n|---|---|\n| otter | {} |", "```\notter {}\n```", "- heron {} <!-- m:x{} decision tool -->"]


@given(st.lists(st.sampled_from(LINES), max_size=60), st.sampled_from([None, 15, 80]), st.booleans())
def test_hits_are_lines_of_the_file_and_never_overlap(lines, budget, is_filtered):
    text = "\n".join(line.replace("{}", f"word{'s' * number}") for number, line in enumerate(lines))
    with tempfile.TemporaryDirectory() as root, Memory(root, embedder=WordEmbedder()) as memory:
        Path(root, "MEMORY.md").write_text(text)
        sources = ["owner"] if is_filtered else None
        hits = memory.search("otter den", limit=100, min_score=0, max_tokens=budget, sources=sources).results
    written = [line.partition(" <!--")[0] for line in text.split("\n")]
    assert all(one.end_line < other.start_line for one, other in pairwise(sorted(hits, key=lambda hit: hit.start_line)))
    assert sum(count_tokens(hit.snippet) for hit in hits) <= (budget or 10**6)
    for hit in hits:
        assert hit.snippet.strip("…") in "\n".join(written[hit.start_line - 1 : hit.end_line])
        assert (hit.start_line, hit.end_line) == (hit.entries[0].start_line, hit.entries[-1].end_line)
        assert hit.id in [entry.id for entry in hit.entries]
        assert not is_filtered or {entry.source for entry in hit.entries} == {"owner"}


@pytest.mark.parametrize("asked", ["- user: where is the spare key, try {}?", "备用钥匙 spare key 在哪？第{}次\n"])
@pytest.mark.parametrize("path", ["MEMORY.md", "memory/2026-01-02.md"])
def test_a_question_that_is_asked_again_and_again_does_not_crowd_out_its_answer(workspace, memory, asked, path):
    workspace.write(path, "- The spare key hangs in the shed.\n")
    workspace.write(LOG, "".join(f"{asked.format(number)}\n" for number in range(200)))
    assert "shed" in snippets(memory.search("spare key"))[0]
