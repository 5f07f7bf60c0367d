"""Calling memsvc as a command. A failure is logged and never raised, so that the agent goes on."""

import json
import logging
import os
import subprocess
from typing import Any

_log = logging.getLogger("memsvc")

_HOST = "hermes"
_HOOK_SECONDS = 7  # Hermes waits 8 for a prompt's context.
_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": _HOST, "version": "1"}}
# These describe Hermes's interpreter, and would break memsvc's.
_NOT_PASSED = ("PYTHONPATH", "PYTHONHOME")
_FAILURES = (OSError, subprocess.SubprocessError, ValueError, LookupError, TypeError)
_FAILED = "memsvc failed on %s (%s); see `memsvc status`, or install again"


class Command:
    def __init__(self, words: list[str], workspace: str) -> None:
        self._hook = [*words, "hook", "--host", _HOST, "--workspace", workspace]
        self._mcp = [*words, "mcp", "--agent", _HOST, "--workspace", workspace]
        self._environment = {name: value for name, value in os.environ.items() if name not in _NOT_PASSED}

    def hook(self, event: str, **fields: Any) -> str | None:
        """The context to add, or None if memsvc may not have taken the event."""
        try:
            done = self._run(self._hook, [{"hook_event_name": event, **fields}], _HOOK_SECONDS)
            if done.stdout:
                return str(json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"])
            if not (done.returncode or done.stderr):
                return ""
            problem = done.stderr.decode(errors="replace").strip()[-300:]
        except _FAILURES as error:
            problem = str(error)
        _log.warning(_FAILED, event, problem)
        return None

    def mcp(self, method: str, params: dict[str, Any], folder: str, seconds: float) -> dict[str, Any] | None:
        """The result of one request. The server takes the project from the folder that it starts in."""
        hello = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": _HELLO}
        try:
            done = self._run(self._mcp, [hello, hello | {"id": 2, "method": method, "params": params}], seconds, folder)
            return dict(json.loads(done.stdout.splitlines()[1])["result"])
        except _FAILURES as error:
            _log.warning(_FAILED, method, error)
            return None

    def _run(
        self, command: list[str], messages: list[Any], seconds: float, folder: str | None = None
    ) -> "subprocess.CompletedProcess[bytes]":
        given = "".join(json.dumps(message, default=str) + "\n" for message in messages).encode()
        return subprocess.run(
            command, input=given, capture_output=True, timeout=seconds, cwd=folder, env=self._environment
        )
