"""The one queue: its order, its budget, and what happens when a job fails."""

import json
import shutil
import threading

import pytest
from provider_mock import ProviderMock
from support import eventually

from memsvc import ModelError, NotFoundError

BELIEFS = "- Backups go to Oslo.\n\n## Mail\n- Invoices go out by post.\n- Invoices go out by email only.\n"
BEES = "I keep bees on the roof."


def lines_of(prompt):
    return [json.loads(line) for line in prompt.split("\n") if line.startswith(('{"pair"', '{"id"', '{"turn"'))]


def reply_to(prompt):
    lines = lines_of(prompt)
    if "lockpick" in str([line for line in lines if "id" not in line]).lower():
        return "I would rather not."
    if "New turns:" in prompt:
        return json.dumps({"notes": [{"text": lines[-1]["text"], "type": "fact", "turns": [lines[-1]["turn"]]}]})
    if "pair" in lines[0]:
        return json.dumps({line["pair"]: "changed" if "old" in line else "conflict" for line in lines})
    if "passage" in lines[0]:
        return json.dumps({"beliefs": [{"id": line["id"], "text": line["recalled"]} for line in lines]})
    notes = [note["id"] for note in lines[0]["notes"]]
    return json.dumps({"changes": [{"beliefs": [lines[0]["id"]], "notes": notes, "text": "Backups go to Tromsø."}]})


def defer(memory, *turns, session=None):
    memory.flush(session or turns[0], [{"role": "user", "content": text} for text in turns], defer=True)


def answer_all(memory):
    """As a host's model does. Gives the names of the jobs."""
    jobs = []
    while (asked := memory.note_prompt()).id:
        jobs.append(asked.job)
        try:
            memory.save_notes(asked.id, reply_to(asked.prompt))
        except ModelError:
            jobs[-1] += " failed"
    return jobs


def give_every_job_work(workspace, memory):
    workspace.write("MEMORY.md", BELIEFS)
    workspace.write("memory/2026-01-05.md", "- We bill in EUR.\n")
    workspace.write("memory/2099-01-05.md", "- Moved the backups to Tromsø.\n")
    for _ in range(3):
        memory.search("bill EUR")
    workspace.write("MEMORY.md", BELIEFS.replace("Oslo", "Bergen"))
    assert memory.dream(apply=True, defer=True).promoted == []
    defer(memory, BEES)


@pytest.mark.parametrize("by", ["a caller", "take", "a server"])
def test_every_job_is_done_whoever_asks_the_model(workspace, open_memory, by):
    memory = open_memory(llm=None if by == "a caller" else reply_to)
    give_every_job_work(workspace, memory)
    if by == "a caller":
        assert answer_all(memory) == ["notes", "edits", "conflicts", "promotion", "proposals"]
    elif by == "take":
        assert memory.status().waiting_jobs == {"notes": 1, "edits": 1, "conflicts": 1, "promotion": 1, "proposals": 3}
        assert memory.take_notes().degraded == []
    else:
        memory.watch()
        eventually(lambda: not memory.status().waiting_jobs)
    assert [edit.verdict for edit in memory._store.trace.edits()] == ["changed"]
    assert [concern.kind for concern in memory.check().concerns] == ["conflict"]
    assert "We bill in EUR." in workspace.read("MEMORY.md")
    assert [item.text for item in memory.review().items] == ["Backups go to Tromsø."]
    status = memory.status()
    assert (status.waiting_jobs, status.calls_today, status.warnings) == ({}, 5, [])
    assert status.tokens_today > 1000


def test_the_state_holds_no_words_stays_out_of_git_and_outlives_the_cache(workspace, open_memory):
    give_every_job_work(workspace, memory := open_memory())
    defer(memory, "A lockpick opens it.")
    answer_all(memory)
    stored = {file.name: file.read_text() for file in workspace.root.glob("state/local/*")}
    kept = stored["jobs.jsonl"] + stored["verdicts.jsonl"]
    assert stored[".gitignore"].endswith("\n*\n")
    assert [word for word in ("lockpick", "rather", "bees", "Invoices", "EUR", "Bergen") if word in kept] == []
    memory.close()
    shutil.rmtree(workspace.root / ".memsvc")
    assert answer_all(open_memory()) == []


@pytest.mark.parametrize("damage", ["", "[]", '{"v": 1, "id": "all", "attempts": {"a": 5}}', "\0\xff"])
def test_damaged_state_loses_no_work(workspace, memory, damage):
    defer(memory, BEES)
    for name in ("jobs", "verdicts"):
        workspace.write(f"state/local/{name}.jsonl", damage)
    assert answer_all(memory) == ["notes"]


def test_no_read_asks_the_model_or_waits_for_it(workspace, open_memory):
    is_asked, may_answer, callers = threading.Event(), threading.Event(), set()

    def slow(prompt):
        callers.add(threading.current_thread())
        is_asked.set()
        assert may_answer.wait(60)
        return reply_to(prompt)

    workspace.write("MEMORY.md", BELIEFS)
    memory = open_memory(llm=slow)
    memory.watch()
    assert is_asked.wait(60)
    checked = memory.check()
    for read in (memory.review, memory.dream, memory.status, memory.bootstrap):
        read()
    # Nor does another workspace wait.
    (other := workspace.root.parent / "other").mkdir()
    assert open_memory(root=other, llm=reply_to).flush("s", [{"role": "user", "content": BEES}]).saved
    may_answer.set()
    assert (checked.concerns, len(checked.degraded), threading.current_thread() in callers) == ([], 1, False)
    eventually(lambda: memory.check().concerns)


def test_unreadable_conversations_hold_up_no_other(open_memory):
    memory = open_memory(llm=reply_to)
    for text in (*(f"Lockpick number {number}." for number in range(5)), BEES):
        defer(memory, text)
    assert [note.text for note in memory.take_notes().saved] == [BEES]
    assert memory.status().failing_jobs == {"notes": 5}


def test_what_keeps_failing_is_set_aside_and_reported_and_its_conversation_goes_on(memory):
    defer(memory, first := "A lockpick opens it.")
    assert answer_all(memory) == ["notes failed"] * 3
    status = memory.status()
    assert (status.waiting_jobs, status.failing_jobs, status.set_aside_jobs) == ({}, {}, {"notes": 1})
    assert "set aside" in status.warnings[0].reason
    defer(memory, first, BEES)
    assert answer_all(memory) == ["notes", "notes failed"]
    defer(memory, "I play the oboe.")
    assert answer_all(memory) == ["notes"]
    memory.take_notes()
    assert (memory.status().set_aside_jobs, memory.status().warnings) == ({}, [])


def test_what_an_outage_set_aside_is_done_once_the_model_is_back(memory):
    defer(memory, BEES)
    while (asked := memory.note_prompt()).id:
        memory.save_notes(asked.id, "Not logged in", failed=True)
    defer(memory, "I play the oboe.")
    assert answer_all(memory) == ["notes", "notes"]
    assert (memory.status().waiting_turns, memory.status().warnings) == (0, [])


def test_a_model_that_is_down_is_not_asked_about_everything(open_memory):
    def down(prompt):
        raise OSError("no network")

    memory = open_memory(llm=down)
    for number in range(8):
        defer(memory, f"I have {number} hives.")
    assert "no network" in memory.take_notes().degraded[0]
    assert memory.status().calls_today == 3


def test_one_bad_pair_takes_no_other_of_its_batch_with_it(workspace, memory):
    things = ["lockpick", *(f"tool{number}" for number in range(9))]
    workspace.write("MEMORY.md", text := "".join(f"## {thing}\n- The {thing} is in shed A.\n" for thing in things))
    memory.search("shed")
    workspace.write("MEMORY.md", text.replace("shed A", "shed B"))
    answer_all(memory)
    assert [edit.old.body for edit in memory._store.trace.unjudged()] == ["The lockpick is in shed A."]


def test_a_verdict_on_lines_that_have_changed_is_refused(workspace, memory):
    workspace.write("MEMORY.md", BELIEFS)
    asked = memory.note_prompt()
    workspace.write("MEMORY.md", BELIEFS.replace("email", "pigeon"))
    with pytest.raises(NotFoundError):
        memory.save_notes(asked.id, reply_to(asked.prompt))


def test_the_other_jobs_leave_the_notes_a_share_of_the_days_calls(workspace, open_memory, monkeypatch):
    monkeypatch.setenv("MEMSVC_LLM_DAILY_CALLS", "4")
    give_every_job_work(workspace, memory := open_memory())
    with pytest.raises(ModelError, match="llm_daily_calls"):
        answer_all(memory)
    defer(memory, "I play the oboe.")
    assert (memory.note_prompt().job, memory.status().failing_jobs) == ("notes", {})


@pytest.mark.parametrize(("general", "asked"), [("large", ["small", "large"]), (None, ["small"])])
def test_flush_model_takes_only_the_notes(workspace, open_memory, monkeypatch, general, asked):
    workspace.write("MEMORY.md", BELIEFS)
    with ProviderMock("openai", "key") as mock:
        reply = {"message": {"content": '{"notes": [], "1": "neither"}'}, "finish_reason": "stop"}
        mock.outage = 200, {"choices": [reply]}, {}
        for name, value in {
            "LLM_ENDPOINT": mock.url,
            "LLM_API_KEY": "key",
            "FLUSH_MODEL": "small",
            "LLM_MODEL": general,
        }.items():
            if value:
                monkeypatch.setenv(f"MEMSVC_{name}", value)
        defer(memory := open_memory(), BEES)
        assert memory.take_notes().degraded == []
        mock.shutdown()
    assert [body["model"] for _, body in mock.requests] == asked
