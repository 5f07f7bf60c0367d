"""What is left of a forgotten phrase: a salted hash, by which a later flush knows to leave it out."""

import math
import secrets
from collections import defaultdict
from datetime import datetime

from memsvc.store.workspace.ledger import History
from memsvc.store.workspace.records import Record
from memsvc.text.escapes import unescaped
from memsvc.text.phrases import salted_hash, units


def salt_of(history: History) -> str:
    """One for a workspace, so that checking a text costs the same however many markers there are."""
    return next((record["salt"] for record in history.forgotten if "salt" in record), None) or secrets.token_hex(8)


def marker_fields(salt: str, phrases: list[str]) -> Record:
    split = [words for phrase in dict.fromkeys(phrases) if (words := units(phrase))]
    return {"salt": salt, "markers": [[len(words), salted_hash(words, salt)] for words in split]}


class Markers:
    def __init__(self, history: History) -> None:
        self._forgotten_at: dict[tuple[str, int], dict[str, float]] = defaultdict(dict)
        for record in history.forgotten:
            moment = _just_after(record["time"])
            for length, digest in record.get("markers", ()):
                self._forgotten_at[record.get("salt", ""), length][digest] = moment

    def holds_forgotten(self, text: str, said: datetime | None) -> bool:
        """Words that are known to have been said again since they were forgotten may be kept."""
        readings = map(units, {text, unescaped(text)}) if self._forgotten_at else ()
        moment = said.timestamp() if said else 0
        return any(
            digests.get(salted_hash(words[start : start + length], salt), -1) >= moment
            for words in readings
            for (salt, length), digests in self._forgotten_at.items()
            for start in range(len(words) - length + 1)
        )

    def is_forgotten(self, text: str, said: datetime | None) -> bool:
        """As `holds_forgotten`, for a text that says nothing more."""
        words = units(text) if self._forgotten_at else []
        return any(
            digests.get(salted_hash(words, salt), -1) >= (said.timestamp() if said else 0)
            for (salt, length), digests in self._forgotten_at.items()
            if length == len(words)
        )


def _just_after(time: str) -> float:
    try:
        return datetime.fromisoformat(time).timestamp() + 1
    except (ValueError, OverflowError):  # Nothing is then known to have been said since.
        return math.inf
