"""The stretch of a journalled conversation that notes are taken from in one go."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from memsvc.text.budget import count_tokens, ends_of
from memsvc.text.dialogue import main_turns
from memsvc.workspace.records import Record

# A short answer such as "yes, do that" needs the turns before it, which an earlier flush may have had.
_EARLIER_TURNS = 4
_USER_CHARS, _REPLY_CHARS, _EARLIER_CHARS = 3000, 1000, 500
_LINE_TOKENS = 10


@dataclass(frozen=True)
class Stretch:
    """Turns are known by their place in `records`, the journal's lines of one conversation."""

    records: Sequence[Record]
    new: list[int]  # every turn that it finishes, narration and tool traffic too
    earlier: list[int]

    @cached_property
    def shown(self) -> dict[int, str]:
        """What a model reads: the user's turns and each exchange's last reply, cut to size."""
        main = [self.new[index] for index in main_turns([self.role(number) for number in self.new])]
        earlier = {number: ends_of(self.text(number), _EARLIER_CHARS) for number in self.earlier}
        return earlier | {number: _cut(self.records[number]) for number in main}

    @property
    def id(self) -> str:
        """It changes with the words, so that no reply is saved after they have been forgotten."""
        digest = hashlib.blake2b(ascii(list(self.shown.values())).encode(), digest_size=4).hexdigest()
        return f"{self.records[self.new[0]]['id']}-{len(self.new)}-{digest}"

    @property
    def has_words(self) -> bool:
        return any(text.strip() for number, text in self.shown.items() if number not in self.earlier)

    @property
    def session(self) -> str | None:
        return self.records[0].get("session")

    @property
    def turn_ids(self) -> list[str]:
        return [self.records[number]["id"] for number in self.new]

    def role(self, number: int) -> str:
        return str(self.records[number].get("role"))

    def text(self, number: int) -> str:
        return str(self.records[number].get("text", ""))


def next_stretch(
    records: Sequence[Record], waits: Callable[[str], bool], tokens: float, most_turns: int | None = None
) -> Stretch | None:
    """The first waiting turns that fit, as whole exchanges."""
    waiting = [number for number, record in enumerate(records) if waits(record["id"])][:most_turns]
    if not waiting:
        return None
    spent, stop = 0, len(waiting)
    for index in main_turns([str(records[number].get("role")) for number in waiting]):
        record = records[waiting[index]]
        if spent >= tokens and record.get("role") == "user":
            stop = index
            break
        spent += count_tokens(_cut(record)) + _LINE_TOKENS
    earlier = main_turns([str(record.get("role")) for record in records[: waiting[0]]])
    return Stretch(records, waiting[:stop], earlier[-_EARLIER_TURNS:])


def _cut(record: Record) -> str:
    return ends_of(str(record.get("text", "")), _USER_CHARS if record.get("role") == "user" else _REPLY_CHARS)
