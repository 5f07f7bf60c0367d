"""Memory, the one facade. Every front end calls it."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self, TypeVar

from memsvc.arguments import Moment, checked_count, checked_share, checked_switch, checked_text, checked_time
from memsvc.config import find_workspace, load_settings
from memsvc.errors import InputError, StorageError
from memsvc.index.indexer import Indexer
from memsvc.index.sqlite import SqliteIndex
from memsvc.models.choice import embedder_for
from memsvc.models.embedder import Embedder
from memsvc.results import Excerpt, ReindexResult, SearchResult, Status
from memsvc.search.request import MAX_LIMIT, MAX_QUERY_CHARS, Filters, Request
from memsvc.search.searcher import Searcher
from memsvc.workspace.excerpt import read_excerpt
from memsvc.workspace.layout import Layout

_T = TypeVar("_T")


class Memory:
    """One workspace's memory, in this process. It is safe across threads, and beside other processes."""

    def __init__(self, workspace: str | os.PathLike[str] | None = None, *, embedder: Embedder | None = None) -> None:
        self._settings = settings = load_settings(find_workspace(workspace))
        self._layout = Layout(settings)
        self._index = SqliteIndex(settings.cache_dir / "index.db")
        embedder = embedder or embedder_for(
            settings.model, settings.backend, endpoint=settings.endpoint, api_key=settings.api_key
        )
        self._indexer = Indexer(settings, self._layout, self._index, embedder)
        self._searcher = Searcher(settings, self._index, self._indexer)
        self._closed = False

    @property
    def workspace(self) -> Path:
        return self._settings.root

    def search(
        self,
        query: str,
        *,
        limit: int = 8,
        max_tokens: int | None = None,
        min_score: float | None = None,
        now: Moment | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        types: Sequence[str] | None = None,
        sources: Sequence[str] | None = None,
        paths: Sequence[str] | None = None,
        rerank: bool = False,
        explain: bool = False,
    ) -> SearchResult:
        """The entries that best answer `query`, from the files as they are now."""
        request = Request(
            query=checked_text("query", query, MAX_QUERY_CHARS),
            today=self._settings.local(None if now is None else checked_time("now", now)).date(),
            limit=checked_count("limit", limit, MAX_LIMIT),
            max_tokens=None if max_tokens is None else checked_count("max_tokens", max_tokens),
            min_score=None if min_score is None else checked_share("min_score", min_score),
            filters=Filters.checked(self._settings, since, until, types, sources, paths),
            rerank=checked_switch("rerank", rerank),
            explain=checked_switch("explain", explain),
        )
        return self._with_index(lambda: self._indexer.on_one_index(lambda: self._searcher.search(request)))

    def get(self, path: str, *, start: int = 1, lines: int | None = None) -> Excerpt:
        """Lines of a memory file as they are written, counting from 1."""
        path = checked_text("path", path, 4096)
        if "\0" in path:
            raise InputError("path", "must not hold a NUL character")
        count = None if lines is None else checked_count("lines", lines)
        return read_excerpt(self._layout, path, checked_count("from", start), count)

    def reindex(self, *, force: bool = False, progress: Callable[[str, int, int], None] | None = None) -> ReindexResult:
        """Bring the index up to date, vectors included. `progress` gets a stage, the amount done and the total."""
        checked_switch("force", force)
        return self._with_index(lambda: self._indexer.reindex(force, progress))

    def status(self) -> Status:
        return self._with_index(self._indexer.status)

    def watch(self) -> None:
        """Follow changes and fill in vectors in the background, so that searches need not scan the files."""
        self._with_index(self._indexer.watch)

    def close(self) -> None:
        self._closed = True
        self._indexer.close()
        self._index.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _with_index(self, action: Callable[[], _T]) -> _T:
        if self._closed:
            raise StorageError("this Memory is closed and no longer follows the files; open a new one")
        return self._indexer.mending(action)
