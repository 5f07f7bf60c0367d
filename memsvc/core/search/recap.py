"""The reply to a question that only asks what happened: the notes and the conversations of that time."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from memsvc.core.search.candidates import Evidence, entries_within
from memsvc.core.search.hits import Choice
from memsvc.core.search.query import SearchOptions
from memsvc.core.search.selection import ROUTINE
from memsvc.store.index.catalog import Positions
from memsvc.store.index.exchanges import Exchanges
from memsvc.store.workspace.journal_entries import Role
from memsvc.text.budget import even_share

_OPENING_TOKENS = 30  # Where the notes do not all fit, each passage gets at least this much of its start.
_OF_OTHER_DAYS = 0.5  # the score of an entry that only speaks of the day
_LATEST = 3  # conversations, if no day is named
_CONVERSATION_TOKENS, _EXCHANGE_TOKENS = 400, 70


def recap(evidence: Evidence, exchanges: Exchanges, options: SearchOptions) -> Iterator[Choice]:
    """The newest day's notes first, each in the order written. Then come conversations, and routine lines last."""
    table, spans = evidence.table, evidence.query.spans
    within, speaking = entries_within(table, spans) if spans else (exchanges.position, exchanges.position[:0])
    is_wanted = np.zeros(len(table), bool)
    is_wanted[within] = True
    is_wanted &= evidence.allowed | evidence.allowed_turns
    if evidence.elsewhere is not None and not options.projects:
        is_wanted &= ~evidence.elsewhere
    runs = _runs(evidence, np.flatnonzero(is_wanted & ~table.in_journal), options.passages)
    runs.sort(key=lambda run: -table.day[run.start])
    is_chat = [bool(table.is_turn(run.start)) for run in runs]
    is_noise = [table.recurrences[run].min() > ROUTINE or not table.importance[run].any() for run in runs]
    notes = [run for run, chat, noise in zip(runs, is_chat, is_noise, strict=True) if not (chat or noise)]
    room = options.max_tokens
    talks = _conversations(evidence, exchanges, is_wanted, room and room // (2 if notes else 1))
    most = None
    if options.passages and room:
        room -= min(sum(int(table.tokens[one.positions].sum()) + 4 for one in talks), room // 2)
        notes = _spread(evidence, notes, min(options.limit, max(room // _OPENING_TOKENS, 1)))
        most = even_share([int(table.tokens[run].sum()) + len(run) for run in notes], room)
    yield from (Choice(run, run.start, 1, most_tokens=most) for run in notes)
    yield from talks
    later = sorted(zip(is_chat, is_noise, range(len(runs)), strict=True))
    yield from (Choice(runs[number], runs[number].start, 1) for chat, noise, number in later if chat or noise)
    yield from (Choice([place], place, _OF_OTHER_DAYS) for place in speaking[evidence.allowed[speaking]].tolist())


def _conversations(evidence: Evidence, exchanges: Exchanges, is_wanted: np.ndarray, room: int | None) -> list[Choice]:
    """The newest first. Each gives its last and first exchange, and then those that said the most."""
    is_shown = is_wanted[exchanges.position] & exchanges.is_said & (exchanges.role != Role.EXTERNAL)
    found = np.unique(exchanges.exchange[is_shown])
    groups = [one for one in np.split(found, np.flatnonzero(np.diff(exchanges.conversation[found])) + 1) if len(one)]
    groups.sort(key=lambda group: -exchanges.time[group[-1]])
    groups = groups if evidence.query.spans else groups[:_LATEST]
    most = max(room // max(len(groups), 1), _EXCHANGE_TOKENS) if room else _CONVERSATION_TOKENS
    said = evidence.table.tokens[exchanges.position] * (is_shown & (exchanges.role == Role.ASSISTANT))
    size, choices = np.bincount(exchanges.exchange, said), []
    for group in groups[:1000]:
        ranked = dict.fromkeys([group[-1], group[0], *group[np.argsort(-size[group], kind="stable")]])
        rows = np.concatenate([exchanges.rows(one) for one in sorted([*ranked][: most // _EXCHANGE_TOKENS])])
        positions = exchanges.position[rows[exchanges.is_said[rows] & (exchanges.role[rows] != Role.EXTERNAL)]]
        positions = positions[evidence.allowed_turns[positions]].tolist()
        choices.append(Choice(positions, positions[-1], 1, most_tokens=most))
    return choices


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
