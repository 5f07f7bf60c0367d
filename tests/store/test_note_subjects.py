"""What an entry is about: its file's name, and its headings however they are drawn or dated."""

import pytest
from notes import entries_of

from memsvc.text.dates import without_timestamps


@pytest.mark.parametrize(
    ("name", "subject"),
    [
        ("people/Maren Oakes", "Maren Oakes"),
        ("topics/boiler_service", "boiler service"),
        ("2026-03-11-roof-leak", "roof leak"),
        ("2026-03-11-1430-roof-leak", "roof leak"),
        ("roof-leak-20260311T143005Z", "roof leak"),
        ("10-15-2026-03-02 roof leak (2)", "roof leak"),
        ("Roof leak 9f86d081884c7d659a2feaa0c55ad015", "Roof leak"),
        ("ZQ-4471-refund", "ZQ-4471 refund"),
        ("release-notes-v1.2", "release notes v1.2"),
        ("2026年3月2日屋顶漏水", "屋顶漏水"),
    ],
)
def test_a_files_name_starts_the_context_and_changes_no_heading_or_id(workspace, name, subject):
    text = "## 2026-01-05 Costs\n- 400 euros\n"
    (named,), (plain,) = (entries_of(workspace, text, f"memory/{one}.md") for one in (name, "notes"))
    assert named.context == f"{subject} > Costs"
    assert (named.heading, named.id) == (plain.heading, plain.id)


LABELS = ["MEMORY", "beliefs", "USER", "README", "daily-notes", "decisions", "笔记", "2026/03/02", "2026-W10"]
LABELS += ["2026-03-02-utf8", "2026-03-02b", "2026-03-02-1430", "session-3f2b8c1e-77aa-4c1d-9e0f-0123456789ab"]


@pytest.mark.parametrize("name", LABELS)
def test_a_label_is_no_subject(workspace, name):
    assert entries_of(workspace, "- otter", f"memory/{name}.md")[0].context == ""


@pytest.mark.parametrize("top", ["# The Roof Leaks", "---\ntitle: The Roof Leaks\n---", "The Roof Leaks\n==="])
def test_the_name_is_not_repeated_before_a_title_that_says_it(workspace, top):
    assert entries_of(workspace, f"{top}\n- otter", "memory/roof-leak.md")[0].context == "The Roof Leaks"


def test_the_same_words_in_two_peoples_files_are_two_facts(workspace, memory):
    workspace.write("memory/Maren.md", "- Is allergic to walnuts\n")
    (other,) = entries_of(workspace, "## Health\n- Is allergic to walnuts\n", "memory/Otto.md")
    memory.forget(id=other.id)
    assert "walnuts" in (workspace.root / "memory/Maren.md").read_text()
    assert "walnuts" not in (workspace.root / "memory/Otto.md").read_text()


def test_a_line_in_a_named_file_is_still_a_duplicate(workspace, memory):
    workspace.write("memory/boiler.md", "- The boiler is serviced every October.\n")
    assert memory.remember("The boiler is serviced every October.").status == "duplicate"


@pytest.mark.parametrize(
    "title", ["Shed\n----", "Shed\n---", "Shed and yard\n---", "shed: tools\n-----------", "工具房\n------"]
)
@pytest.mark.parametrize("gap", ["", "\n"])
def test_an_underlined_line_is_a_heading(workspace, title, gap):
    entries = entries_of(workspace, f"House\n=====\n{gap}{title}\n{gap}- rake\n\nLoft\n----\nskis\n")
    assert [(e.heading, e.body) for e in entries] == [
        (f"House > {title.splitlines()[0]}", "rake"),
        ("House > Loft", "skis"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "We fixed it.\n---\nrake",
        "修好了。\n---\nrake",
        "Status: done\n---\nrake",
        "First line\nSecond line\n---\nrake",
        "- Shed\n---\nrake",
        "> Shed\n---\nrake",
        "Went to the shed and looked for the rake there\n---\nrake",
        "---\nAll done\n---\nrake",
        "All done\n---\n\n## Next\nrake",
        "## Next\n\nAll done\n---\nrake",
        "rake\n\nAll done\n---\n",
        "HEARTBEAT_OK\n---\nrake",
        "```\n\nShed\n----\nrake\n```",
    ],
)
def test_dashes_under_other_text_are_a_rule(workspace, text):
    assert {entry.heading for entry in entries_of(workspace, f"\n{text}")} <= {"", "Next"}


STAMPS = [
    "09:05",
    "9:05 PM PST",
    "9am",
    "09:05 CEST",
    "09:05–10:30 UTC+2",
    "09:05 to 10:30",
    "~09:05",
    "09:05 (Asia/Tokyo)",
]
STAMPS += ["2026-03-02T09:05:11.250Z", "2026-03-02 09:05:11 +0100", "2026-03-02T09:05-05:00", "Mon 2026-03-02"]
STAMPS += [
    "Monday, March 2nd, 2026 at 9:05 a.m.",
    "2026-03-02 (Mon)",
    "2026年3月2日 周一 下午3:05",
    "2026-03-02 → 2026-03-04",
]


@pytest.mark.parametrize("stamp", STAMPS)
@pytest.mark.parametrize(
    "form", ["Roof leak ({})", "[{}] Roof leak", "{} - Roof leak", "Roof leak, {}", "Roof leak（{}）"]
)
def test_a_timestamp_goes_whole(form, stamp):
    assert without_timestamps(form.format(stamp)) == "Roof leak"


@pytest.mark.parametrize(
    ("title", "left"),
    [
        ("Leak (09:05, second time)", "Leak (second time)"),
        ("Leak (updated 2026-03-02)", "Leak (updated)"),
        ("Leak - 09:05 - mended", "Leak - mended"),
        ("Leak at 09:05: mended", "Leak: mended"),
        ("Notes for 2 March 2026", "Notes"),
        ("09:05 POST fails", "POST fails"),
        ("2026-03-02 Sun cream", "Sun cream"),
    ],
)
def test_the_words_around_a_timestamp_stay(title, left):
    assert without_timestamps(title) == left


@pytest.mark.parametrize(
    "title",
    ["Moved to 09:05", "Friday deploys", "Bind 10.0.0.1:2200", "Ports 80:8080", "dump-2026-03-02.sql", "Call init()"],
)
def test_what_is_no_timestamp_or_is_needed_stays(title):
    assert without_timestamps(title) == title
