"""The flush: a conversation's new turns go into the journal and are synced, and then their notes are taken."""

import hashlib
import marshal
from collections.abc import Sequence
from dataclasses import replace

from memsvc.api.results import Flushed
from memsvc.core.capture.note_taking import NoteTaker
from memsvc.core.capture.turn_records import Redactor, TurnIds, noted_turns, with_answers_masked
from memsvc.core.notes.forgetting.turns import forget_turns
from memsvc.core.tasks.snapshots import expire_next_step
from memsvc.core.transcripts.messages import Message, MessageReader, add_turns
from memsvc.core.transcripts.off_the_record import OffTheRecord, last_exchange, reach_after
from memsvc.core.transcripts.recent import Recent
from memsvc.core.transcripts.turns import Turn
from memsvc.store.store import Store
from memsvc.store.workspace.journal import RULES
from memsvc.store.workspace.records import Author
from memsvc.text.secrets import masked_answer


class _Conversation:
    """The turns of the messages that were last flushed. Nothing here depends on what a workspace holds."""

    def __init__(self, session: str) -> None:
        self.reader = MessageReader()
        self.turns: list[Turn] = []
        self.ids = TurnIds(session)
        self.messages = 0
        self.digest = b""


_recent = Recent[_Conversation]()
_TURN_BYTES = 500  # beside its text
_SNAPSHOT_TURNS = 200  # Of the journaled turns that wait for a model, only the latest are read for the snapshot again.


def flush(store: Store, notes: NoteTaker, messages: Sequence[Message], author: Author, defer: bool) -> Flushed:
    key = store.layout.root, author.session
    conversation = _continued(_recent.take(key), messages, author.session or "")
    ids, new = _journal_turns(store, conversation, author)
    if conversation.digest:
        _recent.keep(key, conversation, sum(len(turn.text) + _TURN_BYTES for turn in conversation.turns))
    return replace(notes.defer() if defer else notes.take(ids), turns=new)


def _continued(known: _Conversation | None, messages: Sequence[Message], session: str) -> _Conversation:
    """Reads only the new messages, if those before them are exactly what they were."""
    before, whole = _digests(messages, known.messages if known else 0)
    if not (known and known.digest == before):
        known = _Conversation(session)
    add_turns(known.turns, known.reader, messages, known.messages)
    known.messages, known.digest = len(messages), whole
    return known


def _digests(messages: Sequence[Message], count: int) -> tuple[bytes, bytes]:
    """Of the first `count` messages and of all. They are empty unless the messages are plain data."""
    digest, digests = hashlib.sha256(), []
    try:
        for part in (messages[:count], messages[count:]):
            for message in part:
                digest.update(marshal.dumps(message, 2))  # type: ignore[arg-type]  # Later versions vary with identity.
            digests.append(digest.digest())
    except (ValueError, TypeError, KeyError):
        return b"", b""
    return digests[0], digests[1]


def _follow_rewinds(store: Store, turns: Sequence[Turn], ids: Sequence[str], author: Author) -> None:
    """Nothing is erased, since a second terminal looks like a rewind. Turns shared with a parent stay the parent's."""
    sessions, rewound = store.journal.turns().sessions, store.ledger.history().rewound
    undone = {key for key, turn in zip(ids, turns, strict=True) if turn.is_undone}
    gone = {key for key in undone - rewound if key in sessions and sessions[key] == author.session}
    for kind, keys in (("withdrawn", gone), ("restored", rewound.intersection(ids) - undone)):
        if keys:
            store.ledger.add(author.record(kind, turns=sorted(keys)))


def _journal_turns(store: Store, conversation: _Conversation, author: Author) -> tuple[list[str], int]:
    """The ids of the turns that wait for their notes, and how many were new."""
    with store.writer.locked():
        history = store.ledger.history()
        redactor = Redactor(store.settings, history)
        journaled = store.journal.turns()
        stored, finished = journaled.sessions, journaled.marks
        ids = conversation.ids.of(conversation.turns, stored)
        _follow_rewinds(store, conversation.turns, ids, author)
        ids = [key for key, turn in zip(ids, conversation.turns, strict=True) if not turn.is_undone]
        said = [turn for turn in conversation.turns if not turn.is_undone]
        unfinished = [index for index, key in enumerate(ids) if key not in finished]
        latest = len(ids) - _SNAPSHOT_TURNS
        first = next((index for index in unfinished if index >= latest or ids[index] not in stored), len(ids))
        fresh = next((index for index in range(first, len(ids)) if ids[index] not in stored), len(ids))
        private = _take_back(store, said[fresh:], ids, fresh, author)
        turns = [*said[first:fresh], *private.blanked(said[fresh:])]
        turns = with_answers_masked(turns, _said_before(store, said, first, author)) if turns else []
        waiting = {key: turn for key, turn in zip(ids[first:], turns, strict=True) if key not in finished}
        new = [redactor.record(key, turn, author, is_live=True) for key, turn in waiting.items() if key not in stored]
        store.journal.add(new)
        noted = noted_turns(history)
        store.journal.mark([record["id"] for record in new if record["id"] in noted], RULES, author)
        if waiting:
            expire_next_step(store, author, list(waiting.values()))
    return [key for key in ids if journaled.waits(key)], len(new)


def _take_back(store: Store, turns: Sequence[Turn], ids: Sequence[str], fresh: int, author: Author) -> OffTheRecord:
    """Which of the turns from `fresh` on are private. What they take back leaves the journal, with its notes."""
    if not turns:
        return OffTheRecord()
    # A resumed conversation has its earlier turns under its old name, unless their file has been deleted.
    session = store.journal.turns().sessions.get(ids[fresh - 1] if fresh else "", author.session)
    records = store.journal.conversation(session)
    stop = next((n + 1 for n, one in enumerate(records) if fresh and one["id"] == ids[fresh - 1]), len(records))
    before = last_exchange(records[:stop])
    private = OffTheRecord.of(turns, reach_after(before))
    if private.points_back and any(record.get("text") for record in before):
        with store.editing():
            forget_turns(store, before, [record["id"] for record in before], with_notes=True)
    return private


def _said_before(store: Store, turns: Sequence[Turn], first: int, author: Author) -> str:
    """Some hosts hand over only new turns. The journal is then read, if the first one could be a password."""
    if first or masked_answer("Password?", turns[0].text) == turns[0].text:
        return next((turn.text for turn in reversed(turns[:first]) if not turn.role.startswith("tool_")), "")
    records = store.journal.conversations([author.session])[author.session]
    return next((str(record.get("text", "")) for record in reversed(records) if record["kind"] == "turn"), "")
