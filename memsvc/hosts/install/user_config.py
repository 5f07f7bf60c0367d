"""Editing the user's own config, with its comments kept."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import tomlkit

from memsvc.config import DEFAULT_WORKSPACE, user_config_path
from memsvc.hosts.install.files import explaining_errors, rewrite_text


def edit_user_config(change: Callable[[Any], object]) -> None:
    def edit(text: str) -> str:
        change(document := tomlkit.parse(text))
        edited = tomlkit.dumps(document)
        tomlkit.parse(edited)  # A config that cannot be read would stop every command.
        return edited

    with explaining_errors(file := user_config_path()):
        rewrite_text(file.resolve(), edit)


def set_default_workspace(root: Path) -> None:
    edit_user_config(lambda document: document.update({DEFAULT_WORKSPACE: str(root)}))
