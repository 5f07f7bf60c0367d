from datetime import date

import pytest
from notes import entries_of, paths_with


def test_front_matter_gives_title_type_and_date(workspace):
    text = "---\nname: Reviews\ndescription: How to review\ntype: Feedback\ndate: '2026-03-04'\n---\nBe brief.\n"
    description, body = entries_of(workspace, text, "memory/a.md")
    assert description.snippet == "description: How to review"
    assert (body.heading, body.type, body.day, body.start_line) == ("Reviews", "preference", date(2026, 3, 4), 7)


def test_text_between_two_rules_keeps_its_structure(workspace):
    last = entries_of(workspace, "---\nStatus: fine\n\n## Otto\n- nuts\n---\n")[-1]
    assert (last.heading, last.snippet) == ("Otto", "- nuts")


@pytest.mark.parametrize("top", ["---\ntags: [a, {\n: :\n---\n", "---\ntitle: never closed\n", "---\n---\n"])
def test_broken_front_matter_is_indexed_and_left_as_it_was(workspace, memory, top):
    file = workspace.write("memory/a.md", f"{top}otter\r\n")
    before = (file.read_bytes(), file.stat().st_mtime_ns)
    memory.reindex(force=True)
    assert paths_with(memory, "otter") == {"memory/a.md"}
    assert (file.read_bytes(), file.stat().st_mtime_ns) == before
