"""Taking a fact out of one file's lines. Pure functions, so a dry run and the real thing cannot differ."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from memsvc.api.results import Reference
from memsvc.store.workspace.annotations import INFERRED, without_annotations
from memsvc.store.workspace.entries import Entry
from memsvc.store.workspace.records import as_written, to_line
from memsvc.text.blobs import without_blobs
from memsvc.text.budget import sentences
from memsvc.text.phrases import phrase_pattern
from memsvc.text.terms import content_terms

FORGOTTEN = "[forgotten]"
# A record needs these to stay a record, and they hold no one's words.
_STRUCTURE = frozenset({"v", "id", "time", "kind", "role", "source", "type", "entry", "by", "hash", "turns", "origins"})
_ANNOTATION = re.compile(r"(<!-- m:[^>]*-->|\[forgotten\])")
_SUBJECT = content_terms("user assistant 用户 助手")


@dataclass
class Target:
    phrases: list[str]
    ids: set[str] = field(default_factory=set)
    # The terms of facts that are forgotten by id. A turn that holds them all says the fact in other words.
    gists: list[set[str]] = field(default_factory=list)
    by_id: bool = False  # Then another note that holds the words is another memory, and is only reported.

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile("|".join(phrase_pattern(phrase).pattern for phrase in self.phrases) or "(?!)", re.IGNORECASE)

    def is_in(self, text: str) -> bool:
        return any(self.pattern.search(part) for part in _ANNOTATION.split(text)[::2])

    def is_said_in(self, sentence: str) -> bool:
        terms = content_terms(sentence) if self.gists else set()
        return self.is_in(sentence) or any(gist <= terms for gist in self.gists)

    def blotted(self, text: str) -> str:
        parts = _ANNOTATION.split(text)
        parts[::2] = [self.pattern.sub(FORGOTTEN, part) for part in parts[::2]]
        return "".join(parts)


def gist_of(text: str) -> set[str]:
    return content_terms(text) - _SUBJECT


@dataclass
class Scrubbed:
    lines: list[str]
    removed: list[Reference] = field(default_factory=list)
    sentences: list[str] = field(default_factory=list)  # those taken out of turns
    changed: set[int] = field(default_factory=set)  # the numbers of the lines that go or lose words


def scrub_note(path: str, lines: list[str], entries: list[Entry], target: Target) -> Scrubbed:
    """Whole entries go. In headings, comments and front matter only the words do."""

    def holds_it(entry: Entry) -> bool:
        written = "\n".join(map(without_annotations, lines[entry.start_line - 1 : entry.end_line]))  # with its blobs
        if path.startswith("state/"):  # A snapshot only repeats what was said elsewhere.
            is_guess = INFERRED in entry.snippet and any(gist & gist_of(entry.body) for gist in target.gists)
            return is_guess or target.is_said_in(written) or (target.by_id and target.is_in(entry.snippet))
        return not target.by_id and target.is_in(written)

    doomed = [entry for entry in entries if entry.id in target.ids or holds_it(entry)]
    gone = {number for entry in doomed for number in range(entry.start_line, entry.end_line + 1)}
    # A long code block is several entries, and the fence of the rest must stay.
    for entry in doomed:
        fences = [n for n in (entry.start_line, entry.end_line) if lines[n - 1].lstrip().startswith(("```", "~~~"))]
        gone -= set(fences) if len(set(fences)) == 1 and entry.is_code else set()
    result = Scrubbed([], [Reference(entry.id, path, entry.start_line, entry.snippet) for entry in doomed])
    result.changed |= gone
    for number, line in enumerate(lines, start=1):
        if number not in gone:
            result.lines.append(line if target.by_id else target.blotted(line))
            if result.lines[-1] != line:
                result.removed.append(Reference(None, path, number, line))
                result.changed.add(number)
    return result


def scrub_records(path: str, lines: list[str], target: Target, *, whole: bool) -> Scrubbed:
    """Sentences go from a journal line, which keeps its id so that its turn is not stored again.

    With `whole`, a line that holds the fact goes altogether.
    """
    result = Scrubbed([])
    answered: set[str] = set()  # the sessions in which the assistant is replying to a turn that said the fact
    for number, line in enumerate(lines, start=1):
        record = as_written(line)
        if record is None:  # Torn, and perhaps in the middle of an escape.
            is_changed, cleaned = target.is_in(line.replace("\\n", " ")), None
        else:
            session, role = str(record.get("session")), record.get("role")
            if role == "user":
                (answered.add if record["id"] in target.ids else answered.discard)(session)
            cleaned = _clean_record(record, target, role == "assistant" and session in answered, result.sentences)
            is_changed = cleaned != record
        if is_changed:
            shown = _what_goes(record, cleaned, whole=whole) if record and cleaned else line
            result.removed.append(Reference(record["id"] if record else None, path, number, shown))
            result.changed.add(number)
        if not is_changed or (cleaned and not whole):
            result.lines.append(to_line(cleaned) if is_changed and cleaned else line)
    return result


def _what_goes(record: dict[str, Any], cleaned: dict[str, Any], *, whole: bool) -> str:
    text = str(record.get("text") or "")
    if whole and text:
        return text
    if gone := [part for part in sentences(text) if part.strip() not in str(cleaned.get("text"))]:
        return "".join(gone).strip()
    return "; ".join(f"{key}: {value}" for key, value in record.items() if value != cleaned[key])


def _clean_record(record: dict[str, Any], target: Target, is_reply: bool, taken: list[str]) -> dict[str, Any]:
    cleaned = {
        key: value if key in _STRUCTURE else _clean_value(value, target.blotted) for key, value in record.items()
    }
    if not isinstance(text := record.get("text"), str) or text == FORGOTTEN:
        return cleaned
    if target.by_id and (shown := without_blobs(text)) != text and target.is_said_in(shown):
        text = shown  # The target's words come from an entry, which has placeholders for its blobs.
    parts = sentences(text)
    doomed = [part for part in parts if target.is_said_in(part)]
    if record["id"] in target.ids and not doomed and not target.is_in(text):
        doomed = [part for part in parts if any(_overlaps(part, gist) for gist in target.gists)]
        doomed = doomed or ([] if FORGOTTEN in text else parts)
    elif str(record.get("entry")) in target.ids:
        doomed = parts
    elif is_reply:  # "Bluejay it is" gives the fact away in a few of its words.
        doomed = [part for part in parts if part in doomed or any(_overlaps(part, gist) for gist in target.gists)]
    taken += doomed
    kept = "".join(f"{FORGOTTEN}{part[len(part.rstrip()) :]}" if part in doomed else part for part in parts)
    cleaned["text"] = FORGOTTEN if doomed == parts and parts else target.blotted(kept)
    return cleaned


def _overlaps(sentence: str, gist: set[str]) -> bool:
    terms = content_terms(sentence)
    return bool(terms) and len(terms & gist) >= min(len(terms), len(gist)) / 2


def _clean_value(value: Any, clean: Callable[[str], str]) -> Any:
    if isinstance(value, list):
        return [_clean_value(item, clean) for item in value]
    if isinstance(value, dict):
        return {key: _clean_value(item, clean) for key, item in value.items()}
    return clean(value) if isinstance(value, str) else value
