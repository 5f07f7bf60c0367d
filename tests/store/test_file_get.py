import pytest

from memsvc.errors import ForbiddenError, NotFoundError


def test_get_gives_lines_as_they_are_written(workspace, memory):
    workspace.write("MEMORY.md", "one\r\ntwo <!-- importance: 9 -->\r\nthree\r\n")
    part = memory.get("MEMORY.md", start=2, lines=1)
    assert (part.text, part.start_line, part.end_line, part.total_lines) == ("two <!-- importance: 9 -->", 2, 2, 3)
    assert memory.get("./MEMORY.md", start=9).text == ""


@pytest.mark.parametrize(
    "path",
    [
        *("../canary.md", "memory/../../canary.md", "memory\\..\\..\\canary.md", "{outside}/canary.md"),
        *("README.md", "memsvc.toml", "memory/a.txt", "memory/private.md", "memory/link.md", "memory/out/canary.md"),
    ],
)
def test_get_refuses_what_is_not_memory(workspace, open_memory, tmp_path, path):
    for name in ["../canary.md", "README.md", "memory/a.txt", "memory/private.md"]:
        workspace.write(name, "canary")
    workspace.write("memsvc.toml", "exclude = ['memory/private.md']")
    (workspace.root / "memory/link.md").symlink_to(tmp_path / "canary.md")
    (workspace.root / "memory/out").symlink_to(tmp_path)
    with pytest.raises(ForbiddenError, match="not a memory file"):
        open_memory().get(path.format(outside=tmp_path))


def test_a_missing_note_is_not_found(memory):
    with pytest.raises(NotFoundError, match="does not exist"):
        memory.get("memory/none.md")
