"""Adding notes to a day's log, in a file where a search will find them."""

from itertools import count

from memsvc.store.workspace.files import Files
from memsvc.store.workspace.writer import Edit, EncodingError, FullError


def append_to_log(files: Files, path: str, addition: Edit) -> str:
    """Gives the file that took the lines. A log that is full, or cannot hold these letters, gets a sibling."""
    stem = path.removesuffix(".md")
    parts = (f"{stem}_{number}.md" for number in count(2))
    while True:
        files.layout.require_read(path)
        try:
            files.writer.append(path, addition)
        except (EncodingError, FullError) as error:
            if files.layout.stamp(path) is None:  # No other file would do better.
                raise
            is_first = isinstance(error, EncodingError) and path == f"{stem}.md"
            path = f"{stem}-utf8.md" if is_first else next(parts)
        else:
            return path
