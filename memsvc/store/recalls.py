"""Which entries searches found, on which day, and for which question. It holds no text."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date

from memsvc.api.results import Hit
from memsvc.errors import StorageError
from memsvc.store.workspace.entries import fingerprint, plain_id
from memsvc.store.workspace.records import new_id
from memsvc.store.workspace.state import LocalState
from memsvc.text.terms import content_terms, query_terms

_log = logging.getLogger("memsvc")

# An agent reads the first few hits. Those far below the best only fill the list.
_COUNTED_HITS = 3
_COUNTED_SHARE = 0.4
_LEAST_SCORE = 0.15


@dataclass
class Tally:
    times: int = 0
    days: set[str] = field(default_factory=set)
    questions: set[str] = field(default_factory=set)

    @classmethod
    def of_all(cls, tallies: Iterable["Tally"]) -> "Tally":
        total = cls()
        for tally in tallies:
            total = cls(total.times + tally.times, total.days | tally.days, total.questions | tally.questions)
        return total


def _answer(query: str, hit: Hit) -> str:
    """The entry that a passage was found for. Where only its heading fits the query, that is its first."""
    asked, titled = content_terms(query), content_terms(hit.heading)
    shared = {entry.id: len((asked - titled) & content_terms(entry.text)) for entry in hit.entries}
    if shared.get(hit.id, 1):
        return plain_id(hit.id)
    best = max(shared, key=shared.__getitem__)
    return plain_id(best if shared[best] or asked & titled else hit.id)


class Recalls:
    def __init__(self, state: LocalState) -> None:
        self._table = state["recalls"]

    def count(self, query: str, hits: Sequence[Hit], today: date) -> None:
        least = max(_LEAST_SCORE, _COUNTED_SHARE * hits[0].score) if hits else 0
        question = fingerprint(*sorted(query_terms(query)))
        found = [_answer(query, hit) for hit in hits[:_COUNTED_HITS] if hit.score >= least]
        try:
            self._table.add({new_id(): {"entry": entry, "day": str(today), "asked": question} for entry in found})
        except StorageError as error:
            _log.warning("a recall was not counted: %s", error)

    def tallies(self) -> dict[str, Tally]:
        tallies: dict[str, Tally] = defaultdict(Tally)
        for record in self._table.all().values():
            tally = tallies[str(record.get("entry"))]
            tally.times += 1
            tally.days.add(str(record.get("day")))
            tally.questions.add(str(record.get("asked")))
        return dict(tallies)

    def of(self, entry_id: str) -> int:
        return self.tallies().get(entry_id, Tally()).times
