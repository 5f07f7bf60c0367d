"""Adding notes to a day's log, in a file where a search will find them."""

import re
from collections.abc import Iterator
from datetime import date
from itertools import count, islice, pairwise

from memsvc.store.workspace.files import Files
from memsvc.store.workspace.writer import Edit, EncodingError, FullError

# Each addition has its whole file indexed again, so a long day goes on in YYYY-MM-DD_2.md.
_LOG_BYTES = 64 * 1024
_LATER_PART = re.compile(r"(.*\d{4}-\d\d-\d\d)_(\d{1,6})\.md")


def log_and_part(path: str) -> tuple[str, int]:
    """The same log for all its files. These sort in the order of writing, which their names do not."""
    match = _LATER_PART.fullmatch(path)
    return (f"{match[1]}.md", int(match[2])) if match else (path, 1)


def open_log(files: Files, day: date) -> str:
    """Never an earlier part that has shrunk, since a note's place tells how new it is."""
    pairs = pairwise(_parts(f"memory/{day}.md"))
    last, following = next(pair for pair in pairs if files.layout.stamp(pair[1]) is None)
    return last if files.layout.size(last) < _LOG_BYTES else following


def append_to_log(files: Files, path: str, addition: Edit) -> str:
    """Gives the file that took the lines. A log that is full, or cannot hold these letters, gets a sibling."""
    log, number = log_and_part(path)
    later = islice(_parts(log), number, None)
    while True:
        files.layout.require_read(path)
        try:
            files.writer.append(path, addition)
        except (EncodingError, FullError) as error:
            if files.layout.stamp(path) is None:  # No other file would do better.
                raise
            is_first = isinstance(error, EncodingError) and path == log
            path = f"{log.removesuffix('.md')}-utf8.md" if is_first else next(later)
        else:
            return path


def _parts(log: str) -> Iterator[str]:
    yield log
    yield from (f"{log.removesuffix('.md')}_{number}.md" for number in count(2))
