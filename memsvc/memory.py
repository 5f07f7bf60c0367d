"""Memory, the one facade. Every front end calls it."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from memsvc.admit import remember, review
from memsvc.admit.gate import Candidate
from memsvc.admit.notebook import Notebook
from memsvc.arguments import (
    Moment,
    checked_choice,
    checked_count,
    checked_list,
    checked_name,
    checked_share,
    checked_switch,
    checked_text,
    checked_time,
)
from memsvc.caller import CALLER
from memsvc.capture.alerts import Alerts
from memsvc.capture.draining import Draining
from memsvc.capture.flush import journal_turns
from memsvc.capture.messages import turns_of
from memsvc.capture.note_taking import NoteTaker
from memsvc.capture.spool import Spool
from memsvc.config import find_workspace, load_settings
from memsvc.context.assembly import TurnRequest, assemble
from memsvc.context.bootstrap import bootstrap
from memsvc.context.relevance import Relevance
from memsvc.curate.archive import archive_logs
from memsvc.curate.check import check
from memsvc.curate.dream import dream
from memsvc.curate.forget import forget
from memsvc.curate.owner import Owner
from memsvc.curate.recalls import Recalls
from memsvc.curate.schedule import dream_on_schedule
from memsvc.curate.story import tell
from memsvc.errors import InputError, StorageError
from memsvc.index.choice import index_for
from memsvc.index.indexer import Indexer
from memsvc.index.protocol import IndexUnwritableError
from memsvc.models.choice import embedder_for
from memsvc.models.embedder import Embedder
from memsvc.models.language_model import LanguageModel
from memsvc.results.context import Bootstrap, Compacted, Context
from memsvc.results.reading import SOURCES, TYPES, Excerpt, Hit, ReindexResult, SearchResult, Status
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
from memsvc.search.corrections import Corrections
from memsvc.search.reader import Reader
from memsvc.search.request import (
    DEFAULT_LIMIT,
    DEFAULT_TOKENS,
    MAX_LIMIT,
    MAX_QUERY_CHARS,
    MAX_REWORDINGS,
    Filters,
    Request,
)
from memsvc.search.searcher import Searcher
from memsvc.search.unwritable import search_a_copy
from memsvc.tasks.locks import Locks
from memsvc.tasks.snapshots import fill_from_turns, record_snapshot
from memsvc.tasks.tasks import Tasks
from memsvc.text.budget import ends_of
from memsvc.workspace.excerpt import read_excerpt
from memsvc.workspace.files import open_files

_T = TypeVar("_T")

_CONTEXT_HITS = 12
_QUERY_CHARS = 1000  # A prompt may hold a whole pasted file, and what is asked stands at one end of it.


class Memory:
    """One workspace's memory, in this process. It is safe across threads, and beside other processes."""

    def __init__(
        self,
        workspace: str | os.PathLike[str] | None = None,
        *,
        embedder: Embedder | None = None,
        llm: Callable[[str], str] | None = None,
    ) -> None:
        """`llm` takes a prompt and gives a language model's reply. It takes the place of the one in the settings."""
        self._settings = settings = load_settings(find_workspace(workspace))
        self._embedder = embedder = embedder or embedder_for(
            settings.model, settings.backend, endpoint=settings.endpoint, api_key=settings.api_key
        )
        self._index = index_for(settings)
        files = open_files(settings, self._index.write_lock)
        self._layout = files.layout
        self._indexer = Indexer(settings, self._layout, self._index, embedder)
        self._indexer.files.before_sync = files.trace.notice
        self._corrections = Corrections(files.trace, self._indexer.embedding)
        reader = Reader(self._index, files.ledger, files.trace)
        self._book = Notebook(**vars(files), reader=reader, indexer=self._indexer)
        self._author = files.author
        self.tasks, self.locks = Tasks(self._book), Locks(files)
        self.owner = Owner(self._book)
        self._relevance = Relevance(self._indexer.embedding)
        self._searcher = Searcher(settings, reader, self._indexer, self._corrections)
        self._recalls = Recalls(settings)
        self._closed = threading.Event()
        self._llm = LanguageModel(settings, llm, self._closed)
        self._notes = NoteTaker(self._book, self._llm, self._related_notes)
        self._is_watching = False
        self._draining: Draining | None = None

    @property
    def workspace(self) -> Path:
        return self._settings.root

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
        """The passages that best answer `query`, from the files as they are now, or without `passages` single entries.

        With neither `limit` nor `max_tokens`, the reply has at most 8 hits and 650 tokens.
        The first hits count toward promotion, unless `count_recalls` is false, as it should be for automatic searches.
        """
        query = checked_text("query", query, MAX_QUERY_CHARS)
        budget = DEFAULT_TOKENS if limit is None else None
        request = Request(
            wordings=tuple(dict.fromkeys([query, *checked_list("rewordings", rewordings, MAX_REWORDINGS)])),
            today=self._settings.local(None if now is None else checked_time("now", now)).date(),
            limit=DEFAULT_LIMIT if limit is None else checked_count("limit", limit, MAX_LIMIT),
            has_own_limit=limit is not None,
            max_tokens=budget if max_tokens is None else checked_count("max_tokens", max_tokens),
            min_score=None if min_score is None else checked_share("min_score", min_score),
            filters=Filters.checked(self._settings, since, until, types, sources, paths, task),
            passages=checked_switch("passages", passages),
            rerank=checked_switch("rerank", rerank),
            explain=checked_switch("explain", explain),
        )
        checked_switch("count_recalls", count_recalls)
        try:
            found = self._with_index(lambda: self._indexer.on_one_index(lambda: self._searcher.search(request)))
        except IndexUnwritableError as error:
            found = search_a_copy(self._book, self._embedder, request, error)
        if count_recalls and CALLER.get().may_write:
            self._recalls.count(query, found.results, request.today)
        return found

    def get(self, path: str, *, start: int = 1, lines: int | None = None) -> Excerpt:
        """Lines of a memory file as they are written, counting from 1."""
        path = checked_text("path", path, 4096)
        if "\0" in path:
            raise InputError("path", "must not hold a NUL character")
        count = None if lines is None else checked_count("lines", lines)
        return read_excerpt(self._layout, path, checked_count("from", start), count)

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
        """Save a statement to today's log, or with `durable` to MEMORY.md, if it passes the gate."""
        candidate = Candidate(
            text=checked_text("text", text, 100_000),
            type=checked_choice("type", type, TYPES),
            source=checked_choice("source", source, SOURCES[1:]),
            durable=checked_switch("durable", durable),
            supersedes=None if supersedes is None else checked_name("supersedes", supersedes),
        )
        author = self._author(agent, session)
        return self._editing(lambda: remember.admit(self._book, candidate, author))

    def flush(
        self, session: str, messages: Sequence[Mapping[str, Any]], *, agent: str | None = None, defer: bool = False
    ) -> Flushed:
        """Journal a conversation and note its unsaved facts. Turns that were flushed before are passed over.

        With `defer` the notes are left for later: for a server that has a language model, or for `note_prompt`.
        """
        author, turns = self._author(agent, checked_name("session", session)), turns_of(messages)
        checked_switch("defer", defer)
        on_new = partial(fill_from_turns, self._book, author)
        ids, new = self._with_index(lambda: journal_turns(self._book, turns, author, on_new))
        return replace(self._with_index(lambda: self._notes.defer() if defer else self._notes.take(ids)), turns=new)

    def take_notes(self) -> Flushed:
        """Take the notes of every turn that waits, as after a language model has failed."""
        return self._with_index(self._notes.take)

    def note_prompt(self) -> NotePrompt:
        """The prompt for the next turns that wait, for a caller that asks a language model itself."""
        return self._with_index(self._notes.prompt)

    def save_notes(self, id: str, reply: str, *, failed: bool = False) -> Flushed:
        """Save a model's reply to the prompt with this id. With `failed`, `reply` says why it could not be asked."""
        arguments = checked_name("id", id), checked_text("reply", reply, 1_000_000), checked_switch("failed", failed)
        return self._with_index(lambda: self._notes.save(*arguments))

    def redo_notes(self, *, apply: bool = False, defer: bool = False) -> Redone:
        """The rules' notes that would be retired if the journal were read again. With `apply` it is."""
        switches = checked_switch("apply", apply), checked_switch("defer", defer)
        return self._with_index(lambda: self._notes.redo(*switches))

    def forget(
        self,
        *,
        id: str | None = None,
        text: str | None = None,
        dry_run: bool = False,
        force: bool = False,
        agent: str | None = None,
    ) -> Forgotten:
        """Remove an entry, or every entry with these words, for good, and say where the words remain."""
        if (id is None) == (text is None):
            raise InputError("id", "give either id or text, and not both")
        wanted = (
            None if id is None else checked_name("id", id),
            None if text is None else checked_text("text", text, 2000),
        )
        switches, author = (checked_switch("dry_run", dry_run), checked_switch("force", force)), self._author(agent)
        self._relevance.forget()
        return self._with_index(lambda: forget(self._book, self._recalls, *wanted, *switches, author))

    def why(self, id: str) -> Story:
        """An entry's origin, in the original words, and every change to it."""
        return self._with_index(lambda: tell(self._book, self._recalls, checked_name("id", id)))

    def dream(self, *, apply: bool = False, agent: str | None = None) -> Dream:
        """The log entries that keep being recalled. With `apply` they are promoted to MEMORY.md."""
        if checked_switch("apply", apply):
            CALLER.get().require_write()
        return self._with_index(lambda: dream(self._book, self._recalls, apply, self._author(agent)))

    def archive(self, *, days: int = 90, dry_run: bool = False, agent: str | None = None) -> Archived:
        """Move daily logs older than `days` to memory/archive/."""
        arguments = (checked_count("days", days, 36_500), checked_switch("dry_run", dry_run), self._author(agent))
        return self._with_index(lambda: archive_logs(self._book, *arguments))

    def check(self) -> Checked:
        return self._with_index(lambda: check(self._book))

    def review(self) -> Review:
        """The statements that wait for the owner to accept or reject them."""
        return Review(review.waiting(self._book))

    def accept(self, id: str, *, agent: str | None = None) -> Remembered:
        return self._editing(lambda: remember.accept(self._book, checked_name("id", id), self._author(agent)))

    def reject(self, id: str, *, agent: str | None = None) -> Remembered:
        return self._editing(lambda: remember.reject(self._book, checked_name("id", id), self._author(agent)))

    def bootstrap(
        self,
        *,
        agent: str | None = None,
        max_tokens: int = 2000,
        task: str | None = None,
        plan_mode: bool = False,
        agents_md: bool = True,
    ) -> Bootstrap:
        """One block for a waking agent. Turn `agents_md` off if the host loads that file itself."""
        switches = checked_switch("plan_mode", plan_mode), checked_switch("agents_md", agents_md)
        self._corrections.current()  # A loaded model judges the latest edits.
        return bootstrap(
            self._book, self._author(agent).agent, checked_count("max_tokens", max_tokens), task, *switches
        )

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
        """A turn's memory, and the messages worth keeping, within `max_tokens` together."""
        turns_of(messages)
        wanted = TurnRequest(
            query=ends_of(checked_text("query", query, 1_000_000), _QUERY_CHARS),
            messages=messages,
            max_tokens=checked_count("max_tokens", max_tokens),
            window=None if window is None else checked_count("window", window),
            used_tokens=None if used_tokens is None else checked_count("used_tokens", used_tokens, least=0),
            min_score=min_score,
            task=task,
            plan_mode=checked_switch("plan_mode", plan_mode),
            with_snapshot=checked_switch("with_snapshot", with_snapshot),
            agent=self._author(agent).agent,
        )
        found = self.search(wanted.query, limit=_CONTEXT_HITS, min_score=min_score, count_recalls=False)
        return self._with_index(lambda: assemble(self._book, self._relevance, found, wanted))

    def compact(
        self,
        session: str,
        messages: Sequence[Mapping[str, Any]],
        *,
        max_tokens: int = 2000,
        task: str | None = None,
        agent: str | None = None,
    ) -> Compacted:
        """Flush a conversation, and give a summary and the messages to keep, within `max_tokens` together."""
        from memsvc.context.compaction import compact

        wanted = (checked_count("max_tokens", max_tokens), task, self._author(agent, session), self._llm or None)
        flushed = self.flush(session, messages, agent=agent)
        return self._with_index(lambda: compact(self._book, messages, turns_of(messages), flushed, *wanted))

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
        """Where an agent stands, after recording the fields that are given. An empty one is cleared."""
        texts = {"task": task, "action": action, "result": result, "next": next}
        return record_snapshot(self._book, self._author(agent), texts, questions)

    def reindex(self, *, force: bool = False, progress: Callable[[str, int, int], None] | None = None) -> ReindexResult:
        """Bring the index up to date, vectors included. `progress` gets a stage, the amount done and the total."""
        checked_switch("force", force)
        result = self._with_index(lambda: self._indexer.reindex(force, progress))
        self._corrections.current()  # Judged now, for a hook that has no model.
        return result

    def status(self) -> Status:
        state, spool = self._with_index(self._indexer.status), Spool(self._book)
        warnings = [*state.warnings, *Alerts(self._book).all()]
        journal = self._book.journal
        waiting = len(journal.turns().waiting())
        return replace(
            state, warnings=warnings, spooled=len(spool.paths()), last_flush=journal.last_flush(), waiting_turns=waiting
        )

    def watch(self, *, local: bool = True) -> None:
        """Follow changes and fill in vectors in the background, and flush what hooks have spooled.

        Turn `local` off for a workspace that is served to others. Each search then looks at the files, since events
        miss other machines' writes, and the spool is left alone, since it names files on this machine.
        """
        self._with_index(lambda: self._indexer.watch(with_events=local))
        if self._is_watching:
            return
        self._is_watching = True
        self._notes.start(self._closed)
        if local:
            self._draining = Draining(
                self._book,
                lambda session, said, agent, defer: self.flush(
                    session, said, agent=agent, defer=defer or bool(self._llm)
                ),
            )
            self._draining.start()
        if self._settings.dream_every_hours:
            arguments = (self._settings, partial(self.dream, apply=True, agent="schedule"), self._closed)
            threading.Thread(target=dream_on_schedule, args=arguments, name="memsvc-dream", daemon=True).start()

    def close(self) -> None:
        if self._draining:
            self._draining.stop()
        self._closed.set()
        self._notes.stop()
        self._indexer.close()
        self._index.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _related_notes(self, text: str) -> list[Hit]:
        query = ends_of(text, _QUERY_CHARS)
        return self.search(
            query, limit=3, paths=["MEMORY.md", "USER.md", "memory"], passages=False, count_recalls=False
        ).results

    def _editing(self, change: Callable[[], _T]) -> _T:
        def locked() -> _T:
            with self._book.editing():
                return change()

        return self._with_index(locked)

    def _with_index(self, action: Callable[[], _T]) -> _T:
        if self._closed.is_set():
            raise StorageError("this Memory is closed and no longer follows the files; open a new one")
        return self._indexer.mending(action)
