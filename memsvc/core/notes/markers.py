"""What is left of a forgotten phrase: a salted hash, by which a later flush knows to leave it out."""

import math
import secrets
from collections import defaultdict
from datetime import datetime

from memsvc.store.workspace.ledger import History
from memsvc.store.workspace.records import Record
from memsvc.text.phrases import salted_hash, units


def marker_fields(history: History, phrases: list[str]) -> Record:
    # One salt for a workspace, so that checking a text costs the same however many markers there are.
    salt = next((record["salt"] for record in history.forgotten if "salt" in record), None) or secrets.token_hex(8)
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
        words = units(text) if self._forgotten_at else []
        moment = said.timestamp() if said else 0
        return any(
            digests.get(salted_hash(words[start : start + length], salt), -1) >= moment
            for (salt, length), digests in self._forgotten_at.items()
            for start in range(len(words) - length + 1)
        )


def _just_after(time: str) -> float:
    try:
        return datetime.fromisoformat(time).timestamp() + 1
    except (ValueError, OverflowError):  # Nothing is then known to have been said since.
        return math.inf
