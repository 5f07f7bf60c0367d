"""The signals that each candidate has by itself. weights.toml says what each measures and how much it counts."""

import numpy as np
from numpy.typing import ArrayLike

from memsvc.index.protocol import Floats, Ints
from memsvc.index.traits import term_key
from memsvc.results.reading import SOURCES, TYPES
from memsvc.search.candidates import Candidates

Signals = dict[str, Floats]

_SHORT_TOKENS = 40  # A longer entry stands on its own.
_FEWEST_TOKENS = 5
_CITATION_TOKENS = 20
_STANDS_OUT = 3  # Standard deviations. Beyond this a nearer vector is mostly a repeat of the query's words.
_UNDATED = -0.6  # A belief may be stale, so as a present value it counts as a little over one half-life old.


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
    exact = [term in evidence.question.identifiers for term in evidence.keywords.postings]
    names = [term in evidence.question.names for term in evidence.keywords.postings]
    return {
        "keyword": evidence.keywords.of_slot[table.slot[positions]],
        "rare_terms": (rarities * in_body).sum(axis=0),
        "heading": (rarities * (held - in_body)).sum(axis=0),
        "names": candidates.most(held[names]).sum(axis=0) / max(sum(names), 1),
        "file": evidence.keywords.of_file[table.file[positions]],
        "identifier": (held[exact] == 1).sum(axis=0) / max(sum(exact), 1),
    }


def _meaning(candidates: Candidates) -> dict[str, ArrayLike]:
    evidence, closeness = candidates.evidence, candidates.closeness
    if evidence.meanings is None or closeness is None:
        return {}
    vector = np.nan_to_num(evidence.meanings.of_slot[evidence.table.slot[candidates.positions]])
    vector -= np.maximum(vector - _STANDS_OUT, 0) / 3
    return {
        "vector": vector + 3 * closeness.relatedness,
        "paraphrase": vector * (1 - candidates.coverage.max()),
        "passage_vector": candidates.most(vector) - vector,
    }


def _surroundings(candidates: Candidates) -> dict[str, ArrayLike]:
    evidence, positions = candidates.evidence, candidates.positions
    table, match = evidence.table, evidence.match
    is_main = 1 - table.is_aside[positions]
    is_turn = table.is_turn(positions) * is_main

    def beside(distance: int | Ints) -> Floats:
        other = np.clip(positions + distance, 0, len(table) - 1)
        is_beside = (table.section[other] == table.section[positions]) & (table.slot[other] != table.slot[positions])
        borrowed: Floats = np.maximum(match[other], 0) * is_beside * (other == positions + distance)
        return borrowed * np.minimum(1, _SHORT_TOKENS / np.maximum(table.tokens[positions], 1))

    # What stands before a last reply is its request, however many tool calls lie between them.
    back = np.minimum(table.partner[positions], -1)
    before = beside(back) * is_main
    keys = [term_key(term) for term in evidence.question.subject]
    is_named = np.isin(table.speaker_first[positions], keys) | np.isin(table.speaker_last[positions], keys)
    return {
        "neighbours": (before + beside(1)) * (candidates.size > 1),
        "turns_before": (before + 0.6 * beside(back - 1)) * is_turn,
        "reply": before * table.asks[np.maximum(positions + back, 0)],
        "section": np.maximum.reduceat(match, table.section_starts)[table.section[positions]],
        "other_speaker": (table.speaker_first[positions] > 0) & ~is_named & is_named.any(),
    }


def _time(candidates: Candidates) -> dict[str, ArrayLike]:
    evidence, positions, day = candidates.evidence, candidates.positions, candidates.day
    table, question = evidence.table, evidence.question
    recency = 0.5 ** (np.maximum(evidence.today - day, 0) / evidence.half_life_days) - 1
    signals: dict[str, ArrayLike] = {
        "date": np.zeros(len(positions)) if evidence.date_fit is None else evidence.date_fit[positions],
        "names_a_day": question.asks_when * (table.mention_first[positions] > 0),
        "recency": recency * (day > 0) * (not question.spans and question.prefers != "oldest"),
        "present": np.where(day > 0, recency, _UNDATED) * question.asks_present_value,
    }
    if evidence.meanings and candidates.closeness:
        change = np.vecdot(candidates.closeness.centred, evidence.meanings.yardstick.change)
        signals["change"] = change * question.asks_present_value
    return signals


def _form(candidates: Candidates) -> dict[str, ArrayLike]:
    table, question, positions = candidates.evidence.table, candidates.evidence.question, candidates.positions
    tokens, recurrences = np.maximum(table.tokens[positions], 1), table.recurrences[positions]
    return {
        "length": np.log(np.clip(tokens, _FEWEST_TOKENS, _SHORT_TOKENS) / _SHORT_TOKENS),
        "cost": np.log1p(candidates.total(tokens) / _CITATION_TOKENS),
        "figure": question.asks_figure * table.has_figure[positions],
        "steps": question.asks_how * table.has_steps[positions],
        "echo": table.echo[positions] / 100 * (candidates.size == 1),
        "routine": recurrences,
        "odd_one": np.maximum(candidates.total(recurrences) / candidates.size - recurrences, 0),
    }


def _standing(candidates: Candidates) -> dict[str, ArrayLike]:
    table, positions = candidates.evidence.table, candidates.positions
    source, importance = table.source[positions], table.importance[positions]
    return {
        "source": (source <= SOURCES.index("user")) / 3 - (source >= SOURCES.index("tool")),
        "journal": table.in_journal[positions],
        "aside": table.is_aside[positions],
        "type": table.type[positions] < TYPES.index("task"),
        "importance": (importance > 0) * (importance - 5) / 5,
        "noise": importance == 0,
    }
