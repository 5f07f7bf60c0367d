import pytest
from notes import entries_of, paths_with, texts_of

REPORT = "<!-- openclaw:dreaming:light:start -->\n- Candidate: otter\n<!-- openclaw:dreaming:light:end -->\n"


def test_annotations_are_read_and_left_out_of_the_snippet(workspace):
    text = "- Use tabs <!-- trigger: indent; style --> <!-- importance: 9 --> <!-- project: a/b/c -->"
    [entry] = entries_of(workspace, text, "MEMORY.md")
    assert (entry.snippet, entry.importance, entry.source) == ("- Use tabs", 9, "owner")
    assert "indent" in entry.context


def test_other_comments_are_text(workspace):
    assert texts_of(workspace, "- tabs <!-- ask Otto -->") == ["- tabs <!-- ask Otto -->"]


@pytest.mark.parametrize(
    "promoted",
    [
        "## Promoted From Short-Term Memory (2026-03-05)\n- We bill in EUR.",
        "## Consolidated Memory (2026-03-05)\n- We bill in EUR.",
        "<!-- openclaw-memory-promotion:memory:memory/2026-03-01.md:3:3 -->\n- We bill in EUR.",
        "<!-- openclaw-memory-lineage:billing -->\n- We bill in EUR.",
        "- We bill in EUR. [score=0.812 signals=4 recalls=3 avg=0.620 source=memory/2026-03-01.md:3-3]",
    ],
)
def test_a_promoted_line_is_the_agents(workspace, promoted):
    entries = entries_of(workspace, f"- Mine\n{promoted}\n## Later\n- Mine too\n", "MEMORY.md")
    assert [(e.snippet, e.source) for e in entries] == [
        ("- Mine", "owner"),
        ("- We bill in EUR.", "agent"),
        ("- Mine too", "owner"),
    ]


@pytest.mark.parametrize("title", ["", "## Light Sleep\n", "## REM Sleep\n\n"])
def test_a_report_inside_a_log_is_left_out(workspace, title):
    text = f"- before\n{title}{REPORT}## Later\n- after\n"
    assert [(e.snippet, e.start_line) for e in entries_of(workspace, text)] == [
        ("- before", 1),
        ("- after", text.count("\n")),
    ]


def test_the_users_own_heading_above_a_report_is_kept(workspace):
    assert entries_of(workspace, f"## Sleep clinic\n{REPORT}- Tuesday\n")[0].heading == "Sleep clinic"


def test_a_report_with_no_end_hides_nothing(workspace):
    assert texts_of(workspace, "<!-- openclaw:dreaming:rem:start -->\n- mine\n") == ["- mine"]


@pytest.mark.parametrize("wanted", [False, True])
def test_reports_are_indexed_only_on_request(workspace, open_memory, wanted):
    workspace.write("memsvc.toml", f"extra_paths = ['.']\nindex_dreaming = {str(wanted).lower()}")
    files = {"memory/dreaming/deep/2026-03-02.md": "- otter", "DREAMS.md": "- otter diary", "memory/a.md": REPORT}
    for path, text in files.items():
        workspace.write(path, text)
    assert set(open_memory().reindex().added) == (set(files) if wanted else {"memory/a.md"})
    assert bool(paths_with(open_memory(), "otter")) == wanted
