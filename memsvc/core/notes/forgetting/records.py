"""Taking a fact out of the lines of the journal, the ledger and the other JSON Lines files. Pure functions."""

from collections.abc import Callable
from typing import Any

from memsvc.api.results import Reference
from memsvc.core.notes.forgetting.target import Scrubbed, Target
from memsvc.store.workspace.journal import TURN_KINDS
from memsvc.store.workspace.records import Record, as_written, from_line, to_line
from memsvc.text.forgotten import FORGOTTEN, Span, is_all_forgotten
from memsvc.text.phrases import salted_hash

# A record needs these to stay a record, and they hold no one's words.
_STRUCTURE = frozenset(
    {"v", "id", "time", "kind", "role", "source", "type", "hash", "salt", "markers", "scope", "phrases", "within"}
    | {"entry", "by", "turns", "origins", "entries", "retired", "pair", "beliefs", "supersedes", "cuts", "linked"}
)


def scrub_records(path: str, lines: list[str], target: Target) -> Scrubbed:
    """Clauses go from a journal line, which keeps its id so that its turn is not stored again."""
    result = Scrubbed(target.chosen)
    answering: set[str | None] = set()  # the conversations whose last request is an origin of what goes
    for number, line in enumerate(lines, start=1):
        left: str | None = line
        if not (answering or target.may_touch(line)):
            pass
        elif (record := from_line(line)) is None:  # Torn, and perhaps in the middle of an escape.
            if (is_sure := bool(target.spans(line))) or target.words.spans(line):
                left = None if result.takes(Reference(None, path, number, line), not is_sure) else line
        else:
            session, role = record.get("session"), record.get("role")
            if role == "user":
                (answering.add if record["id"] in target.origins else answering.discard)(session)
            is_reply = role == "assistant" and session in answering
            left = _scrubbed(Reference(record["id"], path, number, line), record, is_reply, target, result)
        result.lines += [] if left is None else [left]
        result.changed.update([number] if left != line else [])
    return result


def _scrubbed(place: Reference, record: Record, is_reply: bool, target: Target, result: Scrubbed) -> str | None:
    key, text, is_turn = record["id"], record.get("text", ""), record["kind"] in TURN_KINDS
    is_whole = (key if is_turn else record.get("entry")) in target.entries
    if is_waiting := record["kind"] == "review":  # It has no entry yet, by which the ledger could link it.
        is_whole |= target.holds(record) or not target.entries.isdisjoint(record.get("origins", ()))
    if not is_whole and key not in target.turns and target.is_later(record):
        return place.text
    written = as_written(place.text) or record
    cleaned = with_clean_values(written, target.blotted, target.salt)
    doomed: list[Span] = []
    if text and not is_all_forgotten(text):
        doomed = [(0, len(text))] if is_whole else target.doomed(key, text, key in target.turns)
    if is_alike := not doomed and cleaned == written:
        doomed = target.alike(text, is_reply)
    if doomed:
        cleaned["text"] = target.without(text, doomed)
    if cleaned == written:
        return place.text
    changed = (f"{name}: {old}" for name, value in written.items() for old in _changed_texts(value, cleaned[name]))
    shown = " ".join(text[start:stop] for start, stop in doomed) or "; ".join(changed)
    if not result.takes(Reference(key, place.path, place.line, shown), is_alike):
        return place.text
    is_gone = bool(doomed) and cleaned["text"] == FORGOTTEN
    if is_turn and doomed:
        (result.gone if is_gone else result.turns).add(key)
        result.cuts.update(target.key(key, text[start:stop]) for start, stop in doomed if not is_gone)
        result.cuts.update([target.key(str(record.get("session")), text)] if target.within else [])
    return None if is_waiting and is_gone else to_line(cleaned)


def _changed_texts(old: Any, new: Any) -> list[str]:
    if isinstance(old, dict):
        old, new = list(old.values()), list(new.values())
    if isinstance(old, list):
        return [text for pair in zip(old, new, strict=True) for text in _changed_texts(*pair)]
    return [old] if isinstance(old, str) and old != new else []


def with_clean_values(record: Record, clean: Callable[[str], str], salt: str) -> Record:
    cleaned = {key: value if key in _STRUCTURE else _clean_value(value, clean) for key, value in record.items()}
    if isinstance(session := record.get("session"), str) and cleaned["session"] != session:
        cleaned["session"] += f" {salted_hash([session], salt)[:6]}"  # Two conversations must not become one.
    return cleaned


def _clean_value(value: Any, clean: Callable[[str], str]) -> Any:
    if isinstance(value, list):
        return [_clean_value(item, clean) for item in value]
    if isinstance(value, dict):
        return {key: _clean_value(item, clean) for key, item in value.items()}
    return clean(value) if isinstance(value, str) else value
