"""Blending a cross-encoder's judgement into the best candidates."""

from collections.abc import Mapping

import numpy as np

from memsvc.index.catalog import Table
from memsvc.index.protocol import IndexView
from memsvc.search.ranking import Ranking

_RERANKED = 30


def passages(view: IndexView, table: Table, ranking: Ranking) -> dict[int, str]:
    """What the cross-encoder reads, by text id. An answer is read with the question before it."""
    chosen: dict[int, int] = {}
    for position in ranking.positions[ranking.best()].tolist():
        chosen.setdefault(int(table.text_id[position]), position)
        if len(chosen) == _RERANKED:
            break
    texts = {}
    for text_id, position in chosen.items():
        is_answer = position and table.asks[position - 1] and table.section[position - 1] == table.section[position]
        entries = view.entries([table.place(place) for place in range(position - bool(is_answer), position + 1)])
        texts[text_id] = " ".join(
            [entries[-1].context, *(entry.body[-200:] for entry in entries[:-1]), entries[-1].body]
        )
    return texts


def with_logits(ranking: Ranking, table: Table, logits: Mapping[int, float], weight: float) -> Ranking:
    """Candidates that were not read count as the worst that was, so they stay below."""
    best, worst = max(logits.values(), default=0), min(logits.values(), default=0)
    judged = np.array([logits.get(text_id, worst) for text_id in table.text_id[ranking.positions].tolist()])
    return ranking.adding(rerank=weight * (judged - (best + worst) / 2))
