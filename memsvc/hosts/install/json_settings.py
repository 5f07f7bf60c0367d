"""Edits to a host's JSON settings that are noted in a receipt, so that they can be undone."""

from typing import Any

from memsvc.hosts.install.editor import Editor, Place, dotted
from memsvc.hosts.install.receipt import Receipt

_NEW_FILE = "{}\n"


class JsonSettings(Editor):
    def __init__(self, text: str, receipt: Receipt) -> None:
        super().__init__(text if text.strip() else _NEW_FILE)
        self._original = text
        self.receipt = receipt
        if not text.strip():
            receipt.blank = text
        self._expect((), dict)

    def result(self) -> str:
        if not self.diff:
            return self._original
        return self.receipt.blank if self.receipt.blank is not None and self.is_bare(()) else self.text

    def assign(self, place: Place, value: Any) -> None:
        self._open(place[:-1], dict)
        self.put(place, value)

    def append(self, place: Place, value: Any) -> None:
        self._open(place, list)
        self.put((*place, len(self.get(place))), value)

    def items(self, place: Place) -> list[Any]:
        """The members of a list; none if something else is there."""
        value = self.get(place)
        return value if isinstance(value, list) else []

    def note(self, place: Place) -> None:
        self.receipt.before[dotted(place)] = self.source(place)

    def put_back(self, place: Place) -> None:
        """Restores the noted value. Without one, the place is removed."""
        if self.source(place) is None:
            return
        if (before := self.receipt.before.get(dotted(place))) is None:
            self.take_out(place)
        else:
            self.restore(place, before)

    def take_out(self, place: Place) -> None:
        """Removes a value, and the containers that were there only for it."""
        self.remove(place)
        if not self.is_bare(parent := place[:-1]):
            return
        if (before := self.receipt.before.get(dotted(parent))) is not None:
            self.restore(parent, before)
        elif parent:
            self.take_out(parent)

    def _open(self, place: Place, kind: type) -> None:
        if self.source(place) is None:
            self.assign(place, kind())
            self.receipt.before.pop(dotted(place), None)
            return
        self._expect(place, kind)
        if self.is_bare(place):
            self.note(place)

    def _expect(self, place: Place, kind: type) -> None:
        if not isinstance(self.get(place), kind):
            raise ValueError(f"{dotted(place)} must be {'a list' if kind is list else 'an object'}")
