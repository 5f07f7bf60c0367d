"""A cross-encoder's judgement of the best hits, as one more signal."""

from collections.abc import Mapping

import numpy as np

from memsvc.search.ranking import Ranking
from memsvc.search.signals import Signals

_RERANKED = 20
_QUESTION_CHARS = 200


def reranked_texts(ranking: Ranking) -> dict[int, str]:
    """What the cross-encoder reads, by the text id of each passage's start. A reply is read with its question."""
    candidates = ranking.candidates
    table, texts = candidates.evidence.table, {}
    for index in ranking.best(as_passages=True)[0][:_RERANKED]:
        positions = candidates.positions[candidates.group == candidates.group[index]]
        entries, first = candidates.evidence.entries(positions), positions[0]
        is_reply = first and table.asks[first - 1] and table.section[first - 1] == table.section[first]
        asked = [entry.body[-_QUESTION_CHARS:] for entry in candidates.evidence.entries([first - 1] * bool(is_reply))]
        texts[int(table.text_id[first])] = " ".join([entries[0].context, *asked, *(entry.body for entry in entries)])
    return texts


def rerank_signal(ranking: Ranking, logits: Mapping[int, float]) -> Signals:
    """Passages that were not read count as the worst that was, so they stay below."""
    candidates = ranking.candidates
    best, worst = max(logits.values(), default=0), min(logits.values(), default=0)
    firsts = candidates.evidence.table.text_id[candidates.positions[candidates.starts]]
    judged = np.array([logits.get(text_id, worst) for text_id in firsts.tolist()], np.float32)
    return {"rerank": judged[candidates.group] - np.float32((best + worst) / 2)}
