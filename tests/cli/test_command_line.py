import json
from importlib.util import find_spec

import pytest
from support import WordEmbedder
from typer.testing import CliRunner

from memsvc.cli.app import build_app


@pytest.fixture
def run(workspace, monkeypatch):
    """The command in this process, with the toy embedder."""
    monkeypatch.setattr("memsvc.core.memory.embedder_for", lambda *_, **__: WordEmbedder())
    monkeypatch.chdir(workspace.root / "memory")
    return lambda *arguments: CliRunner().invoke(build_app(arguments[0]), arguments, catch_exceptions=False)


def test_init_adds_only_what_is_missing(workspace, run):
    workspace.write("MEMORY.md", "- Mine.\n")
    assert "Made memsvc.toml" in run("init", "..").stdout
    assert "already" in run("init", "..").stdout
    assert workspace.read("MEMORY.md") == "- Mine.\n"


def test_reindex_shows_progress_and_status_follows(workspace, run):
    workspace.write("MEMORY.md", "- The badge is teal.\n")
    assert "Stale      MEMORY.md" in run("status").stdout
    done = run("reindex")
    assert (done.exit_code, done.stderr) == (0, "Reading files: 1 of 1\nEmbedding: 1 of 1\n")
    state = json.loads(run("status", "--json").stdout)
    assert state["ready"]
    assert state["vector_backend"].startswith("sqlite-vec")


def test_the_workspace_may_be_named_before_or_after_the_command(run, tmp_path):
    for arguments in (("-w", str(tmp_path), "status"), ("status", "-w", str(tmp_path))):
        assert json.loads(run(*arguments, "--json").stdout)["workspace"] == str(tmp_path)


def test_a_note_cannot_control_the_terminal(workspace, run):
    workspace.write("MEMORY.md", "- The badge \x1b]0;title\x07 is teal.\n")
    for arguments in (("search", "badge"), ("get", "MEMORY.md")):
        assert "badge \ufffd]0;title\ufffd is teal" in run(*arguments).stdout


def test_search_gives_passages_or_entries_with_an_id_beside_each(workspace, run):
    workspace.write("memory/2026-03-01.md", "## Kiln repair\n- The element broke.\n- Fitted a spare coil.\n")
    query = ("search", "Brennofen", "--rewording", "kiln", "--rewording", "spare coil")
    first, second = json.loads(run(*query, "--json").stdout)["results"][0]["entries"]
    lines = run(*query, "--explain").stdout.partition("memory/2026-03-01.md:2-3")[2].splitlines()
    assert lines[1:3] == [f"  {entry['text']} [id {entry['id']}]" for entry in (first, second)]
    assert " +" in lines[3]
    assert json.loads(run(*query, "--entries", "--json").stdout)["results"][0]["entries"] == [second]


def test_errors_are_one_line_and_an_exit_code(workspace):
    for arguments, code in {("search", "heron", "--since", "soon"): 2, ("get", "memory/none.md"): 1}.items():
        done = workspace.run(*arguments)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (code, "", 1)


def test_without_a_model_reindex_fails_and_search_warns(workspace, run, monkeypatch):
    monkeypatch.setattr(WordEmbedder, "vector", lambda *_: 1 / 0)
    workspace.write("MEMORY.md", "- The badge is teal.\n")
    assert run("reindex").exit_code == 1
    done = run("search", "badge")
    assert (done.exit_code, "teal" in done.stdout, "keyword search only" in done.stderr) == (0, True, True)


# Importing it here would take seconds, and only the command needs it.
@pytest.mark.skipif(not find_spec("sentence_transformers"), reason="needs the [st] extra")
def test_a_search_through_sentence_transformers(workspace):
    workspace.write("MEMORY.md", "- The build server is in Oslo.\n- The vet sees our dog on Thursday.\n- Likes tea.\n")
    query = ("search", "animal doctor appointment", "--min-score", "0", "--json")
    done = workspace.run(*query, MEMSVC_MODEL="sentence-transformers/all-MiniLM-L6-v2")
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert (found["results"][0]["start_line"], found["degraded"]) == (2, [])


def test_a_reindex_loads_neither_the_extraction_rules_nor_other_commands(workspace):
    imports = workspace.run("reindex", PYTHONVERBOSE="1").stderr
    assert "memsvc.cli.service" in imports
    assert [name for name in ("memsvc.core.capture.extraction", "memsvc.cli.tasks") if name in imports] == []
