"""What each of a host's events calls for. Imports are late, since a hook runs on every prompt."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memsvc.api.address import find_server, is_older, usable_server
from memsvc.api.transport import Transport
from memsvc.config import Settings, local_folder
from memsvc.core.transcripts.turns import INJECTED_CLOSE, INJECTED_OPEN
from memsvc.errors import InputError, ServerError
from memsvc.hosts.host import Host
from memsvc.store.workspace.projects import is_switched_on, project_of
from memsvc.text.budget import ends_of

if TYPE_CHECKING:
    from memsvc.core.context.bootstrap import Occasion
    from memsvc.core.context.held import Held
    from memsvc.store.workspace.files import Files

PROMPT_TOKENS = 600
_PROMPT_CHARS = 1000
# A hung server fails the first. One that has just answered is at work, and a long prompt or a busy machine slows it.
_HEALTH_SECONDS, _CONTEXT_SECONDS = 0.3, 1.0
_OCCASIONS: dict[str, "Occasion"] = {"": "refresh", "resume": "resume", "fork": "resume", "compact": "compact"}
_UNAVAILABLE = "Memory was not searched for this prompt, since memsvc did not answer in time. memory_search may work."


class HostEvent:
    def __init__(self, settings: Settings, host: Host, agent: str, event: dict[str, Any], may_start: bool) -> None:
        self._settings = settings
        self._host = host
        self._agent = agent
        self._event = event
        self._action = host.action_for(event["hook_event_name"])
        self._may_start = may_start
        # A subagent's events name its parent's session, but it does not hold what its parent was given.
        self._session = None if event.get("agent_id") else str(event.get("session_id") or "")[:200] or None
        cwd = event.get("cwd")
        self._folder = cwd if isinstance(cwd, str) and local_folder(cwd) else None
        self._project = project_of(self._folder, settings) if self._folder else None
        what = "recall" if self._action in ("bootstrap", "brief", "recall") else "capture"
        if self._folder and not is_switched_on(settings, what, self._folder):
            # A transcript may also hold turns of other folders. Its reader decides for each.
            has_transcript = what == "capture" and event.get("transcript_path") and not event.get("messages")
            self._action, self._may_start = self._action if has_transcript else None, False

    @property
    def flushed_conversation(self) -> str | None:
        """What tells this conversation from others, if the event is to save it."""
        is_flush = self._action in ("flush", "flush_later", "flush_at_end")
        return str(self._event.get("session_id") or self._event.get("transcript_path"))[:200] if is_flush else None

    @cached_property
    def _found(self) -> tuple[str, str | None] | None:
        return find_server(self._settings, _HEALTH_SECONDS)

    @property
    def _server(self) -> str | None:
        return self._found[0] if self._found and not is_older(self._found[1]) else None

    def answer(self) -> str:
        """The context to add, if any."""
        match self._action:
            case "bootstrap":
                return self._bootstrap(_OCCASIONS.get(str(self._event.get("source") or ""), "start"))
            case "brief":
                return self._bootstrap("subagent")
            case "recall" if opening := self._host.bootstrap_opening(self._event):
                return f"{opening}\n{self._bootstrap(None)}\n{self._turn_context()}"
            case "recall":
                return self._turn_context()
            case "flush" | "flush_later" | "flush_at_end":
                self._spool(later=self._action == "flush_later")
                if self._action == "flush":  # A compaction follows.
                    self._held().start_over(is_compacted=True)
        return ""

    def conclude(self) -> None:
        """After the answer, which a starting server would slow down."""
        if (self._may_start or self._action == "recall") and self._found and not self._server:
            usable_server(self._settings, may_stop=self._may_start)
        if self._may_start and not self._server:
            from memsvc.hosts.launcher import start_server

            start_server(self._settings)

    def _files(self) -> "Files":
        from memsvc.store.workspace.files import open_files

        return open_files(self._settings)

    def _held(self) -> "Held":
        from memsvc.core.context.held import Held

        return Held(files := self._files(), files.author(self._agent, self._session))

    def _bootstrap(self, occasion: "Occasion | None") -> str:
        from memsvc.core.context.bootstrap import start_up_text

        host = self._host
        is_in_workspace = Path(str(self._event.get("cwd") or "/")).resolve().is_relative_to(self._settings.root)
        loads_agents_md = host.loads_agents_md == "always" or (
            host.loads_agents_md == "in_workspace" and is_in_workspace
        )
        files = self._files()
        author = files.author(self._agent, None if occasion == "subagent" else self._session, self._project)
        return start_up_text(files, author, not loads_agents_md, not host.loads_memory_md, occasion)

    def _turn_context(self) -> str:
        from memsvc.core.transcripts.host_text import typed_words

        prompt, starts_afresh = self._event.get("prompt"), not self._host.keeps_context
        prompt = prompt.strip() if isinstance(prompt, str) else ""
        query = ends_of(typed_words(prompt), _PROMPT_CHARS)
        if prompt and not query:
            return ""
        if self._server and query:
            fields = {"query": query, "agent": self._agent, "project": self._project, "session": self._session}
            options = {"with_snapshot": starts_afresh, "keeps_context": not starts_afresh, "max_tokens": PROMPT_TOKENS}
            with suppress(ServerError):
                transport = Transport(self._server, self._settings.token, _CONTEXT_SECONDS)
                return str(transport.send("POST", "/context", fields | options)["text"])
            self._held().miss(query)
            return f"{INJECTED_OPEN}\n{_UNAVAILABLE}\n{INJECTED_CLOSE}"
        from memsvc.core.context.packing import pack
        from memsvc.core.context.plan_sections import turn_sections
        from memsvc.text.secrets import mask_secrets

        files = self._files()
        files.trace.notice()
        sections = turn_sections(files, files.author(self._agent, None, self._project), None, False, starts_afresh, [])
        return mask_secrets(
            pack(sections, PROMPT_TOKENS, _UNAVAILABLE if starts_afresh and not self._server else "").text
        )

    def _spool(self, *, later: bool) -> None:
        from memsvc.core.capture.spool import Spool

        files, named = self._files(), self._event.get("transcript_path")
        transcript = Path(named).expanduser().absolute() if named and isinstance(named, str) else None
        if transcript and self._action != "flush" and not transcript.exists():
            transcript = None  # Nothing was said, or the user asked the host to keep no transcript.
        author = files.author(self._agent, str(self._event.get("session_id") or "")[:200] or None, self._project)
        defer = self._event.get("defer_notes") is True
        Spool(files).add(
            replace(author, host=self._host.name),
            transcript,
            self._messages(),
            later=later,
            defer=defer,
            folder=self._folder,
        )
        is_ephemeral = named is None and "transcript_path" in self._event  # Codex says so with a null.
        if self._host.needs_transcript and not (later or is_ephemeral or named or self._event.get("messages")):
            raise InputError("transcript_path", "is missing, so nothing was saved; let the host keep its transcripts")

    def _messages(self) -> list[dict[str, Any]]:
        if not self._event.get("messages"):
            return []
        from memsvc.core.transcripts.folders import captured
        from memsvc.core.transcripts.reading import transcript_of

        return captured(self._settings, transcript_of(self._event["messages"]), self._folder)
