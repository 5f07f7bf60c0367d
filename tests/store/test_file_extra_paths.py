from notes import paths_with, reasons


def test_a_folder_outside_is_searched_and_can_be_read(tmp_path, open_memory, monkeypatch):
    (tmp_path / "vault").mkdir()
    (tmp_path / "vault/a.md").write_text("- otter")
    monkeypatch.setenv("MEMSVC_EXTRA_PATHS", str(tmp_path / "vault"))
    memory = open_memory()
    assert paths_with(memory, "otter") == {"../vault/a.md"}
    assert memory.get("../vault/a.md").text == "- otter"


def test_overlapping_paths_index_a_file_once(workspace, open_memory, monkeypatch):
    workspace.write("memory/sub/a.md", "- otter")
    workspace.write("memsvc.toml", "extra_paths = ['memory/sub', './memory/', '.']")
    monkeypatch.setenv("MEMSVC_EXTRA_PATHS", "..")
    assert open_memory().reindex().added == ["memory/sub/a.md"]


def test_an_extra_path_that_gives_nothing_is_named(workspace, open_memory):
    workspace.write("notes.txt", "otter")
    (workspace.root / "loop").symlink_to("loop")
    workspace.write("memsvc.toml", "extra_paths = ['typo', 'notes.txt', 'loop']")
    assert set(reasons(open_memory().status().skipped)) == {"typo", "notes.txt", "loop"}


def test_excluded_files_and_folders_are_left_out(workspace, open_memory):
    for name in ["a.md", "private/b.md", "sub/c.draft.md"]:
        workspace.write(f"memory/{name}", "- otter")
    workspace.write("memsvc.toml", "exclude = ['memory/private/', '*.draft.md']")
    assert open_memory().reindex().added == ["memory/a.md"]
