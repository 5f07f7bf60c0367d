"""`memsvc eval`."""

import json
from dataclasses import astuple

import pytest
from support import FaultyEmbedder

from memsvc import InputError, ModelError
from memsvc.api.results import Hit, SearchResult
from memsvc.core.evaluation import Label, Miss, evaluate, read_cases
from memsvc.models.reranker import Reranker

NOTES = "- Ines owns billing.\n\n- Backups run\n  every night.\n- 护照在抽屉里。\n"
BILLING = {"query": "who owns billing", "evidence": [{"path": "MEMORY.md", "line": 1}]}
BACKUPS = {"path": "./MEMORY.md", "text": "run every night"}


@pytest.fixture
def questions(workspace):
    def write(*rows, encoding="utf-8", end="\n"):
        lines = [row if isinstance(row, str) else json.dumps(row, ensure_ascii=False) for row in rows]
        return workspace.write("questions.jsonl", end.join(lines).encode(encoding))

    workspace.write("MEMORY.md", NOTES)
    return write


def test_each_measure_and_miss(memory, questions):
    file = questions(
        BILLING | {"kind": "one"},
        {"id": "both", "kind": "two", "query": "billing", "evidence": [*BILLING["evidence"], BACKUPS]},
        {"query": "zebra", "evidence": []},
        {"query": "Ines", "evidence": []},
    )
    tight = evaluate(memory, file, max_tokens=9)
    assert astuple(tight.overall)[:8] == (2, 2, 75, 100, 100, 100, 0, 50)
    assert {kind: scores.recall_in_budget for kind, scores in tight.kinds.items()} == {"one": 100, "two": 50}
    assert tight.misses == [
        Miss("both", "billing", ["MEMORY.md:3"], [], "MEMORY.md:1"),
        Miss("line 4", "Ines", [], [], "MEMORY.md:1"),
    ]


def test_evidence_that_scores_too_low_is_lost_to_the_cutoff(memory, questions):
    report = evaluate(memory, questions(BILLING, {"query": "zebra", "evidence": [BACKUPS]}))
    assert (report.overall.recall_in_budget, report.overall.lost_to_cutoff) == (100, 50)
    assert [(miss.missing, miss.cut_off) for miss in report.misses] == [([], ["MEMORY.md:3"])]


def at(*lines):
    return [{"path": "MEMORY.md", "line": line} for line in lines]


@pytest.mark.parametrize(
    ("reply", "figures"),
    [
        # first_answers, in_600_tokens, in_reply, answered, fresh, reply_tokens
        ([], (0, 0, 0, 0, 0, 0)),
        ([(1, 1)], (100, 100, 100, 100, 100, 350)),
        ([(2, 2)], (0, 100, 100, 100, 100, 351)),
        ([(3, 3)], (0, 0, 0, 100, 0, 250)),
        ([(3, 3), (1, 1)], (0, 100, 100, 100, 0, 600)),
        ([(3, 3), (2, 2)], (0, 0, 100, 100, 0, 601)),
        ([(1, 1), (3, 3)], (100, 100, 100, 100, 100, 600)),
        ([(2, 3)], (0, 100, 100, 100, 100, 585)),
    ],
)
def test_a_reply_is_judged_by_the_order_and_cost_of_its_hits(workspace, memory, questions, monkeypatch, reply, figures):
    # With 15 for the citation and 1 for the heading, these lines cost 350, 351 and 250 tokens.
    workspace.write("MEMORY.md", f"{'a' * 1335}\n{'好' * 334}abc\n{'c' * 935}\n")
    hits = [Hit("id", "MEMORY.md", *lines, "cut…", "Ops", None, "fact", "owner", 1) for lines in reply]
    monkeypatch.setattr(type(memory), "search", lambda *_, **__: SearchResult(hits, [], []))
    file = questions({"query": "q", "evidence": at(1), "also": at(2), "stale": at(3)}, {"query": "q", "evidence": []})
    of = evaluate(memory, file).overall
    assert (of.first_answers, of.in_600_tokens, of.in_reply, of.answered, of.fresh, of.reply_tokens) == figures
    assert of.with_stale == 1


def test_the_size_of_the_default_reply_is_not_taken_for_the_cutoff(workspace, memory, questions):
    animals = ["otters", "herons", "voles", "newts", "swans", "pike", "eels", "frogs", "ducks", "geese"]
    for animal in animals:
        workspace.write(f"memory/{animal}.md", f"- The pond has {animal}.\n")
    rows = [{"query": "pond", "evidence": [{"path": f"memory/{animal}.md", "line": 1}]} for animal in animals]
    of = evaluate(memory, questions(*rows)).overall
    assert (of.recall_in_budget, of.lost_to_cutoff, of.in_reply, of.fresh, of.with_stale) == (100, 0, 80, None, 0)


def test_rewordings_are_sent_with_the_query(memory, questions):
    row = BILLING | {"query": "zebra"}
    report = evaluate(memory, questions(row | {"kind": "alone"}, row | {"kind": "helped", "rewordings": ["billing"]}))
    assert {kind: scores.first_answers for kind, scores in report.kinds.items()} == {"alone": 0, "helped": 100}


def test_other_answers_and_stale_lines_are_read_like_evidence(memory, questions):
    (case,) = read_cases(questions(BILLING | {"also": [BACKUPS], "stale": at(5)}), memory.get)
    assert [case.evidence, case.also, case.stale] == [[Label("MEMORY.md", [line])] for line in (1, 3, 5)]


def test_now_is_the_time_of_asking(workspace, memory, questions):
    workspace.write("memory/2020-03-02.md", "- Fixed the boiler.\n")
    row = {"query": "yesterday", "evidence": [{"path": "memory/2020-03-02.md", "line": 1}]}
    assert evaluate(memory, questions(row, row | {"now": "2020-03-03"})).overall.first_hit == 50


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(memory, questions, encoding):
    row = {"query": "护照", "evidence": [{"path": "MEMORY.md", "text": "抽屉"}]}
    assert evaluate(memory, questions(row, "", BILLING, encoding=encoding, end="\r\n")).overall.first_hit == 100


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("{oops", "not a JSON object"),
        ("[]", "not a JSON object"),
        ({"evidence": []}, "query: must be text"),
        ({"query": "x"}, "evidence: must be a list"),
        (BILLING | {"now": "soon"}, "now: must be an ISO"),
        (BILLING | {"also": "MEMORY.md"}, "also: must be a list"),
        (BILLING | {"stale": at(2)}, "stale: MEMORY.md has nothing on line 2"),
        (BILLING | {"rewordings": {"a": "b"}}, "rewordings: must be a list"),
        (BILLING | {"rewordings": list("abcde")}, "rewordings: has 5 items"),
        (BILLING | {"kind": 3}, "kind: must be text"),
        (BILLING | {"evidence": [{"path": "MEMORY.md"}]}, 'either a "line" or a "text"'),
        (BILLING | {"evidence": [{"path": "memory/gone.md", "line": 1}]}, "does not exist"),
        (BILLING | {"evidence": [{"path": "../other.md", "line": 1}]}, "path"),
        (BILLING | {"evidence": [{"path": "MEMORY.md", "line": 0}]}, "whole number from 1"),
        (BILLING | {"evidence": [{"path": "MEMORY.md", "line": 2}]}, "nothing on line 2"),
        (BILLING | {"evidence": [{"path": "MEMORY.md", "line": 6}]}, "nothing on line 6"),
        (BILLING | {"evidence": [{"path": "MEMORY.md", "text": "Otto"}]}, "does not hold 'Otto'"),
    ],
)
def test_a_bad_row_is_named_by_its_line(memory, questions, row, problem):
    with pytest.raises(InputError, match=f"questions.jsonl: line 3: .*{problem}"):
        evaluate(memory, questions(BILLING, "", row))


def test_no_questions_is_an_error(workspace, memory, questions):
    with pytest.raises(InputError, match="one question a line"):
        evaluate(memory, workspace.root / "absent.jsonl")
    with pytest.raises(InputError, match="has no questions"):
        evaluate(memory, questions(""))
    with pytest.raises(InputError, match="no recall to compare"):
        evaluate(memory, questions({"query": "zebra", "evidence": []})).is_below(50)


def test_a_degraded_search_is_an_error(open_memory, questions, monkeypatch):
    def fail(*_):
        raise ModelError("no room for it")

    monkeypatch.setattr(Reranker, "scores", fail)
    with pytest.raises(ModelError, match=r"degraded.*no room"):
        evaluate(open_memory(), questions(BILLING), rerank=True)
    embedder = FaultyEmbedder()
    embedder.broken = True
    with pytest.raises(ModelError, match=r"degraded.*the model is down"):
        evaluate(open_memory(embedder), questions(BILLING))


def test_the_command_lists_misses_and_fails_below_the_floor(workspace, questions):
    questions(BILLING, BILLING | {"evidence": [BACKUPS]})
    run = workspace.run("eval", "--max-tokens", 9, "--misses", "--floor", 51)
    assert run.returncode == 1
    assert ["All", "2", "50.0", "100.0", "100.0", "50.0", "0.0", "-"] in map(str.split, run.stdout.splitlines())
    reply = run.stdout.partition("Default reply")[2].splitlines()[1].split()
    assert (reply[:2], reply[4:6]) == (["All", "50.0"], ["100.0", "-"])
    assert "missing    MEMORY.md:3" in run.stdout
    assert "below the floor of 51%" in run.stderr


def test_a_running_server_is_used_only_if_it_measures_the_same(workspace, questions, start_server):
    questions(BILLING)
    server = start_server().wait_until_ready()
    run = workspace.run("eval", "--json", "--floor", 100)
    assert run.returncode == 0
    assert json.loads(run.stdout)["through_server"]
    other = workspace.run("eval", MEMSVC_MODEL=str(workspace.root / "another"))
    assert (other.returncode, "stop the server" in other.stderr) == (1, True)
    assert server.client.status().ready
    workspace.write("memsvc.toml", "half_life_days = 3\n")
    assert "has changed since" in workspace.run("eval").stderr
