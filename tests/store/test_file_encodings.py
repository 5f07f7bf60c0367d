import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from notes import LOG, entries_of, paths_with, reasons

from memsvc.config import load_settings
from memsvc.store.workspace.writer import EncodingError, Writer
from memsvc.text.encoding import Decoded, decode

CHINESE = "## 运维\n\n- 数据库备份每天运行 otter\n- second\n"
RUSSIAN = "## Заметки\n\n- резервная копия базы otter\n"
WESTERN = "## Café\n\n- “Zoë” paid 5 € – otter\n"
GUESSED = [
    (CHINESE, "gb18030"),
    ("- 我們決定使用新的伺服器 otter\n", "big5hkscs"),
    ("- データベースの設定です otter\n", "cp932"),
    ("- 데이터베이스 백업은 매일 실행됩니다 otter\n", "cp949"),
    (RUSSIAN, "cp1251"),
    (WESTERN, "cp1252"),
    (CHINESE, "utf-16-le"),
    (RUSSIAN, "utf-16-be"),
]
UNICODE = ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.mark.parametrize("text", [CHINESE, RUSSIAN, WESTERN], ids=["chinese", "russian", "western"])
@pytest.mark.parametrize("encoding", UNICODE)
def test_every_unicode_encoding_gives_the_same_entries(workspace, text, encoding):
    assert entries_of(workspace, text.encode(encoding)) == entries_of(workspace, text)


@pytest.mark.parametrize("ending", ["\r\n", "\r", "\r\r\n"])
def test_every_line_ending_gives_the_same_entries(workspace, ending):
    assert entries_of(workspace, CHINESE.replace("\n", ending)) == entries_of(workspace, CHINESE)


@pytest.mark.parametrize("english", [0, 30])
@pytest.mark.parametrize(("text", "encoding"), GUESSED, ids=[encoding for _, encoding in GUESSED])
def test_a_guessed_encoding_is_named(workspace, memory, text, encoding, english):
    text = "- The deploy runs on Friday after the review.\n" * english + text
    assert entries_of(workspace, text) == entries_of(workspace, text.encode(encoding))
    memory.reindex()
    assert encoding in reasons(memory.status().warnings)[LOG]


@pytest.mark.parametrize(("text", "encoding"), [("- 迁移\n", "gbk"), ("- Καλημέρα κόσμε\n", "cp1253")])
def test_the_setting_replaces_a_guess(workspace, memory, open_memory, text, encoding):
    workspace.write(LOG, text.encode(encoding))
    memory.reindex()
    assert "fallback_encoding" in reasons(memory.status().warnings)[LOG]
    workspace.write("memsvc.toml", f"fallback_encoding = '{encoding}'")
    assert open_memory().get(LOG).text == text.rstrip()


@pytest.mark.parametrize(
    ("line", "encoding"),
    [("- 迁移", "gbk"), ("- Καλημέρα κόσμε", "cp1253"), ("- Łódź i Gdańsk", "cp1250"), ("- резервная копия", "koi8-r")],
)
@pytest.mark.parametrize("added", ["- otter", "- café", "- 数据库"])
def test_a_wrong_guess_changes_no_byte_of_the_owners_lines(workspace, line, encoding, added):
    file = workspace.write("MEMORY.md", old := f"{line}\n".encode(encoding))
    assert decode(old).text != f"{line}\n"
    writer = Writer(load_settings(workspace.root))
    writer.rewrite("MEMORY.md", lambda lines: ["# Beliefs", *lines])
    with suppress(EncodingError):
        writer.append("MEMORY.md", lambda _: [added])
    assert file.read_bytes().startswith(b"# Beliefs\n" + old)


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")), st.sampled_from([None, "gbk"]))
def test_utf8_is_never_taken_for_anything_else(text, fallback):
    assert decode(text.encode(), fallback) == Decoded(text, "utf-8")


def test_utf8_does_not_load_the_detector():
    program = "import sys, memsvc.text.encoding as e; e.decode('é'.encode()); sys.exit('chardet' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("damage", [b"\xe6\x95", b"\0", b"\0\n", b"\0" * 4096], ids=["cut", "nul", "even", "padded"])
def test_a_damaged_line_is_named_and_the_rest_is_read(workspace, memory, damage):
    workspace.write(LOG, CHINESE.encode() + damage)
    assert paths_with(memory, "otter") == {LOG}
    assert "line 5" in reasons(memory.status().warnings)[LOG]


@pytest.mark.parametrize("text", ["- hi there\0\n", "- hi\0 there\n"])
def test_a_short_note_with_a_nul_is_not_taken_for_utf16(workspace, text):
    assert entries_of(workspace, text)[0].body.split() == ["hi", "there"]
