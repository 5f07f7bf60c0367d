"""What the owner should look at: conflicts, duplicates, secrets, and a MEMORY.md too large for its host."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from memsvc.api.results import Checked, Concern
from memsvc.core.jobs.queue import Queue
from memsvc.core.notes.model_verdicts import ConflictsJob
from memsvc.core.notes.pairs import Kind, Pair, certain_pairs, checked_entries
from memsvc.core.notes.remember import reference
from memsvc.errors import ForbiddenError, StorageError
from memsvc.store.store import Store
from memsvc.store.workspace.conflicts import unfinished_merges
from memsvc.store.workspace.entries import fingerprint
from memsvc.store.workspace.layout import BELIEF_FILES, MEMORY, is_journal, is_settled, stamp_of
from memsvc.text.encoding import split_lines
from memsvc.text.secrets import find_secrets

# What each host puts into the prompt: a name, the file, the unit and the most of them.
_HOST_CAPS = (
    ("OpenClaw", MEMORY, "characters", 20_000),
    ("OpenClaw", "USER.md", "characters", 4_000),
    ("Claude Code", MEMORY, "bytes", 25_000),
    ("Claude Code", MEMORY, "lines", 200),
)
# The fields that open a record are half of a journal. With exactly these values they can hold no secret.
_RECORD_HEAD = re.compile(
    r'\{"v": ?1, ?(?:"(?:id|time|kind|agent|session|role|source|message|turns)": ?'
    r'(?:null|"(?:t?[\da-fT:+-]++|turn|tool_call|tool_result|flushed|user|assistant|agent|tool)"'
    r'|\[(?:"t[\da-f]++",? ?)++\]), ?)++'
)


def check(store: Store, conflicts: ConflictsJob, queue: Queue) -> Checked:
    """With the verdicts that the language model has given so far. It waits for no more."""
    store.sync()
    records = store.ledger.history().records
    dismissed = {frozenset(record.get("pair", ())) for record in records if record["kind"] == "dismissed"}
    certain, degraded = certain_pairs(store, checked_entries(store)), []
    concerns = [_concern(kind, pair, "") for kind, pair in certain if pair.ids not in dismissed]
    by = ", in the language model's judgement"
    concerns += [_concern(kind, pair, by) for kind, pair in conflicts.judged() if pair.ids not in dismissed]
    if queue.has_model(conflicts.name) and (count := conflicts.count()):
        degraded.append(f"pairs of similar notes that the language model has not compared yet: {count:,}")
    concerns += [*_secrets(store), *(one for path in BELIEF_FILES for one in _too_large(store, path))]
    concerns += [Concern("merge", path, line, "", why, None) for path, line, why in unfinished_merges(store.layout)]
    return Checked(sorted(concerns, key=lambda concern: (concern.path, concern.line)), degraded)


def _concern(kind: Kind, pair: Pair, by: str) -> Concern:
    later, earlier = pair.later.entry, pair.earlier.entry
    verb = "says the same as" if kind == "duplicate" else "seems to contradict"
    detail = f"{verb} {pair.earlier.path}, line {earlier.start_line}{by}"
    return Concern(kind, pair.later.path, later.start_line, later.masked(), detail, reference(pair.earlier), later.id)


def _secrets(store: Store) -> Iterator[Concern]:
    """The scan is slow and the journal is large, so a file is read again only when it or the scanner has changed."""
    known, scans, now = store.state["secret-scans"].all(), {}, time.time_ns()
    scanner = stamp_of(Path(find_secrets.__code__.co_filename).stat())
    for path, stamp in store.layout.scan().stamps.items():
        key = fingerprint(path.encode().hex(), stamp, scanner)
        if (found := known.get(key, {}).get("found")) is None:
            try:
                found = list(_secrets_in(path, store.layout.read(path).text))
            except (FileNotFoundError, StorageError):  # `status` names it.
                continue
        if is_settled(stamp, now):
            scans[key] = {"found": found}
        for line, kind in found:
            advice = f"holds something shaped like a secret ({kind}); remove it and change the secret"
            yield Concern("secret", path, line, "", advice, None)
    if scans.keys() != known.keys():
        with suppress(StorageError):  # A read-only workspace only does the work again.
            store.state["secret-scans"].replace(scans)


def _secrets_in(path: str, text: str) -> Iterator[tuple[int, str]]:
    lines = split_lines(text)
    if is_journal(path):
        lines = ["{" + line[head.end() :] if (head := _RECORD_HEAD.match(line)) else line for line in lines]
    text, line, position = "\n".join(lines), 1, 0
    for secret in find_secrets(text):
        line, position = line + text.count("\n", position, secret.start), secret.start
        yield line, secret.kind


def _too_large(store: Store, path: str) -> Iterator[Concern]:
    lines: list[str] = []
    with suppress(FileNotFoundError, ForbiddenError, StorageError):
        lines = split_lines(store.layout.read(store.layout.checked(path)).text)
    for host, capped, unit, most in (
        *_HOST_CAPS,
        ("memory_budget", MEMORY, "characters", store.settings.memory_budget),
    ):
        if path == capped:
            sizes = (1 if unit == "lines" else len(line.encode() if unit == "bytes" else line) + 1 for line in lines)
            if line := next((number for number, size in enumerate(accumulate(sizes), start=1) if size > most), None):
                advice = f"is past the {most:,} {unit} that {host} allows from this line on; move details to memory/"
                yield Concern("size", path, line, "", advice, None)
