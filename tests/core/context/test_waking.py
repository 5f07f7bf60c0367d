"""The last conversations in the bootstrap, and what a conversation is not given twice."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from memsvc.core.context import waking
from memsvc.core.context.held import Held
from memsvc.hosts.events import HostEvent
from memsvc.hosts.known import HOSTS

NOW = datetime.now(UTC)
BUCKET = "- The nightly export job writes to the bucket larkspur.\n"
ASKED = "Where does the nightly export job write?"


def chat(minutes_ago, *texts):
    times = (NOW - timedelta(minutes=minutes_ago, seconds=-n) for n in range(len(texts)))
    return [
        {"role": ("user", "assistant")[n % 2], "content": text, "time": time.isoformat()}
        for n, (text, time) in enumerate(zip(texts, times, strict=True))
    ]


@pytest.fixture
def event(memory):
    def answer(name, session, host="claude-code", **fields):
        fields |= {"hook_event_name": name, "session_id": session}
        return HostEvent(memory._store.settings, HOSTS[host], "main", fields, False).answer()

    return answer


def test_the_start_quotes_the_last_three_conversations_of_its_project(memory):
    for number, word in enumerate(("ferns", "moss", "ivy", "oaks")):
        said = (f"Plant {word}", "Dug.", f"Water {word}", "It is wet. " * 200 + f"Weeding {word} is left.")
        memory.flush(word, chat(10 + number, *said), project="garden")
    memory.flush("other", chat(1, "Fix the till", "Fixed."), project="shop")
    text = memory.bootstrap(project="garden").text
    assert all(f"> Plant {word}" in text and f"Weeding {word} is left." in text for word in ("ferns", "moss", "ivy"))
    assert text.index("> Water ferns") < text.index("> Water moss")
    assert not any(word in text for word in ("oaks", "till", "Dug"))
    assert "Plant" not in memory.bootstrap().text


def test_forgotten_words_leave_and_corrected_ones_say_so(memory):
    memory.flush("s", chat(5, "Remember that the Atlas port is 6543.", "Noted. The gate is called larkspur."))
    note = next(hit for hit in memory.search("Atlas port").results if hit.path.startswith("memory/"))
    memory.remember("The Atlas port is 7000.", source="user", supersedes=note.id)
    memory.forget(text="larkspur")
    text = memory.bootstrap().text
    assert "larkspur" not in text
    assert "6543. [" in text or "6543" not in text


def test_the_text_and_its_nonce_change_only_with_the_memory(workspace, memory):
    workspace.write("MEMORY.md", BUCKET)
    first, second = memory.bootstrap(), memory.bootstrap()
    workspace.write("MEMORY.md", BUCKET + "- The shed is locked.\n")
    assert first.text == second.text
    assert first.time[:10] not in first.text
    assert first.nonce != memory.bootstrap().nonce


def test_a_system_prompt_holds_while_conversations_go_on(memory, event):
    memory.flush("old", chat(60, "Plant ferns", "Planted."))
    first = event("SessionStart", "mine", "openclaw")
    memory.flush("mine", chat(30, "Paint the shed", "Painted."))
    memory.flush("beside", chat(20, "Fix the till", "Fixed."))
    assert "ferns" in first
    assert event("SessionStart", "mine", "openclaw") == first
    event("PreCompact", "mine", "openclaw")
    compacted = event("SessionStart", "mine", "openclaw")
    memory.flush("mine", chat(-5, "Oil the gate", "Oiled."))
    assert "Paint the shed" in compacted
    assert event("SessionStart", "mine", "openclaw") == compacted


@pytest.mark.parametrize("source", ["compact", "resume"])
def test_a_continued_conversation_gets_its_own_state(memory, event, source):
    memory.flush("mine", chat(30, "Paint the shed", "The door is next."))
    memory.snapshot(agent="main", action="Sanded the wall")
    assert "Sanded" in event("SessionStart", "mine", source=source)
    memory.flush("beside", chat(20, "Drop the coupons", "Backed up."))
    memory.snapshot(agent="main", action="Listed the coupons")
    text = event("SessionStart", "mine", source=source)
    assert "The door is next." in text
    assert "coupons" not in text


@pytest.mark.parametrize("by", ["transcript", "messages"])
def test_a_conversation_that_waits_in_the_spool_is_known_less_what_is_private(event, tmp_path, by):
    messages = chat(5, "Paint the shed", "The door is next.", "Off the record: I dislike Otto.", "Otto stays unnamed.")
    (file := tmp_path / "t.jsonl").write_text("".join(json.dumps(one) + "\n" for one in messages))
    fields = {"transcript_path": str(file)} if by == "transcript" else {"messages": messages, "host": "hermes"}
    event("SessionEnd", "old", **fields)
    text = event("SessionStart", "new", source="clear")
    assert "The door is next." in text
    assert "Otto" not in text


def test_nothing_is_given_twice_until_a_compaction_or_an_edit(workspace, memory):
    def given(session="s", **more):
        return memory.context(ASKED, session=session, **more).text

    workspace.write("memory/export.md", BUCKET)
    assert ["larkspur" in given(keeps_context=False), "larkspur" in given(), given()] == [True, True, ""]
    assert "larkspur" in given("another")
    memory.compact("s", chat(1, "Hello", "Hello."))
    assert ["larkspur" in given(), given()] == [True, ""]
    workspace.write("memory/export.md", BUCKET.replace("larkspur", "yarrow"))
    assert "yarrow" in given()


def test_an_answer_that_never_arrived_is_given_again(workspace, memory):
    workspace.write("memory/export.md", BUCKET)
    Held(memory._store, memory._store.author(None, "s")).miss(ASKED)
    memory.context(ASKED, session="s")
    assert "larkspur" in memory.context("nightly export job bucket", session="s").text


def test_what_the_start_or_the_conversation_holds_is_not_injected(workspace, memory):
    workspace.write("MEMORY.md", BUCKET)
    memory.flush("old", chat(9, "Why did the kiln crack?", "The kiln cracked since it cooled too fast."))
    memory.bootstrap(session="new")
    for query, word in ((ASKED, "larkspur"), ("Why did the kiln crack?", "cooled")):
        assert word in memory.context(query, min_score=0).text
        assert word not in memory.context(query, min_score=0, session="new").text
    assert "cooled" not in memory.context("Why did the kiln crack?", min_score=0, session="old").text


@pytest.mark.parametrize(
    "notice",
    [
        "<task-notification><summary>{}</summary></task-notification>",
        "<bash-input>{}</bash-input><bash-stdout>ok</bash-stdout>",
        "Read HEARTBEAT.md if it exists. {}",
        "[cron:1 nightly] {}",
    ],
)
def test_a_machines_notice_brings_no_memory(workspace, memory, notice):
    workspace.write("memory/export.md", BUCKET)
    assert memory.context(notice.format(ASKED), min_score=0).text == ""


def test_an_account_stands_in_for_the_turns_and_keeps_what_is_left(memory, monkeypatch):
    account = "Done: " + "The wall was sanded. " * 50 + "Failed: " + "Oil ran. " * 90 + "Left: the door. It sticks."
    summary = waking.summary
    monkeypatch.setattr(waking, "summary", lambda *given: replace(summary(*given), title="Shed", account=account))
    memory.flush("s", chat(5, "Paint the shed", "Painted."))
    text = memory.bootstrap().text
    assert all(words in text for words in ("Shed", "Done: The wall", "Failed: Oil", "Left: the door."))
    assert "Painted" not in text
