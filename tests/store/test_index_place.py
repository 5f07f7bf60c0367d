import shutil
from types import SimpleNamespace

import pytest
from support import Workspace, finds

from memsvc.config import load_settings
from memsvc.errors import ConfigError
from memsvc.store.index.sqlite.volumes import why_unsafe

FACT = "- The parrot is called Quixotl.\n"


@pytest.fixture
def opened(open_memory, workspace, tmp_path, monkeypatch):
    """Opens a workspace with its index in the named folder, and searches it."""
    workspace.write("memory/pets.md", FACT)

    def open_with(folder, root=None):
        monkeypatch.setenv("MEMSVC_INDEX_DIR", str(tmp_path / folder / "deep") if folder else "")
        memory = open_memory(root=root)
        assert finds(memory, "Quixotl")
        return memory

    return open_with


def indexes(folder):
    return sorted(file.relative_to(folder).parts[0] for file in folder.rglob("index.db"))


def test_a_move_leaves_no_copy_and_keeps_the_recall_counts(opened, workspace, tmp_path):
    for searches, folder in enumerate((None, "one", "二", None), start=1):
        opened(folder).close()
        assert indexes(tmp_path) == [folder or "workspace"]
        assert workspace.read("state/local/recalls.jsonl").count("\n") == searches


def test_one_folder_serves_workspaces_of_the_same_name(opened, open_memory, tmp_path):
    first = opened("shared")
    other = Workspace(tmp_path / "other" / "workspace")
    other.write("memory/pets.md", "- The cat is called Zebulon.\n")
    assert finds(open_memory(root=other.root), "Zebulon")
    assert not finds(first, "Zebulon")
    assert indexes(tmp_path) == ["shared", "shared"]


def test_a_moved_workspace_drops_its_old_index_and_a_copied_one_does_not(opened, workspace, tmp_path):
    opened("shared").close()
    opened("shared", workspace.root.rename(tmp_path / "moved")).close()
    assert indexes(tmp_path) == ["shared"]
    opened("shared", shutil.copytree(tmp_path / "moved", tmp_path / "copied"))
    assert indexes(tmp_path) == ["shared", "shared"]


@pytest.mark.parametrize("forgetter", [0, 1])
def test_forget_reaches_the_copy_of_a_process_with_other_settings(opened, tmp_path, forgetter):
    memories = [opened(None), opened("shared")]
    assert finds(memories[0], "Quixotl")
    assert len(indexes(tmp_path)) == 2
    memories[forgetter].forget(text="Quixotl")
    assert [file for file in tmp_path.rglob("*") if file.is_file() and b"quixotl" in file.read_bytes().lower()] == []


def test_only_the_user_names_the_folder_and_in_full(workspace, monkeypatch):
    workspace.write("memsvc.toml", 'index_dir = "~/indexes"')
    with pytest.raises(ConfigError, match="a workspace cannot set index_dir"):
        load_settings(workspace.root)
    workspace.write("memsvc.toml", "")
    monkeypatch.setenv("MEMSVC_INDEX_DIR", "indexes")
    with pytest.raises(ConfigError, match="in full"):
        load_settings(workspace.root)


@pytest.mark.parametrize(
    ("folder", "mark", "program"),
    [
        ("box", "box/.dropbox.cache", "Dropbox"),
        ("同步", "同步/.stfolder", "Syncthing"),
        ("cloud", "cloud/.sync_4f2a.db", "Nextcloud"),
        ("OneDrive - Example", "", "OneDrive"),
        ("Library/Mobile Documents/vault", "", "iCloud"),
        ("Documents", "Library/Mobile Documents/com~apple~CloudDocs/Documents", "iCloud"),
        ("Documents", ".dropbox", None),
        ("dropbox-client", "beside/.stfolder", None),
    ],
)
def test_synced_folders_are_told(tmp_path, monkeypatch, folder, mark, program):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / mark).mkdir(parents=True, exist_ok=True)
    reason = why_unsafe(tmp_path / folder / "notes" / ".memsvc")
    assert program in reason if program else reason is None


@pytest.mark.parametrize("kind", ["nfs", "nfs4", "cifs", "smbfs", "fuse.sshfs"])
def test_the_innermost_mount_decides(tmp_path, monkeypatch, kind):
    kinds = {"/": "ext4", str(tmp_path / "net"): kind, str(tmp_path / "net" / "disk"): "xfs"}
    mounts = [SimpleNamespace(mountpoint=point, fstype=name, opts="rw") for point, name in kinds.items()]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: mounts)
    assert kind in why_unsafe(tmp_path / "net" / "notes")
    assert not why_unsafe(tmp_path / "net" / "disk" / "notes")
    assert not why_unsafe(tmp_path / "network")
