"""The Markdown of a plan, findings, decisions, checkpoints and learnings. What a person writes there is read too."""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, lru_cache
from itertools import pairwise

from memsvc.api.results import Checkpoint, Decision, EntryType, Finding, Source
from memsvc.store.workspace.annotations import read_annotations, without_annotations
from memsvc.store.workspace.blocks import fenced_ranges, find_blocks, front_matter
from memsvc.store.workspace.bullets import bullet, inline, unescaped
from memsvc.store.workspace.conflicts import without_conflicts
from memsvc.store.workspace.entries import Entry, fingerprint
from memsvc.text.encoding import with_plain_spaces

PLAN, TODO, FINDINGS = "PLAN.md", "TODO.md", "FINDINGS.md"
DECISIONS, CHECKPOINTS, LEARNINGS = "DECISIONS.md", "CHECKPOINTS.md", "LEARNINGS.md"
MAX_COVERED = 2_000_000  # steps, summed over all checkpoints: a range of a few characters names thousands
_TITLE_CHARS = 80
_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?)?")
_OWN_HEADING = re.compile(r"## \d{4}-\d\d-\d\d ")
_STEP = re.compile(r"[\W\d]*?(?:step|步骤|第) ?(\d{1,6})", re.IGNORECASE)
_MARKER = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+")
_FIELD = re.compile(r"[\W_]*(\w[\w ]{0,20}?)\**\s?[:：]\**\s*(.*)")
_LABELS = {
    **dict.fromkeys(("reason", "why", "because", "rationale", "原因", "理由"), "reason"),
    **dict.fromkeys(("alternative", "alternatives", "rejected", "备选"), "alternative"),
    **dict.fromkeys(("how", "方法"), "how"),
    **dict.fromkeys(("steps", "step", "步骤"), "steps"),
}
_GOAL = re.compile(r"(?<!non-)(?<!non )(?:goal|objective)|(?<!非)目标", re.IGNORECASE)
_CONSTRAINTS = re.compile(r"constraint|non[- ]goal|非目标|约束|限制", re.IGNORECASE)
_PLAN_LABEL = re.compile(r"\**(goal|objective|目标|constraints?|约束|限制)\**\s?[:：]\**\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Item:
    id: str
    heading: str
    lines: list[str]
    source: Source

    @property
    def text(self) -> str:
        return "\n".join(self.lines).strip()

    @property
    def time(self) -> str | None:
        return match[0].replace(" ", "T") if (match := _TIME.search(self.heading)) else None

    def parts(self) -> tuple[str, dict[str, list[str]]]:
        """Its own words, and the values of the labelled lines under it."""
        words: list[str] = [self.lines[0]]
        fields: dict[str, list[str]] = {}
        for line in self.lines[1:]:
            if (match := _FIELD.match(line)) and (label := _LABELS.get(match[1].lower())):
                fields.setdefault(label, []).append(unescaped(match[2]))
            else:
                words.append(line.strip())
        return " ".join(filter(None, words)), fields


def items_of(lines: list[str], entries: Callable[[], Sequence[Entry]]) -> Iterator[Item]:
    """Whole blocks, however long, with the ids that a search gives them. Only hand-written ones need `entries`."""
    ids = cache(lambda: {entry.start_line: entry.id for entry in entries()})
    lines = [with_plain_spaces(line).rstrip() for line in without_conflicts(lines)]
    skip = front_matter(lines)[1]
    code = {index for start, stop in fenced_ranges(lines) for index in range(start, stop)}
    starts = [index for index in range(skip, len(lines)) if _OWN_HEADING.match(lines[index]) and index not in code]
    for start, stop in pairwise([skip, *starts, len(lines)]):
        for offset, item in _section_items(tuple(lines[start:stop])):
            yield item if item.id else replace(item, id=ids().get(start + offset + 1) or fingerprint(*item.lines))


# Every change reads the task, and without this a long task would parse all its findings each time.
@lru_cache(maxsize=2048)
def _section_items(lines: tuple[str, ...]) -> list[tuple[int, Item]]:
    heading, items = "", []
    shown = [without_annotations(line) for line in lines]
    for block in find_blocks(shown):
        if block.kind == "heading":
            heading = block.title
            continue
        first, *rest = shown[block.start : block.stop]
        marks = read_annotations(lines[block.start])
        own = [line.removeprefix("  ") for line in rest] if marks.id else textwrap.dedent("\n".join(rest)).splitlines()
        text = [unescaped(_MARKER.sub("", first, count=1) if block.kind == "item" else first), *map(_as_given, own)]
        items.append((block.start, Item(marks.id or "", heading, text, marks.source or "user")))
    return items


def _as_given(line: str) -> str:
    start = marker.end() if (marker := _MARKER.match(line)) else len(line) - len(line.lstrip())
    return line[:start] + unescaped(line[start:])


def item_lines(
    text: str, entry_id: str, kind: EntryType, source: Source, fields: Sequence[tuple[str, str]] = ()
) -> list[str]:
    """One list item. Every later line is indented and escaped, so that none can start a record of its own."""
    first, *rest = text.split("\n")
    later = [f"  {line[: len(line) - len(line.lstrip())]}{_within_item(line)}".rstrip() for line in rest]
    labelled = [f"  - {label}: {inline(value)}" for label, value in fields if value]
    return [bullet(first, entry_id, kind, source), *later, *labelled]


def _within_item(line: str) -> str:
    marker = _MARKER.match(line)
    return f"{marker[0].strip()} {inline(line[marker.end() :])}" if marker else inline(line)


def addition(lines: list[str], title: str, time: datetime, subject: str, item: list[str]) -> list[str]:
    opening = [""] if any(map(str.strip, lines)) else [f"# {title}", ""]
    return [*opening, f"## {time:%Y-%m-%d %H:%M:%S} {inline(subject[:_TITLE_CHARS])}".rstrip(), "", *item]


def plan_lines(name: str, goal: str, constraints: Sequence[str]) -> list[str]:
    listed = [f"- {inline(constraint)}" for constraint in constraints]
    return [f"# {name}", "", "## Goal", "", *([f"- {inline(goal)}", ""] if goal else []), "## Constraints", "", *listed]


def plan_of(items: Sequence[Item]) -> tuple[str, list[str]]:
    """The goal and the constraints. A plan without a heading for its goal opens with it."""
    goal, limits, others = [], [], []
    for item in items:
        text = " ".join(item.text.split())
        if _CONSTRAINTS.search(item.heading):
            limits.append(text)
        elif _GOAL.search(item.heading):
            goal.append(text)
        elif label := _PLAN_LABEL.match(text):
            (goal if _GOAL.match(label[1]) else limits).append(text[label.end() :])
        else:
            others.append(text)
    return " ".join(goal or others[:1]), list(filter(None, limits))


def finding_of(item: Item) -> Finding:
    step = _STEP.match(item.heading) or (None if item.time else _STEP.match(item.text))
    return Finding(item.id, item.time, int(step[1]) if step else None, item.text, item.source)


def decision_of(item: Item) -> Decision:
    choice, fields = item.parts()
    return Decision(
        item.id, item.time, choice, " ".join(fields.get("reason", ())) or None, fields.get("alternative", [])
    )


def checkpoint_of(item: Item) -> Checkpoint:
    verified, fields = item.parts()
    steps: list[int] = []
    for first, last in re.findall(r"(\d{1,6})(?:\s?[-–]\s?(\d{1,4}))?", " ".join(fields.get("steps", ()))):
        steps += range(int(first), int(last or first) + 1)
        if len(steps) > MAX_COVERED:
            break
    return Checkpoint(item.id, item.time, verified, " ".join(fields.get("how", ())) or None, steps)
