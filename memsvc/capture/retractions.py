"""Blanks what the user asked not to have remembered."""

from collections.abc import Sequence
from dataclasses import replace

from memsvc.capture import cues
from memsvc.capture.prose import prose_lines, split_sentences, unquoted
from memsvc.capture.turns import Turn
from memsvc.text.terms import content_terms

_POLITENESS = content_terms("oh ok okay actually wait sorry please thanks though 对了 谢谢 请 哦")


def on_the_record(turns: Sequence[Turn]) -> list[Turn]:
    """Such a turn keeps its place and loses its words, and so do the replies to it, which repeat them."""
    starts = [index for index, turn in enumerate(turns) if turn.role == "user" and turn.text.strip()]
    hidden: set[int] = set()
    for before, start, end in zip([0, *starts], starts, [*starts[1:], len(turns)], strict=False):
        said = [unquoted(one).strip() for line in prose_lines(turns[start].text) for one in split_sentences(line)]
        if requests := [one for one in said if cues.OFF_THE_RECORD.search(one) and not one.endswith(("?", "？"))]:
            hidden.update(range(before if _points_back(requests, turns[start].text) else start, end))
    return [
        replace(turn, text="") if index in hidden and turn.role != "external" else turn
        for index, turn in enumerate(turns)
    ]


def _points_back(requests: Sequence[str], text: str) -> bool:
    """A request that comes with nothing else to hide can only mean the turn before."""
    rest = content_terms(cues.OFF_THE_RECORD.sub(" ", text.replace("’", "'").strip())) - _POLITENESS
    return not rest or any(map(cues.TURN_BEFORE.search, requests))
