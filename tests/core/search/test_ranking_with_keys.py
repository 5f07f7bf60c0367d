"""What search keys do to the ranking."""

import pytest
from support import snippets

from memsvc.store.workspace.keys import key_record

NOW = "2026-06-01"


def give_keys(memory, words, kind, *questions):
    store = memory._store
    store.sync()
    with store.reader.reading() as now:
        entries = [entry for entry in now.entries(range(len(now.table))) if words in entry.body]
    for entry in entries:
        store.state["keys"].add(key_record([entry], questions, kind))


def test_a_key_finds_its_note_in_other_words_and_is_not_shown(workspace, real_memory):
    lines = ["Bled the radiators and reset valve V3.", "The house was warm in May.", "Cold brew needs 12 hours."]
    workspace.write("memory/2026-03-02.md", "".join(f"- {line}\n" for line in lines))
    query = "how did we fix the house being cold?"
    assert "V3" not in "".join(snippets(real_memory.search(query, now=NOW))[:1])
    give_keys(real_memory, "May", "event", "What was the weather like in spring?")
    give_keys(real_memory, "brew", "lasting", "How long does the coffee steep?")
    give_keys(real_memory, "V3", "event", "What did we do to fix it when the house stayed chilly?")
    found = real_memory.search(query, now=NOW)
    assert ("V3" in found.results[0].snippet, "chilly" in str(found)) == (True, False)


@pytest.mark.parametrize("keyed", ["Atlas", "Birch"])
def test_a_note_with_keys_does_not_bury_one_without(workspace, real_memory, keyed):
    workspace.write("MEMORY.md", "- The Atlas service runs on port 81.\n- The Birch service runs on port 92.\n")
    give_keys(real_memory, keyed, "value", f"Which port does {keyed} listen on?")
    for name in ("Atlas", "Birch"):
        assert name in snippets(real_memory.search(f"which port does {name} listen on?"))[0]


def test_the_present_value_comes_first(workspace, real_memory):
    workspace.write("memory/2026-01-05.md", "- The cleaner comes on Mondays.\n")
    workspace.write("memory/2026-05-25.md", "- Moved the cleaning to Thursdays.\n")
    give_keys(real_memory, "clean", "value", "Which day does the cleaner come?")
    assert "Thursdays" in snippets(real_memory.search("which day does the cleaner come?", now=NOW))[0]


@pytest.mark.parametrize("path", ["MEMORY.md", "memory/2026-03-02.md"])
@pytest.mark.parametrize("heading", ["", "## House\n"])
def test_a_corrected_line_keeps_its_predecessors_keys(workspace, memory, path, heading):
    workspace.write(path, f"{heading}- Valve V3 is set to 4.\n")
    give_keys(memory, "V3", "value", "How warm is the attic radiator?")
    memory.remember("Valve V3 is set to 5.", supersedes=memory.search("V3").results[0].id)
    assert "set to 5" in snippets(memory.search("attic radiator", min_score=0))[0]
    assert memory.search("attic radiator", min_score=0, explain=True).results[0].explain["keyed_coverage"] > 0
