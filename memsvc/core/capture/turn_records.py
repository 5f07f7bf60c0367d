"""A turn as the journal keeps it: with a stable id, cut to size, and less what must not be stored."""

import hashlib
import re
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import replace

from memsvc.api.results import Source
from memsvc.config import Settings
from memsvc.core.notes.markers import Marker
from memsvc.core.tasks.storable import WITHHELD, without_barred
from memsvc.core.transcripts.turns import Role, Turn
from memsvc.store.workspace.ledger import History
from memsvc.store.workspace.records import Author, Record
from memsvc.text.forgotten import FORGOTTEN
from memsvc.text.phrases import topic_in
from memsvc.text.secrets import masked_answer, masked_slice

_SOURCE_OF_ROLE: dict[Role, Source] = {
    "user": "user",
    "assistant": "agent",
    "tool_call": "agent",
    "tool_result": "tool",
    "external": "external",
}
TURN_CHARS, TOOL_CHARS = 30_000, 2_000
_SHORT_ANSWER_BYTES = 30
_UUID = re.compile(r"[\da-f]{8}-[\da-f]{4}-")


def turn_ids(turns: Sequence[Turn], session: str, finished: Container[str]) -> list[str]:
    return TurnIds(session).of(turns, finished)


class TurnIds:
    """Of one conversation, which may be longer at each call."""

    def __init__(self, session: str) -> None:
        self._session = session
        self._seen: Counter[tuple[object, ...]] = Counter()
        self._ids: list[str] = []
        self._bare: list[int] = []

    def of(self, turns: Sequence[Turn], finished: Container[str]) -> list[str]:
        for turn in turns[len(self._ids) :]:
            self._seen[turn.role, turn.text, turn.time] += 1
            if not (turn.id or turn.time) and len(turn.text.encode("utf-8", "replace")) <= _SHORT_ANSWER_BYTES:
                self._bare.append(len(self._ids))
            self._ids.append(_turn_id(turn, self._session, self._seen[turn.role, turn.text, turn.time]))
        ids = self._ids.copy()
        for index in self._bare:
            # A "yes" that follows a new turn is a new answer, though an earlier window had the same word.
            if index and ids[index] in finished and ids[index - 1] not in finished:
                ids[index] = _turn_id(turns[index], f"{self._session} after {ids[index - 1]}", 1)
        return ids


def _turn_id(turn: Turn, session: str, occurrence: int) -> str:
    """The same turn gets the same id in every flush. A resumed conversation keeps its UUIDs under a new name."""
    if turn.id and _UUID.match(turn.id):
        parts = [turn.id]
    else:
        # Some hosts number each window of a conversation from 1, so an id alone is not enough.
        role = turn.sent_as or turn.role
        parts = [session, role, turn.text, turn.id or f"{turn.time and turn.time.isoformat()} {occurrence}"]
    return "t" + hashlib.blake2b("\0".join(parts).encode("utf-8", "replace"), digest_size=7).hexdigest()


def with_answers_masked(turns: Sequence[Turn], before: str = "") -> list[Turn]:
    """A password has no label of its own when the turn before asked for it. `before` was said before the first."""
    masked = []
    for turn in turns:
        is_spoken = not turn.role.startswith("tool_")
        masked.append(replace(turn, text=masked_answer(before, turn.text)) if is_spoken else turn)
        before = turn.text if is_spoken else before
    return masked


def noted_turns(history: History) -> set[str]:
    """With the journal gone, the ledger still knows the turns whose notes the owner may have edited or removed."""
    return {origin for record in history.written.values() for origin in record.get("origins", ())[:1]}


class Redactor:
    def __init__(self, settings: Settings, history: History) -> None:
        self._settings = settings
        self._markers = [Marker.of(record, history) for record in history.forgotten]

    def record(self, key: str, turn: Turn, author: Author, *, is_live: bool = False) -> Record:
        """A turn belongs to the day on which it was said, so that its "tomorrow" keeps its meaning."""
        turn = self.turn(key, turn, author, is_live=is_live)
        author = replace(author, time=self._settings.local(turn.time)) if turn.time else author
        fields = {"role": turn.role, "source": _SOURCE_OF_ROLE[turn.role], "name": turn.name, "message": turn.id}
        fields |= {"folder": turn.folder, "branch": turn.branch, "outcome": turn.outcome, "host": author.host}
        fields |= {"project": turn.project or author.project, "text": turn.text}
        kind = turn.role if turn.role.startswith("tool_") else "turn"
        # The next flush goes on from the reach of a request for privacy.
        return author.record(kind, **fields, private=sorted(turn.private) or None) | {"id": key}

    def turn(self, key: str, turn: Turn, author: Author | None = None, *, is_live: bool = False) -> Turn:
        """A turn without a time may be older than any forget, unless it `is_live`: handed over as it is said."""
        text = _masked_and_cut(turn.text, TOOL_CHARS if turn.role.startswith("tool_") else TURN_CHARS)
        text = without_barred(self._settings, text)
        is_named = turn.name and not topic_in(turn.name, self._settings.never_remember)
        name = masked_slice(turn.name or "", 0, 200)[:200] if is_named else None
        said = turn.time and self._settings.local(turn.time)
        record = {"id": key, "time": str(said or (author and author.time))}
        record |= {"session": author.session or "", "project": turn.project or author.project or ""} if author else {}
        for marker in self._markers if text else ():
            is_old = said.timestamp() < marker.at if said else not is_live
            text = marker.turn(record | {"text": text}, is_old)
            name = None if name and (is_old or key in marker.turns) and marker.spans(name) else name
        return replace(turn, text=text, name=name, id=turn.id and turn.id[:200])

    @staticmethod
    def is_withheld(text: str) -> bool:
        return WITHHELD in text or FORGOTTEN in text


def _masked_and_cut(text: str, most: int) -> str:
    """Output tends to say what matters at its start and its end."""
    if len(text) <= most:
        return masked_slice(text, 0, most)
    head, tail = 3 * most // 4, most // 4
    start, end = masked_slice(text, 0, head), masked_slice(text, len(text) - tail, len(text))
    return f"{start}\n[… {len(text) - head - tail:,} characters cut …]\n{end}"
