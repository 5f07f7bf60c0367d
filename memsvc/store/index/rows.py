"""How entries, texts and vectors become rows and come back, the same in every back end."""

import hashlib
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any

import numpy as np

from memsvc.api.results import SOURCES, TYPES
from memsvc.models.embedder import Vectors
from memsvc.store.index.protocol import COLUMNS, FileRecord, Ints
from memsvc.store.workspace.entries import Entry
from memsvc.store.workspace.journal_entries import WORKED
from memsvc.store.workspace.vaults import tag_terms
from memsvc.text.terms import index_terms

# Timeless entries are beliefs, which are embedded before any dated one.
MOST_URGENT = date.max.toordinal()
HEADING_MARK = "#"  # No term of a body starts with it.
_SAME_MODEL_COSINE = 0.99
# Vectors are summed as integers, so that their mean does not depend on the order of edits.
_SUM_SCALE = 2**24


def text_hash(context: str, body: str) -> bytes:
    return hashlib.blake2b(f"{context}\0{body}".encode(), digest_size=16).digest()


def terms_of(context: str, body: str) -> tuple[list[str], int]:
    """The terms of a text, its tags and those of its headings marked, and the length of its body."""
    terms, length = index_terms(body)
    terms += tag_terms(context, body)
    return [*terms, *(HEADING_MARK + term for term in dict.fromkeys(index_terms(context)[0]))], length


def urgency_of(entry: Entry) -> int | None:
    """None for a text that is not embedded."""
    if entry.context == WORKED:
        return None
    return entry.day.toordinal() if entry.day else MOST_URGENT


def entry_row(entry: Entry, text_id: int) -> tuple[Any, ...]:
    return (
        *(entry.start_line, entry.end_line, entry.id, text_id, entry.section),
        *(entry.day.toordinal() if entry.day else 0, TYPES.index(entry.type), SOURCES.index(entry.source)),
        *(entry.importance, entry.heading, entry.snippet, entry.gap, entry.project or "", entry.session or ""),
    )


def entry_of(*row: Any) -> Entry:
    identity, start, end, snippet, heading, context, body, day, kind, source, section, importance, gap, *names = row
    when, placed = date.fromordinal(day) if day else None, (identity, start, end, snippet, heading, context, body)
    return Entry(*placed, when, TYPES[kind], SOURCES[source], section, importance, gap, *(one or None for one in names))


def file_row(record: FileRecord) -> tuple[Any, ...]:
    return record.path, record.stamp, record.digest, record.problem, "\n".join(record.warnings)


def files_by_path(rows: Iterable[Sequence[Any]]) -> dict[str, FileRecord]:
    return {row[0]: FileRecord(row[0], row[1], row[2], row[3], tuple(row[4].splitlines())) for row in rows}


def traits_blob(traits: Ints | None, texts: Sequence[tuple[int, int]]) -> bytes:
    """With the id and length of each entry's text, which only the back end knows."""
    filled = np.array(traits, np.int32)
    filled[:, [COLUMNS.index("text_id"), COLUMNS.index("length")]] = np.reshape(texts, (-1, 2))
    return filled.tobytes()


def as_matrix(blobs: Sequence[Any]) -> Vectors:
    return np.frombuffer(b"".join(blobs), np.float32).reshape(len(blobs), -1 if blobs else 0)


def is_same_probe(stored: bytes | None, probe: Vectors) -> bool:
    known = np.frombuffer(stored or b"", np.float32)
    return known.shape == probe.shape and bool(np.array_equal(known, probe) or known @ probe >= _SAME_MODEL_COSINE)


def tallied(stored: bytes | None, rows: Vectors, sign: int) -> bytes:
    """The stored sum of vectors, with these added or taken away."""
    total = sign * np.rint(rows * _SUM_SCALE).astype(np.int64).sum(axis=0)
    if stored:
        total += np.frombuffer(stored, np.int64)
    return bytes(total.tobytes())


def mean_of(stored: bytes | None, count: int) -> Vectors:
    return (np.frombuffer(stored or b"", np.int64) / _SUM_SCALE / max(count, 1)).astype(np.float32)
