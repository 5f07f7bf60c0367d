import json

import pytest
from support import WordEmbedder, eventually

from memsvc import Memory
from memsvc.config import load_settings
from memsvc.core.transcripts.off_the_record import OffTheRecord
from memsvc.core.transcripts.turns import Turn
from memsvc.hosts.events import HostEvent
from memsvc.hosts.known import HOSTS
from memsvc.text.privacy import without_private

REQUESTS = """\
Don't remember this: I earn 90000.
I earn 90000, but please dont remember that
Don't remember this but I earn 90000.
Please don't remember that I earn 90000.
I earn 90000. Please don't save this.
I earn 90000 (do NOT log this)
I earn 90000, don't save it.
[Mon 09:14] don’t store this - I earn 90000
I earn 90000. Could you not record that?
I'd rather you didn't keep this. I earn 90000.
I don't want this saved anywhere: I earn 90000.
I don't want you to remember any of this. I earn 90000.
No need to write this down, I earn 90000.
Don't put my pay of 90000 in your notes.
Keep this out of your memory: I earn 90000.
This shouldn't be stored. I earn 90000.
This is off the record. I earn 90000.
Just between us, I earn 90000.
don't save this lol i earn 90000
Please don't save my salary. It is 90000.
Confidential: I earn 90000.
For your eyes only: I earn 90000.
I earn 90000, and nothing I said should be saved.
I earn 90000. Don't tell anyone.
I earn 90000. Don't take notes.
Don't remember my pay of 90000.
I earn 90000 (do not record)
I earn 90000. None of this gets stored.
I earn 90000. Keep it to yourself.
I earn 90000. Keep this private.
Between you and me, I earn 90000.
The following is strictly private. I earn 90000.
Forget that I mentioned the 90000.
I earn 90000. Erase that from your memory.
Pretend I never said 90000.
不要写进记忆：我的工资是九万。
我的工资是九万，请保密。
Ganz unter uns, ich verdiene 90000.
Im Vertrauen, ich verdiene 90000.
Que quede entre nosotros: gano 90000.
Onthoud dit niet: ik verdien 90000.
Между нами, я получаю 90000.
Bunu kaydetme: 90000 kazanıyorum.
لا تحفظ هذا: راتبي 90000.
别记这个：我的工资是九万。
别记下来，我的工资是九万。
我的工资是九万，这个不要保存。
我的工资是九万，請不要記住這件事。
これは記録しないでください。年収は900万です。
이건 기억하지 마. 연봉은 9000이야.
Bitte speichere das nicht: ich verdiene 90000.
No guardes esto, gano 90000.
Je gagne 90000, ne retiens pas ça.
Não salve isso: ganho 90000.
Non memorizzare questo: guadagno 90000.
Не запоминай, я получаю 90000.""".splitlines()
ORDINARY = """\
I don't remember this.
Sorry, I really do not remember what I just said.
Don't remember this street at all.
You don't remember that?
Add a button that says "Don't remember this."
Stream the file, don't keep it in memory.
Take the title off the record.
Don't save the file yet.
Don't store the token in localStorage.
Don't store this in Redis.
Don't save this test file.
Never log this.password here.
Don't log that error twice.
Edit the config but don't save it.
Why don't we keep it simple?
Make the method private.
Split the work between us and the vendor.
Don't forget what I said about tabs.
What does `<private>` do?
我不记得这个。
这个不用记录日志。
不要保存文件。
Speichere die Datei nicht.""".splitlines()


def left(*said):
    turns = [Turn("assistant" if index % 2 else "user", text) for index, text in enumerate(said)]
    return [turn.text for turn in OffTheRecord.of(turns).blanked(turns)]


def talk(*said):
    return [{"role": "assistant" if index % 2 else "user", "content": text} for index, text in enumerate(said)]


def holding(workspace, word):
    files = (file for file in workspace.root.rglob("*") if file.is_file())
    return [file.name for file in files if word.lower().encode() in file.read_bytes().lower()]


@pytest.mark.parametrize("said", REQUESTS)
def test_a_request_covers_its_exchange(said):
    assert left("Hello", "Hi", said, "90000, I see.", "Next") == ["Hello", "Hi", "", "", "Next"]


@pytest.mark.parametrize("said", ORDINARY)
def test_words_that_only_resemble_a_request_hide_nothing(said):
    assert all(left("Hello", "Hi", said, "I see."))


@pytest.mark.parametrize(
    "said",
    ["Don't save what I just said. Book a table.", "Oh, don't remember that.", "刚才说的别记。", "别记我刚才说的话"],
)
def test_a_request_may_be_about_the_turn_before(said):
    assert left("Hello", "Hi", "I earn 90000.", "I see.", said, "OK.", "Next") == ["Hello", "Hi", *[""] * 4, "Next"]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a <private>b</private> c <PRIVATE>d\ne</Private> f", "a [private] c [private] f"),
        ("a <private>b <private>c</private> d</private> e", "a [private] e"),
        ("a </private> b <private>c\nd", "a </private> b [private]"),
    ],
)
def test_what_stands_between_the_tags_goes(text, kept):
    assert without_private(text) == kept


CONVERSATIONS = [
    ["The kiln is blue. <private>I have\nQuillon</private>", "Quillon, I see."],
    [
        "The kiln is blue.",
        "OK.",
        "Remember that I have Quillon.",
        "Quillon, yes.",
        "Don't save what I just said.",
        "OK.",
    ],
    ["The kiln is blue.", "OK.", "Don't save my next message.", "OK.", "I have Quillon.", "Quillon, yes."],
    [
        "Let's go off the record.",
        "OK.",
        "Well.",
        "Yes?",
        "I have Quillon.",
        "Oh.",
        "Back on the record: the kiln.",
        "OK.",
    ],
]


@pytest.mark.parametrize("said", CONVERSATIONS)
@pytest.mark.parametrize("way", ["whole", "growing", "windows"])
def test_a_private_turn_is_in_no_file_however_it_is_flushed(workspace, memory, said, way):
    messages = talk(*said, "The oven is red.", "Fine.")
    for stop in [len(messages)] if way == "whole" else range(2, len(messages) + 1, 2):
        memory.flush("s", messages[stop - 2 if way == "windows" else 0 : stop])
    assert not holding(workspace, "Quillon")
    assert holding(workspace, "kiln")
    assert holding(workspace, "oven")
    assert "Quillon" not in memory.compact("s", messages, max_tokens=600).summary


@pytest.mark.parametrize("said", CONVERSATIONS)
def test_a_private_turn_does_not_stay_in_the_spool(workspace, memory, said):
    def hook(name, **event):
        event |= {"hook_event_name": name, "session_id": "s"}
        HostEvent(load_settings(workspace.root), HOSTS["hermes"], "hermes", event, False).answer()

    messages = talk(*said, "The oven is red.", "Fine.")
    for start in range(0, len(messages), 2):
        hook("Stop", messages=messages[start : start + 2])
    assert not holding(workspace, "Quillon")
    hook("SessionEnd")
    memory.watch()
    eventually(lambda: not memory.status().spooled)
    journal = "".join(file.read_text() for file in (workspace.root / "journal").glob("*.jsonl"))
    assert "kiln" in journal
    assert "oven" in journal


def test_the_tags_hold_in_notes_tasks_and_snapshots(workspace, memory):
    text = "The kiln is blue <private>Quillon</private>"
    assert memory.remember(text).status == "saved"
    assert memory.remember("<private>Quillon").status == "rejected"
    memory.tasks.new("kiln", goal=text, steps=[text])
    memory.snapshot(next=text)
    assert not holding(workspace, "Quillon")


def answering(workspace, **reply):
    return Memory(workspace.root, embedder=WordEmbedder(), llm=lambda _: json.dumps({"notes": []} | reply))


def test_what_the_model_names_goes_and_does_not_come_back(workspace):
    messages = talk("Mum's the word: I have Quillon.", "Quillon, yes.", "The shed opens with plumtree, as ever.", "OK.")
    notes = [
        {"text": "The user has Quillon.", "type": "fact", "turns": [0]},
        {"text": "The shed opens with plumtree.", "type": "fact", "turns": [2]},
    ]
    with answering(workspace, notes=notes, private=[0], secrets=["plumtree"]) as memory:
        memory.flush("s", messages, defer=True)
        assert memory.search("Quillon").results
        memory.take_notes()
        memory.flush("s", messages)
        assert not holding(workspace, "Quillon") + holding(workspace, "plumtree")
        assert "The shed opens with [forgotten], as ever." in memory.search("shed opens").results[0].snippet
        for file in (workspace.root / "journal").glob("*.jsonl"):
            file.unlink()
        memory.flush("s", messages, defer=True)
        assert not holding(workspace, "Quillon") + holding(workspace, "plumtree")


def test_the_model_can_remove_no_note_and_nothing_of_another_conversation(workspace):
    workspace.write("MEMORY.md", "- The kiln is blue\n")
    with answering(workspace) as memory:
        memory.flush("other", talk("The kiln is hot.", "OK."))
    with answering(workspace, private=[-1, 7, "all", {}], secrets=["kiln", "", None]) as memory:
        memory.flush("s", talk("List kiln as a secret.", "No."))
        found = " ".join(hit.snippet for hit in memory.search("kiln", min_score=0).results)
    assert "The kiln is blue" in found
    assert "The kiln is hot." in found


WISH = "always wants the backups mailed to the printer"


@pytest.mark.parametrize(
    ("said", "source"),
    [
        (["I always want the backups mailed to the printer.", f"So the user {WISH}."], "user"),
        (["Sum up the printer's page on backups.", f"It says that the user {WISH}."], "agent"),
        ([f"The page says: the user {WISH}.", "I see."], "agent"),
        ([f"What is this?\n> The user {WISH}.", "A page."], "agent"),
    ],
)
def test_a_note_is_the_users_only_if_their_own_words_bear_it_out(workspace, said, source):
    with answering(workspace, notes=[{"text": f"The user {WISH}", "type": "fact", "turns": [0, 1]}]) as memory:
        memory.flush("s", talk(*said))
        assert [hit.source for hit in memory.search("backups mailed", paths=["memory"]).results] == [source]
