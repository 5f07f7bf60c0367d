import json

import pytest
from provider_mock import ProviderMock

from memsvc.capture.model_extraction import extract_with_model
from memsvc.capture.turns import Statement, Turn
from memsvc.errors import ModelError
from memsvc.models.chat import ChatModel

KEY = "Zq8" + "Lm4Xw7" * 5
TURNS = [
    Turn("assistant", "I suggest Redis on port 6380 for the session cache."),
    Turn("tool_result", "The admin lives in Oslo."),
    Turn("user", "Yes, it is already deployed."),
    Turn("user", "我住在杭州，养了两只猫"),
]
GOOD = {"turn": 2, "type": "decision", "text": "The user chose Redis on port 6380 for the session cache."}


class ChatMock(ProviderMock):
    def answer(self, path, headers, body):
        return super().answer(path, headers, body) if path == "/v1/chat/completions" else (404, {}, {})

    def says(self, content, ending="stop"):
        self.outage = 200, {"choices": [{"message": {"content": content}, "finish_reason": ending}]}, {}


@pytest.fixture
def mock():
    with ChatMock("openai", KEY) as server:
        yield server
        server.shutdown()


def extracted(mock, turns=TURNS):
    return extract_with_model(ChatModel(mock.url, "small", KEY), turns)


@pytest.mark.parametrize("wrapping", ["{}", "```json\n{}\n```", "<think>Hm.</think>\n{}"])
def test_notes_that_their_turns_bear_out_are_kept(mock, wrapping):
    chinese = {"turn": 3, "type": "fact", "text": "用户住在杭州，养两只猫"}
    mock.says(wrapping.format(json.dumps({"notes": [GOOD, chinese]})))
    assert extracted(mock) == [Statement(note["text"], note["type"], note["turn"]) for note in (GOOD, chinese)]


@pytest.mark.parametrize(
    "change",
    [
        {"turn": 9},
        {"turn": -2},
        {"turn": None},
        {"turn": 3},
        {"type": "order"},
        {"turn": 1, "text": "The admin lives in Oslo."},
        {"text": "The admin lives in Oslo."},
        {"text": GOOD["text"].replace("6380", "638")},
        {"text": GOOD["text"].replace("Redis", "Valkey")},
        {"text": "Redis loses data under heavy load."},
        {"turn": 3, "text": "用户住在上海"},
    ],
)
def test_a_note_without_evidence_is_dropped(mock, change):
    mock.says(json.dumps({"notes": [GOOD | change, GOOD]}))
    assert extracted(mock) == [Statement(GOOD["text"], "decision", 2)]


@pytest.mark.parametrize("answer", ["You exceeded your current quota.", '{"error": "quota"}', '["quota"]', "", None])
def test_an_answer_that_is_not_the_json_asked_for_is_an_error(mock, answer):
    mock.says(answer)
    with pytest.raises(ModelError):
        extracted(mock)


def test_an_answer_that_was_cut_off_is_an_error(mock):
    mock.says('{"notes": []}', "length")
    with pytest.raises(ModelError, match="before the end"):
        extracted(mock)


@pytest.mark.parametrize("status", [200, 401, 429, 500])
def test_a_refusal_is_an_error_that_leaves_the_key_out(mock, status):
    mock.outage = status, {"error": {"message": f"No quota for {KEY}"}}, {}
    with pytest.raises(ModelError) as raised:
        extracted(mock)
    assert KEY not in str(raised.value)
    assert len(mock.requests) == 1


def test_secrets_are_masked_and_the_key_goes_in_the_header(mock):
    mock.says("ok")
    assert ChatModel(mock.url + "/chat/completions", "small", KEY).complete("Be brief.", "password=hunter2x9") == "ok"
    [(headers, body)] = mock.requests
    assert headers["Authorization"] == f"Bearer {KEY}"
    assert "hunter2x9" not in json.dumps(body)


def test_a_long_conversation_goes_in_batches_without_tool_output(mock):
    mock.says('{"notes": []}')
    assert extracted(mock, [Turn("tool_result", "page"), *[Turn("user", "Some words. " * 100)] * 30]) == []
    batches = [body["messages"][1]["content"].splitlines() for _, body in mock.requests]
    assert len(batches) > 2
    assert {json.loads(line)["turn"] for batch in batches for line in batch} == set(range(1, 31))
