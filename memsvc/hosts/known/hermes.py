"""Hermes Agent: a plugin that loads the memory provider, and the setting that chooses it."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memsvc.hosts.host import (
    NAME,
    SYSTEM_PROMPT,
    Hook,
    Host,
    ModelCommand,
    Transcripts,
    base_command,
    named_path,
    settings_in,
)

if TYPE_CHECKING:
    from memsvc.hosts.install.files import FileEdit

PROVIDER_FOLDER = Path(__file__).resolve().parent.parent / "hermes"

# The provider stays in memsvc's package, so that an upgrade of memsvc upgrades it too.
_PLUGIN = """
def register(ctx):
    __path__.append({folder!a})
    from .provider import Provider

    ctx.register_memory_provider(Provider({command!a}, {workspace!a}))
"""
_COMMAND = f"""
import sys


def register_cli(parser):
    sys.modules[__package__].__path__.append({str(PROVIDER_FOLDER)!a})
    from .reply import add_command

    add_command(parser, {SYSTEM_PROMPT!a})
"""
_NOTES = [
    "Hermes runs memory tools without asking, so it is not given memory_forget; use `memsvc forget`.",
    "Start a new Hermes session, and restart its gateway if one is running, to use memsvc.",
]


def _files(use_model: bool) -> list["FileEdit"]:
    from memsvc.hosts.install.files import own_file_edit
    from memsvc.hosts.install.yaml_settings import yaml_edit

    def plugin(workspace: Path) -> str:
        return _PLUGIN.format(folder=str(PROVIDER_FOLDER), command=base_command(), workspace=str(workspace))

    folder = _folder()
    return [
        own_file_edit(folder / "plugins" / NAME / "__init__.py", "the plugin that loads the memory provider", plugin),
        own_file_edit(folder / "plugins" / NAME / "cli.py", f"the command `hermes {NAME}`", lambda workspace: _COMMAND),
        yaml_edit(folder / "config.yaml", "memory", "provider", NAME, _NOTES),
    ]


def _folder() -> Path:
    on_windows = named_path("LOCALAPPDATA", Path.home() / "AppData" / "Local") / "hermes"
    return named_path("HERMES_HOME", on_windows if os.name == "nt" else Path.home() / ".hermes")


def _model_settings(folder: Path) -> dict[str, Any]:
    from ruamel.yaml import YAML

    model = settings_in(folder / "config.yaml", YAML(typ="safe").load).get("model")
    return model if isinstance(model, dict) else {"default": model}


def _model_keys() -> list[str]:
    """That of its provider, and those that its model's settings name, unless Hermes has them in its own .env."""
    model = _model_settings(_folder())
    stored = settings_in(_folder() / ".env", lambda text: re.findall(r"(?m)^(?:export )?(\w+)=(.+)", text))
    usual = f"{model.get('provider')}_API_KEY".upper().replace("-", "_")
    return [name for name in (usual, *re.findall(r"\$\{(\w+)\}", str(model))) if name not in stored]


def _model_name(variables: Mapping[str, str]) -> str | None:
    return _model_settings(Path(variables.get("HERMES_HOME") or _folder()).expanduser()).get("default")


HOST = Host(
    name="hermes",
    # The provider sends these.
    hooks=(
        Hook("SessionStart", "bootstrap"),
        Hook("UserPromptSubmit", "recall"),
        Hook("Stop", "flush_later"),
        Hook("SessionEnd", "flush_at_end"),
    ),
    files=_files,
    transcripts=lambda: Transcripts(_folder(), ("state.db",)),
    model=ModelCommand(
        "hermes",
        arguments=lambda folder: [NAME],
        environment=lambda folder: {},
        variables="HERMES_HOME AWS_PROFILE AWS_*REGION",
        keys=_model_keys,
        named=_model_name,
    ),
    loads_agents_md="in_workspace",
    needs_transcript=False,
)
