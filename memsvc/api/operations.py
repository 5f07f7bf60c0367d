"""Every operation: its arguments and their checks, its result, its route and whether it writes.

The methods have no body. `core/memory.py` says which function carries out each one.
"""
# mypy: disable-error-code="empty-body"

import os
import socket
from collections.abc import Callable, Sequence
from typing import Annotated

from memsvc.api import results
from memsvc.api.checks import (
    Check,
    Count,
    Lines,
    Messages,
    Name,
    Project,
    Share,
    Switch,
    TaskName,
    Time,
    Words,
    checked_counts,
    checked_path,
    count,
    one_of,
    some_of,
    text,
    texts,
)
from memsvc.api.declaration import JsonName, Send, Sender, operation

MAX_QUERY_CHARS = 8_000
MAX_LIMIT = 200
MAX_REWORDINGS = 4
AgentHost = Annotated[Name | None, "Where it took place, such as codex. That host's model may read it"]
_CONVERSATION_BYTES = 64 * 1024 * 1024

Agent = Annotated[Name | None, "Who makes the change"]
SaidBy = Annotated[str, one_of(results.SOURCES[1:])]


class Operations(Sender):
    def __init__(self, send: Send) -> None:
        super().__init__(send)
        self.tasks, self.locks = TasksOperations(send), LocksOperations(send)

    @operation("POST /search", writes=False, optional_write="count_recalls")
    def search(
        self,
        query: Annotated[str, text(MAX_QUERY_CHARS)],
        *,
        limit: Annotated[int | None, count(MAX_LIMIT), JsonName("maxResults", is_alias=True)] = None,
        max_tokens: Annotated[Count | None, "For all snippets together; 650 if there is no limit either"] = None,
        min_score: Annotated[Share | None, JsonName("minScore", is_alias=True), "0 turns the cut-off off"] = None,
        now: Time | None = None,
        since: Time | None = None,
        until: Time | None = None,
        types: Annotated[Sequence[str] | None, some_of(results.TYPES)] = None,
        sources: Annotated[Sequence[str] | None, some_of(results.SOURCES)] = None,
        paths: Annotated[Sequence[str] | None, texts(), "Files, folders or glob patterns"] = None,
        task: Annotated[TaskName | None, "Only this task's files"] = None,
        rerank: Annotated[Switch, "Blend in a cross-encoder, which is slower"] = False,
        explain: Switch = False,
        count_recalls: Annotated[Switch, "Whether the first hits count toward promotion"] = True,
        rewordings: Annotated[Sequence[str] | None, texts(MAX_REWORDINGS), "Other ways to put the query"] = None,
        passages: Annotated[Switch, "False gives single entries"] = True,
        tool_traffic: Annotated[Switch, "Gives tool calls and their output, and nothing else"] = False,
        project: Project | None = None,
        other_projects: Annotated[Switch, "False leaves out what holds only outside `project`"] = True,
        projects: Annotated[Sequence[str] | None, texts(), "Only entries of these projects"] = None,
        tags: Annotated[Sequence[str] | None, texts(), "Only notes with one of these tags"] = None,
    ) -> results.SearchResult:
        """The passages that best answer `query`, from the files as they are now.

        With neither `limit` nor `max_tokens`, the reply has at most 8 hits and 650 tokens. An automatic search should
        turn `count_recalls` off.
        """

    @operation("GET /get", writes=False)
    def get(
        self,
        path: Annotated[str, Check(str, checked_path)],
        *,
        start: Annotated[Count, JsonName("from")] = 1,
        lines: Count | None = None,
        readable: Annotated[Switch, "Gives a page of a journal file as text, not as JSON"] = False,
    ) -> results.Excerpt:
        """Lines of a memory file, counting from 1. `conversation/ID` gives a page of that conversation as text.

        The id of an entry gives its whole passage or exchange.
        """

    @operation("GET /conversations", writes=False)
    def conversations(
        self,
        *,
        project: Annotated[Project | None, "A project, or the end of its name"] = None,
        since: Time | None = None,
        until: Time | None = None,
        file: Annotated[str | None, text(4096), "Only those that changed this file, with the exchanges"] = None,
        limit: Annotated[int, count(MAX_LIMIT)] = 10,
    ) -> results.Conversations:
        """Past conversations, the newest first."""

    @operation("POST /remember", writes=True)
    def remember(
        self,
        text: Annotated[str, text(100_000)],
        *,
        type: Annotated[str, one_of(results.TYPES)] = "fact",
        source: SaidBy = "agent",
        durable: Annotated[Switch, "Into MEMORY.md instead of today's log"] = False,
        supersedes: Annotated[Name | None, "The id of the entry that this replaces"] = None,
        agent: Agent = None,
        session: Name | None = None,
        project: Project | None = None,
        everywhere: Annotated[Switch | None, "Whether it holds outside `project`. Default: if it says so"] = None,
        keys: Annotated[Sequence[str] | None, texts(), "Questions that it answers, for search. Three are kept"] = None,
    ) -> results.Remembered:
        """Save a statement to today's log, or with `durable` to MEMORY.md, if it passes the gate."""

    @operation("POST /flush", writes=True, body_bytes=_CONVERSATION_BYTES, is_slow=True)
    def flush(
        self,
        session: Name,
        messages: Messages,
        *,
        agent: Agent = None,
        defer: Switch = False,
        project: Project | None = None,
        host: AgentHost = None,
    ) -> results.Flushed:
        """Journal a conversation and note its unsaved facts. Turns that were flushed before are passed over.

        With `defer` the notes are left for later: for a server that has a language model, or for `note_prompt`.
        """

    @operation("POST /notes/take", writes=True, is_slow=True)
    def take_notes(self) -> results.Flushed:
        """Take the notes of every turn that waits, and do the language model's other jobs, even those set aside."""

    @operation("POST /notes/prompt", writes=True)
    def note_prompt(
        self, *, host: Annotated[Name | None, "Leave out the conversations of all but this host"] = None
    ) -> results.NotePrompt:
        """The prompt for the next job that waits, for a caller that asks a language model itself."""

    @operation("POST /notes", writes=True)
    def save_notes(
        self, id: Name, reply: Annotated[str, text(1_000_000)], *, failed: Switch = False
    ) -> results.Flushed:
        """Save a model's reply to the prompt with this id. With `failed`, `reply` says why it could not be asked."""

    @operation("POST /notes/redo", writes=True, is_slow=True)
    def redo_notes(self, *, apply: Switch = False, defer: Switch = False) -> results.Redone:
        """The rules' notes that would be retired if the journal were read again. With `apply` it is."""

    @operation("POST /notes/keys", writes=("apply",), is_slow=True)
    def write_keys(self, *, apply: Switch = False, defer: Switch = False) -> results.KeysCost:
        """What search keys for all that has none would cost. `apply` agrees to it, and `defer` leaves the work."""

    @operation("POST /forget", writes=True, is_slow=True)
    def forget(
        self,
        *,
        id: Name | None = None,
        text: Annotated[str | None, text(2000), "Literal, as whole words, in any case"] = None,
        session: Annotated[Name | None, "A conversation, with the notes that came from it"] = None,
        project: Annotated[Name | None, "A project, or the end of its name"] = None,
        since: Annotated[Time | None, "The first day to forget"] = None,
        until: Annotated[Time | None, "The last day to forget"] = None,
        dry_run: Switch = False,
        force: Annotated[Switch, "Needed above 20 entries"] = False,
        preview: Annotated[Name | None, "As a dry run gave it. Refused if the places have changed since"] = None,
        only: Annotated[Sequence[str] | None, texts(10_000), "Of the places listed: ids, paths or PATH:LINE"] = None,
        agent: Agent = None,
    ) -> results.Forgotten:
        """Remove an entry, every clause with these words, or all of a conversation, a project or some days."""

    @operation("POST /restore", writes=("apply",))
    def restore(
        self,
        *,
        apply: Switch = False,
        only: Annotated[Sequence[str] | None, texts(10_000), "Ids or paths of the lines listed"] = None,
        agent: Agent = None,
    ) -> results.Restored:
        """The log lines that a correction retired only for having the same words. With `apply` they count again."""

    @operation("POST /pin", writes=True)
    def pin(self, id: Name, *, pinned: Switch = True, agent: Agent = None) -> results.Reference:
        """Put an entry first in every bootstrap, or with `pinned` off, stop doing so."""

    @operation("GET /todos", writes=False)
    def todos(self, *, limit: Annotated[int, count(10_000)] = 50) -> results.Todos:
        """The open to-dos in ordinary notes, the latest first."""

    @operation("GET /projects", writes=False)
    def projects(self) -> results.Projects:
        """The projects that have notes or turns."""

    @operation("POST /projects/merge", writes=True)
    def merge_projects(self, name: Project, into: Project) -> results.Projects:
        """Make two projects one, which is called `into`. No note is changed."""

    @operation("GET /why/{id}", writes=False)
    def why(self, id: Name) -> results.Story:
        """An entry's origin, in the original words, and every change to it."""

    @operation("POST /dream", writes=("apply",), is_slow=True)
    def dream(self, *, apply: Switch = False, defer: Switch = False, agent: Agent = None) -> results.Dream:
        """The log entries that keep being recalled. With `apply` they are promoted to MEMORY.md.

        With `defer` that is left to a language model: a server's, or one that answers `note_prompt`.
        """

    @operation("POST /archive", writes=True)
    def archive(
        self, *, days: Annotated[int, count(36_500)] = 90, dry_run: Switch = False, agent: Agent = None
    ) -> results.Archived:
        """Move daily logs older than `days` to memory/archive/."""

    @operation("GET /check", writes=False, is_slow=True)
    def check(self) -> results.Checked:
        """Conflicts, duplicates, secrets and files too large for their host."""

    @operation("GET /review", writes=False)
    def review(self) -> results.Review:
        """The statements that wait for the owner to accept or reject them."""

    @operation("POST /review/{id}/accept", writes=True)
    def accept(self, id: Name, *, agent: Agent = None) -> results.Remembered:
        """Save a statement that waits for review."""

    @operation("POST /review/{id}/reject", writes=True)
    def reject(self, id: Name, *, agent: Agent = None) -> results.Remembered:
        """Drop a statement that waits for review."""

    @operation("GET /bootstrap", writes=False)
    def bootstrap(
        self,
        *,
        agent: Name | None = None,
        max_tokens: Count = 2000,
        task: Words | None = None,
        plan_mode: Switch = False,
        agents_md: Switch = True,
        session: Annotated[Name | None, "The conversation that starts, or has just been compacted"] = None,
        project: Project | None = None,
    ) -> results.Bootstrap:
        """One block for a waking agent. Turn `agents_md` off if the host loads that file itself."""

    @operation("POST /context", writes=False, body_bytes=_CONVERSATION_BYTES)
    def context(
        self,
        query: Annotated[str, text(1_000_000)],
        *,
        messages: Messages = (),
        max_tokens: Count = 2000,
        window: Annotated[Count | None, "The model's, in tokens"] = None,
        used_tokens: Annotated[int | None, count(least=0), "The provider's own count of the conversation"] = None,
        min_score: Share | None = None,
        with_snapshot: Switch = False,
        session: Annotated[Name | None, "The conversation, which is then given nothing twice"] = None,
        keeps_context: Annotated[Switch, "Whether this turn's text stays in that conversation"] = True,
        task: Words | None = None,
        plan_mode: Switch = False,
        agent: Name | None = None,
        project: Project | None = None,
    ) -> results.Context:
        """A turn's memory, and the messages worth keeping, within `max_tokens` together."""

    @operation("POST /compact", writes=True, body_bytes=_CONVERSATION_BYTES, is_slow=True)
    def compact(
        self,
        session: Name,
        messages: Messages,
        *,
        max_tokens: Count = 2000,
        task: Words | None = None,
        agent: Agent = None,
        project: Project | None = None,
        host: AgentHost = None,
    ) -> results.Compacted:
        """Flush a conversation, and give a summary and the messages to keep, within `max_tokens` together."""

    @operation("PUT /snapshot", writes=("task", "action", "result", "next", "questions"), read_route="GET /snapshot")
    def snapshot(
        self,
        *,
        agent: Name | None = None,
        task: Words | None = None,
        action: Words | None = None,
        result: Words | None = None,
        next: Words | None = None,
        questions: Lines | None = None,
        project: Project | None = None,
    ) -> results.Snapshot:
        """Where an agent stands, after recording the fields that are given. An empty one is cleared."""

    @operation("POST /reindex", writes=True, is_slow=True)
    def reindex(
        self, *, force: Switch = False, progress: Callable[[str, int, int], None] | None = None
    ) -> results.ReindexResult:
        """Bring the index up to date, vectors included. `progress` gets a stage, the amount done and the total."""

    @operation("GET /status", writes=False)
    def status(self) -> results.Status:
        """Counts, the model, and the files that are stale or skipped."""


class TasksOperations(Sender):
    @operation("GET /tasks", writes=False)
    def all(self, *, closed: Switch = False, project: Project | None = None) -> results.TaskList:
        """The open tasks, the latest first, and with `closed` the archived ones too."""

    @operation("GET /tasks/{name}", writes=False)
    def show(self, name: TaskName) -> results.Task:
        """A task with its steps, findings, decisions and checkpoints."""

    @operation("POST /tasks", writes=True)
    def new(
        self,
        name: TaskName,
        *,
        steps: Lines = (),
        goal: Words | None = None,
        constraints: Lines = (),
        agent: Agent = None,
        project: Project | None = None,
    ) -> results.Task:
        """Start a task. One that exists, even a closed one, is given back as it is."""

    @operation("POST /tasks/{name}/done", writes=True)
    def done(
        self, name: TaskName, step: Count, finding: Words, *, source: SaidBy = "agent", agent: Agent = None
    ) -> results.Task:
        """Tick a step. It needs a finding, if only "nothing found"."""

    @operation("POST /tasks/{name}/note", writes=True)
    def note(self, name: TaskName, finding: Words, *, source: SaidBy = "agent", agent: Agent = None) -> results.Task:
        """Record a finding that belongs to no one step."""

    @operation("POST /tasks/{name}/add", writes=True)
    def add(
        self, name: TaskName, steps: Lines, reason: Words, *, after: Count | None = None, agent: Agent = None
    ) -> results.Task:
        """Add steps, at the end or `after` another."""

    @operation("POST /tasks/{name}/skip", writes=True)
    def skip(self, name: TaskName, step: Count, reason: Words, *, agent: Agent = None) -> results.Task:
        """Leave a step undone."""

    @operation("POST /tasks/{name}/split", writes=True)
    def split(self, name: TaskName, step: Count, steps: Lines, reason: Words, *, agent: Agent = None) -> results.Task:
        """Give a step parts, which get numbers of their own."""

    @operation("POST /tasks/{name}/decide", writes=True)
    def decide(
        self, name: TaskName, choice: Words, reason: Words, *, alternatives: Lines = (), agent: Agent = None
    ) -> results.Task:
        """Record a decision with its reason."""

    @operation("POST /tasks/{name}/checkpoint", writes=True)
    def checkpoint(
        self,
        name: TaskName,
        verified: Words,
        how: Words,
        *,
        steps: Annotated[Sequence[int] | None, Check(list[int], checked_counts)] = None,
        agent: Agent = None,
    ) -> results.Task:
        """Record what is verified, and how. Unless `steps` are named, it covers those finished with a finding."""

    @operation("POST /tasks/{name}/close", writes=True)
    def close(
        self,
        name: TaskName,
        *,
        learnings: Lines = (),
        force: Annotated[Switch, "Needed while a step is pending"] = False,
        agent: Agent = None,
    ) -> results.Task:
        """Archive a finished task. The learnings that pass the gate wait for the owner's review."""


class LocksOperations(Sender):
    @operation("GET /locks", writes=False)
    def all(self) -> results.LockList:
        """Every lock, the oldest first."""

    @operation(
        "POST /locks/{name:path}/acquire",
        writes=True,
        defaults=lambda: {"pid": os.getpid(), "host": socket.gethostname()},
    )
    def acquire(
        self,
        name: Name,
        *,
        retry: Switch = False,
        expires_in: Count = 86_400,
        pid: Annotated[int | None, count(2**31 - 1, least=0)] = None,
        host: Annotated[Name | None, "The machine of that process. Default: the server's"] = None,
        agent: Agent = None,
    ) -> results.Lock:
        """Do the work only if the reply says `acquired`. `retry` takes over a lock that was interrupted.

        The lock is interrupted after `expires_in` seconds, or when the process `pid` ends. In Python that is the
        caller's by default, and 0 means none.
        """

    @operation("POST /locks/{name:path}/finish", writes=True)
    def finish(
        self,
        name: Name,
        *,
        failed: Switch = False,
        result: Words | None = None,
        run: Annotated[Words | None, "As acquire gave it"] = None,
        agent: Agent = None,
    ) -> results.Lock:
        """Record the end. With `run`, it is refused if someone has taken the lock over since."""

    @operation("POST /locks/{name:path}/release", writes=True)
    def release(
        self, name: Name, *, run: Annotated[Words | None, "As the list gave it"] = None, agent: Agent = None
    ) -> results.Lock:
        """Remove a lock in any state, so that the work may run again.

        With `run`, it is refused if someone has taken the lock since.
        """


class OwnerOperations(Sender):
    """For the owner's page alone, since no other caller may write as the owner."""

    @operation("GET /owner/file", writes=False)
    def file(
        self,
        path: Annotated[str, Check(str, checked_path)],
        *,
        start: Annotated[Count, JsonName("from")] = 1,
        lines: Count | None = None,
    ) -> results.Excerpt:
        """As `get`, with secrets."""

    @operation("GET /owner/beliefs", writes=False)
    def beliefs(self) -> results.Beliefs:
        """MEMORY.md as it stands."""

    @operation("PUT /owner/beliefs", writes=True)
    def save_beliefs(self, text: Words, base: Words) -> results.Beliefs:
        """Save an edit of `base`. If the file no longer holds that, nothing is saved and `merged` is given."""

    @operation("GET /owner/activity", writes=False)
    def activity(
        self, *, until: Time | None = None, conversation: Name | None = None, skip: Annotated[int, count(least=0)] = 0
    ) -> results.Activity:
        """A page of the changes to notes, the latest first."""

    @operation("POST /owner/undo", writes=True)
    def undo(
        self,
        kind: Annotated[str, one_of(("added", "promoted", "corrected", "retired"))],
        id: Name,
        text: Annotated[str, text(100_000)],
        *,
        before: Annotated[str | None, text(100_000)] = None,
    ) -> None:
        """Take back an event, as `activity` gave it."""

    @operation("GET /owner/conversation", writes=False)
    def conversation(self, id: Name) -> results.Talk:
        """A whole conversation."""

    @operation("GET /owner/preview", writes=False)
    def preview(
        self,
        *,
        agent: Name | None = None,
        project: Project | None = None,
        agents_md: Switch = True,
        beliefs: Switch = True,
    ) -> results.Preview:
        """The text with which a hook would start a conversation."""

    @operation("POST /owner/entries", writes=False)
    def entries(
        self,
        *,
        since: Time | None = None,
        until: Time | None = None,
        types: Annotated[Sequence[str] | None, some_of(results.TYPES)] = None,
        sources: Annotated[Sequence[str] | None, some_of(results.SOURCES)] = None,
        projects: Annotated[Sequence[str] | None, texts()] = None,
        skip: Annotated[int, count(least=0)] = 0,
    ) -> results.Entries:
        """A page of the entries that pass the filters of `search`, the newest first."""

    @operation("POST /owner/details", writes=False)
    def details(self, *, ids: Annotated[Sequence[str] | None, texts(200)] = None) -> results.Details:
        """What the owner needs to decide about these entries and waiting statements."""

    @operation("POST /owner/promote", writes=True)
    def promote(self, id: Name) -> results.Remembered:
        """Copy an entry to MEMORY.md, whatever its score."""

    @operation("POST /owner/correct", writes=True)
    def correct(self, id: Name, text: Annotated[str, text(100_000)]) -> results.Remembered:
        """Replace an entry, as the owner."""

    @operation("POST /owner/decline", writes=True)
    def decline(self, id: Name) -> None:
        """The entry stays in its log, and is not offered for promotion again."""

    @operation("POST /owner/settle", writes=True)
    def settle(self, keep: Name, drop: Name) -> None:
        """Of two entries that conflict or repeat each other, retire one in favour of the other."""

    @operation("POST /owner/dismiss", writes=True)
    def dismiss(self, first: Name, second: Name) -> None:
        """Both entries are right, so `check` is not to report them again."""
