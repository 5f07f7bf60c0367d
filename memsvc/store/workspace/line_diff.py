"""Which line of the belief files took which one's place, from one save to the next."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from memsvc.text.budget import sentences
from memsvc.text.terms import content_terms
from memsvc.text.wording import wording

# A line that goes and one that comes within this time may be two steps of one edit.
EDIT_SECONDS = 15 * 60
_MOST_COMPARISONS = 40_000  # Beyond that the file was replaced, not edited.
_SMALL_GAP = 3  # In a longer run of changed lines, the place alone does not say which took which one's.
_MOST_WORDS = 0.6  # The share of common terms that pairs two lines in different places.


@dataclass(frozen=True)
class Line:
    """An entry, now or earlier. Times are those of the saves, in seconds since the epoch."""

    path: str
    id: str
    context: str
    body: str
    added: float = 0.0  # 0 unless a hand was seen to add it
    removed: float = 0.0


@dataclass(frozen=True)
class Diff:
    lines: list[Line]  # those of the new save, with the recently removed ones still in their places
    kept: dict[tuple[str, str], Line]  # by its path and id before, each line that stays, wherever it is now
    pairs: list[tuple[Line, Line]]  # a line that went, and the one that took its place


def diff(known: list[Line], found: list[Line], time: float, *, by_hand: bool) -> Diff:
    known = [line for line in known if not line.removed or time - line.removed < EDIT_SECONDS]
    stays = _recognised(known, found)
    now = [replace(line, added=known[stays[n]].added if n in stays else time * by_hand) for n, line in enumerate(found)]
    standing = {(line.context, wording(line.body)) for line in now}
    staying = {*stays.values(), *(n for n, line in enumerate(known) if (line.context, wording(line.body)) in standing)}
    # A paragraph that is divided, or joined to another, keeps its sentences.
    said = {wording(part) for n, line in enumerate(now) if n not in stays for part in sentences(line.body)}
    # Each side's lines by their place in `known`, which a new line has none of.
    steps = SequenceMatcher(None, range(len(known)), [stays.get(n, -1) for n in range(len(now))], autojunk=False)
    lines: list[Line] = []
    gaps: list[tuple[list[Line], list[Line]]] = []
    for _, start, stop, first, last in steps.get_opcodes():
        gone = [known[n] for n in range(start, stop) if n not in staying and (by_hand or known[n].removed)]
        come = [now[n] for n in range(first, last) if n not in stays and by_hand]
        is_reflowed = _joined(gone) == _joined(come)
        gone = [
            replace(line, removed=line.removed or time)
            for line in gone
            if not (is_reflowed or said.issuperset(map(wording, filter(str.strip, sentences(line.body)))))
        ]
        lines += [*now[first:last], *gone]
        gaps += [(gone, come)] if gone else []
    pairs = _pairs(gaps, now, time) if by_hand else []
    replaced = {old for old, _ in pairs}
    kept = {(known[old].path, known[old].id): now[new] for new, old in stays.items()}
    return Diff([line for line in lines if line not in replaced], kept, pairs)


def _recognised(known: list[Line], found: list[Line]) -> dict[int, int]:
    """A line is the same one if its words are, wherever it stands now. Gives its old place by its new one."""
    stays: dict[int, int] = {}
    identities: list[Callable[[Line], Hashable]] = [
        lambda line: (line.path, line.context, line.body),
        lambda line: (line.context, wording(line.body)),
        lambda line: wording(line.body),
    ]
    for identity in identities:
        taken, free = set(stays.values()), defaultdict[Hashable, deque[int]](deque)
        for number, line in enumerate(known):
            if number not in taken:
                free[identity(line)].append(number)
        for number, line in enumerate(found):
            if number not in stays and (same := free.get(identity(line))):
                stays[number] = same.popleft()
    return stays


def _pairs(gaps: list[tuple[list[Line], list[Line]]], now: list[Line], time: float) -> list[tuple[Line, Line]]:
    """Under one heading: the lines that share most words first, and then those in the same place."""
    recent = [line for line in now if time - line.added < EDIT_SECONDS]
    if sum(len(gone) for gone, _ in gaps) * len(recent) > _MOST_COMPARISONS:
        return []
    headings = {(line.path, line.context) for line in now}
    terms = {line: content_terms(line.body) for line in (*recent, *(old for gone, _ in gaps for old in gone))}
    offers = []
    for gone, come in gaps:
        for place, old in enumerate(gone):
            for new in recent:
                shared = 2 * len(terms[old] & terms[new]) / (len(terms[old]) + len(terms[new]) or 1)
                is_under = (old.path, old.context) == (new.path, new.context)
                is_renamed = old.path == new.path and (old.path, old.context) not in headings and shared > 0
                if new in come and (is_under or is_renamed) and (shared or max(len(gone), len(come)) <= _SMALL_GAP):
                    offers.append((-shared, abs(place - come.index(new)), old, new))
                elif is_under and shared >= _MOST_WORDS and new.added > old.added and time in (new.added, old.removed):
                    offers.append((-shared, len(now), old, new))
    pairs, taken = [], set[Line]()
    for *_, old, new in sorted(offers, key=lambda offer: offer[:2]):
        if taken.isdisjoint((old, new)):
            taken |= {old, new}
            pairs.append((old, new))
    return pairs


def _joined(lines: list[Line]) -> str:
    return " ".join(wording(line.body) for line in lines)
