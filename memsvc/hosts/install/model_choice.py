"""Records that a host's model may write the notes of that host's conversations, and with which credential."""

import hashlib
import json
import os
import re
import shutil
import tomllib
from pathlib import Path

from memsvc.config import MODEL_KEYS, host_model_path, user_config_path
from memsvc.hosts.child import Choice
from memsvc.hosts.host import QUOTA_NOTE, ModelCommand
from memsvc.hosts.install.files import Edited, FileEdit, Receipt, read_text

# Version 0.2 set one host's command for every conversation. The digest tells a line that the user has not edited.
_OLD_LINE = re.compile(
    r"(?P<table>(?:^\r?\n)?^\[workspaces\..*\]\r?\n)?"
    r"^[ \t]*llm_command = (?P<array>\[.*\]) +# Set by memsvc install for (?P<hosts>[a-z0-9, -]+) \((?P<digest>\w+)\)"
    r"\r?(?:\n|\Z)",
    re.M,
)
_RESTART_NOTE = "A memsvc server that is running keeps to its old models until you restart it."


def choice_edit(host: str, model: ModelCommand, use_model: bool) -> FileEdit:
    path = host_model_path(host)

    def add(text: str, receipt: Receipt, workspace: Path) -> Edited:
        if not use_model:
            return edited(text, "")
        if _has_own_model(workspace):
            return edited(text, "", "Your own language model setting stays, so the host's model is not used for notes.")
        if not (program := shutil.which(model.program)):
            note = f"`{model.program}` is not on PATH, so no model of it was chosen; add it and install again."
            return Edited(text, [], [note])
        # Not resolved: the link stays when an update replaces the version that it points to.
        choice = Choice.of(model, str(Path(program).absolute()), workspace)
        return edited(
            text, json.dumps(choice._asdict(), indent=2) + "\n", QUOTA_NOTE.format(host=choice.described(host))
        )

    def edited(old: str, new: str, *notes: str) -> Edited:
        diff = [f"{'~' if old and new else '+' if new else '-'} the model of {host}"] * (old != new)
        return Edited(new, diff, [*notes, *[_RESTART_NOTE] * len(diff)])

    return FileEdit(path, add, lambda text, receipt: edited(text, ""))


def old_command_edit() -> FileEdit:
    """Takes the commands that version 0.2 wrote out of the user's config."""

    def remove(text: str, *_: object) -> Edited:
        hosts = ", ".join(line["hosts"] for line in _old_lines(text))
        note = f"Each host's model now gets only its own conversations. To keep using it, install again: {hosts}."
        return Edited(_without_old_lines(text), ["- llm_command"], [note]) if hosts else Edited(text, [])

    return FileEdit(user_config_path(), remove, remove)


def hosts_of_old_command() -> list[str]:
    return [host for line in _old_lines(_config()) for host in line["hosts"].split(", ")]


def is_config_readable() -> bool:
    """One that is not must not keep a host's own files from being changed."""
    return bool(_config()) or not user_config_path().exists() or not user_config_path().stat().st_size


def _config() -> str:
    try:
        return read_text(user_config_path())
    except (OSError, ValueError):
        return ""


def _old_lines(text: str) -> list[re.Match[str]]:
    lines = _OLD_LINE.finditer(text)
    return [line for line in lines if line["digest"] == hashlib.sha256(line["array"].encode()).hexdigest()[:8]]


def _without_old_lines(text: str) -> str:
    for line in reversed(_old_lines(text)):
        rest = text[line.end() :]
        has_other_keys = re.match(r"(?:[ \t]*(?:#.*)?\r?\n)*[ \t]*[^\s#\[]", rest)
        text = text[: line.start()] + ((line["table"] or "") if has_other_keys else "") + rest
    return text


def _has_own_model(workspace: Path) -> bool:
    config = tomllib.loads(_without_old_lines(_config()))
    tables = config.get("workspaces", {}).items()
    own = [config, *(table for key, table in tables if Path(os.path.realpath(Path(key).expanduser())) == workspace)]
    return any(os.environ.get(f"MEMSVC_{key.upper()}") or any(key in table for table in own) for key in MODEL_KEYS)
