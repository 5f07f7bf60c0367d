"""Following the lines of the belief files from one save to the next, and telling which line replaced which."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from datetime import date
from difflib import SequenceMatcher
from functools import cache

from memsvc.store.workspace.claims import Claim, are_parallel, changes_meaning, claims_of, have_one_label, plain, shared
from memsvc.store.workspace.entries import Entry
from memsvc.store.workspace.records import new_id

# A line that goes and one that comes within this time may be two steps of one edit.
EDIT_SECONDS = 15 * 60
MOST_LINES = 4000
MOST_EDITS = 200
_MOST_CANDIDATES = 6
_MOST_COMPARISONS = 40_000  # Beyond that the file was replaced, not edited.
# Shares of common terms.
_SAME_WORDS, _SOME_WORDS = 0.6, 0.3
# Similarities on the model's scale. Marking a log as outdated takes more than leading to the new line.
_RELATED, _SURELY_RELATED, _RELATED_ELSEWHERE = 0.28, 0.35, 0.8


@dataclass(frozen=True)
class Line:
    """An entry of a belief file, now or earlier. Times are those of the saves, in seconds since the epoch."""

    path: str
    id: str
    context: str
    body: str
    key: str = field(default_factory=new_id)  # Unlike the id, it stays when the line moves.
    added: float = 0.0  # 0 unless a hand was seen to add it
    removed: float = 0.0
    day: str = ""  # when its removal was seen
    candidates: dict[str, bool] = field(default_factory=dict)  # may have replaced it; true for those in its place
    model: str = ""  # that made the two below
    similarities: dict[str, float] = field(default_factory=dict)
    vector: str = ""


@dataclass(frozen=True)
class Edit:
    old: Line
    new: Line  # It stands in the file.
    claims: tuple[Claim, ...]  # Empty if the pairing is not sure enough to outdate anything.

    @property
    def day(self) -> date:
        return date.fromisoformat(self.old.day)

    def outdates(self, entry: Entry) -> bool:
        """Whether a log line or a turn repeats what the edit took back, and is no later than the edit."""
        if entry.id == self.new.id or (entry.day is not None and entry.day > self.day):
            return False
        return any(claim.is_repeated_in(entry.context, entry.body) for claim in self.claims)


def followed(known: list[Line], found: list[Line], time: float, day: date, *, by_hand: bool) -> list[Line]:
    """The lines that were `found` at a save, with the removed ones still in their places among them."""
    time = max([time, *(max(line.added, line.removed) + 0.001 for line in known)])
    standing = _recognised(known, found, time)
    keys = {line.key for line in standing}
    lines = _merged(known, standing, lambda line: line if line.removed else replace(line, removed=time, day=str(day)))
    just_removed = {line.key for line in known if not line.removed and line.key not in keys}
    if by_hand:
        lines = _with_candidates(lines, time, {line.key for line in lines if line.removed})
        lines = _with_undoing(lines, [line for line in known if line.removed and line.key in keys])
        return _bypassing(lines, _fragments(lines))
    lines = _bypassing(_with_candidates(lines, time, just_removed, only_now=True), just_removed)
    return [replace(line, added=0) if line.added == time else line for line in lines]


def pruned(lines: list[Line], now: float) -> list[Line]:
    """Less the removed lines that can no longer be part of an edit, and the oldest ones if there are too many."""
    by_key = {line.key: line for line in lines}
    removed = sorted((line for line in lines if line.removed), key=lambda line: -line.removed)
    recent = {line.key for line in removed if now - line.removed < EDIT_SECONDS}
    ends = by_key.keys() - {line.key for line in removed} | recent
    useful = recent | _leading_to(
        removed, ends, lambda old, key: key not in old.similarities or _fit(old, by_key[key])[0] > 0
    )
    paired = [line.key for line in removed if line.key in useful and line.candidates][:MOST_EDITS]
    waiting = [line.key for line in removed if line.key in useful and not line.candidates][:MOST_LINES]
    return without(lines, {line.key for line in removed}.difference(paired, waiting))


def without(lines: list[Line], keys: set[str]) -> list[Line]:
    return [
        line if keys.isdisjoint(line.candidates) else _choosing(line, line.candidates, keys)
        for line in lines
        if line.key not in keys
    ]


def earlier_wordings(lines: list[Line], keys: set[str]) -> set[str]:
    """The keys of the removed lines that these may have replaced, in one step or several."""
    return _leading_to(lines, keys, lambda *_: True)


def edits_in(lines: list[Line]) -> list[Edit]:
    """Each removed line that a standing one corrects, newest first."""
    by_key = {line.key: line for line in lines}
    olds = sorted((line for line in lines if line.candidates), key=lambda line: -line.removed)
    fits = {(old.key, key): _fit(old, by_key[key]) for old in olds for key in old.candidates}

    def is_taken(old: Line, key: str) -> bool:
        """A line that stood beside the old one has the better claim to this successor."""
        rivals = (one for one in olds if key in one.candidates and one.added < old.removed and old.added < one.removed)
        return any(fits[one.key, key] > fits[old.key, key] for one in rivals)

    ends = {line.key: (line, True) for line in lines if not line.removed}
    edits = []
    for old in olds:  # A successor is removed later than its predecessor, so its own end is known by now.
        usable = [key for key in old.candidates if key in ends and fits[old.key, key][0] and not is_taken(old, key)]
        if not usable:
            continue
        best = max(usable, key=lambda key: fits[old.key, key])
        new, is_sure = ends[old.key] = ends[best][0], ends[best][1] and fits[old.key, best][0] == 2
        # A sentence that was split, or whose subject became a heading, has lost nothing.
        others = (by_key[key] for key in old.candidates if key != new.key and not by_key[key].removed)
        parts = [one.body for one in others if not changes_meaning(one.body, old.body, one.context)]
        beside = "\n".join([new.context if new.context != old.context else "", *parts])
        if changes_meaning(old.body, new.body, beside):
            edits.append(Edit(old, new, claims_of(old.context, old.body, new.body, beside) if is_sure else ()))
    return edits


def _fit(old: Line, new: Line) -> tuple[int, float]:
    """0 if `new` does not replace `old`, 1 if it seems to, and 2 if it surely does; then how alike they are."""
    words, meaning = shared(old.body, new.body), old.similarities.get(new.key, 0)
    if are_parallel(old.body, new.body):
        level = 0
    elif words >= _SAME_WORDS or have_one_label(old.body, new.body):
        level = 2
    elif old.candidates[new.key]:
        level = (meaning >= _RELATED) + (meaning >= _SURELY_RELATED)
    else:
        level = 2 * (meaning >= _RELATED_ELSEWHERE)
    return level, words + meaning


def _recognised(known: list[Line], found: list[Line], time: float) -> list[Line]:
    """A line is the same one if its words are, wherever it stands now."""
    matched: dict[int, Line] = {}
    words = cache(plain)
    identities: list[Callable[[Line], Hashable]] = [
        lambda line: (line.path, line.context, line.body),
        lambda line: (line.context, words(line.body)),
        lambda line: words(line.body),
    ]
    for identity in identities:
        if not (waiting := [number for number in range(len(found)) if number not in matched]):
            break
        taken, free = {line.key for line in matched.values()}, defaultdict(list)
        for line in sorted(known, key=lambda line: bool(line.removed)):
            # Under another heading, the words of a line that was corrected are about something else.
            if line.key not in taken and not (line.candidates and identity is identities[-1]):
                free[identity(line)].append(line)
        for number in waiting:
            if same := free.get(identity(found[number])):
                matched[number] = same.pop(0)
    return [
        replace(line, key=old.key, added=old.added) if (old := matched.get(number)) else replace(line, added=time)
        for number, line in enumerate(found)
    ]


def _merged(known: list[Line], standing: list[Line], as_removed: Callable[[Line], Line]) -> list[Line]:
    before, after = [line.key for line in known], [line.key for line in standing]
    keys, lines = set(after), []
    for _, start, stop, first, last in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        lines += [as_removed(line) for line in known[start:stop] if line.key not in keys]
        lines += standing[first:last]
    return lines


def _with_candidates(lines: list[Line], time: float, keys: set[str], only_now: bool = False) -> list[Line]:
    """Give the recently removed lines among `keys` the recently added lines that may have replaced them."""
    since = time if only_now else time - EDIT_SECONDS
    olds = [place for place, line in enumerate(lines) if line.key in keys and line.removed >= since]
    news = [place for place, line in enumerate(lines) if not line.removed and line.added >= since]
    if len(olds) * len(news) > _MOST_COMPARISONS:
        return lines
    lines, by_key = list(lines), {line.key: line for line in lines}
    for place in olds:
        old = lines[place]
        near, found = _gap_around(lines, place), dict(old.candidates)
        for new, is_near in ((lines[other], other in near) for other in news):
            # Two lines that came together stood side by side, and a pair that was seen before keeps its place.
            if new.added > old.added and time in (new.added, old.removed):
                in_place = is_near and (old.path, old.context) == (new.path, new.context)
                if in_place or _could_have_moved(old, new):
                    found[new.key] = in_place
        ranked = sorted(found, key=lambda key: (-shared(old.body, by_key[key].body), -by_key[key].added))
        latest = max(found, key=lambda key: (found[key], by_key[key].added), default="")
        lines[place] = _choosing(old, found, set(ranked[_MOST_CANDIDATES:]) - {latest})
    return lines


def _gap_around(lines: list[Line], place: int) -> range:
    """The places between the nearest lines that have stood all along."""
    old = lines[place]

    def is_in_gap(other: int) -> bool:
        if not 0 <= other < len(lines) or abs(other - place) > MOST_EDITS:
            return False
        return bool(lines[other].removed) or lines[other].added > max(old.added, old.removed - EDIT_SECONDS)

    first = last = place
    while is_in_gap(first - 1):
        first -= 1
    while is_in_gap(last + 1):
        last += 1
    return range(first, last + 1)


def _could_have_moved(old: Line, new: Line) -> bool:
    if old.context == new.context:
        return shared(old.body, new.body) >= _SOME_WORDS or have_one_label(old.body, new.body)
    one, other = (f"{line.context.rpartition(' > ')[2]} {line.body}" for line in (old, new))
    return shared(one, other) >= _SAME_WORDS and not are_parallel(one, other)


def _with_undoing(lines: list[Line], restored: list[Line]) -> list[Line]:
    """A line that comes back replaces those that had replaced it."""
    by_key = {line.key: line for line in lines}
    for line in restored:
        waiting, seen = list(line.candidates), set()
        for key in waiting:
            if key not in seen and (later := by_key[key]).removed:
                seen.add(key)
                waiting += later.candidates
                by_key[key] = replace(later, candidates=later.candidates | {line.key: True})
    return list(by_key.values())


def _fragments(lines: list[Line]) -> set[str]:
    """The removed lines that were only the start of another, saved while it was being typed or deleted."""
    by_key = {line.key: line for line in lines}
    pairs = [(old, by_key[key]) for old in lines for key in old.candidates]
    return {
        part.key
        for part, whole in (*pairs, *(pair[::-1] for pair in pairs))
        if part.removed and part.removed - part.added < EDIT_SECONDS and whole.body.startswith(part.body)
    }


def _bypassing(lines: list[Line], keys: set[str]) -> list[Line]:
    """Less these removed lines, whose predecessors take over their candidates."""
    gone = {line.key: line.candidates for line in lines if line.key in keys}
    inherited = [
        replace(line, candidates={new: near for key in both for new, near in gone[key].items()} | line.candidates)
        if (both := keys.intersection(line.candidates))
        else line
        for line in lines
    ]
    return without(inherited, keys)


def _choosing(line: Line, candidates: dict[str, bool], dropped: set[str]) -> Line:
    kept = {key: in_place for key, in_place in candidates.items() if key not in dropped}
    return replace(line, candidates=kept, similarities={k: v for k, v in line.similarities.items() if k in kept})


def _leading_to(lines: list[Line], ends: set[str], may_follow: Callable[[Line, str], bool]) -> set[str]:
    reached = set(ends)
    for old in sorted((line for line in lines if line.candidates), key=lambda line: -line.removed):
        if any(key in reached and may_follow(old, key) for key in old.candidates):
            reached.add(old.key)
    return reached - ends
