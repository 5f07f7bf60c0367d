"""From a ranking to the hits of a reply: passages that do not overlap, with repeats collapsed, within the budget."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from memsvc.index.passages import PASSAGE_TOKENS
from memsvc.index.protocol import Floats
from memsvc.results.reading import SOURCES, Hit
from memsvc.search.candidates import Candidates, Evidence
from memsvc.search.hits import Passage, cut_to_fit, hit_of, with_short_turns
from memsvc.search.ranking import Ranking
from memsvc.search.reader import Reading
from memsvc.search.repeats import have_one_subject, says_little_besides, wording
from memsvc.search.request import Request
from memsvc.text.budget import count_tokens
from memsvc.workspace.entries import Entry
from memsvc.workspace.layout import is_journal
from memsvc.workspace.provenance import is_owners

ROUTINE = math.log(3.5)  # Lines that differ only in their numbers are routine from the fourth section on.
_TURN_SHARE = 0.4  # A turn comes with the one beside it if its chance is this share of that one's.
_LEAST_TOKENS = 40  # Less of a hit would say too little to be worth its citation.


@dataclass(frozen=True)
class Choice:
    """The entries of one hit, before their text is read."""

    positions: Sequence[int]
    best: int
    score: float
    piece: int = 0  # of the best entry: the one nearest to the query in meaning
    parts: dict[str, float] | None = None
    most_tokens: int | None = None


def ranked_choices(ranking: Ranking, order: list[int], scores: Floats, request: Request) -> Iterator[Choice]:
    """`order` holds the best candidate of each hit."""
    candidates = ranking.candidates
    positions, stops = candidates.positions, np.append(candidates.starts[1:], len(candidates.positions))
    taken: set[int] = set()
    for index, score in zip(order, scores.tolist(), strict=True):
        if index in taken:
            continue
        first, stop = index, index + 1
        if request.passages:
            first, stop = int(candidates.starts[candidates.group[index]]), int(stops[candidates.group[index]])
            if candidates.evidence.table.is_turn(positions[index]):
                first, stop = _with_turns_around(ranking, index, taken)
        rows = list(range(first, stop))
        if request.passages:
            rows = _with_partners(candidates, rows, index, taken)
        taken.update(rows)
        parts = {name: round(float(part[index]), 4) + 0.0 for name, part in ranking.parts.items() if request.explain}
        piece = int(candidates.closeness.piece[index]) if candidates.closeness else 0
        yield Choice(positions[rows].tolist(), int(positions[index]), score, piece, parts or None)


def _with_partners(candidates: Candidates, rows: list[int], best: int, taken: set[int]) -> list[int]:
    """A request comes with its last reply, and that with its request."""
    table, positions = candidates.evidence.table, candidates.positions
    if not table.partner[positions[best]]:
        return rows
    partners = positions[rows] + table.partner[positions[rows]]
    return sorted({*rows, *np.flatnonzero(np.isin(positions, partners)).tolist()} - taken)


def _with_turns_around(ranking: Ranking, index: int, taken: set[int]) -> tuple[int, int]:
    table, positions, chances = ranking.candidates.evidence.table, ranking.candidates.positions, ranking.chances
    own = positions[index]
    tokens, ends = table.tokens[own], [index, index]
    for side, step in ((0, -1), (1, 1)):
        while 0 <= (other := ends[side] + step) < len(positions) and other not in taken:
            place = positions[other]
            is_same_talk = place - own == other - index and table.section[place] == table.section[own]
            is_as_trusted = len(set(table.source[[place, own]] >= SOURCES.index("tool"))) == 1
            matters = (
                table.is_turn(place) and not table.is_aside[place] and chances[other] >= _TURN_SHARE * chances[index]
            )
            if not (is_same_talk and is_as_trusted and matters) or tokens + table.tokens[place] > PASSAGE_TOKENS:
                break
            tokens, ends[side] = tokens + table.tokens[place], other
    return ends[0], ends[1] + 1


def select(now: Reading, evidence: Evidence, choices: Iterator[Choice], request: Request) -> list[Hit]:
    """The order never depends on the limit or the budget, so asking for fewer hits gives a prefix."""
    reply = _Reply(now, evidence, request.passages)
    room = math.inf if request.max_tokens is None else request.max_tokens
    for choice in choices:
        if reply.has_lines_like(choice):
            continue
        found = now.located(choice.positions)
        passage = Passage(found[0].path, [one.entry for one in found], choice.positions.index(choice.best))
        if reply.counts_as_repeat(choice, passage):
            continue
        if len(reply.hits) == request.limit:
            break
        shown = with_short_turns(passage.masked(), evidence.keywords, choice.piece).with_speakers()
        most = min(room, choice.most_tokens or room)
        if count_tokens(shown.snippet) > most:
            if reply.hits and room < min(_LEAST_TOKENS, choice.most_tokens or room + 1):
                break
            shown = cut_to_fit(shown, int(most), evidence.keywords, choice.piece)
        room -= count_tokens(shown.snippet)
        reply.add(choice, passage, shown)
    return reply.hits


class _Reply:
    """The hits so far, and what they have said."""

    def __init__(self, now: Reading, evidence: Evidence, collapses_routine: bool) -> None:
        self.hits: list[Hit] = []
        self._now = now
        self._evidence = evidence
        self._collapses_routine = collapses_routine
        self._copies = np.bincount(now.table.slot[evidence.allowed])
        self._slots: set[int] = set()
        self._patterns: set[int] = set()
        self._wordings: dict[str, list[tuple[int, Entry]]] = {}
        self._turns: dict[str, int] = {}
        self._notes: dict[str, tuple[int, Entry]] = {}  # by the turn that each was made from

    def has_lines_like(self, choice: Choice) -> bool:
        """Whether earlier hits have shown exact copies of it, or routine lines of its kind. They counted it."""
        table = self._now.table
        if self._is_routine(choice):
            return 2 * sum(table.pattern[place] in self._patterns for place in choice.positions) > len(choice.positions)
        return self._slots.issuperset(table.slot[choice.positions].tolist())

    def counts_as_repeat(self, choice: Choice, passage: Passage) -> bool:
        """Counts it with an earlier hit that says the same, if there is one."""
        twins = [self._twin(passage.path, entry) for entry in passage.entries]
        if (twin := twins[passage.best]) is None or None in twins:
            return False
        self.hits[twin] = replace(self.hits[twin], repeats=self.hits[twin].repeats + self._count(choice))
        self._slots.update(self._now.table.slot[choice.positions].tolist())
        return True

    def add(self, choice: Choice, passage: Passage, shown: Passage) -> None:
        number, table, history = len(self.hits), self._now.table, self._now.history
        self._slots.update(table.slot[choice.positions].tolist())
        self._patterns.update(table.pattern[choice.positions].tolist())
        replaced: dict[str, str] = {}
        for position, entry in zip(choice.positions, passage.entries, strict=True):
            self._wordings.setdefault(wording(entry), []).append((number, entry))
            if is_journal(passage.path):
                self._turns[entry.id] = number
            for turn in history.origins(entry.id)[:1]:
                self._notes[turn] = (number, entry)
            for _, correction in self._evidence.outdating(position, entry)[:1]:
                replaced[entry.id] = correction.entry
        hit = hit_of(shown, choice.score, replaced)
        origin = next(iter(history.origins(hit.id)), None)
        self.hits.append(replace(hit, repeats=self._count(choice) - 1, origin=origin, explain=choice.parts))

    def _twin(self, path: str, entry: Entry) -> int | None:
        for number, other in self._wordings.get(wording(entry), ()):
            if have_one_subject(entry, other):
                return number
        # A note and its turn are one hit, unless the turn comes second and says much more.
        if entry.id in self._notes and says_little_besides(entry, self._notes[entry.id][1]):
            return self._notes[entry.id][0]
        return None if is_owners(path) else self._turns.get(next(iter(self._now.history.origins(entry.id)), ""))

    def _is_routine(self, choice: Choice) -> bool:
        return self._collapses_routine and self._now.table.recurrences[choice.positions].min() > ROUTINE

    def _count(self, choice: Choice) -> int:
        table = self._now.table
        if self._is_routine(choice):
            return int(np.count_nonzero((table.pattern == table.pattern[choice.best]) & self._evidence.allowed))
        return int(self._copies[table.slot[choice.positions]].min())
