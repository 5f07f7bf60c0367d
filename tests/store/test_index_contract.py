"""What every back end must do."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from postgres import cluster, database_url  # noqa: F401
from support import WordEmbedder, Workspace, assert_same_hits, everything, finds, snippets

from memsvc.config import load_settings
from memsvc.store.index.protocol import FileRecord, FileUpdate
from memsvc.store.index.traits import traits_of
from memsvc.store.store import index_for
from memsvc.store.workspace.entries import parse_note

NOTES = {
    "MEMORY.md": "# Memory\n\n- The staging database runs on PostgreSQL.\n- 用户喜欢喝绿茶，不喝咖啡。\n",
    "memory/2026-05-01.md": "- Raised max_pool_size for the database, the staging database.\n- Fed the heron.\n",
    "memory/2026-05-02.md": "- Fed the heron.\n- 数据库迁移到上海机房。\n- It's 100% C++; see a\\b {ours} %(x)s.\n",
    "memory/long.md": " ".join(f"Sentence {number} is about the heron and its lake." for number in range(60)),
    "memory/empty.md": "",
}
QUERIES = ["staging database", "heron lake", "绿茶", "数据库在哪里", "max_pool_size", "C++"]
HOSTILE = ["'; DROP TABLE texts; --", '" OR * NEAR(', "%s %(x)s {ours} $1 \\", "a\0b", "x" * 900, "!:* & | <->"]


@pytest.fixture(params=["sqlite-vec", "pgvector"])
def backend(request):
    if request.param == "pgvector":
        request.getfixturevalue("database_url")
    return request.param


@pytest.fixture
def notes(backend, workspace):
    for path, text in NOTES.items():
        workspace.write(path, text)
    return workspace


@pytest.fixture
def index(backend, workspace):
    with closing(index_for(load_settings(workspace.root))) as index:
        yield index


def update(workspace, path, text):
    entries = parse_note(path, text, load_settings(workspace.root)).entries
    return FileUpdate(FileRecord(path, "stamp", text), entries, traits_of(entries, None))


def test_status_names_the_back_end_and_counts(backend, notes, open_memory):
    memory = open_memory()
    memory.reindex()
    status = memory.status()
    assert status.vector_backend.startswith(backend)
    assert (status.ready, status.files, status.entries, status.pending_vectors) == (True, 5, 8, 0)
    assert (notes.root / ".memsvc/index.db").exists() == (backend == "sqlite-vec")


def test_edits_and_a_rebuild_give_the_hits_of_a_fresh_sqlite_index(notes, open_memory, monkeypatch, tmp_path):
    memory = open_memory()
    for query in QUERIES:
        everything(memory, query)
    notes.write("MEMORY.md", NOTES["MEMORY.md"].replace("PostgreSQL", "MariaDB") + "- 绿茶要用八十度的水。\n")
    (notes.root / "memory/2026-05-02.md").rename(notes.root / "memory/2026-05-03.md")
    notes.write("memory/2026-05-01.md", "- Lowered max_pool_size.\n")
    edited = [everything(memory, query) for query in QUERIES]
    first_scans = [everything(open_memory(), query) for query in QUERIES]
    memory.reindex(force=True)
    rebuilt = [everything(memory, query) for query in QUERIES]

    monkeypatch.delenv("MEMSVC_INDEX_URL", raising=False)
    fresh = open_memory(root=shutil.copytree(notes.root, tmp_path / "copy", ignore=shutil.ignore_patterns(".memsvc")))
    for query, *results in zip(QUERIES, edited, first_scans, rebuilt, strict=True):
        for hits in results:
            assert_same_hits(hits, everything(fresh, query))


def test_query_text_is_never_syntax(notes, open_memory):
    memory = open_memory()
    for query in HOSTILE:
        assert "- Fed the heron." in snippets(memory.search(f"fed heron {query}", min_score=0)), query


def test_nul_characters_come_back_as_they_went_in(index, workspace):
    plain = update(workspace, "memory/a.md", "- The heron.\n")
    odd = replace(plain.entries[0], body="he\0ron", snippet="\0", heading="a\0")
    record = FileRecord("memory/a.md", "stamp", "digest", None, ("bad \0 byte",))
    index.apply([FileUpdate(record, [odd], plain.traits)], [])
    assert index.files() == {"memory/a.md": record}
    assert [text.body for text in index.pending(5)] == ["he\0ron"]
    with index.reading() as view:
        assert view.entries(view.places_of([odd.id, "\0"])) == [odd]
        assert view.entries([]) == view.places_of([]) == []


def test_zero_vectors_are_near_nothing(index, workspace):
    index.use_model("toy", np.array([1, 0], np.float32))
    index.apply([update(workspace, "memory/a.md", "- One.\n- Two.\n")], [])
    two, one = index.pending(5)
    index.store_vectors("toy", {one: np.array([[0.6, 0.8]], np.float32), two: np.empty((0, 2), np.float32)})
    assert index.pending(5) == []
    with index.reading() as view:
        ids, cosines, with_zero = view.cosines(np.array([1, 0], np.float32), np.zeros(2, np.float32))
        assert (ids.tolist(), cosines.tolist()) == ([one.id], [pytest.approx(0.6)])
        assert with_zero.tolist() == [0]
        assert view.vectors_of(np.array([two.id], np.int32))[0].tolist() == []


def test_a_rename_embeds_nothing_and_another_model_everything(notes, open_memory):
    memory = open_memory()
    everything_once = memory.reindex().embedded
    (notes.root / "memory/2026-05-02.md").unlink()
    assert not finds(memory, "C++")
    notes.write("memory/2026-05-09.md", NOTES["memory/2026-05-02.md"])
    assert memory.reindex().embedded == 0

    class Shorter(WordEmbedder):
        def vector(self, text):
            return super().vector(text)[:48]

    other = open_memory(Shorter("shorter"))
    assert other.reindex().embedded == everything_once > 0
    assert "绿茶" in everything(other, "绿茶")[0][3]


def test_workspaces_do_not_see_each_other(notes, open_memory, tmp_path):
    theirs = Workspace(tmp_path / "theirs")
    theirs.write("MEMORY.md", "# Memory\n\n- The staging database runs on PostgreSQL.\n- The vault code is zebra.\n")
    mine, other = open_memory(), open_memory(WordEmbedder("other", seed=1), theirs.root)
    before = everything(mine, "staging database vault zebra")
    assert {hit[1] for hit in everything(other, "zebra heron")} == {"MEMORY.md"}
    assert other.forget(text="runs on PostgreSQL").removed
    other.reindex(force=True)
    assert mine.reindex().embedded == 0
    assert_same_hits(everything(open_memory(), "staging database vault zebra"), before)
    assert not finds(mine, "zebra")


def test_reading_is_one_snapshot_that_keeps_other_readers_out(index, workspace):
    index.apply([update(workspace, "memory/a.md", "- The heron.\n")], [])
    entered = threading.Event()

    def read():
        with index.reading() as view:
            entered.set()
            return view.file_versions()

    with ThreadPoolExecutor(2) as threads:
        with index.reading() as view:
            version = view.version()
            later = threads.submit(read)
            threads.submit(index.apply, [], ["memory/a.md"]).result()
            assert (view.version(), len(view.postings("heron")[0])) == (version, 1)
            assert not entered.wait(0.2)
        assert later.result() == {}
