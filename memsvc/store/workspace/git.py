"""The git repository that holds a workspace: the one way to run git, and what can be read of it without running git."""

import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from memsvc.store.workspace.layout import stamp_of

_CHECKOUT_SECONDS = 5
_REFLOG_BYTES = 8192
_SETTINGS = (
    "safe.bareRepository=explicit",
    "core.fsmonitor=false",
    f"core.hooksPath={os.devnull}",
    "log.showSignature=false",
    "submodule.recurse=false",
)
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_TERMINAL_PROMPT": "0"}


def run_git(folder: Path, *words: str, seconds: float = 5) -> bytes | None:
    """What git prints, or None if it is not installed, fails or takes too long. Nothing in a clone can make it
    run a program: filters and text converters need a config, and only that of a real `.git` is ever read.
    """
    if _git_folder(folder) is None:
        return None
    command = ["git", "-C", str(folder), "--no-pager", "--no-optional-locks"]
    command += [word for setting in _SETTINGS for word in ("-c", setting)]
    try:
        return subprocess.run(
            [*command, *words],
            env=os.environ | _OFFLINE,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=seconds,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None


class GitHead:
    def __init__(self, root: Path) -> None:
        self._folder = _git_folder(root)
        self.file = str(self._folder / "HEAD") if self._folder else None

    def branch(self) -> str:
        """A branch's name, the commit if none is checked out, or nothing outside a repository."""
        with suppress(OSError):
            if self.file:
                return Path(self.file).read_text("utf-8", "replace").strip().removeprefix("ref: refs/heads/")
        return ""

    def stamp(self) -> str | None:
        """Changes with each commit, merge or checkout."""
        with suppress(OSError):
            return stamp_of((self._folder / "logs/HEAD").stat()) if self._folder else None
        return None

    def is_moving(self) -> bool:
        """Whether git is at work. A checkout changes the files first and the branch's name last."""
        for name in ("index.lock", "HEAD.lock"):
            with suppress(OSError):
                if self._folder and time.time() - (self._folder / name).stat().st_mtime < _CHECKOUT_SECONDS:
                    return True
        return False

    def changed_no_file(self, old: str, new: str) -> bool:
        """Whether the last checkout led from `old` to `new` at the same commit, as `git switch -c` does."""
        if self._folder is None or not old:
            return True
        with suppress(OSError), (self._folder / "logs/HEAD").open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - _REFLOG_BYTES))
            for line in reversed(log.read().decode("utf-8", "replace").splitlines()):
                if "\tcheckout: " in line:
                    return line.endswith(f" from {old} to {new}") and len(set(line.split()[:2])) == 1
        return False


def _git_folder(root: Path) -> Path | None:
    for folder in (root, *root.parents):
        with suppress(OSError):
            if (git := folder / ".git").is_dir():
                return git
            # A clone can hold a folder that is laid out as a bare repository, whose config older gits would obey.
            if (folder / "HEAD").is_file() and any((folder / name).exists() for name in ("refs", "commondir")):
                return None
            # In a worktree or a submodule it is a file that names the folder.
            return folder / git.read_text("utf-8", "replace").removeprefix("gitdir:").strip()
    return None
