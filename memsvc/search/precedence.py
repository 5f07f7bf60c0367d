"""The rules that overrule scores: the newer statement, notes before the journal, the owner's line, an identifier."""

import numpy as np
from numpy.typing import NDArray

from memsvc.index.catalog import Positions
from memsvc.index.protocol import Floats
from memsvc.search.keywords import coverage, exact_share
from memsvc.search.ranking import OWNER, Evidence, Ranking
from memsvc.search.weights import Weights

_STEP = 0.01
_COMPARED = 12
# Two entries are rivals if they are this alike, on the model's yardstick, and fit the question nearly as well.
_ALIKE, _ALIKE_IF_ASKED = 0.85, 0.6
_FIT_MARGIN = 0.3
# An owner's line answers if it matches nearly as well as the best entry, or fairly well and is close in meaning.
# The owner seldom uses the words of the logs that they correct, so the second way is the usual one.
_NEARLY_AS_WELL, _FAIRLY_WELL = 0.8, 0.2
_CLOSE_IN_MEANING = 0.48
_NOTE_SHARE, _LIFTED_NOTES = 0.7, 3


def with_precedence(ranking: Ranking, evidence: Evidence, weights: Weights) -> Ranking:
    if not len(ranking.positions):
        return ranking
    ranking = ranking.adding(order=weights.order * _in_order_of_time(ranking, evidence))
    ranking = ranking.adding(notes=_lift(ranking, _notes_before_journal(ranking, evidence)))
    ranking = ranking.adding(owner=_lift(ranking, _owners_answers(ranking, evidence)))
    exact = exact_share(evidence.keywords, evidence.question, evidence.table.slot[ranking.positions])
    return ranking.adding(identifier=_lift(ranking, (exact > 0) & (exact == exact.max())))


def _lift(ranking: Ranking, chosen: NDArray[np.bool_]) -> Floats:
    """Just enough to put the chosen before all others, in their own order."""
    total = ranking.total
    if chosen.all() or not chosen.any():
        return np.zeros_like(total)
    raised = total[~chosen].max() + _STEP * (1 + total - total[chosen].min())
    lift: Floats = np.maximum(raised - total, 0) * chosen
    return lift


def _in_order_of_time(ranking: Ranking, evidence: Evidence) -> Floats:
    """Lifts each statement just above the rivals that it outdates, or precedes if the question asks for the first."""
    lift = np.zeros(len(ranking.positions), np.float32)
    table, prefers = evidence.table, evidence.question.prefers
    if evidence.question.spans and not prefers:
        return lift
    top = _best_distinct(ranking, evidence)
    positions, direct, total = ranking.positions[top], ranking.direct[top], ranking.total[top]
    day, section = table.day[positions], table.section[positions]
    # A timeless entry is a present belief: nothing outdates it, and it is never the earliest.
    moment = (np.where(day > 0, day, 10**7).astype(np.int64) << 32 | positions) * (-1 if prefers == "oldest" else 1)
    needed = np.where(bool(prefers) & (day[:, None] != day), _ALIKE_IF_ASKED, _ALIKE)
    beats = (moment[:, None] > moment) & (day[:, None] > 0) & (_likeness(ranking, evidence, top) >= needed)
    beats &= ~table.in_journal[positions, None] | table.in_journal[positions]
    beats &= direct[:, None] >= direct - _FIT_MARGIN * abs(direct)
    if prefers != "oldest":
        distance = positions[:, None] - positions
        beats |= (
            (distance > 0) & (distance <= 3) & (section[:, None] == section) & (table.corrects[positions, None] > 0)
        )
    raised = total.copy()
    for index in np.argsort(moment):
        raised[index] = max(raised[index], raised[beats[index]].max(initial=-np.inf) + _STEP)
    lift[top] = raised - total
    return lift


def _best_distinct(ranking: Ranking, evidence: Evidence) -> Positions:
    """The best candidates, with one copy of each text: its newest, or its oldest if that is asked for."""
    order = ranking.best()
    slots = evidence.table.slot[ranking.positions]
    firsts = order[np.sort(np.unique(slots[order], return_index=True)[1])[:_COMPARED]]
    # Candidates stand newest first.
    copy = -1 if evidence.question.prefers == "oldest" else 0
    return np.array([np.flatnonzero(slots == slots[index])[copy] for index in firsts])


def _likeness(ranking: Ranking, evidence: Evidence, among: Positions) -> Floats:
    if ranking.closeness is None or evidence.meanings is None:
        keyword = ranking.parts["keyword"][among]
        return np.divide(
            np.minimum.outer(keyword, keyword), np.maximum.outer(keyword, keyword) + 1e-6, dtype=np.float32
        )
    vectors = ranking.closeness.vectors[among]
    return evidence.meanings.yardstick.measure(np.vecdot(vectors[:, None], vectors))


def _notes_before_journal(ranking: Ranking, evidence: Evidence) -> NDArray[np.bool_]:
    """A conversation says a thing many times and a note once, so the notes that answer must not be crowded out."""
    is_note = ~evidence.table.in_journal[ranking.positions]
    if is_note.all() or not is_note.any():
        return np.zeros_like(is_note)
    fit, total = ranking.direct + ranking.parts["date"], ranking.total
    held = coverage(evidence.keywords, evidence.question, evidence.table.slot[ranking.positions])
    answers = is_note & ((fit >= _NOTE_SHARE * fit.max()) | (held > 0.99))
    # Whatever note ranks above these comes along, so the notes keep their order.
    floor = np.sort(total[answers])[-_LIFTED_NOTES:].min(initial=np.inf)
    lifted: NDArray[np.bool_] = is_note & (total >= floor)
    return lifted


def _owners_answers(ranking: Ranking, evidence: Evidence) -> NDArray[np.bool_]:
    is_owners: NDArray[np.bool_] = evidence.table.source[ranking.positions] == OWNER
    if not is_owners.any() or evidence.question.prefers == "oldest":
        return np.zeros_like(is_owners)
    share = ranking.direct / max(ranking.direct.max(), 1e-6)
    is_close = np.ones_like(is_owners)
    if ranking.closeness is not None:
        relatedness = ranking.closeness.relatedness
        is_close = relatedness >= _CLOSE_IN_MEANING * np.clip(relatedness.max(), 0.8, 1.25)
        is_close |= ~ranking.closeness.vectors.any(axis=1)  # Saved a moment ago, and not embedded yet.
    answers: NDArray[np.bool_] = is_owners & ((share >= _NEARLY_AS_WELL) | ((share >= _FAIRLY_WELL) & is_close))
    if evidence.question.spans:  # A standing belief seldom answers a question about certain days.
        answers &= (share >= _NEARLY_AS_WELL) & is_close & (ranking.parts["keyword"] > 0)
    answers &= share >= _NEARLY_AS_WELL * share[answers].max(initial=0)
    return answers
