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
    if NAME not in servers:
        text, diff = _with_server(text, wanted), [f"+ {_PLACE} = {json.dumps(wanted, ensure_ascii=False)}"]
    elif is_our_server(servers[NAME]):
        if not isinstance(named := servers[NAME].get("env_vars", []), list):
            raise ValueError(f"{_PLACE}.env_vars must be a list")
        wanted["env_vars"] = named + [name for name in variables if name not in named]
        document: Any = tomlkit.parse(text)
        changed = {key: value for key, value in wanted.items() if servers[NAME].get(key) != value}
        for key, value in changed.items():
            document[_SERVERS][NAME][key] = value
        diff = [f"~ {_PLACE}.{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in changed.items()]
        text = tomlkit.dumps(document) if changed else text
    else:
        raise ValueError(f"{_PLACE} was set by hand and must be removed or renamed first")
    _confirm(text, values | {_SERVERS: servers | {NAME: servers.get(NAME, {}) | wanted}})
    return Edited(text, diff)


def _with_server(text: str, entry: dict[str, Any]) -> str:
    """Appends the table as text, because tomlkit would move blank lines that an uninstall cannot put back."""
    newline = "\r\n" if "\r\n" in text else "\n"
    table = f"[{_PLACE}]\n{tomlkit.dumps(entry)}".replace("\n", newline)
    if text and not text.endswith("\n"):
        appended = text + newline * 2 + table.removesuffix(newline)
    else:
        appended = text + (newline if text else "") + table
    if _meaning(appended) is not None:
        return appended
    # The servers are an inline table, which no header may extend.
    document: Any = tomlkit.parse(text)
    inline = tomlkit.inline_table()
    inline.update(entry)
    document[_SERVERS][NAME] = inline
    return tomlkit.dumps(document)


def remove_server(text: str) -> Edited:
    values = tomllib.loads(text)
    if not isinstance(servers := values.get(_SERVERS), dict) or not is_our_server(servers.get(NAME)):
        return Edited(text, [])
    del servers[NAME]
    cut = TABLE.sub(lambda table: "" if table["header"].startswith((f"[{_PLACE}]", f"[{_PLACE}.")) else table[0], text)
    if not text.endswith("\n"):
        cut = re.sub(r"\r?\n\Z", "", cut)
    if _meaning(cut) != _canonical(values):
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
