"""A file name for any agent's or lock's name."""

import hashlib
import re

_PLAIN = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,59}")


def file_stem(name: str) -> str:
    """Two names never share one, even on a file system that ignores case."""
    if _PLAIN.fullmatch(name):
        return name
    readable = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:40]
    return f"{readable}+{hashlib.blake2b(name.encode(), digest_size=8).hexdigest()}"
