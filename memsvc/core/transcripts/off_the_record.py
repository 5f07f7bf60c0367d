"""Which turns of a conversation a request for privacy covers. Replies and tool traffic go too, since they repeat it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from memsvc.core.transcripts.turns import Turn
from memsvc.store.workspace.records import Record
from memsvc.text.privacy import BEFORE, EARLIER, NEXT, ONWARD, PRIVATE, THIS, Reach, reach_of, resumes


@dataclass
class OffTheRecord:
    reach: Reach = frozenset()  # of the latest exchange
    hidden: dict[int, Reach] = field(default_factory=dict)  # by a turn's index
    points_back: bool = False  # at the exchange before all of these turns

    @classmethod
    def of(cls, turns: Sequence[Turn], reach: Reach = frozenset()) -> "OffTheRecord":
        """`reach` is that of the exchange before these turns, which may have come in another flush."""
        found, starts = cls(reach), exchange_starts(turns)
        found._hide(range(starts[0] if starts else len(turns)))
        for number, (start, stop) in enumerate(pairwise([*starts, len(turns)])):
            own = next(index for index in range(start, stop) if turns[index].role == "user")
            asked = reach_of(text := turns[own].text)
            if asked & {BEFORE, EARLIER}:
                first = starts[number - 1] if number and EARLIER not in asked else 0
                found.hidden = dict.fromkeys(range(first, start), frozenset({THIS})) | found.hidden
                found.points_back |= not number
            if ONWARD in found.reach and not resumes(text):
                asked |= {THIS, ONWARD}
            found.reach = asked | {THIS} if NEXT in found.reach else asked
            if found.reach:
                found._hide(range(start, stop))
            elif any(PRIVATE in turn.text for turn in turns[start:stop] if "user" in (turn.role, turn.sent_as)):
                found.reach = frozenset({THIS})
                found._hide(range(own + 1, stop))
        return found

    def _hide(self, indices: range) -> None:
        self.hidden |= dict.fromkeys(indices if self.reach else (), self.reach)

    def blanked(self, turns: Sequence[Turn]) -> list[Turn]:
        """A hidden turn keeps its place and loses its words."""
        return [
            replace(turn, text="", private=self.hidden[n]) if n in self.hidden else turn for n, turn in enumerate(turns)
        ]


def exchange_starts(turns: Sequence[Turn]) -> list[int]:
    """An exchange starts with the user's turn, or with what was pasted ahead of it."""
    starts = []
    for index, turn in enumerate(turns):
        if turn.role == "user":
            start = index
            while start and turns[start - 1].sent_as == "user":
                start -= 1
            starts.append(start)
    return starts


def last_exchange(records: Sequence[Record]) -> Sequence[Record]:
    start = next((n for n in reversed(range(len(records))) if records[n].get("role") == "user"), 0)
    while start and records[start - 1].get("role") == "external":  # pasted ahead of it
        start -= 1
    return records[start:]


def reach_after(exchange: Sequence[Record]) -> Reach:
    """Of an exchange in the journal."""
    opening = next((record for record in exchange if record.get("role") == "user"), {})
    return frozenset(opening.get("private") or [THIS] * (PRIVATE in opening.get("text", "")))
