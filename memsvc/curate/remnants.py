"""Where a forgotten fact still stands, found by scanning the bytes."""

import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from memsvc.admit.notebook import Notebook
from memsvc.curate.scrubbing import Scrubbed, Target, scrub_records
from memsvc.errors import StorageError
from memsvc.results.writing import Remnant
from memsvc.text.encoding import split_lines
from memsvc.workspace.atomic import DRAFT_SUFFIX
from memsvc.workspace.edits import TRACE
from memsvc.workspace.layout import BELIEF_FILES, Layout
from memsvc.workspace.ledger import LEDGER

EDITED = (*BELIEF_FILES, "DREAMS.md", "PLAN.md", "TODO.md", "memory", "tasks", "journal", "state")
NOTE_SUFFIXES = (".md", ".markdown")
_GIT_SECONDS = 20
_BLOCK_BYTES = 8 * 1024 * 1024


def files_under(layout: Layout, tops: Sequence[str], *, drafts: bool = False) -> Iterator[str]:
    """Every regular file, indexed or not. With `drafts`, also those that a crash left beside the top files."""
    for top in tops:
        folder = layout.absolute(top)
        if folder.is_dir() and not folder.is_symlink():
            files = _all_under(folder)
        else:
            files = [folder, *([folder.with_name(f".{folder.name}{DRAFT_SUFFIX}")] if drafts else ())]
        yield from (layout.relative(file) for file in files if file.is_file() and not file.is_symlink())


def _all_under(top: Path) -> list[Path]:
    """os.walk recurses before Python 3.12, and so fails in a deep folder."""
    found = [top]
    for path in found:
        if not path.is_symlink():
            with suppress(OSError):
                found += sorted(path.iterdir())
    return found


def find_remnants(book: Notebook, target: Target, plans: Mapping[str, Scrubbed], dry_run: bool) -> list[Remnant]:
    """`plans` holds what a dry run would have done to each file."""
    layout = book.layout
    loose = [file.name for file in layout.root.iterdir() if file.suffix.lower() in (".md", ".toml", ".txt", ".bak")]
    paths = dict.fromkeys([*files_under(layout, [*loose, *EDITED, "contracts"]), *layout.scan().stamps])
    remnants = [Remnant(path, None, "it is in the file's name; rename it") for path in paths if target.is_in(path)]
    for path in paths:
        # What the trace holds of a standing line is reported where that line stands.
        if path != LEDGER and not (path == TRACE and (dry_run or book.trace.is_stored)):
            cleaned = {None, *plans[path].changed} if path in plans else set()
            remnants += [remnant for remnant in _in_file(book, path, target) if remnant.line not in cleaned]
    # The index rightly holds what the files say, also where the letters are part of a longer word.
    if not (remnants or plans or any(_in_bytes(layout.absolute(path), target) for path in paths)):
        remnants += [
            Remnant(path, None, "these letters are still in the index, perhaps within another word; it can be deleted")
            for path in files_under(layout, [".memsvc"])
            if _in_bytes(layout.absolute(path), target)
        ]
    return remnants + _in_git(layout.root, target)


def _in_file(book: Notebook, path: str, target: Target) -> list[Remnant]:
    reason = "memsvc never edits this file; remove it by hand"
    try:
        text = book.layout.read(path).text
    except FileNotFoundError:
        return []
    except StorageError:
        return [Remnant(path, None, reason)] if _in_bytes(book.layout.absolute(path), target) else []
    if path.endswith(".jsonl"):
        places = scrub_records(path, split_lines(text), Target(target.phrases), whole=False).removed
        return [Remnant(path, place.line, reason) for place in places]
    if target.by_id and path.partition("/")[0] in EDITED and path.lower().endswith(NOTE_SUFFIXES):
        reason = "another entry has these words; if it should go too, forget it by its id, or by text"
    lines = [number for number, line in enumerate(split_lines(text), start=1) if target.is_in(line)]
    if not lines and target.is_in(text):  # across lines
        return [Remnant(path, None, reason)]
    return [Remnant(path, line, reason) for line in lines]


def _in_bytes(file: Path, target: Target) -> bool:
    spellings = [
        cased.encode(encoding, "replace").lower()
        for phrase in target.phrases
        for cased in {phrase, phrase.lower(), phrase.title()}  # Bytes fold only ASCII letters.
        for encoding in ("utf-8", "utf-16-le", "gb18030")
    ]
    overlap = max(map(len, spellings), default=0)
    try:
        with file.open("rb") as stream:
            tail = b""
            while block := stream.read(_BLOCK_BYTES):
                window = tail + block.lower()
                if any(spelling in window for spelling in spellings):
                    return True
                tail = window[-overlap:]
    except OSError:
        return False
    return False


def _in_git(root: Path, target: Target) -> list[Remnant]:
    if not any((folder / ".git").exists() for folder in (root, *root.parents)):
        return []
    commits: dict[str, None] = {}
    for phrase in target.phrases:
        # The options keep git from running any program that the repository's own config names.
        command = ["git", "log", "--all", "--reflog", "--no-textconv", "--no-ext-diff", "--no-show-signature"]
        command += ["--format=%h", "-i", f"-S{phrase.splitlines()[0]}", "--", "."]
        try:
            found = subprocess.run(command, cwd=root, capture_output=True, timeout=_GIT_SECONDS, check=True, text=True)
        except (OSError, ValueError, subprocess.SubprocessError):
            return [Remnant(".git", None, "git history could not be searched; look with `git log --all -S TEXT`")]
        commits |= dict.fromkeys(found.stdout.split())
    reason = f"it is in git history ({', '.join(list(commits)[:10])}); rewrite that, for instance with git filter-repo"
    return [Remnant(".git", None, reason)] if commits else []
