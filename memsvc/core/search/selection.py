"""From a ranking to the hits of a reply: passages that do not overlap, with repeats collapsed, within the budget."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from memsvc.api.results import SOURCES, Hit
from memsvc.core.search.candidates import Candidates, Evidence, entries_within
from memsvc.core.search.corrections import Remark, remark_on_origin, remark_on_repeat
from memsvc.core.search.hits import Passage, cut_to_fit, hit_of, with_short_turns
from memsvc.core.search.query import SearchOptions
from memsvc.core.search.ranking import Ranking
from memsvc.core.search.repeats import comparable_text, have_one_subject, says_little_besides
from memsvc.store.index.catalog import Positions
from memsvc.store.index.passages import PASSAGE_TOKENS
from memsvc.store.index.protocol import Floats
from memsvc.store.index.reader import Reading
from memsvc.store.workspace.entries import Entry
from memsvc.store.workspace.layout import is_journal
from memsvc.store.workspace.provenance import is_owners
from memsvc.text.budget import count_tokens

ROUTINE = math.log(3.5)  # Lines that differ only in their numbers are routine from the fourth section on.
_TURN_SHARE = 0.4  # A turn comes with the one beside it if its chance is this share of that one's.
_LEAST_TOKENS = 40  # Less of a hit would say too little to be worth its citation.

_OPENING_TOKENS = 30  # Where the notes do not all fit, each passage gets at least this much of its start.
_OF_OTHER_DAYS = 0.5  # the score of an entry that only speaks of the day


@dataclass(frozen=True)
class Choice:
    """The entries of one hit, before their text is read."""

    positions: Sequence[int]
    best: int
    score: float
    piece: int = 0  # of the best entry: the one nearest to the query in meaning
    parts: dict[str, float] | None = None
    most_tokens: int | None = None


def ranked_choices(ranking: Ranking, order: list[int], scores: Floats, options: SearchOptions) -> Iterator[Choice]:
    """`order` holds the best candidate of each hit."""
    candidates = ranking.candidates
    positions, stops = candidates.positions, np.append(candidates.starts[1:], len(candidates.positions))
    taken: set[int] = set()
    for index, score in zip(order, scores.tolist(), strict=True):
        if index in taken:
            continue
        first, stop = index, index + 1
        if options.passages:
            first, stop = int(candidates.starts[candidates.group[index]]), int(stops[candidates.group[index]])
            if candidates.evidence.table.is_turn(positions[index]):
                first, stop = _with_turns_around(ranking, index, taken)
        rows = list(range(first, stop))
        if options.passages:
            rows = _with_partners(candidates, rows, index, taken)
        taken.update(rows)
        parts = {name: round(float(part[index]), 4) + 0.0 for name, part in ranking.parts.items() if options.explain}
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


def select(now: Reading, evidence: Evidence, choices: Iterator[Choice], options: SearchOptions) -> list[Hit]:
    """The order never depends on the limit or the budget, so asking for fewer hits gives a prefix."""
    reply = _Reply(now, evidence, options.passages)
    room = math.inf if options.max_tokens is None else options.max_tokens
    for choice in choices:
        if reply.has_lines_like(choice):
            continue
        found = now.located(choice.positions)
        passage = Passage(found[0].path, [one.entry for one in found], choice.positions.index(choice.best))
        if reply.counts_as_repeat(choice, passage):
            continue
        if len(reply.hits) == options.limit:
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
        remarks: dict[str, Remark] = {}
        for position, entry in zip(choice.positions, passage.entries, strict=True):
            self._wordings.setdefault(comparable_text(entry), []).append((number, entry))
            if is_journal(passage.path):
                self._turns[entry.id] = number
            for turn in history.origins(entry.id)[:1]:
                self._notes[turn] = (number, entry)
            if not table.in_beliefs[position] and (remark := self._remark(entry)):
                remarks[entry.id] = remark
        origin = next(iter(history.origins(shown.entries[shown.best].id)), None)
        hit = hit_of(replace(shown, entries=self._now.with_own_ids(shown.path, shown.entries)), choice.score, remarks)
        self.hits.append(replace(hit, repeats=self._count(choice) - 1, origin=origin, explain=choice.parts))

    def _remark(self, entry: Entry) -> Remark | None:
        history = self._now.history
        if remark := remark_on_repeat(entry, [edit for _, edit in self._evidence.corrections], history):
            return remark
        # A line that stands again under a replaced one's id is another entry.
        if (record := history.successors.get(entry.id)) and record.get("entry") != entry.id:
            for _, found in self._now.with_ids([history.last_wording(entry.id)]):
                return remark_on_origin(record, found.path, found.entry)
        return None

    def _twin(self, path: str, entry: Entry) -> int | None:
        for number, other in self._wordings.get(comparable_text(entry), ()):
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
        slots = table.slot[choice.positions]
        return 1 if table.slot_entries[slots].min() == 1 else int(self._allowed_copies[slots].min())

    @cached_property
    def _allowed_copies(self) -> Positions:
        return np.bincount(self._now.table.slot[self._evidence.allowed])


def digest(evidence: Evidence, options: SearchOptions) -> Iterator[Choice]:
    """The newest day first, each in the order written. Routine lines and conversations come last."""
    table = evidence.table
    within, speaking = (found[evidence.allowed[found]] for found in entries_within(table, evidence.query.spans))
    runs = _runs(evidence, within, options.passages)
    runs.sort(key=lambda run: -table.day[run.start])
    is_chat = [bool(table.is_turn(run.start)) for run in runs]
    is_noise = [table.recurrences[run].min() > ROUTINE or not table.importance[run].any() for run in runs]
    notes = [run for run, chat, noise in zip(runs, is_chat, is_noise, strict=True) if not (chat or noise)]
    most = None
    if options.passages and options.max_tokens:
        notes = _spread(evidence, notes, min(options.limit, max(options.max_tokens // _OPENING_TOKENS, 1)))
        most = _even_share([int(table.tokens[run].sum()) + len(run) for run in notes], options.max_tokens)
    yield from (Choice(run, run.start, 1, most_tokens=most) for run in notes)
    later = sorted(zip(is_chat, is_noise, range(len(runs)), strict=True))
    yield from (Choice(runs[number], runs[number].start, 1) for chat, noise, number in later if chat or noise)
    yield from (Choice(range(place, place + 1), place, _OF_OTHER_DAYS) for place in speaking.tolist())


def _runs(evidence: Evidence, positions: Positions, as_passages: bool) -> list[range]:
    table = evidence.table
    if not as_passages:
        return [range(position, position + 1) for position in positions.tolist()]
    is_start = (np.diff(positions, prepend=-2) != 1) | (np.diff(table.passage[positions], prepend=-1) != 0)
    return [range(run[0], run[-1] + 1) for run in np.split(positions, np.flatnonzero(is_start)) if len(run)]


def _spread(evidence: Evidence, runs: list[range], count: int) -> list[range]:
    """At most `count` of them, with every day's first before any day's second."""
    seen: Counter[int] = Counter()
    turns = []
    for run in runs:
        seen[day := int(evidence.table.day[run.start])] += 1
        turns.append(seen[day])
    return [runs[number] for number in sorted(sorted(range(len(runs)), key=turns.__getitem__)[:count])]


def _even_share(sizes: list[int], room: int) -> int | None:
    """The largest size that all can be cut to and fit together; None if they fit whole."""
    for done, size in enumerate(sorted(sizes)):
        if size * (len(sizes) - done) > room:
            return room // (len(sizes) - done)
        room -= size
    return None
