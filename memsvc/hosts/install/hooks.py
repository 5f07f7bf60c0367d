"""The hook settings of Claude Code and Codex, which nest alike."""

from pathlib import Path
from typing import Any

from memsvc.hosts.install.commands import hook_command, is_our_hook
from memsvc.hosts.install.editor import Place
from memsvc.hosts.install.json_settings import JsonSettings

_EVENTS = ("SessionStart", "UserPromptSubmit", "PreCompact", "Stop", "SessionEnd")
_TIMEOUT_SECONDS = 10


def add_hooks(settings: JsonSettings, host: str, workspace: Path, sources: str, end_seconds: int) -> None:
    command = hook_command(host, workspace)
    for event in _EVENTS:
        if found := _ours(settings, event):
            # Only the command, so that a timeout or matcher that the user tuned stays.
            settings.put((*found[0], "command"), command)
            _take_out(settings, found[1:])
            continue
        timeout = end_seconds if event == "SessionEnd" else _TIMEOUT_SECONDS
        group: dict[str, Any] = {"matcher": sources} if event == "SessionStart" else {}
        group["hooks"] = [{"type": "command", "command": command, "timeout": timeout}]
        settings.append(("hooks", event), group)


def remove_hooks(settings: JsonSettings) -> None:
    for event in reversed(_EVENTS):
        _take_out(settings, _ours(settings, event))


def _ours(settings: JsonSettings, event: str) -> list[Place]:
    return [
        ("hooks", event, group, "hooks", number)
        for group in range(len(settings.items(("hooks", event))))
        for number, handler in enumerate(settings.items(("hooks", event, group, "hooks")))
        if is_our_hook(handler)
    ]


def _take_out(settings: JsonSettings, handlers: list[Place]) -> None:
    for handler in reversed(handlers):
        is_alone = len(settings.items(handler[:-1])) == 1
        settings.take_out(handler[:-2] if is_alone else handler)
