"""What an unfinished git merge leaves in a workspace."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from memsvc.errors import StorageError
from memsvc.store.workspace.blocks import fenced_ranges
from memsvc.store.workspace.git import GitHead, run_git
from memsvc.store.workspace.layout import Layout
from memsvc.text.encoding import split_lines

CONFLICT = "is a marker of an unfinished git merge; keep the lines that hold, delete the markers, and commit"
UNMERGED = "is in an unfinished git merge and may hold only one side; see `git status`, keep what holds, and commit"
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
