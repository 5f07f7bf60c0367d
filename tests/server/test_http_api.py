import json

import pytest
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from support import FaultyEmbedder, eventually, every_route

from memsvc.server.app import create_app

JSON = {"Content-Type": "application/json"}
shares_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
any_text = st.text(st.characters() | st.sampled_from("\"'*^:()-+.\\/\0\ud800 019"), max_size=40)


def api_of(memory, **options):
    return TestClient(create_app(memory, **options), base_url="http://127.0.0.1:8765")


@pytest.fixture
def api(workspace, memory):
    workspace.write("MEMORY.md", "# Memory\n\n- The heron nests here.\n- The badge is teal.\n")
    with api_of(memory) as client:
        yield client


def test_search_takes_the_names_that_openclaw_uses(api):
    reply = api.post("/search", json={"query": "heron", "maxResults": 1, "minScore": 0, "since": None}).json()
    assert [(hit["path"], hit["start_line"]) for hit in reply["results"]] == [("MEMORY.md", 3)]
    assert reply["degraded"] == []


def test_get_gives_the_lines_asked_for(api):
    assert api.get("/get?path=MEMORY.md&from=4&lines=1").json()["text"] == "- The badge is teal."
    assert api.get("/get?path=memory/none.md").status_code == 404


def test_reindex_needs_no_body(api):
    assert api.post("/reindex").json()["added"] == ["MEMORY.md"]


def test_health_answers_at_once_and_ready_when_the_model_is_loaded(workspace, open_memory):
    workspace.write("MEMORY.md", "- The badge is teal.\n")
    model = FaultyEmbedder()
    model.running.clear()
    memory = open_memory(model)
    memory.watch()
    api = api_of(memory)
    codes = api.get("/health").status_code, api.get("/ready").status_code
    model.running.set()
    assert codes == (200, 503)
    eventually(lambda: api.get("/ready").status_code == 200)


def test_a_bad_field_is_named(api):
    bad = {
        "query": [None, "", " ", 5, "x" * 8001],
        "limit": [0, 201, "3", 1.5, True],
        "maxResults": [0],
        "max_tokens": [0, 10**30],
        "min_score": [-1, 2, float("nan")],
        "now": ["soon", "0001-01-01", 5],
        "since": ["2026-13-01"],
        "until": [""],
        "types": [["poem"], 5],
        "sources": [["nobody"]],
        "paths": [[""], ["a"] * 101],
        "explain": ["yes"],
        "limt": [3],
    }
    for field, values in bad.items():
        for value in values:
            reply = api.post("/search", content=json.dumps({"query": "heron", field: value}), headers=JSON)
            assert (reply.status_code, reply.json()["field"]) == (422, field), value
    for query, field in {"": "path", "path=MEMORY.md&from=0": "from", "path=MEMORY.md&lines=x": "lines"}.items():
        assert api.get(f"/get?{query}").json()["field"] == field


def test_a_body_that_is_no_json_object_is_named(api):
    for body in (b"", b"{", b"[]", b'"heron"', b'{"query": "\xff"}', b"[" * 100_000, b'{"limit": ' + b"9" * 5000):
        reply = api.post("/search", content=body, headers=JSON)
        assert (reply.status_code, reply.json()["field"]) == (422, "body"), body[:20]


def test_a_large_body_is_refused_with_or_without_a_length(api):
    for content in (b" " * 2**21, iter([b" " * 2**20] * 2)):
        assert api.post("/search", content=content, headers=JSON).status_code == 413


def test_unknown_routes_have_the_shape_of_other_errors(api):
    for route, status in {"/nothing": 404, "/search": 405}.items():
        reply = api.get(route)
        assert (reply.status_code, set(reply.json())) == (status, {"error", "detail", "field"})


@shares_fixtures
@given(any_text)
@example('"')
@example("heron NOT (a:b*")
@example("\ud800 heron\0")
@example("on 9999-12-31 or 0000-00-00, 99999999999 days ago")
@example("东京 " * 2600)
def test_no_query_text_is_an_error(api, query):
    reply = api.post("/search", content=json.dumps({"query": query}), headers=JSON)
    assert reply.status_code == (200 if query.strip() else 422)


@shares_fixtures
@given(st.sampled_from(["now", "since", "paths", "types"]), any_text)
def test_no_text_in_another_field_gives_a_500(api, field, text):
    assert api.post("/search", content=json.dumps({"query": "heron", field: text}), headers=JSON).status_code < 500
    assert api.get("/get", params={"path": text.encode("utf-8", "replace").decode() + ".md"}).status_code < 500


@pytest.mark.parametrize("path", ["memory/a\0.md", f"memory/{'a' * 300}.md", "memory/a.md/b.md", "memory"])
def test_an_impossible_path_is_refused(api, path):
    assert api.get("/get", params={"path": path}).status_code in (403, 404, 422)


def test_no_route_ignores_a_query_parameter(api, workspace):
    assert api.post("/forget?dry_run=true", json={"text": "heron"}).status_code == 422
    assert "heron" in workspace.read("MEMORY.md")
    for method, path in set(every_route(api.app)) - {("POST", "/mcp")}:
        assert api.request(method, f"{path}?otter=1", json={}).json()["field"] == "otter", path


def test_a_wrong_method_and_broken_json_are_named(api):
    assert "use POST" in api.get("/search").json()["detail"]
    assert "not valid JSON" in api.post("/search", content='{"query": ', headers=JSON).json()["detail"]
