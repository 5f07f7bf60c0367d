"""Calling memsvc as a command. A failure is logged and never raised, so that the agent goes on."""

import json
import logging
import os
import subprocess
import threading
from typing import Any

_log = logging.getLogger("memsvc")

_HOST = "hermes"
_HOOK_SECONDS = 7  # Hermes waits 8 for a prompt's context.
_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": _HOST, "version": "1"}}
# These describe Hermes's interpreter, and would break memsvc's.
_NOT_PASSED = ("PYTHONPATH", "PYTHONHOME")


class Command:
    def __init__(self, words: list[str], workspace: str) -> None:
        self._hook = [*words, "hook", "--host", _HOST, "--workspace", workspace]
        self._mcp = [*words, "mcp", "--agent", _HOST, "--workspace", workspace]
        self._environment = {name: value for name, value in os.environ.items() if name not in _NOT_PASSED}

    def hook(self, event: str, **fields: Any) -> str | None:
        """The context to add, or None if memsvc may not have taken the event."""
        try:
            stdin = json.dumps({"hook_event_name": event, **fields}, default=str).encode()
            done = subprocess.run(
                self._hook, input=stdin, capture_output=True, timeout=_HOOK_SECONDS, env=self._environment
            )
            if done.stdout:
                return str(json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"])
            if not (done.returncode or done.stderr):
                return ""
            problem = done.stderr.decode(errors="replace").strip()[-300:]
        except (OSError, subprocess.SubprocessError, ValueError, LookupError, TypeError) as error:
            problem = str(error)
        _log.warning("memsvc failed on %s (%s); see `memsvc status`, or install again", event, problem)
        return None

    def mcp(self, method: str, params: dict[str, Any], folder: str, seconds: float) -> dict[str, Any] | None:
        """The result of one request. The server takes the project from the folder that it starts in."""
        pipe = subprocess.PIPE
        try:
            with subprocess.Popen(
                self._mcp, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, cwd=folder, env=self._environment
            ) as server:
                watchdog = threading.Timer(seconds, server.kill)
                watchdog.start()
                try:
                    _send(server, id=1, method="initialize", params=_HELLO)
                    _result(server, 1)
                    _send(server, method="notifications/initialized")
                    _send(server, id=2, method=method, params=params)
                    return _result(server, 2)
                finally:
                    watchdog.cancel()
                    server.kill()
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            _log.warning("memsvc failed on %s (%s); see `memsvc status`, or install again", method, error)
            return None


def _send(server: "subprocess.Popen[bytes]", **message: Any) -> None:
    assert server.stdin
    server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
    server.stdin.flush()


def _result(server: "subprocess.Popen[bytes]", number: int) -> dict[str, Any]:
    for reply in map(json.loads, server.stdout or ()):
        if reply.get("id") == number:
            return dict(reply["result"])
    raise ValueError("it ended without an answer")
