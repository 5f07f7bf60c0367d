"""Telling the two sides of a correction apart, from the words alone."""

import re
from collections.abc import Sequence
from heapq import nlargest

from memsvc.context.quoting import is_trusted
from memsvc.search.repeats import have_one_subject, wordings
from memsvc.text.budget import sentences
from memsvc.workspace.entries import Entry

_COMPARED_SENTENCES = 20
_RIVALS = 5
_WORD = re.compile(r"[a-z]+|[^\W\x00-\x7f]")


def contradicts(first: Entry, second: Entry, *, is_turn: bool = False) -> bool:
    """With `is_turn`, the second holds many statements, and any of them may be the one."""
    # Slow to import, and a hook with no logs to compare does without it.
    from memsvc.admit.sameness import seems_to_contradict

    others = sentences(second.body)[:_COMPARED_SENTENCES] if is_turn else wordings(second)
    return have_one_subject(first, second) and any(
        seems_to_contradict(one, other) for one in wordings(first) for other in others
    )


def standing(logs: Sequence[Entry], beliefs: Sequence[Entry]) -> list[Entry]:
    """The log lines, oldest first, that neither a belief nor a later line contradicts."""
    known = [(entry, _words(entry)) for entry in beliefs] if logs else []
    kept: list[Entry] = []
    newest_first = logs[::-1]
    for entry in sorted(newest_first, key=lambda entry: not is_trusted(entry.source)):
        words = _words(entry)
        # Comparing with every belief would take longer than a hook may.
        rivals = nlargest(_RIVALS, known, key=lambda pair: len(pair[1] & words) / (len(pair[1] | words) or 1))
        if not any(contradicts(rival, entry) for rival, _ in rivals):
            known.append((entry, words))
            kept.append(entry)
    return [entry for entry in logs if entry in kept]


def _words(entry: Entry) -> set[str]:
    return set(_WORD.findall(f"{entry.context} {entry.body}".casefold()))
