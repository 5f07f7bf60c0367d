"""What replaces a conversation once it has been flushed: a summary with evidence, and the last messages."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from memsvc.admit.notebook import Notebook
from memsvc.admit.safety import without_hidden_characters
from memsvc.admit.wording import wording
from memsvc.capture.extraction import extract
from memsvc.capture.messages import SUMMARY_CLOSE, SUMMARY_OPEN, Message
from memsvc.capture.retractions import on_the_record
from memsvc.capture.turn_records import SOURCE_OF_ROLE, Censor, turn_ids
from memsvc.capture.turns import Turn
from memsvc.context.conversation import keep
from memsvc.context.exchanges import Exchange, exchanges_of, tokens_of
from memsvc.context.packing import Item, Section, pack
from memsvc.context.plan_sections import current_task, decision_line
from memsvc.context.quoting import is_trusted
from memsvc.results.context import Compacted
from memsvc.results.reading import TYPES, EntryType
from memsvc.results.writing import Flushed
from memsvc.tasks.snapshots import read_snapshot
from memsvc.text.budget import count_tokens, cut_to_tokens, sentences
from memsvc.text.phrases import without_speaker
from memsvc.text.terms import content_terms
from memsvc.workspace.records import Author

_SUMMARY_SHARE = 0.6
_KEPT_EXCHANGES = 6
_GOAL_TOKENS = 150
_PREFACE = "Summary of the conversation so far. `memsvc why ID` or memory_search gives the original words."
_CITED = re.compile(r"- (.+) \[(t[0-9a-f]{14})\]")
_TYPE_OF_PART: dict[str, EntryType] = {
    "## Constraints": "preference",
    "## Decisions and reasons": "decision",
    "## Facts and findings": "fact",
}


@dataclass(frozen=True)
class _Point:
    text: str
    evidence: str | None = None


def compact(
    book: Notebook,
    messages: Sequence[Message],
    turns: Sequence[Turn],
    flushed: Flushed,
    max_tokens: int,
    task_name: str | None,
    author: Author,
) -> Compacted:
    problems: list[str] = []
    stored, finished = book.journal.turn_ids()
    ids = turn_ids(turns, author.session or "", finished)
    censor = Censor(book.settings, book.ledger.history())
    turns = on_the_record([censor.turn(key, turn) for key, turn in zip(ids, turns, strict=True)])
    whole = exchanges_of(messages)
    carried = [(kind, point) for kind, point in _carried(whole, censor) if point.evidence in stored]
    heard = [
        (statement.type, _Point(statement.text, ids[statement.turn]))
        for statement in extract(turns)
        if is_trusted(SOURCE_OF_ROLE[turns[statement.turn].role])
    ]
    said = _said(book, [*carried, *heard], author.session)
    task, snapshot = current_task(book, author.agent, task_name, problems), read_snapshot(book, author.agent)
    asked = [
        _Point(cut_to_tokens(" ".join(turn.text.split()), _GOAL_TOKENS), key)
        for key, turn in zip(ids, turns, strict=True)
        if turn.role == "user" and len(content_terms(turn.text)) > 1
    ]
    goal = [_Point(task.goal)] if task and task.goal else asked[:1]
    planned = f"Step {task.next.number} of {task.name}: {task.next.text}" if task and task.next else snapshot.next
    upcoming = [_Point(planned)] if planned else said["task"][-1:]
    constraints = [*map(_Point, task.constraints if task else ()), *said["preference"]]
    decisions = [*(_Point(decision_line(one), one.id) for one in (task.decisions if task else ())), *said["decision"]]
    questions = [_Point(question) for question in snapshot.questions] or _unanswered(turns, ids)
    parts = {
        "Goal": (goal, 0.2),
        "Next step": (upcoming, 0.1),
        "Constraints": (constraints, 0.2),
        "Decisions and reasons": (decisions, 0.3),
        "Open questions": (questions, 0.1),
        "Still to do": ([point for point in said["task"] if point not in upcoming], 0.1),
        "Facts and findings": ([*said["fact"], *said["finding"], *said["learning"]], 0.1),
    }
    sections = [Section(title, _items(points), share, "memory_search") for title, (points, share) in parts.items()]
    exchanges = [exchange for exchange in whole if not exchange.is_summary]
    free = max_tokens - sum(exchange.tokens for exchange in exchanges if exchange.is_system)
    draft = pack(sections, int(_SUMMARY_SHARE * free), _PREFACE, (SUMMARY_OPEN, SUMMARY_CLOSE))
    last = keep(exchanges, max_tokens - count_tokens(draft.text), most=_KEPT_EXCHANGES)
    kept = [message for exchange in last for message in exchange.messages]
    packed = pack(sections, max_tokens - tokens_of(kept), _PREFACE, (SUMMARY_OPEN, SUMMARY_CLOSE))
    cited = (point.evidence for points, _ in parts.values() for point in points)
    return Compacted(
        summary=packed.text,
        messages=kept,
        tokens=count_tokens(packed.text) + tokens_of(kept),
        goal=goal[0].text if goal else None,
        constraints=[point.text for point in constraints],
        decisions=[point.text for point in decisions],
        open_questions=[point.text for point in questions],
        next_step=upcoming[0].text if upcoming else None,
        evidence=[key for key in dict.fromkeys(cited) if key and key in stored],
        omitted=packed.omitted,
        flushed=replace(flushed, degraded=[*flushed.degraded, *problems]),
    )


def _carried(exchanges: Sequence[Exchange], censor: Censor) -> Iterator[tuple[EntryType, _Point]]:
    """The points of earlier summaries, whose turns are no longer among the messages."""
    for exchange in exchanges:
        kind = None
        for line in exchange.opening.splitlines() if exchange.is_summary else ():
            if line.startswith("## "):
                kind = _TYPE_OF_PART.get(line)
            elif kind and (cited := _CITED.fullmatch(line)):
                yield kind, _Point(censor.turn(cited[2], Turn("user", cited[1])).text, cited[2])


def _unanswered(turns: Sequence[Turn], ids: list[str]) -> list[_Point]:
    """What the assistant asked last, if nobody has spoken since."""
    asked = sentences(turns[-1].text) if turns and turns[-1].role == "assistant" else []
    return [_Point(one.strip(), ids[-1]) for one in asked if one.rstrip().endswith(("?", "？"))]


def _said(book: Notebook, heard: list[tuple[EntryType, _Point]], session: str | None) -> dict[EntryType, list[_Point]]:
    """The session's notes as they stand now, so that each summary carries what the ones before it did."""
    history = book.ledger.history()
    own = {key: record for key, record in history.written.items() if session and record.get("session") == session}
    notes = {found.entry.id: found for found in book.reader.with_ids(own) if not found.is_retired}
    points: dict[EntryType, list[_Point]] = {kind: [] for kind in TYPES}
    for key in own:
        if (found := notes.get(key)) and is_trusted(found.entry.source):
            points[found.entry.type].append(_Point(found.entry.body, next(iter(history.origins(key)), key)))
    # What memory held already was not noted again, but this conversation still rests on it.
    noted = {origin for record in history.written.values() for origin in record.get("origins", ())} | history.retired
    settled = {_gist(found.entry.body) for found in book.reader.with_ids(history.retired)}
    settled.update(_gist(point.text) for known in points.values() for point in known)
    for kind, point in heard:
        if point.evidence not in noted and _gist(point.text) not in settled and not Censor.is_withheld(point.text):
            settled.add(_gist(point.text))
            points[kind].append(point)
    return points


def _gist(text: str) -> tuple[str, ...]:
    return wording(without_speaker(text)).words or (text,)


def _items(points: list[_Point]) -> list[Item]:
    """The newest is the most wanted."""
    lines = [
        f"- {without_hidden_characters(point.text)}" + (f" [{point.evidence}]" if point.evidence else "")
        for point in points
    ]
    return [Item(line, order) for order, line in enumerate(lines)][::-1]
