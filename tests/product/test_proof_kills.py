import itertools
import os
import random
import subprocess
import sys

import pytest
from folders import ROOT

from memsvc import StorageError

PROOF = ROOT / "scripts/proof"
LOSING = """
import sys, kills
from memsvc.store.workspace.writer import Writer
Writer.append = lambda *_: None
sys.exit(kills.main())
"""


@pytest.fixture
def scenes(monkeypatch):
    monkeypatch.syspath_prepend(PROOF)
    import kill_scenes

    return kill_scenes


def prove(*arguments):
    return subprocess.run([sys.executable, *arguments], cwd=PROOF, capture_output=True, text=True, timeout=300)


def test_kills_inside_every_kind_of_operation_breach_nothing(scenes):
    done = prove("kills.py", "--kills", str(2 * len(scenes.KINDS)), "--seed", "1")
    assert done.returncode == 0, done.stderr
    assert [kind for kind in scenes.KINDS if f"| {kind} | 2 |" not in done.stdout] == []


def test_a_writer_that_drops_what_it_acknowledges_fails_the_proof():
    done = prove("-c", LOSING)
    assert done.returncode == 1
    assert "remember: lost: kq1001z" in done.stderr


def test_keys_that_are_not_kept_fail_the_proof(scenes, tmp_path, monkeypatch):
    scene = scenes.Scene(tmp_path / "scene", random.Random(0))
    operation = scenes.write_keys(scene)
    monkeypatch.setattr("memsvc.core.search.keys_job.add_keys", lambda _, answers: len(answers))
    with scene.open(llm=operation.llm) as memory:
        operation.run(memory)
    assert "no key is kept for ['kq1001z', 'kq1002z', 'kq1003z']" in operation.acknowledge()[0]


def test_the_checks_see_a_torn_file_a_forgotten_fact_and_a_wrong_index(scenes, tmp_path):
    scene = scenes.Scene(tmp_path / "scene", random.Random(0))
    beliefs = scene.root / "MEMORY.md"
    os.utime(beliefs, (1e9, 1e9))
    assert scene.file_breaches() + scene.index_breaches() == []
    scene.forgotten.add("kq7z")
    (scene.root / "memory/cut.md").write_text("- The spare key is in locker kq7z. <!-- m:")
    assert scene.file_breaches() == ["came back: kq7z in cut.md", "torn: memory/cut.md"]
    spoil = "import apsw, sys; apsw.Connection(sys.argv[1]).execute(\"UPDATE entries SET snippet = 'stale'\")"
    assert prove("-c", spoil, scene.root / ".memsvc/index.db").returncode == 0
    assert "the index differs" in scene.index_breaches()[0]


@pytest.mark.parametrize(
    ("kind", "seed"),
    [
        ("remember --supersedes", 4),
        ("remember --supersedes", 3),
        ("dream --apply", 0),
        ("forget", 4),
        ("remember, in place", 0),
        ("the owner's correct", 1),
        ("flush with a model", 0),
        ("notes take", 0),
        ("notes keys", 0),
        ("import", 0),
    ],
)
def test_an_operation_cut_at_each_sync_in_turn_is_finished_by_a_repeat(scenes, tmp_path, monkeypatch, kind, seed):
    for cut in itertools.count():
        scene = scenes.Scene(tmp_path / str(cut), random.Random(seed))
        monkeypatch.setattr(os, "fsync", lambda _: None)
        operation = scenes.KINDS[kind](scene)
        syncs = itertools.count()
        with scene.open(llm=operation.llm) as memory:
            monkeypatch.setattr(os, "fsync", lambda _: next(syncs) == cut and os.close(-1))  # noqa: B023 - used at once
            try:
                operation.run(memory)
            except StorageError:
                operation.run(memory)
            else:
                break
        assert operation.acknowledge() + scene.file_breaches() == [], cut
    assert cut > 3
