"""The names that a project has had: those of each checkout on this machine, and those that the owner has merged."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import PurePosixPath
from typing import NamedTuple

from memsvc.config import Settings
from memsvc.errors import StorageError
from memsvc.store.workspace.layout import Layout
from memsvc.store.workspace.state import LocalState
from memsvc.store.workspace.writer import Writer

_MERGES = "state/projects"  # They go into git with the notes. A file for each leaves git nothing to merge.


class Checkout(NamedTuple):
    """A repository on this machine."""

    inode: int  # With `made`, of a file that git writes once. A move keeps both, and a copy or a new clone does not.
    made: int
    root: str
    names: list[str]  # the present one is last
    worktrees: list[str]

    def is_made_at(self, made: int) -> bool:
        """A backup may keep only whole seconds."""
        return made in (self.made, self.made // 10**9 * 10**9)


class ProjectNames:
    def __init__(self, settings: Settings | None, *, keeps: bool = True) -> None:
        self._state = LocalState(Layout(settings), Writer(settings)) if settings else None
        self._keeps = keeps
        self.checkouts = list(_checkouts(self._state)) if self._state else []
        merges = dict(_merges(self._state)) if self._state else {}
        self._merged = {name.casefold(): into for name, into in merges.items()}
        self._names = [*merges, *merges.values(), *(name for one in self.checkouts for name in one.names)]
        present = {one.names[-1].casefold() for one in self.checkouts}
        self._heirs: dict[str, set[str]] = {}
        for one in self.checkouts:
            # A name that another checkout still has is not a former one: this is a fork, or began as a template.
            for name in {name.casefold() for name in one.names} - present:
                self._heirs.setdefault(name, set()).add(one.names[-1])

    def present(self, project: str) -> str:
        """What it is called now. A name that several projects have had stays apart from them all."""
        passed: list[str] = []
        while (key := project.casefold()) not in passed:
            passed.append(key)
            heirs = self._heirs.get(key, set())
            project = self._merged.get(key) or (next(iter(heirs)) if len(heirs) == 1 else project)
        circle = passed[passed.index(key) :]  # Two machines may have merged in opposite directions.
        return project if len(circle) == 1 else min(circle)

    def all_of(self, project: str) -> list[str]:
        """Its names, with the given one first."""
        present = self.present(project).casefold()
        others = (name for name in self._names if self.present(name).casefold() == present)
        return list(dict.fromkeys([project, *others]))

    def scopes(self, project: str | None) -> set[str] | None:
        """The names whose notes hold in this project: its own, and for a folder those of the folders above it."""
        if project is None:
            return None
        folders = PurePosixPath(project).parents if is_folder_name(project) else ()
        return {str(name).casefold() for name in (*self.all_of(project), *folders)}

    def free_name(self, folder: str, made: int | None) -> str:
        """A folder's name stays with the first repository in it. What comes there later gets a number."""
        others = [one for one in self.checkouts if made is None or not one.is_made_at(made)]
        taken = {name for one in others for name in one.names}
        names = (f"{folder} ({number})" if number > 1 else folder for number in count(1))
        return next(name for name in names if name not in taken)

    def keep(self, checkout: Checkout) -> None:
        if self._state and self._keeps and checkout not in self.checkouts:
            with suppress(StorageError):  # The workspace may be read-only.
                self._state["checkouts"].add({f"{checkout.inode}-{checkout.made}": checkout._asdict()})


def record_merge(writer: Writer, project: str, into: str) -> None:
    import hashlib

    name = hashlib.blake2b(project.casefold().encode(), digest_size=6).hexdigest()
    writer.put_unlocked(f"{_MERGES}/{name}.json", json.dumps({"v": 1, "project": project, "into": into}))


def holds_in(own: str | None, scopes: set[str] | None) -> bool:
    """Whether a note of the project `own` is injected. A caller that names no project gets every note."""
    return own is None or scopes is None or own.casefold() in scopes


def is_folder_name(project: str) -> bool:
    return bool(re.match(r"[~/]|\w:/", project))


def _checkouts(state: LocalState) -> Iterator[Checkout]:
    for record in state["checkouts"].all().values():
        with suppress(KeyError, TypeError, ValueError):
            names, trees = list(record["names"]), list(record["worktrees"])
            if names and _are_texts([record["root"], *names, *trees]):
                yield Checkout(int(record["inode"]), int(record["made"]), record["root"], names, trees)


def _merges(state: LocalState) -> Iterator[tuple[str, str]]:
    for file in sorted(state.layout.absolute(_MERGES).glob("*.json")):
        with suppress(OSError, KeyError, TypeError, ValueError, RecursionError):
            record = json.loads(state.writer.read_back(f"{_MERGES}/{file.name}"))
            if _are_texts([record["project"], record["into"]]):
                yield record["project"], record["into"]


def _are_texts(values: list[object]) -> bool:
    return all(isinstance(value, str) and value and value.isprintable() for value in values)
