"""Adding the MCP server to a TOML file's `mcp_servers` table, and removing it."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

import tomlkit

from memsvc.hosts.host import NAME, Host, is_our_server, mcp_command
from memsvc.hosts.install.files import Edited, read_text

_SERVERS = "mcp_servers"
_PLACE = f"{_SERVERS}.{NAME}"
# A table with the blank line above, up to its last key. Comments after it belong to what follows.
TABLE = re.compile(r"(?:^\r?\n)?^(?P<header>\[.*)(?:(?:\n[ \t]*(?:#.*|\r)?)*\n[ \t]*[^\s#\[].*)*\n?", re.M)


def servers_off(file: Path) -> str:
    """A setting that turns each server off. Each gets a transport, or it is invalid once the user removes it."""
    servers: dict[str, Any]
    try:
        servers = dict(tomllib.loads(read_text(file)).get(_SERVERS, {}))
    except (OSError, ValueError, TypeError):
        servers = {}
    off = tomlkit.inline_table()
    servers[NAME] = {}
    for name, server in sorted(servers.items()):
        transport = "url" if isinstance(server, dict) and "url" in server else "command"
        off[name] = {"enabled": False, transport: "off"}
    return f"{_SERVERS}={off.as_string()}"


def add_server(text: str, host: Host, workspace: Path, variables: list[str]) -> Edited:
    """`variables` are the names of those that the host is to pass on."""
    values = tomllib.loads(text)
    command, *arguments = mcp_command(host.name, workspace)
    wanted = {"command": command, "args": arguments, "env_vars": variables}
    if not isinstance(servers := values.get(_SERVERS, {}), dict):
        raise ValueError(f"{_SERVERS} must be a table")
    if NAME in servers and not is_our_server(servers[NAME]):
        raise ValueError(f"{_PLACE} was set by hand and must be removed or renamed first")
    if not isinstance(named := (old := servers.get(NAME, {})).get("env_vars", []), list):
        raise ValueError(f"{_PLACE}.env_vars must be a list")
    wanted["env_vars"] = named + [name for name in variables if name not in named]
    if not (changed := {key: value for key, value in wanted.items() if old.get(key) != value}):
        return Edited(text, [])
    document: Any = tomlkit.parse(text)
    if old:
        document[_SERVERS][NAME].update(changed)
        diff = [f"~ {_PLACE}.{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in changed.items()]
    else:
        document.setdefault(_SERVERS, tomlkit.table(is_super_table=True))[NAME] = wanted
        diff = [f"+ {_PLACE} = {json.dumps(wanted, ensure_ascii=False)}"]
    _confirm(text := tomlkit.dumps(document), values | {_SERVERS: servers | {NAME: old | wanted}})
    return Edited(text, diff)


def remove_server(text: str) -> Edited:
    values = tomllib.loads(text)
    if not isinstance(servers := values.get(_SERVERS), dict) or not is_our_server(servers.get(NAME)):
        return Edited(text, [])
    del servers[NAME]
    # As text, because tomlkit would delete the comments above the next table too.
    cut = TABLE.sub(lambda table: "" if table["header"].startswith((f"[{_PLACE}]", f"[{_PLACE}.")) else table[0], text)
    if _meaning(cut) != _canonical(values):  # It has no header of its own.
        document: Any = tomlkit.parse(text)
        del document[_SERVERS][NAME]
        _confirm(cut := tomlkit.dumps(document), values)
    return Edited(cut, [f"- {_PLACE}"])


def _confirm(text: str, values: dict[str, Any]) -> None:
    if _meaning(text) != _canonical(values):
        raise ValueError(f"{_SERVERS} must be written as one [{_SERVERS}.NAME] table for each server")


def _meaning(text: str) -> str | None:
    try:
        return _canonical(tomllib.loads(text))
    except tomllib.TOMLDecodeError:
        return None


def _canonical(values: dict[str, Any]) -> str:
    """No servers and an empty table of them mean the same."""
    return json.dumps({_SERVERS: {}} | values, sort_keys=True, default=str)
