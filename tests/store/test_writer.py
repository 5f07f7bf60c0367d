import pytest
from support import finds

from memsvc.config import load_settings
from memsvc.store.workspace.writer import EncodingError, Writer
from memsvc.text.encoding import decode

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


@pytest.mark.parametrize(
    ("old", "encoding"), [("- データベースの設定です\n", "shift_jis"), ("- Café au lait at 9.\n", "cp1252")]
)
def test_letters_that_would_spoil_a_file_stay_out_of_it(workspace, memory, old, encoding):
    text = "The sign says Добро пожаловать в Москву at the gate of Łódź."
    log = workspace.write(memory.remember("The office badge is teal.").path, old.encode(encoding))
    beliefs = workspace.write("MEMORY.md", old.encode(encoding))
    assert memory.remember(text).path.endswith("-utf8.md")
    assert finds(memory, "Москву")
    with pytest.raises(EncodingError, match="UTF-8"):
        memory.remember(text, durable=True)
    assert log.read_bytes() == beliefs.read_bytes() == old.encode(encoding)


@pytest.mark.parametrize(
    "line", ["- Добро пожаловать в Москву", "- 서울에 삽니다", "- Größe 🙂", "- データベースの設定です"]
)
def test_another_script_is_refused_or_reads_back(workspace, line):
    file = workspace.write("MEMORY.md", OLD.encode("gbk"))
    try:
        Writer(load_settings(workspace.root)).append("MEMORY.md", lambda _: [line] * 5)
    except EncodingError:
        assert file.read_bytes() == OLD.encode("gbk")
    else:
        assert decode(file.read_bytes()).text == OLD + f"{line}\n" * 5


def test_a_hand_edit_between_the_read_and_the_write_survives(workspace):
    workspace.write("MEMORY.md", "- one\n")

    def edit(lines):
        if lines == ["- one"]:
            workspace.write("MEMORY.md", "- by hand\n- one\n")
        return [*lines, "- two"]

    Writer(load_settings(workspace.root)).rewrite("MEMORY.md", edit)
    assert workspace.read("MEMORY.md") == "- by hand\n- one\n- two\n"


@pytest.mark.parametrize(
    ("line", "encoding"),
    [
        ("- 我們決定使用新的伺服器", "big5"),
        ("- データベースの設定です", "shift_jis"),
        ("- 데이터베이스 백업은 매일 실행됩니다", "euc_kr"),
        ("- резервная копия базы", "cp1251"),
        ("- Café au lait at 9.", "cp1252"),
        ("- 数据库备份每天运行", "utf-16-be"),
    ],
)
def test_a_guessed_encoding_is_written_back(workspace, line, encoding):
    file = workspace.write("MEMORY.md", f"{line}\n".encode(encoding))
    writer = Writer(load_settings(workspace.root))
    writer.append("MEMORY.md", lambda _: [line])
    writer.rewrite("MEMORY.md", lambda lines: ["# Beliefs", *lines])
    assert file.read_bytes() == f"# Beliefs\n{line}\n{line}\n".encode(encoding)


def test_a_file_whose_bytes_would_change_is_not_rewritten(workspace):
    file = workspace.write("MEMORY.md", old := "- データベースの設定です ".encode("cp932") + b"\x87\x90\n")
    with pytest.raises(EncodingError, match="written back unchanged"):
        Writer(load_settings(workspace.root)).rewrite("MEMORY.md", lambda lines: [*lines, "- two"])
    assert file.read_bytes() == old
