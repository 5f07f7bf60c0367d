"""The first step of an import: the new turns of many conversations go into the journal."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

from memsvc.core.capture.turn_records import Redactor, noted_turns, turn_ids, turn_record
from memsvc.core.masking import with_answers_masked
from memsvc.core.transcripts.messages import turns_of
from memsvc.core.transcripts.off_the_record import OffTheRecord
from memsvc.core.transcripts.reading import Transcript
from memsvc.core.transcripts.sources import Source
from memsvc.core.transcripts.turns import Turn
from memsvc.store.workspace.files import Files
from memsvc.store.workspace.journal import IMPORTED, RULES
from memsvc.store.workspace.records import Author, Record
from memsvc.text.forgotten import FORGOTTEN

_SECOND = timedelta(seconds=1)  # The journal keeps no fractions.


@dataclass(frozen=True)
class Conversation:
    author: Author
    turns: list[Turn]
    times: list[datetime]  # a turn without one has that of the turn before it, or else the file's

    @classmethod
    def of(cls, files: Files, source: Source, transcript: Transcript, agent: str | None) -> "Conversation":
        turns, times = turns_of(transcript.messages), []
        time = next((turn.time for turn in turns if turn.time), source.modified)
        for turn in turns:
            times.append(files.settings.local(time := turn.time or time))
        author = files.author(agent, transcript.session[:200])
        return cls(replace(author, host=transcript.host), turns, times)

    def within(self, first: date, last: date) -> list[int]:
        return [number for number, time in enumerate(self.times) if first <= time.date() <= last]


def new_records(
    files: Files, conversations: Sequence[Conversation], first: date, last: date, seen: set[str]
) -> Iterator[list[Record]]:
    """For each conversation, the turns of these days that are neither in the journal nor `seen`. They are then seen."""
    redactor, stored = Redactor(files.settings, files.ledger.history()), files.journal.turns().sessions
    journaled = files.journal.conversations([one.author.session for one in conversations])
    for one in conversations:
        private = OffTheRecord.of(one.turns)
        ids, turns = (
            turn_ids(one.turns, one.author.session or "", stored),
            with_answers_masked(private.blanked(one.turns)),
        )
        records = [
            turn_record(ids[n], redactor.turn(ids[n], turns[n], author), author) | private.fields(n)
            for n in one.within(first, last)
            if ids[n] not in stored and ids[n] not in seen
            for author in [replace(one.author, time=one.times[n])]
        ]
        seen.update(record["id"] for record in records)
        own = set(ids)
        hooked = [old for old in journaled[one.author.session] if not old.get(IMPORTED) and old["id"] not in own]
        yield [record | {IMPORTED: True} for record in _not_hooked(records, hooked, one)]


def _not_hooked(records: list[Record], hooked: list[Record], conversation: Conversation) -> list[Record]:
    """A host that hands its messages to a hook gives them other ids than its transcript does, and Hermes later times.

    So they are matched by their words, the latest first, or by their exchange once words have been forgotten.
    """
    asked = sorted(
        time for time, turn in zip(conversation.times, conversation.turns, strict=True) if turn.role == "user"
    )

    def place(record: Record) -> tuple[int, str | None]:
        return bisect_left(asked, datetime.fromisoformat(record["time"]).astimezone() + _SECOND), record.get("role")

    saved = Counter((old.get("role"), old.get("text")) for old in hooked)
    cut = {place(old) for old in hooked if FORGOTTEN in (old.get("text") or FORGOTTEN)}
    new = []
    for record in reversed(records):
        saved[words := (record["role"], record["text"])] -= 1
        if saved[words] < 0 and not (cut and place(record) in cut):
            new.append(record)
    return new[::-1]


def write_records(files: Files, records: Sequence[Record]) -> None:
    noted = noted_turns(files.ledger.history())
    files.journal.mark([record["id"] for record in records if record["id"] in noted], RULES, files.author(None))
    files.journal.add(sorted(records, key=lambda record: record["time"][:10]))
