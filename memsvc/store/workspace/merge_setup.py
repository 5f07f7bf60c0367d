"""Telling git how to merge a workspace: the rules in .gitattributes, and the driver in each clone's config."""

import os
import shlex
import shutil
import sys
from codecs import BOM_UTF8
from contextlib import suppress
from pathlib import Path

from memsvc.store.workspace.atomic import read_bytes, rewrite_file
from memsvc.store.workspace.git import GitHead, run_git

ATTRIBUTES = ".gitattributes"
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
