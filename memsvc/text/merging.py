"""Two edits of the same lines, as one."""

from difflib import SequenceMatcher


def merge(base: list[str], mine: list[str], theirs: list[str]) -> list[str]:
    """A line that either removed goes, and all that either wrote stays, so a line that both changed comes twice."""
    (my_removed, my_added), (their_removed, their_added) = _changes(base, mine), _changes(base, theirs)
    merged: list[str] = []
    for index in range(len(base) + 1):
        added = my_added.get(index, [])
        known = set(added)
        merged += [*added, *(line for line in their_added.get(index, ()) if line not in known)]
        if index < len(base) and index not in my_removed and index not in their_removed:
            merged.append(base[index])
    return merged


def _changes(base: list[str], edited: list[str]) -> tuple[set[int], dict[int, list[str]]]:
    removed: set[int] = set()
    added: dict[int, list[str]] = {}
    for kind, start, stop, new_start, new_stop in SequenceMatcher(None, base, edited).get_opcodes():
        if kind != "equal":
            removed.update(range(start, stop))
            added[start] = edited[new_start:new_stop]
    return removed, added
