"""What a speaker takes back. The first words alone would be a memory that nobody holds."""

from collections.abc import Sequence
from dataclasses import replace

from memsvc.capture.prose import joined, language_of, own_sentences, unquoted
from memsvc.capture.turns import Statement, Turn
from memsvc.text.terms import content_terms

_TAIL_CHARS = 15  # A note may have only the end of a sentence.


def on_the_record(turns: Sequence[Turn]) -> list[Turn]:
    """A turn that the user asked not to have remembered keeps its place, and loses its words."""
    return [replace(turn, text="") if _is_off_the_record(turn) else turn for turn in turns]


def _is_off_the_record(turn: Turn) -> bool:
    said = own_sentences(turn.text) if turn.role == "user" else ()
    return any(language_of(sentence).off_the_record.search(unquoted(sentence)) for sentence in said)


def doubted(said: Sequence[str]) -> set[int]:
    """The sentences that the speaker wants checked."""
    found: set[int] = set()
    for position, sentence in enumerate(said):
        text, cues = unquoted(sentence), language_of(sentence)
        if check := cues.asks_to_check.match(text):
            is_inside = bool(content_terms(text[check.end() :]))
            found |= {position} if is_inside else {position + 1 if position + 1 < len(said) else position - 1}
    return found


def correction_at(position: int, said: Sequence[str], asserted: Sequence[str]) -> str | None:
    """None if this sentence takes nothing back, and empty if it puts nothing in its place."""
    text = unquoted(said[position])
    if not (retraction := language_of(text).retraction.match(text)):
        return None
    if content_terms(text[retraction.end() :]):
        return said[position]
    has_sequel = position + 1 < len(said) and asserted[position + 1]
    return joined(said[position], said[position + 1]) if has_sequel else ""


def as_meant(statements: Sequence[Statement], said: Sequence[str], asserted: Sequence[str]) -> list[Statement]:
    """One turn's statements, each with the correction that follows it, less those that are only withdrawn."""
    meant = list(statements)
    for position in range(1, len(said)):
        tail = (asserted[position - 1] or said[position - 1])[-_TAIL_CHARS:]
        if meant and (correction := correction_at(position, said, asserted)) is not None:
            meant = _corrected(meant, tail, correction)
    return meant


def _corrected(statements: list[Statement], tail: str, correction: str) -> list[Statement]:
    wrong = next((statement for statement in statements if tail in statement.text), None)
    if wrong is None:
        return statements
    right = replace(wrong, text=joined(wrong.text[: wrong.text.rindex(tail)] + tail, correction))
    others = [one for one in statements if one is not wrong and not (correction and _is_within(one, correction))]
    return [*others, right] if correction else others


def _is_within(statement: Statement, text: str) -> bool:
    cues = language_of(statement.text)
    return statement.text.removeprefix(cues.user).removeprefix(cues.assistant) in text
