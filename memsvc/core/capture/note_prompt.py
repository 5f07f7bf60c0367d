"""Asking a language model for the notes of a batch of turns, and seeing which of them the turns bear out."""

import hashlib
import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

from memsvc.api.results import TYPES, EntryType, Hit
from memsvc.core.jobs.job import batches, instructions
from memsvc.models.language_model import json_in, objects_in
from memsvc.store.workspace.accounts import Account
from memsvc.store.workspace.blocks import fenced_ranges
from memsvc.store.workspace.records import Record
from memsvc.text.budget import count_tokens, ends_of, sentences
from memsvc.text.dialogue import main_turns
from memsvc.text.grounding import is_grounded, supported_share
from memsvc.text.periods.finding import find_periods
from memsvc.text.secrets import MASK, mask_secrets

# A short answer such as "yes, do that" needs the turns before it, which an earlier flush may have had.
_EARLIER_TURNS = 4
_USER_CHARS, _REPLY_CHARS, _EARLIER_CHARS = 3000, 3000, 500
_CODE_CHARS = 200  # A shorter block, such as a command, stays in a reply.
_LINE_TOKENS = 10

_LONGEST_NOTE = 500
_TITLE_CHARS, _PART_CHARS = 100, 450
_PARTS = ("done", "failed", "left")
_RELATED_CHARS = 300
_CITED_SHARE = 0.15
_USERS_SHARE = 0.7  # of the note's words that its turns hold
_SECRET_CHARS = range(4, 2001)


@dataclass(frozen=True)
class TurnBatch:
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
    def project(self) -> str | None:
        return self.records[self.new[-1]].get("project")

    @property
    def turn_ids(self) -> list[str]:
        return [self.records[number]["id"] for number in self.new]

    def role(self, number: int) -> str:
        return str(self.records[number].get("role"))

    def day(self, number: int) -> str:
        return str(self.records[number]["time"][:10])

    def text(self, number: int) -> str:
        return str(self.records[number].get("text", ""))


def next_batch(
    records: Sequence[Record], waits: Callable[[str], bool], tokens: float = math.inf, most_turns: int | None = None
) -> TurnBatch | None:
    """The first waiting turns that fit, as whole exchanges."""
    waiting = [number for number, record in enumerate(records) if waits(record["id"])][:most_turns]
    if not waiting:
        return None
    main = main_turns([str(records[number].get("role")) for number in waiting])
    starts = [index for index in main[1:] if records[waiting[index]].get("role") == "user"]
    shown = set(main if tokens < math.inf else ())

    def cost(exchange: tuple[int, int]) -> int:
        return sum(count_tokens(_cut(records[waiting[at]])) + _LINE_TOKENS for at in range(*exchange) if at in shown)

    stop = next(batches(pairwise([0, *starts, len(waiting)]), cost, tokens))[-1][1]
    return TurnBatch(records, waiting[:stop], _earlier(records, waiting[0]))


def _earlier(records: Sequence[Record], stop: int, reach: int = 64) -> list[int]:
    """The last main turns before `stop`, without going through all of a long conversation."""
    start = max(stop - reach, 0)
    found = [start + index for index in main_turns([str(record.get("role")) for record in records[start:stop]])]
    return _earlier(records, stop, 8 * reach) if start and len(found) < _EARLIER_TURNS else found[-_EARLIER_TURNS:]


def _cut(record: Record) -> str:
    if record.get("role") == "user":
        return ends_of(str(record.get("text", "")), _USER_CHARS)
    lines = str(record.get("text", "")).split("\n")
    for start, stop in reversed(list(fenced_ranges(lines))):
        if sum(map(len, lines[start:stop])) > _CODE_CHARS:
            lines[start:stop] = ["[code]"]
    return ends_of("\n".join(lines), _REPLY_CHARS)


@dataclass(frozen=True)
class Proposal:
    text: str
    type: EntryType
    turns: list[int]
    replaces: str | None = None
    everywhere: bool | None = None  # whether it holds outside the conversation's project
    is_borne_out: bool = True
    is_users: bool = True  # whether it rests on the user's own words
    keys: object = field(default=None, compare=False)  # as the model gave them


@dataclass(frozen=True)
class Reply:
    notes: list[Proposal]
    done: dict[str, int]  # by a task's id, the turn that shows it to be done
    private: set[int] = field(default_factory=set)  # the turns that are not to be stored
    secrets: set[str] = field(default_factory=set)
    account: Account | None = None
    keys: dict[str, object] = field(default_factory=dict)  # of exchanges, by the id of the request


def note_prompt(batch: TurnBatch, related: Sequence[Hit], account: Account | None = None) -> str:
    known = [{"id": hit.id, "type": hit.type, "text": _known_text(hit)} for hit in related]
    parts: dict[str, list[dict[str, Any]]] = {"Account so far": [{"text": str(account)}] if account else []}
    parts |= {"Known notes": known, "Earlier turns": [], "New turns": []}
    day = None
    for number, text in batch.shown.items():
        speaker = {"name": name} if (name := batch.records[number].get("name")) else {}
        dated = {} if day == (day := batch.day(number)) else {"date": day}
        line = {"turn": number, **dated, "role": batch.role(number), **speaker, "text": text}
        parts["Earlier turns" if number in batch.earlier else "New turns"].append(line)
    # Masked again, since the notes never were, and an older version may have journalled the turns.
    blocks = [
        "\n".join(
            [
                f"{title}:",
                *(json.dumps(line | {"text": mask_secrets(line["text"])}, ensure_ascii=False) for line in lines),
            ]
        )
        for title, lines in parts.items()
        if lines
    ]
    about = {"project": batch.project, "more_turns_follow": batch.new[-1] < len(batch.records) - 1}
    head = [
        instructions("notes"),
        *[instructions("notes_in_a_project")] * bool(batch.project),
        instructions("notes_keys"),
    ]
    return "\n\n".join([*head, f"Conversation: {mask_secrets(json.dumps(about, ensure_ascii=False))}", *blocks])


def _known_text(hit: Hit) -> str:
    return ends_of(f"{hit.heading.rpartition(' > ')[2]} {hit.snippet}", _RELATED_CHARS)


def read_reply(reply: str, batch: TurnBatch, related: Callable[[], Sequence[Hit]], account: Account | None) -> Reply:
    """Raises ModelError unless it is the JSON that was asked for. `related` and `account` are those of the prompt."""
    said = "\n".join([_evidence(batch, list(batch.shown)), batch.project or "", str(account or "")])

    def is_borne_out(note: Proposal) -> bool:
        text = _without_days(note.text, batch)
        return supported_share(text, _evidence(batch, note.turns)) >= _CITED_SHARE and (
            is_grounded(text, said) or is_grounded(text, "\n".join([said, *map(_known_text, related())]))
        )

    notes = filter(None, (_proposal(note, batch) for note in objects_in(reply, "notes")))
    checked = [replace(note, is_borne_out=is_borne_out(note), is_users=_is_users(note, batch)) for note in notes]
    fields = parsed if isinstance(parsed := json_in(reply), dict) else {}
    tasks = [task for task in _listed(fields, "done") if isinstance(task, dict)]
    finished = {str(task.get("id")): turns[-1] for task in tasks if (turns := _cited(task, batch))}
    # A turn may have talked the model into this, so it can name only what it was shown.
    named = set(map(str, _listed(fields, "private")))
    private = {turn for number in batch.shown if str(number) in named for turn in _with_replies(batch, number)}
    values = {str(value).strip() for value in _listed(fields, "secrets") if isinstance(value, str | int)}
    secrets = {value for value in values if len(value) in _SECRET_CHARS and _is_shown(value, batch)}
    given = fields["exchanges"] if isinstance(fields.get("exchanges"), dict) else {}
    requests = (number for number in batch.new if batch.role(number) == "user")
    keys = {batch.records[number]["id"]: given.get(str(number)) for number in requests}
    return Reply(checked, finished, private, secrets, _account(fields.get("account"), batch, said), keys)


def _account(given: Any, batch: TurnBatch, said: str) -> Account | None:
    """Less each sentence with a name or a number that was not said, and those for which there is no room."""

    def kept(key: str, room: int) -> str:
        value = given.get(key) if isinstance(given, dict) else None
        texts = [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, str)]
        parts = sentences(" ".join("; ".join(texts).replace("**", "").split()))
        parts = [part for part in parts if is_grounded(_without_days(part, batch), said, least_share=0)]
        sizes = accumulate(map(len, parts))
        return "".join(part for part, size in zip(parts, sizes, strict=True) if size <= room).strip()

    title, told = kept("title", _TITLE_CHARS), {key: text for key in _PARTS if (text := kept(key, _PART_CHARS))}
    if not (told and is_grounded(_without_days(" ".join(told.values()), batch), said)):
        return None
    ended = {key: f"{text}." if text[-1].isalnum() else text for key, text in told.items()}
    return Account(title, " ".join(f"{key.title()}: {text}" for key, text in ended.items()))


def _without_days(text: str, batch: TurnBatch) -> str:
    """The prompt gave these dates. As evidence, their digits would bear out other numbers too."""
    for day in set(map(batch.day, batch.shown)):
        text = text.replace(day, " ")
    return text


def _listed(fields: dict[str, Any], key: str) -> list[Any]:
    return value if isinstance(value := fields.get(key), list) else []


def _with_replies(batch: TurnBatch, number: int) -> range:
    """A user's turn and all that answers it, or a reply and the narration and tool traffic around it."""
    before = next((n for n in range(number, -1, -1) if batch.role(n) == "user"), -1)
    after = next((n for n in range(number + 1, len(batch.records)) if batch.role(n) == "user"), len(batch.records))
    return range(min(before + 1, number), after)


def _is_shown(value: str, batch: TurnBatch) -> bool:
    return value != MASK and any(value in text for text in batch.shown.values())


def _is_users(note: Proposal, batch: TurnBatch) -> bool:
    """That a note cites the user's turn is not enough: the words may be those of a reply, or of a pasted page."""
    from memsvc.core.capture.extraction import own_words  # Its patterns are slow to compile.

    own = "\n".join(own_words(batch.text(number)) for number in note.turns if batch.role(number) == "user")
    in_all = supported_share(note.text, "\n".join(batch.shown.values()))
    return bool(own) and supported_share(note.text, own) >= _USERS_SHARE * in_all


def _proposal(note: dict[str, Any], batch: TurnBatch) -> Proposal | None:
    text, turns, replaces = note["text"], _cited(note, batch), note.get("replaces")
    kind = next((kind for kind in TYPES if kind == note.get("type") and kind != "log"), None)
    if not (isinstance(text, str) and text.strip() and len(text) <= _LONGEST_NOTE and turns and kind):
        return None
    everywhere = note["everywhere"] if isinstance(note.get("everywhere"), bool) else None
    replaces = replaces if isinstance(replaces, str) else None
    return Proposal(" ".join(text.split()), kind, turns, replaces, everywhere, keys=note.get("keys"))


def _cited(item: dict[str, Any], batch: TurnBatch) -> list[int]:
    """Empty unless it cites a new turn."""
    given = item.get("turns", item.get("turn"))
    cited = set(map(str, given if isinstance(given, list) else [given]))
    turns = [number for number in batch.shown if str(number) in cited]
    return turns if turns and turns[-1] not in batch.earlier else []


def _evidence(batch: TurnBatch, turns: list[int]) -> str:
    """The words of these turns and of the turn before each, with the days that words such as "tomorrow" stand for."""
    order = list(batch.shown)
    parts = []
    for number in sorted({*turns, *(order[max(order.index(number) - 1, 0)] for number in turns)}):
        record, text = batch.records[number], batch.shown[number]
        periods = find_periods(text, date.fromisoformat(record["time"][:10]), looks_back=False)
        days = [span.first for period in periods for span in period.spans]
        parts += [record.get("name") or "", text, *(f"{day} {day:%A %B}" for day in days)]
    return "\n".join(parts)
