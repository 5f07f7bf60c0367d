"""Reading lines of a memory file for a caller."""

from memsvc.errors import NotFoundError, StorageError
from memsvc.results.reading import Excerpt
from memsvc.text.encoding import split_lines
from memsvc.workspace.layout import Layout


def read_excerpt(layout: Layout, path: str, start: int, count: int | None) -> Excerpt:
    path = layout.checked(path)
    try:
        lines = split_lines(layout.read(path).text)
    except FileNotFoundError:
        raise NotFoundError(f"path: {path} does not exist; give a path that a search returned") from None
    except StorageError as error:
        raise NotFoundError(f"path: {path} has no text to show: {error}") from error
    chosen = lines[start - 1 :][:count]
    return Excerpt(path, "\n".join(chosen), start, start + len(chosen) - 1, len(lines))
