"""The methods of Memory, over HTTP."""

import threading
from collections.abc import Callable, Sequence
from typing import Self

from memsvc.arguments import Moment
from memsvc.results import Excerpt, ReindexResult, SearchResult, Status
from memsvc.transport import Transport
from memsvc.wire import from_json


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
    ) -> SearchResult:
        fields = {name: value for name, value in locals().items() if name != "self"}
        return from_json(SearchResult, self._send("POST", "/search", fields))

    def get(self, path: str, *, start: int = 1, lines: int | None = None) -> Excerpt:
        return from_json(Excerpt, self._send("GET", "/get", {"path": path, "from": start, "lines": lines}))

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
