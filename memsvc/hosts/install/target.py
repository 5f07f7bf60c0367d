"""What the installer needs to know about a host's files."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from memsvc.hosts.install.json_settings import JsonSettings
from memsvc.hosts.install.receipt import Receipt

QUOTA_NOTE = (
    "The model of {host} will write the notes, which spends some of your quota there; "
    "install again with --no-model to decline."
)
# In place of a host's own instructions, which are about coding and many times as long as our prompt.
SYSTEM_PROMPT = "You write notes for a memory service. Reply only with what is asked for."


@dataclass(frozen=True)
class Edited:
    text: str
    diff: list[str]
    notes: list[str] = field(default_factory=list)


# Both raise ValueError, naming the place, for a file that they cannot edit.
Add = Callable[[str, Receipt, Path], Edited]
Remove = Callable[[str, Receipt], Edited]


@dataclass(frozen=True)
class Target:
    file: Path
    add: Add
    remove: Remove


def json_target(
    file: Path, add: Callable[[JsonSettings, Path], list[str]], remove: Callable[[JsonSettings], None]
) -> Target:
    """`add` returns notes for the user."""

    def added(text: str, receipt: Receipt, workspace: Path) -> Edited:
        notes = add(settings := JsonSettings(text, receipt), workspace)
        return Edited(settings.result(), settings.diff, notes)

    def removed(text: str, receipt: Receipt) -> Edited:
        remove(settings := JsonSettings(text, receipt))
        return Edited(settings.result(), settings.diff)

    return Target(file, added, removed)


def named_path(variable: str, default: Path) -> Path:
    named = os.environ.get(variable, "").strip()
    return Path(named).expanduser().absolute() if named else default
