"""Codex: hooks in hooks.json, and the MCP server in config.toml."""

import json
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memsvc.hosts.host import SYSTEM_PROMPT, TOOLS_NOTE, Hook, Host, ModelCommand, Transcripts, named_path, settings_in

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
    'developer_instructions=""',
    "project_doc_max_bytes=0",
    "model_reasoning_effort=low",
)
_USERS_INSTRUCTIONS = ("AGENTS.md", "AGENTS.override.md")
_VARIABLES = (
    "XDG_CONFIG_HOME XDG_CACHE_HOME HF_HOME HF_HUB_CACHE HF_HUB_OFFLINE HF_ENDPOINT HF_TOKEN CODEX_HOME "
    "CLAUDE_CONFIG_DIR PYTHONPATH SSL_CERT_FILE HTTPS_PROXY HTTP_PROXY NO_PROXY https_proxy http_proxy no_proxy"
)


def _files(use_model: bool) -> list["FileEdit"]:
    from memsvc.hosts.install.codex_trust import remove_trust
    from memsvc.hosts.install.files import Edited, FileEdit, Receipt
    from memsvc.hosts.install.json_settings import JsonSettings, add_hooks, json_edit, remove_hooks
    from memsvc.hosts.install.toml_settings import add_server, remove_server

    def hooks(settings: JsonSettings, workspace: Path) -> list[str]:
        add_hooks(settings, HOST, workspace)
        return ["Open /hooks in Codex and trust the memsvc hooks: it skips new or changed hooks until you do."]

    def server(text: str, receipt: Receipt, workspace: Path) -> Edited:
        edited, features = add_server(text, HOST, workspace, _variables()), tomllib.loads(text).get("features")
        edited.notes.append(TOOLS_NOTE)  # Codex goes by the marks on the tools.
        if isinstance(features, dict) and features.get("hooks") is False:
            edited.notes.append("features.hooks is false, so Codex will run no hook until you remove it.")
        return edited

    def remove(text: str, receipt: Receipt) -> Edited:
        # An uninstall edits the last file first, so the hooks are still there to be counted.
        untrusted = remove_trust(text, _folder() / "hooks.json")
        edited = remove_server(untrusted.text)
        return Edited(edited.text, untrusted.diff + edited.diff)

    return [
        json_edit(_folder() / "hooks.json", hooks, lambda settings: remove_hooks(settings, HOST)),
        FileEdit(_folder() / "config.toml", server, remove),
    ]


def _variables() -> list[str]:
    """What memsvc reads from its environment. Codex gives an MCP server only the variables that are named."""
    from memsvc.config import _USER_KEYS
    from memsvc.models.hosted.providers import PROVIDERS

    own = [f"MEMSVC_{key.upper()}" for key in (*_USER_KEYS, "timezone", "extra_paths")]
    return [*own, *(name for provider in PROVIDERS.values() for name in provider.key_variables), *_VARIABLES.split()]


def _model_arguments(folder: Path) -> list[str]:
    """One reply with no hooks or transcript, and as few tools as Codex allows. The user's provider stays."""
    from memsvc.hosts.install.toml_settings import servers_off

    (instructions := folder / "instructions.md").write_text(SYSTEM_PROMPT)
    ours = f"model_instructions_file={json.dumps(str(instructions), ensure_ascii=False)}"
    off = servers_off(_folder() / "config.toml")
    settings = [word for setting in (*_MODEL_SETTINGS, ours, off) for word in ("-c", setting)]
    return ["exec", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only", *settings]


def _model_environment(folder: Path) -> dict[str, str]:
    """No setting keeps Codex from reading the AGENTS.md in its home, so it gets a home of links to all else.

    That cannot be done on Windows, nor with a login in the keyring, which is filed under the home's path.
    """
    can_link = os.name != "nt" and _config().get("cli_auth_credentials_store", "file") == "file"
    if not (can_link and any((_folder() / name).exists() for name in _USERS_INSTRUCTIONS)):
        return {}
    (home := folder / "home").mkdir()
    for file in _folder().iterdir():
        if file.name not in _USERS_INSTRUCTIONS:
            (home / file.name).symlink_to(file)
    return {"CODEX_HOME": str(home)}


def _model_keys() -> list[str]:
    """Those that the user's provider names. A login goes before a key, which `codex exec` would bill without asking."""
    config = _config()
    provider = config.get("model_providers", {}).get(config.get("model_provider"), {})
    named = [provider.get("env_key"), *provider.get("env_http_headers", {}).values()]
    has_login = (_folder() / "auth.json").exists() or config.get("cli_auth_credentials_store", "file") != "file"
    return [name for name in named if name] or ([] if has_login else ["CODEX_API_KEY", "CODEX_ACCESS_TOKEN"])


def _model_name(variables: Mapping[str, str]) -> str | None:
    folder = Path(variables.get("CODEX_HOME") or "~/.codex").expanduser()
    return settings_in(folder / "config.toml", tomllib.loads).get("model")


def _config() -> dict[str, Any]:
    return settings_in(_folder() / "config.toml", tomllib.loads)


def _folder() -> Path:
    return named_path("CODEX_HOME", Path.home() / ".codex")


HOST = Host(
    name="codex",
    hooks=(
        Hook("SessionStart", "bootstrap", matcher="startup|resume|clear|compact|fork"),
        Hook("SubagentStart", "brief"),
        Hook("UserPromptSubmit", "recall"),
        Hook("PreCompact", "flush"),
        Hook("Stop", "flush_later"),
        # Codex gives SessionEnd 3 seconds at most.
        Hook("SessionEnd", "flush_at_end", timeout_seconds=3),
    ),
    files=_files,
    model=ModelCommand(
        "codex",
        arguments=_model_arguments,
        environment=_model_environment,
        variables="CODEX_*HOME CODEX_CA_CERTIFICATE CODEX_OSS_* OPENAI_BASE_URL AWS_PROFILE AWS_*REGION",
        keys=_model_keys,
        named=_model_name,
    ),
    transcripts=lambda: Transcripts(_folder(), ("sessions/**/rollout-*", "archived_sessions/**/rollout-*")),
    off_switches=(("features.hooks", False),),
    needs_trust=True,
    loads_agents_md="in_workspace",
)
