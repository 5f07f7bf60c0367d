"""Windows refuses a rename while another program has the file open. Here that refusal is simulated."""

from pathlib import Path

import pytest

from memsvc.config import load_settings
from memsvc.errors import StorageError
from memsvc.store.workspace import atomic
from memsvc.store.workspace.writer import Writer

NOTE = "memory/a.md"
WRITES = {
    "rewrite": (lambda writer: writer.rewrite(NOTE, lambda lines: [*lines, "new"]), NOTE, "old\nnew\n"),
    "put": (lambda writer: writer.put_unlocked(NOTE, "new"), NOTE, "new\n"),
    "move": (lambda writer: writer.move(NOTE, "memory/b.md"), "memory/b.md", "old\n"),
}


@pytest.fixture
def refusals(workspace, monkeypatch):
    """One rename is refused for each function in this list, which runs meanwhile."""
    waiting, real = [], Path.replace

    def rename(source, target):
        if waiting:
            waiting.pop()()
            raise PermissionError(13, "Access is denied")
        return real(source, target)

    workspace.write(NOTE, "old\n")
    monkeypatch.setattr(atomic, "_READERS_BLOCK_RENAMES", True)
    monkeypatch.setattr(atomic, "_PAUSES", (0,) * 4)
    monkeypatch.setattr(Path, "replace", rename)
    monkeypatch.setattr(Path, "rename", rename)
    return waiting


@pytest.mark.parametrize(("write", "path", "text"), WRITES.values(), ids=WRITES)
def test_a_reader_is_waited_for_but_not_for_ever(workspace, refusals, write, path, text):
    writer = Writer(load_settings(workspace.root))
    refusals += [lambda: None] * 7
    with pytest.raises(StorageError, match="Access is denied"):
        write(writer)
    assert [file.read_text() for file in (workspace.root / "memory").iterdir()] == ["old\n"]
    write(writer)
    assert workspace.read(path) == text
    assert not refusals


def test_what_is_saved_during_the_wait_is_kept(workspace, refusals):
    refusals.append(lambda: workspace.write(NOTE, "theirs\n"))
    WRITES["rewrite"][0](Writer(load_settings(workspace.root)))
    assert workspace.read(NOTE) == "theirs\nnew\n"
