"""What the owner's page shows."""

from dataclasses import dataclass

from memsvc.results.reading import Hit


@dataclass(frozen=True)
class Beliefs:
    text: str
    size: int
    budget: int
    merged: str | None = None  # after a conflict: the edit and the file together. Nothing was saved


@dataclass(frozen=True)
class Calendar:
    today: str
    days: dict[str, int]  # the number of entries


@dataclass(frozen=True)
class Day:
    entries: list[Hit]
    total: int
