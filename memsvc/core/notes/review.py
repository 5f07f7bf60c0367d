"""Doubtful statements, and proposed changes to MEMORY.md, that wait for the owner."""

from dataclasses import asdict, replace
from difflib import unified_diff
from functools import partial

from memsvc.api.results import Reference, Review, ReviewItem
from memsvc.core.notes.gate import Candidate, relatives
from memsvc.core.notes.in_place import correct
from memsvc.errors import InputError, NotFoundError
from memsvc.store.index.reader import Located
from memsvc.store.store import Store
from memsvc.store.workspace.annotations import without_annotations
from memsvc.store.workspace.entries import fingerprint
from memsvc.store.workspace.layout import MEMORY
from memsvc.store.workspace.records import Author, Record

_PROPOSAL_FORMAT = 1
_SHOWN_CONFLICTS = 5


def waiting(store: Store, only_proposals: bool = False) -> Review:
    store.sync()
    changes = proposals(store)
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
            session=record.get("session"),
            conflicts=_conflicts(store, candidate, changes.get(record["id"])),
            diff=diff_of(store, changes[record["id"]], candidate.text) if record["id"] in changes else None,
        )
        for record in _records(store)
        if record["id"] in changes or not only_proposals
        for candidate in [_candidate(record)]
    ]
    return Review(items)


def enqueue(
    store: Store, candidate: Candidate, reason: str, author: Author, lines: dict[str, str] | None = None
) -> str:
    """The id of the waiting item, which may have been there already. `lines` make it a proposal to replace them."""
    for record in _records(store):
        is_same_change = (record.get("durable"), record.get("supersedes")) == (candidate.durable, candidate.supersedes)
        if (
            is_same_change
            and record.get("project") == candidate.project
            and fingerprint(record["text"]) == fingerprint(candidate.text)
        ):
            return str(record["id"])
    proposal = {"format": _PROPOSAL_FORMAT, "lines": list(lines), "hashes": list(lines.values())} if lines else None
    record = author.record("review", **asdict(candidate), reason=reason, proposal=proposal)
    store.state["review"].add({record["id"]: record})
    return str(record["id"])


def waiting_candidate(store: Store, item_id: str) -> Candidate:
    for record in _records(store):
        if record["id"] == item_id:
            return replace(_candidate(record), automatic=False)
    raise NotFoundError(f"id: nothing with the id {item_id[:40]} waits for review; `memsvc review` lists what does")


def dequeue(store: Store, item_id: str) -> None:
    store.state["review"].drop([item_id])


def waiting_origins(store: Store) -> set[str]:
    return {origin for record in _records(store) for origin in record.get("origins", ())}


def proposals(store: Store) -> dict[str, dict[str, str]]:
    """By each one's id, the ids of the lines that it would replace, with the hashes that they had."""
    return {
        record["id"]: dict(zip(proposal.get("lines", ()), proposal.get("hashes", ()), strict=False))
        for record in _records(store)
        if isinstance(proposal := record.get("proposal"), dict)
    }


def unchanged(store: Store, lines: dict[str, str]) -> list[Located]:
    """All of these lines of MEMORY.md, or none if any has changed."""
    found = {one.entry.id: one for one in store.reader.with_ids(lines) if one.path == MEMORY}
    are_intact = all(key in found and fingerprint(found[key].entry.body) == then for key, then in lines.items())
    return [found[key] for key in lines] if are_intact else []


def diff_of(store: Store, lines: dict[str, str], text: str) -> str | None:
    """Made from the file each time, so that the queue holds no copy of a belief. None if it cannot be applied."""
    before, parse = store.lines_of(MEMORY), partial(store.entries_of, MEMORY)
    old = unchanged(store, lines)
    if not (first := [one for one in parse(before) if old and one.id == old[0].entry.id]):
        return None
    try:
        after = before if first[0].body == text else correct(before, first[0], text, "", parse).lines
    except InputError:
        return None
    merged = {found.entry.start_line for found in old[1:]}
    after = [line for number, line in enumerate(after, 1) if number not in merged]
    shown = ([without_annotations(line) for line in side] for side in (before, after))
    return "\n".join(unified_diff(next(shown), next(shown), MEMORY, MEMORY, n=1, lineterm=""))


def drop_outdated_proposals(store: Store) -> None:
    for item_id, lines in proposals(store).items():
        if not unchanged(store, lines):
            dequeue(store, item_id)


def _conflicts(store: Store, candidate: Candidate, lines: dict[str, str] | None) -> list[Reference]:
    found = store.reader.with_ids(lines or filter(None, [candidate.supersedes]))
    if not lines:
        found += [other for other in relatives(store, candidate.text, candidate.project)[1] if other not in found]
    current = [one for one in found if not one.is_retired][:_SHOWN_CONFLICTS]
    return [Reference(one.entry.id, one.path, one.entry.start_line, one.entry.masked()) for one in current]


def _records(store: Store) -> list[Record]:
    return [record for record in store.state["review"].checked() if "text" in record]


def _candidate(record: Record) -> Candidate:
    return Candidate(
        text=record["text"],
        type=record.get("type", "fact"),
        source=record.get("source", "external"),
        durable=bool(record.get("durable")),
        supersedes=record.get("supersedes"),
        origins=tuple(record.get("origins", ())),
        project=record.get("project"),
    )
