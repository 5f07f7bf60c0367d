"""Dates in questions and in notes, and statements that change."""

from datetime import date, timedelta

import pytest
from support import snippets

from memsvc import DateRange
from memsvc.text.budget import count_tokens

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
    found = snippets(real_memory.search("where is the offsite", now=NOW, passages=False))
    assert found[:2] == ["- Correction: it is Porto.", "- The offsite is in Lisbon."]
    passage = real_memory.search("where is the offsite", now=NOW).results[0]
    assert [entry.id == passage.id for entry in passage.entries] == [False, True]


@pytest.mark.parametrize(
    "query", ["Was ist gestern passiert?", "Qu'est-ce que j'ai fait hier ?", "昨日は何をしましたか"]
)
def test_a_date_alone_in_another_language_lists_that_day(diary, real_memory, query):
    diary.write("memory/2026-04-16.md", "- Fixed the boiler.\n")
    diary.write("memory/2026-04-17.md", "- Was heute passiert ist: nichts gemacht, rien fait.\n")
    assert snippets(real_memory.search(query, now=NOW)) == ["- Fixed the boiler."]


def test_a_week_is_a_digest_of_every_day_within_the_budget_and_before_any_chat(workspace, memory):
    for day in range(6, 13):
        names = [letter * day for letter in "abcdef"]
        sections = [f"## Job {name}\n" + f"- Worked on {name} for a good while.\n" * 9 for name in names]
        workspace.write(f"memory/2026-04-{day:02}.md", "## Heartbeat\n- All quiet, load 3\n" + "".join(sections))
    memory.flush("s", [{"role": "user", "content": "Is it raining?", "time": "2026-04-12T10:00"}])
    hits = memory.search("what happened last week", now=NOW).results
    assert {hit.date for hit in hits} == {f"2026-04-{day:02}" for day in range(6, 13)}
    assert sum(count_tokens(hit.snippet) for hit in hits) <= 650
    assert all(hit.heading.startswith("Job") for hit in hits[:14])
    everything = memory.search("what happened last week", now=NOW, limit=200).results
    assert [(hit.heading, hit.repeats) for hit in everything[-2:]] == [("10:00 user", 0), ("Heartbeat", 6)]


CHANGES = [
    ("I work at the bakery on Mill Street.", "I started a new job at the post office.", "where do I work"),
    ("Our dog eats dry food.", "Switched Rex to tinned meat.", "what does our dog eat"),
    ("我开的是一辆本田。", "我把车换成比亚迪了。", "我开什么车"),
]


@pytest.mark.parametrize("place", ["MEMORY.md", "memory/2026-01-05.md"])
@pytest.mark.parametrize(("old", "new", "query"), CHANGES)
def test_a_later_statement_in_other_words_comes_with_the_earlier_one(diary, real_memory, place, old, new, query):
    diary.write(place, f"- {old}\n")
    diary.write("memory/2026-04-16.md", f"- {new}\n")
    assert {f"- {old}", f"- {new}"} <= set(snippets(real_memory.search(query, now=NOW))[:3])
    assert all(text in real_memory.context(query).text for text in (old, new))


@pytest.mark.parametrize(
    ("later", "query"),
    [
        ("The Birch service listens on port 9200.", "which port does the Atlas service listen on now"),
        ("The Atlas service was slow this morning.", "which port does the Atlas service listen on"),
    ],
)
def test_a_newer_line_on_another_matter_does_not_outrank_the_fact(diary, real_memory, later, query):
    diary.write("memory/2026-01-05.md", "- The Atlas service listens on port 8100.\n")
    diary.write("memory/2026-04-16.md", f"- {later}\n")
    assert "8100" in snippets(real_memory.search(query, now=NOW))[0]
