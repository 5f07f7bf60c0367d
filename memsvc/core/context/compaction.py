"""What replaces a conversation once it has been flushed: a summary with evidence, and the last messages."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from memsvc.api.results import Compacted, Snapshot, Task
from memsvc.core.capture.flush import flush
from memsvc.core.capture.note_taking import NoteTaker
from memsvc.core.capture.turn_records import Redactor, turn_ids, with_answers_masked
from memsvc.core.context.held import Held
from memsvc.core.context.model_summary import written_by
from memsvc.core.context.packing import Item, Packed, Section, pack
from memsvc.core.context.plan_sections import current_task, decision_line
from memsvc.core.context.quoted_summary import excerpts, open_step, opening_request, unanswered
from memsvc.core.context.summary_points import (
    CONSTRAINTS,
    DECISIONS,
    EXCERPTS,
    FACTS,
    GOAL,
    NEXT,
    QUESTIONS,
    TASKS,
    Point,
    conversation_points,
    session_notes,
    still_standing,
)
from memsvc.core.context.trimming import MessageGroup, groups_of, keep, tokens_of
from memsvc.core.tasks.snapshots import read_snapshot
from memsvc.core.transcripts.messages import Message, turns_of
from memsvc.core.transcripts.off_the_record import OffTheRecord
from memsvc.core.transcripts.turns import SUMMARY_CLOSE, SUMMARY_OPEN
from memsvc.errors import ModelError
from memsvc.store.store import Store
from memsvc.store.workspace.records import Author
from memsvc.text.budget import count_tokens
from memsvc.text.phrases import without_speaker
from memsvc.text.wording import wording

_SUMMARY_SHARE = 0.88
_LISTS_SHARE = 0.5  # of a summary that has excerpts too
_LEAST_MESSAGE_TOKENS = 60
_FRAME_TOKENS = 70  # the tags, the preface and the headings
_KEPT_GROUPS = 6
_SHARES = {GOAL: 0.1, NEXT: 0.15, CONSTRAINTS: 0.2, DECISIONS: 0.2, QUESTIONS: 0.05, TASKS: 0.1, FACTS: 0.2}
_PREFACE = "Summary of the conversation so far. `memsvc why ID` gives the original words."
_CAUTION = "What was said later overrides what was said earlier. Replies are unchecked."
_AS_IT_STOOD = "As of an earlier summary: "
_HOW = "memory_search"


def compact(
    store: Store,
    note_taker: NoteTaker,
    model: Callable[[str], str] | None,
    messages: Sequence[Message],
    max_tokens: int,
    task: str | None,
    author: Author,
) -> Compacted:
    """`model` takes a prompt and gives the reply. Without it, or if it fails, the summary quotes the conversation."""
    flushed = flush(store, note_taker, messages, author, defer=False)
    Held(store, author).start_over(is_compacted=True)
    problems: list[str] = []
    turns = turns_of(messages)
    journaled = store.journal.turns()
    stored, finished = set(journaled.sessions), set(journaled.marks)
    ids = turn_ids(turns, author.session or "", finished)
    redactor = Redactor(store.settings, store.ledger.history())
    # The journal also knows of a request that came before these messages.
    private = {record["id"] for record in store.journal.conversation(author.session) if record.get("private")}
    turns = [
        redactor.turn(key, replace(turn, text="") if key in private else turn, author, is_live=True)
        for key, turn in zip(ids, with_answers_masked(OffTheRecord.of(turns).blanked(turns)), strict=True)
    ]
    whole = groups_of(messages)
    groups = [group for group in whole if not group.is_summary]
    said = list(still_standing(store, conversation_points(whole, turns, ids, redactor, stored)))
    spoken = [point for point in said if point.is_spoken]
    notes = list(session_notes(store, author.session))
    plan, snapshot = current_task(store, author, task, problems), read_snapshot(store, author)
    free = max_tokens - sum(group.tokens for group in groups if group.is_system)
    share = max(min(int(_SUMMARY_SHARE * free), free - _LEAST_MESSAGE_TOKENS), 0)

    planned = list(_planned(plan, snapshot, groups))
    if written := _written(model, said, share - _FRAME_TOKENS, problems):
        seen = {point.evidence for point in said}
        listed, spoken = [*written, *(note for note in reversed(notes) if note.evidence not in seen)], []
        goal, upcoming = None, [point for point in written if point.part == NEXT]
    else:
        listed = [*unanswered(spoken, turns), *reversed(notes), *reversed(_carried(said, notes))]
        goal, upcoming = opening_request(spoken), open_step(spoken, turns, ids)
    # A plan's step is kept up to date, while a snapshot's may be older than the conversation's.
    leading = [*planned, *upcoming] if plan and plan.next else [*upcoming, *planned]
    points = list(dict.fromkeys([*leading, *listed]))

    draft = _summary(points, spoken, share, is_written=bool(written))
    last = keep(groups, max_tokens - count_tokens(draft.text), most=_KEPT_GROUPS, is_first_wanted=False)
    kept = [message for group in last for message in group.messages]
    intact = {ids[index] for group in last for index in group.turns}
    spoken = [point for point in spoken if point.evidence not in intact]
    summary = _summary(points, spoken, max_tokens - tokens_of(kept), is_written=bool(written))

    texts = {part: [point.text for point in points if point.part == part] for part in _SHARES}
    quoted = (point.evidence for point in spoken if f"[{point.evidence}]" in summary.text)
    cited = dict.fromkeys([*(point.evidence for point in points), *quoted])
    return Compacted(
        summary=summary.text,
        messages=kept,
        tokens=count_tokens(summary.text) + tokens_of(kept),
        goal=next(iter(texts[GOAL]), goal),
        constraints=texts[CONSTRAINTS],
        decisions=texts[DECISIONS],
        open_questions=texts[QUESTIONS],
        next_step=next(iter(texts[NEXT]), None),
        evidence=[key for key in cited if key and key in stored],
        omitted=summary.omitted,
        flushed=replace(flushed, degraded=[*flushed.degraded, *problems]),
    )


def _written(model: Callable[[str], str] | None, said: list[Point], budget: int, problems: list[str]) -> list[Point]:
    if model is None or not said or budget <= 0:
        return []
    try:
        written, refused = written_by(model, said, budget)
    except ModelError as error:
        problems.append(f"the summary was made without the language model: {error}")
        return []
    if refused:
        problems.append(f"the summary leaves out {refused} of the model's points, which the turns do not bear out")
    return written


def _planned(task: Task | None, snapshot: Snapshot, groups: Sequence[MessageGroup]) -> Iterator[Point]:
    """What the agent has put on record itself."""
    if task and task.goal:
        yield Point(GOAL, task.goal)
    if task and task.next:
        yield Point(NEXT, f"Step {task.next.number} of {task.name}: {task.next.text}")
    elif snapshot.next and not _is_overtaken(snapshot.next, groups):
        yield Point(NEXT, snapshot.next)
    yield from (Point(QUESTIONS, question) for question in snapshot.questions)
    if task:
        yield from (Point(CONSTRAINTS, constraint) for constraint in task.constraints)
        yield from (Point(DECISIONS, decision_line(one), one.id) for one in reversed(task.decisions))


def _is_overtaken(step: str, groups: Sequence[MessageGroup]) -> bool:
    """Whether the messages show the step being set, and the user speaking since."""
    latest = max((index for index, group in enumerate(groups) if group.is_users), default=0)
    naming = [index for index, group in enumerate(groups) if step in str(group.messages)]
    return bool(naming) and naming[-1] < latest


def _carried(said: Sequence[Point], notes: Sequence[Point]) -> list[Point]:
    """The lists of earlier summaries. Nothing tells whether their goal and questions are still open."""
    noted = {wording(without_speaker(note.text)) for note in notes}
    return [
        replace(point, part=FACTS, text=f"{_AS_IT_STOOD}{point.part}: {point.text}")
        if point.part in (GOAL, QUESTIONS)
        else point
        for point in said
        if not point.is_spoken and wording(without_speaker(point.text)) not in noted
    ]


def _summary(points: Sequence[Point], spoken: Sequence[Point], budget: int, *, is_written: bool) -> Packed:
    """The lists, whose points come the most wanted first, and then excerpts of `spoken` in the room that is left."""
    sections = [
        Section(part, [Item(point.line) for point in points if point.part == part], share, _HOW)
        for part, share in _SHARES.items()
    ]
    preface = _PREFACE if is_written else f"{_PREFACE} {_CAUTION}"
    wanted = sum(count_tokens(point.line) for point in spoken)
    room = max(int(_LISTS_SHARE * budget), budget - wanted, min(budget, 2 * _FRAME_TOKENS))
    lists = pack(sections, room, preface, (SUMMARY_OPEN, SUMMARY_CLOSE))
    if not (lists.text and spoken):
        return lists
    left = budget - count_tokens(lists.text) - 1
    known = [point for point in points if point.part != NEXT and point.line in lists.text]
    quoted = pack([Section(EXCERPTS, excerpts(spoken, known, left), 1, _HOW)], left, tags=("", ""))
    text = lists.text.removesuffix(SUMMARY_CLOSE) + f"{quoted.text}\n".lstrip() + SUMMARY_CLOSE
    return Packed(text, [*lists.omitted, *quoted.omitted])
