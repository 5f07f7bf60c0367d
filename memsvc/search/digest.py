"""The answer to a query that is only a day or a week: what was written then, notes before conversations."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from memsvc.index.catalog import Positions
from memsvc.search.candidates import Evidence
from memsvc.search.request import Request
from memsvc.search.selection import ROUTINE, Choice
from memsvc.search.timing import entries_within

_OPENING_TOKENS = 30  # Where the notes do not all fit, each passage gets at least this much of its start.
_OF_OTHER_DAYS = 0.5  # the score of an entry that only speaks of the day


def digest(evidence: Evidence, request: Request) -> Iterator[Choice]:
    """The newest day first, each in the order written. Routine lines and conversations come last."""
    table = evidence.table
    within, speaking = (found[evidence.allowed[found]] for found in entries_within(table, evidence.question.spans))
    runs = _runs(evidence, within, request.passages)
    runs.sort(key=lambda run: -table.day[run.start])
    is_chat = [bool(table.is_turn(run.start)) for run in runs]
    is_noise = [table.recurrences[run].min() > ROUTINE or not table.importance[run].any() for run in runs]
    notes = [run for run, chat, noise in zip(runs, is_chat, is_noise, strict=True) if not (chat or noise)]
    most = None
    if request.passages and request.max_tokens:
        notes = _spread(evidence, notes, min(request.limit, max(request.max_tokens // _OPENING_TOKENS, 1)))
        most = _even_share([int(table.tokens[run].sum()) + len(run) for run in notes], request.max_tokens)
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
