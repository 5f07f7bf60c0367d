"""What a storage back end provides. It stores and fetches; ranking happens above it, the same for every back end.

A *text* is the searchable content of an entry. Entries that say the same share one, with its terms and vectors.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from memsvc.errors import StorageError
from memsvc.models.embedder import Vectors
from memsvc.store.workspace.entries import Entry

Ints = NDArray[np.int32]
Floats = NDArray[np.float32]

TERM_BITS = tuple(f"term_bits_{number}" for number in range(8))
# The numbers that ranking needs of every entry; catalog.Table explains them.
COLUMNS = (
    *("start_line", "text_id", "length", "tokens", "section", "day", "type", "source", "importance"),
    *("mention_first", "mention_last", "echo", "asks", "corrects", "speaker_first", "speaker_last"),
    *("opens_passage", "pattern", "has_figure", "has_steps", "role", "session", "line", "content", "project"),
    *TERM_BITS,
)


class IndexDamagedError(StorageError):
    """The index is corrupt. `Index.discard` and a sync mend it."""


class IndexUnwritableError(StorageError):
    """The index's folder is read-only, or its disk is full."""


@dataclass(frozen=True)
class FileRecord:
    path: str
    stamp: str
    digest: str
    problem: str | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class FileUpdate:
    record: FileRecord
    entries: Sequence[Entry] | None = None  # None keeps the stored ones
    traits: Ints | None = None  # a row of COLUMNS for each entry


@dataclass(frozen=True)
class Text:
    id: int
    context: str
    body: str


@dataclass(frozen=True)
class Counts:
    files: int
    entries: int
    pending: int


@dataclass(frozen=True)
class Version:
    instance: str  # new for each rebuilt index
    files: int  # these two grow with every change
    vectors: int
    vector_set: str  # new whenever all vectors are dropped
    model: str


class IndexView(Protocol):
    """One consistent state of the index."""

    def version(self) -> Version: ...

    def file_versions(self) -> dict[str, int]:
        """For each path, the `Version.files` at which its entries were written."""

    def columns(self, path: str) -> Ints:
        """A row of COLUMNS for each entry of a file, in order."""

    def entries(self, places: Sequence[tuple[str, int]]) -> list[Entry]:
        """The entries that start at these paths and lines."""

    def places_of(self, ids: Sequence[str]) -> list[tuple[str, int]]:
        """The path and first line of every entry that has one of these ids."""

    def texts_after(self, text_id: int, limit: int) -> list[Text]: ...

    def postings(self, term: str) -> tuple[Ints, Ints]:
        """The ids of the texts that hold a term, and how often each does."""

    def terms_starting(self, prefix: str) -> list[str]:
        """The distinct terms that start so, in order."""

    def mean_vector(self) -> tuple[Vectors, int]:
        """The mean of the stored vectors, and their number."""

    def cosines(self, first: Vectors, second: Vectors) -> tuple[Ints, Floats, Floats]:
        """The text id of every stored vector, and its cosine with each of these two, from one pass."""

    def vectors_of(self, text_ids: Ints) -> tuple[Ints, Vectors]:
        """Every vector of these texts, with its text id."""

    def vectors_since(self, version: int) -> Iterator[tuple[Ints, Vectors]]:
        """Batches of the vectors stored after a `Version.vectors`, with their text ids."""


class Index(Protocol):
    """Each write is one transaction. Several threads and processes may use one index."""

    @property
    def backend(self) -> str: ...

    def leads(self) -> bool:
        """Whether this server is the one that scans and fills in vectors. It becomes that one if there is none."""

    def write_lock(self) -> AbstractContextManager[object]:
        """Keeps other machines from writing the workspace's files, where a file lock may not reach them."""

    def syncing(self) -> AbstractContextManager[object]:
        """Held from reading files to applying them, so that one server's older reading cannot undo another's."""

    def reading(self) -> AbstractContextManager[IndexView]:
        """One snapshot. It keeps this process's other threads from `reading`."""

    def files(self, paths: Sequence[str] | None = None) -> dict[str, FileRecord]: ...

    def counts(self) -> Counts: ...

    def model(self) -> str: ...

    def apply(self, updates: Sequence[FileUpdate], removed: Sequence[str]) -> None: ...

    def rules(self) -> str | None:
        """What the files were parsed under; None for a new index."""

    def use_rules(self, rules: str) -> None:
        """Have every file parsed again, under these rules."""

    def use_model(self, name: str, probe: Vectors) -> None:
        """Drop all vectors unless they come from a model with this name and this vector for a fixed sentence."""

    def pending(self, limit: int) -> list[Text]:
        """Texts without vectors, newest first."""

    def store_vectors(self, model: str, vectors: Mapping[Text, Vectors]) -> None: ...

    def start_over(self) -> None:
        """Have every file parsed and embedded again, while keyword search goes on answering."""

    def tidy(self, spare_seconds: float) -> None:
        """Drop the vectors of texts that went away more than `spare_seconds` ago, and give back the space."""

    def purge(self) -> None:
        """Leave no trace of the texts that have gone, as far as the back end controls its disk."""

    def discard(self) -> None: ...

    def close(self) -> None: ...
