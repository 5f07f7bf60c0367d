"""What promotion and proposals share when they ask the language model."""

import json
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from datetime import date
from typing import Any

from memsvc.api.results import UNTRUSTED
from memsvc.core.notes.gate import is_belief
from memsvc.models.language_model import LanguageModel, json_in, unexpected
from memsvc.store.index.reader import Located
from memsvc.store.store import Store
from memsvc.store.workspace.entries import Entry
from memsvc.text.budget import count_tokens, ends_of
from memsvc.text.secrets import mask_secrets

Item = dict[str, Any]

_FILE = "dream-asked"
_LATER_NOTES = 3
_NOTE_CHARS = 400
_LONGEST_ANSWER = 600


def later_notes(store: Store, text: str, since: date | None, besides: Collection[str]) -> list[Located]:
    """The trusted log entries that share most words with `text`, and are not known to be older."""
    notes = {
        found.entry.body: found
        for found in store.reader.alike(text, 12)
        if found.path.startswith("memory/") and not is_belief(found.path) and found.entry.id not in besides
        if found.entry.source not in UNTRUSTED and found.entry.day and found.entry.day >= (since or date.min)
    }
    return list(notes.values())[:_LATER_NOTES]


def shown(entry: Entry) -> Item:
    said = {
        "id": entry.id,
        "under": entry.context,
        "day": entry.day,
        "text": ends_of(mask_secrets(entry.body), _NOTE_CHARS),
    }
    return {key: mask_secrets(str(value)) for key, value in said.items() if value}


def words_of(entries: Iterable[Entry]) -> str:
    """What an answer may draw on."""
    return "\n".join(f"{one.context}\n{one.body}\n{f'{one.day} {one.day:%B}' if one.day else ''}" for one in entries)


def batches(items: Iterable[Item], model: LanguageModel) -> Iterator[list[Item]]:
    batch: list[Item] = []
    spent = 0
    for item in items:
        cost = count_tokens(json.dumps(item, ensure_ascii=False))
        if batch and spent + cost > model.batch_tokens:
            yield batch
            batch, spent = [], 0
        batch.append(item)
        spent += cost
    if batch:
        yield batch


def ask(model: LanguageModel, instructions: str, items: list[Item], key: str) -> list[Item]:
    """Raises ModelError unless the reply holds a list of objects under `key`."""
    reply = model("\n".join([instructions, "", *(json.dumps(item, ensure_ascii=False) for item in items)]))
    parsed = json_in(reply)
    answers = parsed.get(key) if isinstance(parsed, dict) else parsed
    if not isinstance(answers, list) or not all(isinstance(answer, dict) for answer in answers):
        raise unexpected(reply)
    return answers


def text_of(answer: Item) -> str:
    text = answer.get("text")
    return " ".join(text.split()) if isinstance(text, str) and len(text) <= _LONGEST_ANSWER else ""


def asked(store: Store) -> set[str]:
    """The hashes of what the model has judged, so that it is not paid for twice."""
    with suppress(OSError):
        return set((store.settings.cache_dir / _FILE).read_text("ascii", "replace").split())
    return set()


def mark_asked(store: Store, hashes: Iterable[str]) -> None:
    with suppress(OSError), (store.settings.cache_dir / _FILE).open("a", encoding="ascii") as stream:
        stream.write("".join(f"{key}\n" for key in hashes))
