"""Which lines of a transcript its host has taken back, or has only copied from another conversation."""

from collections.abc import Callable
from datetime import datetime
from itertools import pairwise
from typing import Any

Record = dict[str, Any]
Numbered = list[tuple[int, Record]]

_BURST_SECONDS = 1
_UUID7_TIME = len("019d8d43-8682")


def rewound_branches(records: Numbered, is_prompt: Callable[[Record], bool]) -> set[int]:
    """Claude Code's rewind puts a second prompt in the place of an earlier one. No other fork of its chain counts."""
    anchors: dict[str, str] = {}  # for each record, the nearest message at or above it
    children: dict[str, list[str]] = {}
    lines: dict[str, int] = {}
    prompts: dict[str, str] = {}  # by the message that they follow
    replaced: list[tuple[str, int]] = []
    for number, record in records:
        own, parent = record.get("uuid"), record.get("parentUuid")
        if not isinstance(own, str) or own in lines or record.get("isSidechain"):
            continue
        lines[own], anchors[own] = number, own
        if not isinstance(parent, str) or parent not in lines or parent == own:
            continue
        children.setdefault(parent, []).append(own)
        if is_prompt(record):
            replaced += [(prompts[anchors[parent]], number)] if anchors[parent] in prompts else []
            prompts[anchors[parent]] = own
        elif ("message" not in record or record.get("isMeta")) and record.get("subtype") != "compact_boundary":
            anchors[own] = anchors[parent]
    rewound: set[int] = set()
    for first, when in replaced:
        branch = [first]
        for own in branch:
            branch += children.pop(own, ())
        # A branch that goes on afterwards is a second terminal's.
        if all(lines[own] < when for own in branch):
            rewound.update(lines[own] for own in branch)
    return rewound


def rolled_back(records: Numbered, prompts: set[int]) -> set[int]:
    """Codex says how many of the user's last turns it drops."""
    starts: list[int] = []
    dropped: set[int] = set()
    for number, record in records:
        payload = _payload(record)
        if number in prompts:
            starts.append(number)
        elif payload.get("type") == "thread_rolled_back" and isinstance(count := payload.get("num_turns"), int):
            kept = max(len(starts) - count, 0)
            dropped.update(range(starts[kept], number) if starts[kept:] else ())
            del starts[kept:]
    return dropped


def without_copies(records: Numbered) -> Numbered:
    """An older Codex fork opens with its parent's lines, written in one burst. Their turns' ids predate its own id."""
    meta = _payload(records[0][1])
    if not meta.get("forked_from_id") or meta.get("history_base") or meta.get("forked_from_ordinal_exclusive"):
        return records
    for place, ((_, before), (_, record)) in enumerate(pairwise(records), 1):
        turn = str(_payload(record).get("turn_id"))
        is_new = turn[_UUID7_TIME : _UUID7_TIME + 2] == "-7" and turn[:_UUID7_TIME] >= str(meta.get("id"))[:_UUID7_TIME]
        if is_new or not _is_burst(before, record):
            return [records[0], *records[place:]]
    return records[:1]


def _is_burst(before: Record, after: Record) -> bool:
    try:
        pause = datetime.fromisoformat(after["timestamp"]) - datetime.fromisoformat(before["timestamp"])
    except (KeyError, TypeError, ValueError):
        return False
    return pause.total_seconds() <= _BURST_SECONDS


def _payload(record: Record) -> Record:
    return payload if isinstance(payload := record.get("payload"), dict) else {}
