"""The project that a folder belongs to, and whether memory is on there. It reads git's files and runs nothing."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memsvc.config import Settings, local_folder
from memsvc.store.workspace.project_names import Checkout, ProjectNames
from memsvc.store.workspace.remotes import as_name, name_of_remote, remote_names, start_of

_KEPT_WORKTREES = 200
_DRIVE = re.compile(r"/mnt/([a-z])(?:/|$)")


def project_of(
    folder: str | os.PathLike[str],
    settings: Settings | None,
    branch: str | None = None,
    remote: str | None = None,
    *,
    keeps: bool = True,
) -> str | None:
    """The repository's remote as host/owner/repo, or else its folder. The home folder and the workspace have none.

    A transcript's `branch` and `remote` help to place a folder that is gone. `keeps` records a checkout's name.
    """
    start, known = _real(folder), ProjectNames(settings, keeps=keeps)
    top, root, git = _repository(start)
    if git:
        return _checkout_name(top, root, git, settings, known)
    if _is_dir(start):
        name = _folder_name(start, settings)
        return name and known.free_name(name, None)
    if name := name_of_remote(remote or ""):
        return name
    seen = [one.names[-1] for one in known.checkouts if _was_in(start, one)]
    owners = [one for one in _likely_owners(start, settings, known) if _had_worktree(one, start, branch)]
    if len(set(seen)) == 1:
        return seen[0]
    return project_of(owners[0], settings, keeps=keeps) if len(owners) == 1 else _folder_name(start, settings)


def is_folder(name: str) -> bool:
    """Whether a person who gives this as a project means a folder's."""
    return name in (".", "..") or name.startswith(("./", "../", "~/")) or local_folder(name) is not None


def project_of_note(settings: Settings, path: str) -> str | None:
    """The one that `path_projects` gives to this file, or to the nearest folder above it."""
    if not settings.path_projects:
        return None
    file = Path(os.path.normpath(settings.root / path))
    return next(filter(None, map(settings.path_projects.get, (file, *file.parents))), None)


def is_switched_on(settings: Settings, what: str, folder: str | os.PathLike[str], remote: str | None = None) -> bool:
    """`what` is capture or recall. The nearest folder with a rule decides. A worktree follows its repository.

    A folder that is gone follows every repository that it may have been a worktree of.
    """
    rules = {_comparable(place): rule[what] for place, rule in settings.folders.items() if what in rule}
    if all(rules.values()):
        return True
    start = _real(folder)
    _, root, git = _repository(start)
    roots = [root]
    if not (git or _is_dir(start)):
        known, name = ProjectNames(settings), name_of_remote(remote or "")
        roots += [Path(one.root) for one in known.checkouts if _was_in(start, one) or name in one.names]
        roots += _likely_owners(start, settings, known, name)

    def is_on(place: Path) -> bool:
        return next((rules[key] for key in map(_comparable, (place, *place.parents)) if key in rules), True)

    return is_on(start) and all(start.is_relative_to(one) or is_on(one) for one in roots)


def is_in_repository(folder: str) -> bool:
    return _repository(_real(folder))[2] is not None


def _is_dir(folder: Path) -> bool:
    return os.path.isdir(folder)  # noqa: PTH112  # Path.is_dir raises where this account may not look.


def _real(folder: str | os.PathLike[str]) -> Path:
    return Path(os.path.realpath(local_folder(os.fspath(folder)) or Path(folder).expanduser()))


def _comparable(folder: Path) -> Path:
    """Windows ignores case, also where its drives are mounted."""
    return Path(str(folder).casefold()) if _DRIVE.match(str(folder)) else folder


def _folder_name(folder: Path, settings: Settings | None) -> str | None:
    home = _real(Path.home())
    if folder in (home, *home.parents, settings and settings.root):
        return None
    name = f"~/{folder.relative_to(home).as_posix()}" if folder.is_relative_to(home) else folder.as_posix()
    if (drive := _DRIVE.match(name)) and not _is_dir(Path(drive[0])):
        name = f"{drive[1].upper()}:/{name[drive.end() :]}"
    return as_name(name)


def _repository(start: Path) -> tuple[Path, Path, Path | None]:
    """The top of this worktree, that of the main one, and the git folder. Outside a repository, `start` alone."""
    for folder in (start, *start.parents):
        if folder == Path.home():  # A repository of dotfiles does not make one project of everything.
            break
        with suppress(OSError, ValueError):
            if (git := folder / ".git").is_dir():
                return folder, folder, git
            if git.is_file():
                git = folder / start_of(git).removeprefix("gitdir:").strip()
                if not (git / "commondir").is_file():  # A submodule.
                    return folder, folder, git
                git = _real(git / start_of(git / "commondir").strip())
                return folder, git.parent if git.name == ".git" else git, git
    return start, start, None


def _checkout_name(top: Path, root: Path, git: Path, settings: Settings | None, known: ProjectNames) -> str | None:
    """It records the name, so that the notes follow when the checkout gets another."""
    folder, remotes = _folder_name(root, settings), remote_names(git)
    try:
        mark = (git / "description").stat()
    except (OSError, ValueError):
        return remotes[-1] if remotes else folder
    old = next((one for one in known.checkouts if (one.inode, one.made) == (mark.st_ino, mark.st_mtime_ns)), None)
    # Work may have begun in the folder before `git init`, but not before a clone.
    began_here = not old and re.match(r"$|.*\tcommit \(initial\)", start_of(git / "logs/HEAD", 4096))
    if folder and (began_here or not remotes):
        remotes.insert(0, known.free_name(folder, mark.st_mtime_ns))
    if not remotes:
        return None
    names = [name for name in dict.fromkeys([*(old.names if old else ()), *remotes]) if name != remotes[-1]]
    trees = dict.fromkeys([*(old.worktrees if old else ()), *([str(top)] if top != root else ())])
    known.keep(
        Checkout(mark.st_ino, mark.st_mtime_ns, str(root), [*names, remotes[-1]], list(trees)[-_KEPT_WORKTREES:])
    )
    return remotes[-1]


def _was_in(gone: Path, checkout: Checkout) -> bool:
    return any(map(gone.is_relative_to, (checkout.root, *checkout.worktrees)))


def _likely_owners(gone: Path, settings: Settings | None, known: ProjectNames, remote: str | None = None) -> list[Path]:
    """The repositories that have this remote, still list the folder as a worktree, or gave it their name."""

    def candidates() -> Iterator[Path]:
        yield from (Path(one.root) for one in known.checkouts)
        for folder in settings.folders if settings else ():
            yield from (folder, *(git.parent for git in folder.glob("*/.git")))
        for folder in (gone, *gone.parents):
            yield from (folder.with_name(folder.name[: cut.end()]) for cut in re.finditer(r"\w(?=[._-])", folder.name))

    def is_likely(root: Path) -> bool:
        parts = [folder.name for folder in (gone, *gone.parents) if not root.is_relative_to(folder)]
        is_named = any(re.match(rf"{re.escape(root.name)}(?:$|[._-])", part) for part in parts)
        return is_named or _had_worktree(root, gone, None) or remote in remote_names(root / ".git")

    return [root for root in set(candidates()) if _is_dir(root / ".git") and is_likely(root)]


def _had_worktree(root: Path, gone: Path, branch: str | None) -> bool:
    """Git still lists it, or has its branch. A branch that any repository might have proves nothing."""
    git = root / ".git"
    listed = filter(None, (start_of(file).strip() for file in git.glob("worktrees/*/gitdir")))
    if any(gone.is_relative_to(Path(path).parent) for path in listed):
        return True
    if not branch or branch in ("HEAD", "main", "master", "develop", "dev", "trunk"):
        return False
    packed = start_of(git / "packed-refs", 2**22)
    return bool(start_of(Path(f"{git}/refs/heads/{branch}"))) or f" refs/heads/{branch}\n" in packed
