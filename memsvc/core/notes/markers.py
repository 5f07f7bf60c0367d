"""What the ledger keeps of a forget: ids and salted hashes, by which a flush or another clone does the same."""

import math
import secrets
from bisect import bisect_right
from dataclasses import dataclass, field
from datetime import date
from itertools import accumulate
from typing import Self

from memsvc.store.workspace.entries import fingerprint
from memsvc.store.workspace.ledger import History
from memsvc.store.workspace.records import Record, day_of, seconds_of
from memsvc.text.forgotten import FORGOTTEN, Span, blotted, clauses, is_all_forgotten
from memsvc.text.phrases import Phrase, salted_hash, tokens

# A shorter turn, such as "Yes", may well be said again.
_DISTINCT_CHARS = 30


def salt_of(history: History) -> str:
    """One for a workspace, so that checking a text costs the same however many markers there are."""
    return next((record["salt"] for record in history.forgotten if "salt" in record), None) or secrets.token_hex(8)


@dataclass
class Marker:
    salt: str
    at: float = math.inf  # What is said later is not forgotten.
    phrases: list[Phrase] = field(default_factory=list)  # Their clauses go, wherever they stand.
    entries: set[str] = field(default_factory=set)  # the turns and annotated notes that go whole
    cuts: set[str] = field(default_factory=set)  # the keys of the clauses and other notes that go
    turns: set[str] = field(default_factory=set)  # those that lose clauses
    origins: set[str] = field(default_factory=set)  # the turns that the entries came from
    linked: set[str] = field(default_factory=set)  # the entries that take with them what the ledger links to them
    # Everything goes that has all of these: the hash of a `session`, those of a `project`'s names,
    # and the days `since` and `until`.
    within: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, record: Record, history: History) -> Self:
        salt, entries = record.get("salt", ""), set(record.get("entries", ()))
        at = record.get("at") or seconds_of(record, math.inf) + 1
        origins = set[str]().union(*map(history.ancestors, entries))
        if "cuts" not in record:  # Format 1 lists a turn that lost only a sentence too.
            phrases = [Phrase(length, digest, salt, has_symbols=False) for length, digest in record.get("markers", ())]
            notes = {key for key in entries if key in history.written}
            return cls(salt, at, phrases, notes, turns=(entries | origins) - notes)
        phrases = [Phrase(length, digest, salt) for length, digest in record.get("phrases", ())]
        cuts, turns, linked = (set(record.get(name, ())) for name in ("cuts", "turns", "linked"))
        return cls(salt, at, phrases, entries, cuts, turns, origins, linked, record.get("within", {}))

    def fields(self) -> Record:
        sets = {"entries": self.entries, "cuts": self.cuts, "turns": self.turns, "linked": self.linked}
        phrases = [[phrase.length, phrase.digest] for phrase in self.phrases]
        listed = {name: sorted(values) for name, values in sets.items()}
        return {"at": self.at, "salt": self.salt, "phrases": phrases, **listed, "within": self.within}

    def key(self, place: str, text: str) -> str:
        return salted_hash([place, *tokens(text)], self.salt)

    def spans(self, text: str) -> list[Span]:
        return [span for phrase in self.phrases for span in phrase.spans(text)]

    def blotted(self, text: str) -> str:
        """Less the words alone, for a name or a heading."""
        return blotted(text, self.spans(text))

    def doomed(self, place: str, text: str, has_cuts: bool = True) -> list[Span]:
        """The clauses that go from the text in this place."""
        words, has_cuts = sorted(self.spans(text)), has_cuts and bool(self.cuts)
        starts, reach = [start for start, _ in words], [0, *accumulate((stop for _, stop in words), max)]
        return [
            (start, stop)
            for start, stop in (clauses(text) if words or has_cuts else ())
            if reach[bisect_right(starts, stop - 1)] > start
            or (has_cuts and self.key(place, text[start:stop]) in self.cuts)
        ]

    def covers(self, session: str | None, project: str | None, day: date | None) -> bool:
        """Whether this is of the conversation, project and days that are forgotten."""
        if not self.within:
            return False
        own = {"session": session and salted_hash([session], self.salt), "project": project and fingerprint(project)}
        since, until = self.within.get("since"), self.within.get("until")
        is_in_range = not (since or until) or (day is not None and (since or "") <= str(day) <= (until or "9"))
        return is_in_range and all(own[name] in self.within[name].split() for name in own.keys() & self.within.keys())

    def turn(self, record: Record, is_old: bool) -> str:
        """What is left of a turn that is about to be stored. `is_old` says that it was said before the forget."""
        key, text, session = record["id"], record["text"], record.get("session")
        is_known = self.within and len(text) > _DISTINCT_CHARS and self.key(str(session), text) in self.cuts
        if key in self.entries or is_known or (is_old and self.covers(session, record.get("project"), day_of(record))):
            return FORGOTTEN
        if key in self.origins and key not in self.turns and not self.phrases and self.linked:
            return FORGOTTEN  # The clone that forgot its note had no journal to tell which part that came from.
        if not (is_old or key in self.turns or key in self.origins):
            return str(text)
        return self.without(text, self.doomed(key, text, key in self.turns))

    def without(self, text: str, doomed: list[Span]) -> str:
        left = self.blotted(blotted(text, doomed))
        return FORGOTTEN if doomed and is_all_forgotten(left) else left
