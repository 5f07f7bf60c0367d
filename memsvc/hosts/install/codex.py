"""Codex: hooks in hooks.json, and the MCP server in config.toml."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

import tomlkit

from memsvc.hosts.install.commands import NAME, is_our_server, mcp_command
from memsvc.hosts.install.files import read_text
from memsvc.hosts.install.hooks import add_hooks, remove_hooks
from memsvc.hosts.install.json_settings import JsonSettings
from memsvc.hosts.install.receipt import Receipt
from memsvc.hosts.install.target import SYSTEM_PROMPT, Edited, Target, json_target, named_path

_SERVERS = "mcp_servers"
_PLACE = f"{_SERVERS}.{NAME}"
# Our table or one below it, with the blank line above, up to its last key. Comments after it belong to what follows.
_TABLE = re.compile(
    rf"(?:^\r?\n)?^\[{re.escape(_PLACE)}[.\]].*(?:(?:\n[ \t]*(?:#.*|\r)?)*\n[ \t]*[^\s#\[].*)*\n?", re.M
)
# As settings, because --disable fails on a feature that this release of Codex does not know.
_FEATURES_OFF = (
    "hooks memories shell_tool shell_snapshot unified_exec code_mode_host apps plugins multi_agent goals "
    "view_image image_generation browser_use computer_use sleep_tool tool_suggest"
)
_MODEL_SETTINGS = (
    *(f"features.{name}=false" for name in _FEATURES_OFF.split()),
    "agents.enabled=false",
    "tools.experimental_request_user_input.enabled=false",
    "tools.update_plan.enabled=false",
    "skills.include_instructions=false",
    "web_search=disabled",
    "notify=[]",
    f"instructions={SYSTEM_PROMPT}",
)


def targets() -> list[Target]:
    folder = _folder()
    return [json_target(folder / "hooks.json", _hooks, remove_hooks), Target(folder / "config.toml", _add, _remove)]


def model_arguments() -> list[str]:
    """One reply with no hooks or transcript, and as few tools as Codex allows. The user's provider stays."""
    settings = [word for setting in (*_MODEL_SETTINGS, _servers_off()) for word in ("-c", setting)]
    return ["exec", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only", *settings]


def _servers_off() -> str:
    """Codex has no switch for all of them. Each gets a transport, or it would be invalid once the user removes it."""
    servers: dict[str, Any]
    try:
        servers = dict(tomllib.loads(read_text(_folder() / "config.toml")).get(_SERVERS, {}))
    except (OSError, ValueError, TypeError):
        servers = {}
    off = tomlkit.inline_table()
    servers[NAME] = {}
    for name, server in sorted(servers.items()):
        transport = "url" if isinstance(server, dict) and "url" in server else "command"
        off[name] = {"enabled": False, transport: "off"}
    return f"{_SERVERS}={off.as_string()}"


def _folder() -> Path:
    return named_path("CODEX_HOME", Path.home() / ".codex")


def _hooks(settings: JsonSettings, workspace: Path) -> list[str]:
    # Codex gives SessionEnd 3 seconds at most.
    add_hooks(settings, "codex", workspace, "startup|resume|clear|compact", end_seconds=3)
    return ["Open /hooks in Codex and trust the memsvc hooks: it skips new or changed hooks until you do."]


def _add(text: str, receipt: Receipt, workspace: Path) -> Edited:
    values = tomllib.loads(text)
    command, *arguments = mcp_command("codex", workspace)
    wanted = {"command": command, "args": arguments}
    if not isinstance(servers := values.get(_SERVERS, {}), dict):
        raise ValueError(f"{_SERVERS} must be a table")
    if NAME not in servers:
        text, diff = _with_server(text, wanted), [f"+ {_PLACE} = {json.dumps(wanted, ensure_ascii=False)}"]
    elif is_our_server(servers[NAME]):
        document: Any = tomlkit.parse(text)
        changed = {key: value for key, value in wanted.items() if servers[NAME].get(key) != value}
        for key, value in changed.items():
            document[_SERVERS][NAME][key] = value
        diff = [f"~ {_PLACE}.{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in changed.items()]
        text = tomlkit.dumps(document) if changed else text
    else:
        raise ValueError(f"{_PLACE} was set by hand and must be removed or renamed first")
    _confirm(text, values | {_SERVERS: servers | {NAME: servers.get(NAME, {}) | wanted}})
    features = values.get("features")
    hooks_off = isinstance(features, dict) and features.get("hooks") is False
    return Edited(text, diff, ["features.hooks is false, so Codex will run no hook until you remove it."] * hooks_off)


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


def _remove(text: str, receipt: Receipt) -> Edited:
    values = tomllib.loads(text)
    if not isinstance(servers := values.get(_SERVERS), dict) or not is_our_server(servers.get(NAME)):
        return Edited(text, [])
    del servers[NAME]
    cut = _TABLE.sub("", text)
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
