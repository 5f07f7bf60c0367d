"""Filters, limits, budgets, repeats and explanations."""

import random
from datetime import date, datetime

import pytest
from support import WordEmbedder, snippets

from memsvc import InputError
from memsvc.text.budget import count_tokens


@pytest.fixture
def varied(workspace, memory):
    chance = random.Random(3)
    words = ["deploy", "cache", "budget", "otter", "review", "release", "网关", "部署", "backup", "alert"]
    for day in range(1, 21):
        lines = [f"- {' '.join(chance.choices(words, k=chance.randint(2, 9)))}" for _ in range(6)]
        workspace.write(f"memory/2026-02-{day:02}.md", "\n".join(lines))
    return memory


@pytest.mark.slow
def test_filters_apply_before_the_cut(workspace, memory):
    workspace.write("memory/2026-06-01.md", "".join(f"- deploy deploy {n}\n" for n in range(5000)))
    weak = "- A long chat about lunch, the weather, holidays and, in passing, a deploy"
    workspace.write("memory/2026-01-10.md", weak)
    memory.reindex()
    assert snippets(memory.search("deploy", since="2026-01-01", until="2026-01-31")) == [weak]
    assert snippets(memory.search("deploy", paths=["memory/2026-01-*"])) == [weak]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"types": ["decision"]}, {"two"}),
        ({"types": "preference"}, {"one"}),
        ({"sources": ["owner"]}, {"one"}),
        ({"sources": ["tool", "owner"]}, {"one", "four"}),
        ({"paths": ["memory/topics"]}, {"four"}),
        ({"paths": ["./MEMORY.md", "memory/2026-03-05.md"]}, {"one", "three"}),
        ({"since": "2026-03-05"}, {"three"}),
        ({"until": date(2026, 3, 1)}, {"two"}),
        ({"since": datetime(2026, 3, 1, 15), "types": ["log"]}, {"three"}),
    ],
)
def test_each_filter(workspace, memory, filters, expected):
    workspace.write("MEMORY.md", "## Preferences\n- otter one\n")
    workspace.write("memory/2026-03-01.md", "## Decisions\n- otter two\n")
    workspace.write("memory/2026-03-05.md", "- otter three\n")
    workspace.write("memory/topics/zoo.md", "- otter four <!-- m:abc123 fact tool -->\n")
    assert {hit.snippet.split()[-1] for hit in memory.search("otter", **filters).results} == expected


@pytest.mark.parametrize("query", ["deploy cache", "网关部署 backup", "otter"])
def test_fewer_results_are_a_prefix(varied, query):
    everything = varied.search(query, limit=100, min_score=0).results
    assert len(everything) > 30
    assert [hit.score for hit in everything] == sorted((hit.score for hit in everything), reverse=True)
    assert all(0 <= hit.score <= 1 for hit in everything)
    for options in ({"limit": 1}, {"limit": 7}, {"limit": 30}, {"limit": 100, "max_tokens": 90}):
        fewer = varied.search(query, min_score=0, **options).results
        assert fewer
        assert [hit.id for hit in fewer] == [hit.id for hit in everything[: len(fewer)]]
        # The first search compares vectors in SQLite and later ones in NumPy, which rounds differently.
        assert [hit.score for hit in fewer] == pytest.approx([hit.score for hit in everything[: len(fewer)]], abs=2e-4)


@pytest.mark.parametrize("budget", [1, 5, 20, 75, 300])
def test_snippets_keep_to_the_budget(varied, budget):
    found = varied.search("网关 deploy", limit=100, min_score=0, max_tokens=budget)
    spent = sum(map(count_tokens, snippets(found)))
    assert budget - 25 < spent <= budget


def test_repeats_collapse_into_one_hit(workspace, memory):
    for day in range(1, 10):
        workspace.write(f"memory/2026-03-0{day}.md", f"# 2026-03-0{day}\n" + "- Checked the otter cam.\n" * 120)
    workspace.write("memory/2026-02-01.md", "## Notes\n* checked the  OTTER cam\n\n## Zoo\n- The otter cam is broken\n")
    hits = memory.search("otter cam", now="2026-03-10").results
    assert sorted(hit.snippet[2:9].lower() for hit in hits) == ["checked", "the ott"]
    assert max(hit.repeats for hit in hits) == 9 * 120


def test_the_same_words_about_two_subjects_are_not_repeats(workspace, memory):
    workspace.write("memory/people.md", "## Ines\n- Allergic to nuts\n## Otto\n- Allergic to nuts\n")
    assert {hit.heading for hit in memory.search("allergic to nuts").results} == {"Ines", "Otto"}


def test_the_parts_of_a_score_give_the_order(varied):
    hits = varied.search("deploy cache", limit=20, min_score=0, explain=True, now="2026-03-01").results
    assert {"keyword", "vector", "section", "recency", "source", "type"} <= hits[0].explain.keys()
    totals = [sum(hit.explain.values()) for hit in hits]
    assert totals == pytest.approx(sorted(totals, reverse=True), abs=0.01)
    assert varied.search("deploy").results[0].explain is None


def test_a_hit_found_only_by_keyword_comes_first(workspace, open_memory):
    class Contrary(WordEmbedder):
        def embed_query(self, text):
            return -self.vector("Soup for ticket ZQ-4471")

    notes = [f"- Soup number {n} needs salt" for n in range(59)] + ["- Soup for ticket ZQ-4471"]
    workspace.write("memory/cooking.md", "\n".join(notes))
    hit = open_memory(Contrary()).search("ZQ-4471").results[0]
    assert [entry.text for entry in hit.entries if entry.id == hit.id] == notes[-1:]


@pytest.mark.parametrize(
    ("field", "options"),
    [
        ("query", {"query": " "}),
        ("query", {"query": "x" * 8001}),
        ("limit", {"limit": 0}),
        ("max_tokens", {"max_tokens": -1}),
        ("min_score", {"min_score": float("nan")}),
        ("now", {"now": "teatime"}),
        ("since", {"since": "2026-03-02", "until": "2026-03-01"}),
        ("types", {"types": ["rumour"]}),
    ],
)
def test_a_bad_argument_is_named(memory, field, options):
    with pytest.raises(InputError) as raised:
        memory.search(**{"query": "otter", **options})
    assert raised.value.field == field
