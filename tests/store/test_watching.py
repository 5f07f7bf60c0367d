import os
import shutil
import subprocess
import threading
import time

import pytest
from support import eventually, finds, settled, snippets

from memsvc.store.index import indexer, sync
from memsvc.store.index.sync import FileSync
from memsvc.store.index.watcher import Watcher


@pytest.fixture
def watch(workspace, open_memory):
    """By default the periodic scan never comes, so only events can explain a change."""

    def start(scan_seconds=1000):
        workspace.write("memsvc.toml", f"scan_seconds = {scan_seconds}")
        workspace.write("memory/a.md", "- The heron nests here.\n")
        memory = open_memory()
        memory.watch()
        return settled(memory)

    return start


def test_atomic_saves(workspace, watch):
    memory = watch()
    for word in ("otter", "kettle", "violin"):
        workspace.write("memory/.a.md.tmp", f"- The {word} is here.\n").replace(workspace.root / "memory/a.md")
        assert finds(settled(memory), word)
    (workspace.root / "memory/a.md").rename(workspace.root / "memory/a.md~")
    workspace.write("memory/a.md", "- The ferry is late.\n")
    assert settled(memory).status().entries == 1
    assert finds(memory, "ferry")


@pytest.mark.parametrize("change", [lambda file: file.write_text(""), os.unlink], ids=["emptied", "deleted"])
def test_emptied_and_deleted_files(workspace, watch, change):
    memory = watch()
    change(workspace.root / "memory/a.md")
    assert settled(memory).status().entries == 0


def test_a_git_checkout(workspace, watch):
    def git(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        subprocess.run(["git", *identity, *arguments], cwd=workspace.root, check=True, capture_output=True)

    memory = watch()
    git("init", "-b", "first")
    git("add", ".")
    git("commit", "-m", "first")
    git("checkout", "-b", "second")
    (workspace.root / "memory/a.md").unlink()
    for number in range(60):
        workspace.write(f"memory/trips/{number}.md", f"- The ferry number {number} is late.\n")
    git("add", "-A")
    git("commit", "-m", "second")
    for branch, files in [("second", 60), ("first", 1), ("second", 60)]:
        git("checkout", branch)
        assert settled(memory).status().files == files
        assert (finds(memory, "heron"), finds(memory, "ferry")) == (branch == "first", branch == "second")


def test_the_folder_removed_and_made_again(workspace, watch):
    memory = watch()
    for word in ("badge", "otter", "kettle"):
        shutil.rmtree(workspace.root / "memory")
        workspace.write("memory/new.md", f"- The new {word} is teal.\n")
        assert finds(settled(memory), word)
    workspace.write("memory/later.md", "- The violin is tuned.\n")
    assert finds(settled(memory), "violin")


def test_lost_events_show_as_stale_and_are_never_quoted(workspace, watch, monkeypatch):
    monkeypatch.setattr(Watcher, "on_any_event", lambda *_: None)
    memory = watch()
    workspace.write("memory/a.md", "- The otter swims.\n")
    assert (memory.status().stale, memory.status().ready) == (["memory/a.md"], False)
    assert not finds(memory, "heron")


def test_the_periodic_scan_makes_up_for_lost_events(workspace, watch, monkeypatch):
    monkeypatch.setattr(Watcher, "on_any_event", lambda *_: None)
    memory = watch(scan_seconds=0.1)
    workspace.write("memory/b.md", "- The badge is teal.\n")
    assert finds(settled(memory), "badge")


@pytest.mark.parametrize("paths", [["memory/new/b.md"], [f"memory/{n}.md" for n in range(50)]], ids=["folder", "many"])
def test_a_search_says_so_while_a_large_change_is_not_read_yet(workspace, watch, monkeypatch, paths):
    memory, go_on, real = watch(), threading.Event(), FileSync.all
    monkeypatch.setattr(indexer, "_SCAN_WAIT_SECONDS", 0.1)
    monkeypatch.setattr(FileSync, "all", lambda *arguments: go_on.wait(60) and real(*arguments))
    monkeypatch.setattr(FileSync, "some", lambda *_: threading.current_thread().daemon and not go_on.wait(60))
    try:
        for path in paths:
            workspace.write(path, "- The badge is teal.\n")
        eventually(lambda: "files are still being read" in memory.search("badge").degraded)
    finally:
        go_on.set()
    assert finds(settled(memory), "badge")


def test_a_change_that_could_not_be_indexed_is_reported_and_tried_again(workspace, watch, monkeypatch):
    memory = watch()
    with monkeypatch.context() as patch:
        patch.setattr(FileSync, "_write_some", lambda *_: 1 / 0)
        workspace.write("memory/b.md", "- The badge is teal.\n")
        eventually(lambda: "behind the files" in "".join(memory.status().degraded))
        time.sleep(0.3)  # Lets the save's last event pass.
    workspace.write("memory/c.md", "- The otter swims.\n")
    assert finds(settled(memory), "badge")


def test_reading_a_file_does_not_wake_the_indexer(workspace, watch, monkeypatch):
    memory, looked_at, real = watch(), [], FileSync.some
    monkeypatch.setattr(FileSync, "some", lambda self, paths: looked_at.extend(paths) or real(self, paths))
    workspace.read("memory/a.md")
    memory.get("memory/a.md")
    # Events come in order, so once this one is handled any from the reads have been too.
    workspace.write("memory/b.md", "- The otter swims.\n")
    settled(memory)
    assert set(looked_at) == {"memory/b.md"}


def test_one_edit_is_indexed_once_however_often_the_file_is_read(workspace, watch, monkeypatch):
    memory, parsed, scans = watch(scan_seconds=0.05), [], []
    parse, scan = sync.parse_note, FileSync.all
    monkeypatch.setattr(sync, "parse_note", lambda path, *rest: parsed.append(path) or parse(path, *rest))
    monkeypatch.setattr(FileSync, "all", lambda *arguments: scans.append(1) or scan(*arguments))
    with (workspace.root / "memory/a.md").open("a") as file:  # Overwriting would be two changes: emptying and filling.
        file.write("- The otter swims.\n")
    assert finds(settled(memory), "otter")
    enough = len(scans) + 5
    eventually(lambda: workspace.read("memory/a.md") and memory.get("memory/a.md") and len(scans) >= enough)
    assert parsed == ["memory/a.md"]


@pytest.mark.parametrize("durable", [False, True])
def test_a_saved_note_is_found_at_once_without_waiting_for_its_event(watch, monkeypatch, durable):
    monkeypatch.setattr(Watcher, "on_any_event", lambda *_: None)
    memory = watch()
    memory.remember("The office badge is teal.", durable=durable)
    assert "teal" in snippets(memory.search("badge"))[0]


def test_closing_ends_the_threads(watch):
    before = set(threading.enumerate())
    watch().close()
    eventually(lambda: set(threading.enumerate()) <= before)
