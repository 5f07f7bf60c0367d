"""`memsvc eval`."""

import json

import pytest
from support import FaultyEmbedder

from memsvc import InputError, ModelError
from memsvc.evaluation import Miss, Scores, evaluate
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
    assert tight.overall == Scores(2, 2, 75, 100, 100, first_hit=100, lost_to_cutoff=0, silenced=50)
    assert {kind: scores.recall_in_budget for kind, scores in tight.kinds.items()} == {"one": 100, "two": 50}
    assert tight.misses == [
        Miss("both", "billing", ["MEMORY.md:3"], [], "MEMORY.md:1"),
        Miss("line 4", "Ines", [], [], "MEMORY.md:1"),
    ]


def test_evidence_that_scores_too_low_is_lost_to_the_cutoff(memory, questions):
    report = evaluate(memory, questions(BILLING, {"query": "zebra", "evidence": [BACKUPS]}))
    assert (report.overall.recall_in_budget, report.overall.lost_to_cutoff) == (100, 50)
    assert [(miss.missing, miss.cut_off) for miss in report.misses] == [([], ["MEMORY.md:3"])]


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
