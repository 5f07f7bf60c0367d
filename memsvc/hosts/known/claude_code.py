"""Claude Code: hooks in settings.json, and the MCP server in .claude.json."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from memsvc.hosts.host import (
    NAME,
    SYSTEM_PROMPT,
    TOOLS_NOTE,
    Hook,
    Host,
    ModelCommand,
    Transcripts,
    named_path,
    settings_in,
)

if TYPE_CHECKING:
    from memsvc.hosts.install.files import FileEdit

_ALLOWED = ("permissions", "allow")
# One reply with no tools, hooks or transcript. --bare would also ignore a subscription's login.
_ISOLATION = ("--safe-mode", "--strict-mcp-config", "--no-session-persistence", "--tools", "")
_NO_ATTACHMENTS = {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1", "CLAUDE_CODE_DISABLE_FILE_MENTIONS": "1"}
_MODEL_VARIABLES = (
    "CLAUDE_CONFIG_DIR ANTHROPIC_*_URL ANTHROPIC_*MODEL ANTHROPIC_*_ID ANTHROPIC_FOUNDRY_RESOURCE CLAUDE_CODE_USE_* "
    "CLAUDE_CODE_SKIP_*_AUTH AWS_PROFILE AWS_*REGION CLOUD_ML_REGION GOOGLE_APPLICATION_CREDENTIALS "
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC DISABLE_TELEMETRY DISABLE_ERROR_REPORTING DISABLE_AUTOUPDATER"
)
_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS", "CLAUDE_CODE_OAUTH_TOKEN")
_CLOUD_KEYS = {
    "CLAUDE_CODE_USE_BEDROCK": "AWS_BEARER_TOKEN_BEDROCK AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN",
    "CLAUDE_CODE_USE_FOUNDRY": "ANTHROPIC_FOUNDRY_API_KEY",
}


def _files(use_model: bool) -> list["FileEdit"]:
    from memsvc.hosts.install import json_settings as edits
    from memsvc.hosts.mcp_stdio import listed_tools

    # One by one, since a rule for the whole server would allow memory_forget too.
    rules = [f"mcp__{NAME}__{tool['name']}" for tool in listed_tools() if not tool["annotations"]["destructiveHint"]]

    def hooks(settings: edits.JsonSettings, workspace: Path) -> list[str]:
        edits.add_hooks(settings, HOST, workspace)
        edits.add_names(settings, _ALLOWED, rules)
        if settings.get(("disableAllHooks",)) is True:
            return [TOOLS_NOTE, "disableAllHooks is set, so Claude Code will run no hook until you remove it."]
        return [TOOLS_NOTE, "Start a new Claude Code session to use memsvc."]

    def remove(settings: edits.JsonSettings) -> None:
        edits.remove_names(settings, _ALLOWED, rules)
        edits.remove_hooks(settings, HOST)

    def server(settings: edits.JsonSettings, workspace: Path) -> list[str]:
        edits.add_server(settings, HOST, workspace)
        return []

    return [
        edits.json_edit(_folder() / "settings.json", hooks, remove),
        edits.json_edit(_state_file(), server, edits.remove_server),
    ]


def _folder() -> Path:
    return named_path("CLAUDE_CONFIG_DIR", Path.home() / ".claude")


def _state_file() -> Path:
    return named_path("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json"


def _model_keys() -> list[str]:
    """A login goes before a key, which `claude -p` would bill without asking. A gateway needs its own."""
    if clouds := [keys for switch, keys in _CLOUD_KEYS.items() if os.environ.get(switch)]:
        return clouds[0].split()
    state = settings_in(_state_file(), json.loads)
    return [] if state.get("oauthAccount") and not os.environ.get("ANTHROPIC_BASE_URL") else list(_KEYS)


def _model_name(variables: Mapping[str, str]) -> str | None:
    folder = Path(variables.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()
    return variables.get("ANTHROPIC_MODEL") or settings_in(folder / "settings.json", json.loads).get("model")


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
    model=ModelCommand(
        "claude",
        arguments=lambda folder: ["-p", *_ISOLATION, "--effort", "low", "--system-prompt", SYSTEM_PROMPT],
        environment=lambda folder: _NO_ATTACHMENTS,
        variables=_MODEL_VARIABLES,
        keys=_model_keys,
        named=_model_name,
        mention=rb"(?<![A-Za-z0-9])@",  # for a release that lacks those switches
    ),
    transcripts=lambda: Transcripts(_folder() / "projects", ("*/*.jsonl",)),
    off_switches=(("disableAllHooks", True),),
)
