"""Transcript files of each host, whole, growing and damaged."""

import json
import random
import subprocess
import sys

import pytest

from memsvc.core.transcripts.messages import turns_of
from memsvc.core.transcripts.reading import MAX_BYTES, read_transcript
from memsvc.core.transcripts.turns import INJECTED_CLOSE, INJECTED_OPEN
from memsvc.errors import InputError, NotFoundError

SAID = [("user", "我们以后都用欧元。"), ("assistant", "Noted.")]
PLAIN = [{"role": role, "content": text} for role, text in SAID]


def claude(uuid, content, role="user", **fields):
    message = {"role": role, "content": content, "id": "shared"}
    return {
        "type": role,
        "uuid": uuid,
        "sessionId": "s1",
        "timestamp": "2026-01-01T00:00:00Z",
        "message": message,
        **fields,
    }


def codex(kind, **payload):
    return {"type": kind, "timestamp": "2026-01-01T00:00:00Z", "payload": payload}


def response(role, text):
    return codex("response_item", type="message", role=role, content=[{"type": "input_text", "text": text}])


META = [codex("session_meta", id="s1"), response("user", "<environment_context>x</environment_context>")]
RESPONSES = [response(*said) for said in SAID]
EVENTS = [
    codex("event_msg", type=kind, message=text)
    for kind, (_, text) in zip(("user_message", "agent_message"), SAID, strict=True)
]
ITEMS = [
    codex("event_msg", type="item_completed", item={"type": kind, "content": [{"type": "Text", "text": text}]})
    for kind, (_, text) in zip(("UserMessage", "AgentMessage"), SAID, strict=True)
]
TOOLS = [
    codex("response_item", type="function_call", name="shell", call_id="c", arguments='{"command": ["ls", "-l"]}'),
    codex("response_item", type="function_call_output", call_id="c", output="x" * 9000),
]
HOSTS = {
    "claude": [{"type": "summary", "summary": "Title"}, *(claude(role, text, role) for role, text in SAID)],
    "codex events": [*META, RESPONSES[0], EVENTS[0], RESPONSES[1], EVENTS[1]],
    "codex items": [*META, RESPONSES[0], ITEMS[0], RESPONSES[1], ITEMS[1]],
    "codex events alone": META + EVENTS,
    "codex items alone": META + ITEMS,
    "codex responses": [*META, *RESPONSES, codex("compacted", message="Summary")],
    "codex upgraded": [*META, RESPONSES[0], EVENTS[0], RESPONSES[1], ITEMS[1]],
    "openclaw": [
        {"type": "session", "id": "s1"},
        *({"type": "message", "id": message["role"], "message": message} for message in PLAIN),
        {"type": "compaction", "id": "k", "summary": "Summary"},
    ],
}


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def said(transcript):
    return [(turn.role, turn.text) for turn in turns_of(transcript.messages)]


@pytest.fixture
def read(tmp_path):
    def read(data):
        path = tmp_path / "chat.jsonl"
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        return read_transcript(path)

    return read


@pytest.mark.parametrize("host", HOSTS)
def test_every_layout_gives_the_same_turns(read, host):
    transcript = read(lines(HOSTS[host]))
    assert (transcript.session, said(transcript), transcript.warnings) == ("s1", SAID, [])


@pytest.mark.parametrize("host", HOSTS)
def test_every_layout_gives_the_same_notes(read, memory, host):
    transcript = read(lines(HOSTS[host]).replace(SAID[0][1], "Remember that we bill in EUR."))
    saved = memory.flush(transcript.session, transcript.messages).saved
    assert [note.text for note in saved] == ["User: we bill in EUR."]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
@pytest.mark.parametrize("text", [lines(PLAIN), json.dumps(PLAIN, indent=1), json.dumps({"messages": PLAIN})])
def test_plain_messages(read, text, encoding):
    transcript = read(text.encode(encoding))
    assert (transcript.session, said(transcript)) == ("chat", SAID)


@pytest.mark.parametrize("records", [HOSTS["claude"], HOSTS["codex items"], PLAIN * 2])
def test_a_growing_file_only_adds_messages(read, records):
    data = lines(records).encode()
    final = read(data).messages
    assert len({message["id"] for message in final}) == len(final) >= 2
    for size in range(len(data)):
        early = read(data[:size])
        assert early.messages == final[: len(early.messages)]
        assert all(warning.startswith("no turns") for warning in early.warnings)


def test_only_the_real_decision_is_read(read):
    records = [
        claude("a", f"{INJECTED_OPEN}We bill in USD.{INJECTED_CLOSE}"),
        claude("b", "We bill in GBP.", isCompactSummary=True),
        claude("c", "We bill in CHF.", isMeta=True),
        claude("d", "We bill in JPY.", isSidechain=True),
        claude("e", "We chose EUR."),
    ]
    assert read(lines(records)).messages == [
        {"role": "user", "content": "We chose EUR.", "id": "e", "time": "2026-01-01T00:00:00+00:00", "name": None}
    ]


def test_repeated_records_count_once_and_half_a_line_is_read_next_time(read):
    u1, u2, u3, u4 = (claude(f"u{number}", f"Fact {number}.") for number in range(1, 5))
    text = lines([u1, u2, {"type": "system", "subtype": "compact_boundary"}, u1, u2, u3, u4])
    torn = read(text[:-40])
    assert ([message["id"] for message in torn.messages], torn.warnings) == (["u1", "u2", "u3"], [])
    assert [message["id"] for message in read(text).messages] == ["u1", "u2", "u3", "u4"]


def test_tool_text_is_cut_and_speech_is_not(read):
    speech, call, result = read(lines([response("user", "y" * 9000), *TOOLS])).messages
    assert (speech["content"], call["content"]) == ("y" * 9000, "shell: command=ls -l")
    assert (result["name"], len(result["content"])) == ("shell", 8000)
    assert result["content"].endswith("[cut from 9,000 characters]")


def test_bad_lines_are_reported_and_the_rest_is_read(read):
    transcript = read('{"role": "robot"}\n3\n' + "{oops\n" * 20 + lines(PLAIN))
    assert said(transcript) == SAID
    assert transcript.warnings[0].startswith("line 1 was skipped: role must be")
    assert transcript.warnings[10:] == ["12 more lines were skipped"]


def test_an_unknown_format_warns_but_an_empty_file_does_not(read):
    assert "no turns" in read(lines([codex("utterance", words="Hello")])).warnings[0]
    assert read("\n").warnings == []


@pytest.mark.parametrize(
    ("data", "problem"),
    [("[" * 10**6, "nested"), (lines(PLAIN) + '{"a":' * 10**6, "nested"), (bytes(range(256)), "binary")],
    ids=["nested file", "nested line", "binary"],
)
def test_what_is_no_transcript_is_refused(read, data, problem):
    with pytest.raises(InputError, match=f"jsonl.*{problem}"):
        read(data)


def test_missing_files_folders_and_huge_files_are_refused(tmp_path):
    path = tmp_path / "chat.jsonl"
    with pytest.raises(NotFoundError):
        read_transcript(path)
    with pytest.raises(InputError, match="not a regular file"):
        read_transcript(tmp_path)
    with path.open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match="256 MiB"):
        read_transcript(path)


def damaged(value, chance):
    if chance.random() < 0.06:
        return chance.choice(
            [None, True, -1, 1e300, 10**30, "", "\ud800", "user", INJECTED_OPEN, [], [[]], {}, {"a": 1}]
        )
    if isinstance(value, dict):
        return {key: damaged(item, chance) for key, item in value.items() if chance.random() > 0.03}
    return [damaged(item, chance) for item in value] if isinstance(value, list) else value


def test_damaged_records_never_crash_and_what_is_read_can_be_flushed(read):
    chance = random.Random(1)
    call = claude("t", ["Looking.", {"type": "tool_use", "id": "c", "name": "ls", "input": {"path": "."}}], "assistant")
    result = claude("r", [{"type": "tool_result", "tool_use_id": "c", "content": "a.py"}])
    files = [*HOSTS.values(), PLAIN, META + TOOLS, [call, result]]
    total = 0
    for _ in range(1500):
        transcript = read("".join(json.dumps(damaged(record, chance)) + "\n" for record in chance.choice(files)))
        sent = json.loads(json.dumps([transcript.session, transcript.messages], ensure_ascii=False).encode())[1]
        assert [(turn.id, turn.text) for turn in turns_of(sent)] == [(flat["id"], flat["content"]) for flat in sent]
        total += len(sent)
    assert total > 1500


def test_reading_needs_only_the_standard_library():
    code = (
        "import sys; before = set(sys.modules); import memsvc.core.transcripts.reading;"
        "print(*{name.split('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    # The standard library has one module whose name varies with the platform.
    assert [name for name in output.split() if not name.startswith("_sysconfigdata")] == ["memsvc"]
