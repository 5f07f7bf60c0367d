"""What git leaves in a workspace that two machines write to: conflict markers, and the setup that avoids them."""

import os
import re
import shlex
import shutil
import sys
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from memsvc.errors import StorageError
from memsvc.store.workspace.atomic import read_bytes, rewrite_file
from memsvc.store.workspace.blocks import fenced_ranges
from memsvc.store.workspace.git import GitHead, run_git
from memsvc.store.workspace.layout import Layout
from memsvc.text.encoding import split_lines

ATTRIBUTES = ".gitattributes"
CONFLICT = "is a marker of an unfinished git merge; keep the lines that hold, delete the markers, and commit"
UNMERGED = "is in an unfinished git merge and may hold only one side; see `git status`, keep what holds, and commit"
DRIVER_CONFLICT = 3  # Python itself exits with 1 or 2 when the driver cannot run.
_DRIVER_KEY = "merge.memsvc.driver"
_HEADER = b"# memsvc: how git merges these files. Run `memsvc init` once in each clone. Rules further down win."
_TASK_NOTES = tuple(f"/tasks/**/{name}.md" for name in ("FINDINGS", "DECISIONS", "CHECKPOINTS", "LEARNINGS"))
_RULES = {
    # Whoever reads these takes the later of two records.
    **dict.fromkeys(("/state/ledger.jsonl", "/state/snapshots/*.md", "/state/locks/*.jsonl"), "union"),
    "/journal/*.jsonl": "union",
    # Not contracts, plans or numbered steps, where two additions need a person's eye.
    **dict.fromkeys(("/MEMORY.md", "/USER.md", "/memory/**/*.md", *_TASK_NOTES), "memsvc"),
}
# Version 0.2 gave all of these `merge=union`.
_OLD_HEADER = b"# memsvc: where two machines add lines to these files, git keeps both."
_OLD_PATTERNS = {
    *_RULES.keys() - {"/USER.md", "/memory/**/*.md"},
    "/memory/**/[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*.md",
    "/memory/beliefs.md",
}
_MARKER = re.compile(r"(?:<{7}|\|{7}|>{7})(?: .*)?|={7}\s*")
# Without its partner, only a line that looks just like git's own is a marker. Mail quotes with `>` too.
_LONE_MARKER = re.compile(r"[<>]{7} (?:\S+|(?:parent of )?[\da-f]{7,} \(.*\)|Updated upstream|Stashed changes)\s*")


@dataclass
class Conflict:
    markers: list[int] = field(default_factory=list)  # lines, from 0
    base: range = range(0)  # with diff3, the lines as they were before either side changed them


def conflicts_in(lines: list[str]) -> list[Conflict]:
    """Also those that are half resolved. Markers in a code block are someone's example."""
    marks = [number for number, line in enumerate(lines) if _MARKER.fullmatch(line)]
    if not any(lines[number][0] in "<>" for number in marks):
        return []
    code = {number for start, stop in fenced_ranges(lines) for number in range(start, stop)}
    groups: list[list[int]] = [[]]
    for number in marks:
        if number not in code or (groups[-1] and lines[groups[-1][0]][0] == "<"):
            groups += [[]] if lines[number][0] == "<" else []
            groups[-1].append(number)
            groups += [[]] if lines[number][0] == ">" else []
    return [conflict for group in groups if group and (conflict := _conflict(lines, group))]


def _conflict(lines: list[str], group: list[int]) -> Conflict | None:
    shape = "".join(lines[number][0] for number in group)
    if shape[0] + shape[-1] != "<>":
        if not _LONE_MARKER.fullmatch(lines[group[0 if shape[0] == "<" else -1]]):
            return None
        # Equals signs further away underline headings.
        own = re.search(r"^<\|?=?|\|?=?>$", shape)
        group, shape = (group[own.start() : own.end()], own[0]) if own else ([], "")
    base = shape.find("|=")
    return Conflict(group, range(group[base] + 1, group[base + 1]) if base >= 0 else range(0))


def without_conflicts(lines: list[str]) -> list[str]:
    """The same number of lines, with only the two sides of each conflict left standing."""
    gone = {number for conflict in conflicts_in(lines) for number in (*conflict.markers, *conflict.base)}
    return ["" if number in gone else line for number, line in enumerate(lines)] if gone else lines


def unfinished_merges(layout: Layout) -> Iterator[tuple[str, int, str]]:
    """The path, first line (from 1) and description of each conflict in the notes and in memsvc's own files."""
    for path in sorted({*layout.scan().stamps, *state_files(layout), "AGENTS.md"}):
        yield from ((path, line, CONFLICT) for line in _marked_lines(layout, path))
    yield from ((path, 1, UNMERGED) for path in unmarked_conflicts(layout))


def unmarked_conflicts(layout: Layout) -> list[str]:
    """Git puts no markers into UTF-16, or into a file that one side has deleted."""
    listed = run_git(layout.root, "ls-files", "--unmerged", "-z", "--", "*.md") if GitHead(layout.root).file else None
    paths = {os.fsdecode(row.partition(b"\t")[2]) for row in (listed or b"").split(b"\0") if row}
    notes = paths & layout.scan().stamps.keys() if paths else ()
    return [path for path in sorted(notes) if not _marked_lines(layout, path)]


def _marked_lines(layout: Layout, path: str) -> list[int]:
    with suppress(FileNotFoundError, StorageError):  # `status` names a file that cannot be read.
        if "<<<<<<<" in (text := layout.read(path).text) or ">>>>>>>" in text:
            return [conflict.markers[0] + 1 for conflict in conflicts_in(split_lines(text))]
    return []


def state_files(layout: Layout) -> list[str]:
    patterns = ("*.jsonl", "locks/*.jsonl", "snapshots/*.md")
    return sorted(layout.relative(file) for pattern in patterns for file in layout.absolute("state").glob(pattern))


def setup_problem(root: Path) -> str | None:
    """Why git would not merge this workspace's notes by entries."""
    if not GitHead(root).file:
        return None
    with suppress(OSError):
        attributes = read_bytes(root / ATTRIBUTES)
        if _without_old_rules(attributes) != attributes:
            return "a git merge can bring deleted lines back; run `memsvc init` to replace the old rules, and commit"
        if _missing(attributes):
            return "git will report conflicts when two machines write here; run `memsvc init` to add the merge rules"
    with suppress(ValueError, IndexError):
        if shutil.which(shlex.split(_driver(root))[0]):
            return None
    return "this clone lacks memsvc's merge driver, so git will report needless conflicts; run `memsvc init` here"


def add_merge_driver(root: Path) -> bool:
    """Whether it was missing or another. Git keeps it in the clone's own config, which is never pushed."""
    python = shlex.quote(Path(sys.executable).as_posix()).replace("%", "%%")
    # Git takes a driver that cannot start for a conflict, and leaves our side without markers. So its own merge
    # steps in. -P keeps a `memsvc` folder in the repository from being imported.
    command = (
        f"{python} -P -m memsvc.store.workspace.merge_driver %O %A %B %P; case $? in 0) ;; {DRIVER_CONFLICT}) exit 1;; "
        "*) git merge-file -L ours -L base -L theirs %A %O %B || exit 1;; esac"
    )
    if not GitHead(root).file or _driver(root) == command:
        return False
    return run_git(root, "config", "--local", "--replace-all", _DRIVER_KEY, command) is not None


def _driver(root: Path) -> str:
    return os.fsdecode(run_git(root, "config", "--get", _DRIVER_KEY) or b"").strip()


def add_merge_rules(root: Path) -> bool:
    """Whether any was missing or old. They go first, since the last rule wins and that must stay the owner's."""

    def renewed(old: bytes) -> bytes:
        if not (missing := _missing(own := _without_old_rules(old))):
            return own
        end = b"\r\n" if b"\r\n" in old else b"\n"
        rules = [_HEADER, *(f"{pattern} merge={_RULES[pattern]}".encode() for pattern in missing)]
        return b"".join(rule + end for rule in rules) + own.removeprefix(BOM_UTF8).removeprefix(_HEADER + end)

    if (file := root / ATTRIBUTES).is_symlink():
        return False
    return renewed(before := read_bytes(file)) != before and rewrite_file(file, renewed)


def _without_old_rules(attributes: bytes) -> bytes:
    """They stand under their comment. The same rule above it, or a second time, is the owner's."""
    kept, expected = [], set[str]()
    for line in attributes.splitlines(keepends=True):
        pattern, _, rule = line.decode("utf-8", "replace").strip().partition(" ")
        if line.removeprefix(BOM_UTF8).strip() == _OLD_HEADER:
            expected = set(_OLD_PATTERNS)
            continue
        if pattern not in expected or rule.strip() != "merge=union":
            kept.append(line)
        expected.discard(pattern)
    return b"".join(kept)


def _missing(attributes: bytes) -> list[str]:
    rules = (line.split() for line in attributes.decode("utf-8-sig", "replace").splitlines())
    known = {words[0].lstrip("/") for words in rules if any("merge" in word for word in words[1:])}
    return [pattern for pattern in _RULES if pattern.lstrip("/") not in known]
