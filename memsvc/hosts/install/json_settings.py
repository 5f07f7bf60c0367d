"""Adding memsvc's hooks and MCP server to a host's JSON settings, and removing them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from memsvc.hosts.host import NAME, Host, hook_command, is_our_hook, is_our_server, mcp_command
from memsvc.hosts.install.files import Edited, FileEdit, Receipt
from memsvc.hosts.install.json5 import Editor, Place, dotted, parse

_SERVER = ("mcpServers", NAME)


class JsonSettings(Editor):
    """An editor that records what it replaces in a receipt, so that its edits can be undone."""

    def __init__(self, text: str, receipt: Receipt) -> None:
        super().__init__(text if text.strip() else "{}\n")
        self._original = text
        self.receipt = receipt
        self._expect((), dict)

    def result(self) -> str:
        if not self.diff:
            return self._original
        # An empty file is deleted, if the install made it.
        return "" if self.receipt.file in self.receipt.created and "".join(self.text.split()) == "{}" else self.text

    def assign(self, place: Place, value: Any) -> None:
        self._open(place[:-1], dict)
        self.put(place, value)

    def append(self, place: Place, value: Any) -> None:
        self._open(place, list)
        self.put((*place, len(self.get(place))), value)

    def items(self, place: Place) -> list[Any]:
        """The members of a list; none if something else is there."""
        value = self.get(place)
        return value if isinstance(value, list) else []

    def note(self, place: Place) -> None:
        self.receipt.before[dotted(place)] = self.source(place)

    def put_back(self, place: Place) -> None:
        """Restores the noted value. Without one, the place is removed."""
        if self.source(place) is None:
            return
        if (before := self.receipt.before.get(dotted(place))) is None:
            self.take_out(place)
        else:
            self.put(place, parse(before).value)

    def take_out(self, place: Place) -> None:
        """Removes a value, and the containers that were there only for it."""
        self.remove(place)
        if (parent := place[:-1]) and self.is_bare(parent):
            self.take_out(parent)

    def _open(self, place: Place, kind: type) -> None:
        if self.source(place) is None:
            self.assign(place, kind())
        self._expect(place, kind)

    def _expect(self, place: Place, kind: type) -> None:
        if not isinstance(self.get(place), kind):
            raise ValueError(f"{dotted(place)} must be {'a list' if kind is list else 'an object'}")


def json_edit(
    file: Path, add: Callable[[JsonSettings, Path], list[str]], remove: Callable[[JsonSettings], None]
) -> FileEdit:
    """The edit of a JSON file. `add` returns notes for the user."""

    def added(text: str, receipt: Receipt, workspace: Path) -> Edited:
        notes = add(settings := JsonSettings(text, receipt), workspace)
        return Edited(settings.result(), settings.diff, notes)

    def removed(text: str, receipt: Receipt) -> Edited:
        remove(settings := JsonSettings(text, receipt))
        return Edited(settings.result(), settings.diff)

    return FileEdit(file, added, removed)


def add_hooks(settings: JsonSettings, host: Host, workspace: Path) -> None:
    """Adds the host's hooks under `hooks`, nested as in Claude Code's settings."""
    command = hook_command(host.name, workspace)
    for hook in host.hooks:
        if found := _ours(settings, hook.event):
            # Only the command, so that a timeout or matcher that the user tuned stays.
            settings.put((*found[0], "command"), command)
            _take_out(settings, found[1:])
            continue
        timeout = hook.timeout_seconds * host.timeout_units_per_second
        group: dict[str, Any] = {"matcher": hook.matcher} if hook.matcher else {}
        group["hooks"] = [{"type": "command", "command": command, "timeout": timeout}]
        settings.append(("hooks", hook.event), group)


def remove_hooks(settings: JsonSettings, host: Host) -> None:
    for hook in reversed(host.hooks):
        _take_out(settings, _ours(settings, hook.event))


def add_server(settings: JsonSettings, host: Host, workspace: Path) -> None:
    """Adds the MCP server under `mcpServers`."""
    command, *arguments = mcp_command(host.name, workspace)
    if (entry := settings.get(_SERVER)) is None:
        settings.assign(_SERVER, {"type": "stdio", "command": command, "args": arguments})
    elif is_our_server(entry):
        settings.put((*_SERVER, "command"), command)
        settings.put((*_SERVER, "args"), arguments)
    else:
        raise ValueError(f"mcpServers.{NAME} was set by hand and must be removed or renamed first")


def remove_server(settings: JsonSettings) -> None:
    if is_our_server(settings.get(_SERVER)):
        settings.take_out(_SERVER)


def add_names(settings: JsonSettings, place: Place, names: list[str]) -> None:
    """Adds names to a list. Those that the user had put there stay theirs."""
    receipt = settings.receipt
    for name in names:
        if name not in settings.items(place):
            settings.append(place, name)
            receipt.before[name] = None
        elif name not in (*receipt.before, *receipt.theirs):
            receipt.theirs.append(name)


def remove_names(settings: JsonSettings, place: Place, names: list[str]) -> None:
    for number, name in reversed(list(enumerate(settings.items(place)))):
        if name in names and name not in settings.receipt.theirs:
            settings.take_out((*place, number))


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
