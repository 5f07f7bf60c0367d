"""The project that a folder belongs to, and where a project's notes hold. It reads git's files and runs nothing."""

import os
import re
from contextlib import suppress
from pathlib import Path, PurePosixPath

from memsvc.config import Settings

_LONGEST = 200
_REMOTE = re.compile(r'^\s*\[remote "([^"\n]+)"\][^\[]*?^\s*url\s*=\s*"?([^\s"]+)', re.MULTILINE | re.IGNORECASE)
# Without its scheme, login, port and .git, so that SSH and HTTPS clones agree.
_URL = re.compile(r"(?:[a-z+]+://)?(?:[^/]*@)?([\w.-]{2,})(?::\d+(?=/))?[:/]+(.+?)(?:\.git)?/*")


def project_of(folder: str | os.PathLike[str], workspace: Path | None = None) -> str | None:
    """The repository's remote as host/owner/repo, or else its folder. The home folder and the workspace have none."""
    start = Path(os.path.realpath(folder))
    root, git = _repository(start)
    if git and (remote := _remote(git)):
        return remote
    home = Path(os.path.realpath(Path.home()))
    if root in (home, *home.parents, workspace):
        return None
    return _as_name(f"~/{root.relative_to(home).as_posix()}" if root.is_relative_to(home) else root.as_posix())


def named_project(name: str | None, workspace: Path | None = None) -> str | None:
    """As a person gives it: `.` or a path stands for that folder's project."""
    if name and (name in (".", "..") or name.startswith(("./", "../", "~/")) or Path(name).is_absolute()):
        return project_of(Path(name).expanduser(), workspace)
    return name


def project_of_note(settings: Settings, path: str) -> str | None:
    """The one that `path_projects` gives to this file, or to the nearest folder above it."""
    if not settings.path_projects:
        return None
    file = Path(os.path.normpath(settings.root / path))
    return next(filter(None, map(settings.path_projects.get, (file, *file.parents))), None)


def scopes_of(project: str) -> list[str]:
    """The projects whose notes hold in this one: itself, and for a folder those above it."""
    folders = PurePosixPath(project).parents if re.match(r"[~/]|\w:/", project) else ()
    return [project.casefold(), *(folder.as_posix().casefold() for folder in folders)]


def holds_in(own: str | None, project: str | None) -> bool:
    """Whether a note of the project `own` is injected in `project`. A caller that names none gets every note."""
    return own is None or project is None or own.casefold() in scopes_of(project)


def is_switched_on(settings: Settings, what: str, folder: str | os.PathLike[str]) -> bool:
    """`what` is capture or recall. The nearest folder with a rule decides. A worktree follows its repository."""
    start = Path(os.path.realpath(folder))

    def is_on(place: Path) -> bool:
        given = (rules[what] for above in (place, *place.parents) if what in (rules := settings.folders.get(above, {})))
        return next(given, True)

    root = _repository(start)[0] if settings.folders else start
    return is_on(start) and (start.is_relative_to(root) or is_on(root))


def _repository(start: Path) -> tuple[Path, Path | None]:
    """The folder of the main worktree with its git folder, or else `start` alone."""
    for folder in (start, *start.parents):
        if folder == Path.home():  # A repository of dotfiles does not make one project of everything.
            break
        with suppress(OSError, ValueError):
            if (git := folder / ".git").is_dir():
                return folder, git
            if git.is_file():
                git = folder / _start_of(git).removeprefix("gitdir:").strip()
                if not (git / "commondir").is_file():  # A submodule.
                    return folder, git
                git = Path(os.path.realpath(git / _start_of(git / "commondir").strip()))
                return git.parent if git.name == ".git" else git, git
    return start, None


def _remote(git: Path) -> str | None:
    try:
        urls = dict(reversed(_REMOTE.findall(_start_of(git / "config"))))
    except (OSError, ValueError):
        return None
    return project_of_remote(urls.get("origin") or next(reversed(urls.values()), ""))


def project_of_remote(url: str) -> str | None:
    match = _URL.fullmatch(url.lower())
    return _as_name(f"{match[1]}/{match[2]}") if match and not match[0].startswith((".", "file:")) else None


def _start_of(file: Path) -> str:
    if not file.is_file():  # A pipe would block a hook.
        return ""
    with file.open(encoding="utf-8", errors="replace") as stream:
        return stream.read(65_536)


def _as_name(text: str) -> str:
    """It stands in a Markdown comment."""
    return " ".join("".join(char if char.isprintable() and char not in "<>" else " " for char in text).split())[
        -_LONGEST:
    ]
