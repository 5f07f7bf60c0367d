import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsvc.core.transcripts.reading import read_transcript

HEADER = {"sessionId": "s1", "projectHash": "ab12", "kind": "main"}
INJECTED = "<hook_context>&lt;memsvc-memory&gt;\n- An old note.\n&lt;/memsvc-memory&gt;</hook_context>"
SAID = [("user", "我们用 pnpm。"), ("assistant", "好的。"), ("user", "Go on."), ("assistant", "Done.")]


def user(id_, *texts, **more):
    return {"id": id_, "type": "user", "content": [{"text": text} for text in texts], **more}


def reply(id_, text, **more):
    return {"id": id_, "type": "gemini", "content": text, "model": "gemini-2.5-flash", **more}


def copied(id_, text):
    return {"id": id_, "type": "gemini", "content": [{"text": text}]}


def call(id_, name, args, output):
    result = {"functionResponse": {"id": id_, "name": name, "response": {"output": output}}}
    return {"id": id_, "name": name, "args": args, "result": [result]}


TALK = [user("a", "我们用 pnpm。", INJECTED), reply("b", "好的。"), user("c", "Go on."), reply("d", "Done.")]
COMPRESSED = [
    user("e", "A summary without its tags."),
    copied("f", "Got it. Thanks for the additional context!"),
    user("g", "Go on."),
    copied("h", "Done."),
]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    (chats := tmp_path_factory.mktemp("shop") / "chats").mkdir()
    (chats.parent / ".project_root").write_text("/work/shop\n")

    def read_records(*records, header=HEADER):
        lines = [header, *records] if records else [header]
        (file := chats / "session.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
        return read_transcript(file)

    return read_records


def said(transcript):
    assert not transcript.warnings
    return [(message["role"], message["content"]) for message in transcript.messages if "undone" not in message]


def test_both_formats_give_the_words_the_session_and_the_folder(read):
    for transcript in (read(*TALK, {"$set": {"summary": "A talk"}}), read(header=HEADER | {"messages": TALK})):
        assert (said(transcript), transcript.session, transcript.folder) == (SAID, "s1", "/work/shop")


@pytest.mark.parametrize(
    "records", [[*COMPRESSED, {"$patch": {"removeIds": list("abcd")}}], [{"$set": {"messages": COMPRESSED}}]]
)
def test_a_compression_loses_nothing_and_repeats_nothing(read, records):
    before, after = read(*TALK), read(*TALK, *records, user("i", "Go on."), reply("j", "Done."))
    assert said(after) == SAID + SAID[2:]
    assert after.messages[:4] == before.messages


@pytest.mark.parametrize(("target", "kept"), [("c", 2), ("d", 3), ("unknown", 4)])
def test_a_rewind_takes_back_what_followed(read, target, kept):
    assert said(read(*TALK, {"$rewindTo": target}, user("z", "No."))) == [*SAID[:kept], ("user", "No.")]


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (user("x", f"{INJECTED}\n\nHello."), [("user", "Hello.")]),
        (user("x", INJECTED), []),
        (user("x", "<session_context>\nToday is Monday.</session_context>"), []),
        (user("x", "Please continue.", displayContent=[{"text": "Go on."}]), []),
        (user("x", "Please continue. Use pnpm."), [("user", "Please continue. Use pnpm.")]),
        (user("x", "See @a", "\n--- Content from referenced files ---", "I am a file."), [("user", "See @a")]),
        (user("x", "A long template.", displayContent=[{"text": "/review it"}]), [("user", "/review it")]),
        (user("x", "I ran the following shell command: ls"), [("external", "I ran the following shell command: ls")]),
        ({"id": "x", "type": "info", "content": "An update is available."}, []),
        (reply("x", [{"text": "Hmm.", "thought": True}, {"text": "Yes."}]), [("assistant", "Yes.")]),
    ],
)
def test_what_the_host_wrote_is_not_the_users(read, record, expected):
    assert said(read(*TALK, record)) == SAID + expected


def test_a_subagents_prompts_are_not_the_users(read):
    assert {role for role, _ in said(read(*TALK, header=HEADER | {"kind": "subagent"}))} == {"external", "assistant"}


def test_tool_traffic_is_kept_once_unless_it_is_memsvcs_own(read):
    calls = [
        call("1", "mcp_memsvc_memory_task_show", {}, "A plan."),
        call("2", "run_shell_command", {"command": "memsvc search vet"}, "A hit."),
        call("3", "read_file", {"file_path": "说明.txt"}, f"Its words.\n\n{INJECTED}"),
    ]
    together = [each | {"result": [part for other in calls for part in other["result"]]} for each in calls]
    transcript = read(reply("b", ""), reply("b", "", toolCalls=together), {"id": "c", "type": "user", "content": []})
    assert said(transcript) == [("tool_call", "read_file: file_path=说明.txt"), ("tool_result", "Its words.")]


KEYS = "id type content text $set $patch $rewindTo messages removeIds toolCalls result functionResponse response name"
VALUES = st.recursive(
    st.none() | st.integers() | st.sampled_from(["x", "y", "user", "gemini"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4),
)


@given(st.lists(st.dictionaries(st.sampled_from(KEYS.split()), VALUES, max_size=5), max_size=4))
def test_malformed_records_cost_no_others(read, records):
    assert read(*TALK, *records).messages[:4] == read(*TALK).messages
