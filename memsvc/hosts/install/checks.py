"""Running what the host will run, to see that it answers."""

import json
import os
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memsvc.hosts.host import Host, hook_command, mcp_command

_TIMEOUT_SECONDS = 60
_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "memsvc-install", "version": "1"}}


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    detail: str


def check_install(host: Host, workspace: Path) -> list[Check]:
    checks = [_try_hook(host, hook_command(host.name, workspace), workspace)]
    return checks + ([_try_mcp(mcp_command(host.name, workspace))] if host.has_mcp else [])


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
    done = _run(f"{command} --no-server", [event | {"cwd": str(workspace), "transcript_path": None}], environment)
    with suppress(ValueError, LookupError, TypeError):
        context = json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]
        if done.returncode == 0 and isinstance(context, str):
            return Check("hook", True, f"{start} gave {len(context):,} characters of context")
    return Check("hook", False, f"{start} gave no context{_last_line(done.stderr)}; see `memsvc status`")


def _try_mcp(command: list[str], environment: dict[str, str] | None = None) -> Check:
    messages: list[dict[str, Any]] = [
        {"id": 1, "method": "initialize", "params": _HELLO},
        {"id": 2, "method": "tools/list"},
    ]
    done = _run(command, [{"jsonrpc": "2.0"} | message for message in messages], environment)
    with suppress(ValueError, LookupError, TypeError):
        tools = [tool["name"] for tool in json.loads(done.stdout.splitlines()[1])["result"]["tools"]]
        if "memory_search" in tools:
            return Check("mcp", True, f"the server lists {len(tools)} tools")
    return Check("mcp", False, f"the server listed no tools{_last_line(done.stderr)}; try `memsvc mcp`")


def _run(
    command: str | list[str], messages: list[Any], environment: dict[str, str] | None
) -> "subprocess.CompletedProcess[bytes]":
    """A line goes through a shell, as the host runs it, so that its quoting is checked too."""
    given, is_line = "".join(json.dumps(message) + "\n" for message in messages).encode(), isinstance(command, str)
    try:
        return subprocess.run(
            command, shell=is_line, input=given, capture_output=True, env=environment, timeout=_TIMEOUT_SECONDS
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 1, b"", str(error).encode(errors="replace"))


def _last_line(output: bytes) -> str:
    lines = output.decode(errors="replace").strip().splitlines()
    return f" ({lines[-1][:300]})" if lines else ""
