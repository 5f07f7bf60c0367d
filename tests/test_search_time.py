"""Dates in questions and in notes, and statements that change."""

from datetime import date, timedelta

import pytest
from support import snippets

from memsvc import DateRange

NOW = "2026-04-17T10:00"
CHORES = ("Watered the ferns", "Paid the gas bill", "Oiled the bicycle chain", "Renewed a library book", "Baked rye")


@pytest.fixture
def diary(workspace):
    for age in range(2, 32):
        workspace.write(f"memory/{date(2026, 4, 17) - timedelta(age)}.md", f"- {CHORES[age % 5]}, round {age}.\n")
    return workspace


@pytest.mark.parametrize("query", ["what happened yesterday", "昨天做了什么", "2026/4/16"])
def test_a_date_alone_lists_that_day(diary, memory, query):
    diary.write("memory/2026-04-16.md", "- Fixed the boiler.\n- 给妈妈打了电话。\n")
    found = memory.search(query, now=NOW)
    assert snippets(found) == ["- Fixed the boiler.", "- 给妈妈打了电话。"]
    assert found.dates == [DateRange("2026-04-16", "2026-04-16")]


def test_an_empty_day_lists_nothing(diary, memory):
    assert memory.search("what happened yesterday", now=NOW).results == []


def test_a_date_lifts_its_day_and_hides_no_other(diary, memory):
    diary.write("memory/2026-01-14.md", "- Lunch with Ines at the harbour.\n")
    diary.write("memory/2026-02-20.md", "- Lunch with Ines at the station.\n")
    found = memory.search("lunch with Ines in January", now=NOW, min_score=0)
    assert [hit.date for hit in found.results[:2]] == ["2026-01-14", "2026-02-20"]
    undated = memory.search("lunch with Ines", now=NOW)
    assert (undated.results[0].date, undated.dates) == ("2026-02-20", [])


def test_a_wrong_date_does_not_bury_the_only_answer(diary, real_memory):
    diary.write("memory/2026-01-14.md", "- The plumber replaced the boiler valve.\n")
    found = real_memory.search("which boiler valve did the plumber replace last week", now=NOW)
    assert found.results[0].date == "2026-01-14"


@pytest.mark.parametrize("note", ["- Saw the dentist three days ago.", "- 三天前看了牙医。"])
def test_a_relative_date_in_a_note_counts_from_its_day(workspace, memory, note):
    workspace.write("memory/2026-02-10.md", f"{note}\n- Bought stamps.\n")
    assert snippets(memory.search("what happened on 7 February", now=NOW)) == [note]
    assert snippets(memory.search("what happened three days ago", now=NOW)) == []


@pytest.mark.parametrize(
    ("query", "ports"),
    [
        ("which port does the staging database listen on", ["6543", "5432"]),
        ("which port does the staging database listen on now", ["6543", "5432"]),
        ("which port does the staging database currently use", ["6543", "5432"]),
        ("staging database 最新的端口", ["6543", "5432"]),
        ("which port did the staging database originally listen on", ["5432", "6543"]),
        ("the first port of the staging database", ["5432", "6543"]),
    ],
)
def test_conflicting_statements_stand_in_order_of_time(diary, real_memory, query, ports):
    diary.write("memory/2025-06-02.md", "- The staging database listens on port 5432.\n")
    diary.write("memory/2025-09-08.md", "- After the move the staging database listens on port 6543.\n")
    hits = real_memory.search(query, now=NOW).results[:2]
    days = {"5432": "2025-06-02", "6543": "2025-09-08"}
    assert [(hit.snippet[-5:-1], hit.date) for hit in hits] == [(port, days[port]) for port in ports]


def test_a_correction_comes_before_what_it_corrects(diary, real_memory):
    diary.write("memory/2026-03-02.md", "## Offsite\n- The offsite is in Lisbon.\n- Correction: it is Porto.\n")
    found = snippets(real_memory.search("where is the offsite", now=NOW))
    assert found[:2] == ["- Correction: it is Porto.", "- The offsite is in Lisbon."]
