"""The user's own config: an `llm_command` that lets a host's model write a workspace's notes.

A comment on the line names the hosts that offered their model, the one in use first. It also holds a digest of the
command, so a line that the user has edited is theirs.
"""

import hashlib
import json
import os
import re
import shutil
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit

from memsvc.config import user_config_path
from memsvc.hosts.host import QUOTA_NOTE, ModelCommand
from memsvc.hosts.install.files import Edited, FileEdit, Receipt, read_text
from memsvc.hosts.known import HOSTS

_MODEL_KEYS = ("llm_command", "llm_endpoint", "llm_model", "flush_model")
_MARK = "Set by memsvc install for"
_LINE = re.compile(rf"^[ \t]*llm_command = (\[.*\]) +# {_MARK} ([a-z0-9, -]+) \((\w+)\)\r?(?:\n|\Z)", re.M)
_RESTART_NOTE = "A memsvc server that is running keeps its old llm_command until you restart it."


def config_edit(host: str, model: ModelCommand, use_model: bool) -> FileEdit:
    """Sets or removes this host's command, and leaves those of other hosts."""

    def add(text: str, receipt: Receipt, workspace: Path) -> Edited:
        edit = _Edit(text)
        for key, hosts in edit.ours().items():
            if not _is_folder(key, workspace):
                edit.set_command(key, [other for other in hosts if other != host])
            elif not use_model or edit.has_own_model(workspace):
                edit.set_command(key, [])
        if use_model:
            edit.notes.append(_use_host(edit, host, model.program, workspace))
        return edit.result()

    def remove(text: str, receipt: Receipt) -> Edited:
        edit = _Edit(text)
        for key, hosts in edit.ours().items():
            if host in hosts:
                edit.set_command(key, [other for other in hosts if other != host])
        return edit.result()

    return FileEdit(user_config_path(), add, remove)


def why_not_editable() -> str | None:
    """Why the config cannot be edited. That must not keep a host's own files from being changed."""
    file = user_config_path()
    try:
        tomllib.loads(read_text(file))
        if file.exists() and not os.access(file, os.W_OK):
            raise PermissionError("it is read-only")
    except (OSError, ValueError) as error:
        return f"llm_command was left as it is, since {file} cannot be edited ({error})."
    return None


def is_still_set(file: Path) -> bool:
    """Whether the file holds a command that an install wrote."""
    return file == user_config_path().resolve() and bool(_our_lines(read_text(file)))


def _use_host(edit: "_Edit", host: str, program: str, workspace: Path) -> str:
    if edit.has_own_model(workspace):
        return "Your own language model setting stays, so the host's model is not used for notes."
    if not _command(host):
        return f"`{program}` is not on PATH, so its model will not write notes; add it and install again."
    key = next((key for key in edit.tables() if _is_folder(key, workspace)), str(workspace))
    hosts = edit.ours().get(key, [])
    edit.set_command(key, hosts if host in hosts else [*hosts, host])
    if key not in (ours := edit.ours()):
        return f"No llm_command was set; write this workspace in {user_config_path()} as a {_header(key)} table."
    return QUOTA_NOTE.format(host=ours[key][0])


class _Edit:
    def __init__(self, text: str) -> None:
        self._original = self._text = text
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._diff: list[str] = []
        self.notes: list[str] = []

    def result(self) -> Edited:
        is_changed = tomllib.loads(self._text) != tomllib.loads(self._original)
        return Edited(self._text, self._diff, self.notes + [_RESTART_NOTE] * is_changed)

    def tables(self) -> dict[str, dict[str, Any]]:
        return _tables(self._text)

    def ours(self) -> dict[str, list[str]]:
        """By workspace, the hosts named beside a command that an install wrote."""
        return {key: line[2].split(", ") for key, line in _our_lines(self._text).items()}

    def has_own_model(self, workspace: Path) -> bool:
        ours, names = self.ours(), set(tomllib.loads(self._text))
        for key, table in self.tables().items():
            if _is_folder(key, workspace):
                names |= table.keys() - ({"llm_command"} if key in ours else set())
        return any(name in names or os.environ.get(f"MEMSVC_{name.upper()}") for name in _MODEL_KEYS)

    def set_command(self, key: str, hosts: list[str]) -> None:
        """Writes the command of the first host, or takes ours out if there is none."""
        old, place = _our_lines(self._text).get(key), f"workspaces.{json.dumps(key, ensure_ascii=False)}.llm_command"
        command = None
        while hosts and not (command := _command(hosts[0])):
            if old and old[2].split(", ")[0] == hosts[0]:
                command = tomllib.loads(old[0])["llm_command"]  # It is only missing from this shell's PATH.
                break
            hosts = hosts[1:]
        before = self._text
        if command:
            array = tomlkit.item(command).as_string()
            value = f"{array}  # {_MARK} {', '.join(hosts)} ({_digest(array)})"
            if old:
                self._text = before[: old.start(1)] + value + before[old.end(3) + 1 :]
            else:
                self._insert(key, value)
            change = f"{'~' if old else '+'} {place} = {value}"
        else:
            if old:
                self._cut(key, old)
            change = f"- {place}"
        self._diff += [change] * (self._text != before)

    def _insert(self, key: str, value: str) -> None:
        text, newline = self._text, self._newline
        with suppress(ValueError):  # An inline table can be neither extended nor commented.
            if key in self.tables():
                document: Any = tomlkit.parse(text)
                item = tomlkit.parse(f"llm_command = {value}{newline}").item("llm_command")
                document["workspaces"][key]["llm_command"] = item
                text = tomlkit.dumps(document)
            else:
                table = f"{_header(key)}{newline}llm_command = {value}"
                is_open = text and not text.endswith("\n")
                text += newline * 2 + table if is_open else newline * bool(text) + table + newline
            if key in _our_lines(text):
                self._text = text

    def _cut(self, key: str, line: re.Match[str]) -> None:
        head, tail = self._text[: line.start()], self._text[line.end() :]
        if len(self.tables()[key]) == 1:
            head = re.sub(rf"(?m)(?:^\r?\n)?^{re.escape(_header(key))}\r?\n\Z", "", head)
        self._text = head + tail if line[0].endswith("\n") else re.sub(r"\r?\n\Z", "", head)


def _command(host: str) -> list[str] | None:
    # Not resolved: the link stays when an update replaces the version that it points to.
    if host in HOSTS and (model := HOSTS[host].model) and (program := shutil.which(model.program)):
        return [str(Path(program).absolute()), *model.arguments()]
    return None


def _our_lines(text: str) -> dict[str, re.Match[str]]:
    tables = _tables(text)
    lines: dict[str, re.Match[str]] = {}
    for line in _LINE.finditer(text):
        if line[3] == _digest(line[1]):
            without = _tables(text[: line.start()] + text[line.end() :])
            lines |= {key: line for key in tables if tables[key].keys() != without.get(key, {}).keys()}
    return lines


def _tables(text: str) -> dict[str, dict[str, Any]]:
    tables = tomllib.loads(text).get("workspaces")
    return {key: table for key, table in tables.items() if isinstance(table, dict)} if isinstance(tables, dict) else {}


def _is_folder(key: str, workspace: Path) -> bool:
    return Path(os.path.realpath(Path(key).expanduser())) == workspace


def _header(key: str) -> str:
    return f"[workspaces.{tomlkit.string(key).as_string()}]"


def _digest(array: str) -> str:
    return hashlib.sha256(array.encode()).hexdigest()[:8]
