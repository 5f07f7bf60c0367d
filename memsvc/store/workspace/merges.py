"""What git leaves in a workspace that two machines write to: conflict markers, and the rules that avoid them."""

import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from memsvc.errors import StorageError
from memsvc.store.workspace.atomic import read_bytes, rewrite_file
from memsvc.store.workspace.blocks import fenced_ranges
from memsvc.store.workspace.layout import MEMORY, Layout
from memsvc.text.encoding import split_lines

ATTRIBUTES = ".gitattributes"
CONFLICT = "is a marker of an unfinished git merge; keep the lines that hold, delete the markers, and commit"
UNDONE = (
    "was deleted or reworded on one machine, and a git merge has brought it back; delete it, or reword it if it holds"
)
_GIT_SECONDS, _COMMITS = 5, 200
# Not USER.md, contracts, plans or topic notes: people reword those, and should see where two wordings meet.
_UNITED = (
    "/state/ledger.jsonl",
    "/state/snapshots/*.md",
    "/state/locks/*.jsonl",
    "/journal/*.jsonl",
    "/memory/**/[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*.md",
    "/memory/beliefs.md",
    "/MEMORY.md",
    "/tasks/**/FINDINGS.md",
    "/tasks/**/DECISIONS.md",
    "/tasks/**/CHECKPOINTS.md",
    "/tasks/**/LEARNINGS.md",
)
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


def markers_in(layout: Layout) -> Iterator[tuple[str, int]]:
    """The path and first line, from 1, of each conflict in the notes and in memsvc's own files."""
    for path in sorted({*layout.scan().stamps, *state_files(layout), "AGENTS.md"}):
        with suppress(FileNotFoundError, StorageError):  # `status` names a file that cannot be read.
            if "<<<<<<<" in (text := layout.read(path).text) or ">>>>>>>" in text:
                yield from ((path, conflict.markers[0] + 1) for conflict in conflicts_in(split_lines(text)))


def undone_lines(layout: Layout, history_stamp: str | None) -> list[int]:
    """The lines of MEMORY.md, from 1, that stand although the last commit to touch them removed them.

    Git's union keeps a removed line if the other side wrote right beside it, and no ledger knows of a person's edit.
    """
    try:
        lines = split_lines(layout.read(MEMORY).text)
    except (FileNotFoundError, StorageError):
        return []
    removed = _last_removed(layout.root, (layout.stamp(MEMORY), history_stamp))
    is_said = (any(map(str.isalnum, line)) and not line.startswith("#") and line in removed for line in lines)
    return [number for number, is_back in enumerate(is_said, start=1) if is_back]


@lru_cache(maxsize=32)
def _last_removed(root: Path, _stamps: object) -> set[str]:
    # The options keep git from running any program that the repository's own config names.
    git, plain = ["git", "-c", "core.fsmonitor=false"], ["--no-textconv", "--no-ext-diff", "--no-color"]
    log = [
        "log",
        *plain,
        "--no-show-signature",
        "--no-merges",
        "--full-history",
        "--topo-order",
        f"-{_COMMITS}",
        "-pU0",
    ]
    try:
        committed, changes = (
            subprocess.run([*git, *words], cwd=root, capture_output=True, timeout=_GIT_SECONDS, check=True).stdout
            for words in (["cat-file", "blob", f"HEAD:./{MEMORY}"], [*log, "--format=", "--", MEMORY])
        )
    except (OSError, subprocess.SubprocessError):
        return set()
    signs: dict[str, str] = {}
    for commit in changes.decode("utf-8", "replace").split("\ndiff --git "):
        for line in sorted(line for line in split_lines(commit) if line.startswith(("+", "-"))):  # A move is a "+".
            signs.setdefault(line[1:], line[0])
    return {line for line in split_lines(committed.decode("utf-8", "replace")) if signs.get(line) == "-"}


def state_files(layout: Layout) -> list[str]:
    patterns = ("*.jsonl", "locks/*.jsonl", "snapshots/*.md")
    return sorted(layout.relative(file) for pattern in patterns for file in layout.absolute("state").glob(pattern))


def merges_itself(root: Path) -> bool:
    try:
        return _UNITED[0] not in _missing(read_bytes(root / ATTRIBUTES))
    except OSError:
        return False


def add_merge_rules(root: Path) -> bool:
    """Whether any was missing. A pattern that the owner has given a merge rule keeps it."""

    def extended(old: bytes) -> bytes:
        if not (missing := _missing(old)):
            return old
        end = b"\r\n" if b"\r\n" in old else b"\n"
        rules = ["# memsvc: where two machines add lines to these files, git keeps both."]
        new = b"".join(line.encode() + end for line in [*rules, *(f"{pattern} merge=union" for pattern in missing)])
        if re.search(rb"\s[-!]?(?:merge|binary)\b", old):  # The last rule wins, and that must stay the owner's.
            return new + old.removeprefix(b"\xef\xbb\xbf")
        return old + (b"" if old.endswith(b"\n") or not old else end) + new

    file = root / ATTRIBUTES
    return not file.is_symlink() and bool(_missing(read_bytes(file))) and rewrite_file(file, extended)


def _missing(attributes: bytes) -> list[str]:
    rules = (line.split() for line in attributes.decode("utf-8-sig", "replace").splitlines())
    known = {words[0].lstrip("/") for words in rules if any("merge" in word for word in words[1:])}
    return [pattern for pattern in _UNITED if pattern.lstrip("/") not in known]
