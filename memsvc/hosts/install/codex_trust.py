"""Codex's record of the hooks that the user trusts: `[hooks.state."FILE:EVENT:GROUP:HANDLER"]` in config.toml."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from memsvc.hosts.host import is_our_hook
from memsvc.hosts.install.files import Edited, read_text
from memsvc.hosts.install.json5 import parse
from memsvc.hosts.install.toml_settings import TABLE

_HEADER = re.compile(r"""\[hooks\.state\.(?P<key>(["']).*:(?P<place>\w+:\d+:\d+)\2)\]""")


def remove_trust(text: str, hooks_file: Path) -> Edited:
    """Removes the entries of our hooks. The user's hooks that will move up keep their trust."""
    places, diff = {place: moved for _, place, moved in _hooks(hooks_file)}, []

    def edited(table: re.Match[str]) -> str:
        if not (header := _HEADER.match(table["header"])) or (place := header["place"]) not in places:
            return table[0]
        file = tomllib.loads(f"key = {header['key']}")["key"].removesuffix(f":{place}")
        if os.path.realpath(file) != os.path.realpath(hooks_file) or (moved := places[place]) == place:
            return table[0]
        diff.append(f"~ hooks.state.{header['key']} moves to {moved}" if moved else f"- hooks.state.{header['key']}")
        return table[0].replace(header[0], header[0][: header.start("place")] + moved + header[0][-2:]) if moved else ""

    cut = TABLE.sub(edited, text)
    if not diff:
        return Edited(text, [])
    if _state(cut) == {}:
        cut = TABLE.sub(lambda table: "" if table[0].strip() == "[hooks.state]" else table[0], cut)
    # A stale entry may lie where another is to move. Trust that is left behind harms nothing, and a broken file would.
    return Edited(text, []) if _state(cut) is None else Edited(cut, diff)


def _state(text: str) -> Any:
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(text).get("hooks", {}).get("state", {})
    return None


def untrusted_events(hooks_file: Path, config: str) -> Iterator[str]:
    """Those of our hooks that Codex will skip. The hash is not compared."""
    states = _state(config) or {}
    for event, place, moved in _hooks(hooks_file):
        found = [states.get(f"{path}:{place}", {}) for path in (hooks_file, hooks_file.resolve())]
        if not moved and not any(state.get("trusted_hash") and state.get("enabled") is not False for state in found):
            yield event


def _hooks(hooks_file: Path) -> Iterator[tuple[str, str, str | None]]:
    """For each hook: its event, its place, and its place once ours are gone, which is None for ours."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        for name, groups in parse(read_text(hooks_file)).value["hooks"].items():
            event, groups_kept = re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower(), 0
            for number, group in enumerate(groups):
                kept = 0
                for index, handler in enumerate(handlers := group.get("hooks", [])):
                    is_ours = is_our_hook(handler)
                    yield name, f"{event}:{number}:{index}", None if is_ours else f"{event}:{groups_kept}:{kept}"
                    kept += not is_ours
                groups_kept += bool(kept or not handlers)
