"""`forget` removes what was asked, all of it, and nothing else."""

import json
import os
import re
import select
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsvc import InputError, call_tool
from memsvc.core.notes.forgetting.pulled import apply_pulled_forgets
from memsvc.core.notes.forgetting.target import Target
from memsvc.hosts.install.installer import install

LOG = "memory/2026-01-05.md"


def stored(workspace, *tops):
    files = (file for top in tops or ["."] for file in sorted((workspace.root / top).rglob("*")) if file.is_file())
    return "".join(file.read_bytes().decode("utf-8", "replace") for file in files)


def say(memory, session, *texts, **fields):
    roles = ("user", "assistant") * len(texts)
    return memory.flush(session, [{"role": r, "content": t} | fields for r, t in zip(roles, texts, strict=False)])


def current(memory, path):
    memory.reindex()
    return {found.entry.body: found.entry for found in memory._store.reader.in_file(path) if not found.is_retired}


@pytest.mark.parametrize(
    ("before", "word", "after"),
    [
        ("For Otto:\n- Tea\n\n**Dan**\n- Cocoa\n", "Dan", "For Otto:\n- Tea\n\n[forgotten]:\n- Cocoa\n"),
        ("老王：\n- 喝茶\n\n小李：\n- 怕冷\n", "小李", "老王：\n- 喝茶\n\n[forgotten]:\n- 怕冷\n"),
        ("For Otto:\n- Tea\n\nDan left.\n\n- Cocoa\n", "Dan", "For Otto:\n- Tea\n\n[forgotten]\n\n- Cocoa\n"),
        ("Dan left.\nFor Otto:\n- Tea\n", "Dan", "For Otto:\n- Tea\n"),
        ("- Kin\n  - Mia\n  - Dan\n    is away\n  - Leo\n", "Dan", "- Kin\n  - Mia\n  - Leo\n"),
        ("- Kin\n  - Mia\n  - Dan\n    - Cocoa\n", "Dan", "- Kin\n  - Mia\n  - [forgotten]\n    - Cocoa\n"),
        ("- Kin\n  - Mia\n  - Dan\n    - Dan's dog\n", "Dan", "- Kin\n  - Mia\n"),
        ("- Dan\n  - Cocoa\n- Mia\n", "Dan", "- [forgotten]\n  - Cocoa\n- Mia\n"),
        ("- Tea\n\nDan left.\n\n- Cocoa\n", "Dan", "- Tea\n\n\n- Cocoa\n"),
    ],
)
def test_the_lines_around_keep_their_subject(workspace, memory, before, word, after):
    workspace.write("MEMORY.md", before)
    assert memory.forget(text=word).remaining == []
    assert workspace.read("MEMORY.md") == after


def test_a_retired_entry_stays_retired_when_its_heading_is_forgotten(workspace, memory):
    workspace.write(LOG, "## Zebulon\n- Pays 400 a month.\n- Sails on Fridays.\n")
    memory.remember("The fee is 450 a month.", durable=True, supersedes=current(memory, LOG)["Pays 400 a month."].id)
    memory.forget(text="Zebulon")
    assert list(current(memory, LOG)) == ["Sails on Fridays."]


def test_a_belief_that_loses_one_item_does_not_become_the_owners(workspace, memory):
    workspace.write("MEMORY.md", "- The crew\n  - Mia steers\n")
    crew = "- The crew\n  - Mia steers the ferry\n  - Zebulon cooks the meals\n"
    done = memory.remember(crew, supersedes=current(memory, "MEMORY.md")["The crew\nMia steers"].id)
    memory.forget(text="Zebulon")
    story = memory.why(done.id)
    assert (story.state, story.source, story.text) == ("current", "agent", "- The crew\n  - Mia steers the ferry")


@pytest.mark.parametrize(
    ("fact", "same", "others"),
    [
        ("User prefers dark mode", "I prefer dark mode.", ["My wife prefers dark mode.", "I do not prefer dark mode."]),
        ("Ada owns the red van", "Ada owns the red van!", ["I doubt that Ada owns the red van."]),
        ("我喜欢深色模式", "我喜欢深色模式。", ["我妻子不喜欢深色模式。", "别以为我喜欢深色模式。"]),
    ],
)
def test_forgetting_by_id_spares_other_statements(workspace, memory, fact, same, others):
    saved = memory.remember(fact)
    for number, text in enumerate([same, *others]):
        say(memory, f"talk {number}", text)
    preview = memory.forget(id=saved.id, dry_run=True)
    assert [one.path for one in memory.forget(id=saved.id).remaining] == [one.path for one in preview.remaining]
    journal = stored(workspace, "journal")
    assert [f'"{text}"' in journal for text in (same, *others)] == [True] * (1 + len(others))
    assert any(same in place.text for place in preview.similar)


def test_the_turn_that_a_note_came_from_keeps_its_other_statements(workspace, memory):
    said = "Remember that my alias is bluejay. My brother's alias is not bluejay."
    note = next(note for note in say(memory, "s", said).saved if "brother" not in note.text)
    memory.forget(id=note.id)
    assert "[forgotten] My brother's alias is not bluejay." in stored(workspace, "journal")


@pytest.mark.parametrize("depth", [1, 2, 3])
@pytest.mark.parametrize("word", ["Bluejay", "蓝松鸦", "Zoë 🐦 Lane"])
def test_words_behind_escapes_go(workspace, memory, word, depth):
    text = f"Deals:\n{word} closes"
    for _ in range(depth):
        text = json.dumps({"new": text})
    turn = {"v": 1, "id": "t1", "time": "2026-01-05T10:00:00", "kind": "tool_result", "text": f"Done. {text}"}
    workspace.write("journal/2026-01-05.jsonl", f"{json.dumps(turn)}\n")
    workspace.write("state/other.json", text)
    assert [place.path for place in memory.forget(text=word).remaining] == ["state/other.json"]
    left = json.loads(workspace.read("journal/2026-01-05.jsonl"))["text"]
    assert re.fullmatch(r"Done\. .*Deals:\\+n\[forgotten\]", left)


@given(
    st.text("aIıİßéｅ蓝松 -*😀", min_size=1, max_size=6), st.sampled_from([str, str.upper, str.title]), st.booleans()
)
def test_the_quick_test_misses_nothing(phrase, cased, is_escaped):
    target, text = Target("salt", text=phrase.strip() or "a"), f"x\n{cased(phrase)} y"
    assert target.may_be_in(json.dumps(text, ensure_ascii=is_escaped)) or not target.words.spans(text)


def test_a_conversations_name_leaves_the_ledger_and_conversations_stay_apart(workspace, memory):
    for session in ("Bluejay", "bluejay"):
        assert say(memory, session, f"Remember that the van is in bay {ord(session[0])}.").saved
    assert memory.forget(text="bluejay").remaining == []
    assert "bluejay" not in stored(workspace).lower()
    assert len(set(memory._store.journal.turns().sessions.values())) == 2


def test_skipped_and_linked_files_are_reported(workspace, open_memory, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    for name, text in (("one.md", "- Bluejay\n"), ("none.md", "- Heron\n")):
        (outside / name).write_text(text)
    workspace.write("memsvc.toml", "extra_paths = ['wiki']\nexclude = ['wiki/old.md']")
    workspace.write("wiki/old.md", "- Bluejay\n")
    workspace.write("memory/long.md", "\n" * 200_001 + "Bluejay\n")
    (workspace.root / "memory/link.md").symlink_to(outside / "one.md")
    (workspace.root / "memory/folder").symlink_to(outside)
    remaining = {place.path for place in open_memory().forget(text="bluejay").remaining}
    assert remaining == {"wiki/old.md", "memory/long.md", "memory/link.md", "memory/folder/one.md"}
    assert (outside / "one.md").read_text() == "- Bluejay\n"


@pytest.mark.parametrize("by", ["id", "text"])
@pytest.mark.parametrize("durable", [False, True])
def test_earlier_wordings_go_with_an_entry(workspace, memory, by, durable):
    [last] = say(memory, "s", "Remember that my locker code is 55x21. Is it raining in the hills today?").saved
    for code in ("77x45", "88x30"):
        last = memory.remember(f"My locker code is {code}.", source="user", supersedes=last.id, durable=durable)
    assert memory.forget(**{by: {"id": last.id, "text": "88x30"}[by]}).remaining == []
    assert not re.search("55x21|77x45|88x30", stored(workspace))
    assert "raining" in stored(workspace, "journal")


def test_a_hosts_own_memory_is_reported_only_where_memsvc_is_installed(
    workspace, memory, tmp_path_factory, monkeypatch
):
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", str(home))
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    note = home / ".claude/projects/shop/memory/MEMORY.md"
    note.parent.mkdir(parents=True)
    note.write_text("# Notes\n- The alias is bluejay.\n")
    for root, expected in ((tmp_path_factory.mktemp("other"), []), (workspace.root, [(str(note), 2)])):
        install("claude-code", str(root), check=False, use_model=False)
        assert [(place.path, place.line) for place in memory.forget(text="bluejay").remaining] == expected
    assert "bluejay" in note.read_text()


def test_a_confirmation_is_bound_to_its_preview(workspace, memory):
    workspace.write(LOG, "- A heron came.\n")
    stale = memory.forget(text="heron", dry_run=True).preview
    workspace.write(LOG, "- A heron came.\n- The heron left.\n")
    with pytest.raises(InputError, match="dry run"):
        memory.forget(text="heron", preview=stale)
    assert "Error: preview" in call_tool(memory, "memory_forget", {"text": "heron", "confirm": True, "preview": stale})
    code = re.search(r'preview="(\w+)"', call_tool(memory, "memory_forget", {"text": "heron"}))[1]
    call_tool(memory, "memory_forget", {"text": "heron", "confirm": True, "preview": code, "only": [f"{LOG}#L2"]})
    assert workspace.read(LOG) == "- A heron came.\n"


def test_only_the_chosen_places_go_and_the_word_may_still_be_said(workspace, memory):
    workspace.write(LOG, "- A heron came.\n- Birds\n  - The heron left.\n  - A heron fished.\n")
    workspace.write("MEMORY.md", "- Heron is the cat.\n")
    for wrong in ([], ["memory/other.md"]):
        with pytest.raises(InputError, match="only"):
            memory.forget(text="heron", only=wrong)
    done = memory.forget(text="heron", only=[current(memory, LOG)["A heron came."].id, f"{LOG}:4"])
    assert workspace.read(LOG) == "- Birds\n  - The heron left.\n"
    assert {place.path for place in done.remaining} == {LOG, "MEMORY.md"}
    assert say(memory, "s", "Remember that Heron eats at six.").saved


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("typed", "left"), [("\n", 2), ("7\n2\n", 1), ("y\n", 0)])
def test_on_a_terminal_the_command_asks(workspace, typed, left):
    lines = ["- A heron came.\n", "- The heron left.\n"]
    workspace.write(LOG, "".join(lines))
    ours, theirs = os.openpty()
    os.write(ours, typed.encode())
    command = [sys.executable, "-m", "memsvc", "forget", "--text", "heron", "-w", str(workspace.root)]
    done = subprocess.run(command, stdin=theirs, stdout=theirs, timeout=60, check=False)
    shown = b""
    while select.select([ours], [], [], 0)[0]:
        shown += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert b"Would remove: 2" in shown
    assert (done.returncode, workspace.read(LOG)) == (left == 2, "".join(lines[:left]))


def test_a_forget_from_another_clone_reaches_this_journal(workspace, memory, open_memory, tmp_path_factory):
    other = open_memory(root=tmp_path_factory.mktemp("clone"))
    other.forget(text="bluejay")
    say(memory, "old", "My alias is bluejay. Tea?", "I doubt my alias is bluejay.", time="2020-01-01T10:00:00Z")
    say(memory, "later", "Is my alias bluejay again?", time="2099-01-01T10:00:00Z")
    with (workspace.root / "state/ledger.jsonl").open("a") as ledger:
        ledger.write((other.workspace / "state/ledger.jsonl").read_text())
    apply_pulled_forgets(memory._store)
    journal = stored(workspace, "journal")
    assert "My alias is bluejay" not in journal
    assert [text in journal for text in ("[forgotten] Tea?", "bluejay again", "I doubt")] == [True, True, False]


def test_a_turn_of_which_nothing_is_left_is_forgotten(workspace, memory):
    say(memory, "s", "Was it a bluejay? It sang well.", "Hello there.")
    turn = memory.search("bluejay").results[0].entries[0].id
    assert memory.forget(id=turn).remaining == []
    assert memory.why(turn).state == "forgotten"
    assert '"text":"[forgotten]"' in stored(workspace, "journal")
    assert "Hello there." in stored(workspace, "journal")
    assert memory.conversations().items[0].exchanges == 0
    assert not any("[forgotten]" in hit.snippet for hit in memory.search("forgotten", min_score=0).results)
