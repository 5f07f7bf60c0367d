import pytest

from memsvc import call_tool


@pytest.fixture
def noted(workspace, memory):
    workspace.write(
        "MEMORY.md", "## Decisions\n- Thumbnails are made with libvips.\n\n## Facts\n- Libvips is pinned.\n"
    )
    return memory


@pytest.mark.parametrize(
    "extra",
    [
        {"types": '["decision"]'},
        {"types": "decision"},
        {"types": "finding, decision"},
        {"types": "['decision']"},
        {"types": "", "task": " ", "rewordings": [], "maxResults": "", "minScore": "", "corpus": "", "project": ""},
        {"rewordings": "small pictures, previews", "maxResults": "3"},
        {"limit": 3, "min_score": 0},
    ],
)
def test_a_search_takes_what_models_send(noted, extra):
    reply = call_tool(noted, "memory_search", {"query": "thumbnails", **extra})
    assert "made with libvips" in reply
    assert "Ignored" not in reply


def test_free_text_is_not_split_at_commas(memory):
    call_tool(memory, "memory_task_new", {"name": "move", "steps": "Pack, label and stack", "goal": ""})
    call_tool(
        memory, "memory_task_update", {"name": "move", "action": "add", "items": '["Drive"]', "reason": 5, "step": ""}
    )
    assert [step.text for step in memory.tasks.show("move").steps] == ["Pack, label and stack", "Drive"]


def test_an_ignored_argument_is_named(noted):
    reply = call_tool(noted, "memory_search", {"query": "thumbnails", "wait_for_previous": True, "typse": ["log"]})
    assert "made with libvips" in reply
    assert reply.endswith('Ignored as unknown: "wait_for_previous", "typse" (did you mean types?)')


@pytest.mark.parametrize("extra", [{"onyl": ["MEMORY.md#L2"]}, {"dry_run": True}, {"preveiw": "abc"}])
def test_a_misspelt_argument_never_widens_a_forget(workspace, noted, extra):
    assert "nothing was removed" in call_tool(noted, "memory_forget", {"text": "libvips", "confirm": True, **extra})
    assert workspace.read("MEMORY.md").lower().count("libvips") == 2
    limited = {"text": "libvips", "id": "", "confirm": True, "only": "MEMORY.md#L2", "wait_for_previous": False}
    assert call_tool(noted, "memory_forget", limited).startswith("Removed 1 ")
