"""A search's arguments, checked, and the entries that its filters allow."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from fnmatch import fnmatchcase

import numpy as np
from numpy.typing import NDArray

from memsvc.arguments import Moment, checked_choice, checked_list, checked_time
from memsvc.config import Settings
from memsvc.errors import InputError
from memsvc.index.catalog import Table
from memsvc.results.reading import SOURCES, TYPES
from memsvc.text.encoding import composed
from memsvc.workspace.task_paths import checked_task_name, task_patterns

MAX_QUERY_CHARS = 8_000
MAX_LIMIT = 200
MAX_REWORDINGS = 4
DEFAULT_LIMIT = 8
DEFAULT_TOKENS = 650


@dataclass(frozen=True)
class Filters:
    since: date | None = None
    until: date | None = None
    types: tuple[int, ...] = ()
    sources: tuple[int, ...] = ()
    paths: tuple[str, ...] = ()
    task_paths: tuple[str, ...] = ()

    @classmethod
    def checked(
        cls,
        settings: Settings,
        since: Moment | None,
        until: Moment | None,
        types: Sequence[str] | None,
        sources: Sequence[str] | None,
        paths: Sequence[str] | None,
        task: str | None,
    ) -> "Filters":
        first = None if since is None else settings.local(checked_time("since", since)).date()
        last = None if until is None else settings.local(checked_time("until", until)).date()
        if first and last and first > last:
            raise InputError("since", f"{first} is after until, {last}; swap them")
        return cls(
            since=first,
            until=last,
            types=tuple(TYPES.index(checked_choice("types", name, TYPES)) for name in checked_list("types", types)),
            sources=tuple(
                SOURCES.index(checked_choice("sources", name, SOURCES)) for name in checked_list("sources", sources)
            ),
            paths=tuple(
                composed(path).replace("\\", "/").removeprefix("./").rstrip("/")
                for path in checked_list("paths", paths)
            ),
            task_paths=() if task is None else tuple(map(composed, task_patterns(checked_task_name("task", task)))),
        )

    def allowed(self, table: Table) -> NDArray[np.bool_]:
        allowed = np.ones(len(table), bool)
        if self.since or self.until:
            allowed &= table.day >= (self.since or date.min).toordinal()
            allowed &= table.day <= (self.until or date.max).toordinal()
        if self.types:
            allowed &= np.isin(table.type, self.types)
        if self.sources:
            allowed &= np.isin(table.source, self.sources)
        for patterns in filter(None, (self.paths, self.task_paths)):
            allowed &= np.array([_fits(composed(path), patterns) for path in table.paths], bool)[table.file]
        return allowed


def _fits(path: str, patterns: Sequence[str]) -> bool:
    return any(path == wanted or path.startswith(f"{wanted}/") or fnmatchcase(path, wanted) for wanted in patterns)


@dataclass(frozen=True)
class Request:
    wordings: tuple[str, ...]  # the query, and then its rewordings
    today: date
    limit: int = DEFAULT_LIMIT
    max_tokens: int | None = DEFAULT_TOKENS
    min_score: float | None = None
    filters: Filters = Filters()
    passages: bool = True
    explain: bool = False
    rerank: bool = False
    has_own_limit: bool = False

    def for_digest(self) -> "Request":
        """A digest has many small hits, so only a limit that the caller gave holds for it."""
        return self if self.has_own_limit else replace(self, limit=MAX_LIMIT)
