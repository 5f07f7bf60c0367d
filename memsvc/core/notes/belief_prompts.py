"""What promotion and proposals share when they ask the language model."""

from collections.abc import Collection, Iterable
from datetime import date

from memsvc.api.results import UNTRUSTED
from memsvc.core.jobs.job import Json
from memsvc.core.notes.gate import is_belief
from memsvc.store.index.reader import Located
from memsvc.store.store import Store
from memsvc.store.workspace.entries import Entry
from memsvc.text.budget import ends_of

_LATER_NOTES = 3
_NOTE_CHARS = 400
_LONGEST_ANSWER = 600


def later_notes(store: Store, text: str, since: date | None, besides: Collection[str]) -> list[Located]:
    """The trusted log entries that share most words with `text`, and are not known to be older."""
    notes = {
        found.entry.body: found
        for found in store.reader.alike(text, 12)
        if found.path.startswith("memory/") and not is_belief(found.path) and found.entry.id not in besides
        if found.entry.id not in store.ledger.history().accounts
        if found.entry.source not in UNTRUSTED and found.entry.day and found.entry.day >= (since or date.min)
    }
    return list(notes.values())[:_LATER_NOTES]


def as_json(entry: Entry) -> Json:
    said = {
        "id": entry.id,
        "under": entry.context,
        "day": entry.day,
        "text": ends_of(entry.masked(entry.body), _NOTE_CHARS),
    }
    return {key: str(value) for key, value in said.items() if value}


def words_of(entries: Iterable[Entry]) -> str:
    """What an answer may draw on."""
    return "\n".join(f"{one.context}\n{one.body}\n{f'{one.day} {one.day:%B}' if one.day else ''}" for one in entries)


def text_of(answer: Json) -> str:
    """Empty if the model gave none, or one that is too long for a belief."""
    text = answer.get("text")
    return " ".join(text.split()) if isinstance(text, str) and len(text) <= _LONGEST_ANSWER else ""
