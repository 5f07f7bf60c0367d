"""What the extraction rules need to know about a language."""

import re
from dataclasses import dataclass

Cue = re.Pattern[str]


def cue(pattern: str) -> Cue:
    return re.compile(pattern, re.IGNORECASE)


@dataclass(frozen=True)
class Cues:
    user: str  # The prefixes that say who spoke.
    assistant: str

    # The shape of a sentence.
    opener: Cue  # Leading words that say nothing: "ok so", "by the way".
    clause_break: Cue
    question: Cue
    unreal: Cue  # Hypotheticals, guesses and jokes.
    request: Cue
    dangling: Cue  # Starts by pointing at something said earlier.
    third_person: Cue
    person: Cue  # Someone that "she" or "he" can point at.
    speaker: Cue  # Words that depend on who is talking.
    reason: Cue
    retraction: Cue  # Takes back what was just said.
    asks_to_check: Cue  # The claim beside it is not the speaker's.
    off_the_record: Cue

    # What a sentence is.
    task: Cue
    left_to_do: Cue  # The only tasks that count when the assistant says them.
    done: Cue
    not_done: Cue  # Denied, promised, or only written down.
    decision: Cue
    own_decision: Cue  # The only decisions that count when the assistant says them.
    preference: Cue
    prohibition: Cue  # A standing rule, unless it is about this moment.
    learning: Cue
    finding: Cue
    explanation: Cue  # A finding, if it explains trouble.
    trouble: Cue
    biography: Cue  # A fact, whatever else the clause holds.
    state: Cue  # A fact, unless it is passing.
    setup: Cue  # The only facts that count when the assistant says them.
    passing: Cue
    not_for_notes: Cue  # The assistant's narration and general advice.
    proposal: Cue
    acceptance: Cue
    objection: Cue

    # What counts only with support from the sentences around it.
    particular: Cue  # A name, a date, an amount or someone close: a plain statement with one is a fact.
    intent: Cue  # A decision, if a reason follows.
    asks_for_fact: Cue  # The assistant's question, whose answer will still be true later.
    evasion: Cue
    complaint: Cue  # The user reports trouble, or asks why something of theirs behaves as it does.
    announcement: Cue  # Says that a cause comes next.
    mechanism: Cue  # Links a cause to its effect.
    report: Cue  # The assistant's account of its own work, or its advice.
