"""Claude Code: hooks in settings.json, and the MCP server in .claude.json."""

from pathlib import Path

from memsvc.hosts.install.commands import NAME, is_our_server, mcp_command
from memsvc.hosts.install.hooks import add_hooks, remove_hooks
from memsvc.hosts.install.json_settings import JsonSettings
from memsvc.hosts.install.target import SYSTEM_PROMPT, Target, json_target, named_path

_SERVER = ("mcpServers", NAME)


def targets() -> list[Target]:
    return [
        json_target(named_path("CLAUDE_CONFIG_DIR", Path.home() / ".claude") / "settings.json", _hooks, remove_hooks),
        json_target(named_path("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json", _add_server, _remove_server),
    ]


def model_arguments() -> list[str]:
    """One reply with no tools, hooks or transcript. --bare would also ignore a subscription's login."""
    isolation = ["--safe-mode", "--strict-mcp-config", "--no-session-persistence", "--tools", ""]
    return ["-p", *isolation, "--system-prompt", SYSTEM_PROMPT]


def _hooks(settings: JsonSettings, workspace: Path) -> list[str]:
    # Without a timeout of its own, SessionEnd shares 1.5 seconds with every other hook.
    add_hooks(settings, "claude-code", workspace, "startup|resume|clear|compact|fork", end_seconds=10)
    if settings.get(("disableAllHooks",)) is True:
        return ["disableAllHooks is set, so Claude Code will run no hook until you remove it."]
    return ["Start a new Claude Code session to use memsvc."]


def _add_server(settings: JsonSettings, workspace: Path) -> list[str]:
    command, *arguments = mcp_command("claude-code", workspace)
    if (entry := settings.get(_SERVER)) is None:
        settings.assign(_SERVER, {"type": "stdio", "command": command, "args": arguments})
    elif is_our_server(entry):
        settings.put((*_SERVER, "command"), command)
        settings.put((*_SERVER, "args"), arguments)
    else:
        raise ValueError(f"mcpServers.{NAME} was set by hand and must be removed or renamed first")
    return []


def _remove_server(settings: JsonSettings) -> None:
    if is_our_server(settings.get(_SERVER)):
        settings.take_out(_SERVER)
