"""What the settings make of a transcript's messages: whether each is captured, its project, and who is the owner."""

import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePath
from typing import Any

from memsvc.config import Settings
from memsvc.core.transcripts.reading import Transcript
from memsvc.store.workspace.project_names import is_folder_name
from memsvc.store.workspace.projects import is_in_repository, is_switched_on, project_of

# OpenClaw's settings are JSON5, so a key may be bare and a line may be a comment.
_COMMENT = re.compile(r"""("(?:[^"\\\n]|\\.)*"|'[^'\n]*')|//[^\n]*|/\*.*?\*/""", re.DOTALL)
_OWNERS = re.compile(r"""\bownerAllowFrom["']?\s*:\s*\[([^\]]*)\]""")


def captured(
    settings: Settings, transcript: Transcript, folder: str | None = None, *, keeps: bool = True
) -> list[dict[str, Any]]:
    """What may be saved unasked. `folder` is where a hook was called, and counts for messages that name none."""

    @cache
    def is_on(place: str | None) -> bool:
        return not place or is_switched_on(settings, "capture", place, _remote_at(transcript, place))

    kept, is_off = [], False
    for message in transcript.messages:
        places = [message["cwd"]] if "cwd" in message else [folder, transcript.folder]
        # The rest of an exchange may repeat what was said or read in such a folder.
        is_off = (is_off and message["role"] != "user") or not all(map(is_on, places))
        if not is_off:
            kept.append(message)
    return with_projects(settings, transcript, kept, folder, keeps=keeps)


def with_projects(
    settings: Settings | None,
    transcript: Transcript,
    messages: list[dict[str, Any]],
    folder: str | None = None,
    *,
    keeps: bool = True,
) -> list[dict[str, Any]]:
    @cache
    def project_at(place: str, branch: str | None) -> str | None:
        return project_of(place, settings, branch, _remote_at(transcript, place), keeps=keeps)

    placed: list[dict[str, Any]] = []
    project = None
    for message in _with_owner_as_user(settings, messages):
        if place := message.get("cwd") or folder or transcript.folder:
            own = project_at(place, branch if isinstance(branch := message.get("gitBranch"), str) else None)
            # A step into the home folder, or into a plain folder of the project, does not leave the project.
            is_inside = own and project and is_folder_name(own) and PurePath(project) in PurePath(own).parents
            project = project if not own or (is_inside and not is_in_repository(place)) else own
        placed.append(message | {"cwd": place, "project": project} if place else message)
    return placed


def _remote_at(transcript: Transcript, folder: str) -> str | None:
    return transcript.remote if folder == transcript.folder else None


def _with_owner_as_user(settings: Settings | None, messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """In a chat room everyone is a stranger, except the senders whom the user or OpenClaw names as the owner."""
    if not any("sender" in message for message in messages):
        return messages
    named = [*(settings.owner_ids if settings else ()), *_openclaw_owners()]
    owners = {*named, *(name.rpartition(":")[2] for name in named)}  # "discord:123" is the sender 123
    return [one | {"role": "user", "name": None} if one.get("sender") in owners else one for one in messages]


def _openclaw_owners() -> list[str]:
    folder = os.environ.get("OPENCLAW_STATE_DIR") or "~/.openclaw"
    with suppress(OSError, ValueError):
        text = Path(os.environ.get("OPENCLAW_CONFIG_PATH") or f"{folder}/openclaw.json").expanduser().read_text("utf-8")
        if listed := _OWNERS.search(_COMMENT.sub(r"\1", text)):
            return re.findall(r"""[^\s,"']+""", listed[1])
    return []
