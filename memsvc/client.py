"""The methods of Memory, over HTTP."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, TypeVar
from urllib.parse import quote

from memsvc.arguments import Moment, checked_name
from memsvc.results import (
    Archived,
    Checked,
    Dream,
    Excerpt,
    Flushed,
    Forgotten,
    ReindexResult,
    Remembered,
    Review,
    SearchResult,
    Status,
    Story,
)
from memsvc.transport import Transport
from memsvc.wire import from_json

_T = TypeVar("_T")


class Client:
    """Talks to `memsvc serve`. It returns the same values and raises the same errors as Memory."""

    def __init__(self, url: str = "http://127.0.0.1:8765", *, token: str | None = None, timeout: float = 120) -> None:
        self._send = Transport(url, token, timeout).send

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
        count_recalls: bool = True,
    ) -> SearchResult:
        return self._post(SearchResult, "/search", locals())

    def get(self, path: str, *, start: int = 1, lines: int | None = None) -> Excerpt:
        return from_json(Excerpt, self._send("GET", "/get", {"path": path, "from": start, "lines": lines}))

    def remember(
        self,
        text: str,
        *,
        type: str = "fact",
        source: str = "agent",
        durable: bool = False,
        supersedes: str | None = None,
        agent: str | None = None,
        session: str | None = None,
    ) -> Remembered:
        return self._post(Remembered, "/remember", locals())

    def flush(self, session: str, messages: Sequence[Mapping[str, Any]], *, agent: str | None = None) -> Flushed:
        return self._post(Flushed, "/flush", locals(), patient=True)

    def forget(
        self,
        *,
        id: str | None = None,
        text: str | None = None,
        dry_run: bool = False,
        force: bool = False,
        agent: str | None = None,
    ) -> Forgotten:
        return self._post(Forgotten, "/forget", locals(), patient=True)

    def why(self, id: str) -> Story:
        return from_json(Story, self._send("GET", f"/why/{_segment('id', id)}"))

    def dream(self, *, apply: bool = False, agent: str | None = None) -> Dream:
        return self._post(Dream, "/dream", locals())

    def archive(self, *, days: int = 90, dry_run: bool = False, agent: str | None = None) -> Archived:
        return self._post(Archived, "/archive", locals())

    def check(self) -> Checked:
        return from_json(Checked, self._send("GET", "/check"))

    def review(self) -> Review:
        return from_json(Review, self._send("GET", "/review"))

    def accept(self, id: str, *, agent: str | None = None) -> Remembered:
        return self._post(Remembered, f"/review/{_segment('id', id)}/accept", {"agent": agent})

    def reject(self, id: str, *, agent: str | None = None) -> Remembered:
        return self._post(Remembered, f"/review/{_segment('id', id)}/reject", {"agent": agent})

    def reindex(self, *, force: bool = False, progress: Callable[[str, int, int], None] | None = None) -> ReindexResult:
        from concurrent.futures import Future, wait

        reply: Future[object] = Future()

        def ask() -> None:
            try:
                reply.set_result(self._send("POST", "/reindex", {"force": force}, patient=True))
            except Exception as error:
                reply.set_exception(error)

        # A daemon thread, so that Ctrl-C ends the caller while the server carries on.
        threading.Thread(target=ask, daemon=True).start()
        while progress and not wait([reply], 0.5).done:
            status = self.status()
            progress("Embedding", status.entries - status.pending_vectors, status.entries)
        return from_json(ReindexResult, reply.result())

    def status(self) -> Status:
        return from_json(Status, self._send("GET", "/status"))

    def close(self) -> None:
        """A client holds no connection between calls; this lets it stand in for a Memory."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _post(self, result: type[_T], route: str, arguments: dict[str, Any], *, patient: bool = False) -> _T:
        fields = {name: value for name, value in arguments.items() if name != "self"}
        return from_json(result, self._send("POST", route, fields, patient=patient))


def _segment(field: str, value: str) -> str:
    return quote(checked_name(field, value), safe="")
