"""Messages of each provider become turns, without what the host or memsvc wrote."""

from datetime import UTC, datetime

import pytest

from memsvc.core.transcripts.messages import turns_of
from memsvc.core.transcripts.turns import INJECTED_CLOSE, INJECTED_OPEN, Turn
from memsvc.errors import InputError

RECALLED = f"{INJECTED_OPEN}\n- We bill in USD.\n{INJECTED_CLOSE}"
SHAPES = ["openai", "responses", "anthropic", "openclaw", "flat"]


def user(content, **fields):
    return {"role": "user", "content": content, **fields}


def exchange(shape, tool):
    escaped, arguments = '{"path": "\\u8d26.md"}', {"path": "账.md"}
    thinking = {"type": "thinking", "thinking": "hm"}
    call = {"id": "c", "name": tool}
    return {
        "openai": [
            {
                "role": "assistant",
                "content": None,
                "tool_calls": [{"id": "c", "function": {"name": tool, "arguments": escaped}}],
            },
            {"role": "tool", "tool_call_id": "c", "content": "EUR"},
        ],
        "responses": [
            {"type": "reasoning", "summary": []},
            {"type": "function_call", "id": "fc", "call_id": "c", "name": tool, "arguments": escaped},
            {"type": "function_call_output", "call_id": "c", "output": "EUR"},
        ],
        "anthropic": [
            {"role": "assistant", "content": [thinking, {"type": "tool_use", **call, "input": arguments}]},
            user([{"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": "EUR"}]}]),
        ],
        "openclaw": [
            {"role": "assistant", "content": [thinking, {"type": "toolCall", **call, "arguments": arguments}]},
            {"role": "toolResult", "toolCallId": "c", "content": [{"type": "text", "text": "EUR"}]},
        ],
        "flat": [
            {"role": "tool_call", "name": tool, "content": f"{tool}: path=账.md"},
            {"role": "tool_result", "name": tool, "content": "EUR"},
        ],
    }[shape]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("tool", ["read", "get_memory_usage"])
def test_every_shape_gives_the_same_tool_turns(shape, tool):
    assert [(turn.role, turn.text, turn.name) for turn in turns_of(exchange(shape, tool))] == [
        ("tool_call", f"{tool}: path=账.md", tool),
        ("tool_result", "EUR", tool),
    ]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("tool", ["memory_search", "mcp__notes__memory_forget", "mcp_notes_memory_get"])
def test_our_own_tools_are_dropped(shape, tool):
    assert turns_of(exchange(shape, tool)) == []


def test_turns_of_one_message_have_their_own_ids():
    calls = [{"type": "tool_use", "name": name, "input": {}} for name in ("memory_get", "ls")]
    turns = turns_of([{"role": "assistant", "id": 7, "content": ["One.", "Two.", *calls]}])
    assert [(turn.id, turn.text) for turn in turns] == [("7", "One.\nTwo."), ("7#2", "ls")]


@pytest.mark.parametrize("field", ["time", "timestamp"])
@pytest.mark.parametrize("value", ["2026-01-01T00:00:00.000Z", 1767225600, 1767225600000])
def test_times(field, value):
    assert turns_of([user("hi", **{field: value})])[0].time == datetime(2026, 1, 1, tzinfo=UTC)


def test_a_speaker_is_kept_and_lone_surrogates_are_replaced():
    message = {"role": "external", "content": "a\ud83d", "name": "Bo\udc00"}
    assert turns_of([message]) == [Turn("external", "a\ufffd", name="Bo\ufffd")]


@pytest.mark.parametrize(
    "message",
    [
        {"role": "system", "content": "Be brief."},
        {"role": "developer", "content": "Be brief."},
        {"role": "compactionSummary", "summary": "We bill in USD."},
        {"role": "assistant", "content": "HEARTBEAT_OK"},
        {"role": "assistant", "content": "NO_REPLY\n"},
        user("We bill in USD.", isMeta=True),
        user("We bill in USD.", isCompactSummary=True),
        user(["<memsvc-summary>", "We bill in USD."]),
        user("# AGENTS.md instructions for /app\n\nUse tabs."),
        user("<command-name>/clear</command-name>\n<command-args></command-args>"),
        user("[Request interrupted by user]"),
    ],
)
def test_what_nobody_said_is_dropped(message):
    assert turns_of([message]) == []


@pytest.mark.parametrize(
    "content",
    [
        f"{RECALLED}\nUse EUR.\n{RECALLED}",
        [INJECTED_OPEN, "We bill in USD.", INJECTED_CLOSE, "Use EUR."],
        f"Use EUR.\n{INJECTED_OPEN}\n- We bill in",
        "Use EUR. <system-reminder>Be brief.</system-reminder>",
        ["<ide_opened_file>a.py", {"type": "image_url"}, "Use EUR."],
        "<environment_context>\n<cwd>/app</cwd>\n</environment_context>\nUse EUR.",
        'Conversation info (untrusted metadata):\n```json\n{"chat_id": 1}\n```\n\nUse EUR.\n[message_id: 4]',
    ],
)
def test_the_persons_words_survive_beside_host_text(content):
    assert turns_of([user(content)]) == [Turn("user", "Use EUR.")]


@pytest.mark.parametrize("text", [f"What is {INJECTED_OPEN} for?", "NO_REPLY is what the bot says."])
def test_a_mention_of_a_marker_is_kept(text):
    assert turns_of([user(text)]) == [Turn("user", text)]


@pytest.mark.parametrize(
    ("message", "problem"),
    [
        ("hi", "must be an object"),
        ({"role": "robot", "content": "hi"}, "role must be user"),
        ({"role": "user", "text": "hi"}, "content is missing"),
        (user(3), "content must be text"),
        (user([{"type": "text"}]), "part without text"),
        (user("hi", id=[]), "id must be text"),
        (user("hi", time="soon"), "ISO 8601"),
        (user("hi", time=float("nan")), "ISO 8601"),
        (user(None, tool_calls=[{}]), "has no name"),
        (user(None, tool_calls=[{"name": "ls", "arguments": "[" * 10**6}]), "nested too deeply"),
    ],
)
def test_a_malformed_message_is_named(message, problem):
    with pytest.raises(InputError, match=f"^messages: the message at index 1: .*{problem}"):
        turns_of([user("fine"), message])
