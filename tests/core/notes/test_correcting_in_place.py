import tempfile
from pathlib import Path

import pytest
from fuzzing import examples
from hypothesis import given
from hypothesis import strategies as st
from support import WordEmbedder

from memsvc import InputError, Memory
from memsvc.store.workspace.annotations import without_annotations

LOG = "memory/2026-06-02.md"
FAMILY = "- Family\n  - Mia is allergic to peanuts\n  - Leo plays the cello\n"
TABLE = "| Person | Day | Gift |\n|---|---|---|\n| Mia | 4 May | kite |\n| Leo | 9 June | drum |\n"
SHAPES = [
    ("1. Stop the kiln\n2. Wait ten minutes\n3. Open it\n", "ten", "Wait twenty minutes", ("ten", "twenty")),
    ("* [x] Order the blue glaze\n", "blue", "- Order the green glaze", ("blue", "green")),
    ("The van is parked in bay 4.\n", "van", "The van is parked in bay 7.", ("4", "7")),
    ("> The gate code is kept upstairs.\n", "gate", "The gate code is kept downstairs.", ("up", "down")),
    ("- 2026-04-09: moved the images to Leeds\n", "Leeds", "moved the images to York", ("Leeds", "York")),
    ("- **Editor:** Vim since college\n", "Vim", "Helix since college", ("Vim", "Helix")),
    (FAMILY, "cello", "Leo plays the viola", ("cello", "viola")),
    (FAMILY, "cello", FAMILY.replace("Mia", "Ida"), ("Mia", "Ida")),
    (TABLE, "Mia", "| Mia | 5 May | kite |", ("4 May", "5 May")),
    (TABLE, "Leo", "His gift is a flute", ("drum", "His gift is a flute")),
    ("```sh\nkiln --heat 900\nkiln --wait\n```\n", "heat", "kiln --heat 950\nkiln --wait", ("900", "950")),
    ("```sh\nkiln --heat 900\n```\n", "heat", "```\nkiln --heat 950\n```", ("900", "950")),
    ("For Otto:\n- Likes coffee\n", "For Otto", "For Otto Berg", ("Otto", "Otto Berg")),
]


def entries(memory, path):
    memory.reindex()
    return [found.entry for found in memory._store.reader.in_file(path) if not found.is_retired]


def id_of(memory, path, word):
    return next(entry.id for entry in entries(memory, path) if word in entry.snippet)


def shown(text):
    return "".join(f"{without_annotations(line)}\n" for line in text.splitlines())


@pytest.mark.parametrize("path", ["MEMORY.md", LOG])
@pytest.mark.parametrize(("block", "word", "text", "change"), SHAPES, ids=range(len(SHAPES)))
def test_a_correction_keeps_its_place_and_shape(workspace, memory, path, block, word, text, change):
    workspace.write(path, f"## Studio\n\n{block}\n## Other\n\n- The roof leaks.\n")
    old = id_of(memory, path, word)
    done = memory.remember(text, source="user", supersedes=old)
    assert (done.status, done.path) == ("saved", path)
    assert shown(workspace.read(path)) == f"## Studio\n\n{block.replace(*change)}\n## Other\n\n- The roof leaks.\n"
    assert (memory.why(done.id).state, memory.why(old).state) == ("current", "superseded")
    assert change[0] in memory.why(old).text


@pytest.mark.parametrize(
    ("block", "word", "text"),
    [(FAMILY, "cello", "Nobody likes soup"), (TABLE, "Mia", "| Mia | 5 May |"), (TABLE, "Mia", "It is in autumn")],
)
def test_an_unclear_correction_is_refused_with_the_way_out(workspace, memory, block, word, text):
    workspace.write(LOG, block)
    with pytest.raises(InputError, match="give"):
        memory.remember(text, supersedes=id_of(memory, LOG, word))
    assert workspace.read(LOG) == block


def test_a_correction_keeps_its_subject_and_day_though_another_subject_has_its_words(workspace, memory):
    workspace.write(LOG, "## Northwind\n- They pay 400 a month.\n")
    workspace.write("memory/2026-06-09.md", "## Gull Island\n- They pay 450 a month.\n")
    done = memory.remember("They pay 450 a month.", supersedes=id_of(memory, LOG, "400"))
    first = memory.search("what does Northwind pay").results[0]
    assert (first.id, first.date, first.heading) == (done.id, "2026-06-02", "Northwind")
    assert [hit.id for hit in memory.search("pay", until="2026-06-02", min_score=0).results] == [done.id]


def test_an_old_line_that_is_still_shown_points_to_the_new_one(workspace, memory):
    said = "Remember that I live in Berlin. Could you list museums, parks, bakeries and cinemas worth visiting nearby?"
    [note] = memory.flush("s", [{"role": "user", "content": said}]).saved
    belief = memory.owner.promote(note.id)
    new = memory.remember("User: I live in Lisbon.", source="user", supersedes=belief.id)
    assert f"outdated: replaced by {new.id}" in memory.get(note.path).text
    assert [entry.replaced_by for entry in memory.search("Berlin museums").results[0].entries] == [new.id]


@pytest.mark.parametrize("path", ["MEMORY.md", LOG])
def test_the_owners_correction_stays_the_owners(workspace, memory, path):
    workspace.write(path, "- The studio opens at nine.\n")
    done = memory.owner.correct(id_of(memory, path, "nine"), "The studio opens at ten.")
    assert [(hit.id, hit.source) for hit in memory.search("studio opens").results] == [(done.id, "owner")]


BLOCKS = [
    "## Topic {0}",
    "### Part {0}",
    "- The {0} holds {1}",
    "- The {0} holds {1} <!-- m:{0} fact user -->",
    "1. First sand {0}\n2. Then paint {1}",
    "- Group {0}\n  - Inner {1} stays\n    - Deep {2} rests\n  - Last {3} goes",
    "| Thing | Place |\n|---|---|\n| {0} | shed |\n| {1} | attic |",
    "For {0}:\n- Likes {1}\n- Avoids {2}",
    "**{0}**\n- Owns {1}",
    "A plain line on {0}.",
    "```\nrun {0}\n```",
    "Two lines on {0}\nand then {1}.",
    "| Tool | Shelf |\n|---|---|\n| {0} | top |",
    "- 2026-04-09: met {0} <!-- m:{1} fact tool -->\n  - Brought {2}",
]


@examples(80)
@given(st.lists(st.sampled_from(BLOCKS), min_size=2, max_size=7), st.sampled_from(["MEMORY.md", LOG]), st.data())
def test_after_a_correction_or_a_forget_every_other_entry_is_as_it_was(blocks, path, data):
    names = iter(f"zu{first}{second}ko" for first in "bdfgklm" for second in "aeiou")
    text = data.draw(st.sampled_from(["\n\n", "\n"])).join(
        block.format(*(next(names) for _ in range(4))) for block in [*blocks, BLOCKS[2]]
    )
    with tempfile.TemporaryDirectory() as folder, Memory(folder, embedder=WordEmbedder()) as memory:
        Path(folder, "memory").mkdir()
        Path(folder, path).write_text(f"{text}\n")
        before = entries(memory, path)
        old = data.draw(st.sampled_from(before))
        word = data.draw(st.sampled_from([word.strip("*:.") for word in old.snippet.split() if "zu" in word]))
        action = data.draw(st.sampled_from(["correct", "forget by id", "forget by text"]))
        if action == "correct":
            line = next(line for line in old.snippet.split("\n") if word in line).replace(word, "xanthe")
            whole = old.snippet.replace(word, "xanthe") if "\n" in old.snippet else f"{line}"
            try:
                done = memory.remember(whole if "**" not in whole else "Owner xanthe", source="user", supersedes=old.id)
                assert done.status == "saved" or "heading" in done.reason
            except InputError:  # Without blank lines one entry may hold several shapes, which one line cannot replace.
                assert "\n\n" not in text
                assert Path(folder, path).read_text() == f"{text}\n"
                return
        else:
            memory.forget(**({"id": old.id} if action == "forget by id" else {"text": word}))
            assert word not in Path(folder, path).read_text()
        after = {entry.snippet: entry for entry in entries(memory, path)}
    for other in before:
        if other is not old:
            now = after[other.snippet]
            assert (now.source, now.day) == (other.source, other.day)
            # What stood under the entry has a new subject, which must not be some other entry's.
            is_under_it = word in other.context or old.body in other.context
            assert now.context == other.context or is_under_it
            assert not is_under_it or now.context not in {one.context for one in before} - {other.context}
