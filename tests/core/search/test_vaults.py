"""Plugins' data, deprecated notes, tags, and pointers to what did not fit."""

import pytest

from memsvc.hosts.tools import TOOLS, call_tool


def found(memory, query, **options):
    return "\n".join(hit.snippet for hit in memory.search(query, min_score=0, limit=50, **options).results)


@pytest.mark.parametrize(
    "block",
    [
        '%%\n## Drawing\n```json\n{"stroke": "walrus"}\n```\n%%',
        "```compressed-json\nN4Ig walrus\n```",
        '```json !!!_START_OF_TLDRAW_DATA__DO_NOT_CHANGE_THIS_PHRASE_!!!\n{"font": "walrus"}\n```',
        "```dataview\nLIST FROM walrus\n```",
        '%% kanban:settings\n```\n{"lane": "walrus"}\n```\n%%',
    ],
)
def test_plugin_data_is_not_text_but_can_be_forgotten(workspace, memory, block):
    workspace.write("memory/a.md", f'%% Oil the gate %%\n\n{block}\n\n```json\n{{"gate": 4}}\n```\n')
    text = found(memory, "walrus gate")
    assert "walrus" not in text
    assert "Oil the gate" in text
    assert '"gate": 4' in text
    memory.forget(text="walrus")
    assert "walrus" not in memory.get("memory/a.md").text


@pytest.mark.parametrize(
    ("line", "is_marked"),
    [
        *((line, True) for line in ("status: Superseded", "deprecated: true", 'superseded_by: "[[b]]"')),
        *((line, False) for line in ("status: stable", "deprecated: false", "superseded_by: []", "supersedes: b")),
    ],
)
def test_a_deprecated_note_is_marked(workspace, memory, line, is_marked):
    workspace.write("memory/a.md", f"---\n{line}\n---\n# Kiln\nThe kiln fires at cone six.\n")
    assert ("this note is" in call_tool(memory, "memory_search", {"query": "kiln fires cone"})) == is_marked
    assert ("this note is" in memory.context("kiln fires cone", min_score=0).text) == is_marked


def test_tags_filter(workspace, memory):
    workspace.write("memory/a.md", "---\ntags:\n  - Home/garden\n  - 家\n---\n# A\nThe red key is lost.\n")
    workspace.write("memory/b.md", "---\ntags: [work, urgent]\n---\n# B\nThe blue key is bent.\n")
    workspace.write("memory/c.md", "- The green key is new #home\n- The black key is at home, see a.org/#home\n")
    wanted = {"home": {"red", "green"}, "#home/garden": {"red"}, "家": {"red"}, "urgent": {"blue"}, "hom": set()}
    for tag, colours in wanted.items():
        assert {"red", "blue", "green", "black"} & set(found(memory, "key", tags=[tag]).split()) == colours


def test_pointers_follow_the_hits_and_open_by_id(workspace, memory):
    for name in ["ash", "birch", "cedar", "elm", "fir", "hazel", "larch", "maple", "oak", "pine", "rowan", "yew"]:
        workspace.write(
            f"memory/{name}.md", f"# {name}\n- The {name} needs pruning.\n- It stands by the {name} gate.\n"
        )
    reply, whole = (memory.search("pruning", limit=limit, min_score=0) for limit in (2, 10))
    assert [one.id for one in (*reply.results, *reply.more)] == [hit.id for hit in whole.results]
    assert [memory.get(one.id).text.strip() for one in reply.more] == [hit.snippet for hit in whole.results[2:]]
    assert not memory.search("pruning", limit=1, paths=["memory/oak.md"]).more
    assert reply.more[0].id in call_tool(memory, "memory_search", {"query": "pruning", "maxResults": 2, "minScore": 0})


def test_an_id_opens_its_exchange(memory):
    said = ["Why is the kiln cold?", "The relay has failed.", "And the wheel?", "Its belt slips."]
    memory.flush("s", [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(said)])
    text = memory.get(memory.search("kiln cold", paths=["journal"], min_score=0).results[0].id).text
    assert [one in text for one in said] == [True, True, False, False]


def test_rewordings_are_asked_for_but_no_host_may_refuse_a_call_without_them():
    assert "rewordings" in TOOLS["memory_search"].description()
    assert TOOLS["memory_search"].parameters()["required"] == ["query"]
