import pytest
from support import finds

from memsvc.config import load_settings
from memsvc.store.workspace.writer import EncodingError, Writer

OLD = "# 记录\n\n- 周五部署网关。\n"


@pytest.mark.parametrize("durable", [False, True])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_a_file_keeps_its_encoding_and_line_ends(workspace, memory, encoding, end, durable):
    path = memory.remember("The office badge is teal.", durable=durable).path
    file = workspace.write(path, old := OLD.replace("\n", end).encode(encoding))
    assert memory.remember("用户住在杭州西湖区。", durable=durable).path == path
    assert file.read_bytes().startswith(old)
    text = file.read_bytes().decode(encoding)
    assert "杭州" in text
    assert not {"\r", "\n", "\ufeff"} & set(text.replace(end, ""))


@pytest.mark.parametrize(("old", "encoding"), [(OLD, "gbk"), ("- Café au lait at 9.\n", "cp1252")])
def test_letters_that_would_spoil_a_file_stay_out_of_it(workspace, memory, old, encoding):
    text = "The sign says Добро пожаловать в Москву at the gate."
    log = workspace.write(memory.remember("The office badge is teal.").path, old.encode(encoding))
    beliefs = workspace.write("MEMORY.md", old.encode(encoding))
    assert memory.remember(text).path.endswith("-utf8.md")
    assert finds(memory, "Москву")
    with pytest.raises(EncodingError, match="UTF-8"):
        memory.remember(text, durable=True)
    assert log.read_bytes() == beliefs.read_bytes() == old.encode(encoding)


def test_a_hand_edit_between_the_read_and_the_write_survives(workspace):
    workspace.write("MEMORY.md", "- one\n")

    def edit(lines):
        if lines == ["- one"]:
            workspace.write("MEMORY.md", "- by hand\n- one\n")
        return [*lines, "- two"]

    Writer(load_settings(workspace.root)).rewrite("MEMORY.md", edit)
    assert workspace.read("MEMORY.md") == "- by hand\n- one\n- two\n"
