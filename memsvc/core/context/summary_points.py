"""What a summary is made from: a conversation's main turns, its earlier summaries and its session's notes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from memsvc.core.capture.turn_records import Redactor
from memsvc.core.context.display import is_trusted
from memsvc.core.context.trimming import MessageGroup
from memsvc.core.notes.safety import without_hidden_characters
from memsvc.core.transcripts.turns import Turn
from memsvc.store.store import Store
from memsvc.text.budget import GAP, sentences
from memsvc.text.dialogue import main_turns
from memsvc.text.phrases import without_speaker
from memsvc.text.terms import content_terms

GOAL, NEXT, CONSTRAINTS, DECISIONS = "Goal", "Next step", "Constraints", "Decisions and reasons"
QUESTIONS, TASKS, FACTS = "Open questions", "Still to do", "Facts and findings"
USER, REPLY = "User", "Reply"
EXCERPTS = "Excerpts, newest first"

_CITED = re.compile(rf"- (?:({USER}|{REPLY}): )?(.+) \[(t[0-9a-f]{{14}})\]")
_PART_OF_TYPE = {"preference": CONSTRAINTS, "decision": DECISIONS, "task": TASKS}
_CARRIED_PARTS = (GOAL, CONSTRAINTS, DECISIONS, QUESTIONS, TASKS, FACTS)


@dataclass(frozen=True)
class Point:
    part: str  # a section of the summary, or who spoke
    text: str
    evidence: str | None = None
    is_carried: bool = False  # from an earlier summary

    @property
    def is_spoken(self) -> bool:
        return self.part in (USER, REPLY)

    @property
    def line(self) -> str:
        speaker = f"{self.part}: " if self.is_spoken else ""
        return f"- {speaker}{one_line(self.text)}" + (f" [{self.evidence}]" if self.evidence else "")


def one_line(text: str) -> str:
    return " ".join(without_hidden_characters(text).split())


def conversation_points(
    groups: Sequence[MessageGroup], turns: Sequence[Turn], ids: Sequence[str], redactor: Redactor, stored: set[str]
) -> list[Point]:
    """The main turns and the points of earlier summaries, oldest first."""
    placed: list[tuple[float, Point]] = []
    is_off_the_record = False
    for index in main_turns([turn.role for turn in turns]):
        turn = turns[index]
        # A reply tends to repeat what it answers.
        is_off_the_record = not turn.text if turn.role == "user" else is_off_the_record
        if not is_off_the_record:
            placed.append((index, Point(USER if turn.role == "user" else REPLY, turn.text, ids[index])))
    position = 0
    for group in groups:
        position = max(group.turns, default=position - 1) + 1
        for point in _summary_points(group.opening) if group.is_summary else ():
            if point.evidence in stored:
                text = redactor.turn(point.evidence or "", Turn("user", point.text)).text
                placed.append((position - 0.5, replace(point, text=text)))
    return [point for _, point in sorted(placed, key=lambda pair: pair[0])]


def _summary_points(summary: str) -> list[Point]:
    """Without its next step, which later work has overtaken."""
    title = ""
    listed: list[Point] = []
    spoken: list[Point] = []
    for line in summary.splitlines():
        if line.startswith("## "):
            title = line.removeprefix("## ")
        elif cited := _CITED.fullmatch(line):
            if title == EXCERPTS and cited[1]:
                spoken.append(Point(cited[1], cited[2], cited[3], is_carried=True))
            elif title in _CARRIED_PARTS:
                listed.append(Point(title, line[2 : cited.end(2)], cited[3], is_carried=True))
    return [*listed, *reversed(spoken)]


def still_standing(store: Store, points: Sequence[Point]) -> Iterator[Point]:
    """Without the sentences that are withheld, or from which a note was taken that has since been replaced."""
    history = store.ledger.history()
    replaced = history.retired | {key for key, record in history.successors.items() if record.get("entry") == key}
    words = {found.entry.id: found.entry.body for found in store.reader.with_ids(replaced)}
    # A note that was corrected in its place has left its old words only in the journal.
    for _, _, record in store.journal.naming(replaced - words.keys()):
        if record["kind"] == "replacing" and record.get("entry") in replaced:
            words.setdefault(record["entry"], record.get("text", ""))
    by_origin: dict[str | None, list[frozenset[str]]] = {}
    for key, text in words.items():
        for origin in history.ancestors(key):
            by_origin.setdefault(origin, []).append(_note_terms(text))

    def is_gone(sentence: str, origin: str | None) -> bool:
        terms = _note_terms(sentence) if origin in by_origin else frozenset()
        is_its_source = any(2 * len(terms & note) > max(len(terms), len(note)) for note in by_origin.get(origin, ()))
        return Redactor.is_withheld(sentence) or is_its_source

    for point in points:
        text = "".join(f"{GAP} " if is_gone(one, point.evidence) else one for one in sentences(point.text))
        if text.strip(f"{GAP} \n") and point.evidence not in replaced:
            yield replace(point, text=text.strip())


def session_notes(store: Store, session: str | None) -> Iterator[Point]:
    """As they stand now, oldest first."""
    history = store.ledger.history()
    own = [key for key, record in history.written.items() if session and record.get("session") == session]
    notes = {found.entry.id: found.entry for found in store.reader.with_ids(own) if not found.is_retired}
    for key in own:
        if (note := notes.get(key)) and is_trusted(note.source) and note.type != "log":
            yield Point(_PART_OF_TYPE.get(note.type, FACTS), note.body, next(iter(history.origins(key)), key))


def _note_terms(text: str) -> frozenset[str]:
    """The same for a note and for the sentence that it copies."""
    return frozenset(content_terms(without_speaker(text)))
