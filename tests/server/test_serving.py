"""One real server with the real model, shared by the tests of this file."""

import json
import os
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from pathlib import Path

import pytest
from support import Server, Workspace, eventually, finds, snippets

from memsvc import Client, ForbiddenError, InputError, Memory, MemsvcError, ServerError, connect
from memsvc.api.address import running_server
from memsvc.config import load_settings

BELIEFS = "# Memory\n\n## Facts\n\n- The staging database runs on {}.\n- Đà Nẵng → 東京\n"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("served") / "workspace")
    workspace.write("MEMORY.md", BELIEFS.format("MySQL"))
    logs = ["The staging database runs on MySQL.", "Checked: staging database is MySQL.", "Staging runs on MySQL 8."]
    for age, line in enumerate(logs):
        workspace.write(f"memory/{date.today() - timedelta(age)}.md", f"- {line}\n- Fed heron number {age}.\n")
    workspace.write("memory/picture.md", b"\x89PNG\0\0\0\x01\x02\0\xff")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("MEMSVC_")]:
            patch.delenv(name)
        server = Server(workspace.root, XDG_CONFIG_HOME=str(tmp_path_factory.mktemp("config")))
    yield workspace, server.wait_until_ready()
    server.stop()


@pytest.fixture
def twin(served, tmp_path):
    """The same files with no server."""
    served[1].wait_until_ready()
    twin = Workspace(tmp_path / "twin")
    shutil.copytree(served[0].root, twin.root, ignore=shutil.ignore_patterns(".memsvc"), dirs_exist_ok=True)
    return twin


def test_the_next_search_after_an_edit_gives_the_new_belief_first(served):
    workspace, server = served
    for old, new in [("MySQL", "PostgreSQL"), ("PostgreSQL", "SQLite"), ("SQLite", "MariaDB")]:
        workspace.write("MEMORY.md", BELIEFS.format(new))
        found = server.client.search("what does the staging database run on?", min_score=0)
        assert (found.results[0].path, snippets(found)[0]) == ("MEMORY.md", f"- The staging database runs on {new}.")
        assert any("MySQL" in hit.snippet for hit in found.results[1:])
        assert not any(old in hit.snippet for hit in found.results if hit.path == "MEMORY.md")


def with_rough_score(hit):
    return hit | {"score": pytest.approx(hit["score"], abs=2e-3)}


def test_client_and_memory_give_the_same_results(served, twin, open_memory, real_model):
    client, memory = served[1].client, open_memory(real_model, twin.root)
    for options in ({}, {"limit": 2, "types": "log"}, {"paths": ("memory",), "since": date.today(), "max_tokens": 50}):
        ours, theirs = memory.search("heron", **options), client.search("heron", **options)
        assert ours.results
        assert [vars(hit) for hit in theirs.results] == [with_rough_score(vars(hit)) for hit in ours.results]
    assert client.get("MEMORY.md", start=5, lines=2) == memory.get("MEMORY.md", start=5, lines=2)
    assert client.reindex() == memory.reindex()
    assert client.status().skipped == memory.status().skipped != []


def test_client_and_memory_raise_the_same_errors(served, memory):
    def failure(target, method, arguments):
        with pytest.raises(MemsvcError) as raised:
            getattr(target, method)(**arguments)
        return type(raised.value), getattr(raised.value, "field", None)

    searches = [{"query": ""}, {"query": None}, {"limit": 0}, {"limit": "3"}, {"min_score": 2}, {"now": "soon"}]
    searches += [{"types": ["poem"]}, {"paths": 5}, {"paths": [Path("memory")]}, {"explain": "yes"}]
    calls = [("search", {"query": "heron"} | options) for options in searches]
    calls += [("get", {"path": path}) for path in ("", "../a.md", "memory/none.md")]
    calls += [("get", {"path": "MEMORY.md", "start": 0}), ("reindex", {"force": "no"})]
    for call in calls:
        assert failure(served[1].client, *call) == failure(memory, *call), call


def test_the_command_prints_the_same_json_with_and_without_a_server(served, twin):
    def printed(workspace, *arguments):
        done = workspace.run(*arguments, "--json", PYTHONIOENCODING="cp1252")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    ours, theirs = (printed(workspace, "search", "東京")["results"] for workspace in (twin, served[0]))
    assert ours[0]["snippet"] == "- Đà Nẵng → 東京"
    assert theirs == [with_rough_score(hit) for hit in ours]
    assert printed(twin, "get", "MEMORY.md") == printed(served[0], "get", "MEMORY.md")
    assert printed(twin, "status") | {"workspace": str(served[0].root), "watching": True} == printed(
        served[0], "status"
    )


def test_hits_are_readable_whatever_the_consoles_code_page(served):
    lines = served[0].run("search", "東京", PYTHONIOENCODING="cp1252").stdout.splitlines()
    assert lines[0].startswith("MEMORY.md:6")
    assert lines[1].startswith("  - Đà Nẵng → 東京 [id ")


def test_a_rebuild_from_the_command_does_not_disturb_searches(served):
    workspace, server = served
    with ThreadPoolExecutor(1) as pool:
        rebuild = pool.submit(workspace.run, "reindex", "--force")
        while not rebuild.done():
            assert finds(server.client, "heron")
    assert rebuild.result().returncode == 0, rebuild.result().stderr


def test_a_second_server_is_refused(served):
    workspace, server = served
    second = workspace.run("serve", "--port", "0")
    assert second.returncode == 1
    assert f"has a server already, at {server.url}" in second.stderr


def test_the_server_is_found_again_after_its_folder_is_deleted(served):
    workspace, server = served
    (workspace.root / ".memsvc").rename(workspace.root.parent / "gone")
    assert finds(server.client, "heron")
    assert eventually(lambda: running_server(load_settings(workspace.root))) == server.url
    assert isinstance(connect(workspace.root), Client)


def test_a_server_with_a_token_serves_its_holder_and_cleans_up(workspace, start_server):
    # A model that is missing makes the start quick, and must not stop the server.
    server = start_server(MEMSVC_TOKEN="sesame", MEMSVC_MODEL=str(workspace.root / "no-model"))
    workspace.write("MEMORY.md", "- The badge is teal.\n")
    assert finds(server.client, "badge")
    with pytest.raises(ForbiddenError, match="MEMSVC_TOKEN"):
        Client(server.url, token="wrong").status()
    server.process.terminate()
    assert server.process.wait(60) == 0
    assert not (workspace.root / ".memsvc/server.json").exists()
    with connect(workspace.root) as memory:
        assert isinstance(memory, Memory)


def test_a_client_without_a_server_says_how_to_start_one():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        client = Client(f"http://127.0.0.1:{silent.getsockname()[1]}", timeout=5)
        with pytest.raises(ServerError, match="memsvc serve"):
            client.status()


@pytest.mark.parametrize("url", ["localhost:8765", "http://", "http://[", "http://localhost:port"])
def test_a_malformed_url_is_named(url):
    with pytest.raises(InputError, match="url"):
        Client(url)


def test_an_older_server_is_stopped_only_if_a_hook_started_it(workspace, start_server, monkeypatch):
    server, file = start_server(), workspace.root / ".memsvc/server.json"
    monkeypatch.setattr("memsvc.api.address.__version__", "0.0.1")
    assert isinstance(connect(workspace.root), Client)
    monkeypatch.setattr("memsvc.api.address.__version__", "0.99")
    with pytest.raises(ServerError, match=r"this is 0\.99; restart it"):
        connect(workspace.root)
    server.process.terminate()
    server.process.wait()
    server = start_server("--idle-exit", "600")
    assert json.loads(file.read_text())["transient"]
    with connect(workspace.root) as memory:
        assert not isinstance(memory, Client)
    assert server.process.wait(30) == 0
