"""From ranked exchanges to hits: a request with its last reply, and a step of the work where only that answers."""

import heapq
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from memsvc.core.search.candidates import Evidence
from memsvc.core.search.exchange_ranking import ExchangeRanking, Match
from memsvc.core.search.hits import Choice
from memsvc.core.search.query import SearchOptions
from memsvc.core.search.ranking import Weights
from memsvc.store.index.catalog import Positions
from memsvc.store.index.protocol import Floats
from memsvc.store.workspace.entries import Entry
from memsvc.store.workspace.journal_entries import Role, role_of
from memsvc.text.budget import sentences

_SURE, _WHOLE = 2.0, 0.9  # An exchange with this share of the words is on topic with at least these log odds.
_LOOKED_INTO = 3  # the best exchanges, whose steps are searched too
_BRIEF_TOKENS = 12
# The share of the query's terms that a step must add to its request and reply, to be shown.
_TELLING = {Role.ASSISTANT: 0.1, Role.EXTERNAL: 0.1, Role.CALL: 0.4, Role.RESULT: 0.55}
_ON_SUBJECT, _NEARLY_AS_WELL = 0.2, 0.7
_FEWEST_TERMS, _UNASKED_TOKENS = 4, (280, 130, 100)
_ASKS = ("?", "？", "؟")


def exchange_choices(ranking: ExchangeRanking, options: SearchOptions, weights: Weights) -> list[Choice]:
    """Best first, as far as the cut-off lets them."""
    if not len(ranking.order):
        return []
    topic, signals, cut_off = ranking.topic_odds(weights["exchanges_topic"]), ranking.signals, weights["cut_off"]
    if options.is_unasked and options.min_score is None and topic < cut_off["unasked_topic"]:
        return []
    if signals["identifier"][0] or any(_holds_all(ranking.matches[0], one) for one in ranking.order[:_LOOKED_INTO]):
        topic = max(topic, _SURE)
    if options.min_score is None and topic < cut_off["exchanges_topic"]:
        return []
    scores = ranking.chances * (0.5 + 0.5 * math.tanh(topic / 2))
    least = cut_off["share"] * scores[0] if options.min_score is None else options.min_score
    terms: Counter[str] = Counter()
    for match in ranking.matches:
        terms.update(dict(zip(match.evidence.postings, (match.shares / len(ranking.matches)).tolist(), strict=True)))
    choices: list[Choice] = []
    most = 2 * _LOOKED_INTO if options.is_unasked else 4 * options.limit + 100  # Repeats collapse.
    for rank in np.flatnonzero(scores >= least)[:most].tolist():
        parts = {name: round(float(part[rank]), 4) + 0.0 for name, part in ranking.parts.items() if options.explain}
        own = Choice([], 0, float(scores[rank]), terms, float(signals["coverage"][rank]), parts=parts or None)
        hits = _hits_of(
            ranking.matches, exchange := int(ranking.order[rank]), own, rank < _LOOKED_INTO or options.is_unasked
        )
        choices += _results(ranking.matches[0], exchange, hits, options) if options.is_unasked else hits
    choices.sort(key=lambda choice: -choice.score)
    if options.is_unasked:
        return [replace(one, most_tokens=size) for one, size in zip(choices, _UNASKED_TOKENS, strict=False)]
    return [*(_with_brief_sequel(ranking.matches[0], one) for one in choices[:1]), *choices[1:]]


def _with_brief_sequel(match: Match, choice: Choice) -> Choice:
    """Adds the next exchange if it is as brief as "the second one" and "done", which mean nothing alone."""
    table, sequel = match.evidence.table, list(choice.following[:2])
    if table.role[sequel].tolist() != [Role.USER, Role.ASSISTANT] or table.tokens[sequel].max() > _BRIEF_TOKENS:
        return choice
    if match.evidence.entries(sequel[:1])[0].body.endswith(_ASKS):  # A question starts something new.
        return choice
    return replace(choice, positions=[*choice.positions, *sequel], following=choice.following[2:])


def _holds_all(match: Match, exchange: int) -> bool:
    in_one_row = match.shares @ match.held(match.exchanges.rows(exchange))
    return bool(max(match.coverage[exchange], in_one_row.max()) >= _WHOLE)


def _results(match: Match, exchange: int, hits: Iterator[Choice], options: SearchOptions) -> Iterator[Choice]:
    """An old request would read as a new one, so only what came of it is injected, or what the user merely told."""
    evidence, roles = match.evidence, match.exchanges.role[match.exchanges.rows(exchange)]
    # A few words that ask nothing, such as "commit this", are about the conversation that they are said in.
    is_wanted = len(evidence.query.subject) >= _FEWEST_TERMS or evidence.query.text.rstrip().endswith(_ASKS)
    for hit in hits:
        turns = dict(zip(hit.positions, evidence.entries(hit.positions), strict=True))
        best, hit = turns[hit.best], replace(hit, following=())
        said = [at for at, turn in turns.items() if role_of(turn) == Role.ASSISTANT and not _only_announces(turn)]
        if role_of(best) == Role.USER and Role.CALL not in roles and not best.body.endswith(_ASKS):
            yield hit
        elif said and (is_wanted or options.min_score is not None):
            yield replace(hit, positions=said, best=hit.best if hit.best in said else said[-1])


def _only_announces(turn: Entry) -> bool:
    return turn.body.endswith((":", "：")) and len(sentences(turn.body)) == 1


def _hits_of(matches: list[Match], exchange: int, own: Choice, is_looked_into: bool) -> Iterator[Choice]:
    match, exchanges = matches[0], matches[0].exchanges
    rows = exchanges.rows(exchange)
    rows = rows[match.is_allowed[rows]]
    is_shown = exchanges.is_said[rows] & (exchanges.role[rows] != Role.EXTERNAL)
    worth, step = np.zeros(len(rows), np.float32), None
    if is_looked_into or not is_shown.any():
        worth, added = np.mean([_worth(one, rows, is_shown) for one in matches], axis=0)
        lead = added - np.array([_TELLING.get(role, 1) for role in exchanges.role[rows].tolist()])
        # Of two commands that match alike, the later is more often the one that worked.
        best = len(rows) - 1 - int(np.argmax(np.where(is_shown, -np.inf, lead)[::-1]))
        if not is_shown[best] and (lead[best] >= 0 or not is_shown.any()):
            is_shown[best] = exchanges.role[rows[best]] == Role.ASSISTANT
            step = None if is_shown[best] else best
    positions = exchanges.position[rows]
    is_step_first = step is not None and worth[step] > 2 * worth[is_shown].max(initial=0)
    if is_shown.any():
        best = int(positions[is_shown][np.argmax(worth[is_shown])])
        shown = replace(
            own,
            positions=positions[is_shown].tolist(),
            best=best,
            following=_following(matches, exchange) if is_looked_into else (),
        )
        yield replace(shown, score=own.score / 2) if is_step_first else shown
    if step is not None:
        is_first = bool(is_step_first or not is_shown.any())
        yield replace(
            own, positions=[int(positions[step])], best=int(positions[step]), score=own.score / (2 - is_first)
        )


def _worth(match: Match, rows: Positions, is_shown: np.ndarray) -> tuple[Floats, Floats]:
    """The share of the query's terms that each row holds, and the share that it adds to those shown."""
    held = match.held(rows)
    return match.shares @ held, (match.shares * ~held[:, is_shown].any(axis=1)) @ held


def _following(matches: list[Match], exchange: int) -> list[int]:
    """The next request and its reply, and then the last later request that is on the query's subject."""
    match, exchanges = matches[0], matches[0].exchanges
    last = np.searchsorted(exchanges.conversation, exchanges.conversation[exchange], side="right")
    rows = np.arange(exchanges.bounds[exchange + 1], exchanges.bounds[last])
    requests = rows[match.is_said[rows] & (exchanges.role[rows] == Role.USER)]
    if not len(requests):
        return []
    first = exchanges.rows(exchanges.exchange[requests[0]])
    reply = first[match.is_said[first] & (exchanges.role[first] == Role.ASSISTANT)]
    is_on_subject = np.max([one.shares @ one.held(requests) for one in matches], axis=0) >= _ON_SUBJECT
    rows = np.concatenate([requests[:1], reply, requests[1:][is_on_subject[1:]][-1:]])
    return [int(position) for position in exchanges.position[rows]]


def merged(evidence: Evidence, notes: Iterator[Choice], exchanges: list[Choice]) -> Iterator[Choice]:
    """A note says a thing once and as it stands, so an exchange counts only as far as no note answers.

    A note that was made from an exchange, or that replaced such a note, comes before it if it matches nearly as well.
    """
    leading = list(islice(notes, _LOOKED_INTO)) if exchanges else []
    if leading:
        # Among few notes one always leads, so they give way as far as the best exchange holds words that they lack.
        kept = 1 - exchanges[0].score * min(max(exchanges[0].coverage - max(one.coverage for one in leading), 0), 1)
        notes = (replace(one, score=kept * one.score) for one in chain(leading, notes))
        leading = list(islice(notes, _LOOKED_INTO))
        exchanges = [replace(one, score=one.score * (1 - leading[0].score)) for one in exchanges]
    for number, note in enumerate(leading):
        ids = {entry.id for entry in evidence.entries(note.positions)}
        ids |= {edit.old.id for position, edit in evidence.corrections if position in note.positions}
        origins = {origin for key in ids for origin in evidence.history.ancestors(key)}
        for exchange in exchanges[:_LOOKED_INTO] if origins else ():
            is_origin = any(turn.id in origins for turn in evidence.entries(exchange.positions))
            if is_origin and note.coverage >= _NEARLY_AS_WELL * exchange.coverage:
                leading[number] = replace(note, score=max(leading[number].score, exchange.score))
    leading.sort(key=lambda choice: (choice.is_weak, -choice.score))
    return heapq.merge(chain(leading, notes), exchanges, key=lambda choice: (choice.is_weak, -choice.score))
