import pytest
from notes import LOG, entries_of, paths_with, reasons

CHINESE = "## 运维\n\n- 数据库备份每天运行 otter\n- second\n"
RUSSIAN = "## Заметки\n\n- резервная копия базы otter\n"
WESTERN = "## Café\n\n- “Zoë” paid 5 € – otter\n"
UNICODE = ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.mark.parametrize("text", [CHINESE, RUSSIAN, WESTERN], ids=["chinese", "russian", "western"])
@pytest.mark.parametrize("encoding", UNICODE)
def test_every_unicode_encoding_gives_the_same_entries(workspace, text, encoding):
    assert entries_of(workspace, text.encode(encoding)) == entries_of(workspace, text)


@pytest.mark.parametrize("ending", ["\r\n", "\r", "\r\r\n"])
def test_every_line_ending_gives_the_same_entries(workspace, ending):
    assert entries_of(workspace, CHINESE.replace("\n", ending)) == entries_of(workspace, CHINESE)


@pytest.mark.parametrize(("text", "encoding"), [(CHINESE, "gb18030"), (WESTERN, "cp1252")])
def test_a_guessed_encoding_is_named(workspace, memory, text, encoding):
    assert entries_of(workspace, text) == entries_of(workspace, text.encode(encoding))
    memory.reindex()
    assert encoding in reasons(memory.status().warnings)[LOG]


@pytest.mark.parametrize(("text", "encoding"), [(RUSSIAN, "cp1251"), ("- データベースの設定です otter\n", "shift_jis")])
def test_another_encoding_is_skipped_until_it_is_set(workspace, memory, open_memory, text, encoding):
    workspace.write(LOG, text.encode(encoding))
    assert "fallback_encoding" in reasons(memory.reindex().skipped)[LOG]
    workspace.write("memsvc.toml", f"fallback_encoding = '{encoding}'")
    assert open_memory().get(LOG).text == text.rstrip()


@pytest.mark.parametrize("damage", [b"\xe6\x95", b"\0", b"\0\n", b"\0" * 4096], ids=["cut", "nul", "even", "padded"])
def test_a_damaged_line_is_named_and_the_rest_is_read(workspace, memory, damage):
    workspace.write(LOG, CHINESE.encode() + damage)
    assert paths_with(memory, "otter") == {LOG}
    assert "line 5" in reasons(memory.status().warnings)[LOG]


@pytest.mark.parametrize("text", ["- hi there\0\n", "- hi\0 there\n"])
def test_a_short_note_with_a_nul_is_not_taken_for_utf16(workspace, text):
    assert entries_of(workspace, text)[0].body.split() == ["hi", "there"]
