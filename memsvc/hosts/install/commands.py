"""The commands that a host is told to run, and how to know them again under another interpreter."""

import shlex
import sys
from pathlib import Path
from typing import Any

NAME = "memsvc"
# Hosts run in the user's project; -P keeps a `memsvc` folder there from being imported.
_MODULE = ["-P", "-m", "memsvc"]


def base_command() -> list[str]:
    return [sys.executable, *_MODULE]


def hook_command(host: str, workspace: Path) -> str:
    return shlex.join([*base_command(), "hook", "--host", host, "--workspace", str(workspace)])


def mcp_command(host: str, workspace: Path) -> list[str]:
    return [*base_command(), "mcp", "--workspace", str(workspace), "--agent", host]


def is_our_command(words: Any) -> bool:
    return isinstance(words, list) and words[1:4] == _MODULE


def is_our_server(entry: Any) -> bool:
    return isinstance(entry, dict) and isinstance(entry.get("args"), list) and entry["args"][:4] == [*_MODULE, "mcp"]


def is_our_hook(handler: Any) -> bool:
    if not isinstance(handler, dict) or not isinstance(handler.get("command"), str):
        return False
    try:
        return shlex.split(handler["command"])[1:5] == [*_MODULE, "hook"]
    except ValueError:
        return False
