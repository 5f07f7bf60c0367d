"""Search keys: who is asked for them and when, and when they go."""

import json
import os
import shutil
import subprocess
import time
from datetime import date

import pytest
from postgres import cluster, database_url, sql  # noqa: F401

from memsvc import ModelError, call_tool
from memsvc.core.memory import importer_of

NOTES = "## Bees\n- The hive stands on the roof.\n- Ottilie has the smoker.\n\n## Car\n- The tyres are due in May.\n"
HIVE, SMOKER, TYRES = "The hive stands on the roof.", "Ottilie has the smoker.", "The tyres are due in May."
CHAT = [{"role": "user", "content": "I keep geese in the barn."}, {"role": "assistant", "content": "Ask Quirin."}]


def passages(prompt):
    return [json.loads(line) for line in prompt.split("\n") if line.startswith('{"passage"')]


class Model:
    """No question holds a word of its passage."""

    def __init__(self):
        self.calls, self.notes, self.meanwhile = [], {"notes": []}, bool

    def __call__(self, prompt):
        if "New turns:" in prompt:
            return json.dumps(self.notes)
        self.calls.append([line["text"] for line in passages(prompt)])
        self.meanwhile()
        return json.dumps({line["passage"]: ["value", f"Zugzwang {len(line['text'])}?"] for line in passages(prompt)})

    @property
    def read(self):
        return " ".join(text for call in self.calls for text in call)


@pytest.fixture
def model():
    return Model()


@pytest.fixture
def keyed(workspace, open_memory, model):
    workspace.write("MEMORY.md", NOTES)
    return open_memory(llm=model)


def with_keys(memory, own=True):
    memory._store.sync()
    with memory._store.reader.reading() as now:
        has = (now.table.key_slot >= 0) & (now.table.has_own_keys == own)
        return {entry.body for entry in now.entries(has.nonzero()[0])}


def questions(memory):
    return [question for record in memory._store.state["keys"].all().values() for question in record["questions"]]


def let_it_rest(workspace):
    for file in [*workspace.root.rglob("*.md"), *workspace.root.glob("journal/*.jsonl")]:
        os.utime(file, (time.time() - 3600,) * 2)


def test_what_was_there_waits_for_consent_and_new_text_for_a_quiet_file(workspace, keyed, model):
    let_it_rest(workspace)
    keyed.take_notes()
    assert (keyed.note_prompt().id, keyed.status().without_keys, keyed.status().waiting_jobs) == (None, 2, {})
    workspace.write("MEMORY.md", f"{NOTES}\n## Boat\n- The mast is new.\n")
    workspace.write("memory/2020-01-01.md", "- An old log was copied in.\n")
    keyed.take_notes()
    assert model.calls == []
    let_it_rest(workspace)
    keyed.take_notes()
    assert model.calls == [["- The mast is new."]]
    cost = keyed.write_keys()
    assert (cost.passages, cost.calls, cost.applied, len(model.calls)) == (3, 1, False, 1)
    assert 30 < cost.tokens < 100
    assert keyed.write_keys(apply=True).left == 0
    assert (keyed.status().with_keys, keyed.status().without_keys, len(model.calls)) == (4, 0, 2)


def test_the_command_spends_nothing_without_a_yes(workspace):
    workspace.write("MEMORY.md", NOTES)
    for options in ((), ("--yes", "--dry-run")):
        assert "Passages without keys: 2. They need about 1 calls" in workspace.run("notes", "keys", *options).stdout
    assert "No job waits" in workspace.run("notes", "prompt").stdout
    assert "The other 2 wait" in workspace.run("notes", "keys", "--yes").stdout
    assert TYRES in workspace.run("notes", "prompt").stdout


def test_recalled_and_new_passages_go_first_and_a_reply_outlives_a_new_order(workspace, memory):
    for day, text in enumerate((HIVE, SMOKER, TYRES, TYRES), 1):
        workspace.write(f"memory/2026-01-0{day}.md", f"- {text}\n")
    memory.search("hive roof")
    memory.write_keys(apply=True)
    asked = memory.note_prompt()
    assert [line["text"][2:] for line in passages(asked.prompt)] == [HIVE, TYRES, SMOKER]
    for _ in range(3):
        memory.search("Ottilie smoker")
    with pytest.raises(ModelError, match="passed over 2 of 3"):
        memory.save_notes(asked.id, '{"3": ["value", "Who has it?"]}')
    assert with_keys(memory) == {SMOKER}


def test_keys_leave_half_of_the_daily_calls(workspace, open_memory, monkeypatch):
    monkeypatch.setenv("MEMSVC_LLM_DAILY_CALLS", "4")
    workspace.write("MEMORY.md", NOTES)
    (memory := open_memory()).write_keys(apply=True)
    assert [memory.note_prompt().job for _ in range(2)] == ["keys", "keys"]
    with pytest.raises(ModelError, match="used up"):
        memory.note_prompt()
    memory.flush("one", CHAT, defer=True)
    assert memory.note_prompt().job == "notes"


def test_secrets_and_unwanted_topics_are_not_sent_and_extra_paths_need_consent(workspace, open_memory, model):
    workspace.write("memsvc.toml", 'never_remember = ["tyres"]\nextra_paths = ["vault"]')
    (memory := open_memory(llm=model)).take_notes()
    workspace.write("vault/boat.md", "- The mast is new.\n")
    workspace.write("MEMORY.md", f"{NOTES}\n## Router\n- password: hunter2Xq9z\n")
    let_it_rest(workspace)
    memory.take_notes()
    assert [word in model.read for word in ("hive", "mast", "tyres", "hunter2")] == [True, False, False, False]
    assert memory.write_keys(apply=True).left == 0
    assert ("mast" in model.read, "tyres" in model.read) == (True, False)


def test_a_flush_gets_its_keys_in_the_same_call(open_memory, model):
    note = {"text": "The user keeps geese in the barn.", "type": "fact", "turns": [0], "keys": ["lasting", "Birds?"]}
    model.notes = {"notes": [note], "exchanges": {"0": ["event", "Who knows poultry?"], "1": ["event", "No."]}}
    (memory := open_memory(llm=model)).flush("one", CHAT)
    assert with_keys(memory) == {note["text"], CHAT[0]["content"]}
    assert sorted(questions(memory)) == ["Birds?", "Who knows poultry?"]
    assert (memory.write_keys(apply=True).passages, memory.status().calls_today) == (0, 1)


def test_a_reply_that_names_a_secret_gives_no_keys(open_memory, model):
    model.notes = {"notes": [], "secrets": ["Quirin"], "exchanges": {"0": ["event", "Who is Quirin?"]}}
    (memory := open_memory(llm=model)).flush("one", CHAT)
    assert questions(memory) == []


def test_an_exchange_goes_only_to_its_own_hosts_model(open_memory):
    memory, models = open_memory(), {"claude-code": Model(), "codex": Model()}
    for host in (*models, "gemini"):
        memory.flush(host, [{"role": "user", "content": f"Hello from {host}."}], host=host)
    memory._llm._of_hosts = models
    assert memory.write_keys(apply=True).passages == 2
    assert {host: model.calls for host, model in models.items()} == {
        host: [[f"user: Hello from {host}."]] for host in models
    }


def test_a_host_that_fetches_prompts_gets_only_its_own_exchanges(memory):
    memory.flush("one", CHAT, host="codex")
    memory.write_keys(apply=True)
    assert memory.note_prompt(host="openclaw").id is None
    assert "geese" in memory.note_prompt(host="codex").prompt


def test_imported_exchanges_wait_until_a_model_may_read_them(open_memory, model, tmp_path):
    from memsvc.core.transcripts.sources import find_sources

    file = tmp_path / "chat.json"
    file.write_text(json.dumps([turn | {"time": "2026-01-01T10:00:00Z"} for turn in CHAT]))
    importer = importer_of(memory := open_memory(llm=model))
    result = importer.journal(
        find_sources(file, memory.workspace), None, lambda *_: None, first=date.min, last=date.max, dry_run=False
    )
    assert (result.turns, memory.write_keys(apply=True).passages) == (2, 0)
    importer.take_notes(result, False, lambda *_: None)
    assert memory.write_keys(apply=True).passages == 0
    memory.redo_notes(apply=True)
    assert memory.write_keys(apply=True).passages == 1


@pytest.mark.parametrize("back_end", ["sqlite", "postgres"])
@pytest.mark.parametrize("how", ["id", "text", "an edited line", "a reply", "a session"])
def test_nothing_of_forgotten_keys_stays(request, workspace, open_memory, model, how, back_end):
    url = back_end == "postgres" and request.getfixturevalue("database_url")
    memory, is_note = open_memory(llm=model), how in ("id", "text", "an edited line")
    workspace.write("MEMORY.md", NOTES.partition("\n\n")[0]) if is_note else memory.flush("one", CHAT)
    memory.write_keys(apply=True)
    memory.remember(TYRES, keys=["When do the wheels need changing?"])
    memory.reindex()

    def stored():
        files = b"".join(file.read_bytes() for file in workspace.root.rglob("*") if file.is_file())
        return (str(files) + str(url and sql(url, "SELECT * FROM memsvc_index.texts"))).lower()

    assert "zugzwang" in stored()
    if how == "an edited line":
        workspace.write("MEMORY.md", workspace.read("MEMORY.md").replace("smoker", "veil"))
    if how == "id":
        aim = {"id": memory.search("Ottilie", passages=False).results[0].id}
    else:
        aim = {"session": "one"} if how == "a session" else {"text": "Ottilie" if is_note else "Quirin"}
    assert "zugzwang" not in repr(memory.forget(**aim, dry_run=True)).lower()
    memory.forget(**aim)
    assert "zugzwang" not in stored()
    assert with_keys(memory) == {TYRES}


def test_what_is_forgotten_during_the_call_gets_no_keys(keyed, model):
    model.meanwhile = lambda: len(model.calls) == 1 and keyed.forget(text="tyres")
    keyed.write_keys(apply=True)
    assert (len(questions(keyed)), with_keys(keyed)) == (1, {HIVE, SMOKER})


@pytest.mark.parametrize("back_end", ["sqlite", "postgres"])
def test_keys_outlive_a_move_and_a_rebuild_and_are_never_shown(request, workspace, open_memory, model, back_end):
    back_end == "postgres" and request.getfixturevalue("database_url")
    file = workspace.write("memory/home.md", NOTES)
    (memory := open_memory(llm=model)).write_keys(apply=True)
    shutil.move(file, file.with_name("moved.md"))
    memory.reindex(force=True)
    assert (with_keys(memory), len(model.calls)) == ({HIVE, SMOKER, TYRES}, 1)
    assert (memory.status().files, memory.status().entries) == (1, 3)
    hit = memory.search("tyres", explain=True).results[0]
    shown = hit, memory.search("zugzwang").results, memory.why(hit.id), memory.get(hit.path), memory.bootstrap()
    shown += memory.owner.activity(), memory.check(), memory.projects()
    shown += (memory.forget(text="zugzwang", dry_run=True),)
    assert "zugzwang " not in repr(shown).lower()
    subprocess.run(["git", "init", "-q"], cwd=workspace.root, check=True)
    assert subprocess.run(["git", "grep", "-qi", "--untracked", "zugzwang"], cwd=workspace.root).returncode == 1


def test_old_keys_are_borrowed_and_then_tidied_away(workspace, keyed):
    def next_day():
        keyed._store.state["schedule"].drop(["keys"])
        keyed.take_notes()

    keyed.write_keys(apply=True)
    time.sleep(0.05)  # The clock of files is coarse.
    workspace.write("MEMORY.md", NOTES.partition("\n\n")[0] + "\n- The honey is dark.\n")
    next_day()
    assert (with_keys(keyed, own=False), len(questions(keyed))) == ({HIVE, SMOKER}, 2)
    let_it_rest(workspace)
    next_day()
    assert (len(with_keys(keyed)), len(questions(keyed))) == (3, 2)
    with keyed._store.state["keys"].changing() as records:
        next(record for record in records.values() if "gone" in record)["gone"] = "2020-01-01"
    next_day()
    assert (len(with_keys(keyed)), len(questions(keyed))) == (3, 1)


@pytest.mark.parametrize("reply", ["No.", "[]", '{"1": "x", "2": []}', '{"1": ["value", 5], "9": ["noise"]}'])
def test_a_bad_reply_loses_nothing(workspace, open_memory, keyed, reply):
    assert open_memory(llm=lambda _: reply).write_keys(apply=True).degraded
    assert questions(keyed) == []
    keyed.take_notes()
    assert (with_keys(keyed), keyed.status().warnings) == ({HIVE, SMOKER, TYRES}, [])


def test_untrusted_text_shares_no_call_and_brings_no_keys(keyed, model):
    assert keyed.remember("The shop opens at nine.", source="external", keys=["Anything?"]).status == "saved"
    keyed.write_keys(apply=True)
    assert [["shop" in text for text in call] for call in model.calls] == [[False, False], [True]]
    assert "Anything?" not in questions(keyed)


def test_remember_keeps_few_and_short_keys_and_a_repeat_cannot_change_them(memory):
    memory.remember(TYRES, keys=[" ".join(f"word{n}{m}" for n in range(100)) for m in range(9)])
    kept = questions(memory)
    assert (len(kept), max(map(len, kept)) < 200, with_keys(memory)) == (3, True, {TYRES})
    memory.remember(TYRES, keys=["Other?"], project="other")
    assert questions(memory) == kept
    call_tool(memory, "memory_remember", {"text": HIVE, "keys": ["Where are the bees?"]})
    assert "Where are the bees?" in questions(memory)
