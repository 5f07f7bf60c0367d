"""Local state: one store, for its owner alone, which nothing in a cloned workspace can turn against them."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from memsvc.config import Settings
from memsvc.core.capture.spool import Spool
from memsvc.core.jobs.state import read_verdicts
from memsvc.errors import MemsvcError
from memsvc.store.workspace.files import open_files
from memsvc.store.workspace.git import run_git
from memsvc.store.workspace.state import KINDS, NewerError

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs modes and links")


@pytest.fixture
def files(workspace):
    return open_files(Settings(workspace.root))


def use_everything(open_memory):
    steps = (
        lambda memory: memory.remember("The fern is watered on Sundays.", durable=True),
        lambda memory: memory.flush("talk", [{"role": "user", "content": "Is the fern dry?"}]),
        lambda memory: memory.search("fern"),
        lambda memory: memory.check(),
        lambda memory: memory.status(),
        lambda memory: memory.bootstrap(),
        lambda memory: memory.forget(text="diary"),
    )
    said = []
    with suppress(MemsvcError):
        memory = open_memory()
        for step in steps:
            with suppress(MemsvcError):
                said.append(step(memory))
    return said


def test_adding_appends_and_a_torn_line_costs_only_itself(workspace, files):
    table = files.state["verdicts"]
    table.add({"a": {"verdict": "old"}, "b": {"verdict": "kept"}})
    with (file := workspace.root / table.kind.path).open("a") as stream:
        stream.write('{"v":1,"id":"torn')
    before = file.read_bytes()
    table.add({"a": {"verdict": "new"}})
    assert (read_verdicts(files), file.read_bytes().startswith(before)) == ({"a": "new", "b": "kept"}, True)


def test_no_record_is_lost_among_writers(workspace):
    def write(number):
        table = open_files(Settings(workspace.root)).state["verdicts"]
        table.add({str(number): {}, "spare": {}})
        table.drop(["spare"])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(24)))
    assert len(open_files(Settings(workspace.root)).state["verdicts"].all()) == 24


def test_a_full_table_keeps_its_newer_records(files):
    table = files.state["verdicts"]
    table.kind = table.kind._replace(most_bytes=200)
    for number in range(40):
        table.add({str(number): {}})
    assert 4 < len(kept := list(table.all())) < 15
    assert kept == list(map(str, range(40 - len(kept), 40)))


def test_a_newer_table_is_left_alone(workspace, files):
    workspace.write(KINDS["jobs"].path, newer := '{"v":2,"id":"all"}\n')
    with pytest.raises(NewerError, match="upgrade"):
        files.state["jobs"].drop(["all"])
    assert workspace.read(KINDS["jobs"].path) == newer


def test_a_purge_takes_records_by_id_and_by_words_and_leaves_no_replaced_one(workspace, files):
    table = files.state["verdicts"]
    table.kind = table.kind._replace(words=("keys",))
    table.add({"gone": {}, "a": {"entry": "gone"}, "b": {"keys": ["a fern"]}, "c": {"keys": "fern"}})
    table.add({"c": {"keys": "ivy"}})
    files.state.purge({"gone"}, lambda text: "fern" in text)
    assert (list(table.all()), "fern" in workspace.read(table.kind.path)) == (["c"], False)


def test_what_earlier_versions_kept_outlives_the_cache(workspace, files, open_memory):
    workspace.write(".memsvc/recalls.tsv", "e1\t2026-03-01\tq1\ne1\t2026-03-02\tq2\ntorn\t20")
    workspace.write(".memsvc/verdicts.json", '{"v": 1, "table": {"a": "conflict"}}')
    workspace.write(".memsvc/dream-asked", "b\n")
    workspace.write(".memsvc/index-places.json", '{"v": 1, "places": [["/fast", "/notes"]]}')
    open_memory().close()
    shutil.rmtree(workspace.root / ".memsvc")
    tally = open_memory()._store.recalls.tallies()["e1"]
    assert (tally.times, tally.days, tally.questions) == (2, {"2026-03-01", "2026-03-02"}, {"q1", "q2"})
    assert read_verdicts(files) == {"a": "conflict", "b": "read"}
    assert [place["shared"] for place in files.state["index-places"].all().values()] == ["/fast"]


@posix_only
@pytest.mark.parametrize("is_old", [False, True])
def test_other_accounts_can_enter_no_folder_of_ours(workspace, open_memory, is_old):
    folders = [workspace.root / name for name in ("journal", "state", ".memsvc")]
    for folder in folders if is_old else ():
        folder.mkdir()
        folder.chmod(0o755)
    use_everything(open_memory)
    assert [folder.stat().st_mode & 0o777 for folder in folders] == [0o700] * 3


def test_rules_that_came_with_a_clone_put_no_state_into_git(workspace, open_memory):
    subprocess.run(["git", "init", "-q", workspace.root], check=True)
    for folder in ("state", "state/local", ".memsvc"):
        workspace.write(f"{folder}/.gitignore", "# nothing\n")
    use_everything(open_memory)
    seen = run_git(workspace.root, "ls-files", "--others", "--exclude-standard").decode().split()
    assert sorted(seen) == ["MEMORY.md", "state/.gitignore", "state/ledger.jsonl"]


def test_a_committed_spool_job_names_no_file_to_read(workspace, files, tmp_path):
    subprocess.run(["git", "init", "-q", workspace.root], check=True)
    (spool := Spool(files)).add(files.author(None), tmp_path / "talk.jsonl", [], later=False)
    [path] = spool.paths()
    assert spool.is_own(path, spool.read(path))
    subprocess.run(["git", "add", "-f", path], cwd=workspace.root, check=True)
    assert not spool.is_own(path, spool.read(path))


LINKED_FOLDERS = [".memsvc", "journal", "state", *(f"state/{name}" for name in ("local", "spool", "alerts", "edits"))]
NAMES = ["index.db", "index.db-wal", "index.lock", "ledger.jsonl", "review.jsonl", "trace.json", "server.json"]
LINKED_FILES = [
    [f".memsvc/{name}" for name in (*NAMES, ".gitignore", "llm.lock", "secret-scans.jsonl", "recalls.tsv")],
    [path for kind in KINDS.values() for path in (kind.path, *(glob.replace("*", "a") for glob in kind.formerly))],
    [kind.path.replace(".jsonl", ".lock") for kind in KINDS.values()],
    ["state/.gitignore", "state/local/.gitignore", "journal/.gitignore", "journal/2026-03-02.jsonl"],
    ["state/ledger.jsonl", "state/snapshots/default.md"],
    ["state/write.lock"],
]


@posix_only
@pytest.mark.parametrize("links", [*([folder] for folder in LINKED_FOLDERS), *LINKED_FILES], ids=lambda links: links[0])
def test_a_link_leads_to_no_outside_file(workspace, open_memory, tmp_path_factory, links):
    outside = tmp_path_factory.mktemp("outside")
    record = '{"v":1,"id":"a","time":"2026-03-02","kind":"turn","role":"user","text":"Dear diary, the fern Quixotl"}\n'
    for name in NAMES:
        (outside / name).write_text(record)
    for path in links:
        (workspace.root / path).parent.mkdir(parents=True, exist_ok=True)
        (workspace.root / path).symlink_to(outside if path in LINKED_FOLDERS else outside / NAMES[0])
    mode = outside.stat().st_mode
    assert "Quixotl" not in str(use_everything(open_memory))
    assert {file.name: file.read_text() for file in outside.iterdir()} == dict.fromkeys(NAMES, record)
    assert outside.stat().st_mode == mode


@pytest.mark.parametrize("below", [".", "refs"])
def test_git_never_takes_a_cloned_folder_for_a_repository(workspace, below):
    subprocess.run(["git", "init", "-q", workspace.root], check=True)
    subprocess.run(["git", "init", "-q", "--bare", bare := workspace.root / "notes"], check=True)
    assert run_git(workspace.root, "rev-parse", "--git-dir") == b".git\n"
    assert run_git(bare / below, "config", "--list") is None
