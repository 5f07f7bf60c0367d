"""Hermes's MemoryProvider, answered by `memsvc hook` and `memsvc mcp`."""

import json
import os
import threading
import time
import uuid
from itertools import takewhile
from typing import Any

from agent.memory_provider import MemoryProvider
from agent.runtime_cwd import resolve_agent_cwd

from .command import Command

Message = dict[str, Any]

_LIST_SECONDS, _TOOL_SECONDS = 15, 60
_MAX_UNSAVED = 2000
# Hermes 0.19 calls every agent that has a provider "primary", so the platform is checked too.
_UNATTENDED = ("cron", "subagent", "curator", "webhook", "msgraph_webhook")
# Hermes starts turns of its own with these, in the user's place.
_HOST_OPENINGS = ("[IMPORTANT: ", "[SYSTEM: ", "[System note: ", "[ASYNC DELEGATION ", "[Continuing toward ")
_UNAVAILABLE = "Memory is unavailable, since memsvc did not answer. Go on without it, and tell the user if it matters."


class Provider(MemoryProvider):  # type: ignore[misc]
    name = "memsvc"

    def __init__(self, command: list[str], workspace: str) -> None:
        self._command = Command(command, workspace)
        self._session, self._folder = "", _folder()
        self._is_with_owner = True
        self._tools: list[Message] | None = None
        # By session and folder, until its end is reported: the messages that memsvc has not taken yet.
        self._open: dict[tuple[str, str], list[Message]] = {}
        self._lock = threading.Lock()  # Hermes saves turns in a thread of their own.

    def is_available(self) -> bool:
        return True

    def initialize(self, session_id: str, **about: Any) -> None:
        self._session = session_id
        self._is_with_owner = (
            about.get("agent_context", "primary") == "primary"
            and about.get("platform") not in _UNATTENDED
            and about.get("chat_type") in (None, "dm")
            and not os.environ.get("HERMES_KANBAN_TASK")
        )

    def on_turn_start(self, turn_number: int, message: str, **about: Any) -> None:
        self._folder = _folder()  # The other threads cannot see a session's own folder.

    def system_prompt_block(self) -> str:
        return self._context("SessionStart", cwd=_folder())

    def prefetch(self, query: str, *, session_id: str = "") -> str:
        is_notice = query.startswith(_HOST_OPENINGS)
        return "" if is_notice else self._context("UserPromptSubmit", cwd=self._folder, prompt=query)

    def _context(self, event: str, **fields: str) -> str:
        if not self._is_with_owner:
            return ""
        text = self._command.hook(event, session_id=self._session, **fields)
        # The system prompt outlasts a failure, so only a turn is told of one.
        return _UNAVAILABLE if text is None and "prompt" in fields else text or ""

    def get_tool_schemas(self) -> list[Message]:
        if self._tools is None:
            listed = self._command.mcp("tools/list", {}, self._folder, _LIST_SECONDS) or {}
            self._tools = [
                {"name": tool["name"], "description": tool["description"], "parameters": tool["inputSchema"]}
                for tool in listed.get("tools", ())
                if not tool["annotations"]["destructiveHint"]  # Hermes never asks before it runs a provider's tool.
            ]
        return self._tools if self._is_with_owner else []

    def handle_tool_call(self, tool_name: str, args: Message, **about: Any) -> str:
        if all(tool["name"] != tool_name for tool in self.get_tool_schemas()):
            return json.dumps({"error": f"{tool_name} is not available in this session."})
        result = self._command.mcp("tools/call", {"name": tool_name, "arguments": args}, self._folder, _TOOL_SECONDS)
        if result is None:
            return json.dumps({"error": _UNAVAILABLE})
        text = "\n".join(block["text"] for block in result["content"])
        return json.dumps({"error" if result.get("isError") else "result": text}, ensure_ascii=False)

    def sync_turn(
        self, user_content: str, assistant_content: str, *, session_id: str = "", messages: list[Message] | None = None
    ) -> None:
        if not self._is_with_owner:
            return
        speaker = {"role": "external", "name": "system"} if user_content.startswith(_HOST_OPENINGS) else {}
        turn = [
            {"role": "user", "content": user_content} | speaker,
            *_tool_traffic(user_content, list(messages or ())),
            {"role": "assistant", "content": assistant_content},
        ]
        with self._lock:
            unsaved = self._open.setdefault(key := (session_id or self._session, self._folder), [])
            # With ids, a turn that is sent twice is saved once.
            unsaved += [message | {"id": uuid.uuid4().hex, "time": time.time()} for message in turn]
            del unsaved[:-_MAX_UNSAVED]
            if self._save("Stop", *key):
                unsaved.clear()

    def on_session_switch(self, new_session_id: str, **about: Any) -> None:
        self._session = new_session_id
        self.shutdown()

    def on_pre_compress(self, messages: list[Message]) -> str:
        self.shutdown()
        self._context("SessionStart", cwd=self._folder, source="compact")  # What was given so far may come again.
        return ""

    def on_session_end(self, messages: list[Message]) -> None:
        self.shutdown()

    def shutdown(self) -> None:
        """Has the saved turns flushed at once. The last turn may arrive after `on_session_end`."""
        with self._lock:
            self._open = {key: unsaved for key, unsaved in self._open.items() if not self._save("SessionEnd", *key)}

    def _save(self, event: str, session: str, folder: str) -> bool:
        messages = self._open[session, folder]
        return self._command.hook(event, session_id=session, cwd=folder, messages=messages) is not None


def _folder() -> str:
    return str(resolve_agent_cwd().absolute())


def _tool_traffic(prompt: str, messages: list[Message]) -> list[Message]:
    """The calls and results that followed this prompt. The list may hold the next turn already."""
    starts = [at for at, message in enumerate(messages) if message.get("content") == prompt and _is_users(message)]
    turn = takewhile(lambda message: not _is_users(message), messages[starts[-1] + 1 :] if starts else ())
    return [
        {key: message[key] for key in ("role", "content", "tool_calls", "tool_call_id", "name") if key in message}
        for message in turn
        if message.get("tool_calls") or message.get("role") == "tool"
    ]


def _is_users(message: Message) -> bool:
    return message.get("role") == "user"
