"""The methods of Memory, over HTTP."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from memsvc.arguments import Moment
from memsvc.client_tasks import LocksClient, TasksClient
from memsvc.results.context import Bootstrap, Compacted, Context
from memsvc.results.reading import Excerpt, ReindexResult, SearchResult, Status
from memsvc.results.tasks import Snapshot
from memsvc.results.writing import (
    Archived,
    Checked,
    Dream,
    Flushed,
    Forgotten,
    NotePrompt,
    Redone,
    Remembered,
    Review,
    Story,
)
from memsvc.transport import Transport, segment


class Client:
    """Talks to `memsvc serve`. It returns the same values and raises the same errors as Memory."""

    def __init__(self, url: str = "http://127.0.0.1:8765", *, token: str | None = None, timeout: float = 120) -> None:
        transport = Transport(url, token, timeout)
        self._call = transport.call
        self.tasks, self.locks = TasksClient(transport), LocksClient(transport)

    def search(
        self,
        query: str,
        *,
        limit: int | None = None,
        max_tokens: int | None = None,
        min_score: float | None = None,
        now: Moment | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        types: Sequence[str] | None = None,
        sources: Sequence[str] | None = None,
        paths: Sequence[str] | None = None,
        task: str | None = None,
        rerank: bool = False,
        explain: bool = False,
        count_recalls: bool = True,
        rewordings: Sequence[str] | None = None,
        passages: bool = True,
    ) -> SearchResult:
        return self._call(SearchResult, "POST", "/search", locals())

    def get(self, path: str, *, start: int = 1, lines: int | None = None) -> Excerpt:
        return self._call(Excerpt, "GET", "/get", {"path": path, "from": start, "lines": lines})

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
        return self._call(Remembered, "POST", "/remember", locals())

    def flush(
        self, session: str, messages: Sequence[Mapping[str, Any]], *, agent: str | None = None, defer: bool = False
    ) -> Flushed:
        return self._call(Flushed, "POST", "/flush", locals(), patient=True)

    def take_notes(self) -> Flushed:
        return self._call(Flushed, "POST", "/notes/take", patient=True)

    def note_prompt(self) -> NotePrompt:
        return self._call(NotePrompt, "POST", "/notes/prompt")

    def save_notes(self, id: str, reply: str, *, failed: bool = False) -> Flushed:
        return self._call(Flushed, "POST", "/notes", locals())

    def redo_notes(self, *, apply: bool = False, defer: bool = False) -> Redone:
        return self._call(Redone, "POST", "/notes/redo", locals(), patient=True)

    def forget(
        self,
        *,
        id: str | None = None,
        text: str | None = None,
        dry_run: bool = False,
        force: bool = False,
        agent: str | None = None,
    ) -> Forgotten:
        return self._call(Forgotten, "POST", "/forget", locals(), patient=True)

    def why(self, id: str) -> Story:
        return self._call(Story, "GET", f"/why/{segment('id', id)}")

    def dream(self, *, apply: bool = False, agent: str | None = None) -> Dream:
        return self._call(Dream, "POST", "/dream", locals())

    def archive(self, *, days: int = 90, dry_run: bool = False, agent: str | None = None) -> Archived:
        return self._call(Archived, "POST", "/archive", locals())

    def check(self) -> Checked:
        return self._call(Checked, "GET", "/check")

    def review(self) -> Review:
        return self._call(Review, "GET", "/review")

    def accept(self, id: str, *, agent: str | None = None) -> Remembered:
        return self._call(Remembered, "POST", f"/review/{segment('id', id)}/accept", {"agent": agent})

    def reject(self, id: str, *, agent: str | None = None) -> Remembered:
        return self._call(Remembered, "POST", f"/review/{segment('id', id)}/reject", {"agent": agent})

    def bootstrap(
        self,
        *,
        agent: str | None = None,
        max_tokens: int = 2000,
        task: str | None = None,
        plan_mode: bool = False,
        agents_md: bool = True,
    ) -> Bootstrap:
        return self._call(Bootstrap, "GET", "/bootstrap", locals())

    def context(
        self,
        query: str,
        *,
        messages: Sequence[Mapping[str, Any]] = (),
        max_tokens: int = 2000,
        window: int | None = None,
        used_tokens: int | None = None,
        min_score: float | None = None,
        with_snapshot: bool = False,
        task: str | None = None,
        plan_mode: bool = False,
        agent: str | None = None,
    ) -> Context:
        return self._call(Context, "POST", "/context", locals())

    def compact(
        self,
        session: str,
        messages: Sequence[Mapping[str, Any]],
        *,
        max_tokens: int = 2000,
        task: str | None = None,
        agent: str | None = None,
    ) -> Compacted:
        return self._call(Compacted, "POST", "/compact", locals(), patient=True)

    def snapshot(
        self,
        *,
        agent: str | None = None,
        task: str | None = None,
        action: str | None = None,
        result: str | None = None,
        next: str | None = None,
        questions: Sequence[str] | None = None,
    ) -> Snapshot:
        fields = {
            "agent": agent,
            "task": task,
            "action": action,
            "result": result,
            "next": next,
            "questions": questions,
        }
        is_change = any(value is not None for value in (task, action, result, next, questions))
        return self._call(Snapshot, "PUT" if is_change else "GET", "/snapshot", fields)

    def reindex(self, *, force: bool = False, progress: Callable[[str, int, int], None] | None = None) -> ReindexResult:
        from concurrent.futures import Future, wait

        reply: Future[ReindexResult] = Future()

        def ask() -> None:
            try:
                reply.set_result(self._call(ReindexResult, "POST", "/reindex", {"force": force}, patient=True))
            except Exception as error:
                reply.set_exception(error)

        # A daemon thread, so that Ctrl-C ends the caller while the server carries on.
        threading.Thread(target=ask, daemon=True).start()
        while progress and not wait([reply], 0.5).done:
            status = self.status()
            progress("Embedding", status.entries - status.pending_vectors, status.entries)
        return reply.result()

    def status(self) -> Status:
        return self._call(Status, "GET", "/status")

    def close(self) -> None:
        """A client holds no connection between calls; this lets it stand in for a Memory."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
