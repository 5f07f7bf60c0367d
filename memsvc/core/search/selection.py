"""From a ranking to the hits of a reply: passages that do not overlap, with repeats collapsed, within the budget."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from memsvc.api.results import SOURCES, Hit, Pointer
from memsvc.core.search.candidates import Evidence
from memsvc.core.search.corrections import Remark, remark_on_origin, remark_on_repeat, remark_on_status
from memsvc.core.search.hits import POINTER_TOKENS, Choice, Passage, cut_to_fit, cut_turns, hit_of, pointer_to, worth_of
from memsvc.core.search.likeness import have_one_subject, says_little_besides
from memsvc.core.search.query import SearchOptions
from memsvc.core.search.ranking import Ranking
from memsvc.store.index.catalog import Positions
from memsvc.store.index.passages import PASSAGE_TOKENS
from memsvc.store.index.protocol import Floats
from memsvc.store.index.reader import Reading
from memsvc.store.workspace.entries import Entry
from memsvc.store.workspace.journal_entries import speaker_of
from memsvc.store.workspace.layout import is_journal
from memsvc.store.workspace.provenance import is_owners
from memsvc.store.workspace.vaults import DEPRECATED
from memsvc.text.budget import count_tokens, excerpt
from memsvc.text.wording import wording

ROUTINE = math.log(3.5)  # Lines that differ only in their numbers are routine from the fourth section on.
_TURN_SHARE = 0.4  # A turn comes with the one beside it if its chance is this share of that one's.
_LEAST_TOKENS = 40  # Less of a hit would say too little to be worth its citation.
_EXCHANGE_TOKENS = 360
_EXCHANGE_SHARE = 0.6  # of the room that is left, so that the next one gets some
_FOLLOWING_TOKENS = 24
_GLIMPSED_CHARS = 2000  # A few words from a long turn are chosen among its first ones, which is much quicker.
LISTED = 10  # hits and pointers together
_FRONT_MATTER_ENTRIES = 100


def ranked_choices(ranking: Ranking, order: list[int], scores: Floats, options: SearchOptions) -> Iterator[Choice]:
    """`order` holds the best candidate of each hit."""
    candidates = ranking.candidates
    positions, stops = candidates.positions, np.append(candidates.starts[1:], len(candidates.positions))
    taken: set[int] = set()
    terms = dict(zip(candidates.evidence.postings, candidates.evidence.keywords.shares.tolist(), strict=True))
    for index, score in zip(order, scores.tolist(), strict=True):
        if index in taken:
            continue
        first, stop = index, index + 1
        if options.passages:
            first, stop = int(candidates.starts[candidates.group[index]]), int(stops[candidates.group[index]])
            if candidates.evidence.table.is_turn(positions[index]):
                first, stop = _with_turns_around(ranking, index, taken)
        rows = list(range(first, stop))
        taken.update(rows)
        parts = {name: round(float(part[index]), 4) + 0.0 for name, part in ranking.parts.items() if options.explain}
        piece = int(candidates.closeness.piece[index]) if candidates.closeness else 0
        coverage = float(candidates.coverage[index])
        yield Choice(positions[rows].tolist(), int(positions[index]), score, terms, coverage, piece, parts or None)


def _with_turns_around(ranking: Ranking, index: int, taken: set[int]) -> tuple[int, int]:
    table, positions, chances = ranking.candidates.evidence.table, ranking.candidates.positions, ranking.chances
    own = positions[index]
    tokens, ends = table.tokens[own], [index, index]
    for side, step in ((0, -1), (1, 1)):
        while 0 <= (other := ends[side] + step) < len(positions) and other not in taken:
            place = positions[other]
            is_same_talk = place - own == other - index and table.section[place] == table.section[own]
            is_as_trusted = len(set(table.source[[place, own]] >= SOURCES.index("tool"))) == 1
            matters = table.is_turn(place) and chances[other] >= _TURN_SHARE * chances[index]
            if not (is_same_talk and is_as_trusted and matters) or tokens + table.tokens[place] > PASSAGE_TOKENS:
                break
            tokens, ends[side] = tokens + table.tokens[place], other
    return ends[0], ends[1] + 1


def select(
    now: Reading, evidence: Evidence, choices: Iterator[Choice], options: SearchOptions
) -> tuple[list[Hit], list[Pointer]]:
    """The order never depends on the limit or the budget, so asking for fewer hits gives a prefix."""
    reply, in_full = _Reply(now, evidence, options.passages), options.limit
    room = math.inf if options.max_tokens is None else options.max_tokens
    for choice in choices:
        if reply.has_lines_like(choice):
            continue
        found = now.located(choice.positions)
        best = choice.positions.index(choice.best)
        strays = {one.entry.id: one.path for one in found if one.path != found[best].path}
        passage = Passage(found[best].path, [one.entry for one in found], best, other_paths=strays)
        if reply.counts_as_repeat(choice, passage):
            continue
        masked = passage.masked()
        is_hit = len(reply.hits) < in_full and not choice.is_weak
        if is_hit and (shown := _fitted(masked, choice, room, is_first=not reply.hits)):
            room -= count_tokens(shown.snippet)
        elif len(reply.hits) < LISTED:
            in_full = min(in_full, len(reply.hits))
            entry = masked.entries[best]
            if is_journal(masked.path):
                entry = replace(entry, snippet=entry.snippet[:_GLIMPSED_CHARS])
            shown = cut_to_fit(replace(masked, entries=[entry], best=0), POINTER_TOKENS, choice)
        else:
            break
        reply.add(choice, passage, shown)
    return reply.hits[:in_full], [pointer_to(hit, hit.entries[0]) for hit in reply.hits[in_full:]]


def _fitted(passage: Passage, choice: Choice, room: float, is_first: bool) -> Passage | None:
    most = min(room, choice.most_tokens or room)
    if is_journal(passage.path) and not choice.most_tokens:
        is_shared = not is_first and room > _EXCHANGE_TOKENS / 2
        most = min(_EXCHANGE_TOKENS, room * _EXCHANGE_SHARE if is_shared else room)
    if count_tokens(passage.with_speakers().snippet) > most:
        if not is_first and room < min(_LEAST_TOKENS, choice.most_tokens or room + 1):
            return None
        passage = (cut_turns if is_journal(passage.path) else cut_to_fit)(passage, int(most), choice)
    return passage.with_speakers()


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
        """Whether earlier hits show exact copies of it, or routine lines of its kind. It is among their `repeats`."""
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
        self._note_as_said(choice)
        return True

    def add(self, choice: Choice, passage: Passage, shown: Passage) -> None:
        number, table, history = len(self.hits), self._now.table, self._now.history
        self._note_as_said(choice)
        remarks: dict[str, Remark] = {}
        for position, entry in zip(choice.positions, passage.entries, strict=True):
            self._wordings.setdefault(wording(entry.body), []).append((number, entry))
            if is_journal(passage.path):
                self._turns[entry.id] = number
            for turn in history.origins(entry.id)[:1]:
                self._notes[turn] = (number, entry)
            if not table.in_beliefs[position] and (remark := self._remark(entry)):
                remarks[entry.id] = remark
            elif entry.importance == DEPRECATED:
                opening = self._now.entries(table.in_file(passage.path)[:_FRONT_MATTER_ENTRIES])
                if remark := remark_on_status(opening):
                    remarks[entry.id] = remark
        origin = next(iter(history.origins(shown.entries[shown.best].id)), None)
        hit = hit_of(replace(shown, entries=self._now.with_own_ids(shown.path, shown.entries)), choice.score, remarks)
        conversation = hit.conversation or history.written.get(passage.entries[passage.best].id, {}).get("session")
        hit = replace(hit, origin=origin, conversation=conversation, followed_by=self._following(choice))
        self.hits.append(replace(hit, repeats=self._count(choice) - 1, explain=choice.parts))

    def _note_as_said(self, choice: Choice) -> None:
        self._slots.update(self._now.table.slot[choice.positions].tolist())
        self._patterns.update(self._now.table.pattern[choice.positions].tolist())

    def _following(self, choice: Choice) -> str | None:
        """A few words of the turns after an exchange, so that the reader can judge whether they undo it."""
        slots = self._now.table.slot
        unseen = [position for position in choice.following if slots[position] not in self._slots]
        said = []
        for turn in self._now.entries(unseen[: (3, 1, 0)[min(len(self.hits), 2)]]):
            text = excerpt(" ".join(turn.snippet.split()), _FOLLOWING_TOKENS, partial(worth_of, choice.terms))
            said.append(f"{speaker_of(turn)}: {text}")
        return " … ".join(said) or None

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
        for number, other in self._wordings.get(wording(entry.body), ()):
            if have_one_subject(entry, other):
                return number
        # A note and its turn are one hit, unless the turn comes second and says much more.
        if entry.id in self._notes and says_little_besides(entry, self._notes[entry.id][1]):
            return self._notes[entry.id][0]
        return None if is_owners(path) else self._turns.get(next(iter(self._now.history.origins(entry.id)), ""))

    def _is_routine(self, choice: Choice) -> bool:
        table = self._now.table
        is_note = not table.in_journal[choice.best]
        return self._collapses_routine and is_note and table.recurrences[choice.positions].min() > ROUTINE

    def _count(self, choice: Choice) -> int:
        table = self._now.table
        if self._is_routine(choice):
            return int(np.count_nonzero((table.pattern == table.pattern[choice.best]) & self._evidence.allowed))
        slots = table.slot[choice.positions]
        return 1 if table.slot_entries[slots].min() == 1 else int(self._allowed_copies[slots].min())

    @cached_property
    def _allowed_copies(self) -> Positions:
        return np.bincount(self._now.table.slot[self._evidence.allowed | self._evidence.allowed_turns])
