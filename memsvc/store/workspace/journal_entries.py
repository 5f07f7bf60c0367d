"""A file of the journal to entries: one for each turn, tool call and result."""

import re
from enum import IntEnum

from memsvc.api.results import SOURCES
from memsvc.store.workspace.conflicts import CONFLICT
from memsvc.store.workspace.entries import Entry, Note
from memsvc.store.workspace.journal import TURN_KINDS, turn_text
from memsvc.store.workspace.records import FORMAT, Record, as_written, is_git_marker
from memsvc.text.dates import find_date
from memsvc.text.encoding import split_lines
from memsvc.text.forgotten import is_all_forgotten

# A turn has no headings, so its `context` says how much of it is embedded. These hold no term.
ASKED, REPLIED, WORKED = "\x01", "\x02", "\x03"


class Role(IntEnum):
    NOTE = 0
    USER = 1
    EXTERNAL = 2
    ASSISTANT = 3
    CALL = 4
    RESULT = 5
    GAP = 6  # A request that was forgotten or withheld. Its reply must not pass to the request before it.


_ROLES = {"user": Role.USER, "external": Role.EXTERNAL, "call": Role.CALL, "result": Role.RESULT}


def role_of(turn: Entry) -> Role:
    return _ROLES.get(turn.heading.rpartition(" ")[2], Role.ASSISTANT) if turn.id else Role.GAP


def speaker_of(turn: Entry) -> str:
    """Such as "user", "tool call" or "rejected tool call"."""
    return turn.heading.partition(" ")[2]


def up_to_last_turn(text: str) -> str:
    """The records that follow it give no entries, so adding one calls for no indexing."""
    stop = len(text)
    while stop:
        start = text.rfind("\n", 0, stop - 1) + 1
        record = as_written(text[start:stop])
        if record is None or record["v"] > FORMAT or record["kind"] in TURN_KINDS:
            break
        stop = start
    return text[:stop]


def parse_journal(path: str, text: str) -> Note:
    note, turns = Note(), []
    for number, line in enumerate(split_lines(text), start=1):
        record = as_written(line)
        if is_git_marker(line):
            note.warnings += [f"line {number} {CONFLICT}"] if line.startswith("<") else []
        elif record is None or record["v"] > FORMAT:
            why = "was written by a newer memsvc; upgrade" if record else "is not a whole record, and is passed over"
            note.warnings += [f"line {number} {why}"] if line.strip() else []
        elif record["kind"] in TURN_KINDS:
            turns.append((number, record))
    day, goes_on = find_date(path), set[str | None]()
    for number, record in reversed(turns):
        said = "" if is_all_forgotten(str(record.get("text"))) else turn_text(record)
        session, is_asked = _printable(record.get("session")), record.get("role") in ("user", "external")
        is_work = record["kind"] != "turn" or session in goes_on
        (goes_on.discard if is_asked else goes_on.add)(session)
        if (is_kept := bool(said.strip())) or record.get("role") == "user":
            entry = Entry(
                id=record["id"].encode("ascii", "replace").decode() * is_kept,
                start_line=number,
                end_line=number,
                snippet=said,
                heading=f"{record['time'][11:16]} {_speaker(record)}".encode("ascii", "replace").decode(),
                context=ASKED if is_asked and is_kept else WORKED if is_work or not is_kept else REPLIED,
                body=said + _in_plain_words(said) if record["kind"] == "tool_call" else said,
                day=day,
                type="log",
                source=next((name for name in SOURCES[1:] if name == record.get("source")), "tool"),
                section=1,
                project=_printable(record.get("project")) if is_kept else None,
                session=session,
            )
            note.entries.append(entry)
    note.entries.reverse()
    return note


def _speaker(record: Record) -> str:
    if record["kind"] == "turn":
        return str(record.get("role"))
    outcome = f"{record['outcome']} " if record.get("outcome") in ("failed", "rejected") else ""
    return outcome + str(record["kind"]).replace("_", " ")


def _printable(name: object) -> str | None:
    return name if isinstance(name, str) and name.isprintable() else None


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
