"""Telling the two sides of a correction apart, from the words alone."""

from memsvc.admit.sameness import seems_to_contradict
from memsvc.search.repeats import have_one_subject, wordings
from memsvc.text.budget import sentences
from memsvc.workspace.entries import Entry

_COMPARED_SENTENCES = 20


def contradicts(first: Entry, second: Entry, *, is_turn: bool = False) -> bool:
    """With `is_turn`, the second holds many statements, and any of them may be the one."""
    others = sentences(second.body)[:_COMPARED_SENTENCES] if is_turn else wordings(second)
    return have_one_subject(first, second) and any(
        seems_to_contradict(one, other) for one in wordings(first) for other in others
    )
