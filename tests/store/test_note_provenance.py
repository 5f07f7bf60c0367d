import pytest
from notes import LOG, entries_of


@pytest.mark.parametrize(
    ("path", "text", "kind", "source"),
    [
        ("MEMORY.md", "- tea", "fact", "owner"),
        ("USER.md", "## Preferences\n### Drinks\n- tea", "preference", "owner"),
        ("contracts/rules.md", "- tea", "fact", "owner"),
        ("memory/MEMORY.md", "- tea", "log", "agent"),
        ("memory/team_decisions.md", "- tea", "decision", "agent"),
        (LOG, "## 经验教训\n- tea", "learning", "agent"),
        (LOG, "## Root cause\n- tea", "finding", "agent"),
        (LOG, "## Decisions\n- [ ] tea", "task", "agent"),
        (LOG, "## Decisions\n- tea <!-- m:a1 preference user -->", "preference", "user"),
        ("MEMORY.md", "- tea <!-- m:a1 fact external -->", "fact", "external"),
        ("MEMORY.md", "- tea <!-- m:a1 -->", "fact", "agent"),
        ("MEMORY.md", "- tea <!-- m:a1 fact owner -->", "fact", "agent"),
        (LOG, "- tea <!-- m:a1 fact owner -->", "fact", "agent"),
    ],
)
def test_type_and_source_come_from_annotation_then_heading_then_file(workspace, path, text, kind, source):
    [entry] = entries_of(workspace, text, path)
    assert (entry.type, entry.source) == (kind, source)
