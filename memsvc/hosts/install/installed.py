"""Reading back what an install left in a host's settings."""

import ast
import os
import shlex
import subprocess
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from memsvc.errors import MemsvcError
from memsvc.hosts.host import Host, is_our_command, is_our_hook, is_our_server
from memsvc.hosts.install.codex_trust import untrusted_events
from memsvc.hosts.install.files import FileEdit, explaining_errors, load_receipt, read_text, receipt_path
from memsvc.hosts.install.json5 import parse


@dataclass
class Installed:
    """What the host will run."""

    hook: str | None = None
    server: list[str] | None = None
    interpreters: list[str] = field(default_factory=list)
    workspaces: list[Path] = field(default_factory=list)


def files_of(host: Host, use_model: bool = True) -> list[FileEdit]:
    """With links followed, as the receipts name them."""
    return [edit.resolved() for edit in host.files(use_model)]


def is_installed(host: Host) -> bool:
    """Without a receipt the settings decide, since they may have come from another machine."""
    for edit in files_of(host):
        if receipt_path(edit.file).exists():
            return True
        try:
            with explaining_errors(edit.file):
                if edit.remove(read_text(edit.file), load_receipt(edit.file)).diff:
                    return True
        except MemsvcError:  # Nothing says that this file is any concern of ours.
            continue
    return False


def read_installed(host: Host) -> Installed:
    found = Installed()
    for edit in files_of(host):
        with explaining_errors(edit.file):
            for table in _tables(_values_in(edit.file)):
                if is_our_hook(table):
                    found.hook = found.hook or table["command"]
                    words = [word.strip('"') for word in shlex.split(table["command"], posix=os.name != "nt")]
                elif is_our_server(table):
                    found.server = words = [str(word) for word in (table.get("command"), *table["args"])]
                elif is_our_command(table.get("command")) and isinstance(table.get("workspace"), str):  # A plugin.
                    command, place = [str(word) for word in table["command"]], ["--workspace", table["workspace"]]
                    found.hook = shell_line(words := [*command, "hook", "--host", host.name, *place])
                    found.server = [*command, "mcp", *place] if host.has_mcp else None
                else:
                    continue
                if words[0] not in found.interpreters:
                    found.interpreters.append(words[0])
                if "--workspace" in words[:-1]:
                    root = Path(words[words.index("--workspace") + 1]).expanduser()
                    found.workspaces += [root] * (root not in found.workspaces)
    return found


def pending_changes(host: Host, workspace: Path, use_model: bool) -> list[str]:
    """What an install would change in the host's own files, as lines that start with +, ~ or -."""
    changes = []
    for edit in files_of(host, use_model):
        with explaining_errors(edit.file):
            changes += edit.add(read_text(edit.file), load_receipt(edit.file), workspace).diff
    return changes


def obstacles(host: Host) -> Iterator[tuple[str, str]]:
    """Settings of the host's own that keep the installed hooks from running, each with its fix."""
    files = [edit.file for edit in host.files(False)]
    for file, (place, off) in product(files, host.off_switches):
        value = _values_in(file)
        for key in place.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if value is off:
            yield f"{place} is {str(off).lower()}, so no hook runs", f"Remove it from {file}."
    if host.needs_trust and (events := list(untrusted_events(files[0], read_text(files[1])))):
        yield f"{', '.join(events)} must be trusted and on", f"Open /hooks in {host.name} and trust memsvc's hooks."


def shell_line(words: list[str]) -> str:
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _values_in(file: Path) -> Any:
    if file.suffix in (".yaml", ".yml") or not (text := read_text(file)).strip():
        return None
    if file.suffix == ".py":
        return list(_plugin_arguments(text))
    return tomllib.loads(text) if file.suffix == ".toml" else parse(text).value


def _plugin_arguments(source: str) -> Iterator[dict[str, Any]]:
    """A plugin in Python is given the command and the workspace in one call."""
    with suppress(SyntaxError):
        for call in (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)):
            with suppress(ValueError):
                yield dict(zip(("command", "workspace"), map(ast.literal_eval, call.args), strict=True))


def _tables(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _tables(inner)
