"""Under a memory cap, input past each limit is refused by name, and input just under it is handled."""

import json
import os
import subprocess
import sys

import capped
import pytest
from notes import paths_with, texts_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="RLIMIT_DATA caps all of the heap only on Linux")
# Each thread of the BLAS reserves memory, so the cap would mean less on more cores.
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}


@pytest.fixture(scope="module")
def worker(tmp_path_factory):
    env = {name: value for name, value in os.environ.items() if not name.startswith("MEMSVC_")} | ONE_THREAD
    env["XDG_CONFIG_HOME"] = str(tmp_path_factory.mktemp("config"))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, capped.__file__], env=env, text=True, **pipes) as process:
        yield process


@pytest.mark.parametrize("name", capped.CASES)
def test_both_sides_of_a_limit(worker, name):
    print(name, file=worker.stdin, flush=True)
    under, past = json.loads(worker.stdout.readline())
    assert under == "handled"
    assert capped.CASES[name][-1] in past


@pytest.mark.parametrize(
    ("extra", "size", "problem"),
    [
        (lambda: capped.nested(500), 64 * capped.MIB, ""),
        (lambda: capped.zeros(3_999_980), 0, ""),
        (lambda: 0, 64 * capped.MIB + 1, "64 MiB"),
        (lambda: capped.nested(10**6), 0, "nested too deeply"),
        (lambda: f"[{'{},' * 20_000_000}0]", 0, "4,000,000 JSON values"),
    ],
    ids=["large and deep", "crowded", "too large", "too deep", "too crowded"],
)
def test_a_hook_names_the_limit_of_its_stdin(workspace, extra, size, problem):
    event = f'{{"hook_event_name":"SessionStart","extra":{extra()}}}'.ljust(size)
    hook = [sys.executable, "-m", "memsvc", "hook", "--no-server", "--workspace", workspace.root]
    command = ["sh", "-c", f'ulimit -d {capped.CAP >> 10} && exec "$@"', "sh", *hook]
    done = subprocess.run(command, input=event, env=os.environ | ONE_THREAD, capture_output=True, text=True, check=True)
    assert problem in done.stderr
    assert ("additionalContext" in done.stdout) == (not problem)


@pytest.mark.parametrize("marker", ["- ", "1. ", "> ", "- > "])
def test_markdown_of_any_depth_does_not_swallow_what_follows(workspace, marker):
    deep = f"{marker * 5000}deep"
    assert texts_of(workspace, f"{deep}\n\n## Next\n\n- otter\n") == [deep, "- otter"]


@pytest.fixture
def deep_note(workspace):
    """Deeper than Python's recursion goes, which is also why it is made and removed a folder at a time."""
    folders = [workspace.root / "memory" / ("a/" * depth) for depth in range(1, 1100)]
    for folder in folders:
        folder.mkdir()
    (note := folders[-1] / "note.md").write_text("- otter\n")
    yield note.relative_to(workspace.root).as_posix()
    note.unlink()
    for folder in reversed(folders):
        folder.rmdir()


def test_a_note_in_a_deep_folder_is_found(deep_note, memory):
    assert paths_with(memory, "otter") == {deep_note}


def test_a_deep_folder_does_not_stop_a_forget(deep_note, memory):
    assert memory.forget(text="otter").removed
