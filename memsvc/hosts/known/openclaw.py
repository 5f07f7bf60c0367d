"""OpenClaw: load the plugin and give it the memory slot."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memsvc.hosts.host import NAME, QUOTA_NOTE, Hook, Host, Transcripts, base_command, is_our_command, named_path

if TYPE_CHECKING:
    from memsvc.hosts.install.files import FileEdit
    from memsvc.hosts.install.json5 import Place
    from memsvc.hosts.install.json_settings import JsonSettings

PLUGIN_FOLDER = Path(__file__).resolve().parent.parent / "openclaw"

_PATHS = ("plugins", "load", "paths")
_SLOT = ("plugins", "slots", "memory")
_ALLOW = ("plugins", "allow")
_ENTRY = ("plugins", "entries", NAME)
_COMMAND = (*_ENTRY, "config", "command")
_WORKSPACE = (*_ENTRY, "config", "workspace")
_AGENTS = (*_ENTRY, "config", "agents")
# With several agents, OpenClaw refuses a call to the model that names none, and naming one needs this permission.
_MODEL_SWITCHES = ((*_ENTRY, "config", "takeNotes"), (*_ENTRY, "llm", "allowAgentIdOverride"))
_DEFAULT_AGENT = "main"
_SWITCHES: dict["Place", bool] = {
    (*_ENTRY, "enabled"): True,
    (*_ENTRY, "hooks", "allowConversationAccess"): True,
    # Otherwise the built-in memory loads alongside and goes on rewriting MEMORY.md.
    (*_ENTRY, "config", "dreaming", "enabled"): False,
}


def _files(use_model: bool) -> list["FileEdit"]:
    from memsvc.hosts.install.json_settings import json_edit

    return [json_edit(_config_file(), partial(_add, use_model=use_model), _remove)]


def _own_workspace() -> Path | None:
    from memsvc.hosts.install.files import Receipt, explaining_errors, read_text
    from memsvc.hosts.install.json_settings import JsonSettings

    file = _config_file()
    with explaining_errors(file):
        named = JsonSettings(read_text(file), Receipt(str(file))).get(("agents", "defaults", "workspace"))
    if isinstance(named, str) and named.strip():
        folders = [Path(named.strip()).expanduser()]
    else:
        folders = [_state_folder() / "workspace", Path.home() / ".openclaw" / "workspace"]
    return next((folder for folder in folders if folder.is_dir()), None)


def _state_folder() -> Path:
    return named_path("OPENCLAW_STATE_DIR", Path.home() / ".openclaw")


def _config_file() -> Path:
    return named_path("OPENCLAW_CONFIG_PATH", _state_folder() / "openclaw.json")


def _add(settings: "JsonSettings", workspace: Path, use_model: bool) -> list[str]:
    command = settings.get(_COMMAND)
    if command is not None and not is_our_command(command):
        raise ValueError(f"{_dotted(_COMMAND)} was set by hand and must be removed first")
    if command is None:
        _note_what_is_theirs(settings)
    if found := _plugin_paths(settings):
        settings.put(found[0], str(PLUGIN_FOLDER))
    else:
        settings.append(_PATHS, str(PLUGIN_FOLDER))
    notes = []
    if (owner := settings.get(_SLOT)) != NAME:
        settings.note(_SLOT)
        settings.assign(_SLOT, NAME)
        notes.append(f"memsvc replaces {owner or 'memory-core'} in OpenClaw's memory slot; uninstall puts it back.")
    for place, value in (*_SWITCHES.items(), (_COMMAND, base_command()), (_WORKSPACE, str(workspace))):
        settings.assign(place, value)
    for place in _MODEL_SWITCHES:
        if use_model:
            settings.assign(place, True)
        elif settings.source(place) is not None:
            settings.take_out(place)
    if use_model:
        notes.append(QUOTA_NOTE.format(host="OpenClaw"))
    # The plugin serves only agents that work in its workspace, unless it is told whose memory this is.
    if ((own := _own_workspace()) is None or own.resolve() != workspace) and settings.get(_AGENTS) is None:
        settings.assign(_AGENTS, [_DEFAULT_AGENT])
        notes.append(f"This is not OpenClaw's own workspace, so {_dotted(_AGENTS)} names the agents that use it.")
    # An empty list may mean "no limit", which one name would turn into "nothing else".
    if (allowed := settings.items(_ALLOW)) and NAME not in allowed:
        settings.append(_ALLOW, NAME)
    return [*notes, *_obstacles(settings), "Restart the OpenClaw gateway to load the plugin."]


def _note_what_is_theirs(settings: "JsonSettings") -> None:
    present = {
        _ENTRY: settings.source(_ENTRY) is not None,
        _ALLOW: NAME in settings.items(_ALLOW),
        _PATHS: str(PLUGIN_FOLDER) in settings.items(_PATHS),
    }
    settings.receipt.theirs = [_dotted(place) for place, found in present.items() if found]
    for place in (_SLOT, *_SWITCHES, _WORKSPACE, *_MODEL_SWITCHES, _AGENTS):
        settings.note(place)


def _obstacles(settings: "JsonSettings") -> list[str]:
    notes = []
    if settings.get(("plugins", "enabled")) is False or NAME in settings.items(("plugins", "deny")):
        notes.append("plugins.enabled or plugins.deny keeps the plugin from loading; change it to use memsvc.")
    if settings.get(("$include",)) or settings.get(("plugins", "$include")):
        notes.append("Files under $include were not read; if one sets plugins.allow, add memsvc to it.")
    return notes


def _remove(settings: "JsonSettings") -> None:
    theirs = settings.receipt.theirs
    # The last name stays, since an empty list could let every plugin in.
    if _dotted(_ALLOW) not in theirs and NAME in (allowed := settings.items(_ALLOW)) and len(allowed) > 1:
        settings.take_out((*_ALLOW, allowed.index(NAME)))
    if is_our_command(settings.get(_COMMAND)):
        ours = (_AGENTS, *_MODEL_SWITCHES, _WORKSPACE, _COMMAND, *_SWITCHES)
        for place in ours if _dotted(_ENTRY) in theirs else (_ENTRY,):
            (settings.take_out if place == _ENTRY else settings.put_back)(place)
    if settings.get(_SLOT) == NAME:
        settings.put_back(_SLOT)
    if _dotted(_PATHS) not in theirs:
        for place in reversed(_plugin_paths(settings)):
            settings.take_out(place)


def _plugin_paths(settings: "JsonSettings") -> list["Place"]:
    return [(*_PATHS, number) for number, path in enumerate(settings.items(_PATHS)) if _is_plugin(path)]


def _dotted(place: tuple[str, ...]) -> str:
    return ".".join(place)


def _is_plugin(path: Any) -> bool:
    return isinstance(path, str) and Path(path).parts[-3:] == PLUGIN_FOLDER.parts[-3:]


HOST = Host(
    name="openclaw",
    # The plugin sends these.
    hooks=(
        Hook("SessionStart", "bootstrap"),
        Hook("UserPromptSubmit", "recall"),
        Hook("PreCompact", "flush"),
        Hook("Stop", "flush_later"),
        Hook("SessionEnd", "flush_at_end"),
    ),
    files=_files,
    has_mcp=False,
    lends_model=True,
    off_switches=(("plugins.enabled", False),),
    default_workspace=_own_workspace,
    # Another agent has a memory of its own.
    transcripts=lambda: Transcripts(
        _state_folder() / "agents" / _DEFAULT_AGENT,
        ("agent/openclaw-agent.sqlite", "sessions/*.jsonl", "sessions/*.jsonl.reset.*"),
    ),
    loads_agents_md="always",
    loads_memory_md=True,
    keeps_context=False,
    needs_transcript=False,
)
