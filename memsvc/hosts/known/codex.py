"""Codex: hooks in hooks.json, and the MCP server in config.toml."""

from pathlib import Path
from typing import TYPE_CHECKING

from memsvc.hosts.host import SYSTEM_PROMPT, Hook, Host, ModelCommand, Transcripts, named_path

if TYPE_CHECKING:
    from memsvc.hosts.install.files import FileEdit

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


def _files(use_model: bool) -> list["FileEdit"]:
    import tomllib

    from memsvc.hosts.install.files import Edited, FileEdit, Receipt
    from memsvc.hosts.install.json_settings import JsonSettings, add_hooks, json_edit, remove_hooks
    from memsvc.hosts.install.toml_settings import add_server, remove_server

    def hooks(settings: JsonSettings, workspace: Path) -> list[str]:
        add_hooks(settings, HOST, workspace)
        return ["Open /hooks in Codex and trust the memsvc hooks: it skips new or changed hooks until you do."]

    def server(text: str, receipt: Receipt, workspace: Path) -> Edited:
        edited, features = add_server(text, HOST, workspace), tomllib.loads(text).get("features")
        if isinstance(features, dict) and features.get("hooks") is False:
            edited.notes.append("features.hooks is false, so Codex will run no hook until you remove it.")
        return edited

    return [
        json_edit(_folder() / "hooks.json", hooks, lambda settings: remove_hooks(settings, HOST)),
        FileEdit(_folder() / "config.toml", server, lambda text, receipt: remove_server(text)),
    ]


def _model_arguments() -> list[str]:
    """One reply with no hooks or transcript, and as few tools as Codex allows. The user's provider stays."""
    from memsvc.hosts.install.toml_settings import servers_off

    off = servers_off(_folder() / "config.toml")
    settings = [word for setting in (*_MODEL_SETTINGS, off) for word in ("-c", setting)]
    return ["exec", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only", *settings]


def _folder() -> Path:
    return named_path("CODEX_HOME", Path.home() / ".codex")


HOST = Host(
    name="codex",
    hooks=(
        Hook("SessionStart", "bootstrap", matcher="startup|resume|clear|compact"),
        Hook("UserPromptSubmit", "recall"),
        Hook("PreCompact", "flush"),
        Hook("Stop", "flush_later"),
        # Codex gives SessionEnd 3 seconds at most.
        Hook("SessionEnd", "flush_at_end", timeout_seconds=3),
    ),
    files=_files,
    model=ModelCommand("codex", _model_arguments),
    transcripts=lambda: Transcripts(_folder(), ("sessions/**/rollout-*", "archived_sessions/**/rollout-*")),
    off_switches=(("features.hooks", False),),
    needs_trust=True,
    loads_agents_md="in_workspace",
)
