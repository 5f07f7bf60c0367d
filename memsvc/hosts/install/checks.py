"""Running what the host will run, to see that it answers."""

import json
import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from memsvc.hosts.host import Host, hook_command, mcp_command

_TIMEOUT_SECONDS = 60
_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "memsvc-install", "version": "1"}}


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    detail: str


def check_hook(host: Host, workspace: Path) -> Check:
    return _try_hook(host, hook_command(host.name, workspace), workspace)


def check_mcp(host: Host, workspace: Path) -> Check:
    return _try_mcp(mcp_command(host.name, workspace))


CHECKS = {"hook": check_hook, "mcp": check_mcp}


def rehearse(host: Host, hook: str | None, server: list[str] | None) -> list[Check]:
    """Runs installed commands on a scratch workspace and without the user's config, so that nothing real changes."""
    with tempfile.TemporaryDirectory(prefix="memsvc-", ignore_cleanup_errors=True) as scratch:
        Path(scratch, "MEMORY.md").write_text("- This line is a rehearsal.\n", "utf-8")
        environment = {name: value for name, value in os.environ.items() if not name.startswith("MEMSVC_")}
        environment |= {"XDG_CONFIG_HOME": scratch, "XDG_CACHE_HOME": scratch, "HF_HOME": scratch}
        environment |= {"HF_HUB_CACHE": scratch, "HF_HUB_OFFLINE": "1"}
        # Of two --workspace options the later counts.
        checks = [_try_hook(host, f'{hook} --workspace "{scratch}"', Path(scratch), environment)] if hook else []
        return checks + ([_try_mcp([*server, "--workspace", scratch], environment)] if server else [])


def _try_hook(host: Host, command: str, workspace: Path, environment: dict[str, str] | None = None) -> Check:
    start = next(hook.event for hook in host.hooks if hook.action in ("bootstrap", "recall"))
    event = {"hook_event_name": start, "source": "startup", "session_id": "memsvc-install"}
    stdin = json.dumps(event | {"cwd": str(workspace), "transcript_path": None}).encode()
    try:
        # Through a shell, as the host does, so that the quoting is checked too.
        done = subprocess.run(
            f"{command} --no-server",
            shell=True,
            input=stdin,
            capture_output=True,
            env=environment,
            timeout=_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return Check("hook", False, f"{error}; run the command yourself to see why")
    with suppress(ValueError, LookupError, TypeError):
        context = json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]
        if done.returncode == 0 and isinstance(context, str):
            return Check("hook", True, f"{start} gave {len(context):,} characters of context")
    return Check("hook", False, f"{start} gave no context{_last_line(done.stderr)}; see `memsvc status`")


def _try_mcp(command: list[str], environment: dict[str, str] | None = None) -> Check:
    with tempfile.TemporaryFile() as log:
        with (
            suppress(OSError, ValueError, LookupError, TypeError, AttributeError),
            subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, env=environment
            ) as server,
        ):
            assert server.stdin
            assert server.stdout
            watchdog = threading.Timer(_TIMEOUT_SECONDS, server.kill)
            watchdog.start()
            try:
                tools = _tool_names(server.stdin, server.stdout)
            finally:
                watchdog.cancel()
                server.kill()
            if "memory_search" in tools:
                return Check("mcp", True, f"the server lists {len(tools)} tools")
        log.seek(0)
        return Check("mcp", False, f"the server listed no tools{_last_line(log.read())}; try `memsvc mcp`")


def _tool_names(requests: IO[bytes], replies: Iterator[bytes]) -> list[str]:
    def send(**message: Any) -> None:
        requests.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        requests.flush()

    def result(number: int) -> Any:
        return next((reply["result"] for reply in map(json.loads, replies) if reply.get("id") == number), None)

    send(id=1, method="initialize", params=_HELLO)
    result(1)
    send(method="notifications/initialized")
    send(id=2, method="tools/list")
    return [tool["name"] for tool in result(2)["tools"]]


def _last_line(output: bytes) -> str:
    lines = output.decode(errors="replace").strip().splitlines()
    return f" ({lines[-1][:300]})" if lines else ""
