"""Taking lines out of a note so that every other entry keeps its text, subject and source. Pure functions."""

import re
from collections import Counter
from collections.abc import Callable

from memsvc.store.workspace.annotations import read_annotations, without_annotations
from memsvc.store.workspace.bullets import annotation
from memsvc.store.workspace.entries import Entry, fingerprint, is_introduction
from memsvc.text.dates import leading_date
from memsvc.text.forgotten import FORGOTTEN

Parse = Callable[[list[str]], list[Entry]]
Edits = dict[int, str | None]  # by a line's index, what takes its place

ITEM = re.compile(r"(\s*)(?:[-*+] +|\d{1,9}[.)] +|[•●▪◦] ?|\d{1,3}、 ?)")
FENCE = re.compile(r"\s*(?:```|~~~)")
_PREFIX = re.compile(rf"{ITEM.pattern}|[\s>]*(?:#{{1,6}} +)?")
# Each trial parses the file. Past this many, the spans that are still in doubt keep their placeholders.
_TRIALS = 60


def span_of(entry: Entry, lines: list[str]) -> range:
    """An entry's lines. A long code block is several entries, and the fence of the rest must stay."""
    start, stop = entry.start_line - 1, entry.end_line
    opens, closes = bool(FENCE.match(lines[start])), stop - start > 1 and bool(FENCE.match(lines[stop - 1]))
    is_odd = sum(bool(FENCE.match(line)) for line in lines[start:stop]) % 2
    return range(start + opens, stop - closes) if is_odd and opens != closes else range(start, stop)


def removal(lines: list[str], spans: list[range], parse: Parse, given: Edits | None = None) -> Edits:
    """Each span goes. One that gives others their subject, or keeps them apart, leaves a placeholder."""
    edits = dict(given or {})
    for span in spans:
        edits |= placeholder(lines, span)
    touched = {number for span in spans for number in span}
    origins = kept_numbers(lines, edits)
    others = Counter(
        _meaning(entry)
        for entry in (parse(edited(lines, edits)) if spans else ())
        if touched.isdisjoint(origins[entry.start_line - 1 : entry.end_line])
    )
    groups = [spans] if spans else []
    for _ in range(_TRIALS):
        if not groups:
            break
        group = groups.pop()
        trial = edits | dict.fromkeys(number for span in group for number in span)
        if others <= Counter(map(_meaning, parse(edited(lines, trial)))):
            edits = trial
        elif len(group) > 1:
            groups += [group[len(group) // 2 :], group[: len(group) // 2]]
    return edits


def placeholder(lines: list[str], span: range) -> Edits:
    """In the shape of what it replaces, with the date and source that lines below it may depend on."""
    edits: Edits = dict.fromkeys(span)
    if not span:
        return edits
    first, last = without_annotations(lines[span[0]]), without_annotations(lines[span[-1]])
    if len(span) > 2 and FENCE.match(first) and FENCE.match(last):
        return edits | {span[0]: last, span[1]: FORGOTTEN, span[-1]: last}
    prefix = match[0] if (match := _PREFIX.match(first)) else ""
    if ITEM.match(first):
        day = leading_date(first[len(prefix) :].replace("**", "")).rstrip(":： ")
        line = f"{prefix}{day and f'{day}: '}{FORGOTTEN}"
    elif first.lstrip().startswith("|"):
        line = f"{prefix}| {FORGOTTEN} |"
    else:
        line = f"{prefix}{FORGOTTEN}{':' * is_introduction(last.strip())}"
    if (marks := read_annotations(lines[span[0]])).id:
        line += f" {annotation(fingerprint(marks.id, FORGOTTEN), marks.type or 'fact', marks.source or 'agent')}"
    return edits | {span[0]: line}


def edited(lines: list[str], edits: Edits) -> list[str]:
    return [new for number, line in enumerate(lines) if (new := edits.get(number, line)) is not None]


def kept_numbers(lines: list[str], edits: Edits) -> list[int]:
    """For each line of the edited file, the index that it had."""
    return [number for number in range(len(lines)) if edits.get(number, "") is not None]


def _meaning(entry: Entry) -> tuple[object, ...]:
    return entry.snippet, entry.context, entry.heading, entry.day, entry.source
