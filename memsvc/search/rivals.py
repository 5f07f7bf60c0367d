"""The signals that compare each candidate with those that lead: later statements, and what the owner has corrected."""

import math

import numpy as np
from numpy.typing import ArrayLike

from memsvc.index.catalog import Positions
from memsvc.index.protocol import Floats
from memsvc.search.candidates import Candidates
from memsvc.search.signals import Signals, as_signals

_LEADERS = 8
_RIVALS = 30
_COMPARED = 48
_CHECKED = 24
_UNRELATED = 0.2  # Up to this cosine, with the workspace's mean taken out, two entries share no subject.
_CORRECTED_REACH = 3
_NEARLY_AS_WELL = 0.7


def rival_signals(candidates: Candidates, points: Floats) -> Signals:
    """`points` are those of the other signals."""
    order = np.argsort(-points, kind="stable")[:_COMPARED]
    return as_signals(_statements(candidates, points, order) | _chatter(candidates, points))


def correction_signals(candidates: Candidates, points: Floats) -> Signals:
    """A correction gains whatever the passage that it corrects leads it by."""
    evidence, positions = candidates.evidence, candidates.positions
    table, order = evidence.table, np.argsort(-points, kind="stable")[:_CHECKED]
    of_passage = np.logaddexp.reduceat(points, candidates.starts)[candidates.group]
    outdated, lead = np.zeros(len(positions), bool), np.full(len(positions), -np.inf)
    entries = evidence.entries(positions[order]) if evidence.corrections else []
    for number, index in enumerate(order.tolist()):
        position = int(positions[index])
        edits = [new for new, _ in evidence.outdating(position, entries[number])] if entries else []
        outdated[index] = bool(edits)
        after = range(position + 1, min(position + 1 + _CORRECTED_REACH, len(table)))
        remarks = [new for new in after if table.corrects[new] and table.section[new] == table.section[position]]
        for new in np.flatnonzero(np.isin(positions, edits + remarks)) if edits or remarks else ():
            ahead = points if candidates.group[new] == candidates.group[index] else of_passage
            lead[new] = max(lead[new], ahead[index] - points[new])
    is_edited = np.isin(positions, [position for position, _ in evidence.corrections])
    signals = as_signals({"edited": is_edited, "outdated": outdated, "correction": np.maximum(lead + 1, 0)})
    return {} if evidence.question.prefers == "oldest" else signals


def note_signal(candidates: Candidates, points: Floats) -> Signals:
    """A note gains whatever the turn that it was made from leads it by, if it matches nearly as well."""
    evidence, order = candidates.evidence, np.argsort(-points, kind="stable")[:_CHECKED]
    positions, lead = candidates.positions[order], np.zeros(len(points), np.float32)
    if evidence.table.in_journal[positions].any():
        rows = {entry.id: row for row, entry in enumerate(evidence.entries(positions))}
        for key, row in rows.items():
            for turn in [rows[origin] for origin in evidence.origins(key)[:1] if origin in rows]:
                if evidence.match[positions[row]] >= _NEARLY_AS_WELL * evidence.match[positions[turn]]:
                    lead[order[row]] = max(points[order[turn]] - points[order[row]] + 1, 0)
    return {"noted": lead}


def _chatter(candidates: Candidates, points: Floats) -> dict[str, ArrayLike]:
    in_journal = candidates.evidence.table.in_journal[candidates.positions]
    turns = points[in_journal]
    return {"chatter": in_journal * (np.logaddexp.reduce(turns) - turns.max() if len(turns) else 0)}


def _statements(candidates: Candidates, points: Floats, order: Positions) -> dict[str, ArrayLike]:
    question, day, leaders = candidates.evidence.question, candidates.day, order[:_LEADERS]
    is_other = candidates.group[:, None] != candidates.group[order]
    lead = np.exp((points[leaders] - points[leaders[0]]) / 2) * is_other[:, :_LEADERS]
    own, theirs = day[:, None], day[order]
    is_later, is_earlier = (own > theirs) & (theirs > 0), (own < theirs) & (own > 0)
    is_after_belief = (own > 0) & (theirs == 0)
    if question.prefers == "oldest":
        is_later, is_earlier = is_earlier, is_later
    in_words = np.zeros(lead.shape, np.float32)
    in_words[order] = _shared_words(candidates, order)
    in_words *= lead * (not question.spans)
    signals: dict[str, ArrayLike] = {
        "later": (in_words * is_later[:, :_LEADERS]).max(axis=1),
        "after_belief": (in_words * is_after_belief[:, :_LEADERS]).max(axis=1),
    }
    if (closeness := candidates.closeness) is None:
        return signals
    cosines = np.vecdot(closeness.centred[:, None], closeness.centred[order[:_RIVALS]])
    alike = np.maximum(cosines - _UNRELATED, 0) * is_other[:, :_RIVALS]
    near = alike[:, :_LEADERS] * lead
    centre = np.einsum("j,jk->k", np.exp((points[leaders] - points[leaders[0]]) / 3), closeness.centred[leaders])
    return signals | {
        "feedback": np.vecdot(closeness.centred, centre / max(np.linalg.norm(centre), 1e-6)),
        "later_value": (near * is_later[:, :_LEADERS]).max(axis=1) * question.asks_present_value,
        "earlier": (near * is_earlier[:, :_LEADERS]).max(axis=1) * (not question.spans),
        "superseded": np.log1p(4 * (alike * is_earlier[:, :_RIVALS]).sum(axis=1)) * question.is_about_the_present,
    }


def _shared_words(candidates: Candidates, order: Positions) -> Floats:
    """For each of these entries (a row), the share of each leader's words that it holds, weighted by their rarity."""
    term_bits = candidates.evidence.table.term_bits[candidates.positions[order]]
    held = np.unpackbits(term_bits.view(np.uint8), axis=1).astype(np.float32)
    wanted = held[:_LEADERS] * np.log(2 * _COMPARED / np.maximum(held.sum(axis=0), 1))
    shares = np.einsum("ik,jk->ij", held, wanted) / (wanted.sum(axis=1) + math.log(_COMPARED))
    by_chance = held.mean(axis=1, keepdims=True)  # Different terms may set the same bit.
    beyond_chance: Floats = np.maximum(shares - by_chance, 0) / np.maximum(1 - by_chance, 0.5)
    return beyond_chance
