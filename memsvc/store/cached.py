"""Small tables in .memsvc/ that save work. They hold no text of the notes, and may be lost at any time."""

import json
from contextlib import suppress
from typing import Any

from memsvc.config import Settings, make_cache_folder

_FORMAT = 1


def read_cache(settings: Settings, name: str) -> dict[str, Any]:
    """Empty if the file is missing, half written or of another format."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads((settings.cache_dir / name).read_bytes())
        if stored["v"] == _FORMAT:
            return dict(stored["table"])
    return {}


def write_cache(settings: Settings, name: str, table: dict[str, Any]) -> None:
    with suppress(OSError):  # A read-only workspace only does the work again.
        make_cache_folder(settings.cache_dir)
        (settings.cache_dir / name).write_text(json.dumps({"v": _FORMAT, "table": table}), "ascii")
