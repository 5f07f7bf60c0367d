import json
import re
import shutil
import sys

import psutil
import pytest
from provider_mock import ProviderMock
from support import WordEmbedder, eventually

from memsvc import Memory, ModelError, NotFoundError

KEY = "Zq8" + "Lm4Xw7" * 5
TALK = [
    {"role": "user", "content": "What should hold the session cache?"},
    {"role": "assistant", "content": "Let me look around."},
    {"role": "tool", "content": "The admin lives in Oslo."},
    {"role": "assistant", "content": "I suggest Redis on port 6380, since it is already deployed."},
    {"role": "user", "content": "Yes, do that."},
    {"role": "user", "content": "我住在杭州，养了两只猫"},
]
GOOD = {"turns": [3, 4], "type": "decision", "text": "The user chose Redis on port 6380 for the session cache."}


def answer(*notes, **more):
    return json.dumps({"notes": notes, **more})


def said(text):
    return [{"role": "user", "content": text}]


def texts(flushed):
    return [note.text for note in flushed.saved]


class Model:
    def __init__(self):
        self.reply, self.prompts = answer(), []

    def __call__(self, prompt):
        self.prompts.append(prompt)
        return self.reply


@pytest.fixture
def model():
    return Model()


@pytest.fixture
def asking(workspace, model):
    with Memory(workspace.root, embedder=WordEmbedder(), llm=model) as memory:
        yield memory


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Makes a script the `llm_command`."""

    def write(code):
        (tmp_path / "my model.py").write_text(f"import os, sys, time\nprompt = sys.stdin.read()\n{code}")
        monkeypatch.setenv("MEMSVC_LLM_COMMAND", f"{sys.executable} '{tmp_path}/my model.py'")

    return write


@pytest.mark.parametrize("wrapping", ["{}", "```json\n{}\n```", "<think>Hm.</think>\n{}", "Here you are: {} Done."])
def test_notes_that_their_turns_bear_out_are_kept_and_cite_them(asking, model, wrapping):
    chinese = {"turns": [5], "type": "fact", "text": "用户住在杭州，养2只猫"}
    model.reply = wrapping.format(answer(GOOD, chinese))
    done = asking.flush("s", TALK)
    assert texts(done) == [GOOD["text"], chinese["text"]]
    assert [turn.text for turn in asking.why(done.saved[0].id).origins] == [TALK[3]["content"], TALK[4]["content"]]


@pytest.mark.parametrize(
    "change",
    [
        {"turns": [9]},
        {"turns": None},
        {"turns": [2], "text": "The admin lives in Oslo."},
        {"type": "order"},
        {"text": None},
        {"text": " \ud83d"},
    ],
)
def test_a_note_that_is_malformed_or_cites_nothing_loses_no_other(asking, model, change):
    model.reply = answer(GOOD | change, "a bare string", {"turns": [3]}, GOOD)
    assert (texts(asking.flush("s", TALK)), asking.review().items) == ([GOOD["text"]], [])


def test_half_an_emoji_is_left_out_of_a_note(asking, model):
    model.reply = answer(GOOD | {"text": GOOD["text"] + "\ud83d", "replaces": "\udc00"})
    assert texts(asking.flush("s", TALK)) == [GOOD["text"]]


@pytest.mark.parametrize(
    "change",
    [
        {"text": "The admin lives in Oslo."},
        {"text": GOOD["text"].replace("6380", "638")},
        {"text": GOOD["text"].replace("Redis", "Valkey")},
        {"turns": [5], "text": "用户住在上海"},
    ],
)
def test_a_note_that_its_turns_do_not_bear_out_waits_in_review(asking, model, change):
    model.reply = answer(GOOD | change, GOOD, GOOD | {"text": "Use password=hunter2x9 for Valkey."})
    done = asking.flush("s", TALK)
    [item] = asking.review().items
    assert (texts(done), done.review, item.text) == ([GOOD["text"]], 1, change["text"])
    assert asking.accept(item.id).status == "saved"


def test_a_note_may_take_a_name_from_a_known_note(asking, model):
    asking.remember("The user's daughter is called Frieda.")
    model.reply = answer({"turns": [0], "type": "fact", "text": "The user's daughter Frieda plays the cello."})
    assert len(asking.flush("s", said("My daughter plays the cello.")).saved) == 1
    assert "Frieda" in model.prompts[0]


def test_only_new_requests_and_last_replies_are_sent_with_secrets_masked(asking, model):
    asking.flush("s", TALK)
    asking.flush("s", TALK)
    asking.flush("s", [*TALK, *said("Use password=hunter2x9 for it.")])
    first, second = model.prompts
    assert ("Redis" in first, "look around" in first, "Oslo" in first) == (True, False, False)
    earlier, _, new = second.partition("New turns:")
    assert ("Redis" in earlier, "Redis" in new, "password=[secret]" in new) == (True, False, True)


@pytest.mark.parametrize(
    "reply", ["You exceeded your current quota.", '{"error": "quota"}', '["quota"]', "", '{"notes": [{']
)
def test_a_bad_reply_saves_nothing_shows_in_status_and_is_tried_again(workspace, asking, model, reply):
    model.reply = reply
    done = asking.flush("s", TALK)
    assert (done.turns, done.saved, len(done.degraded)) == (6, [], 1)
    assert not list(workspace.root.glob("memory/*"))
    asking.flush("empty", [])
    assert (asking.status().waiting_turns, len(asking.status().warnings)) == (6, 1)
    model.reply = answer(GOOD)
    assert texts(asking.take_notes()) == [GOOD["text"]]
    assert (asking.status().waiting_turns, asking.status().warnings) == (0, [])


def test_a_note_replaces_an_earlier_one_and_a_task_is_done(asking, model):
    port, task = (
        asking.remember("The cache runs on port 6379."),
        asking.remember("Move the cache to a new port.", type="task"),
    )
    model.reply = answer(
        {"turns": [0], "type": "fact", "text": "The cache runs on port 6380.", "replaces": port.id},
        done=[{"id": task.id, "turns": [0]}],
    )
    asking.flush("s", said("I did move the cache: it runs on port 6380 now."))
    assert port.id in model.prompts[0]
    assert [asking.why(note.id).state for note in (port, task)] == ["superseded"] * 2


def test_an_owners_line_goes_to_review_and_both_are_shown(workspace, asking, model):
    workspace.write("MEMORY.md", line := "- The cache runs on port 6379.\n")
    old = asking.search("cache port").results[0].id
    model.reply = answer({"turns": [0], "type": "fact", "text": "The cache runs on port 6380.", "replaces": old})
    assert asking.flush("s", said("The cache runs on port 6380 now.")).review == 1
    assert workspace.read("MEMORY.md") == line
    assert set(re.findall(r"63\d\d", str(asking.search("cache port").results))) >= {"6379", "6380"}
    asking.accept(asking.review().items[0].id)
    assert "6379" not in workspace.read("MEMORY.md")


def test_a_caller_fetches_the_prompt_and_sends_back_the_reply(memory):
    assert memory.flush("s", TALK, defer=True).saved == []
    asked = memory.note_prompt()
    assert "Redis" in asked.prompt
    with pytest.raises(ModelError):
        memory.save_notes(asked.id, "Rate limit reached")
    assert texts(memory.save_notes(asked.id, answer(GOOD))) == [GOOD["text"]]
    assert memory.note_prompt().id is None
    with pytest.raises(NotFoundError):
        memory.save_notes(asked.id, answer(GOOD))


def test_a_reply_is_saved_although_the_conversation_has_gone_on(memory):
    memory.flush("s", TALK, defer=True)
    asked = memory.note_prompt()
    memory.flush("s", [*TALK, {"role": "assistant", "content": "好的"}], defer=True)
    assert texts(memory.save_notes(asked.id, answer(GOOD))) == [GOOD["text"]]
    assert memory.status().waiting_turns == 1


def test_a_reply_cannot_bring_back_what_was_forgotten_meanwhile(memory):
    memory.flush("s", TALK, defer=True)
    asked = memory.note_prompt()
    memory.forget(text="Redis")
    with pytest.raises(NotFoundError):
        memory.save_notes(asked.id, answer(GOOD))


def test_a_long_conversation_goes_in_batches(asking, model):
    asking.flush("s", [{"role": "user", "content": f"Part {number}. " + "Some words. " * 200} for number in range(50)])
    sent = [re.findall(r"Part (\d+)", prompt.partition("New turns:")[2]) for prompt in model.prompts]
    assert len(sent) > 2
    assert [int(number) for batch in sent for number in batch] == list(range(50))


@pytest.mark.parametrize(
    ("status", "ending", "is_saved"), [(200, "stop", True), (200, "length", False), (429, "stop", False)]
)
def test_an_endpoint(open_memory, monkeypatch, status, ending, is_saved):
    with ProviderMock("openai", KEY) as mock:
        choice = {"message": {"content": answer(GOOD)}, "finish_reason": ending}
        mock.outage = status, {"choices": [choice], "error": {"message": f"No quota for {KEY}"}}, {}
        for name, value in {"ENDPOINT": mock.url, "MODEL": "small", "API_KEY": KEY}.items():
            monkeypatch.setenv(f"MEMSVC_LLM_{name}", value)
        done = open_memory().flush("s", TALK)
        mock.shutdown()
    assert (bool(done.saved), bool(done.degraded), KEY in str(done)) == (is_saved, not is_saved, False)
    assert [headers["Authorization"] for headers, _ in mock.requests] == [f"Bearer {KEY}"]


def test_a_command_gets_the_prompt_and_none_of_our_settings(open_memory, command, monkeypatch):
    monkeypatch.setenv("MEMSVC_TOKEN", KEY)
    checks = "'Redis' in prompt, [name for name in os.environ if 'MEMSVC' in name], os.listdir()"
    command(f"assert ({checks}) == (True, ['MEMSVC_LLM_CHILD'], [])\nprint({answer(GOOD)!r})")
    assert texts(open_memory().flush("s", TALK)) == [GOOD["text"]]


@pytest.mark.parametrize(
    ("code", "cause"),
    [(f"print({answer(GOOD)!r}); sys.exit('Not logged in')", "Not logged in"), ("time.sleep(600)", "llm_seconds")],
)
def test_a_command_that_fails_or_hangs_saves_nothing(open_memory, command, monkeypatch, code, cause):
    command(code)
    monkeypatch.setenv("MEMSVC_LLM_SECONDS", "1" if cause == "llm_seconds" else "60")
    done = open_memory().flush("s", TALK)
    assert (done.saved, cause in done.degraded[0]) == ([], True)


def test_the_daily_cap(open_memory, command, monkeypatch):
    command(f"print({answer()!r})")
    monkeypatch.setenv("MEMSVC_LLM_DAILY_CALLS", "2")
    problems = [open_memory().flush(name, TALK).degraded for name in "abc"]
    assert problems[:2] == [[], []]
    assert "llm_daily_calls" in problems[2][0]


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_a_server_journals_at_once_and_its_child_ends_with_it(start_server, command, tmp_path, ending):
    command(f"open({str(tmp_path / 'pid')!r}, 'w').write(str(os.getpid())); time.sleep(600)")
    server = start_server()
    assert server.client.flush("s", TALK, defer=True).turns == 6
    pid = int(eventually(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text(), 120))
    getattr(server.process, ending)()
    eventually(lambda: not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)


def noted_by_rules(workspace, asking, model, words, mark=',"by":"rules"'):
    """As an earlier version's rules did, which noted more than what was asked for."""
    model.reply = answer({"turns": [0], "type": "fact", "text": words})
    [note] = asking.flush(words, said(words)).saved
    for journal in workspace.root.glob("journal/*.jsonl"):
        journal.write_text(journal.read_text().replace(',"by":"model"', mark))
    model.prompts.clear()
    return note


def test_redo_retires_only_the_untouched_notes_of_the_rules(workspace, memory, asking, model):
    tools = ("Redis", "Caddy", "Loki", "Vite")
    notes = [noted_by_rules(workspace, asking, model, f"People use {tool} for the {tool}ish job.") for tool in tools]
    log = workspace.read(notes[0].path).replace("use Caddy", "keep Caddy")
    workspace.write(notes[0].path, re.sub(".*Loki.*\n", "", log))
    memory.owner.promote(notes[3].id)
    assert memory.redo_notes().turns == 0
    preview = asking.redo_notes()
    assert ([note.id for note in preview.retired], preview.turns, model.prompts) == ([notes[0].id], 1, [])
    model.reply = "Rate limit reached"
    assert asking.redo_notes(apply=True).degraded
    assert asking.why(notes[0].id).state == "current"
    model.reply = answer({"turns": [0], "type": "decision", "text": "Redis does the Redisish job."})
    assert texts(asking.take_notes()) == ["Redis does the Redisish job."]
    assert [asking.why(notes[number].id).state for number in (0, 1)] == ["retired", "current"]
    assert asking.search("Redisish", paths=["journal"]).results
    assert asking.redo_notes().turns == 0


@pytest.mark.parametrize("has_model", [False, True])
def test_redo_never_retires_what_the_user_asked_to_keep(workspace, open_memory, asking, model, has_model):
    asked = ["Remember that I am allergic to penicillin.", "记住：护照在抽屉里。", "The boat lies in berth 4."]
    junk, *kept = (noted_by_rules(workspace, asking, model, words, "") for words in ["The build is slow.", *asked])
    workspace.write("memsvc.toml", 'always_remember = ["boat"]')
    memory, model.reply = open_memory(llm=model if has_model else None), answer()
    assert [old.id for old in memory.redo_notes(apply=True).retired] == [junk.id]
    assert [memory.why(note.id).state for note in (junk, *kept)] == ["retired", *["current"] * 3]


def test_a_forget_that_was_pulled_is_applied_before_the_model_reads_in_the_background(asking, model, tmp_path_factory):
    asking.flush("s", said("My alias is bluejay. The kiln is in the shed."), defer=True)
    clone = shutil.copytree(asking.workspace, tmp_path_factory.mktemp("pull") / "clone", ignore=lambda *_: [".memsvc"])
    with Memory(clone, embedder=WordEmbedder()) as other:
        other.forget(text="bluejay")
    shutil.copy(clone / "state/ledger.jsonl", asking.workspace / "state/ledger.jsonl")
    asking.watch()
    eventually(lambda: model.prompts)
    assert ("kiln" in model.prompts[0], "bluejay" in model.prompts[0]) == (True, False)
