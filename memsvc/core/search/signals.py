"""The signals of each candidate. weights.toml says what each measures and how much it counts."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from memsvc.api.results import SOURCES, TYPES
from memsvc.core.search.candidates import Candidates, Evidence
from memsvc.store.index.catalog import Positions, Table
from memsvc.store.index.protocol import Floats
from memsvc.store.index.traits import term_key
from memsvc.store.workspace.entries import Entry
from memsvc.store.workspace.keys import KeyClass

Signals = dict[str, Floats]

_SHORT_TOKENS = 40  # A longer entry stands on its own.
_FEWEST_TOKENS = 5
_CITATION_TOKENS = 20
_STANDS_OUT = 3  # Standard deviations. Beyond this a nearer vector is mostly a repeat of the query's words.
_UNDATED = -0.6  # A belief may be stale, so as a present value it counts as a little over one half-life old.

_LEADERS = 8
_COMPARED = 48
_CHECKED = 24
_UNRELATED = 0.2  # Up to this cosine, with the workspace's mean taken out, two entries share no subject.
_CORRECTED_REACH = 3
_NEARLY_AS_WELL = 0.7


def match_signals(candidates: Candidates) -> Signals:
    """Those that depend on how the query is worded."""
    return as_signals(_words(candidates) | _meaning(candidates) | _surroundings(candidates))


def prior_signals(candidates: Candidates) -> Signals:
    return as_signals(_time(candidates) | _form(candidates) | _standing(candidates))


def as_signals(signals: dict[str, ArrayLike]) -> Signals:
    return {name: np.asarray(values, np.float32) for name, values in signals.items()}


def _words(candidates: Candidates) -> dict[str, ArrayLike]:
    evidence, positions = candidates.evidence, candidates.positions
    table, shares = evidence.table, evidence.keywords.shares[:, None]
    body, heading = candidates.counts
    in_body, held = np.minimum(body, 1), np.minimum(body + heading, 1)
    rarities = shares**2 / max(np.square(shares).sum(), 1e-9)
    exact = [term in evidence.query.identifiers for term in evidence.keywords.postings]
    names = [term in evidence.query.names for term in evidence.keywords.postings]
    return {
        "keyword": evidence.keywords.of_slot[table.slot[positions]],
        "rare_terms": (rarities * in_body).sum(axis=0),
        "coverage": candidates.coverage,
        "heading": (rarities * (held - in_body)).sum(axis=0),
        "names": candidates.most(held[names]).sum(axis=0) / max(sum(names), 1),
        "file": evidence.keywords.of_file[table.file[positions]],
        "identifier": (held[exact] == 1).sum(axis=0) / max(sum(exact), 1),
    }


def _meaning(candidates: Candidates) -> dict[str, ArrayLike]:
    evidence, closeness = candidates.evidence, candidates.closeness
    if closeness is None:
        return {}
    vector = evidence.cosines(evidence.table.slot[candidates.positions])
    vector -= np.maximum(vector - _STANDS_OUT, 0) / 3
    return {
        "vector": vector + 3 * closeness.relatedness,
        "paraphrase": vector * (1 - candidates.coverage.max()),
        "key_vector": evidence.cosines(evidence.table.key_slot[candidates.positions]),
    }


def _surroundings(candidates: Candidates) -> dict[str, ArrayLike]:
    evidence, positions = candidates.evidence, candidates.positions
    table, match = evidence.table, evidence.match

    def beside(distance: int) -> Floats:
        other = np.clip(positions + distance, 0, len(table) - 1)
        is_beside = (table.section[other] == table.section[positions]) & (table.slot[other] != table.slot[positions])
        borrowed: Floats = np.maximum(match[other], 0) * is_beside * (other == positions + distance)
        return borrowed * np.minimum(1, _SHORT_TOKENS / np.maximum(table.tokens[positions], 1))

    keys = [term_key(term) for term in evidence.query.subject]
    is_named = np.isin(table.speaker_first[positions], keys) | np.isin(table.speaker_last[positions], keys)
    sections = table.section[positions]
    bounds = table.section_starts.take(np.union1d(sections, sections + 1), mode="clip")
    return {
        "turns_before": (beside(-1) + 0.6 * beside(-2)) * table.is_turn(positions),
        "section": np.maximum.reduceat(match, bounds)[np.searchsorted(bounds, positions, side="right") - 1],
        "other_speaker": (table.speaker_first[positions] > 0) & ~is_named & is_named.any(),
    }


def _time(candidates: Candidates) -> dict[str, ArrayLike]:
    evidence, positions, day = candidates.evidence, candidates.positions, candidates.day
    query, is_value = evidence.query, evidence.table.key_class[positions] == KeyClass.VALUE
    recency = 0.5 ** (np.maximum(evidence.today - day, 0) / evidence.half_life_days) - 1
    freshness, is_now = np.where(day > 0, recency, _UNDATED), not query.spans and query.prefers != "oldest"
    return {
        "date": np.zeros(len(positions)) if evidence.date_fit is None else evidence.date_fit[positions],
        "undated": day == 0,
        "recency": recency * (day > 0) * is_now,
        "present": freshness * query.asks_present_value,
        "value": is_value,
        "present_value": freshness * is_value * is_now,
    }


def _form(candidates: Candidates) -> dict[str, ArrayLike]:
    table, query, positions = candidates.evidence.table, candidates.evidence.query, candidates.positions
    tokens = np.maximum(table.tokens[positions], 1)
    return {
        "length": np.log(np.clip(tokens, _FEWEST_TOKENS, _SHORT_TOKENS) / _SHORT_TOKENS),
        "cost": np.log1p(candidates.total(tokens) / _CITATION_TOKENS),
        "figure": query.asks_figure * table.has_figure[positions],
        "steps": query.asks_how * table.has_steps[positions],
        "echo": table.echo[positions] / 100 * (candidates.size == 1),
        "routine": table.recurrences[positions],
    }


def _standing(candidates: Candidates) -> dict[str, ArrayLike]:
    table, positions = candidates.evidence.table, candidates.positions
    source, importance = table.source[positions], table.importance[positions]
    elsewhere = candidates.evidence.elsewhere
    return {
        **({} if elsewhere is None else {"other_project": elsewhere[positions]}),
        "source": (source <= SOURCES.index("user")) / 3 - (source >= SOURCES.index("tool")),
        "type": table.type[positions] < TYPES.index("task"),
        "importance": (importance > 0) * (importance - 5) / 5,
        "noise": importance == 0,
        "keyed": table.key_slot[positions] >= 0,
    }


def correction_signals(candidates: Candidates, points: Floats) -> Signals:
    """A correction gains whatever the passage that it corrects leads it by."""
    evidence, positions = candidates.evidence, candidates.positions
    table, order = evidence.table, np.argsort(-points, kind="stable")[:_CHECKED]
    of_passage = np.logaddexp.reduceat(points, candidates.starts)[candidates.group]
    outdated, lead = np.zeros(len(positions), bool), np.full(len(positions), -np.inf)
    entries = evidence.entries(positions[order]) if evidence.corrections else []
    is_asked_for = evidence.match[positions] >= _NEARLY_AS_WELL * candidates.most(evidence.match[positions])
    for number, index in enumerate(order.tolist()):
        position = int(positions[index])
        edits = list(_replacing(evidence, position, entries[number])) if entries and is_asked_for[index] else []
        outdated[index] = bool(edits)
        remarks = corrections_below(table, position)
        for new in np.flatnonzero(np.isin(positions, edits + remarks)) if edits or remarks else ():
            ahead = points if candidates.group[new] == candidates.group[index] else of_passage
            lead[new] = max(lead[new], ahead[index] - points[new])
    is_edited = np.isin(positions, [position for position, _ in evidence.corrections])
    signals = as_signals({"edited": is_edited, "outdated": outdated, "correction": np.maximum(lead + 1, 0)})
    return {} if evidence.query.prefers == "oldest" else signals


def corrections_below(table: Table, position: int) -> list[int]:
    """The next few entries of its section that open with a word such as "Correction:"."""
    below = range(position + 1, min(position + 1 + _CORRECTED_REACH, len(table)))
    return [other for other in below if table.corrects[other] and table.section[other] == table.section[position]]


def _replacing(evidence: Evidence, position: int, entry: Entry) -> Iterator[int]:
    """The lines that have replaced what this entry says, if the query is about that and not about its other words."""
    keywords, slot = evidence.keywords, evidence.table.slot
    for new, edit in () if evidence.table.in_beliefs[position] else evidence.corrections:
        is_said = entry.id in evidence.history.ancestors(edit.old.id) or edit.is_repeated_by(entry)
        if is_said and (edit.is_standing or not evidence.query.spans):
            own, theirs = keywords.shares @ np.minimum(np.add(*keywords.counts(slot[[new, position]])), 1)
            if edit.is_quoted_by(entry) or own >= _NEARLY_AS_WELL * theirs > 0:
                yield new


def rival_signals(candidates: Candidates, points: Floats) -> Signals:
    """Whether each is a later statement on the subject of a leading entry. `points` are those of the other signals."""
    query, day, order = candidates.evidence.query, candidates.day, np.argsort(-points, kind="stable")[:_COMPARED]
    leaders = order[:_LEADERS]
    lead = np.exp((points[leaders] - points[leaders[0]]) / 2) * (candidates.group[:, None] != candidates.group[leaders])
    own, theirs = day[:, None], day[leaders]
    is_later = (own < theirs) & (own > 0) if query.prefers == "oldest" else (own > theirs) & (theirs > 0)
    in_words = np.zeros(lead.shape, np.float32)
    in_words[order] = _shared_words(candidates, order)
    in_words *= lead * (not query.spans)
    signals: dict[str, ArrayLike] = {
        "later": (in_words * is_later).max(axis=1),
        "after_belief": (in_words * ((own > 0) & (theirs == 0))).max(axis=1),
    }
    if closeness := candidates.closeness:
        alike = np.maximum(np.vecdot(closeness.centred[:, None], closeness.centred[leaders]) - _UNRELATED, 0)
        signals["later_value"] = (alike * lead * is_later).max(axis=1) * query.asks_present_value
    return as_signals(signals)


def _shared_words(candidates: Candidates, order: Positions) -> Floats:
    """For each of these entries (a row), the share of each leader's words that it holds, weighted by their rarity."""
    term_bits = np.ascontiguousarray(candidates.evidence.table.term_bits[candidates.positions[order]])
    held = np.unpackbits(term_bits.view(np.uint8), axis=1).astype(np.float32)
    wanted = held[:_LEADERS] * np.log(2 * _COMPARED / np.maximum(held.sum(axis=0), 1))
    shares = np.einsum("ik,jk->ij", held, wanted) / (wanted.sum(axis=1) + math.log(_COMPARED))
    by_chance = held.mean(axis=1, keepdims=True)  # Different terms may set the same bit.
    beyond_chance: Floats = np.maximum(shares - by_chance, 0) / np.maximum(1 - by_chance, 0.5)
    return beyond_chance
