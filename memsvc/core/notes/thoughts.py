"""A log entry with its passage and heading, as one line in the log's own words."""

import re
from dataclasses import dataclass
from itertools import takewhile

from memsvc.api.results import SOURCES
from memsvc.core.notes.gate import Candidate
from memsvc.core.search.selection import ROUTINE
from memsvc.store.index.passages import has_subject
from memsvc.store.index.reader import Located, Reading
from memsvc.store.store import Store
from memsvc.store.workspace.entries import Entry
from memsvc.store.workspace.provenance import is_checkbox
from memsvc.store.workspace.vaults import DEPRECATED
from memsvc.text.budget import count_tokens
from memsvc.text.dates import leading_date
from memsvc.text.periods.finding import find_periods
from memsvc.text.phrases import topic_in
from memsvc.text.terms import content_terms

_LONGEST_TOKENS = 160
_PASTED_TURN = re.compile(r"(?:user|assistant|system|tool): ")


@dataclass(frozen=True)
class Thought:
    anchor: Located  # the entry that it was found by
    parts: list[Located]  # those that are copied, in their order
    ids: frozenset[str]  # of the parts, and of the entries beside them that are left out
    flaw: str | None  # why the anchor is never promoted unasked

    @property
    def text(self) -> str:
        """With the subject and the day that it needs once it leaves its log."""
        entry, said = self.anchor.entry, []
        under = shared = _shared_headings(self.parts)
        for part in (found.entry for found in self.parts):
            own = _headings(part)
            said.append(f"{own[-1]}: {_one_line(part)}" if own not in (under, shared) else _one_line(part))
            under = own
        text = "".join(line + (" " if line.endswith(tuple(".!?:。！？：")) else "; ") for line in said[:-1]) + said[-1]
        is_dated = len(said) > 1 or (entry.day and find_periods(text, entry.day, looks_back=False))
        subjects = [title for title in shared if has_subject(title)][-2:]
        if subject := " / ".join(title for title in subjects if not content_terms(title) <= content_terms(said[0])):
            text = f"{subject}: {text}"
        return f"{text} (noted {entry.day})" if entry.day and is_dated and not leading_date(entry.body) else text

    @property
    def doubt(self) -> str | None:
        """Why a copy of its words would not do."""
        if len(self.parts) > 1 and count_tokens(self.text) > _LONGEST_TOKENS:
            return "it is too long to copy whole"
        return None

    @property
    def candidate(self) -> Candidate:
        """The anchor is its only origin, since correcting one origin retires them all."""
        entry = self.anchor.entry
        source = max((part.entry.source for part in self.parts), key=SOURCES.index)
        kind = "fact" if entry.type == "log" else entry.type
        return Candidate(
            self.text, kind, source, durable=True, origins=(entry.id,), automatic=True, project=entry.project
        )


def alone(found: Located, flaw: str | None = None) -> Thought:
    return Thought(found, [found], frozenset([found.entry.id]), flaw)


def thought_of(store: Store, now: Reading, found: Located) -> Thought:
    """With its passage if a heading names their subject, as nothing else shows that lines belong together."""
    table = now.table
    position = table.position(found.path, found.entry.start_line)
    places = range(*table.passage_bounds[table.passage[position] : table.passage[position] + 2])
    passage = now.located(places)
    flaws = {
        one.entry.id: _flaw(one.entry, _is_routine(store, one.entry, float(table.recurrences[place])))
        for place, one in zip(places, passage, strict=True)
    }
    accounts = flaws.keys() & store.ledger.history().accounts.keys()
    flaws |= dict.fromkeys(accounts, "the account of a conversation is not a lasting belief")
    if flaw := flaws.get(found.entry.id):
        return alone(found, flaw)
    parts = [one for one in passage if not (one.is_retired or flaws[one.entry.id] or one.entry.snippet.startswith("|"))]
    is_alone = found not in parts or not any(map(has_subject, _shared_headings(parts)))
    if table.corrects[position] and (is_alone or found == parts[0]):
        return alone(found, "it is a remark on the line before it, and cannot be understood alone")
    if is_alone:
        return alone(found)
    return Thought(found, parts, frozenset(one.entry.id for one in passage), None)


def _flaw(entry: Entry, is_routine: bool) -> str | None:
    if entry.type == "task" or is_checkbox(entry.snippet):
        return "a task is not a lasting belief"
    if entry.is_code or entry.snippet.startswith("#") or not entry.importance:
        return "code, headings and metadata are not promoted"
    if entry.importance == DEPRECATED:
        return "its note is deprecated, or it has the lowest importance"
    if _PASTED_TURN.match(entry.body):
        return "a pasted conversation is not promoted"
    return "a routine line, which the logs repeat" if is_routine else None


def _is_routine(store: Store, entry: Entry, recurrences: float) -> bool:
    return recurrences > ROUTINE and not topic_in(f"{entry.context} {entry.body}", store.settings.always_remember)


def _headings(entry: Entry) -> list[str]:
    return [title.rstrip(":：") for title in entry.context.split(" > ")]


def _shared_headings(parts: list[Located]) -> list[str]:
    levels = zip(*(_headings(part.entry) for part in parts), strict=False)
    return [titles[0] for titles in takewhile(lambda titles: len(set(titles)) == 1, levels)]


def _one_line(entry: Entry) -> str:
    if entry.is_code:
        return ", ".join(f"`{line.strip()}`" for line in entry.body.split("\n") if line.strip())
    first, *children = entry.body.split("\n")
    is_list = any(line.lstrip().startswith(("- ", "* ", "+ ")) for line in entry.snippet.split("\n")[1:])
    return f"{first.rstrip(':：')}: {'; '.join(children)}" if is_list else " ".join((first, *children))
