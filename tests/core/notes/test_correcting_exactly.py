"""A correction changes the entry that it names, and what the ledger links to it."""

import json
import random
from collections import Counter

import pytest
from mixed_notes import all_entries, mixed_notes, written_lines
from support import snippets

from memsvc import InputError
from memsvc.store.workspace.layout import is_journal

PAID = "Paid the cleaner 40 euros."


def id_for_a_caller(memory, found):
    hits = memory.search(found.entry.body, paths=[found.path], limit=200, min_score=0, passages=False).results
    return next((hit.id for hit in hits if hit.start_line == found.entry.start_line), None)


def correction_of(entry):
    if entry.snippet.startswith("|"):
        return "| kiln | Quillon |"
    return "- Family\n  - Quillon does that now" if entry.snippet.startswith("- Family") else "Quillon does that now"


@pytest.mark.parametrize("seed", range(8))
def test_any_correction_leaves_every_other_entry_as_it_is_and_still_found(memory, seed):
    rng = random.Random(seed)
    mixed_notes(memory, rng)
    corrected = 0
    for step in range(6):
        before = all_entries(memory)
        named = rng.choice([one for one in before if not (is_journal(one.path) or one.is_retired)])
        if (key := id_for_a_caller(memory, named)) is None:  # A hit stands for all the copies in its file.
            continue
        links = memory._store.ledger.history().family({named.entry.id}) - {named.entry.id}
        others = [one for one in before if one != named and (is_journal(one.path) or one.entry.id not in links)]
        wanted = Counter((one.path, written_lines(memory, one), one.is_retired) for one in others)
        text = correction_of(named.entry).replace("Quillon", f"Quillon{step}")
        result = memory.owner.correct(key, text) if step % 2 else memory.remember(text, supersedes=key)
        after = all_entries(memory)
        assert (result.status, len(after)) == ("saved", len(before))
        assert not wanted - Counter((one.path, written_lines(memory, one), one.is_retired) for one in after)
        assert f"Quillon{step}" in memory.search(f"Quillon{step}").results[0].snippet
        corrected += 1
    assert corrected >= 3
    for one in rng.sample([one for one in after if not one.is_retired], 25):
        hits = memory.search(one.entry.body, paths=[one.path], limit=200, min_score=0, passages=False).results
        assert one.entry.snippet in [hit.snippet for hit in hits]


def test_the_same_line_in_two_files_is_told_apart(workspace, memory):
    for name in ("Ines", "Otto"):
        workspace.write(f"memory/people/{name}.md", "- Drinks green tea\n")
    key = memory.search("Otto tea").results[0].id
    assert memory.why(key).path == "memory/people/Otto.md"
    with pytest.raises(InputError, match=f"{key} for memory/people/Otto.md"):
        memory.remember("Drinks espresso", supersedes=key.partition("@")[0])
    memory.remember("Otto drinks espresso", supersedes=key, durable=True)
    assert (snippets(memory.search("Ines tea"))[0], memory.search("tea", paths=["memory/people/Otto.md"]).results) == (
        "- Drinks green tea",
        [],
    )


def test_a_turn_stays_in_search_behind_its_corrected_note_and_says_so(workspace, open_memory):
    memory = open_memory()
    said = "Remember that the dock closes at 17:00. Tobias broke his leg."
    note = memory.flush("talk", [{"role": "user", "content": said}]).saved[0]
    new = memory.remember("The dock closes at 16:00.", supersedes=note.id)
    assert memory.search("when does the dock close?").results[0].id == new.id
    for _ in ("with the old words", "in a clone without them"):
        (turn,) = open_memory().search("Tobias leg").results[0].entries
        assert (turn.text, turn.replaced_by, "16:00" in turn.remark, turn.outdated) == (said, new.id, True, False)
        (workspace.root / "state/local/edits.jsonl").unlink(missing_ok=True)


@pytest.mark.parametrize("text", ["- [x] Move the shop", "[x] Move the shop", "* [X] Move the shop"])
@pytest.mark.parametrize("path", ["MEMORY.md", "memory/2026-01-05.md"])
@pytest.mark.parametrize("by_owner", [False, True])
def test_a_box_can_be_ticked_and_cleared(workspace, memory, path, text, by_owner):
    workspace.write(path, "- [ ] Move the shop\n- [ ] Paint the door\n")
    key = memory.search("move shop", passages=False).results[0].id
    for given, box, open_ones in ((text, "[x]", 1), ("[ ] Move the shop", "[ ]", 2)):
        key = (memory.owner.correct(key, given) if by_owner else memory.remember(given, supersedes=key)).id
        assert (workspace.read(path).lower()[:19], memory.todos().total) == (f"- {box} move the shop", open_ones)


def test_the_same_words_are_saved_again_on_another_day(workspace, memory):
    workspace.write("memory/2020-01-05.md", f"- {PAID}\n")
    assert [memory.remember(PAID).status for _ in range(2)] == ["saved", "duplicate"]


def test_the_losing_side_of_a_conflict_is_not_saved_again(memory):
    kept, lost = (memory.remember(f"Seats are held for {n} minutes.", durable=True) for n in (10, 30))
    memory.owner.settle(kept.id, lost.id)
    assert memory.remember("seats are held for 30 minutes").status == "rejected"
    assert memory.remember("Seats are held for 10 minutes.").status == "duplicate"


def test_lines_that_were_retired_for_their_words_alone_can_be_restored(workspace, memory):
    days = [f"memory/2026-01-0{day}.md" for day in (5, 6, 7)]
    for path in days:
        workspace.write(path, f"- {PAID} <!-- outdated: replaced by k3f9 -->\n")
    ids = [memory._store.entries_of(path, [f"- {PAID}"])[0].id for path in days]
    record = {"v": 1, "id": "r1", "time": "2026-01-08T10:00:00", "kind": "superseded", "by": "k3f9"}
    workspace.write("state/ledger.jsonl", json.dumps(record | {"entry": ids[2], "retired": ids}) + "\n")
    assert ([line.path for line in memory.restore().entries], memory.search("cleaner").results) == (days[:2], [])
    with pytest.raises(InputError, match="not listed"):
        memory.restore(apply=True, only=[days[2]])
    memory.restore(apply=True, only=[days[0]])
    assert (workspace.read(days[0]), [hit.path for hit in memory.search("cleaner").results]) == (
        f"- {PAID}\n",
        days[:1],
    )
    assert "Restored: 1" in workspace.run("restore", "--apply").stdout
    assert (memory.restore().entries, memory.why(ids[1]).state) == ([], "current")


def test_a_history_that_was_handed_out_does_not_change(memory):
    old = memory.remember(PAID, durable=True)
    history = memory._store.ledger.history()
    seen = repr(history)
    memory.remember("Paid the cleaner 50 euros.", supersedes=old.id)
    assert (repr(history), old.id in memory._store.ledger.history().successors) == (seen, True)
