"""How far a forget reaches: to the words' own clause, along the ledger's links, over a range, and into other clones."""

import json
import random
import shutil
import subprocess
from collections import Counter

import pytest
from mixed_notes import DAYS, all_entries, mixed_notes, written_lines
from support import finds

from memsvc import InputError, NotFoundError, call_tool
from memsvc.core.capture.spool import Spool
from memsvc.store.workspace.entries import id_in_file
from memsvc.store.workspace.layout import is_journal
from memsvc.text.phrases import salted_hash

LOG, OTHER_LOG = "memory/2026-01-05.md", "memory/2026-01-06.md"


def say(memory, session, *texts, project=None, **fields):
    roles = ("user", "assistant") * len(texts)
    turns = [{"role": role, "content": text} | fields for role, text in zip(roles, texts, strict=False)]
    return memory.flush(session, turns, project=project)


def turns(memory):
    return [found.entry.snippet for found in all_entries(memory) if is_journal(found.path)]


def stored(memory):
    files = (file for file in memory.workspace.rglob("*") if file.is_file() and ".git" not in file.parts)
    return "".join(file.read_bytes().decode("utf-8", "replace") for file in files)


def id_of(memory, path, number=0):
    return id_in_file([found for found in all_entries(memory) if found.path == path][number].entry.id, path)


@pytest.mark.parametrize("seed", range(6))
def test_any_forget_leaves_every_other_entry_byte_for_byte_and_still_found(memory, seed):
    rng = random.Random(seed)
    made = mixed_notes(memory, rng)
    for how in rng.sample(["text", "id", "id", "text", "session", "day"], 4):
        before = [(found, written_lines(memory, found)) for found in all_entries(memory)]
        history = memory._store.ledger.history()
        standing = [name for name in made.names if any(name.encode() in lines for _, lines in before)]
        name, day, (one, _) = rng.choice(standing), rng.choice(DAYS), rng.choice(before)
        if how == "text":
            memory.forget(text=name.upper())
            named = [found for found, lines in before if name.encode() in lines]
            text = b"\n".join(written_lines(memory, found) for found in all_entries(memory)).decode()
            assert [other for other in standing if other not in text] == [name]
        else:
            if how == "id":
                memory.forget(id=id_in_file(one.entry.id, one.path))
                named = [one]
            else:
                memory.forget(
                    **{"session": f"talk {day}"} if how == "session" else {"since": day, "until": day}, force=True
                )
                named = [f for f, _ in before if str(f.entry.day) == day and (how == "day" or is_journal(f.path))]
            ids = {found.entry.id for found in named}
            linked = history.family(ids | {key for key in history.written if ids & set(history.origins(key))}) - ids
            gone, named = named, [*named, *(found for found, _ in before if found.entry.id in linked)]
        after = Counter((found.path, written_lines(memory, found), found.entry.day) for found in all_entries(memory))
        others = [(found, lines) for found, lines in before if found not in named]
        kept = Counter((found.path, lines, found.entry.day) for found, lines in others)
        assert kept <= after, (how, kept - after)
        if how != "text":
            assert all(after[key] == kept[key] for key in ((f.path, b, f.entry.day) for f, b in before if f in gone))
        for found, _ in others:
            if not found.is_retired and (rng.random() < 0.25 or found.entry.body == one.entry.body):
                hits = memory.search(found.entry.body, paths=[found.path], limit=50, min_score=0, count_recalls=False)
                assert any(found.entry.snippet in hit.snippet for hit in hits.results), found


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("**Allergy:** nuts\n**Ex:** Dan\n**Blood:** O\n", "**Allergy:** nuts\n**Blood:** O\n"),
        ("The van is new. Dr. Dan has a key. It is red.\n", "The van is new. [forgotten] It is red.\n"),
        ("> One.\n> Dan came.\n> Two.\n", "> One.\n> Two.\n"),
        ("```\na = 1\nb = 'Dan'; c = 2\n```\n", "```\na = 1\n```\n"),
        ("| A | B |\n|--|--|\n| x. y | Dan |\n| z | w |\n", "| A | B |\n|--|--|\n| z | w |\n"),
        ("A | B\n--|--\nx | Dan\nz | w\n", "A | B\n--|--\nz | w\n"),
        ("- 我对花生过敏，我前夫叫Dan，我怕冷。\n", "- 我对花生过敏，[forgotten]，我怕冷。\n"),
        ("- I avoid nuts, my ex is Dan, and I swim\n", "- I avoid nuts, [forgotten], and I swim\n"),
        ("- Dan, my ex, lives in Ghent\n- Tea\n", "- Tea\n"),
        ("- [ ] 2026-04-09: ring Dan; buy tea\n", "- [ ] 2026-04-09: [forgotten]; buy tea\n"),
        ("- Ex: Dan, allergy: nuts, blood type: O\n", "- Ex: [forgotten], allergy: nuts, blood type: O\n"),
        ("- **Blut:** 0, **Ex:** Dan, **Größe:** 170\n", "- **Blut:** 0, [forgotten], **Größe:** 170\n"),
        ("- Friends: Al, Dan, Bo and Cy\n", "- Friends: Al, [forgotten], Bo and Cy\n"),
        ("- Amis: Dan, Zoé, Luc. Thé vert.\n", "- Amis: [forgotten], Zoé, Luc. Thé vert.\n"),
        ("- 朋友：小王、Dan、老李\n", "- 朋友：小王、[forgotten]、老李\n"),
        ("- 元カレはDanで、卵アレルギーがある。\n", "- [forgotten]、卵アレルギーがある。\n"),
        ("- User: Dan, my ex, lives in Ghent\n- Tea\n", "- Tea\n"),
        ("- Dan comes at 3 p.m. on Friday. Tea is out.\n", "- [forgotten] Tea is out.\n"),
        ("- Dan is in the U.S. Tea is out.\n", "- [forgotten] Tea is out.\n"),
        ("- Ex: Dan | Blood: O\n", "- Ex: [forgotten] | Blood: O\n"),
        ("- Dan left. Tea is out. <!-- m:a1 fact tool -->\n", "- [forgotten] Tea is out. <!-- m:a1 fact tool -->\n"),
    ],
)
def test_only_the_words_own_clause_line_or_row_goes(workspace, memory, before, after):
    workspace.write("MEMORY.md", before)
    assert memory.forget(text="dan").remaining == []
    assert workspace.read("MEMORY.md") == after


@pytest.mark.parametrize(
    ("asked", "same", "others"),
    [
        ("C++", ["c++", "Ｃ＋＋", "`C++`"], ["C", "C#", "C+"]),
        ("C", ["C", "(c)"], ["C++", "C#"]),
        ("A*", ["A*"], ["A", "*A*"]),
        ("$50", ["$50"], ["50", "€50"]),
        (".NET", [".NET"], ["net"]),
        ("O'Dan", ["O’Dan", "OʼDan’s", "**O'DAN**"], ["Dan"]),
        ("Don", ["Don's"], ["don’t"]),
        ("Zoë Straße.", ["Zoe\u0308 STRASSE", "Zoë\xa0Stra\xadße"], ["Zoe Strasse"]),
        ("이수", ["이수는", "\u110b\u1175\u1109\u116e"], ["이순"]),
    ],
)
def test_symbols_count_and_apostrophes_and_unicode_forms_do_not(workspace, memory, asked, same, others):
    workspace.write(LOG, "".join(f"- Note {word} here\n" for word in [*same, *others]))
    memory.forget(text=asked)
    assert workspace.read(LOG) == "".join(f"- Note {word} here\n" for word in others)


def test_look_alikes_are_listed_and_go_only_if_chosen(workspace, memory):
    line = "- Took 20 mg of ibuprofen.\n"
    for path in (LOG, OTHER_LOG):
        workspace.write(path, line)
    say(memory, "s", "Hello. I took 20 mg of ibuprofen.")
    wanted = id_of(memory, LOG)
    planned = memory.forget(id=wanted, dry_run=True)
    assert [place.path for place in planned.removed] == [LOG]
    assert sorted(place.path.split("/")[0] for place in planned.similar) == ["journal", "memory"]
    assert f"stays unless named in only: {OTHER_LOG}#L1" in call_tool(memory, "memory_forget", {"id": wanted})
    [turn] = (place.id for place in planned.similar if place.path != OTHER_LOG)
    done = memory.forget(id=wanted, preview=planned.preview, only=[wanted, turn])
    assert [place.path for place in done.similar] == [OTHER_LOG]
    assert (workspace.read(LOG), workspace.read(OTHER_LOG), turns(memory)) == ("", line, ["Hello. [forgotten]"])


@pytest.mark.parametrize("by", ["text", "id", "session"])
def test_what_is_said_afterwards_is_kept_and_the_old_conversation_stays_forgotten(memory, by):
    old = ("Remember that my alias is bluejay. Is it raining?", "Not at all.")
    note = say(memory, "old", *old).saved[0]
    memory.forget(**{by: {"text": "bluejay", "id": note.id, "session": "old"}[by]})
    for _ in range(2):
        say(memory, "old", *old)
        assert "bluejay" not in stored(memory)
        shutil.rmtree(memory.workspace / "journal")
    assert say(memory, "old", *old, "Remember that the bluejay nests in May.").saved
    assert say(memory, "new", old[0]).saved
    assert old[0] in turns(memory)


def test_a_forgotten_request_leaves_its_reply_to_no_other_question(memory):
    say(memory, "s", "Which port does staging use?", "8443.", "Our contact is Orla", "I will email about labels.")
    memory.forget(text="Orla")
    top = memory.search("Which port does staging use?").results[0].snippet
    assert ("8443" in top, "labels" in top, finds(memory, "labels")) == (True, False, True)


def test_a_file_whose_encoding_was_guessed_is_named_as_unchecked(workspace, memory):
    workspace.write(LOG, "- 今天和同事讨论了新的部署方案，大家都同意下周开始。\n".encode("gbk"))
    [place] = memory.forget(text="heron").remaining
    assert (place.path, "unchecked" in place.reason) == (LOG, True)


@pytest.mark.parametrize("wanted", [{"session": "a"}, {"project": "shop"}, {"until": "2026-01-05"}])
def test_a_conversation_a_project_or_days_go_with_their_notes(workspace, memory, wanted):
    said = ("Remember that the build server is called walrus.", "The walrus is noted.")
    [note] = say(memory, "a", *said, project="example.com/acme/shop", time="2026-01-05T10:00:00").saved
    memory.owner.promote(note.id)
    say(memory, "b", "Remember that the gate is painted teal.", project="yard", time="2026-01-06T10:00:00")
    planned = memory.forget(**wanted, dry_run=True)
    assert {"MEMORY.md", LOG, "journal/2026-01-05.jsonl"} <= {place.path for place in planned.removed}
    arguments = wanted | {"confirm": True, "preview": planned.preview}
    assert call_tool(memory, "memory_forget", arguments).startswith(f"Removed {len(planned.removed)}")
    say(memory, "a", *said, project="example.com/acme/shop", time="2026-01-05T10:00:07")  # under other ids
    assert "walrus" not in stored(memory)
    assert finds(memory, "teal")
    assert "teal" in workspace.read(OTHER_LOG)


def test_days_take_their_logs_with_the_headings(workspace):
    for path in (LOG, OTHER_LOG):
        workspace.write(path, "## Call with Orla\n### Her van\n- It is red.\n")
    assert "Removed: 3" in workspace.run("forget", "--since", "2026-01-06").stdout
    assert ("Orla" in workspace.read(LOG), workspace.read(OTHER_LOG)) == (True, "")


@pytest.mark.parametrize(
    "wanted",
    [
        {"session": "nobody"},
        {"project": "nowhere"},
        {"project": "shop"},
        {"session": "a", "text": "van"},
        {"since": "2026-01-06", "until": "2026-01-05"},
        {"since": "2026-01-05T12:00"},
    ],
)
def test_an_unclear_range_is_refused(memory, wanted):
    for name in "ab":
        say(memory, name, "The van is red.", project=f"{name}/shop")
    with pytest.raises((InputError, NotFoundError)):
        memory.forget(**wanted)


def git(memory, *words):
    settings = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *settings, *words], cwd=memory.workspace, check=True, capture_output=True)


@pytest.fixture
def clones(memory, open_memory, tmp_path):
    """Gives a function that makes a clone, and one that pulls from it."""

    def commit(one):
        git(one, "add", "-A")
        git(one, "commit", "--allow-empty", "-m", "Notes")

    def clone(name="other"):
        (memory.workspace / ".gitattributes").write_text("*.jsonl merge=union\n")
        git(memory, "init")
        commit(memory)
        git(memory, "clone", ".", str(tmp_path / name))
        return open_memory(root=tmp_path / name)

    def pull(other):
        commit(other)
        commit(memory)
        git(memory, "pull", "--no-rebase", "--no-edit", str(other.workspace))
        memory.status()

    return clone, pull


def test_a_pulled_forget_takes_the_same_clauses_here_and_nothing_written_since(workspace, memory, clones):
    clone, pull = clones
    other = clone()
    workspace.write(LOG, "- I write C++ at work. I take vitamin C.\n")
    say(memory, "s", "I like C++; plan C is the move.", time="2026-01-07T10:00:00")
    other.forget(text="C++")
    other.remember("The new course teaches C++.")
    (other.workspace / "USER.md").write_text("- Learns C++ again\n")
    pull(other)
    assert workspace.read(LOG) == "- [forgotten] I take vitamin C.\n"
    assert turns(memory) == ["[forgotten]; plan C is the move."]
    for one in (memory, clone("fresh")):
        assert (finds(one, "new course"), finds(one, "Learns")) == (True, True)


def test_a_pulled_forget_by_id_follows_this_clones_links_and_spares_twins(workspace, memory, clones):
    clone, pull = clones
    workspace.write(OTHER_LOG, "- Fed the cat.\n- Fed the cat.\n")
    [note] = say(memory, "s", "Remember that my alias is bluejay. Is it wet?", time="2026-01-05T10:00:00").saved
    say(memory, "t", "My alias is bluejay.", time="2026-01-05T11:00:00")
    other = clone()
    for key in (note.id, id_of(other, OTHER_LOG)):
        other.forget(id=key)
    memory.owner.promote(note.id)
    pull(other)
    assert turns(memory) == ["[forgotten] Is it wet?", "My alias is bluejay."]
    assert "bluejay" not in workspace.read("MEMORY.md") + workspace.read(LOG)
    assert workspace.read(OTHER_LOG) == "- Fed the cat.\n"


def test_a_pulled_forget_of_some_places_or_of_days_does_just_that(workspace, memory, clones):
    clone, pull = clones
    workspace.write(LOG, "- A heron came.\n- The heron left.\n")
    for day in (7, 8):
        say(memory, "s", f"A heron came on day {day}.", time=f"2026-01-0{day}T10:00:00")
    other = clone()
    other.forget(text="heron", only=[f"{LOG}:1"])
    other.forget(since="2026-01-08")
    pull(other)
    assert (workspace.read(LOG), turns(memory)) == ("- The heron left.\n", ["A heron came on day 7."])


@pytest.mark.parametrize(
    ("scope", "hashed", "left"),
    [
        ("words", ["o", "dan"], "I take vitamin C. [forgotten]"),
        ("words", ["c"], "I take vitamin C. I met O’Dan."),
        ("sentences", ["i", "take", "vitamin", "c"], "I take vitamin C. I met O’Dan."),
    ],
)
def test_a_pulled_marker_of_format_1_erases_only_what_it_is_sure_of(workspace, memory, scope, hashed, left):
    say(memory, "s", "I take vitamin C. I met O’Dan.", time="2026-01-05T10:00:00")
    record = {"v": 1, "id": "f1", "time": "2026-02-01T10:00:00+00:00", "kind": "forgotten", "scope": scope}
    marker = {"entries": [], "salt": "s", "markers": [[len(hashed), salted_hash(hashed, "s")]]}
    workspace.write("state/ledger.jsonl", json.dumps(record | marker) + "\n")
    memory.status()
    assert turns(memory) == [left]


def test_a_spooled_message_is_shown_by_its_words(memory):
    messages = [{"role": "user", "content": "The parrot is Zed."}, {"role": "assistant", "content": "Fine."}]
    Spool(memory._store).add(memory._store.author("openclaw", "chat"), None, messages, later=False)
    assert [place.text for place in memory.forget(text="Zed", dry_run=True).removed] == ["messages: The parrot is Zed."]
