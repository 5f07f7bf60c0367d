"""An entry may hold several facts, and a correction of one would take the others with it."""

import re

from memsvc.errors import InputError
from memsvc.search.reader import Located
from memsvc.text.budget import sentences
from memsvc.text.terms import content_terms

_ITEM = re.compile(r"^\s*(?:[-*+•] |\d+(?:[.)] |、))")
_REPEATED = 0.8  # The share of a part's terms that show it to be kept.
_SHOWN_CHARS = 80


def bystander_warning(old: Located, correction: str) -> str:
    """What else goes with the entry. A correction of one item of a nested list is refused."""
    new, lines = content_terms(correction), old.entry.snippet.split("\n")
    parts = [
        (number, part.strip(), len(terms & new) / len(terms))
        for number, line in enumerate(lines)
        for part in sentences(_ITEM.sub("", line))
        if len(terms := content_terms(part)) >= 2
    ]
    corrected = max((part for part in parts if part[2] < 1), key=lambda part: part[2], default=None)
    others = [part for part in parts if part is not corrected and part[2] < _REPEATED]
    if corrected is None or not others:
        return ""
    # The line above the items is their subject, and no fact of its own.
    is_one_item = corrected[0] and _ITEM.match(lines[corrected[0]])
    if is_one_item and (siblings := [text for number, text, _ in others if number not in (0, corrected[0])]):
        raise InputError(
            "supersedes",
            f"that entry also says {siblings[0][:_SHOWN_CHARS]!r}, which would be lost; give a text that keeps "
            f"its other items, or edit {old.path} at line {old.entry.start_line + corrected[0]}",
        )
    return f"that entry also said {others[0][1][:_SHOWN_CHARS]!r}, so save again whatever of it still holds"
