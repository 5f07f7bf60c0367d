"""Adding notes to a day's log, in a file where a search will find them."""

import re
from collections.abc import Iterator
from datetime import date
from itertools import count

from memsvc.store.workspace.files import Files
from memsvc.store.workspace.writer import Edit, EncodingError, FullError

# Each addition has its whole file indexed again, so a long day goes on in YYYY-MM-DD_2.md.
_LOG_BYTES = 64 * 1024


def open_log(files: Files, day: date) -> str:
    return next(path for path in _parts(f"memory/{day}") if files.layout.size(path) < _LOG_BYTES)


def append_to_log(files: Files, path: str, addition: Edit) -> str:
    """Gives the file that took the lines. A log that is full, or cannot hold these letters, gets a sibling."""
    stem = re.sub(r"(?:_\d+)?\.md$", "", path)
    parts = (part for part in _parts(stem) if part != path and files.layout.size(part) < _LOG_BYTES)
    while True:
        files.layout.require_read(path)
        try:
            files.writer.append(path, addition)
        except (EncodingError, FullError) as error:
            if files.layout.stamp(path) is None:  # No other file would do better.
                raise
            is_first = isinstance(error, EncodingError) and path == f"{stem}.md"
            path = f"{stem}-utf8.md" if is_first else next(part for part in parts if part != f"{stem}.md")
        else:
            return path


def _parts(stem: str) -> Iterator[str]:
    yield f"{stem}.md"
    yield from (f"{stem}_{number}.md" for number in count(2))
