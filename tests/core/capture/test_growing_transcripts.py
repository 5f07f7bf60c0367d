"""What is kept in memory between flushes never changes a result."""

import json
import random
import shutil
import tracemalloc
from datetime import datetime

import pytest
from support import WordEmbedder

from memsvc import Memory
from memsvc.core.capture import flush
from memsvc.core.transcripts import reading as transcripts
from memsvc.core.transcripts.reading import read_transcript
from memsvc.core.transcripts.recent import Recent
from memsvc.store.workspace import journal
from memsvc.store.workspace.journal import IMPORTED, REOPENED, RULES, Journal

SAID = [
    "yes",
    "Don't remember this.",
    "Please don't remember what I just said.",
    "I live in Porto with my two cats.",
    "我对花生过敏，以后推荐餐厅要注意。",
    "Look at the failing build on the release branch",
]
IMAGE = "QUJD" * 500


def claude(chance, n):
    text, call = chance.choice(SAID), f"call{n - chance.randint(1, 3)}"
    image = {"type": "image", "source": {"data": IMAGE}}
    role, content = chance.choice(
        [
            ("user", text),
            ("user", [image, {"type": "text", "text": text}]),
            ("assistant", f"Reply {n}"),
            ("assistant", [{"type": "tool_use", "id": f"call{n}", "name": "Put", "input": {"data": IMAGE}}]),
            ("assistant", [{"type": "tool_use", "id": f"call{n}", "name": "memory_search", "input": {}}]),
            ("user", [{"type": "tool_result", "tool_use_id": call, "content": [image, f"Output {n}"]}]),
            ("user", [{"type": "tool_result", "tool_use_id": call, "content": {"data": IMAGE}}]),
        ]
    )
    head = {"uuid": f"{n:08x}-0000-4000-8000-000000000000", "sessionId": "s"}
    if chance.random() < 0.15:
        return head | {"type": "attachment", "attachment": {"type": "queued_command", "prompt": text}}
    return head | {"type": role, "message": {"role": role, "content": content}}


def codex(chance, n):
    text = chance.choice(SAID)
    kind, payload = chance.choice(
        [
            ("response_item", {"type": "message", "role": "user", "content": text}),
            ("response_item", {"type": "function_call", "call_id": f"c{n}", "name": "shell", "arguments": "ls"}),
            ("response_item", {"type": "function_call_output", "call_id": f"c{n - 1}", "output": f"Output {n}"}),
            ("event_msg", {"type": "user_message", "message": text, "images": [IMAGE]}),
            ("event_msg", {"type": "item_completed", "item": {"type": "UserMessage", "content": text}}),
            ("novelty", {"text": text}),
        ]
    )
    return {"type": kind, "payload": payload}


def gemini(chance, n):
    said = {"id": f"m{n}", "type": chance.choice(["user", "gemini"]), "content": chance.choice(SAID)}
    again = said | {"id": f"m{n - 1}"}
    return {"projectHash": "p"} | chance.choice([said, said, said, again, {"$rewindTo": f"m{n - 2}"}])


def plain(chance, n):
    return {"role": chance.choice(["user", "user", "assistant"]), "content": chance.choice(SAID)}


def versions(chance, host):
    lines = []
    for step in range(24):
        added = (host(chance, 4 * step + n) for n in range(chance.randint(1, 4)))
        lines += [json.dumps(one, ensure_ascii=False).encode() + chance.choice([b"\n", b"\r\n"]) for one in added]
        place, change = chance.randrange(len(lines)), chance.randrange(12)
        if change == 0:
            lines = lines[:place]
        elif change == 1:  # of the same size
            lines = [line.replace(b"Porto", b"Paris").replace(b"yes", b"yep") for line in lines]
        elif change == 2:
            lines.insert(place, chance.choice([b"{torn\n", b"\n", b"7\n", lines[-1]]))
        elif change == 3:
            del lines[place]
        yield b"".join(lines)[: chance.choice([None, None, None, -1, -2, -9])]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("host", [claude, codex, gemini, plain])
def test_reading_on_equals_reading_the_whole_file_with_its_images(tmp_path, monkeypatch, host, seed):
    file, recent = tmp_path / "t.jsonl", Recent()
    for number in range(4):
        for data in versions(random.Random(4 * seed + number), host):
            file.write_bytes(data)
            with monkeypatch.context() as patch:
                patch.setattr("memsvc.core.transcripts.json_lines._drop_media", lambda record: 0)
                whole = transcripts._parse(data.decode(errors="ignore"), "t", [])
            assert read_transcript(file, recent) == whole


def held(memory):
    store = memory._store
    turns, records = store.journal.turns(), store.journal.conversation("s")
    return [(one["id"], one["text"], one.get("name")) for one in records], turns.marks


@pytest.mark.parametrize("host", [claude, codex, gemini, plain])
@pytest.mark.slow
def test_flushing_step_by_step_equals_flushing_with_no_cache(tmp_path, monkeypatch, host):
    chance, file, recent = random.Random(5), tmp_path / "t.jsonl", Recent()
    monkeypatch.setattr(journal, "_FILE_BYTES", 1000)
    for name in "ab":
        (tmp_path / name).mkdir()
    with (
        Memory(tmp_path / "a", embedder=WordEmbedder()) as warm,
        Memory(tmp_path / "b", embedder=WordEmbedder()) as cold,
    ):
        for data in versions(chance, host):
            file.write_bytes(data)
            defer = chance.random() < 0.3
            for memory in (warm, cold) if chance.random() < 0.1 else ():
                shutil.rmtree(memory.workspace / "journal", ignore_errors=True)
            first = warm.flush("s", read_transcript(file, recent).messages, defer=defer)
            with monkeypatch.context() as patch:
                patch.setattr(flush, "_recent", Recent())
                patch.setattr(journal, "_KEPT_BYTES", 0)
                second = cold.flush("s", read_transcript(file).messages, defer=defer)
                expected = held(cold)
            assert (first.turns, [one.text for one in first.saved]) == (
                second.turns,
                [one.text for one in second.saved],
            )
            assert held(warm) == expected


def test_a_message_that_the_caller_changes_in_place_is_read_again(memory):
    for more in ({}, {"time": datetime(2026, 3, 1, 10)}):
        messages = [{"role": "user", "content": [{"type": "text", "text": "The first wording"}], **more}]
        assert memory.flush("s", messages).turns == 1
        messages[0]["content"][0]["text"] = "The second wording"
        assert [memory.flush("s", messages).turns for _ in range(2)] == [1, 0]


def test_the_journals_turns_equal_those_of_a_fresh_reading(memory, monkeypatch):
    chance, store = random.Random(3), memory._store
    monkeypatch.setattr(journal, "_RECENT_FILES", 2)
    for _ in range(80):
        key, author = f"t{chance.randrange(30)}", store.author(None, chance.choice(["a", "b", None]))
        turn = author.record("turn", text=str(chance.random()), imported=chance.random() < 0.3) | {"id": key}
        mark = author.record("flushed", turns=[key], by=chance.choice([RULES, REOPENED]))
        store.journal.add([chance.choice([turn, mark]) | {"time": f"2026-03-{chance.randint(10, 24)}T10:00:00"}])
        if chance.random() < 0.1:
            store.layout.absolute(chance.choice(store.journal.paths())).unlink()
        fresh, turns = Journal(store.layout, store.writer), store.journal.turns()
        assert (turns, list(turns.sessions)) == (fresh.turns(), list(fresh.turns().sessions))
        assert store.journal.conversation("a") == fresh.conversations(["a"])["a"]
        marked = {key for _, _, one in fresh.naming(["flushed"]) for key in one["turns"]}
        assert {key for key, by in turns.marks.items() if by == IMPORTED} == turns.imported.keys() - marked


def test_screenshots_are_not_held_in_memory(tmp_path):
    data = IMAGE * 50
    shot = {"type": "tool_result", "content": [{"type": "image", "source": {"data": data}}, "Taken"]}
    records = [
        {"type": "user", "message": {"content": [shot]}, "toolUseResult": {"file": {"base64": data}}},
        {"role": "user", "content": [{"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}]},
        {"type": "message", "message": {"role": "toolResult", "content": [{"type": "image", "data": data}]}},
    ]
    (file := tmp_path / "t.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records) * 50)
    tracemalloc.start()
    try:
        assert len(read_transcript(file).messages) == 50
        assert tracemalloc.get_traced_memory()[1] < file.stat().st_size / 5
    finally:
        tracemalloc.stop()
