"""TODO.md, as pure functions of its lines. A step's number is in a comment, so it survives any edit of the list."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from memsvc.api.results import Step, StepState
from memsvc.errors import NotFoundError
from memsvc.store.workspace.annotations import without_annotations
from memsvc.store.workspace.blocks import fenced_ranges, front_matter
from memsvc.store.workspace.bullets import inline, unescaped
from memsvc.text.encoding import with_plain_spaces

MAX_STEPS = 1000
_STEP = re.compile(r"(\s*+)((?:[-*+]|\d{1,9}[.)])\s++)\[([ \xa0\u3000xX✓✔√~-]?)\](?!\()\s*+(\S.*)")
_NUMBER = re.compile(r"\s?<!--\s?step:\s?(\d{1,9})\s?-->")
_HIGHEST = re.compile(r"<!-- steps:(\d{1,9}) -->")
_STATES: dict[str, StepState] = {"": "pending", "-": "skipped", "~": "skipped"}


@dataclass(frozen=True)
class _Row:
    index: int
    indent: int
    mark: StepState
    text: str
    number: int | None


def numbered(lines: list[str], taken: int = 0) -> list[str]:
    """With a number for each step that has none or repeats one. A deleted step's number is never given out again."""
    rows, lines = _rows(lines), list(lines)
    noted = (int(match[1]) for line in lines if (match := _HIGHEST.search(line)))
    highest = before = max([taken, *noted, *(row.number or 0 for row in rows)])
    seen: set[int] = set()
    # Of a line and its copy, the ticked one is the original.
    for row in sorted(rows, key=lambda row: row.number is None or row.mark == "pending"):
        if row.number is None or row.number in seen:
            highest += 1
            lines[row.index] = f"{_NUMBER.sub('', lines[row.index]).rstrip()} <!-- step:{highest} -->"
        seen.add(row.number or 0)
    if highest != before:
        lines = [line for line in lines if not _HIGHEST.fullmatch(line.strip())]
        lines.insert(front_matter(lines)[1], f"<!-- steps:{highest} -->")
    return lines


def steps_of(lines: list[str]) -> list[Step]:
    """Of numbered lines. A ticked or skipped step covers its parts, and a step whose parts are finished is too."""
    rows = _rows(lines)
    parents: list[int | None] = []
    states: list[StepState] = []
    above: list[int] = []
    for index, row in enumerate(rows):
        while above and rows[above[-1]].indent >= row.indent:
            above.pop()
        parents.append(above[-1] if above else None)
        states.append(states[above[-1]] if above and row.mark == "pending" else row.mark)
        above.append(index)
    parts: dict[int | None, set[StepState]] = {}
    for index in reversed(range(len(rows))):
        if states[index] == "pending" and (of_parts := parts.get(index)):
            states[index] = "split" if of_parts & {"pending", "split"} else "done" if "done" in of_parts else "skipped"
        parts.setdefault(parents[index], set()).add(states[index])
    return [
        Step(row.number or 0, row.text, state, None if parent is None else rows[parent].number)
        for row, state, parent in zip(rows, states, parents, strict=True)
    ]


def step_line(text: str, indent: str = "") -> str:
    return f"{indent}- [ ] {inline(text)}"


def marked(lines: list[str], number: int, mark: str) -> list[str]:
    index = _row(lines, number).index
    ticked = _STEP.sub(lambda match: f"{match[1]}{match[2]}[{mark}] {match[4]}", lines[index], count=1)
    return [*lines[:index], ticked, *lines[index + 1 :]]


def with_steps(lines: list[str], texts: Sequence[str], after: int | None = None) -> list[str]:
    rows = _rows(lines)
    if not rows:
        return [*lines, *([""] if lines and lines[-1].strip() else []), *map(step_line, texts)]
    least = min(row.indent for row in rows)
    row = _row(lines, after) if after is not None else next(row for row in reversed(rows) if row.indent == least)
    return _below(lines, row, [step_line(text, " " * row.indent) for text in texts])


def with_parts(lines: list[str], number: int, texts: Sequence[str]) -> list[str]:
    row = _row(lines, number)
    indent = lines[row.index].expandtabs(4).index("[")
    return _below(lines, row, [step_line(text, " " * indent) for text in texts])


def _below(lines: list[str], row: _Row, new: list[str]) -> list[str]:
    end = row.index + 1
    while end < len(lines) and lines[end].strip() and _indent(lines[end]) > row.indent:
        end += 1
    return [*lines[:end], *new, *lines[end:]]


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs(4))


def _row(lines: list[str], number: int) -> _Row:
    for row in _rows(lines):
        if row.number == number:
            return row
    raise NotFoundError(f"step: the plan has no step {number}; it may have been edited, so read it again")


def _rows(lines: list[str]) -> list[_Row]:
    hidden = {index for start, stop in (*fenced_ranges(lines), *_comments(lines)) for index in range(start, stop)}
    return [_Row(index, *parts) for index, line in enumerate(lines) if index not in hidden and (parts := _parts(line))]


@lru_cache(maxsize=2 * MAX_STEPS)
def _parts(line: str) -> tuple[int, StepState, str, int | None] | None:
    if not ((match := _STEP.match(line)) and (text := without_annotations(match[4]).strip())):
        return None
    number = int(found[1]) if (found := _NUMBER.search(line)) else None
    return _indent(line), _STATES.get(match[3].strip(), "done"), unescaped(with_plain_spaces(text)), number or None


def _comments(lines: list[str]) -> Iterator[tuple[int, int]]:
    """Lines that a person has commented out. A step's number within them does not end the comment."""
    start = None
    for index, line in enumerate(lines):
        if start is None and line.lstrip().startswith("<!--"):
            start = index
        if start is not None and "-->" in _NUMBER.sub("", line):
            yield start, index + 1
            start = None
