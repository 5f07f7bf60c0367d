"""Taking a fact out of the lines of a Markdown file. These are pure functions."""

import re
from bisect import bisect_right
from collections.abc import Container, Iterator
from itertools import accumulate, groupby

from memsvc.api.results import Reference
from memsvc.core.notes.forgetting.target import Scrubbed, Target
from memsvc.store.workspace.annotations import other_annotations, read_annotations, without_annotations
from memsvc.store.workspace.blocks import fenced_ranges
from memsvc.store.workspace.bullets import annotation
from memsvc.store.workspace.entries import Entry, fingerprint, is_introduction
from memsvc.store.workspace.provenance import is_owners
from memsvc.store.workspace.removal import (
    FENCE,
    ITEM,
    Edits,
    Parse,
    edited,
    kept_numbers,
    placeholder,
    removal,
    span_of,
)
from memsvc.text.dates import leading_date
from memsvc.text.forgotten import Span, blotted, clauses

# A sentence that was wrapped: it goes on in lower case, indented or after a full line, and with no label.
_WRAP = re.compile(r"(?<=[\w,])\n(?= +[a-z][^:\n]*$)|(?<=[^\n]{59}[\w,])\n(?=[a-z][^:\n]*$)", re.MULTILINE)
_LABEL = re.compile(r"[^:：]{1,40}(?::\**\s|：\**)")


def scrub_note(path: str, lines: list[str], parse: Parse, target: Target, known: Container[str]) -> Scrubbed:
    """Entries, lines or clauses go. In headings, comments and front matter only the words do.

    `known` holds the ids that the ledger speaks of.
    """
    entries, note = parse(lines), _Note(path, lines, target)
    for entry in entries:
        note.scrub(entry)
    note.blot_the_rest()
    result = note.result
    edits = removal(lines, note.spans, parse, note.edits)
    before = {n: entry for entry in entries for n in range(entry.start_line - 1, entry.end_line)}
    while edits and target.within:  # A heading with nothing left under it would become an entry.
        origins = kept_numbers(lines, edits)
        bare = (origins[new.start_line - 1] for new in parse(edited(lines, edits)) if note.is_in_range(new))
        if not (headings := [n for n in bare if n not in before and note.takes_line(n)]):
            break
        edits |= dict.fromkeys(headings)
    result.lines, origins = edited(lines, edits), kept_numbers(lines, edits)
    result.changed.update(number + 1 for number in edits)
    for new in parse(result.lines) if edits else ():
        if (old := before.get(origins[new.start_line - 1])) and old.start_line not in note.dropped:
            is_marked = read_annotations("\n".join(lines[old.start_line - 1 : old.end_line])).id is not None
            # An id may come from an entry's words and heading. Under a new one, a retired entry would come back.
            # An annotation would take a line from the owner, and the owner's files hold no retired lines.
            if old.id != new.id and (is_marked or ((old.id in known or new.id in known) and not is_owners(path))):
                line = other_annotations(result.lines[new.start_line - 1])
                result.lines[new.start_line - 1] = f"{line} {annotation(old.id, old.type, old.source)}"
            if old.body != new.body:
                result.rehashed[old.id, fingerprint(old.body)] = fingerprint(new.body)
            result.cuts.discard(target.key(path, new.id))  # Another clone would take the line that has the id now.
    result.cuts -= note.spared
    return result


class _Note:
    def __init__(self, path: str, lines: list[str], target: Target) -> None:
        self._path, self._lines, self._target = path, lines, target
        self._code = {number for start, stop in fenced_ranges(lines) for number in range(start, stop)}
        self._settled: set[int] = set()
        self.result = Scrubbed(target.chosen)
        self.spans: list[range] = []  # the lines that go
        self.edits: Edits = {}
        self.dropped: set[int] = set()  # the first lines of the entries that go whole
        self.spared: set[str] = set()  # the keys of the clauses that were offered and stay

    def scrub(self, entry: Entry) -> None:
        target, whole = self._target, span_of(entry, self._lines)
        lines = [_own_words(self._lines[number]) for number in whole]
        text = "\n".join(lines)
        text = text if self._code.intersection(whole) else _WRAP.sub(" ", text)
        is_named = target.names(self._path, entry, self._lines[whole.start : whole.stop])
        is_whole = is_named or self.is_in_range(entry)
        doomed = [] if is_whole else target.doomed(f"{self._path} {entry.context}", text)
        if (is_whole or doomed) and target.is_newer(self._path, entry):
            self._settled.update(whole)
            return
        if not is_whole:
            self._cut(entry, whole, lines, text, doomed or target.alike(text), is_alike=not doomed)
            return
        self._settled.update(whole)
        if self.result.takes(Reference(entry.id, self._path, entry.start_line, entry.masked())):
            self._drop(entry, whole)

    def is_in_range(self, entry: Entry) -> bool:
        within = self._target.within
        projects = within["project"].split() if within.keys() == {"project"} else ()
        is_snapshot = any(self._path.endswith(f"-{key}.md") for key in projects)
        return is_snapshot or self._target.covers(None, entry.project, entry.day)

    def takes_line(self, number: int) -> bool:
        return self.result.takes(Reference(None, self._path, number + 1, self._lines[number]))

    def blot_the_rest(self) -> None:
        for number, line in enumerate(self._lines if self._target.phrases else ()):
            if (cut := self.edits.get(number)) is not None:
                self.edits[number] = self._target.blotted(cut)
            elif number not in self._settled and (left := self._target.blotted(line)) != line:
                heading = Entry("", number + 1, number + 1, line, "", "", line, None, "fact", "owner", 0)
                if not self._target.is_newer(self._path, heading) and self.takes_line(number):
                    self.edits[number] = left

    def _drop(self, entry: Entry, whole: range) -> None:
        self.spans.append(whole)
        self.dropped.add(entry.start_line)
        self.result.gone.add(entry.id)
        self.result.cuts.add(self._target.key(self._path, entry.id))

    def _cut(self, entry: Entry, whole: range, lines: list[str], text: str, doomed: list[Span], is_alike: bool) -> None:
        starts = [0, *accumulate(len(line) + 1 for line in lines)]
        is_row = "|" in entry.heading.rpartition(" > ")[2] and "|" in text and len(lines) == 1
        cuts: dict[int, list[Span]] = {}
        taken: set[str] = set()
        for first, group in groupby(doomed, lambda span: bisect_right(starts, span[0]) - 1):
            if FENCE.match(lines[first]):
                continue
            spans = list(group)
            keys = {self._target.key(f"{self._path} {entry.context}", text[start:stop]) for start, stop in spans}
            if is_row or whole[first] in self._code:
                spans = [(starts[first], starts[first + 1] - 1)]
            touched = range(first, bisect_right(starts, spans[-1][1] - 1))
            self._settled.update(whole[n] for n in touched)
            place = Reference(entry.id, self._path, whole[first] + 1, " ".join(text[a:b] for a, b in spans))
            if not self.result.takes(place, is_alike):
                self.spared |= keys
                continue
            taken |= keys
            for n in touched:
                own = ((max(a, starts[n]) - starts[n], min(b, starts[n + 1] - 1) - starts[n]) for a, b in spans)
                cuts.setdefault(n, []).extend((a + _indent(lines[n][a:b]), b) for a, b in own if a < b)
        emptied = {n for n, spans in cuts.items() if not any(clauses(blotted(lines[n], spans)))}
        staying = [
            n for n, line in enumerate(lines) if n not in emptied and any(clauses(line)) and not FENCE.match(line)
        ]
        if cuts and not staying:
            self._settled.update(whole)
            self._drop(entry, whole)
            return
        self.result.cuts |= taken
        for n, spans in cuts.items():
            below = next((lines[later] for later in staying if later > n), None)
            if n not in emptied:
                rest = self._lines[whole[n]][len(lines[n]) :]
                self.edits[whole[n]] = blotted(lines[n], self._after_label(lines[n], spans)) + rest
            elif below is not None and whole[n] not in self._code and _is_subject(lines[n], below, n == 0):
                self.edits |= placeholder(self._lines, whole[n : n + 1])
            else:
                self.spans.append(whole[n : n + 1])

    def _after_label(self, line: str, spans: list[Span]) -> Iterator[Span]:
        """A date or a label at the start of a line is about the rest of the line too."""
        first = next(clauses(line))[0]
        for start, stop in spans:
            label = _LABEL.match(line, start, stop) if start == first else None
            is_kept = label and not self._target.spans(label[0]) and (self._target.phrases or leading_date(label[0]))
            yield label.end() if label and is_kept else start, stop


def _own_words(line: str) -> str:
    """Less the annotations at its end."""
    return bare if line.startswith(bare := without_annotations(line)) else line


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_subject(line: str, below: str, is_first: bool) -> bool:
    if ITEM.match(line):
        return is_first or _indent(below.expandtabs(4)) > _indent(line.expandtabs(4))
    return is_introduction(line.strip())
