"""Keyword search alone: the embedder here always fails."""

import random

import numpy as np
import pytest
from rank_bm25 import BM25Okapi
from support import snippets

from memsvc.store.index.keywords import K1, B


class NoModel:
    name = "none"

    def embed_documents(self, texts):
        raise RuntimeError("no model here")

    def embed_query(self, text):
        raise RuntimeError("no model here")


@pytest.fixture
def keywords(open_memory):
    return open_memory(NoModel())


def write_apart(workspace, notes):
    """One file each, so that no note borrows from a neighbour."""
    for number, note in enumerate(notes):
        workspace.write(f"memory/{number}.md", f"- {note}\n")


def test_not_every_word_is_required(workspace, keywords):
    workspace.write("MEMORY.md", "Backups run at 02:00.\n")
    found = keywords.search("when do our nightly backups happen")
    assert snippets(found) == ["Backups run at 02:00."]
    assert "keyword search only" in found.degraded[0]


def test_a_dense_match_scores_strictly_above_a_thin_one(workspace, keywords):
    thin = " ".join(["heron", *(f"word{chr(97 + n % 26)}{chr(97 + n // 26)}" for n in range(149))])
    write_apart(workspace, ["heron heron nest", thin, *(f"filler about topic {n}" for n in range(10))])
    first, second = keywords.search("heron", min_score=0).results
    assert first.snippet == "- heron heron nest"
    assert first.score > second.score > 0


@pytest.mark.parametrize("embedder", [NoModel(), None], ids=["keywords", "hybrid"])
def test_a_workspace_of_none_one_or_two_notes(workspace, open_memory, embedder):
    memory = open_memory(embedder)
    assert memory.search("otter").results == []
    for name, note in (("a", "The otter sleeps."), ("b", "Taxes are due.")):
        workspace.write(f"memory/{name}.md", note)
        assert snippets(memory.search("otter")) == ["The otter sleeps."]


NOTES = {
    "v2.1.7": "Released v2.1.7 today",
    "2.1.8": "Released v2.1.8 today",
    "auth-proxy": "Restarted auth-proxy",
    "C++": "The parser is C++",
    "C#": "The tool is C#",
    "max_pool_size": "Set db.max_pool_size=40",
    "ERR_TK_2210": "See logs/ERR_TK_2210.txt",
    "ops@example.org": "Mail ops@example.org",
    "retry budget": "Call getRetryBudget first",
    "IT": "Ask IT for a badge",
}
DECOYS = ["plan c", "proxy auth auth proxy", "max pool size max pool size", "2 1 7 v2", "ERR_TK_2211 err tk 2210"]


def test_identifiers_rank_their_own_note_first(workspace, keywords):
    write_apart(workspace, [*NOTES.values(), *DECOYS])
    assert {query: keywords.search(query).results[0].snippet[2:] for query in NOTES} == NOTES


@pytest.mark.parametrize("query", ['"', "*", "NOT", "a:b", "what's up?", "NEAR(a b)", "_", "'; DROP TABLE files;--"])
def test_query_syntax_is_only_text(workspace, keywords, query):
    workspace.write("memory/a.md", "- The heron is back\n")
    assert snippets(keywords.search(f"{query} heron")) == ["- The heron is back"]
    assert keywords.search(query).results == []


SCRIPTS = {
    "周五部署api网关到东京": ["部署", "api", "网关部署", "ＡＰＩ", "网关部署在哪里"],
    "家里的猫叫年糕": ["猫"],
    "データベースの移行は金曜日です": ["データベース", "移行", "ﾃﾞｰﾀﾍﾞｰｽ"],
    "서버를 금요일에 재시작했습니다": ["서버", "재시작"],
    "Купила новые книги про ёлки": ["книга", "КНИГАМИ", "елка"],
    "Café in Đà Nẵng, Hauptstraße": ["cafe", "CAFE\u0301", "da nang", "hauptstrasse"],
    "She was running migrations": ["runs", "migrate"],
}


def test_each_script_is_found_by_its_words(workspace, keywords):
    write_apart(workspace, SCRIPTS)
    for note, queries in SCRIPTS.items():
        for query in queries:
            assert snippets(keywords.search(query))[:1] == [f"- {note}"], query


def test_keyword_scores_follow_rank_bm25(workspace, keywords):
    chance = random.Random(7)
    words = [f"{first}{second}x" for first in "bcdfghjklmnp" for second in "bcdfghjklmnp"]
    documents = [chance.choices(words, k=chance.randint(4, 20)) for _ in range(150)]
    write_apart(workspace, [" ".join(document) for document in documents])
    reference = BM25Okapi(documents, k1=K1, b=B)
    for _ in range(20):
        query = chance.sample(words, 3)
        expected = reference.get_scores(query)
        hits = keywords.search(" ".join(query), limit=200, min_score=0, explain=True).results
        ours = {int(hit.path[7:-3]): hit.explain["keyword"] for hit in hits}
        assert sorted(ours) == np.flatnonzero(expected).tolist()
        # The two differ only in how the inverse document frequency is smoothed.
        assert np.corrcoef(list(ours.values()), expected[list(ours)])[0, 1] > 0.99


@pytest.mark.parametrize(
    ("typed", "word"),
    [
        ("postg", "PostgreSQL"),
        ("terra", "Terraform"),
        ("terrafrom", "Terraform"),
        ("prometeus", "Prometheus"),
        ("promethheus", "Prometheus"),
        ("Wojcechowski", "Wojciechowski"),
        ("elastiksearch", "Elasticsearch"),
    ],
)
def test_a_partial_or_misspelt_word_finds_its_note(workspace, memory, typed, word):
    assert memory.search(typed).results == []
    words = ["PostgreSQL", "Terraform", "Prometheus", "Wojciechowski", "Elasticsearch", "Porcelain", "Tetris"]
    workspace.write("memory/2026-03-01.md", "".join(f"- Asked about {one} today.\n" for one in words))
    assert word in memory.search(typed).results[0].snippet


def test_a_word_that_a_note_holds_is_taken_as_typed(workspace, memory):
    workspace.write("memory/2026-03-01.md", "- The port is open.\n- The portrait is framed.\n")
    hits = memory.search("port", min_score=0, explain=True).results
    assert [hit.explain["keyword"] > 0 for hit in hits] == [True, False]
