"""Which entries say the same thing."""

from memsvc.store.workspace.entries import Entry
from memsvc.store.workspace.provenance import is_label
from memsvc.text.budget import count_tokens
from memsvc.text.terms import content_terms

# Shorter text takes its subject from its heading: "Allergic to nuts" under Ines and under Otto are two facts.
_SELF_CONTAINED_TOKENS = 30


def comparable_text(entry: Entry) -> str:
    return " ".join(entry.body.casefold().split()).rstrip(".。!！")


def statements_of(entry: Entry) -> list[str]:
    """An entry alone, and with the subject that its nearest heading gives it."""
    subject = entry.context.rpartition(" > ")[2]
    return [entry.body, f"{subject} {entry.body}"] if subject else [entry.body]


def have_one_subject(first: Entry, second: Entry) -> bool:
    """For two entries with the same words."""
    if first.context == second.context or count_tokens(first.body) >= _SELF_CONTAINED_TOKENS:
        return True
    one, other = _subjects(first), _subjects(second)
    return one <= other or other <= one


def says_little_besides(turn: Entry, note: Entry) -> bool:
    said = content_terms(turn.body)
    return len(said - content_terms(note.body)) <= len(said) / 3


def _subjects(entry: Entry) -> set[str]:
    return {title for title in entry.context.casefold().split(" > ") if title and not is_label(title)}
