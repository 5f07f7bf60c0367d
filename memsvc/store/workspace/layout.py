"""Which files are memory, and how they are read."""

import glob
import os
import re
import stat
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import translate
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from memsvc.config import Settings
from memsvc.errors import ForbiddenError, NotFoundError, StorageError
from memsvc.text.budget import has_more_lines
from memsvc.text.encoding import Decoded, UndecodableError, composed, decode, split_lines

if TYPE_CHECKING:
    from memsvc.api.results import Excerpt

MEMORY = "MEMORY.md"
BELIEF_FILES = (MEMORY, "USER.md")
OVERFLOW = "memory/beliefs.md"  # for the beliefs that do not fit in MEMORY.md
JOURNAL = "journal"
MAX_FILE_BYTES = 16 * 1024 * 1024
MAX_FILE_LINES = 200_000
TASKS = "tasks"
ROOT_TASK_FILES = ("PLAN.md", "TODO.md")
_FOLDERS = ("memory", "contracts", TASKS, JOURNAL)
_DREAMING = ("memory/dreaming", "memory/.dreams", "DREAMS.md")
_FOREIGN_FOLDERS = frozenset({".git", ".memsvc", ".venv", "node_modules", ".trash"})
_LINK = "a symbolic link, which is not followed; add its target to extra_paths"

ROOT_TASK = "root"  # its PLAN.md and TODO.md are at the top of the workspace


def is_journal(path: str) -> bool:
    return path.startswith(f"{JOURNAL}/") and path.endswith(".jsonl")


@lru_cache(1024)
def _joined(root: str, path: str) -> Path:
    """Every call asks for the same few paths dozens of times, and making a Path is slow."""
    return Path(os.path.normpath(Path(root, path)))


def stamp_of(info: os.stat_result) -> str:
    """Changes whenever the file does. The change time catches editors and `cp -p` that keep the old mtime."""
    return f"{info.st_size}:{info.st_mtime_ns}:{info.st_ctime_ns}"


def modified_ns(stamp: str) -> int:
    return int(stamp.split(":")[1])


def is_settled(stamp: str, now_ns: int) -> bool:
    """Whether a further save is sure to change the stamp. Some file systems count time in steps of two seconds."""
    changed = int(stamp.rpartition(":")[2])
    return abs(now_ns - changed) > (20_000_000 if changed % 10**7 else 2_000_000_000)


@dataclass
class Listing:
    """What is on disk now, by workspace-relative path."""

    stamps: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    folders: dict[str, str] = field(default_factory=dict)  # their stamps, which change as files come and go


class Layout:
    def __init__(self, settings: Settings) -> None:
        self.root = settings.root
        self._settings = settings
        self._extras = tuple(
            self.relative(os.path.realpath(self.root / Path(p).expanduser())) for p in settings.extra_paths
        )
        patterns = [*(() if settings.index_dreaming else _DREAMING), *map(composed, settings.exclude)]
        below = [f"{pattern.rstrip('/')}/*" for pattern in patterns]
        self._excluded = re.compile("|".join(map(translate, [*patterns, *below])) or "(?!)")
        self.tops = tuple(dict.fromkeys((*BELIEF_FILES, *ROOT_TASK_FILES, *_FOLDERS, *self._extras)))

    def relative(self, path: str | Path) -> str:
        try:
            return Path(os.path.relpath(path, self.root)).as_posix()
        except ValueError:  # another drive, on Windows
            return Path(path).as_posix()

    def absolute(self, path: str) -> Path:
        return _joined(str(self.root), path)

    def covers(self, path: str) -> bool:
        """Whether a file or folder lies in a place that is indexed."""
        for top in self.tops:
            if top == "." and not path.startswith(("../", "/")):
                below = path
            elif path == top or path.startswith(f"{top}/"):
                below = path[len(top) + 1 :]
            else:
                continue
            if ".." not in (parts := below.split("/")) and _FOREIGN_FOLDERS.isdisjoint(parts):
                return not self._is_excluded(path)
        return False

    def is_note(self, path: str) -> bool:
        return _is_indexed(path) and self.covers(path)

    def require_read(self, path: str) -> None:
        """Before a note is saved there."""
        if self._is_excluded(path):
            advice = "remove the pattern that matches it from `exclude` in the settings"
            raise StorageError(f"nothing was saved, since {path} is excluded and no search would find it; {advice}")

    def scan(self) -> Listing:
        listing = Listing()
        for top in self.tops:
            if top in self._extras and not os.path.lexists(self.absolute(top)):
                listing.skipped[top] = "this extra path does not exist; correct extra_paths"
            elif top in self._extras and not _is_markdown(top) and _is_a(stat.S_ISREG, self.absolute(top)):
                listing.skipped[top] = "this extra path is not Markdown; name a .md file or a folder"
            for path, info in self._walk(top, listing):
                self._record(path, info, listing)
        return listing

    def look_at(self, paths: Sequence[str]) -> Listing:
        """The part of `scan` that concerns these files."""
        listing = Listing()
        for path in paths:
            try:
                info = os.lstat(self.absolute(path))
            except OSError:
                continue
            if self.is_note(path) and not self._is_behind_link(path):
                self._record(path, info, listing)
        return listing

    def stamp(self, path: str) -> str | None:
        try:
            return stamp_of(os.lstat(f"{self.root}/{path}"))
        except OSError:
            return None

    def size(self, path: str) -> int:
        return int((self.stamp(path) or "0").partition(":")[0])

    def checked(self, path: str) -> str:
        """The normal form of a path that a caller may read."""
        try:
            normal = self.relative(self.root / path.replace("\\", "/"))
            spellings = (normal, composed(normal), unicodedata.normalize("NFD", normal))
            normal = next((spelling for spelling in spellings if self.stamp(spelling)), normal)
            allowed = "\0" not in path and self.is_note(normal) and not self._is_behind_link(normal)
            allowed = allowed and not self.absolute(normal).is_symlink()
        except (OSError, ValueError):
            allowed = False
        if not allowed:
            raise ForbiddenError(f"path: {path[:200]!r} is not a memory file; give a path that a search returned")
        return normal

    def read(self, path: str) -> Decoded:
        """Raises FileNotFoundError, or StorageError with the reason."""
        try:
            file = self.absolute(path)
            if path.startswith(("state/", f"{JOURNAL}/")) and (file.is_symlink() or self._is_behind_link(path)):
                raise StorageError("it is behind a symbolic link, and memsvc follows none; make it a real file")
            info = file.stat()
            if not stat.S_ISREG(info.st_mode):
                raise StorageError("not a regular file")
            if info.st_size > MAX_FILE_BYTES:
                raise StorageError(f"larger than {MAX_FILE_BYTES >> 20} MiB; split it into smaller files")
            decoded = decode(file.read_bytes(), self._settings.fallback_encoding)
            if has_more_lines(decoded.text, MAX_FILE_LINES):
                raise StorageError(f"longer than {MAX_FILE_LINES:,} lines; split it into smaller files")
            return decoded
        except UndecodableError as error:
            raise StorageError(str(error)) from error
        except FileNotFoundError:
            raise
        except OSError as error:
            raise StorageError(f"cannot be read: {error.strerror}") from error

    def read_own(self, path: str) -> Decoded:
        """As `read`, for a path that no scan has vetted. A link in a cloned workspace may lead anywhere."""
        if not Path(os.path.realpath(self.root / path)).is_relative_to(self.root):
            raise StorageError("it is a link to a place outside the workspace; make it a real file")
        return self.read(path)

    def notes_under(self, top: str) -> list[str]:
        listing = Listing()
        for path, info in self._walk(top, listing):
            self._record(path, info, listing)
        return sorted(listing.stamps)

    def _is_excluded(self, path: str) -> bool:
        return self._excluded.match(composed(path)) is not None

    def _is_behind_link(self, path: str) -> bool:
        folder = self.absolute(path).parent
        return os.path.realpath(folder) != str(folder)

    def _walk(self, top: str, listing: Listing) -> Iterator[tuple[str, os.stat_result]]:
        waiting = [top]
        while waiting:
            path = waiting.pop()
            if self._is_excluded(path):
                continue
            try:
                info = os.lstat(f"{self.root}/{path}")
                if not stat.S_ISDIR(info.st_mode):
                    yield path, info
                    continue
                if path != "." and self.absolute(path) == self.root:  # An extra path holds the workspace itself.
                    continue
                listing.folders[path] = stamp_of(info)
                prefix = "" if path == "." else f"{path}/"
                names = os.listdir(self.absolute(path))  # noqa: PTH208 - a Path for each file triples the time
                waiting += [prefix + name for name in names if name not in _FOREIGN_FOLDERS]
            except FileNotFoundError:
                continue
            except OSError as error:
                listing.skipped[_printable(path)] = f"cannot be read: {error.strerror}"

    def _record(self, path: str, info: os.stat_result, listing: Listing) -> None:
        if stat.S_ISLNK(info.st_mode):
            if _is_indexed(path) or not PurePosixPath(path).suffix or _is_a(stat.S_ISDIR, self.absolute(path)):
                listing.skipped[_printable(path)] = _LINK
        elif not _is_indexed(path):
            return
        elif _printable(path) != path:
            listing.skipped[_printable(path)] = "its name is not valid UTF-8; rename it"
        else:
            listing.stamps[path] = stamp_of(info)


def _is_indexed(path: str) -> bool:
    return is_journal(path) or _is_markdown(path)


def _is_markdown(path: str) -> bool:
    name = path.rpartition("/")[2].lower()
    # Emacs locks and macOS resource forks borrow the name of a real note.
    return name.endswith((".md", ".markdown")) and not name.startswith((".#", "._"))


def _is_a(kind: Callable[[int], bool], path: Path) -> bool:
    try:
        return kind(path.stat().st_mode)
    except OSError:
        return False


def _printable(path: str) -> str:
    return path.encode("utf-8", "replace").decode()


ARCHIVE = f"{TASKS}/archive"


def task_file(name: str, file: str, *, closed: bool = False) -> str:
    if closed:
        return f"{ARCHIVE}/{name}/{file}"
    return file if name == ROOT_TASK and file in ROOT_TASK_FILES else f"{TASKS}/{name}/{file}"


def task_patterns(name: str) -> list[str]:
    """Search filters for a task, open or closed."""
    own = [f"{TASKS}/{name}", f"{ARCHIVE}/{name}", f"{ARCHIVE}/{glob.escape(name)}+[0-9]*/*"]
    return [*own, *ROOT_TASK_FILES] if name == ROOT_TASK else own


def read_excerpt(layout: Layout, path: str, start: int, lines: int | None, *, is_masked: bool = True) -> "Excerpt":
    from memsvc.text.secrets import masked_after  # Its patterns are slow to compile.

    path = layout.checked(path)
    try:
        written = split_lines(layout.read(path).text)
    except FileNotFoundError:
        raise NotFoundError(f"path: {path} does not exist; give a path that a search returned") from None
    except StorageError as error:
        raise NotFoundError(f"path: {path} has no text to show: {error}") from error
    chosen = written[start - 1 :][:lines]
    text = "\n".join(chosen)
    if is_masked:  # A label may stand before these lines, though not in another record of the journal.
        text = masked_after("" if is_journal(path) else "\n".join(written[: start - 1]), text)
    from memsvc.api.results import Excerpt  # Every hook loads this module.

    return Excerpt(path, text, start, start + len(chosen) - 1, len(written))
