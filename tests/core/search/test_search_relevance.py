"""Across languages, saying nothing, and the reranker."""

import pytest
from support import snippets

from memsvc import ModelError
from memsvc.models.reranker import Reranker

ENGLISH = ["- My daughter is allergic to peanuts.", "- Backups run every night at two.", "- The car needs new brakes."]
CHINESE = ["- 护照放在书房的抽屉里。", "- 房租每个月五千元。"]


@pytest.mark.parametrize(
    ("query", "note"), [("我女儿对什么过敏", ENGLISH[0]), ("where do I keep my passport", CHINESE[0])]
)
def test_a_question_finds_a_note_in_the_other_language(workspace, real_memory, query, note):
    workspace.write("memory/2026-03-02.md", "\n".join(ENGLISH + CHINESE))
    assert snippets(real_memory.search(query))[:1] == [note]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("what can my child not eat", ENGLISH[:1]),
        ("when do the backups run", ENGLISH[1:2]),
        ("best tyres for snow", []),
        ("who won the world cup", []),
        ("怎么学钢琴", []),
    ],
)
def test_two_notes_answer_only_what_they_know(workspace, real_memory, query, expected):
    workspace.write("MEMORY.md", "\n".join(ENGLISH[:2]))
    assert snippets(real_memory.search(query)) == expected


def test_reranking_shows_in_explain_and_fewer_hits_are_a_prefix(workspace, memory):
    workspace.write("memory/2026-03-02.md", "\n".join(ENGLISH))

    def search(**options):
        return memory.search("which vehicle needs repair", min_score=0, explain=True, **options)

    found = search(rerank=True)
    assert (snippets(found)[0], len(found.results), found.degraded) == (ENGLISH[2], 3, [])
    assert found.results[0].explain["rerank"] > 0
    assert "rerank" not in search().results[0].explain
    for limit in (1, 2):
        assert search(rerank=True, limit=limit).results == found.results[:limit]


def test_a_failing_reranker_degrades_aloud(workspace, memory, monkeypatch):
    def fail(*_):
        raise ModelError("no room for it")

    monkeypatch.setattr(Reranker, "scores", fail)
    workspace.write("memory/2026-03-02.md", "\n".join(ENGLISH))
    found = memory.search("new brakes", rerank=True)
    assert snippets(found)[0] == ENGLISH[2]
    assert found.results == memory.search("new brakes").results
    assert found.degraded == ["not reranked: no room for it"]
