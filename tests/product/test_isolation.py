import json
import shutil

import pytest
from fastapi.testclient import TestClient
from support import Workspace, every_route, finds

from memsvc import ConfigError, NotFoundError
from memsvc.api.address import running_server
from memsvc.api.transport import Transport
from memsvc.config import load_settings
from memsvc.server import serving as server
from memsvc.server.app import create_app


def api_of(memory, **options):
    return TestClient(create_app(memory, **options), base_url="http://127.0.0.1:8765")


def test_one_workspace_never_shows_anothers_notes(workspace, memory, open_memory, tmp_path):
    workspace.write("MEMORY.md", "- The pin word is maple.\n")
    assert finds(memory, "maple")
    memory.close()
    other = Workspace(tmp_path / "other")
    other.write("USER.md", "- Wears a pin.\n")
    shutil.copytree(workspace.root / ".memsvc", other.root / ".memsvc")
    second = open_memory(root=other.root)
    assert [hit.path for hit in second.search("pin word maple", min_score=0).results] == ["USER.md"]
    with pytest.raises(NotFoundError):
        second.get("MEMORY.md")


def test_get_reads_only_memory_files(workspace, memory, tmp_path):
    canary = tmp_path / "canary.md"
    canary.write_text("tweet")
    workspace.write("README.md", "tweet")
    workspace.write("memory/keys.txt", "tweet")
    (workspace.root / "memory/link.md").symlink_to(canary)
    (workspace.root / "memory/folder").symlink_to(tmp_path)
    api = api_of(memory)
    outside = ["../canary.md", "..\\canary.md", str(canary), "memory/../../canary.md"]
    for path in (*outside, "README.md", "memory/keys.txt", "memory/link.md", "memory/folder/canary.md"):
        assert api.get("/get", params={"path": path}).status_code == 403, path


def test_foreign_host_and_origin_headers_are_refused(memory):
    api = api_of(memory)
    for host in ("example.com", "localhost.example.com", "127.0.0.1.example.com", "example.com@localhost", "[", ""):
        assert api.get("/health", headers={"Host": host}).status_code == 403, host
    for origin in ("http://example.com", "null", "http://127.0.0.1:3000"):
        assert api.post("/reindex", headers={"Origin": origin}).status_code == 403, origin
    for host in ("localhost:8765", "127.0.0.1", "[::1]:8765"):
        assert api.get("/health", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200


@pytest.mark.parametrize("public", [False, True])
def test_a_token_guards_every_route_but_health(memory, public):
    api = api_of(memory, token="sesame", public=public)
    for method, path in every_route(api.app):
        assert api.request(method, path).status_code == (200 if path == "/health" else 401)
    for header, status in {b"Bearer sesame": 200, b"Bearer sesam": 401, b"Basic sesame": 401}.items():
        assert api.get("/status", headers={b"Authorization": header}).status_code == status


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "example.com"])
def test_serving_beyond_loopback_needs_a_token(workspace, monkeypatch, host):
    monkeypatch.setattr(server, "_listen", lambda *_: pytest.fail("it tried to listen"))
    with pytest.raises(ConfigError, match="MEMSVC_TOKEN"):
        server.serve(load_settings(workspace.root), host, 0, None, print)


def test_an_address_file_is_believed_only_for_this_workspaces_own_server(workspace, monkeypatch):
    monkeypatch.setattr(Transport, "send", lambda *_: {"instance": "a"})
    good = {"workspace": str(workspace.root), "host": "127.0.0.1", "port": 1, "instance": "a"}
    for change in ({}, {"workspace": "elsewhere"}, {"host": "example.com"}, {"instance": "b"}, {"port": None}):
        workspace.write(".memsvc/server.json", json.dumps(good | change))
        assert running_server(load_settings(workspace.root)) == (None if change else "http://127.0.0.1:1")
