"""The comments that memsvc and OpenClaw put beside an entry."""

import re
from dataclasses import dataclass

from memsvc.api.results import SOURCES, TYPES, EntryType, Source

PINNED = 10  # the importance of a line that comes first in every bootstrap
_COMMENT = re.compile(
    r"<!--\s*(m|outdated|steps?|trigger|importance|project|conversation|openclaw[\w-]*):((?:(?!<!--|-->).){0,1000})-->"
)
_PROMOTION_SCORES = re.compile(r"\[score=[\d.]+ [^\[\]\n]{0,300}source=[^\[\]\n]{1,300}\]")
_DREAM_BLOCK = re.compile(r"<!--\s*openclaw:dreaming:\w+:(start|end)\s*-->")
_DREAM_TITLE = re.compile(r"#+ (?:(?:Light|REM|Deep) Sleep|Dream(?:ing|s| Diary))\b")


@dataclass
class Annotations:
    id: str | None = None
    type: EntryType | None = None
    source: Source | None = None
    triggers: str = ""
    importance: int | None = None
    project: str | None = None


def read_annotations(text: str) -> Annotations:
    found = Annotations()
    if _PROMOTION_SCORES.search(text):
        found.source = "agent"
    for key, value in _COMMENT.findall(text):
        words = value.split()
        if key == "m" and words and found.id is None:
            found.id = words[0]
            found.type = next((name for name in TYPES if name in words[1:]), None)
            found.source = next((name for name in SOURCES if name in words[1:]), "agent")
        elif key == "trigger":
            found.triggers = " ".join(words)
        elif key == "project":
            found.project = " ".join(words) or None
        elif key == "importance" and re.fullmatch("[1-9]|10", value.strip()):
            found.importance = int(value)
    return found


def without_annotations(line: str) -> str:
    if "<!--" not in line and "[score=" not in line:
        return line
    return _PROMOTION_SCORES.sub("", _COMMENT.sub("", line)).rstrip()


def other_annotations(line: str) -> str:
    """The line without the comment that gives its id, type and source."""
    return _COMMENT.sub(lambda comment: "" if comment[1] == "m" else comment[0], line).rstrip()


def with_project(line: str, project: str | None) -> str:
    return f"{line} <!-- project: {project} -->" if project else line


def with_importance(line: str, importance: int | None) -> str:
    line = _COMMENT.sub(lambda comment: "" if comment[1] == "importance" else comment[0], line).rstrip()
    return f"{line} <!-- importance: {importance} -->" if importance else line


def is_promotion_marker(line: str) -> bool:
    """Whether the line says that OpenClaw wrote the entry below it."""
    return line.lstrip().startswith("<!-- openclaw-memory-")


def without_dream_blocks(lines: list[str]) -> list[str]:
    """The same number of lines, with OpenClaw's generated reports blanked. A block with no end is kept."""
    kept = list(lines)
    start = None
    for number, line in enumerate(lines):
        if "<!--" in line and (marker := _DREAM_BLOCK.search(line)):
            if marker[1] == "start":
                start = number
            elif start is not None:
                # The report's title stands just above its block.
                above = next((n for n in range(start - 1, max(start - 3, -1), -1) if lines[n].strip()), None)
                if above is not None and _DREAM_TITLE.match(lines[above]):
                    start = above
                kept[start : number + 1] = [""] * (number + 1 - start)
                start = None
    return kept
