"""Taking a fact out of the lines of a Markdown file. These are pure functions."""

from collections.abc import Container, Iterator

from memsvc.api.results import Reference
from memsvc.core.notes.forgetting.target import Chosen, Scrubbed, Target, gist_of
from memsvc.store.workspace.annotations import INFERRED, other_annotations, read_annotations, without_annotations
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


def scrub_note(
    path: str, lines: list[str], parse: Parse, target: Target, is_chosen: Chosen, known: Container[str]
) -> Scrubbed:
    """Entries go, or single items of a nested list. In headings, comments and front matter only the words do.

    `known` holds the ids that the ledger speaks of.
    """
    entries, result = parse(lines), Scrubbed([])
    spans: list[range] = []
    edits: Edits = {}
    settled: set[int] = set()
    for entry in entries:
        whole = span_of(entry, lines)
        for span, is_parent in _doomed_parts(path, entry, lines, target):
            settled.update(span)
            shown = entry.snippet.split("\n")[span.start - entry.start_line + 1 :][: len(span)]
            place = Reference(entry.id, path, span.start + 1, "\n".join(shown).strip())
            if span == whole:
                place = Reference(entry.id, path, entry.start_line, entry.snippet)
            if is_chosen(place):
                result.removed.append(place)
                result.changed.update(number + 1 for number in span)
                result.gone.update([entry.id] if span == whole else [])
                edits |= placeholder(lines, span) if is_parent else {}
                spans += [] if is_parent else [span]
    for number, line in enumerate(lines if target.text else ()):
        place = Reference(None, path, number + 1, line)
        if number not in settled and (blotted := target.asked.blotted(line)) != line and is_chosen(place):
            edits[number] = blotted
            result.removed.append(place)
            result.changed.add(number + 1)
    edits = removal(lines, spans, parse, edits)
    result.lines = edited(lines, edits)
    if edits:
        before = {n: entry for entry in entries for n in range(entry.start_line - 1, entry.end_line)}
        origins = kept_numbers(lines, edits)
        for new in parse(result.lines):
            if (old := before.get(origins[new.start_line - 1])) and old.id not in result.gone:
                _keep_identity(path, old, new, result, old.id in known or new.id in known or new.id in result.gone)
    return result


def _keep_identity(path: str, old: Entry, new: Entry, result: Scrubbed, is_known: bool) -> None:
    """An id may come from an entry's words and heading. Under a new one, a retired entry would come back to life."""
    line = result.lines[new.start_line - 1]
    is_marked = read_annotations(line).id is not None
    # An annotation would take a line from the owner, and the owner's files hold no retired lines.
    if old.id != new.id and (is_marked or (is_known and not is_owners(path))):
        result.lines[new.start_line - 1] = f"{other_annotations(line)} {annotation(old.id, old.type, old.source)}"
    if old.body != new.body:
        result.rehashed[old.id, fingerprint(old.body)] = fingerprint(new.body)


def _doomed_parts(path: str, entry: Entry, lines: list[str], target: Target) -> list[tuple[range, bool]]:
    """The lines that go, each with whether it is the subject of items that stay."""

    def text_of(span: range) -> str:
        return "\n".join(without_annotations(lines[number]) for number in span)  # with its blobs

    whole = span_of(entry, lines)
    if path.startswith("state/"):  # A snapshot only repeats what was said elsewhere.
        is_guess = INFERRED in entry.snippet and any(one.gist & gist_of(entry.body) for one in target.statements)
        if is_guess or target.resembles(text_of(whole)) or (not target.text and target.words.are_in(entry.snippet)):
            return [(whole, False)]
    if not target.asked.are_in(text_of(whole)):
        return [(whole, False)] if entry.id in target.ids else []
    items = [] if entry.is_code and not ITEM.match(lines[whole.start]) else list(_items(lines, whole))
    if len(items) == 1 and len(whole) > 1 and not ITEM.match(text_of(whole)) and is_introduction(text_of(whole[-1:])):
        items = [(whole[:-1], 0), (whole[-1:], 0)]  # Its last line is the subject of what follows.
    doomed = [target.asked.are_in(text_of(span)) for span, _ in items]
    if all(doomed) or not any(doomed):
        return [(whole, False)]
    parts = []
    for number, (span, depth) in enumerate(items):
        end = next((later for later in range(number + 1, len(items)) if items[later][1] <= depth), len(items))
        parts += [(span, not all(doomed[number:end]))] if doomed[number] else []
    return parts


def _items(lines: list[str], whole: range) -> Iterator[tuple[range, int]]:
    """The own lines of each item in an entry, with its indentation."""
    start, is_code = whole.start, False
    for number in [*whole[1:], whole.stop]:
        if number == whole.stop or (not is_code and ITEM.match(lines[number])):
            first = lines[start].expandtabs(4)
            yield range(start, number), len(first) - len(first.lstrip())
            start = number
        elif FENCE.match(lines[number]):
            is_code = not is_code
