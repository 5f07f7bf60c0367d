"""A journal file to entries: one for each turn and tool call."""

import re

from memsvc.results.reading import SOURCES
from memsvc.text.blobs import without_blobs
from memsvc.text.dates import find_date
from memsvc.text.encoding import split_lines
from memsvc.workspace.entries import Entry, Note
from memsvc.workspace.journal import TURN_KINDS
from memsvc.workspace.records import FORMAT, Record, as_written


def turn_text(record: Record) -> str:
    text, name = without_blobs(str(record.get("text") or "")), record.get("name")
    is_named = text and name and record["kind"] == "turn" and not text.startswith(f"{name}:")
    return (f"{name}: {text}" if is_named else text).encode("utf-8", "replace").decode()


def parse_journal(path: str, text: str) -> Note:
    note = Note()
    day = find_date(path)
    session, section = None, 1
    for number, line in enumerate(split_lines(text), start=1):
        record = as_written(line)
        if record is None or record["v"] > FORMAT:
            why = "was written by a newer memsvc; upgrade" if record else "is not a whole record, and is passed over"
            note.warnings += [f"line {number} {why}"] if line.strip() else []
        elif record["kind"] in TURN_KINDS and (said := turn_text(record)).strip():
            if record.get("session") != session:
                session, section = record.get("session"), number
            label = record.get("role") if record["kind"] == "turn" else record["kind"].replace("_", " ")
            entry = Entry(
                id=record["id"].encode("ascii", "replace").decode(),
                start_line=number,
                end_line=number,
                snippet=said,
                heading=f"{record['time'][11:16]} {label}".encode("ascii", "replace").decode(),
                context="" if record["kind"] == "turn" else str(label),
                body=said + _in_plain_words(said) if record["kind"] == "tool_call" else said,
                day=day,
                type="log",
                source=next((name for name in SOURCES[1:] if name == record.get("source")), "tool"),
                section=section,
            )
            note.entries.append(entry)
    return note


# Whole flags and file names, so that `--rm` and `del.py` are not taken for commands.
_COMMAND_WORD = re.compile(r"[\w.-]+(?![\w./-])")
_VERBS = {
    **dict.fromkeys(
        ("rm", "rmdir", "unlink", "del", "Remove-Item", "-delete", "os.remove", "shutil.rmtree"),
        "deleted files 删除了一些文件",
    ),
    **dict.fromkeys(("mv", "Move-Item"), "moved or renamed files 移动了一些文件"),
    **dict.fromkeys(("cp", "Copy-Item"), "copied files 复制了一些文件"),
    **dict.fromkeys(("mkdir", "touch"), "created files 创建了一些文件"),
    **dict.fromkeys(("kill", "pkill"), "stopped a process 停止了进程"),
}


def _in_plain_words(call: str) -> str:
    """People ask what was deleted, and the call says `rm`."""
    words = _COMMAND_WORD.findall(call)
    return "".join(f" ({verb})" for verb in dict.fromkeys(_VERBS[word] for word in words if word in _VERBS))
