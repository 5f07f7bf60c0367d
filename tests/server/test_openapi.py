"""Requests made from our own OpenAPI spec, valid and not: none gets a 5xx, and every reply fits the spec."""

import json

import pytest
import schemathesis
from fastapi.testclient import TestClient
from fuzzing import effort
from hypothesis import given
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from memsvc.server.access import OneWorkspace
from memsvc.server.app import app_for, create_app

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
SPEC = app_for(OneWorkspace(None, None)).openapi()
SCHEMA = schemathesis.openapi.from_dict(SPEC)
ROUTES = [f"{method.upper()} {path}" for path, methods in SPEC["paths"].items() for method in methods]
SAID = [{"role": "user", "content": "Remember that we use Postgres because it is fast."}]


@pytest.fixture
def known(workspace, memory):
    """Values that name something. Random ones alone would seldom get past a 404 or a 422."""
    workspace.write("MEMORY.md", "# Memory\n\n- The heron nests here.\n")
    memory.tasks.new("move", steps=["Copy the schema", "Copy the rows"])
    memory.locks.acquire("move")
    held = memory.remember("The invoices go to the Lisbon office.", source="tool", durable=True)
    assert held.status == "review"
    memory.reindex()
    memory.search("heron")
    words = dict.fromkeys(("query", "text", "finding", "reason", "choice", "verified", "how"), "The heron nests here.")
    return words | {
        "name": "move",
        "path": "MEMORY.md",
        "step": 1,
        "steps": ["Check the counts"],
        "session": "s",
        "messages": SAID,
        "id": held.id,
    }


def with_known(given, known):
    return {key: known.get(key, value) for key, value in given.items()} if isinstance(given, dict) else given


@pytest.mark.parametrize("route", ROUTES)
def test_no_request_breaks_the_server_or_the_spec(memory, known, route):
    method, path = route.split()
    operation = SCHEMA[path][method]
    cases = st.one_of([operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode])
    if path.startswith("/why"):
        known["id"] = memory.search("heron").results[0].id

    @effort(6, share=0.03)
    @given(cases, st.booleans())
    def check(case, random_words):
        if not random_words:
            case.path_parameters, case.query = with_known(case.path_parameters, known), with_known(case.query, known)
            case.body = with_known(case.body, known)
        sent = case.as_transport_kwargs(base_url="http://127.0.0.1")
        if isinstance(sent.get("data"), bytes | str):
            sent["content"] = sent.pop("data")
        sent.pop("cookies", None)
        case.validate_response(api.request(**sent), checks=CHECKS)

    with TestClient(create_app(memory), base_url="http://127.0.0.1") as api:
        check()


@pytest.mark.parametrize(("path", "field"), [("/context", "query"), ("/compact", "session")])
def test_half_an_emoji_in_a_message_comes_back_replaced(memory, path, field):
    body = json.dumps({field: "a", "messages": [{"role": "user", "content": "Cut \ud83d", "\ud83d": 1}]})
    with TestClient(create_app(memory), base_url="http://127.0.0.1") as api:
        reply = api.post(path, content=body, headers={"Content-Type": "application/json"})
    assert reply.json()["messages"] == [{"role": "user", "content": "Cut \ufffd", "\ufffd": 1}]
