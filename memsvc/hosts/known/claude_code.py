"""Claude Code: hooks in settings.json, and the MCP server in .claude.json."""

from pathlib import Path
from typing import TYPE_CHECKING

from memsvc.hosts.host import NAME, SYSTEM_PROMPT, TOOLS_NOTE, Hook, Host, ModelCommand, Transcripts, named_path

if TYPE_CHECKING:
    from memsvc.hosts.install.files import FileEdit

_ALLOWED = ("permissions", "allow")


def _files(use_model: bool) -> list["FileEdit"]:
    from memsvc.hosts.install.json_settings import (
        JsonSettings,
        add_hooks,
        add_names,
        add_server,
        json_edit,
        remove_hooks,
        remove_names,
        remove_server,
    )
    from memsvc.hosts.mcp_stdio import listed_tools

    # One by one, since a rule for the whole server would allow memory_forget too.
    rules = [f"mcp__{NAME}__{tool['name']}" for tool in listed_tools() if not tool["annotations"]["destructiveHint"]]

    def hooks(settings: JsonSettings, workspace: Path) -> list[str]:
        add_hooks(settings, HOST, workspace)
        add_names(settings, _ALLOWED, rules)
        if settings.get(("disableAllHooks",)) is True:
            return [TOOLS_NOTE, "disableAllHooks is set, so Claude Code will run no hook until you remove it."]
        return [TOOLS_NOTE, "Start a new Claude Code session to use memsvc."]

    def remove(settings: JsonSettings) -> None:
        remove_names(settings, _ALLOWED, rules)
        remove_hooks(settings, HOST)

    def server(settings: JsonSettings, workspace: Path) -> list[str]:
        add_server(settings, HOST, workspace)
        return []

    folder = named_path("CLAUDE_CONFIG_DIR", Path.home() / ".claude")
    return [
        json_edit(folder / "settings.json", hooks, remove),
        json_edit(named_path("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json", server, remove_server),
    ]


def _model_arguments() -> list[str]:
    """One reply with no tools, hooks or transcript. --bare would also ignore a subscription's login."""
    isolation = ["--safe-mode", "--strict-mcp-config", "--no-session-persistence", "--tools", ""]
    return ["-p", *isolation, "--system-prompt", SYSTEM_PROMPT]


HOST = Host(
    name="claude-code",
    hooks=(
        Hook("SessionStart", "bootstrap", matcher="startup|resume|clear|compact|fork"),
        Hook("SubagentStart", "brief"),
        Hook("UserPromptSubmit", "recall"),
        Hook("PreCompact", "flush"),
        Hook("Stop", "flush_later"),
        # Without a timeout of its own, SessionEnd shares 1.5 seconds with every other hook.
        Hook("SessionEnd", "flush_at_end"),
    ),
    files=_files,
    model=ModelCommand("claude", _model_arguments),
    transcripts=lambda: Transcripts(
        named_path("CLAUDE_CONFIG_DIR", Path.home() / ".claude") / "projects", ("*/*.jsonl",)
    ),
    off_switches=(("disableAllHooks", True),),
)
