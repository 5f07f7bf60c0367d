"""Taking a fact out of the lines of the journal, the ledger and the other JSON Lines files. Pure functions."""

from collections.abc import Callable
from typing import Any

from memsvc.api.results import Reference
from memsvc.core.notes.forgetting.target import Chosen, Scrubbed, Target
from memsvc.core.notes.review import REVIEW
from memsvc.store.workspace.journal import TURN_KINDS
from memsvc.store.workspace.records import Record, as_written, to_line
from memsvc.text.blobs import without_blobs
from memsvc.text.budget import sentences
from memsvc.text.forgotten import FORGOTTEN, is_all_forgotten
from memsvc.text.phrases import salted_hash
from memsvc.text.terms import content_terms

# A record needs these to stay a record, and they hold no one's words.
_STRUCTURE = frozenset(
    {"v", "id", "time", "kind", "role", "source", "type", "hash", "salt", "markers", "scope"}
    | {"entry", "by", "turns", "origins", "entries", "retired", "pair", "beliefs", "supersedes"}
)


def scrub_records(path: str, lines: list[str], target: Target, is_chosen: Chosen) -> Scrubbed:
    """Sentences go from a journal line, which keeps its id so that its turn is not stored again.

    A statement that waits for review goes altogether.
    """
    result = Scrubbed([])
    answered: dict[str, str] = {}  # by session, what is left of a turn that said the fact and is being replied to
    for number, line in enumerate(lines, start=1):
        if not (answered or target.is_named_in(line) or target.may_be_in(line)):
            result.lines.append(line)
            continue
        record = as_written(line)
        cleaned: Record | None = None
        taken: list[str] = []
        if record is None:  # Torn, and perhaps in the middle of an escape.
            is_changed = target.words.are_in(line)
        else:
            session, role = str(record.get("session")), record.get("role")
            cleaned, taken = _cleaned(path, record, target, answered.get(session) if role == "assistant" else None)
            if role == "user":
                answered.pop(session, None)
                answered |= {session: str(cleaned.get("text"))} if record["id"] in target.ids else {}
            is_changed = cleaned != record
        shown = _what_goes(record, cleaned, taken, path) if is_changed and record and cleaned else line
        place = Reference(record["id"] if record else None, path, number, shown)
        if not (is_changed and is_chosen(place)):
            result.lines.append(line)
            continue
        result.removed.append(place)
        result.changed.add(number)
        result.sentences += taken
        if cleaned and path != REVIEW:
            result.lines.append(to_line(cleaned))
            if cleaned["kind"] in TURN_KINDS and is_all_forgotten(str(cleaned.get("text"))):
                result.gone.add(cleaned["id"])
    return result


def with_clean_values(record: Record, clean: Callable[[str], str], salt: str) -> Record:
    cleaned = {key: value if key in _STRUCTURE else _clean_value(value, clean) for key, value in record.items()}
    if isinstance(session := record.get("session"), str) and cleaned["session"] != session:
        cleaned["session"] += f" {salted_hash([session], salt)[:6]}"  # Two conversations must not become one.
    return cleaned


def without_sentences(text: str, doomed: list[str]) -> str:
    kept = "".join(f"{FORGOTTEN}{part[len(part.rstrip()) :]}" if part in doomed else part for part in sentences(text))
    return FORGOTTEN if doomed and is_all_forgotten(kept) else kept


def _what_goes(record: Record, cleaned: Record, taken: list[str], path: str) -> str:
    if path == REVIEW and record.get("text"):
        return str(record["text"])
    changed = (f"{key}: {value}" for key, value in record.items() if value != cleaned[key])
    return "".join(taken).strip() or "; ".join(changed)


def _cleaned(path: str, record: Record, target: Target, question: str | None) -> tuple[Record, list[str]]:
    # Tool traffic carries copies of notes, where a person's longer sentence may deny them or be about someone else.
    is_statement = record["kind"] == "turn" or "entry" in record or path == REVIEW
    words = target.asked if is_statement else target.words
    cleaned = with_clean_values(record, words.blotted, target.salt)
    if not isinstance(text := record.get("text"), str) or is_all_forgotten(text):
        return cleaned, []
    if not target.text and (shown := without_blobs(text)) != text and target.resembles(shown):
        text = shown  # The statements come from entries, which have placeholders for their blobs.
    doomed = [part for part in _doomed(record, text, target, question) if not is_all_forgotten(part)]
    if doomed or words.are_in(text):
        cleaned["text"] = words.blotted(without_sentences(text, doomed))
    return cleaned, doomed


def _doomed(record: Record, text: str, target: Target, question: str | None) -> list[str]:
    parts = sentences(text)
    if record["id"] == target.turn or str(record.get("entry")) in target.ids:
        return parts
    asked = [part for part in parts if target.asked.are_in(part)]
    if "entry" in record:  # The history of another note.
        return asked
    doomed = [part for part in parts if part in asked or target.is_repeated_by(part, record)]
    if record["id"] in target.ids:  # A statement that is not there in the same words was reworded from it.
        for one in target.statements:
            own = Target(ids=target.ids, statements=[one])
            if not any(own.resembles(part) for part in doomed):
                doomed += [part for part in parts if own.resembles(part)] or list(filter(own.overlap, parts))
        return [part for part in parts if part in doomed] or ([] if FORGOTTEN in text or target.text else parts)
    if question is not None:  # "Bluejay it is" gives the fact away in a few words, unless it answers something else.
        rest = content_terms(question)
        return [
            part for part in parts if part in doomed or target.overlap(part) >= max(len(content_terms(part) & rest), 1)
        ]
    return doomed


def _clean_value(value: Any, clean: Callable[[str], str]) -> Any:
    if isinstance(value, list):
        return [_clean_value(item, clean) for item in value]
    if isinstance(value, dict):
        return {key: _clean_value(item, clean) for key, item in value.items()}
    return clean(value) if isinstance(value, str) else value
