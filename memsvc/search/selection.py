"""From a ranking to the hits of a reply: repeats collapsed, within the limit and the budget."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from memsvc.index.protocol import Floats
from memsvc.results.reading import Hit
from memsvc.search.calibration import DEFAULT_MIN_SCORE
from memsvc.search.ranking import Ranking
from memsvc.search.reader import Reading
from memsvc.search.repeats import have_one_subject, says_little_besides, wording
from memsvc.search.request import Request
from memsvc.workspace.entries import Entry
from memsvc.workspace.layout import is_journal
from memsvc.workspace.provenance import is_owners


def select(now: Reading, ranking: Ranking, scores: Floats, request: Request) -> list[Hit]:
    """The order never depends on the limit, so asking for fewer hits gives a prefix."""
    table, order = now.table, ranking.best()
    _, firsts, counts = np.unique(table.slot[ranking.positions[order]], return_index=True, return_counts=True)
    copies = dict(zip(order[firsts].tolist(), counts.tolist(), strict=True))
    order = order[np.sort(firsts)]
    order = order[scores[order] >= (DEFAULT_MIN_SCORE if request.min_score is None else request.min_score)]
    hits: list[Hit] = []
    shown: dict[str, list[tuple[int, Entry]]] = {}
    turns: dict[str, int] = {}
    noted: dict[str, tuple[int, Entry]] = {}
    spent = 0
    for index, path, entry in _fetched(now, ranking, order.tolist(), request.limit + 2):
        alike = shown.setdefault(wording(entry), [])
        if (twin := next((number for number, other in alike if have_one_subject(entry, other)), None)) is not None:
            hits[twin] = replace(hits[twin], repeats=hits[twin].repeats + copies[index])
            continue
        origin = next(iter(now.history.origins(entry.id)), None)
        # A note and its turn are one hit, unless the turn comes second and says much more.
        twin = None if is_owners(path) else turns.get(origin or "")
        if entry.id in noted and says_little_besides(entry, noted[entry.id][1]):
            twin = noted[entry.id][0]
        if twin is not None:
            hits[twin] = replace(hits[twin], repeats=hits[twin].repeats + 1)
            continue
        tokens = int(table.tokens[ranking.positions[index]])
        if len(hits) == request.limit:
            break
        if request.max_tokens is not None and spent + tokens > request.max_tokens:
            if tokens > request.max_tokens:  # It could never fit, so it does not end the list.
                continue
            break
        spent += tokens
        alike.append((len(hits), entry))
        parts = {name: round(float(part[index]), 4) + 0.0 for name, part in ranking.parts.items() if request.explain}
        hit = hit_of(path, entry, float(scores[index]), copies[index] - 1, parts or None)
        if is_journal(path):
            turns[entry.id] = len(hits)
        elif origin:
            noted[origin] = (len(hits), entry)
        hits.append(replace(hit, origin=origin) if origin else hit)
    return hits


def _fetched(now: Reading, ranking: Ranking, order: list[int], step: int) -> Iterator[tuple[int, str, Entry]]:
    for start in range(0, len(order), step):
        some = order[start : start + step]
        for index, found in zip(some, now.located(ranking.positions[some].tolist()), strict=True):
            yield index, found.path, found.entry


def hit_of(path: str, entry: Entry, score: float = 1, repeats: int = 0, parts: dict[str, float] | None = None) -> Hit:
    return Hit(
        id=entry.id,
        path=path,
        start_line=entry.start_line,
        end_line=entry.end_line,
        snippet=entry.snippet,
        heading=entry.heading,
        date=entry.day.isoformat() if entry.day else None,
        type=entry.type,
        source=entry.source,
        score=round(score, 4),
        repeats=repeats,
        explain=parts,
    )
