"""What the owner should look at: conflicts, duplicates, secrets, and a MEMORY.md too large for its host."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate

import numpy as np

from memsvc.api.results import TYPES, Checked, Concern
from memsvc.core.notes.gate import is_belief
from memsvc.core.notes.remember import reference
from memsvc.core.notes.sameness import says_the_same, seems_to_contradict
from memsvc.core.search.repeats import comparable_text, have_one_subject, statements_of
from memsvc.errors import StorageError
from memsvc.store.index.reader import Located
from memsvc.store.store import Store
from memsvc.store.workspace.layout import MEMORY
from memsvc.store.workspace.merges import CONFLICT, markers_in
from memsvc.store.workspace.provenance import is_label
from memsvc.text.encoding import split_lines
from memsvc.text.secrets import find_secrets, mask_secrets
from memsvc.text.terms import content_terms

# What each host puts into the prompt: a name, the file, the unit and the most of them.
_HOST_CAPS = (
    ("OpenClaw", MEMORY, "characters", 20_000),
    ("OpenClaw", "USER.md", "characters", 4_000),
    ("Claude Code", MEMORY, "bytes", 25_000),
    ("Claude Code", MEMORY, "lines", 200),
)
_COMPARED_BY_TERM = 40


def check(store: Store) -> Checked:
    store.sync()
    records = store.ledger.history().records
    dismissed = {frozenset(record.get("pair", ())) for record in records if record["kind"] == "dismissed"}
    pairs = [one for one in _pairs(store) if frozenset((one.id, one.other and one.other.id)) not in dismissed]
    concerns = [*pairs, *_in_files(store)]
    concerns += [Concern("merge", path, line, "", CONFLICT, None) for path, line in markers_in(store.layout)]
    return Checked(sorted(concerns, key=lambda concern: (concern.path, concern.line)))


def _pairs(store: Store) -> Iterator[Concern]:
    with store.reader.reading() as now:
        table = now.table
        of_beliefs = np.array([is_belief(path) for path in table.paths], bool)[table.file]
        chosen = now.located(np.flatnonzero(of_beliefs | (table.type == TYPES.index("decision"))).tolist())
    # Only entries that share a word can be related, so the work grows with their number and not its square.
    holders: dict[str, list[int]] = defaultdict(list)
    for number, found in enumerate(chosen):
        if found.is_retired or found.entry.is_code:
            continue
        terms = content_terms(found.entry.body)
        # Ten copies of a line are nine things to mend, and not forty-five.
        concerns: dict[tuple[str, str], Concern] = {}
        for earlier in sorted({other for term in terms for other in holders[term][-_COMPARED_BY_TERM:]}):
            if concern := _between(found, chosen[earlier]):
                about = "" if concern.kind == "duplicate" else comparable_text(chosen[earlier].entry)
                concerns.setdefault((concern.kind, about), concern)
        yield from concerns.values()
        for term in terms:
            holders[term].append(number)


def _between(first: Located, second: Located) -> Concern | None:
    if not (have_one_subject(first.entry, second.entry) or _share_a_subject(first, second)):
        return None
    where = f"{second.path}, line {second.entry.start_line}"
    place = (first.path, first.entry.start_line, mask_secrets(first.entry.snippet))
    other = replace(reference(second), text=mask_secrets(second.entry.snippet))
    if comparable_text(first.entry) == comparable_text(second.entry) or says_the_same(
        first.entry.body, second.entry.body
    ):
        # A belief is meant to repeat the log that it was promoted from.
        is_copy = is_belief(first.path) != is_belief(second.path)
        return None if is_copy else Concern("duplicate", *place, f"says the same as {where}", other, first.entry.id)
    if any(seems_to_contradict(one, two) for one in statements_of(first.entry) for two in statements_of(second.entry)):
        return Concern("conflict", *place, f"seems to contradict {where}", other, first.entry.id)
    return None


def _share_a_subject(first: Located, second: Located) -> bool:
    """Sister headings in one file, such as Ines and Otto, name two subjects. Headings of two files prove nothing."""
    return first.path != second.path or any(is_label(found.entry.context) for found in (first, second))


def _in_files(store: Store) -> Iterator[Concern]:
    for path in store.layout.scan().stamps:
        try:
            text = store.layout.read(path).text
        except (FileNotFoundError, StorageError):  # `status` names it.
            continue
        lines = split_lines(text)
        text, line, position = "\n".join(lines), 1, 0
        for secret in find_secrets(text):
            line, position = line + text.count("\n", position, secret.start), secret.start
            advice = f"holds something shaped like a secret ({secret.kind}); remove it and change the secret"
            yield Concern("secret", path, line, "", advice, None)
        yield from _too_large(store, path, lines)


def _too_large(store: Store, path: str, lines: list[str]) -> Iterator[Concern]:
    for host, capped, unit, most in (
        *_HOST_CAPS,
        ("memory_budget", MEMORY, "characters", store.settings.memory_budget),
    ):
        if path == capped:
            sizes = (1 if unit == "lines" else len(line.encode() if unit == "bytes" else line) + 1 for line in lines)
            if line := next((number for number, size in enumerate(accumulate(sizes), start=1) if size > most), None):
                advice = f"is past the {most:,} {unit} that {host} allows from this line on; move details to memory/"
                yield Concern("size", path, line, "", advice, None)
