"""The indexed terms that a partial or misspelt word may stand for."""

from collections.abc import Callable, Sequence

_SHORTEST = 4
_SHORTEST_MISSPELT = 6  # One edit turns a shorter word into too many others.
_MOST = 8


def near_terms(term: str, terms_starting: Callable[[str], Sequence[str]]) -> list[str]:
    """Terms that start with this one, or else are one slip away from it. The first letter is taken to be right."""
    if len(term) < _SHORTEST or not term.isalpha():
        return []
    known = [other for other in terms_starting(term[0]) if len(other) >= _SHORTEST]
    longer = sorted((other for other in known if other.startswith(term)), key=len)
    if longer or len(term) < _SHORTEST_MISSPELT:
        return longer[:_MOST]
    return [other for other in known if _is_one_slip(term, other)][:_MOST]


def _is_one_slip(typed: str, known: str) -> bool:
    """A letter added, dropped, changed or swapped. A slip can also keep the stemmer from cutting off an ending."""
    if not -1 <= len(typed) - len(known) <= 4 or (typed[2] not in known[1:4] and typed[1] != known[1]):
        return False
    same = next((n for n, pair in enumerate(zip(typed, known, strict=False)) if pair[0] != pair[1]), len(known))
    rest, wanted = typed[same:], known[same:]
    mended = (rest[1:], wanted[:1] + rest, wanted[:1] + rest[1:], rest[1:2] + rest[:1] + rest[2:])
    return wanted in mended or (len(known) >= _SHORTEST_MISSPELT and any(one.startswith(wanted) for one in mended))
