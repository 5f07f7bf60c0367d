"""What describes a host, and the commands that hosts are told to run.

Every hook imports this module and those in known/, so they import the installer only inside functions.
"""

import os
import re
import shlex
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from memsvc.errors import ConfigError

if TYPE_CHECKING:
    from memsvc.hosts.install.files import FileEdit

NAME = "memsvc"
# Hosts run in the user's project; -P keeps a `memsvc` folder there from being imported.
_MODULE = ["-P", "-m", "memsvc"]
QUOTA_NOTE = (
    "The model of {host} will write the notes of this host's conversations, which spends some of your quota; "
    "install again with --no-model to decline."
)
TOOLS_NOTE = "The agent may use memsvc's tools without asking you, except memory_forget, which removes memories."
# In place of a host's own instructions, which are about coding and many times as long as our prompt.
SYSTEM_PROMPT = "You write notes for a memory service. Reply only with what is asked for."


class Hook(NamedTuple):
    """One of a host's events, and what memsvc does then."""

    event: str
    action: Literal["start_server", "bootstrap", "brief", "recall", "flush", "flush_later", "flush_at_end"]
    matcher: str | None = None
    timeout_seconds: int = 10


class ModelCommand(NamedTuple):
    """How to get one reply from the host's model for a prompt on stdin."""

    program: str
    # Both are given the empty folder in which it runs.
    arguments: Callable[[Path], list[str]]
    environment: Callable[[Path], dict[str, str]]
    # Patterns of the variables that choose its account, provider and model. They stay as they were at install.
    variables: str
    # The variables whose keys it is to use, if they are set at install.
    keys: Callable[[], list[str]]
    # The model that the host's settings name, given those variables.
    named: Callable[[Mapping[str, str]], str | None]
    # A pattern of the sign by which a prompt attaches a file.
    mention: bytes | None = None


class Transcripts(NamedTuple):
    """Where a host keeps its conversations."""

    folder: Path
    patterns: tuple[str, ...]


class Host(NamedTuple):
    """All that the hook and the installer know about one host."""

    name: str
    hooks: tuple[Hook, ...]
    # The settings files to edit, given whether the host's model may write the notes.
    files: Callable[[bool], list["FileEdit"]]
    has_mcp: bool = True
    model: ModelCommand | None = None
    # Whether its plugin calls its model for memsvc, which has no command for it.
    lends_model: bool = False
    # Settings, each with the value by which it turns hooks off.
    off_switches: tuple[tuple[str, bool], ...] = ()
    # Whether it skips hooks until the user trusts them, as Codex does.
    needs_trust: bool = False
    # The workspace to install when the user names none.
    default_workspace: Callable[[], Path | None] = lambda: None
    # 1000 if its settings give timeouts in milliseconds.
    timeout_units_per_second: int = 1
    # For a host that gets the bootstrap with a prompt: the line to put before it, if this event is to get it.
    bootstrap_opening: Callable[[dict[str, Any]], str | None] = lambda event: None
    # The bootstrap leaves out the files that the host puts in the prompt itself.
    loads_agents_md: Literal["never", "in_workspace", "always"] = "never"
    loads_memory_md: bool = False
    # Whether a prompt's context stays in the conversation. If not, each prompt gets the snapshot again, and is told
    # when no server was there to search.
    keeps_context: bool = True
    # Whether a flush with neither a transcript nor messages is an error.
    needs_transcript: bool = True
    transcripts: Callable[[], Transcripts] | None = None

    def action_for(self, event: str) -> str | None:
        return next((hook.action for hook in self.hooks if hook.event == event), None)


def named_path(variable: str, default: Path) -> Path:
    named = os.environ.get(variable, "").strip()
    return Path(named).expanduser().absolute() if named else default


def settings_in(file: Path, parse: Callable[[str], Any]) -> dict[str, Any]:
    """Empty for a file that is missing or broken, which the host itself reports."""
    try:
        return dict(parse(file.read_text("utf-8-sig")))
    except Exception:  # Each parser has errors of its own.
        return {}


def base_command() -> list[str]:
    return [sys.executable, *_MODULE]


def hook_command(host: str, workspace: Path) -> str:
    words = [*base_command(), "hook", "--host", host, "--workspace", str(workspace)]
    return " ".join(map(_windows_word, words)) if sys.platform == "win32" else shlex.join(words)


def _windows_word(word: str) -> str:
    """A host there runs hooks with cmd.exe or Git Bash. Both read double quotes and forward slashes alike."""
    word = word.replace("\\", "/")
    if expanded := re.search(r"%[^%/]+%|\$[^/]|`", word):
        raise ConfigError(f"a Windows shell would replace {expanded[0]} in {word}; use a folder with a plainer name")
    return word if re.fullmatch(r"[\w:/.-]+", word) else f'"{word}"'


def mcp_command(host: str, workspace: Path) -> list[str]:
    return [*base_command(), "mcp", "--workspace", str(workspace), "--agent", host]


def is_our_command(words: Any) -> bool:
    return isinstance(words, list) and words[1:4] == _MODULE


def is_our_server(entry: Any) -> bool:
    return isinstance(entry, dict) and isinstance(entry.get("args"), list) and entry["args"][:4] == [*_MODULE, "mcp"]


def is_our_hook(handler: Any) -> bool:
    if not isinstance(handler, dict) or not isinstance(handler.get("command"), str):
        return False
    try:
        return shlex.split(handler["command"])[1:5] == [*_MODULE, "hook"]
    except ValueError:
        return False
