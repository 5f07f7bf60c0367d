import traceback
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from provider_mock import ProviderMock
from support import WordEmbedder, eventually, finds, snippets

from memsvc.config import DEFAULT_MODEL
from memsvc.errors import ModelError
from memsvc.models.choice import embedder_for
from memsvc.models.hosted import endpoint
from memsvc.models.hosted.providers import PROVIDERS, destination

KEY = "Zq8" + "Lm4Xw7" * 5
each_provider = pytest.mark.parametrize("provider", list(PROVIDERS))


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Pauses move this clock instead of taking time."""

    def sleep(seconds):
        fake.now += seconds

    fake = SimpleNamespace(now=0.0, sleep=sleep, monotonic=lambda: fake.now, time=lambda: fake.now)
    monkeypatch.setattr(endpoint, "time", fake)
    return fake


@pytest.fixture
def provider():
    return "openai"


@pytest.fixture
def mock(provider, monkeypatch):
    """Takes the place of the provider's own address."""
    with ProviderMock(provider, KEY) as server:
        monkeypatch.setitem(PROVIDERS, provider, replace(PROVIDERS[provider], url=server.url))
        monkeypatch.setenv(f"{provider.upper()}_API_KEY", KEY)
        yield server
        server.shutdown()


@pytest.fixture
def embedder(provider, mock):
    return embedder_for(DEFAULT_MODEL, provider)


@each_provider
def test_many_texts_keep_their_order_within_the_limits(provider, mock, embedder):
    texts = [f"note{number}" for number in range(mock.limits[0] + 1)]
    expected = np.array([WordEmbedder().vector(text) for text in texts])
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    np.testing.assert_allclose(embedder.embed_documents(texts), expected, atol=1e-5)
    assert not mock.breaches
    assert embedder.name == f"{provider}:{PROVIDERS[provider].default_model}"


@each_provider
def test_long_and_odd_texts_are_sent_whole(mock, embedder):
    vectors = embedder.embed_documents(["水" * 110_000 + " tail", "", "\ud83d"])
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert "".join(mock.texts).count("水") == 110_000
    assert "tail" in "".join(mock.texts)
    assert not mock.breaches


@pytest.mark.parametrize(
    ("provider", "model", "document", "query"),
    [
        ("voyage", DEFAULT_MODEL, "'input_type': 'document', 'truncation': False", "'input_type': 'query'"),
        ("gemini", "models/gemini-embedding-001", "RETRIEVAL_DOCUMENT", "RETRIEVAL_QUERY"),
        ("gemini", DEFAULT_MODEL, "title: none | text: tea", "task: search result | query: tea"),
        ("openai", "nomic-embed-text", "search_document: tea", "search_query: tea"),
    ],
)
def test_queries_and_documents_have_their_modes(provider, mock, model, document, query):
    embedder = embedder_for(model, provider)
    embedder.embed_documents(["tea"])
    embedder.embed_query("tea")
    assert document in str(mock.requests[0][1])
    assert query in str(mock.requests[1][1])


def test_a_custom_endpoint_gets_only_the_key_that_was_given_for_it(mock):
    with ProviderMock("openai", None) as local:
        embedder_for("small", "openai", endpoint=local.url.removesuffix("v1")).embed_query("tea")
        local.key = "given"
        embedder_for("small", "openai", endpoint=local.url, api_key="given").embed_query("tea")
        local.shutdown()
    assert [headers["Authorization"] for headers, _ in local.requests] == [None, "Bearer given"]
    assert not mock.requests


def test_a_proxy_is_not_used_for_this_machine(mock, embedder, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with ProviderMock("openai", None) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        assert embedder.embed_query("tea").any()
        proxy.shutdown()
    assert (len(mock.requests), len(proxy.requests)) == (1, 0)


def test_mistakes_in_the_settings_are_named_without_the_key(mock, embedder, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(ModelError, match="OPENAI_API_KEY"):
        embedder.embed_query("tea")
    for wrong in ({"endpoint": f"{mock.url}?key={KEY}"}, {"endpoint": KEY}, {"api_key": f"{KEY}\n{KEY}"}):
        with pytest.raises(ModelError) as caught:
            embedder_for("small", "openai", **wrong).embed_query("tea")
        assert KEY not in str(caught.value)
    assert not mock.requests


@pytest.mark.parametrize("status", [200, 307, 400, 401, 429, 500])
def test_an_echoed_key_reaches_no_error(mock, embedder, status, caplog):
    mock.outage = status, {"data": [{"embedding": [KEY]}], "error": f"Bad key {KEY[:12]}***"}, {}
    with pytest.raises(ModelError) as caught:
        embedder.embed_documents(["tea"])
    assert KEY[:8] not in "".join(traceback.format_exception(caught.value)) + caplog.text + repr(embedder)


@pytest.mark.parametrize(
    ("status", "body", "attempts"),
    [(503, {}, 2), (429, {}, 2), (429, {"code": "insufficient_quota"}, 1), (401, {}, 1), (404, {}, 1), (307, {}, 1)],
)
def test_a_query_is_retried_once_at_most(mock, embedder, status, body, attempts):
    mock.outage = status, body, {"Location": f"{mock.url}/embeddings"}
    with pytest.raises(ModelError):
        embedder.embed_query("tea")
    assert len(mock.requests) == attempts


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        ({}, {"Retry-After": "30"}),
        ({}, {"Retry-After": "Thu, 01 Jan 1970 00:00:30 GMT"}),
        ({"error": {"details": [{"retryDelay": "30s"}]}}, {}),
    ],
)
def test_indexing_waits_as_long_as_it_is_asked_to(mock, embedder, clock, body, headers):
    mock.script = [(429, body, headers)]
    assert embedder.embed_documents(["tea and milk"] * 500).any()
    assert clock.now == 30


def test_searches_are_not_held_up_by_a_long_pause(mock, embedder, clock):
    mock.script = [(429, {}, {"Retry-After": "30"})]
    for _ in range(3):
        with pytest.raises(ModelError):
            embedder.embed_query("tea")
    with pytest.raises(ModelError, match="pause"):
        embedder.embed_documents(["A few short texts check the model."] * 12)
    assert (len(mock.requests), clock.now) == (1, 0)
    clock.now = 30
    assert embedder.embed_query("tea").any()


@pytest.mark.parametrize("status", [400, 500])
def test_a_refused_text_does_not_block_the_others(mock, embedder, status, caplog):
    mock.poison_status = status
    assert embedder.embed_documents(["tea", "poison", "milk"]).any(axis=1).tolist() == [True, False, True]
    assert "refused a passage" in caplog.text


def test_a_text_too_long_for_the_model_is_sent_in_parts(mock, embedder):
    mock.limits = (10, 10_000, 400)
    assert embedder.embed_documents(["tea " * 200]).any()
    assert "".join(mock.texts).count("tea") == 200


@each_provider
def test_a_wrong_key_is_not_blamed_on_the_texts(mock, embedder):
    mock.key = "another"
    with pytest.raises(ModelError, match="key"):
        embedder.embed_documents(["tea"] * 20)
    assert len(mock.requests) <= 2


@each_provider
def test_memory_sends_no_secrets_and_indexes_past_a_refusal(workspace, open_memory, mock, embedder):
    token = "ghp_" + "aB3dE5gH7j" * 4
    workspace.write("MEMORY.md", f"- The kettle is blue.\n- Deploy with {token}.\n- The poison is in the shed.\n")
    memory = open_memory(embedder)
    found = memory.search(f"shed {token}", min_score=0)
    assert not found.degraded
    assert "shed" in " ".join(snippets(found))
    assert "Deploy with [secret]" in " ".join(mock.texts)
    assert token not in str([body for _, body in mock.requests])


def test_an_outage_degrades_to_keywords_and_ends_by_itself(workspace, open_memory, mock, embedder):
    workspace.write("MEMORY.md", "- The kettle is blue.\n")
    memory = open_memory(embedder)
    assert not memory.search("kettle").degraded
    mock.outage = 503, {"error": f"Down for {KEY}"}, {}
    workspace.write("memory/shed.md", "- The ladder is in the shed.\n")
    assert finds(memory, "ladder")
    degraded = memory.search("ladder").degraded
    assert degraded
    assert KEY not in str(degraded)
    mock.outage = None
    eventually(lambda: not memory.search("ladder").degraded)
    assert "ladder is in the shed" in " ".join(mock.texts)


@each_provider
def test_batches_shrink_to_fit_a_minutes_allowance(mock, embedder):
    mock.tokens_per_minute = 10_000
    texts = [f"{number} {'水 tea ' * 100}end" for number in range(150)]
    assert len(embedder.embed_documents(texts)) == len(texts)
    assert [text.rpartition(": ")[2] for text in mock.texts] == texts
    before = len(mock.requests)
    embedder.embed_documents(texts[:40])
    assert len(mock.requests) - before <= 5  # None is refused, since the size was learnt.


def test_a_rate_limit_is_outlasted_but_not_for_ever(mock, embedder, clock):
    mock.outage = (429, {}, {})
    with pytest.raises(ModelError, match="429"):
        embedder.embed_documents(["tea " * 1000])
    assert clock.now > 60
    with pytest.raises(ModelError, match="429"):
        embedder.embed_documents(["tea " * 1000] * 100)


@pytest.mark.parametrize(("key", "is_atlas"), [(f"al-{KEY}", True), (f"pa-{KEY}", False)])
def test_a_voyage_key_goes_to_the_service_that_made_it(key, is_atlas, monkeypatch):
    monkeypatch.setenv("VOYAGE_API_KEY", key)
    voyage, own = PROVIDERS["voyage"], "http://127.0.0.1:9/v1"
    expected = "https://ai.mongodb.com/v1" if is_atlas else voyage.url
    assert destination(voyage, voyage.url, "/embeddings", None)[0] == f"{expected}/embeddings"
    assert destination(voyage, own, "/embeddings", key)[0] == f"{own}/embeddings"


@pytest.mark.parametrize("route", ["", "/", "/embeddings", "/chat/completions"])
def test_an_azure_endpoint_keeps_its_version(mock, route):
    mock.query = "?api-version=2025-04-01-preview"
    url = mock.url + route + mock.query
    embedder_for("small", "openai", endpoint=url, api_key=KEY).embed_query("tea")
    mock.script = [(200, {"choices": [{"message": {"content": "hi"}}]}, {})]
    assert endpoint.ChatModel(url, "small", KEY, 5)("hello") == "hi"
    assert mock.paths == [f"/v1/embeddings{mock.query}", f"/v1/chat/completions{mock.query}"]
    assert [headers["api-key"] for headers, _ in mock.requests] == [KEY, KEY]
    with pytest.raises(ModelError, match="Give a key as api_key"):
        embedder_for("small", "openai", endpoint=f"{url}&api-key={KEY}")


def test_a_chat_reply_may_come_in_chunks(mock):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    good = [thinking, {"type": "text", "text": "好"}, {"type": "reference"}, {"text": "的"}]
    bad = [[], [thinking], [7], [{"type": "text", "text": None}]]
    mock.script = [(200, {"choices": [{"message": {"content": content}}]}, {}) for content in (good, *bad)]
    chat = endpoint.ChatModel(mock.url, "small", KEY, 5)
    assert chat("hello") == "好的"
    for _ in bad:
        with pytest.raises(ModelError, match="returned no text"):
            chat("hello")


def test_a_local_server_gets_time_to_load_its_model(monkeypatch):
    send = endpoint.Endpoint._send

    def slowly(self, body, timeout):
        return send(self, body, timeout) if timeout > 90 else endpoint._Reply(0, "timed out")

    monkeypatch.setattr(endpoint.Endpoint, "_send", slowly)
    with ProviderMock("openai", None) as local:
        assert len(embedder_for("small", "openai", endpoint=local.url).embed_documents(["tea"])) == 1
        local.shutdown()
