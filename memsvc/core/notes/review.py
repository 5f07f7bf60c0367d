"""state/review.jsonl: doubtful statements that wait for the owner."""

from dataclasses import asdict, replace

from memsvc.api.results import Review, ReviewItem
from memsvc.core.notes.gate import Candidate
from memsvc.errors import NotFoundError
from memsvc.store.store import Store
from memsvc.store.workspace.entries import fingerprint
from memsvc.store.workspace.records import Author, Record, from_line, read_records, to_line

REVIEW = "state/review.jsonl"


def waiting(store: Store) -> Review:
    items = [
        ReviewItem(
            id=record["id"],
            time=record["time"],
            agent=record.get("agent"),
            text=candidate.text,
            type=candidate.type,
            source=candidate.source,
            durable=candidate.durable,
            supersedes=candidate.supersedes,
            reason=record.get("reason", ""),
        )
        for record in _records(store)
        for candidate in [_candidate(record)]
    ]
    return Review(items)


def enqueue(store: Store, candidate: Candidate, reason: str, author: Author) -> str:
    """The id of the waiting item, which may have been there already."""
    for record in _records(store):
        is_same_change = (record.get("durable"), record.get("supersedes")) == (candidate.durable, candidate.supersedes)
        if is_same_change and fingerprint(record["text"]) == fingerprint(candidate.text):
            return str(record["id"])
    record = author.record("review", **asdict(candidate), reason=reason)
    store.writer.append_records(REVIEW, [to_line(record)])
    return str(record["id"])


def waiting_candidate(store: Store, item_id: str) -> Candidate:
    for record in _records(store):
        if record["id"] == item_id:
            return replace(_candidate(record), automatic=False)
    raise NotFoundError(f"id: nothing with the id {item_id[:40]} waits for review; `memsvc review` lists what does")


def dequeue(store: Store, item_id: str) -> None:
    store.writer.rewrite(REVIEW, lambda lines: [line for line in lines if (from_line(line) or {}).get("id") != item_id])


def _records(store: Store) -> list[Record]:
    return [record for record in read_records(REVIEW, store.lines_of(REVIEW)) if isinstance(record.get("text"), str)]


def _candidate(record: Record) -> Candidate:
    return Candidate(
        text=record["text"],
        type=record.get("type", "fact"),
        source=record.get("source", "external"),
        durable=bool(record.get("durable")),
        supersedes=record.get("supersedes"),
        origins=tuple(record.get("origins", ())),
    )
