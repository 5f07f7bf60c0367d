"""BM25 over the stored postings, for texts and for whole files."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from memsvc.store.index.catalog import NOTES, Positions, Table
from memsvc.store.index.protocol import Floats, Ints
from memsvc.text.terms import is_unspaced

K1 = 1.2
B = 0.6
# A word that no note holds makes every match less complete. An absent bigram may only straddle two words.
_ABSENT_WORD, _ABSENT_BIGRAM = 0.7, 0.25
# No entry holds every term of a long query, so less is expected for each further one.
_USUAL_TERMS = 8
_ENTRIES_PER_HEADING = 4

_SHORTEST = 4
_SHORTEST_MISSPELT = 6  # One edit turns a shorter word into too many others.
_MOST = 8


@dataclass(frozen=True)
class Postings:
    """The sorted slots of the texts that hold a term. A near spelling counts as less than one occurrence."""

    in_body: Positions
    counts: Floats
    in_heading: Positions
    heading_counts: Floats

    def __bool__(self) -> bool:
        return bool(len(self.in_body) or len(self.in_heading))

    def among(self, kinds: Ints, kind: int) -> "Postings":
        kept = kinds[self.in_body] == kind
        return replace(self, in_body=self.in_body[kept], counts=self.counts[kept])

    def including(self, slots: list[int]) -> "Postings":
        in_body = np.union1d(self.in_body, slots)
        counts = looked_up(self.in_body, self.counts, in_body)
        return replace(self, in_body=in_body, counts=np.where(counts > 0, counts, np.float32(1)))


@dataclass(frozen=True)
class Keywords:
    """Scores are about 1 for holding every term, whatever the size of the workspace."""

    postings: Mapping[str, Postings]
    shares: Floats  # for each term: what holding it is worth
    of_slot: Floats
    of_file: Floats

    def counts(self, slots: Positions) -> tuple[Floats, Floats]:
        """How often each term (a row) is in the body of each text (a column), and in its headings."""
        body, heading = np.zeros((2, len(self.postings), len(slots)), np.float32)
        for row, term in enumerate(self.postings.values()):
            body[row] = looked_up(term.in_body, term.counts, slots)
            heading[row] = looked_up(term.in_heading, term.heading_counts, slots)
        return body, heading


def saturated(counts: Floats, lengths: Floats) -> Floats:
    """BM25's worth of a term's count in a text, whose length is given against the average."""
    worth: Floats = (K1 + 1) * counts / (counts + K1 * (1 - B + B * lengths))
    return worth


def match_keywords(postings: Mapping[str, Postings], table: Table) -> Keywords:
    """In the notes alone, whose words would seem common or rare by what some tool has printed."""
    postings = {term: found.among(table.slot_kind, NOTES) for term, found in postings.items()}
    texts, files = int(np.count_nonzero(table.slot_kind == NOTES)), len(table.paths)
    of_slot, of_file = np.zeros(len(table.slot_length), np.float32), np.zeros(files, np.float32)
    rarities = np.zeros(len(postings), np.float32)
    file_damping = K1 * (1 - B + B * np.maximum(table.file_size, 1))
    file_rarities = np.zeros(len(postings), np.float32)
    for row, found in enumerate(postings.values()):
        in_file = np.bincount(table.slot_file[found.in_body], np.minimum(found.counts, 1), files)
        in_file = in_file + np.bincount(table.slot_file[found.in_heading], found.heading_counts, files)
        holders = min(len(found.in_body) + math.ceil(len(found.in_heading) / _ENTRIES_PER_HEADING), texts)
        rarities[row], file_rarities[row] = (
            rarity(holders, texts),
            rarity(int(np.count_nonzero(in_file)), table.note_files),
        )
        of_slot[found.in_body] += rarities[row] * saturated(found.counts, table.slot_length[found.in_body])
        is_repeated = looked_up(found.in_body, found.counts, found.in_heading) > 0
        of_slot[found.in_heading] += rarities[row] * found.heading_counts * np.where(is_repeated, 0.3, 0.8)
        of_file += file_rarities[row] * in_file / (in_file + file_damping)
    text_scale, file_scale = usual_total(postings, rarities), usual_total(postings, file_rarities * 3 / (3 + K1), 0.8)
    return Keywords(postings, rarities / text_scale, of_slot / text_scale, of_file / file_scale)


def usual_total(postings: Mapping[str, Postings], rarities: Floats, easing: float = 0.5) -> np.float32:
    """What a good match holds of a query with terms of these rarities."""
    shares = [1 if found else _ABSENT_BIGRAM if is_unspaced(term) else _ABSENT_WORD for term, found in postings.items()]
    return np.float32((np.dot(shares, rarities) + 1e-9) * (_USUAL_TERMS / max(len(postings), _USUAL_TERMS)) ** easing)


def rarity(holders: int, among: int) -> float:
    """Lucene's inverse document frequency, which stays positive in a workspace of one or two notes."""
    return math.log(1 + (among - holders + 0.5) / (holders + 0.5))


def looked_up(holders: Positions, counts: Floats, slots: Positions) -> Floats:
    if not len(holders):
        return np.zeros(len(slots), np.float32)
    places = np.minimum(np.searchsorted(holders, slots), len(holders) - 1)
    found: Floats = counts[places] * (holders[places] == slots)
    return found


def near_terms(term: str, terms_starting: Callable[[str], Sequence[str]]) -> list[str]:
    """Terms that start with this one, or else are one slip away from it. The first letter is taken to be right."""
    if len(term) < _SHORTEST or not term.isalpha():
        return []
    known = [other for other in terms_starting(term[0]) if len(other) >= _SHORTEST]
    longer = sorted((other for other in known if other.startswith(term)), key=len)
    if longer or len(term) < _SHORTEST_MISSPELT:
        return longer[:_MOST]
    return [other for other in known if _is_one_slip(term, other)][:_MOST]


def _is_one_slip(typed: str, known: str) -> bool:
    """A letter added, dropped, changed or swapped. A slip can also keep the stemmer from cutting off an ending."""
    if not -1 <= len(typed) - len(known) <= 4 or (typed[2] not in known[1:4] and typed[1] != known[1]):
        return False
    same = next((n for n, pair in enumerate(zip(typed, known, strict=False)) if pair[0] != pair[1]), len(known))
    rest, wanted = typed[same:], known[same:]
    mended = (rest[1:], wanted[:1] + rest, wanted[:1] + rest[1:], rest[1:2] + rest[:1] + rest[2:])
    return wanted in mended or (len(known) >= _SHORTEST_MISSPELT and any(one.startswith(wanted) for one in mended))
