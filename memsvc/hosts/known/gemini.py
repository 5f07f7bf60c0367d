"""Gemini CLI: hooks and the MCP server in settings.json, and a policy that allows the harmless tools."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memsvc.hosts.host import NAME, Hook, Host, Transcripts, named_path

if TYPE_CHECKING:
    from memsvc.hosts.install.files import FileEdit

_OPENING = "What memsvc remembers follows."
# Records of a compression or a resumption, and of a rewind. With their quotes bare, they are no part of any text.
_NEW_HISTORY = (b'{"$set":{"sessionId":', b'{"$rewindTo":')


def _files(use_model: bool) -> list["FileEdit"]:
    from memsvc.hosts.install import json_settings as edits
    from memsvc.hosts.install.files import own_file_edit

    def add(settings: edits.JsonSettings, workspace: Path) -> list[str]:
        edits.add_hooks(settings, HOST, workspace)
        edits.add_server(settings, HOST, workspace)
        notes = [
            "Gemini CLI may run memsvc's tools without asking, except memory_forget.",
            "Gemini's model does not write the notes; set a language model for memsvc to get more of them.",
            "Start a new Gemini CLI session to use memsvc. It runs hooks and tools only in folders that you trust.",
        ]
        if settings.get(("hooksConfig", "enabled")) is False:
            notes.append("hooksConfig.enabled is false, so Gemini CLI will run no hook until you remove it.")
        return notes

    def remove(settings: edits.JsonSettings) -> None:
        edits.remove_server(settings)
        edits.remove_hooks(settings, HOST)

    folder = _folder()
    return [
        edits.json_edit(folder / "settings.json", add, remove),
        own_file_edit(folder / "policies" / f"{NAME}.toml", "the rule that allows memsvc's harmless tools", _policy),
    ]


def _folder() -> Path:
    return named_path("GEMINI_CLI_HOME", Path.home()) / ".gemini"


def _policy(workspace: Path) -> str:
    """Of the lowest priority, so that any rule of the user's wins."""
    from memsvc.hosts.tools import TOOLS

    names = json.dumps([name for name, tool in TOOLS.items() if not tool.destroys])
    return f'[[rule]]\nmcpName = "{NAME}"\ntoolName = {names}\ndecision = "allow"\npriority = 0\n'


def _bootstrap_opening(event: dict[str, Any]) -> str | None:
    """A prompt gets the bootstrap unless the transcript shows that the model still has it.

    SessionStart cannot give it. That event does not follow a compression, and under `gemini -p` its context is put
    before the prompt, which Gemini then leaves out of a resumed conversation.
    """
    try:
        data = file.read_bytes() if (file := Path(str(event.get("transcript_path")))).is_file() else b""
    except (OSError, ValueError):
        data = b""
    return None if data.rfind(_OPENING.encode()) > max(map(data.rfind, _NEW_HISTORY)) else _OPENING


HOST = Host(
    name="gemini",
    hooks=(
        Hook("SessionStart", "start_server"),
        Hook("BeforeAgent", "recall"),
        # As "auto" it fires before every request, compressed or not. The transcript keeps what a compression drops.
        Hook("PreCompress", "flush", matcher="manual"),
        Hook("AfterAgent", "flush_later"),
        Hook("SessionEnd", "flush_at_end"),
    ),
    files=_files,
    off_switches=(("hooksConfig.enabled", False),),
    transcripts=lambda: Transcripts(_folder(), ("tmp/*/chats/session-*.json", "tmp/*/chats/session-*.jsonl")),
    timeout_units_per_second=1000,
    bootstrap_opening=_bootstrap_opening,
)
