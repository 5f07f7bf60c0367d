"""In a chat room everyone is a stranger, except the senders whom the user or OpenClaw's settings name as the owner."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from memsvc.config import Settings

# The file is JSON5, so a key may be bare and a line may be a comment.
_COMMENT = re.compile(r"""("(?:[^"\\\n]|\\.)*"|'[^'\n]*')|//[^\n]*|/\*.*?\*/""", re.DOTALL)
_OWNERS = re.compile(r"""\bownerAllowFrom["']?\s*:\s*\[([^\]]*)\]""")


def with_owner_as_user(settings: Settings | None, messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    if not any("sender" in message for message in messages):
        return messages
    named = [*(settings.owner_ids if settings else ()), *_openclaw_owners()]
    owners = {*named, *(name.rpartition(":")[2] for name in named)}  # "discord:123" is the sender 123
    return [one | {"role": "user", "name": None} if one.get("sender") in owners else one for one in messages]


def _openclaw_owners() -> list[str]:
    folder = os.environ.get("OPENCLAW_STATE_DIR") or "~/.openclaw"
    with suppress(OSError, ValueError):
        text = Path(os.environ.get("OPENCLAW_CONFIG_PATH") or f"{folder}/openclaw.json").expanduser().read_text("utf-8")
        if listed := _OWNERS.search(_COMMENT.sub(r"\1", text)):
            return re.findall(r"""[^\s,"']+""", listed[1])
    return []
