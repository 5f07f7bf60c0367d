import random
import shutil

import pytest
from support import WordEmbedder, assert_same_hits, everything, finds, settled

from memsvc.config import load_settings
from memsvc.store.index.sqlite.index import SqliteIndex

WORDS = ["heron", "otter", "maple", "kettle", "badge", "ferry", "quartz", "violin", "pepper", "tunnel", "网关", "部署"]


def test_an_edit_embeds_only_the_entries_that_changed(workspace, open_memory):
    workspace.write("MEMORY.md", "- The heron nests here.\n- The badge is red.\n- The ferry is late.\n")
    model = WordEmbedder()
    memory = open_memory(model)
    assert memory.reindex().embedded == 3
    model.documents.clear()
    workspace.write("MEMORY.md", "\n\n- The heron nests here.\n- The badge is teal.\n- The ferry is late.\n")
    result = memory.reindex()
    assert (result.changed, result.embedded) == (["MEMORY.md"], 1)
    assert all("red" in text or "teal" in text for text in model.documents)  # The edit itself is judged too.


def test_a_rename_embeds_nothing(workspace, memory):
    file = workspace.write("memory/2026-03-01.md", "".join(f"- Heron number {n}.\n" for n in range(150)))
    memory.reindex()
    (workspace.root / "memory/archive").mkdir()
    file.rename(workspace.root / "memory/archive/2026-03-01.md")
    result = memory.reindex()
    assert (result.added, result.removed) == (["memory/archive/2026-03-01.md"], ["memory/2026-03-01.md"])
    assert result.embedded == 0


def test_a_file_that_goes_and_comes_back_embeds_nothing(workspace, memory):
    file = workspace.write("memory/birds.md", "- The heron nests here.\n")
    memory.reindex()
    file.unlink()
    assert not finds(memory, "heron")
    workspace.write("memory/birds.md", "- The heron nests here.\n")
    assert memory.reindex().embedded == 0


def test_changes_made_while_stopped_are_found_at_the_next_start(workspace, open_memory):
    workspace.write("memory/a.md", "- The heron nests here.\n")
    gone = workspace.write("memory/b.md", "- The otter swims.\n")
    with open_memory() as first:
        first.reindex()
    workspace.write("memory/a.md", "- The kettle is new.\n")
    workspace.write("memory/c.md", "- The ferry is late.\n")
    gone.unlink()
    memory = open_memory()
    assert memory.status().stale == ["memory/a.md", "memory/b.md", "memory/c.md"]
    memory.watch()
    settled(memory)
    assert [finds(memory, word) for word in ("heron", "otter", "kettle", "ferry")] == [False, False, True, True]


def test_a_partial_pass_leaves_other_files_alone(workspace, memory):
    workspace.write("memory/a.md", "- The heron nests here.\n")
    workspace.write("memory/b.md", "- The otter swims.\n")
    memory.reindex()
    workspace.write("memory/a.md", "- The kettle is new.\n")
    index = SqliteIndex(load_settings(workspace.root).cache_dir / "index.db")
    assert memory._store.indexer.files.some(["memory/a.md"]).changed == ["memory/a.md"]
    assert sorted(index.files()) == ["memory/a.md", "memory/b.md"]
    with index.reading() as view:  # Not by a search, which would first put a dropped file back.
        assert [len(view.postings(word)[0]) for word in ("heron", "otter")] == [0, 1]
    index.close()


def test_many_edits_give_the_same_results_as_a_rebuild(workspace, memory, open_memory, tmp_path):
    chance = random.Random(7)
    lines = [f"- {' '.join(chance.choices(WORDS, k=chance.randint(2, 9)))}\n" for _ in range(60)]
    for step in range(60):
        file = workspace.write(f"memory/2026-03-0{chance.randint(1, 6)}.md", "".join(chance.choices(lines, k=6)))
        if step % 7 == 0:
            file.unlink()
        memory.search(chance.choice(WORDS))
    shutil.copytree(workspace.root / "memory", tmp_path / "copy/memory")
    rebuilt = open_memory(root=tmp_path / "copy")
    for query in ("heron otter", "部署 kettle", "violin"):
        assert_same_hits(everything(memory, query), everything(rebuilt, query))


def test_notes_embedded_one_by_one_rank_as_those_embedded_together(workspace, real_memory):
    notes = [
        "The vet is on Thursday.",
        "The committee went over the budget for the new office building once more, and again nothing was settled.",
        "Biscuit needs her rabies shot.",
        "周五部署网关到东京。",
        "Dentist at noon.",
    ]
    for number, note in enumerate(notes):
        workspace.write(f"memory/{number}.md", note)
        assert real_memory.reindex().embedded == 1
    queries = ("animal doctor appointment", "office budget", "网关部署")
    one_by_one = [everything(real_memory, query) for query in queries]
    assert real_memory.reindex(force=True).embedded == len(notes)
    for query, hits in zip(queries, one_by_one, strict=True):
        assert_same_hits(hits, everything(real_memory, query))


def test_the_first_search_of_a_process_agrees_with_later_ones(workspace, memory):
    """The first runs in sqlite-vec, and later ones on a copy in memory."""
    chance = random.Random(3)
    workspace.write("memory/a.md", "".join(f"- {' '.join(chance.choices(WORDS, k=n % 9 + 2))}\n" for n in range(80)))
    assert_same_hits(everything(memory, "heron ferry"), everything(memory, "heron ferry"))


@pytest.mark.slow
def test_the_index_does_not_grow_with_rewrites_or_abandoned_rebuilds(workspace, open_memory, tmp_path):
    def size(root):
        return sum(file.stat().st_size for file in (root / ".memsvc").iterdir())

    def abort(*_):
        raise KeyboardInterrupt

    with open_memory() as memory:
        for number in range(500):
            workspace.write("memory/a.md", f"- The heron count is {number}.\n")
            memory.search("heron", count_recalls=False)
        for _ in range(3):
            with pytest.raises(KeyboardInterrupt):
                memory.reindex(force=True, progress=abort)
    shutil.copytree(workspace.root / "memory", tmp_path / "copy/memory")
    for root in (workspace.root, tmp_path / "copy"):
        with open_memory(root=root) as memory:
            memory.watch()
            settled(memory)
    assert {file.name for file in (workspace.root / ".memsvc").iterdir()} <= {".gitignore", "index.db", "index.lock"}
    assert size(workspace.root) <= 2 * size(tmp_path / "copy")
