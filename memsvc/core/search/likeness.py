"""What an entry is about, given its headings, and how alike two entries are in their words."""

from math import sqrt

from memsvc.store.workspace.entries import Entry
from memsvc.store.workspace.provenance import is_label, subjects_in
from memsvc.text.budget import count_tokens
from memsvc.text.terms import content_terms

# Shorter text takes its subject from its heading: "Allergic to nuts" under Ines and under Otto are two facts.
_SELF_CONTAINED_TOKENS = 30
NEAR = 0.4  # The least `nearness` of two notes that may be about one thing.


def subject_of(entry: Entry) -> str:
    """Its nearest heading that says more than what kind of note follows."""
    titles = reversed(entry.context.split(" > "))
    return next((title.rstrip(":： ") for title in titles if not is_label(title)), "")


def statements_of(entry: Entry) -> list[str]:
    """An entry alone, and with the subject that its nearest heading gives it."""
    said = entry.body.partition("\nReason: ")[0]  # A task's decision has its reason below it.
    return [said, f"{subject} {said}"] if (subject := subject_of(entry)) else [said]


def unsaid_subjects(entry: Entry) -> set[str]:
    """The headings that say something which its own words do not."""
    said = content_terms(entry.body)
    return {title for title in subjects_in(entry.context) if not set() < content_terms(title) <= said}


def topic_terms(text: str) -> set[str]:
    """Most notes speak of the user, and a figure is what changes, so neither makes two notes alike."""
    return {term for term in content_terms(text.replace("用户", " ")) if term != "user" and not term[0].isdigit()}


def nearness(one: set[str], other: set[str]) -> float:
    """The cosine of two sets of terms."""
    return len(one & other) / max(sqrt(len(one) * len(other)), 1)


def have_one_subject(first: Entry, second: Entry) -> bool:
    """Whether two entries with the same words say them of the same thing."""
    if first.project != second.project:
        return False
    if first.context == second.context or count_tokens(first.body) >= _SELF_CONTAINED_TOKENS:
        return True
    one, other = subjects_in(first.context), subjects_in(second.context)
    return one <= other or other <= one


def says_little_besides(turn: Entry, note: Entry) -> bool:
    said = content_terms(turn.body)
    return len(said - content_terms(note.body)) <= len(said) / 3
