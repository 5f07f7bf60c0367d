"""A language model's verdicts on pairs of lines: notes that may conflict, and the two sides of a hand edit."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import Any

from memsvc.core.jobs.job import Item, Job, Json, T, prompt_of
from memsvc.core.jobs.state import add_verdicts, read_verdicts
from memsvc.core.notes.pairs import Kind, Pair, certain_pairs, checked_entries, uncertain_pairs
from memsvc.errors import ModelError
from memsvc.models.language_model import json_in, unexpected
from memsvc.store.index.reader import Located
from memsvc.store.store import Store
from memsvc.store.workspace.entries import fingerprint
from memsvc.store.workspace.replacement import Edit
from memsvc.text.budget import start_of
from memsvc.text.secrets import mask_secrets

_MOST_PAIRS = 250  # the nearest. Dismissed ones keep their places, so that a dismissal brings on no further call.
_NOTE_TOKENS = 200
_ABOUT_TOKENS = 40
_KINDS: dict[str, Kind] = {"conflict": "conflict", "same": "duplicate"}


class _VerdictsJob(Job[T]):
    verdicts: tuple[str, ...]

    def __init__(self, store: Store) -> None:
        self._store = store

    def prompt(self, items: Sequence[Item[T]]) -> str:
        return prompt_of(self.name, ({"pair": number} | item.shown for number, item in enumerate(items, 1)))

    def save(self, items: Sequence[Item[T]], reply: str) -> None:
        answers = parsed if isinstance(parsed := json_in(reply), dict) else {}
        said = {item.key: str(answers.get(str(number))).lower() for number, item in enumerate(items, 1)}
        if not (given := {key: verdict for key, verdict in said.items() if verdict in self.verdicts}):
            raise unexpected(reply)
        self._keep(given)
        if missed := len(said) - len(given):
            raise ModelError(f"the language model passed over {missed} of {len(said)} pairs")

    @abstractmethod
    def _keep(self, verdicts: dict[str, Any]) -> None: ...


class EditsJob(_VerdictsJob[Edit]):
    name = "edits"
    verdicts = ("same", "changed", "unrelated")

    def waiting(self, asked: Mapping[str, bool]) -> Iterator[Item[Edit]]:
        for key, edit in {edit.key: edit for edit in self._store.trace.unjudged()}.items():
            old, new = (_shown(line.context, line.body) for line in (edit.old, edit.new))
            yield Item(key, edit, {"old": old, "new": new})

    def _keep(self, verdicts: dict[str, Any]) -> None:
        self._store.trace.judge(verdicts)


class ConflictsJob(_VerdictsJob[Pair]):
    name = "conflicts"
    verdicts = ("conflict", "same", "neither")
    _last: tuple[list[Located], list[Item[Pair]]] = ([], [])  # Pairing is slow, and `status` asks often.

    def waiting(self, asked: Mapping[str, bool]) -> list[Item[Pair]]:
        verdicts = read_verdicts(self._store)
        return list({item.key: item for item in self._pairs()[:_MOST_PAIRS] if item.key not in verdicts}.values())

    def judged(self) -> list[tuple[Kind, Pair]]:
        """The conflicts and duplicates that the model has found so far."""
        kinds = {key: _KINDS[verdict] for key, verdict in read_verdicts(self._store).items() if verdict in _KINDS}
        return [(kinds[item.key], item.value) for item in self._pairs() if item.key in kinds] if kinds else []

    def _keep(self, verdicts: dict[str, Any]) -> None:
        add_verdicts(self._store, verdicts)

    def _pairs(self) -> list[Item[Pair]]:
        (before, items), entries = self._last, checked_entries(self._store)
        if entries != before:
            certain = [pair for _, pair in certain_pairs(self._store, entries)]
            items = [_item(pair) for pair in uncertain_pairs(entries, certain)]
            self._last = entries, items
        return items


def _item(pair: Pair) -> Item[Pair]:
    notes = [(one.entry.context, one.entry.body, one.entry.day) for one in (pair.earlier, pair.later)]
    key = fingerprint(*sorted(fingerprint(context, day, body) for context, body, day in notes))
    return Item(key, pair, {"a": _shown(*notes[0]), "b": _shown(*notes[1])})


def _shown(context: str, body: str, day: date | None = None) -> Json:
    fields = {
        "about": start_of(mask_secrets(context), _ABOUT_TOKENS),
        "date": str(day or ""),
        "text": start_of(mask_secrets(body), _NOTE_TOKENS),
    }
    return {name: value for name, value in fields.items() if value}
