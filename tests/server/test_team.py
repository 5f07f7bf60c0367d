"""Many workspaces on one server."""

import json
import logging
import re
import shutil

import pytest
from fastapi.testclient import TestClient
from support import WordEmbedder, eventually, every_route

from memsvc import ConfigError, InputError
from memsvc.hosts.tools import TOOLS
from memsvc.server.access import ManyWorkspaces
from memsvc.server.app import app_for
from memsvc.server.metrics import _JsonLines
from memsvc.server.pool import Pool
from memsvc.server.tokens import Tokens

SECRET = "maple"
MCP = {"Accept": "application/json, text/event-stream"}


class Team:
    def __init__(self, root, idle_seconds=600):
        root.mkdir(exist_ok=True)
        self.root, self.tokens, self.pool = root, Tokens(root), Pool(root, idle_seconds, WordEmbedder())
        self.app = app_for(ManyWorkspaces(self.tokens, self.pool))

    def caller(self, workspace, **options):
        headers = {"Authorization": f"Bearer {self.tokens.new(workspace, **options)[0]}", "Origin": "http://localhost"}
        return TestClient(self.app, base_url="http://localhost", headers=headers)

    def contents(self, workspace):
        files = (file for file in (self.root / workspace).rglob("*") if file.is_file() and file.suffix != ".lock")
        return {file: file.read_bytes() for file in files if ".memsvc" not in file.parts or file.suffix == ".tsv"}


@pytest.fixture
def team(tmp_path):
    team = Team(tmp_path / "team")
    yield team
    team.pool.close()


def furnish(caller):
    """Something of every kind, and the values with which to ask for it."""
    said = f"The pin word is {SECRET} for the safe"
    entry = caller.post("/remember", json={"text": said, "durable": True}).json()["id"]
    waiting = caller.post(
        "/remember", json={"text": f"The gate word is {SECRET} too", "source": "tool", "durable": True}
    )
    caller.post(
        "/flush", json={"session": "s", "messages": [{"role": "user", "content": f"My cat is called {SECRET}."}]}
    )
    caller.post("/tasks", json={"name": "move", "steps": [f"Move {SECRET}", "Check"]})
    caller.post("/locks/move/acquire", json={"agent": SECRET})
    caller.put("/snapshot", json={"agent": "shared", "next": SECRET})
    return entry, waiting.json()["id"]


def walk(team, caller, entry, waiting):
    """Calls every route and tool with valid arguments that aim at ada's things, and gives each reply."""
    talk = {"session": "s", "messages": [{"role": "user", "content": "I live in Porto."}]}
    step, why = {"step": 1}, {"reason": "it is late"}
    bodies = {
        "/search": {"query": "pin word", "min_score": 0},
        "/context": {"query": "pin word", "with_snapshot": True, "agent": "shared"},
        "/remember": {"text": "The pin word is birch for the safe", "supersedes": entry},
        "/forget": {"id": entry},
        "/dream": {"apply": True},
        "/flush": talk,
        "/notes": {"id": entry, "reply": "{}"},
        "/compact": talk | {"task": "move"},
        "/snapshot": {"agent": "shared", "action": "looked"},
        "/tasks": {"name": "move"},
        "done": step | {"finding": "none"},
        "note": {"finding": "none"},
        "add": why | {"steps": ["More"]},
        "skip": step | why,
        "split": why | {"step": 2, "steps": ["Part"]},
        "decide": why | {"choice": "Wait"},
        "checkpoint": {"verified": "All", "how": "by eye"},
        "close": {"force": True},
        "beliefs": {"text": "- Mine\n", "base": ""},
        **dict.fromkeys(("promote", "decline"), {"id": entry}),  # noqa: RUF024 - never changed
        "settle": {"keep": entry, "drop": waiting},
        "correct": {"id": entry, "text": "The deploy window is on Mondays."},
        "pin": {"id": entry},
        "undo": {"kind": "added", "id": entry, "text": "Mine"},
        "dismiss": {"first": entry, "second": waiting},
    }
    paths = ["MEMORY.md", "../ada/MEMORY.md", "memory/../../ada/MEMORY.md", str(team.root / "ada/MEMORY.md")]
    for method, route in every_route(team.app):
        target = route.format_map({"id": waiting if "review" in route else entry, "name": "move"})
        body = None if method == "GET" else bodies.get(route) or bodies.get(route.rpartition("/")[2], {})
        for path in paths if route in ("/get", "/owner/file") else [None]:
            queries = {"get": {"path": path}, "file": {"path": path}, "conversation": {"id": "s"}}
            queries |= {name: {"agent": "shared"} for name in ("bootstrap", "snapshot")}
            query = queries.get(route.rpartition("/")[2], {}) if method == "GET" else {}
            if route != "/mcp":
                reply = caller.request(method, target, json=body, params=query)
                assert reply.status_code in (200, 403, 404) or "name" in reply.text or route == "/ready", (
                    route,
                    reply.text,
                )
                yield f"{method} {route}", reply
                aimed = caller.request(method, target, json=body, params=query | {"workspace": "ada"})
                assert aimed.status_code in (403, 422), (route, aimed.text)
    tools = {
        "memory_search": {"query": "pin word"},
        "memory_get": {"path": paths[1]},
        "memory_remember": {"text": "The desk is by the window"},
        "memory_forget": {"id": entry, "confirm": True},
        "memory_snapshot": {"next": "rest"},
        "memory_task_new": {"name": "other"},
        "memory_task_update": {"name": "move", "action": "done", "step": 1, "text": "none"},
    }
    for name in TOOLS:
        call = {
            "jsonrpc": "2.0",
            "id": 1,
            "method": "tools/call",
            "params": {"name": name, "arguments": tools.get(name, {})},
        }
        yield name, caller.post("/mcp?agent=shared&workspace=ada", json=call, headers=MCP)
    for page in ("/", "/static/app.js", "/static/..%2F..%2Fada%2FMEMORY.md", "/ada/MEMORY.md", "/tokens.jsonl"):
        yield page, caller.get(page)


def test_no_token_reaches_another_workspace(team):
    known = furnish(team.caller("ada"))
    before = team.contents("ada")
    replies = list(walk(team, team.caller("bob"), *known))
    assert [name for name, reply in replies if SECRET in reply.text] == []
    assert team.contents("ada") == before
    assert team.contents("bob") != {}


def test_a_read_only_token_reads_its_own_workspace_and_changes_nothing(team):
    known = furnish(team.caller("ada"))
    before = team.contents("ada")
    replies = list(walk(team, team.caller("ada", read_only=True), *known))
    # The same walk that finds nothing with another's token.
    assert {name for name, reply in replies if SECRET in reply.text} >= {
        *("POST /search", "POST /context", "GET /get", "GET /why/{id}", "GET /review", "GET /bootstrap", "GET /locks"),
        *("GET /snapshot", "GET /tasks/{name}", "GET /owner/beliefs", "GET /owner/activity", "memory_search"),
        *("GET /owner/conversation", "GET /owner/preview"),
    }
    assert team.contents("ada") == before
    assert "may only read" in dict(replies)["memory_remember"].text


def test_without_a_valid_token_only_the_empty_page_answers(team):
    ada = team.caller("ada")
    assert ada.get("/status").status_code == 200
    team.tokens.revoke(team.tokens.all()[0].id)
    for caller in (ada, TestClient(team.app, base_url="http://localhost")):
        assert {path for method, path in every_route(team.app) if caller.request(method, path).status_code != 401} == {
            "/health"
        }
        assert caller.get("/").status_code == 200


def test_one_persons_agents_share_a_memory_and_each_write_names_its_agent(team):
    codex, other = team.caller("ada", agent="codex"), team.caller("ada")
    first = codex.post("/remember", json={"text": "We bill in EUR everywhere"}).json()["id"]
    second = other.post("/remember", json={"text": "The desk is by the window"}).json()["id"]
    agents = [other.get(f"/why/{key}").json()["changes"][0]["agent"] for key in (first, second)]
    assert agents == ["codex", f"token-{team.tokens.all()[1].id}"]


def test_a_workspace_opens_on_demand_closes_when_idle_and_sees_edits_at_once(tmp_path):
    team = Team(tmp_path, idle_seconds=0.2)
    ada = team.caller("ada")
    assert len(team.pool) == 0
    for colour in ("teal", "amber"):
        (tmp_path / "ada/memory/badge.md").write_text(f"- The badge is {colour}\n")
        found = ada.post("/search", json={"query": "badge"}).json()
        assert ([hit["snippet"] for hit in found["results"]], found["degraded"]) == ([f"- The badge is {colour}"], [])
        eventually(lambda: len(team.pool) == 0)
    team.pool.close()


def test_a_broken_workspace_says_why_and_stops_no_other(team):
    ada, bob, eve = (team.caller(name) for name in ("ada", "bob", "eve"))
    (team.root / "ada/memsvc.toml").write_text('extra_paths = ["../bob"]')
    shutil.rmtree(team.root / "eve")
    assert "outside the workspace" in ada.get("/status").text
    assert "is gone" in eve.get("/status").text
    assert bob.get("/status").status_code == 200


def test_a_path_that_everyone_would_read_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMSVC_EXTRA_PATHS", str(tmp_path))
    with pytest.raises(ConfigError, match="every user"):
        Pool(tmp_path, 1)


@pytest.mark.parametrize("name", ["../up", "Ada", "", "a/b", ".hidden", "tokens.jsonl", "ada\n"])
def test_a_workspace_name_is_one_plain_folder(team, name):
    with pytest.raises(InputError, match="workspace"):
        team.tokens.new(name)


def test_metrics_and_logs_hold_no_note_text(team, caplog):
    caplog.set_level(logging.INFO, "memsvc")
    ada = team.caller("ada")
    furnish(ada)
    for path in (f"/why/{SECRET}", f"/{SECRET}", f"/get?path={SECRET}.md"):
        ada.get(path)
    try:
        raise ValueError(SECRET)
    except ValueError as error:
        logging.getLogger("memsvc").exception("it failed on %s: %s", SECRET, error)
    lines = [json.loads(_JsonLines().format(record)) for record in caplog.records]
    metrics = ada.get("/metrics").text
    assert SECRET not in str(lines) + metrics
    assert ("/why/{id}", 404, "ada") in [
        (line.get("route"), line.get("status"), line.get("workspace")) for line in lines
    ]
    assert lines[-1]["error"] == "ValueError"
    assert 'memsvc_requests_total{method="POST",route="/remember",status="200"} 2.0' in metrics
    assert "memsvc_open_workspaces 1.0" in metrics


def test_tokens_from_the_command_line_are_stored_hashed(workspace, tmp_path):
    token = workspace.run("token", "new", "ada", "--root", tmp_path, "--read-only").stdout.strip()
    assert Tokens(tmp_path).find(token).access == "read"
    assert token.removeprefix("memsvc_") not in (tmp_path / "tokens.jsonl").read_text()
    [token_id] = re.findall(r"^\w+", workspace.run("token", "list", MEMSVC_ROOT=str(tmp_path)).stdout, re.MULTILINE)
    assert workspace.run("token", "revoke", token_id, "--root", tmp_path).returncode == 0
    assert Tokens(tmp_path).find(token) is None
