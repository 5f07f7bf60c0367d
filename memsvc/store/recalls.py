""".memsvc/recalls.tsv: which entries searches found, on which day, and for which question. It holds no text."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date

from memsvc.api.results import Hit
from memsvc.config import Settings
from memsvc.store.workspace.entries import fingerprint, plain_id
from memsvc.text.terms import content_terms, query_terms

_log = logging.getLogger("memsvc")

# An agent reads the first few hits. Those far below the best only fill the list.
_COUNTED_HITS = 3
_COUNTED_SHARE = 0.4
_LEAST_SCORE = 0.15
_MOST_BYTES = 4 * 1024 * 1024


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
    """Appends are single writes with no lock, since a search must not wait and a lost count does no harm."""

    def __init__(self, settings: Settings) -> None:
        self._file = settings.cache_dir / "recalls.tsv"

    def count(self, query: str, hits: Sequence[Hit], today: date) -> None:
        least = max(_LEAST_SCORE, _COUNTED_SHARE * hits[0].score) if hits else 0
        question = fingerprint(*sorted(query_terms(query)))
        lines = [f"{_answer(query, hit)}\t{today}\t{question}\n" for hit in hits[:_COUNTED_HITS] if hit.score >= least]
        if not lines:
            return
        try:
            with self._file.open("ab", buffering=0) as stream:
                stream.write("".join(lines).encode())
                if stream.tell() > _MOST_BYTES:
                    rows = self._rows()
                    self._keep(rows[len(rows) // 2 :])
        except OSError as error:
            _log.warning("a recall was not counted: %s", error)

    def tallies(self) -> dict[str, Tally]:
        tallies: dict[str, Tally] = defaultdict(Tally)
        for entry_id, day, question in self._rows():
            tally = tallies[entry_id]
            tally.times += 1
            tally.days.add(day)
            tally.questions.add(question)
        return dict(tallies)

    def of(self, entry_id: str) -> int:
        return sum(row[0] == entry_id for row in self._rows())

    def drop(self, ids: Collection[str]) -> None:
        if rows := self._rows():
            with suppress(OSError):
                self._keep([row for row in rows if row[0] not in ids])

    def _rows(self) -> list[list[str]]:
        try:
            lines = self._file.read_text("utf-8", "replace").split("\n")
        except OSError:
            return []
        return [row for line in lines if len(row := line.split("\t")) == 3]

    def _keep(self, rows: list[list[str]]) -> None:
        draft = self._file.with_suffix(".new")
        draft.write_text("".join("\t".join(row) + "\n" for row in rows), "utf-8")
        draft.replace(self._file)
