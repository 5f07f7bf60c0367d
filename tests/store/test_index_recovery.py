import os
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import apsw
import pytest
from folders import HELPERS
from support import WordEmbedder, assert_same_hits, eventually, everything, finds, settled

from memsvc import StorageError
from memsvc.store.index.protocol import IndexDamagedError
from memsvc.store.index.sqlite.database import SqliteFile


def delete_folder(file):
    # Renamed first, since a watching process may make files in it at any moment.
    shutil.rmtree(file.parent.rename(file.parent.with_name("gone")))


def overwrite_from(offset):
    def overwrite(file):
        # In another process: closing the file in this one would release SQLite's locks.
        code = "import sys, random; f = open(sys.argv[1], 'r+b'); n = f.seek(0, 2); f.seek(int(sys.argv[2]));"
        code += "f.write(random.Random(1).randbytes(n - f.tell())); f.close()"
        subprocess.run([sys.executable, "-S", "-c", code, file, str(offset)], check=True)

    return overwrite


DAMAGE = {
    "folder deleted": delete_folder,
    "file deleted": Path.unlink,
    "garbage": overwrite_from(0),
    "garbage after the schema": overwrite_from(8192),
    "cut short": lambda file: os.truncate(file, 20_000),
    "emptied": lambda file: os.truncate(file, 0),
}


@pytest.fixture
def expected(workspace, open_memory):
    for day in range(1, 9):
        lines = (f"- Heron {'ferry ' * (n % 4)}number {day * 100 + n}.\n" for n in range(12))
        workspace.write(f"memory/2026-03-0{day}.md", "".join(lines))
    with open_memory() as memory:
        memory.reindex()
        return everything(memory, "heron ferry 305")


@pytest.mark.parametrize("damage", DAMAGE)
def test_an_index_damaged_while_stopped_is_rebuilt(workspace, expected, open_memory, damage):
    DAMAGE[damage](workspace.root / ".memsvc/index.db")
    assert_same_hits(everything(open_memory(), "heron ferry 305"), expected)


@pytest.mark.parametrize("damage", DAMAGE)
def test_an_index_damaged_while_running_never_gives_a_silent_miss(workspace, expected, memory, damage):
    memory.watch()
    settled(memory)
    DAMAGE[damage](workspace.root / ".memsvc/index.db")
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(memory.search, ["305"] * 8):
            assert found.degraded or "305" in found.results[0].snippet
    workspace.write("MEMORY.md", "- The badge is teal.\n")
    assert finds(memory, "badge")
    eventually(lambda: finds(memory, "305") and memory.status().ready)


@pytest.mark.slow
def test_any_one_damaged_page_is_mended(workspace, expected, open_memory):
    file = workspace.root / ".memsvc/index.db"
    whole = file.read_bytes()
    for start in range(0, len(whole), 8192):
        file.write_bytes(whole[:start] + random.Random(start).randbytes(8192) + whole[start + 8192 :])
        with open_memory() as memory:
            assert finds(memory, "305"), start


def test_two_threads_that_saw_the_same_damage_discard_only_the_damaged_file(tmp_path):
    file = SqliteFile(tmp_path / "index.db")
    with pytest.raises(IndexDamagedError), file.read():
        raise apsw.CorruptError
    file.discard()
    with file.write() as db:
        db.execute("INSERT INTO meta VALUES ('mark', 1)")
    file.discard()
    with file.read() as db:
        assert db.execute("SELECT value FROM meta WHERE key = 'mark'").get == 1
    file.close()


@pytest.mark.parametrize(("step", "call"), [("_write_file", 5), ("_tally", 80)])
def test_a_process_killed_in_the_middle_of_a_write_is_mended(workspace, expected, open_memory, step, call):
    shutil.rmtree(workspace.root / ".memsvc")
    code = f"""
import itertools, os, memsvc, support
from memsvc.store.index.sqlite import index as sqlite
real, calls = sqlite.{step}, itertools.count()
sqlite.{step} = lambda *arguments: os._exit(9) if next(calls) == {call} else real(*arguments)
memsvc.Memory({str(workspace.root)!r}, embedder=support.WordEmbedder()).reindex()
"""
    assert subprocess.run([sys.executable, "-c", code], cwd=HELPERS).returncode == 9
    assert_same_hits(everything(open_memory(), "heron ferry 305"), expected)
    db = apsw.Connection(str(workspace.root / ".memsvc/index.db"))
    assert db.execute("SELECT (SELECT count(*) FROM vectors), (SELECT count(*) FROM texts)").get == (96, 96)
    db.close()


def test_rebuilds_beside_a_searched_watcher_cause_no_error_and_no_miss(expected, memory, open_memory):
    memory.watch()
    settled(memory)
    other = open_memory()
    with ThreadPoolExecutor(1) as pool:
        rebuilds = pool.submit(lambda: [other.reindex(force=True) for _ in range(3)])
        while not rebuilds.done():
            assert finds(memory, "305")
        rebuilds.result()
    assert_same_hits(everything(settled(memory), "heron ferry 305"), expected)


def test_an_index_that_cannot_be_made_is_an_error_that_names_it(workspace, memory):
    workspace.write(".memsvc", "a file in the way")
    with pytest.raises(StorageError, match=r"index\.db cannot be used"):
        memory.reindex()
    workspace.write("MEMORY.md", "- The heron nests here.\n")
    found = memory.search("heron")
    assert (len(found.results), "index.db cannot be used" in found.degraded[0]) == (1, True)


def test_a_closed_memory_refuses_rather_than_answer_from_a_stale_index(memory):
    memory.close()
    for call in (lambda: memory.search("heron"), memory.reindex, memory.status, memory.watch):
        with pytest.raises(StorageError, match="closed"):
            call()


@pytest.mark.parametrize("watching", [False, True])
def test_an_index_deleted_in_the_middle_of_a_search_gives_no_miss(workspace, expected, open_memory, watching):
    class Deleting(WordEmbedder):
        def embed_query(self, text):
            if not (workspace.root / "gone").exists():
                (workspace.root / ".memsvc").rename(workspace.root / "gone")
            return self.vector(text)

    memory = open_memory(Deleting())
    if watching:
        memory.watch()
        settled(memory)
    assert finds(memory, "305")
