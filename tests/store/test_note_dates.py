from datetime import date

import pytest
from notes import entries_of, reasons

from memsvc.store.workspace.entries import fingerprint

DAY = date(2026, 3, 2)
NAMES = ["2026-03-02", "2026-03-02-1430", "standup_2026_03_02", "20260302T1430", "2026/03/02", "2026-03-02/notes"]
TIME_FIRST = ["1430-2026-03-02", "10-15-2026-03-02", "09_10_2026_03_02"]
SPELLINGS = ["2026/3/2", "2026年3月2日", "２０２６－０３－０２", "Monday, March 2nd, 2026", "2 Mar 2026", "02.03.2026"]


@pytest.mark.parametrize("name", NAMES + TIME_FIRST)
def test_a_date_anywhere_in_the_path_dates_the_file(workspace, name):
    assert entries_of(workspace, "- otter", f"memory/{name}.md")[0].day == DAY


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_heading_dates_its_own_section_only(workspace, spelling):
    text = f"## Trip ({spelling})\n### 09:30\n- in\n## Other\n- out\n"
    assert [e.day for e in entries_of(workspace, text, "memory/2026-01-20.md")] == [DAY, date(2026, 1, 20)]


@pytest.mark.parametrize("title", ["v2026.3.2", "2026-02-31", "March 2026", "ticket 120260302", "14:30"])
def test_other_numbers_are_not_dates(workspace, title):
    assert entries_of(workspace, f"## {title}\n- due 2026-03-02", "MEMORY.md")[0].day is None


@pytest.mark.parametrize(
    ("text", "place"), [("## 02/03/2026", "line 1"), ("---\ndate: 02/03/2026\n---", "front matter")]
)
def test_an_ambiguous_date_is_named_and_not_guessed(workspace, memory, text, place):
    assert entries_of(workspace, f"{text}\n- otter", "MEMORY.md")[0].day is None
    memory.reindex()
    warning = reasons(memory.status().warnings)["MEMORY.md"]
    assert place in warning
    assert "date_order" in warning


@pytest.mark.parametrize(("order", "day"), [("dmy", DAY), ("mdy", date(2026, 2, 3))])
def test_date_order_settles_it(workspace, order, day):
    workspace.write("memsvc.toml", f"date_order = '{order}'")
    assert entries_of(workspace, "## 02/03/2026\n- otter", "MEMORY.md")[0].day == day


@pytest.mark.parametrize("spelling", [*SPELLINGS, "20260302", "2026-03-02T09:05"])
@pytest.mark.parametrize(
    "form", ["- {}: in", "1. **{}** in", "- [x] [{}] in", "- ✅ {} in", "|When|What|\n|-|-|\n| {} | in |"]
)
def test_a_bullet_or_row_that_starts_with_a_date_takes_it_and_keeps_its_id(workspace, spelling, form):
    dated, other = entries_of(workspace, f"{form.format(spelling)}\n\n- out\n", "memory/2026-01-20.md")
    assert (dated.day, other.day) == (DAY, date(2026, 1, 20))
    assert dated.id == fingerprint(dated.body, dated.heading, other.day)


@pytest.mark.parametrize(
    "text", ["due 2026-03-02", "2026-03-02.md is long", "2026-03-02-leak.md", "02/03/2026: either"]
)
def test_other_dates_in_a_bullet_leave_it_timeless(workspace, text):
    assert entries_of(workspace, f"- {text}", "MEMORY.md")[0].day is None


def test_every_part_of_a_long_bullet_has_its_date(workspace):
    entries = entries_of(workspace, "- 2026-03-02\n" + "  - the otter swam up the river\n" * 100, "MEMORY.md")
    assert len(entries) > 1
    assert {entry.day for entry in entries} == {DAY}
