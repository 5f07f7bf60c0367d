"""Memory: the operations, in this process. `_handlers` says which function carries out each one."""

import os
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from memsvc.api.declaration import OPERATIONS, Caller, Operation
from memsvc.api.operations import Operations, OwnerOperations
from memsvc.api.results import Compacted, Forgotten
from memsvc.config import find_workspace, load_settings
from memsvc.core.capture.flush import flush
from memsvc.core.capture.importer import Importer
from memsvc.core.capture.note_taking import NotesJob, NoteTaker
from memsvc.core.capture.spool_worker import SpoolWorker
from memsvc.core.context.bootstrap import bootstrap
from memsvc.core.context.past_conversations import list_conversations, read
from memsvc.core.context.relevance import Relevance
from memsvc.core.context.turn import turn_context
from memsvc.core.jobs.queue import Queue
from memsvc.core.masking import masked_call
from memsvc.core.notes import proposals, remember, review
from memsvc.core.notes.archive import archive_logs
from memsvc.core.notes.check import check
from memsvc.core.notes.dream import PromotionJob, dream, dream_on_schedule
from memsvc.core.notes.forget import forget
from memsvc.core.notes.forgetting.pulled import apply_pulled_forgets
from memsvc.core.notes.model_verdicts import ConflictsJob, EditsJob
from memsvc.core.notes.pins import pin
from memsvc.core.notes.restore import restore
from memsvc.core.notes.todos import open_todos
from memsvc.core.notes.why import why
from memsvc.core.owner import Owner
from memsvc.core.search.keys_job import ExchangeKeysJob, Keying, KeysJob
from memsvc.core.search.projects import list_projects, merge_projects
from memsvc.core.search.searcher import Searcher
from memsvc.core.status import status
from memsvc.core.tasks.locks import Locks
from memsvc.core.tasks.snapshots import record_snapshot, remove_copied_turns
from memsvc.core.tasks.tasks import Tasks
from memsvc.models.choice import embedder_for
from memsvc.models.embedder import Embedder
from memsvc.models.language_model import NOTES, SUMMARY, LanguageModel
from memsvc.store.store import open_store

# Whoever can open the files may write them.
_LOCAL = Caller(may_write=True)
# The owner sees secrets in these, and an edit saves them back.
_AS_WRITTEN = ("owner.file", "owner.beliefs", "owner.save_beliefs")


class Memory(Operations):
    """One workspace's memory, in this process. It is safe across threads, and beside other processes."""

    def __init__(
        self,
        workspace: str | os.PathLike[str] | None = None,
        *,
        embedder: Embedder | None = None,
        llm: Callable[[str], str] | None = None,
    ) -> None:
        """`llm` takes a prompt and gives a language model's reply. It takes the place of the one in the settings."""
        super().__init__(partial(run_operation, self, _LOCAL))
        self.owner = OwnerOperations(self._send)
        settings = load_settings(find_workspace(workspace))
        embedder = embedder or embedder_for(
            settings.model, settings.backend, endpoint=settings.endpoint, api_key=settings.api_key
        )
        self._store = open_store(settings, embedder)
        self._closed = threading.Event()
        self._llm = LanguageModel(settings, llm, self._closed)
        remove_copied_turns(self._store)
        self._searcher = Searcher(self._store)
        self._relevance = Relevance(self._store.indexer.embedding)
        store, notes = self._store, NotesJob(self._store, self._searcher, self._llm.batch_tokens)
        self._conflicts = ConflictsJob(store)
        keys = KeysJob(store, self._llm), ExchangeKeysJob(store, self._llm)
        jobs = (
            notes,
            EditsJob(store),
            self._conflicts,
            PromotionJob(store),
            proposals.ProposalsJob(store),
            *keys,
        )
        self._queue = Queue(store, self._llm, jobs, self._closed, before_call=self._catch_up)
        self._keying = Keying(store, self._queue, keys)
        self._notes = NoteTaker(notes, self._queue)
        self._is_watching = False
        self._spool_worker: SpoolWorker | None = None
        self._handler_of = self._handlers()

    def _handlers(self) -> dict[str, Callable[..., Any]]:
        """Each gets its checked arguments by name, with an `author` for `agent`, `session` and `project`."""
        store, notes, queue = self._store, self._notes, self._queue
        groups = {"tasks": Tasks(store), "locks": Locks(store), "owner": Owner(store)}
        grouped = (operation.name.split(".") for operation in OPERATIONS if "." in operation.name)
        return {
            "search": self._searcher.search,
            "get": partial(read, store),
            "conversations": partial(list_conversations, store),
            "remember": partial(remember.remember, store),
            "flush": partial(flush, store, notes),
            "take_notes": notes.take,
            "note_prompt": queue.prompt,
            "save_notes": queue.save,
            "redo_notes": notes.redo,
            "write_keys": self._keying.write,
            "forget": self._forget,
            "restore": partial(restore, store),
            "pin": partial(pin, store),
            "todos": partial(open_todos, store),
            "projects": partial(list_projects, store),
            "merge_projects": partial(merge_projects, store),
            "why": partial(why, store),
            "dream": partial(dream, store, queue),
            "archive": partial(archive_logs, store),
            "check": partial(check, store, self._conflicts, queue),
            "review": partial(review.waiting, store),
            "accept": partial(proposals.accept, store),
            "reject": partial(remember.reject, store),
            "bootstrap": partial(bootstrap, store),
            "context": partial(turn_context, store, self._relevance, self._searcher.unasked),
            "compact": self._compact,
            "snapshot": partial(record_snapshot, store),
            "reindex": partial(store.indexer.reindex, progress=None),
            "status": lambda: self._keying.added_to(queue.added_to(status(store))),
            **{f"{group}.{method}": getattr(groups[group], method) for group, method in grouped},
        }

    @property
    def workspace(self) -> Path:
        return self._store.settings.root

    def watch(self, *, local: bool = True) -> None:
        """Follow changes and fill in vectors in the background, and flush what hooks have spooled.

        Turn `local` off for a workspace that is served to others. Each search then looks at the files, since events
        miss other machines' writes, and the spool is left alone, since it names files on this machine.
        """
        settings = self._store.settings
        self._store.indexer.watch(with_events=local, warm_up=self._searcher.warm_up)
        if self._is_watching:
            return
        self._is_watching = True
        self._queue.start()
        if local:
            flush_job = partial(self._carry_out, self._handler_of["flush"])
            self._spool_worker = SpoolWorker(self._store, flush_job, partial(self._llm.does, NOTES))
            self._spool_worker.start()
        if settings.dream_every_hours:
            arguments = (self._store, self._scheduled_dream, self._closed)
            threading.Thread(target=dream_on_schedule, args=arguments, name="memsvc-dream", daemon=True).start()

    def close(self) -> None:
        if self._spool_worker:
            self._spool_worker.stop()
        self._closed.set()
        self._queue.stop()
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _forget(self, **arguments: Any) -> Forgotten:
        self._relevance.forget()
        return forget(self._store, **arguments)

    def _compact(self, **arguments: Any) -> Compacted:
        from memsvc.core.context.compaction import compact

        host = arguments["author"].host or arguments["author"].agent
        model = partial(self._queue.ask, job=SUMMARY, host=host) if self._llm.does(SUMMARY, host) else None
        return compact(self._store, self._notes, model, **arguments)

    def _scheduled_dream(self) -> None:
        self._carry_out(self._handler_of["dream"], apply=True, defer=False, author=self._store.author("schedule"))

    def _catch_up(self) -> None:
        self._store.indexer.recovering(partial(apply_pulled_forgets, self._store))

    def _carry_out(self, handler: Callable[..., Any], *, is_masked: bool = True, **arguments: Any) -> Any:
        """For an operation whose arguments have been checked, and for the work that runs in the background."""
        self._catch_up()
        call = partial(self._store.indexer.recovering, partial(handler, **arguments))
        return masked_call(call) if is_masked else call()


def importer_of(memory: Memory) -> Importer:
    """It reads this machine's files, so it is no operation that a server offers."""
    return Importer(memory._store, memory._notes, memory._llm)


def run_operation(memory: Memory, caller: Caller, operation: Operation, given: dict[str, Any]) -> Any:
    """Every call from outside comes through here once, from Python or over HTTP."""
    arguments = operation.checked(caller, given)
    if "agent" in arguments:
        agent, session = arguments.pop("agent") or caller.agent, arguments.pop("session", None)
        arguments["author"] = memory._store.author(agent, session, arguments.pop("project", None))
        if "messages" in arguments:  # The `host` of a lock is a machine.
            arguments["author"] = replace(arguments["author"], host=arguments.pop("host", None))
    return memory._carry_out(
        memory._handler_of[operation.name], is_masked=operation.name not in _AS_WRITTEN, **arguments
    )
