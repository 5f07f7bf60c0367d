"""Settings of a host's own that keep installed hooks from running."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memsvc.hosts.host import Host, is_our_hook
from memsvc.hosts.install.installed import values_in


def obstacles(host: Host) -> Iterator[tuple[str, str]]:
    """Each with its fix."""
    files = {edit.file: values_in(edit.file) for edit in host.files(False)}
    for file, values in files.items():
        for place, off in host.off_switches:
            if _at(values, *place.split(".")) is off:
                yield f"{place} is {str(off).lower()}, so no hook runs", f"Remove it from {file}."
    if host.needs_trust and (events := list(_untrusted(files))):
        yield f"{', '.join(events)} must be trusted and on", f"Open /hooks in {host.name} and trust memsvc's hooks."


def _untrusted(files: dict[Path, Any]) -> Iterator[str]:
    """Codex records trust as hooks.state."FILE:EVENT:GROUP:HANDLER". Its hash is not compared."""
    (file, hooks), (_, config) = files.items()
    for event, groups in (_at(hooks, "hooks") or {}).items():
        name = re.sub(r"(?<!^)(?=[A-Z])", "_", event).lower()
        for number, group in enumerate(groups if isinstance(groups, list) else ()):
            for index, handler in enumerate(_at(group, "hooks") or ()):
                keys = (f"{path}:{name}:{number}:{index}" for path in (file, file.resolve()))
                states = [_at(config, "hooks", "state", key) for key in keys]
                is_on = any(_at(state, "trusted_hash") and _at(state, "enabled") is not False for state in states)
                if is_our_hook(handler) and not is_on:
                    yield event


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
