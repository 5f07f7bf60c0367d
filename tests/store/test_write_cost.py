"""What a write has to read does not grow with the workspace."""

import os
import time
from datetime import date
from pathlib import Path

import pytest

from memsvc.store.index import sync


@pytest.fixture
def parsed(monkeypatch):
    """The number of entries in each file that is indexed from now on."""
    sizes, traits_of = [], sync.traits_of
    monkeypatch.setattr(
        sync, "traits_of", lambda entries, *rest: sizes.append(len(entries)) or traits_of(entries, *rest)
    )
    return sizes


@pytest.fixture
def many_files(workspace, memory):
    workspace.write("memsvc.toml", "scan_seconds = 600\n")
    for number in range(260):
        os.utime(workspace.write(f"memory/topic-{number}.md", f"- Crate {number} holds bolts.\n"), (number, number))
    memory.remember("The heron nests by the north pier.")
    time.sleep(0.05)  # Until then, a folder's time may not show its next change.


@pytest.mark.slow
def test_a_long_log_and_the_days_turns_are_not_indexed_again(workspace, memory, parsed):
    workspace.write(f"memory/{date.today()}.md", "".join(f"- Crate {n} holds spare bolts.\n" for n in range(3000)))
    memory.flush("talk", [{"role": "user", "content": f"Look at crate {n}"} for n in range(20)])
    parsed.clear()
    saved = [memory.remember(f"The {bird} nests by the north pier.") for bird in ("heron", "tern")]
    assert {one.path for one in saved} == {f"memory/{date.today()}_2.md"}
    assert parsed == [1, 2]
    assert memory.remember("Crate 7 holds spare bolts.").status == "duplicate"
    assert memory.search("tern").results[0].id == saved[1].id


@pytest.mark.usefixtures("many_files")
def test_a_write_looks_at_few_files_and_still_sees_new_and_recent_ones(workspace, open_memory, monkeypatch):
    memory, looked, lstat = open_memory(), set(), os.lstat
    memory.remember("The tern nests on the breakwater.")
    monkeypatch.setattr(os, "lstat", lambda path, **more: looked.add(Path(path).name) or lstat(path, **more))
    memory.remember("The gull nests on the roof.")
    assert "topic-259.md" in looked
    assert "topic-0.md" not in looked
    for number, path in enumerate(["memory/topic-259.md", "MEMORY.md", "memory/new.md", "contracts/a/b.md"]):
        workspace.write(path, f"- The van has {number + 2} spare keys.\n")
        assert memory.remember(f"The van has {number + 2} spare keys.").status == "duplicate"


@pytest.mark.usefixtures("many_files")
def test_a_search_and_a_forget_see_an_edit_in_an_old_file(workspace, memory):
    memory.remember("The tern nests on the breakwater.")
    workspace.write("memory/topic-0.md", "- The otter is back.\n")
    assert memory.search("otter").results
    workspace.write("memory/topic-1.md", "- The vole is back.\n")
    assert memory.forget(text="vole").removed


@pytest.mark.usefixtures("many_files")
@pytest.mark.parametrize("way", ["remember", "flush"])
def test_a_line_just_deleted_from_an_old_file_makes_no_note_a_duplicate(workspace, open_memory, way):
    said, memory = "I prefer green tea over coffee.", open_memory()
    os.utime(workspace.write("memory/topic-0.md", f"- {said}\n"), (0, 0))
    assert memory.search("tea").results
    (workspace.root / "memory/topic-0.md").write_text("- Crate 0 holds nuts.\n")
    if way == "remember":
        assert memory.remember(said).status == "saved"
    else:
        assert memory.flush("talk", [{"role": "user", "content": f"Remember that {said}"}]).saved
