import errno
import os
from pathlib import Path

import pytest
from notes import paths_with, reasons

from memsvc.store.workspace.layout import MAX_FILE_BYTES


@pytest.fixture
def skipped(workspace, memory):
    """What status names, after a check that a good note is still found."""
    workspace.write("memory/good.md", "- otter")

    def look():
        assert paths_with(memory, "otter") == {"memory/good.md"}
        return reasons(memory.status().skipped)

    return look


def test_every_link_is_named_and_none_is_followed(workspace, tmp_path, skipped):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/a.md").write_text("- otter outside")
    links = {"twin.md": "good.md", "gone.md": "nowhere", "loop.md": "loop.md", "up": "..", "v1.2": tmp_path / "outside"}
    for name, target in links.items():
        (workspace.root / "memory" / name).symlink_to(target)
    found = skipped()
    assert set(found) == {f"memory/{name}" for name in links}
    assert all("symbolic link" in reason for reason in found.values())


def test_files_that_are_not_notes_are_named(workspace, skipped):
    os.truncate(workspace.write("memory/huge.md", "- otter"), MAX_FILE_BYTES + 1)
    workspace.write("memory/image.md", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01")
    os.mkfifo(workspace.root / "memory/pipe.md")
    found = skipped()
    assert "16 MiB" in found["memory/huge.md"]
    assert "binary" in found["memory/image.md"]
    assert "regular file" in found["memory/pipe.md"]


def test_an_unreadable_file_is_named_until_it_can_be_read(workspace, skipped, monkeypatch):
    locked, read_bytes = workspace.write("memory/locked.md", "- heron"), Path.read_bytes

    def refuse(path):  # File modes do not stop root, which containers run as.
        if path == locked:
            raise PermissionError(errno.EACCES, "Permission denied")
        return read_bytes(path)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_bytes", refuse)
        assert skipped() == {"memory/locked.md": "cannot be read: Permission denied"}
    assert skipped() == {}


def test_editors_leavings_and_other_files_are_passed_over_quietly(workspace, skipped):
    for name in [".#a.md", "._a.md", "a.md~", "a.txt", "node_modules/a.md", "../README.md"]:
        workspace.write(f"memory/{name}", f"- otter {name}")
    assert skipped() == {}
