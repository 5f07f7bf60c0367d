import threading

import numpy as np
import pytest
from support import FaultyEmbedder, WordEmbedder, assert_same_hits, eventually, everything, finds, settled, snippets

from memsvc.store.index import embedding

NOTES = "- The heron nests by the ferry.\n- The otter swims past the heron.\n- The badge is teal.\n"


@pytest.fixture
def faulty(monkeypatch):
    for name, seconds in {"QUERY": 0.3, "INLINE": 0.3, "STALL": 0.3, "RETRY": 0}.items():
        monkeypatch.setattr(embedding, f"_{name}_SECONDS", seconds)
    model = FaultyEmbedder()
    yield model
    model.running.set()


def test_keywords_answer_while_vectors_fill_in_newest_first(workspace, open_memory, faulty):
    for day in ("2026-03-02", "2026-03-09", "2025-12-31"):
        workspace.write(f"memory/{day}.md", "".join(f"- Heron {n} seen on {day}.\n" for n in range(50)))
    faulty.running.clear()
    memory = open_memory(faulty)
    memory.watch()
    eventually(lambda: memory.status().entries == 150)
    found = memory.search("heron")
    assert found.results
    assert any("no vector yet" in reason for reason in found.degraded)
    assert (memory.status().ready, memory.status().pending_vectors) == (False, 150)
    faulty.running.set()
    assert not settled(memory).status().degraded
    days = [text.rpartition(" ")[2] for text in faulty.documents if "Heron" in text]
    assert days == ["2026-03-09."] * 50 + ["2026-03-02."] * 50 + ["2025-12-31."] * 50


@pytest.mark.parametrize("watching", [False, True])
def test_a_model_that_raises_then_hangs_degrades_search_until_it_recovers(workspace, open_memory, faulty, watching):
    workspace.write("MEMORY.md", NOTES)
    memory = open_memory(faulty)
    memory.reindex()
    if watching:
        memory.watch()
        settled(memory)
    faulty.broken = True
    workspace.write("USER.md", "- Plays the violin.\n")
    assert "the model is down" in memory.search("violin").degraded[0]
    faulty.running.clear()
    faulty.broken = False
    found = memory.search("violin")
    assert "violin" in snippets(found)[0]
    assert found.degraded[0].startswith("keyword search only")
    faulty.running.set()
    eventually(lambda: not memory.search("violin").degraded)
    assert memory.status().pending_vectors == 0


@pytest.mark.parametrize("name", ["other", "words"], ids=["new name", "same name"])
@pytest.mark.parametrize("first_call", ["search", "reindex"])
def test_a_changed_model_of_the_same_size_gives_what_a_fresh_index_does(workspace, open_memory, name, first_call):
    workspace.write("MEMORY.md", NOTES)
    with open_memory() as old:
        old.reindex()
    memory = open_memory(WordEmbedder(name, seed=1))
    if first_call == "reindex":
        # With nothing to embed the model is not loaded, so under its old name the search below finds it out.
        assert memory.reindex().embedded == (3 if name == "other" else 0)
    mended = everything(memory, "heron ferry")
    assert memory.reindex(force=True).embedded == 3
    assert_same_hits(mended, everything(memory, "heron ferry"))


def test_a_watcher_says_so_when_another_model_took_its_vectors(workspace, open_memory):
    workspace.write("memsvc.toml", "scan_seconds = 1000")
    workspace.write("MEMORY.md", NOTES)
    memory = open_memory()
    memory.watch()
    settled(memory)
    eventually(lambda: not open_memory(WordEmbedder("other", 1)).reindex().degraded)
    found = memory.search("heron")
    assert found.degraded or memory.status().ready
    (workspace.root / "memory/folder").mkdir()
    settled(memory)


def test_two_models_do_not_drop_each_others_vectors_for_ever(workspace, open_memory):
    workspace.write("memory/a.md", "".join(f"- Heron {n}.\n" for n in range(100)))
    rival, rounds = open_memory(WordEmbedder("other", 1)), threading.Semaphore(3)

    def take_over(stage, *_):
        if stage == "Embedding" and rounds.acquire(blocking=False):
            rival.reindex()

    assert "another process is indexing with other" in open_memory().reindex(progress=take_over).degraded[0]


@pytest.mark.parametrize("value", [0, np.nan])
def test_a_vector_without_direction_is_never_a_neighbour(workspace, open_memory, value):
    class Blind(WordEmbedder):
        def vector(self, text):
            return np.full(128, value, np.float32) if "badge" in text else super().vector(text)

    workspace.write("memory/a.md", "- The heron nests by the ferry.\n")
    workspace.write("memory/b.md", "- The badge is teal.\n")
    memory = open_memory(Blind())
    for _ in range(2):
        assert [hit.path for hit in memory.search("heron").results] == ["memory/a.md"]
    assert finds(memory, "badge")
    assert memory.status().ready
