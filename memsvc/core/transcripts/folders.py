"""Each message of a transcript gets the project of its own folder, or is left out where capture is off."""

from functools import cache
from pathlib import PurePath
from typing import Any

from memsvc.config import Settings
from memsvc.core.transcripts.owners import with_owner_as_user
from memsvc.core.transcripts.reading import Transcript
from memsvc.store.workspace.project_names import is_folder_name
from memsvc.store.workspace.projects import is_in_repository, is_switched_on, project_of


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
    for message in with_owner_as_user(settings, messages):
        if place := message.get("cwd") or folder or transcript.folder:
            own = project_at(place, branch if isinstance(branch := message.get("gitBranch"), str) else None)
            # A step into the home folder, or into a plain folder of the project, does not leave the project.
            is_inside = own and project and is_folder_name(own) and PurePath(project) in PurePath(own).parents
            project = project if not own or (is_inside and not is_in_repository(place)) else own
        placed.append(message | {"cwd": place, "project": project} if place else message)
    return placed


def _remote_at(transcript: Transcript, folder: str) -> str | None:
    return transcript.remote if folder == transcript.folder else None
