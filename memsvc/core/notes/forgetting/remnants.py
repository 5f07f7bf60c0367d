"""Where forgotten words still stand. Nothing here changes a file."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from memsvc.api.results import Remnant
from memsvc.core.notes.forgetting.places import (
    EDITED,
    NOTE_SUFFIXES,
    TABLES,
    extra_notes,
    files_under,
    host_notes,
    linked_files,
)
from memsvc.core.notes.forgetting.records import with_clean_values
from memsvc.core.notes.forgetting.target import Scrubbed, Target
from memsvc.errors import StorageError
from memsvc.store.store import Store
from memsvc.store.workspace.git import run_git
from memsvc.store.workspace.records import as_written
from memsvc.store.workspace.state import KINDS
from memsvc.text.encoding import split_lines

_GIT_SECONDS = 20
_BLOCK_BYTES = 8 * 1024 * 1024
_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be", "gb18030", "big5hkscs", "cp932", "cp949", "cp1251", "cp1252")
_NOT_EDITED = "memsvc never edits this file; remove it by hand"
_SKIPPED = "memsvc cannot edit this file, which `memsvc status` may explain; remove it by hand"
_ANOTHER = "another entry has these words; if it should go too, forget it by its id, or by text"
_GUESSED = "this file is unchecked, since its encoding was only guessed to be {}; save it as UTF-8 and try again"
_LINKED = "it is behind a symbolic link, and memsvc writes through none; remove it by hand"
_COMMITTED = "notes that were committed stay in git history; rewrite that, for instance with git filter-repo"
_HOSTS = "it is in Claude Code's own memory, which memsvc never edits; remove it there"
_IN_INDEX = "these letters are still in the index, perhaps within another word; it can be deleted"


def find_remnants(store: Store, target: Target, plans: Mapping[str, Scrubbed], dry_run: bool) -> list[Remnant]:
    """`plans` holds what a dry run would have done to each file."""
    if not target.wordings:
        return [Remnant(".git", None, _COMMITTED)] if target.within and _is_in_git(store.layout.root) else []
    layout = store.layout
    loose = [file.name for file in layout.root.iterdir() if file.suffix.lower() in (".md", ".toml", ".txt", ".bak")]
    reasons = dict.fromkeys([*files_under(layout, [*loose, *EDITED, "contracts"]), *extra_notes(layout)], _NOT_EDITED)
    for path in files_under(layout, EDITED):
        reasons |= {path: _ANOTHER} if path.lower().endswith((*NOTE_SUFFIXES, ".jsonl")) else {}
    reasons |= dict.fromkeys(linked_files(layout), _LINKED)
    named = [path for path in reasons if target.words.spans(path)]
    remnants = [Remnant(path, None, "it is in the file's name; rename it") for path in named]
    reasons |= {path: _HOSTS for path in host_notes(layout.root) if layout.relative(path) not in reasons}
    has_letters = False
    for path, reason in reasons.items():
        # What the trace holds of a standing line is reported where that line stands.
        is_trace = path in (KINDS["edits"].path, *KINDS["edits"].formerly)
        if path.startswith(TABLES) and (dry_run or store.trace.is_stored or not is_trace):
            continue
        try:
            read = layout.read(path)
        except FileNotFoundError:
            continue
        except StorageError:
            remnants += _in_skipped(path, layout.absolute(path), target, _SKIPPED if reason == _ANOTHER else reason)
            continue
        if (read.warning or "").startswith("not UTF-8"):
            remnants.append(Remnant(path, None, _GUESSED.format(read.encoding)))
        if target.may_be_in(read.text):
            has_letters = True
            remnants += _in_text(path, read.text, target, reason, plans.get(path))
    # The index rightly holds what the files say, also where the letters are part of a longer word.
    if not (remnants or dry_run or has_letters):
        for path in files_under(layout, [".memsvc"]):
            with suppress(OSError):
                if _in_bytes(layout.absolute(path), target, _ENCODINGS[:1]):
                    remnants.append(Remnant(path, None, _IN_INDEX))
    return remnants + _in_git(layout.root, target)


def _in_text(path: str, text: str, target: Target, reason: str, plan: Scrubbed | None) -> list[Remnant]:
    def holds_it(line: str) -> bool:
        if not path.endswith(".jsonl") or (record := as_written(line)) is None:
            return bool(target.words.spans(line))
        return with_clean_values(record, target.words.blotted, "") != record

    lines = split_lines(text)
    if plan and path.endswith(".jsonl") and len(plan.lines) == len(lines):  # A turn may keep some of its sentences.
        lines, plan = plan.lines, None
    found = [number for number, line in enumerate(lines, start=1) if target.may_be_in(line) and holds_it(line)]
    if not (found or plan or path.endswith(".jsonl")) and target.words.spans(text):  # across lines
        return [Remnant(path, None, reason)]
    return [Remnant(path, number, reason) for number in found if not (plan and number in plan.changed)]


def _in_skipped(path: str, file: Path, target: Target, reason: str) -> list[Remnant]:
    try:
        return [Remnant(path, None, reason)] if _in_bytes(file, target, _ENCODINGS) else []
    except OSError as error:
        return [Remnant(path, None, f"this file could not be searched ({error.strerror}); look at it by hand")]


def _in_bytes(file: Path, target: Target, encodings: Sequence[str]) -> bool:
    spellings = set()
    for phrase in target.wordings:
        for cased in {phrase, phrase.lower(), phrase.title(), phrase.upper()}:  # Bytes fold only ASCII letters.
            spellings.add(json.dumps(cased)[1:-1].encode().lower())
            for encoding in encodings:
                with suppress(UnicodeError):
                    spellings.add(cased.encode(encoding).lower())
    overlap = max(map(len, spellings), default=0)
    with file.open("rb") as stream:
        tail = b""
        while spellings and (block := stream.read(_BLOCK_BYTES)):
            window = tail + block.lower()
            if any(spelling in window for spelling in spellings):
                return True
            tail = window[-overlap:]
    return False


def _is_in_git(root: Path) -> bool:
    return any((folder / ".git").exists() for folder in (root, *root.parents))


def _in_git(root: Path, target: Target) -> list[Remnant]:
    if not _is_in_git(root):
        return []
    commits: dict[str, None] = {}
    for phrase in target.wordings:
        # The options keep git from running any program that the repository's own config names.
        command = ["log", "--all", "--reflog", "--no-textconv", "--no-ext-diff", "--no-show-signature"]
        command += ["--format=%h", "-i", f"-S{phrase.splitlines()[0]}", "--", "."]
        if "\0" in phrase or (found := run_git(root, *command, seconds=_GIT_SECONDS)) is None:
            return [Remnant(".git", None, "git history could not be searched; look with `git log --all -S TEXT`")]
        commits |= dict.fromkeys(found.decode().split())
    reason = f"it is in git history ({', '.join(list(commits)[:10])}); rewrite that, for instance with git filter-repo"
    return [Remnant(".git", None, reason)] if commits else []
