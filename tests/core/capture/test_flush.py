import json
import random

import pytest

from memsvc.core.transcripts.reading import read_transcript
from memsvc.core.transcripts.turns import INJECTED_CLOSE, INJECTED_OPEN
from memsvc.errors import StorageError
from memsvc.store.workspace import writer

FACTS = {
    "Redis": "Remember that we use Redis for the session cache because it is fast.",
    "Lisbon": "Remember that I live in Lisbon with my two cats.",
    "tabs": "Remember that I prefer tabs over spaces in Go code.",
    "花生": "记住我对花生过敏，以后推荐餐厅要注意。",
}


def user(text, **more):
    return {"role": "user", "content": text, **more}


def logs(workspace):
    return "".join(file.read_text("utf-8") for file in sorted(workspace.root.glob("memory/*.md")))


def record(number, text, **more):
    uuid = f"{number:08x}-0000-4000-8000-000000000000"
    return json.dumps({"type": "user", "uuid": uuid, "sessionId": "s", "message": user(text), **more}) + "\n"


def flush_file(memory, file, content):
    file.write_text(content, "utf-8")
    transcript = read_transcript(file)
    return memory.flush(transcript.session, transcript.messages)


def test_a_flush_adds_to_the_days_file_and_points_to_the_turn(workspace, memory):
    log = workspace.write("memory/2026-03-01.md", old := b"09:00 chose Redis")
    said = "Remember that we add a TTL of 60 seconds to the cache."
    [note] = memory.flush("s", [user(said, id="m1", time="2026-03-01T15:00")]).saved
    assert log.read_bytes().startswith(old + b"\n\n## 15:00\n")
    assert [(turn.text, turn.session, turn.message) for turn in memory.why(note.id).origins] == [(said, "s", "m1")]


def test_recalled_memories_and_the_hosts_summary_are_not_saved(workspace, memory, tmp_path):
    records = [
        record(1, f"{INJECTED_OPEN}\n{FACTS['Lisbon']}\n{INJECTED_CLOSE}"),
        record(2, FACTS["tabs"], isCompactSummary=True),
        record(3, FACTS["花生"], isMeta=True),
        record(4, FACTS["Redis"]),
    ]
    assert flush_file(memory, tmp_path / "t.jsonl", "".join(records)).turns == 1
    assert [word for word in FACTS if word in logs(workspace)] == ["Redis"]


def test_repeated_records_are_saved_once_and_a_half_line_next_time(memory, tmp_path):
    first, second, third, last = (record(number, text) for number, text in enumerate(FACTS.values()))
    whole = first + second + '{"type":"system","subtype":"compact_boundary"}\n' + first + second + third
    flushes = [flush_file(memory, tmp_path / "t.jsonl", whole + end) for end in (last[:40], last, last)]
    assert [(done.turns, len(done.saved)) for done in flushes] == [(3, 3), (1, 1), (0, 0)]


@pytest.mark.parametrize("failing", range(5))
def test_every_cycle_saves_its_fact_once_though_a_write_fails(workspace, memory, monkeypatch, failing):
    messages, append, writes = [user(text) for text in FACTS.values()], writer.append_bytes, iter(range(99))

    def failing_once(file, data, **_):
        if next(writes) == failing:
            raise OSError("no space")
        append(file, data)

    memory.flush("s", messages[:1])
    monkeypatch.setattr(writer, "append_bytes", failing_once)
    with pytest.raises(StorageError):
        memory.flush("s", messages[:2])
    memory.flush("s", messages[:3])
    memory.flush("s", messages[2:])
    assert [logs(workspace).count(word) for word in FACTS] == [1] * 4
    note = memory.search("Lisbon", paths=["memory"]).results[0]
    assert [turn.text for turn in memory.why(note.id).origins] == [FACTS["Lisbon"]]


def test_a_second_yes_in_a_later_window_is_a_new_answer(memory):
    for proposal in ("I suggest we use Redis for the session cache.", "I suggest we use Caddy for the proxy."):
        window = [{"role": "assistant", "content": proposal}, user("Yes, do that.")]
        assert [memory.flush("s", window).turns for _ in range(2)] == [2, 0]


def test_one_flush_drops_repeats_and_keeps_a_return_to_an_earlier_value(memory):
    said = [user(f"Remember that we run the Atlas service on port {port}.") for port in (81, 81, 92, 81)]
    assert ["81" in note.text for note in memory.flush("s", said).saved] == [True, False, True]


def test_a_note_that_the_owner_deleted_does_not_return(workspace, memory):
    [note] = memory.flush("s", [user(FACTS["Lisbon"])]).saved
    workspace.write(note.path, "")
    memory.flush("s", [user(FACTS["Lisbon"]), user(FACTS["tabs"])])
    assert [word for word in FACTS if word in logs(workspace)] == ["tabs"]


def test_a_long_conversation_writes_its_log_once(memory, monkeypatch):
    names, append, written = random.Random(1), writer.append_bytes, []
    monkeypatch.setattr(writer, "append_bytes", lambda to, data, **_: (written.append(to.suffix), append(to, data)))
    pairs = [["".join(names.choices("bdklmaeiou", k=8)) for _ in range(2)] for _ in range(100)]
    said = [user(f"Remember that we use {tool.title()} for the {job} service.") for tool, job in pairs]
    assert len(memory.flush("s", said).saved) == 100
    assert written.count(".md") == 1


@pytest.mark.parametrize(
    "said",
    [
        "Don't remember this: my salary is 90000 euros.",
        "My salary is 90000 euros. Please do not save that to memory.",
        "Off the record, my salary is 90000 euros.",
        "别记这个：我的工资是90000元。",
    ],
)
def test_a_turn_that_is_off_the_record_is_stored_nowhere(workspace, open_memory, said):
    workspace.write("memsvc.toml", 'always_remember = ["salary"]')
    memory = open_memory()
    assert memory.flush("talk", [{"role": "user", "content": said}]).saved == []
    memory.reindex()
    assert not [file for file in workspace.root.rglob("*") if file.is_file() and b"90000" in file.read_bytes()]


def test_a_request_is_found_with_its_last_reply_and_ahead_of_the_narration(memory):
    call = {"id": "c", "type": "function", "function": {"name": "grep", "arguments": "{}"}}
    messages = [
        user("Why does the kiln export hang?"),
        {"role": "assistant", "content": "Looking at why the kiln export may hang.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "kiln export: hang after 3 rows"},
        {
            "role": "assistant",
            "content": "An index was missing, and I have added it. " + "Nothing else changed. " * 200,
        },
    ]
    memory.flush("s", messages)
    for query in ("why does the kiln export hang", "missing index"):
        first = memory.search(query).results[0]
        assert [entry.text[:22] for entry in first.entries] == ["user: Why does the kil", "assistant: An index wa"]
    assert len(memory.search("kiln export", min_score=0).results) == 1


def test_the_exchange_that_settles_a_question_comes_with_it(real_memory):
    said = [
        "Which database should hold the orders?",
        "Either MariaDB or Postgres.",
        "the latter",
        "Postgres is running.",
    ]
    real_memory.flush("s", [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(said)])
    assert "is running" in str(real_memory.search("which database did we pick for the orders?").results)
