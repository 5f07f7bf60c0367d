"""BM25 over the stored postings, for texts and for whole files."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from memsvc.index.catalog import Positions, Table
from memsvc.index.protocol import Floats, Ints
from memsvc.search.question import Question
from memsvc.text.terms import is_unspaced

K1 = 1.2
B = 0.6
# A word that no note holds makes every match less complete. An absent bigram may only straddle two words.
_ABSENT_WORD, _ABSENT_BIGRAM = 0.7, 0.25
# No entry holds every term of a long question, so less is expected for each further one.
_USUAL_TERMS = 8

Postings = Mapping[str, tuple[Positions, Ints]]


@dataclass(frozen=True)
class Keywords:
    """Scores are about 1 for holding every term, whatever the size of the workspace."""

    of_slot: Floats
    of_file: Floats
    postings: Postings


def rarity(holders: int, among: int) -> float:
    """Lucene's inverse document frequency, which stays positive in a workspace of one or two notes."""
    return math.log(1 + (among - holders + 0.5) / (holders + 0.5))


def match_keywords(postings: Postings, table: Table) -> Keywords:
    texts, files = len(table.slot_length), len(table.paths)
    of_slot, of_file = np.zeros(texts, np.float32), np.zeros(files, np.float32)
    file_damping = K1 * (1 - B + B * np.maximum(table.file_size, 1))
    full_text = full_file = 1e-9
    for term, (slots, counts) in postings.items():
        in_file = np.bincount(table.slot_file[slots], minlength=files)
        text_weight, file_weight = rarity(len(slots), texts), rarity(int(np.count_nonzero(in_file)), files)
        of_slot[slots] += text_weight * (K1 + 1) * counts / (counts + K1 * (1 - B + B * table.slot_length[slots]))
        of_file += file_weight * in_file / (in_file + file_damping)
        share = 1 if len(slots) else _ABSENT_BIGRAM if is_unspaced(term) else _ABSENT_WORD
        full_text += share * text_weight
        full_file += share * file_weight * 3 / (3 + K1)
    expected = _USUAL_TERMS / max(len(postings), _USUAL_TERMS)
    full_text, full_file = full_text * expected**0.5, full_file * expected**0.8
    return Keywords(of_slot / np.float32(full_text), of_file / np.float32(full_file), postings)


def coverage(keywords: Keywords, question: Question, slots: Positions) -> Floats:
    """The share of the question's subject that each text holds, weighted by rarity."""
    held, total = np.zeros(len(slots), np.float32), 1e-9
    for term in question.subject:
        holders = keywords.postings[term][0]
        weight = rarity(len(holders), len(keywords.of_slot))
        held += weight * _holds(holders, slots)
        total += weight
    return held / np.float32(total)


def exact_share(keywords: Keywords, question: Question, slots: Positions) -> Floats:
    """The share of the question's identifiers that each text holds."""
    share = np.zeros(len(slots), np.float32)
    for identifier in question.identifiers:
        share += _holds(keywords.postings[identifier][0], slots) / len(question.identifiers)
    return share


def _holds(holders: Positions, slots: Positions) -> Floats:
    """`holders` is sorted."""
    if not len(holders):
        return np.zeros(len(slots), np.float32)
    found: Floats = (holders.take(np.searchsorted(holders, slots), mode="clip") == slots).astype(np.float32)
    return found
