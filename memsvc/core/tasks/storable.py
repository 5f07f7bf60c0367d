"""What the files of tasks, snapshots and locks may hold, and what they are called."""

import hashlib
import re
from collections.abc import Sequence

from memsvc.api.checks import checked_list, checked_text
from memsvc.config import Settings
from memsvc.core.notes.safety import without_hidden_characters
from memsvc.text.budget import sentences
from memsvc.text.phrases import topic_in
from memsvc.text.privacy import without_private
from memsvc.text.secrets import mask_secrets

LINE_CHARS = 2000
WITHHELD = "[withheld]"
_TERMINAL_CODE = re.compile("\x1b\\[[0-9;?]*[A-Za-z]")

_PLAIN = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,59}")


def visible(text: str) -> str:
    return without_hidden_characters(_TERMINAL_CODE.sub("", text))


def without_barred(settings: Settings, text: str) -> str:
    """Less each sentence on a topic in `never_remember`."""
    if not topic_in(text, barred := settings.never_remember):
        return text
    text = "".join(f"{WITHHELD} " if topic_in(part, barred) else part for part in sentences(text))
    return WITHHELD if topic_in(text, barred) else text  # The phrase may run across two sentences.


def storable(settings: Settings, field: str, text: str, longest: int = LINE_CHARS) -> str:
    text = mask_secrets(without_private(visible(checked_text(field, text, longest))))
    text = without_barred(settings, text)
    return checked_text(field, "\n".join(line.rstrip() for line in text.splitlines()).strip(), 2 * longest + 100)


def storable_line(settings: Settings, field: str, text: str) -> str:
    return " ".join(storable(settings, field, text).split())


def storable_lines(settings: Settings, field: str, texts: Sequence[str] | None, most: int = 100) -> list[str]:
    return [storable_line(settings, field, text) for text in checked_list(field, texts, most, LINE_CHARS)]


def file_stem(name: str) -> str:
    """Two names never share one, even on a file system that ignores case."""
    if _PLAIN.fullmatch(name):
        return name
    readable = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:40]
    return f"{readable}+{hashlib.blake2b(name.encode(), digest_size=8).hexdigest()}"
