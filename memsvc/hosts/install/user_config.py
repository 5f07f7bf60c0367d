"""Editing the user's own config: the default workspace, and Claude Code's memory folders as extra paths."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit

from memsvc.api.results import FileProblem
from memsvc.config import DEFAULT_WORKSPACE, Settings, user_config_path
from memsvc.core.transcripts.reading import read_transcript
from memsvc.errors import MemsvcError
from memsvc.hosts.install.files import explaining_errors, rewrite_text
from memsvc.store.workspace.projects import is_switched_on, project_of

_UNKNOWN = "was not added, since its repository is not known; list it in extra_paths and path_projects yourself"


def _edit(change: Callable[[Any], object]) -> None:
    def edit(text: str) -> str:
        change(document := tomlkit.parse(text))
        edited = tomlkit.dumps(document)
        tomlkit.parse(edited)  # A config that cannot be read would stop every command.
        return edited

    with explaining_errors(file := user_config_path()):
        rewrite_text(file.resolve(), edit)


def set_default_workspace(root: Path) -> None:
    _edit(lambda document: document.update({DEFAULT_WORKSPACE: str(root)}))


def new_memory_folders(settings: Settings, projects: Path) -> tuple[dict[str, str | None], list[FileProblem]]:
    """Those that are not indexed yet, with their projects. `projects` is the folder with Claude Code's transcripts."""
    indexed = [settings.root, *(_real(settings.root / Path(path).expanduser()) for path in settings.extra_paths)]
    found, problems = {}, []
    for folder in sorted(projects.glob("*/memory")):
        if not any(folder.glob("*.md")) or any(map(_real(folder).is_relative_to, indexed)):
            continue
        if (repository := _repository_of(folder.parent)) is None:
            problems.append(FileProblem(str(folder), _UNKNOWN))
        elif is_switched_on(settings, "capture", repository):
            found[str(folder)] = project_of(repository, settings, keeps=False)
    return found, problems


def add_memory_folders(workspace: Path, folders: dict[str, str | None]) -> None:
    def add(document: Any) -> None:
        tables = document.setdefault("workspaces", tomlkit.table(is_super_table=True))
        key = next((key for key in tables if _real(Path(key).expanduser()) == workspace), str(workspace))
        table = tables.setdefault(key, {})
        table.setdefault("extra_paths", tomlkit.array().multiline(True)).extend(folders)
        if projects := {folder: project for folder, project in folders.items() if project}:
            document.setdefault("path_projects", {}).update(projects)

    _edit(add)


def _repository_of(project: Path) -> Path | None:
    """A transcript beside the memory names it. Claude Code deletes those, and then only the folder's name is left."""
    for file in project.glob("*.jsonl"):
        with suppress(MemsvcError):
            if folder := read_transcript(file).folder:
                return Path(folder)
    fitting = list(_folders_named(project.name, Path(project.anchor)))
    return fitting[0] if len(fitting) == 1 else None


def _folders_named(name: str, folder: Path) -> Iterator[Path]:
    """Claude Code writes a dash for each character of a path that is not a letter or digit of ASCII."""
    written = re.sub(r"[^A-Za-z0-9]", "-", str(folder))
    if written == name and folder.is_dir():
        yield folder
    elif name.startswith(written if folder == folder.parent else f"{written}-"):
        with suppress(OSError):
            for child in folder.iterdir():
                yield from _folders_named(name, child)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
