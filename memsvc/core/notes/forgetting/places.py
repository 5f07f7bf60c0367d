"""The files in which forgotten words may stand."""

import json
import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from memsvc.config import user_config_path
from memsvc.store.workspace.atomic import DRAFT_SUFFIX
from memsvc.store.workspace.layout import BELIEF_FILES, JOURNAL, Layout
from memsvc.store.workspace.state import KINDS
from memsvc.store.workspace.writer import LOCAL

EDITED = (*BELIEF_FILES, "DREAMS.md", "PLAN.md", "TODO.md", "memory", "tasks", "journal", "state")
NOTE_SUFFIXES = (".md", ".markdown")
# The state store purges these itself.
TABLES = (f"{LOCAL}/", *(path for kind in KINDS.values() for path in kind.formerly))
_FOREIGN = (".git", ".memsvc", ".venv", "node_modules")


def files_under(layout: Layout, tops: Sequence[str], *, drafts: bool = False) -> Iterator[str]:
    """Every regular file, indexed or not. With `drafts`, also those that a crash left beside the top files."""
    for top in map(layout.absolute, tops):
        files = [*_all_under(top), *([top.with_name(f".{top.name}{DRAFT_SUFFIX}")] if drafts else ())]
        yield from (layout.relative(file) for file in files if file.is_file() and not file.is_symlink())


def extra_notes(layout: Layout) -> Iterator[str]:
    """The Markdown in extra paths, with what the index skips or excludes."""
    for top in layout.tops:
        if top not in (*EDITED, "contracts"):
            yield from map(layout.relative, _notes_under(layout.absolute(top)))


def linked_files(layout: Layout) -> Iterator[str]:
    """Files that are links, and the notes and journals in folders that are. memsvc's own folders keep no links."""
    for top in sorted({*EDITED, *layout.tops} - {JOURNAL, "state"}):
        for link in filter(Path.is_symlink, _all_under(layout.absolute(top), _FOREIGN)):
            if link.is_dir():
                found = (file for child in _children(link) for file in _notes_under(child, ".jsonl"))
                yield from map(layout.relative, found)
            elif link.is_file() and (top in EDITED or link.name.lower().endswith(NOTE_SUFFIXES)):
                yield layout.relative(link)


def host_notes(root: Path) -> Iterator[str]:
    """Claude Code's own memory files, if `memsvc install` has connected it to this workspace."""
    command = json.dumps(shlex.join(["--host", "claude-code", "--workspace", str(root)]), ensure_ascii=False)[1:]
    usual = Path(os.environ.get("CLAUDE_CONFIG_DIR", "").strip() or "~/.claude").expanduser()
    for receipt in _children(user_config_path().parent / "installs"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            settings = Path(json.loads(receipt.read_bytes())["file"])
            spellings = (command, json.dumps(json.loads(f'"{command}'))[1:])
            if any(spelling in settings.read_text("utf-8") for spelling in spellings):
                # The receipt names the real file, which may be in a dotfiles repository.
                folder = usual if (usual / "settings.json").resolve() == settings else settings.parent
                for project in _children(folder / "projects"):
                    yield from (file.as_posix() for file in _notes_under(project / "memory"))


def _notes_under(top: Path, *suffixes: str) -> list[Path]:
    found = (file for file in _all_under(top, _FOREIGN) if file.name.lower().endswith((*NOTE_SUFFIXES, *suffixes)))
    return [file for file in found if file.is_file() and not file.is_symlink()]


def _all_under(top: Path, passed_over: Sequence[str] = ()) -> list[Path]:
    """os.walk recurses before Python 3.12, and so fails in a deep folder."""
    found = [top]
    for path in found:
        if not path.is_symlink():
            found += [child for child in _children(path) if child.name not in passed_over]
    return found


def _children(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []
