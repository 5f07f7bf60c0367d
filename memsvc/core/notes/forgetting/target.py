"""What is to be forgotten: what was named, and what the ledger links to it."""

import math
from collections import Counter
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field
from datetime import datetime, time
from functools import cached_property

from memsvc.api.results import Reference
from memsvc.core.notes.markers import Marker
from memsvc.core.search.projects import whole_name
from memsvc.errors import InputError, NotFoundError
from memsvc.store.store import Store
from memsvc.store.workspace.annotations import read_annotations
from memsvc.store.workspace.entries import Entry, fingerprint, plain_id
from memsvc.store.workspace.journal import TURN_KINDS
from memsvc.store.workspace.layout import is_journal
from memsvc.store.workspace.ledger import History
from memsvc.store.workspace.project_names import ProjectNames
from memsvc.store.workspace.records import Record, day_of, read_records, seconds_of
from memsvc.text.escapes import unescaped
from memsvc.text.forgotten import FORGOTTEN, Span, clauses, is_all_forgotten
from memsvc.text.phrases import Phrase, folded, salted_hash, without_speaker
from memsvc.text.terms import content_terms

_SPEAKERS = content_terms("user assistant 用户 助手")
# Shorter wording, such as "Done", is in too many places that have nothing to do with the entry.
_DISTINCT_TERMS = 2


@dataclass
class Scrubbed:
    """What forgetting does to one file. A dry run and the real thing share it, so they cannot differ."""

    chosen: Container[Reference] | None  # as in a target
    lines: list[str] = field(default_factory=list)
    removed: list[Reference] = field(default_factory=list)
    similar: list[Reference] = field(default_factory=list)  # the look-alikes that stay
    changed: set[int] = field(default_factory=set)  # the numbers of the lines that go or lose words
    gone: set[str] = field(default_factory=set)  # the entries of which nothing is left
    cuts: set[str] = field(default_factory=set)  # as in a marker
    turns: set[str] = field(default_factory=set)  # likewise
    rehashed: dict[tuple[str, str], str] = field(default_factory=dict)  # by a changed entry's id and hash, its new hash

    def takes(self, place: Reference, is_alike: bool = False) -> bool:
        is_taken = not is_alike if self.chosen is None else place in self.chosen
        (self.removed if is_taken else self.similar if is_alike else []).append(place)
        return is_taken


@dataclass
class Target(Marker):
    text: str | None = None  # the phrase as it was typed
    statements: list[str] = field(default_factory=list)  # what the entries say, by which look-alikes are offered
    paths: set[str] = field(default_factory=set)  # the files of the notes that are named
    chosen: Container[Reference] | None = None  # the places that go. Without it, all but the look-alikes do.
    is_pulled: bool = False
    recorded: frozenset[str] = frozenset()  # the entries that a pulled forget lists
    later: set[str] = field(default_factory=set)  # the ids of the ledger's records after a pulled forget
    is_newer: Callable[[str, Entry], bool] = lambda *_: False  # whether a note was written since the forget

    @cached_property
    def wordings(self) -> list[str]:
        return [*filter(None, [self.text]), *self.statements]

    @cached_property
    def words(self) -> Marker:
        return Marker(self.salt, phrases=[Phrase.of(text, self.salt) for text in self.wordings])

    @cached_property
    def _gists(self) -> list[set[str]]:
        return [gist_of(text) for text in self.statements]

    def may_be_in(self, raw: str) -> bool:
        """A quick test of a file or a line as it is stored. It is never false if the words or a gist are there."""
        text = folded(f"{raw} {unescaped(raw)}" if "\\u" in raw else raw) if self.wordings else ""
        # A stem's last letters may differ from the word's, as in "happi".
        stems = ([folded(term[:-2] if term.isalpha() else term) for term in gist] for gist in self._gists)
        return any(all(map(text.__contains__, one)) for one in (*(one.needles for one in self.words.phrases), *stems))

    def may_touch(self, raw: str) -> bool:
        if self.is_pulled or self.within or len(self.entries) > 100:  # Only hashes, or too many ids.
            return True
        return any(key in raw for key in (*self.entries, *self.turns, *self.origins)) or self.may_be_in(raw)

    def alike(self, text: str, is_reply: bool = False) -> list[Span]:
        """The clauses that seem to say what an entry does. A reply such as "Bluejay it is" needs few words for that."""
        if not self.statements or not (is_reply or self.may_be_in(text)):
            return []
        terms = {span: content_terms(unescaped(text[span[0] : span[1]])) for span in clauses(text)}
        found = [
            span
            for span, own in terms.items()
            if any(gist <= own or (is_reply and _is_mostly(own, gist)) for gist in self._gists)
        ]
        return sorted({*found, *self.words.doomed("", text)})

    def name(self, path: str, entry: Entry) -> None:
        self.cuts.add(self.key(path, entry.id))
        self.paths.add(path)

    def names(self, path: str, entry: Entry, lines: list[str]) -> bool:
        """An id that comes from a note's words may be another note's too, so there the path counts."""
        if self.cuts and self.key(path, entry.id) in self.cuts:
            return True
        return bool(self.entries) and read_annotations("\n".join(lines)).id in self.entries

    def holds(self, record: Record) -> bool:
        return self.covers(record.get("session"), record.get("project"), day_of(record)) and not self.is_later(record)

    def is_later(self, record: Record) -> bool:
        """Times are in whole seconds, so within the forget's own second the ledger's order decides."""
        moment = seconds_of(record)
        return moment >= self.at or (moment + 1 > self.at and record["id"] in self.later)


def gist_of(text: str) -> set[str]:
    return content_terms(text.replace(FORGOTTEN, "")) - _SPEAKERS


def aim_at_entry(store: Store, target: Target, name: str) -> None:
    try:
        found = store.reader.named(name)
    except NotFoundError:  # It may have been corrected, or be forgotten already.
        key = plain_id(name)
        if not (store.ledger.history().about(key) or any(store.journal.naming([key]))):
            raise NotFoundError(f"id: no entry has the id {name[:40]}; give one that a search returned") from None
        target.linked = set() if store.reader.with_ids([key]) else {key}
    else:
        target.name(found.path, found.entry)
        if is_journal(found.path) or len(store.reader.with_ids([found.entry.id])) == 1:
            target.linked = {found.entry.id}
        else:  # The ledger cannot tell which of them it means.
            target.statements = _distinct([found.entry.body])
    follow_links(store, target)


def aim_at_range(
    store: Store,
    target: Target,
    session: str | None,
    project: str | None,
    since: datetime | None,
    until: datetime | None,
) -> None:
    within = target.within
    for name, moment in (("since", since), ("until", until)):
        if moment and moment.time() != time():
            raise InputError(name, "must be a day without a time, such as 2026-03-01, since whole days are forgotten")
        within |= {name: str(moment.date())} if moment else {}
    if since and until and within["since"] > within["until"]:
        raise InputError("since", f"{within['since']} is after until, {within['until']}; swap them")
    if session:
        in_ledger = any(record.get("session") == session for record in store.ledger.history().records)
        if not (in_ledger or session in store.journal.turns().sessions.values()):
            raise NotFoundError(f"session: no conversation is named {session}; `memsvc why ID` names an entry's")
        within["session"] = salted_hash([session], target.salt)
    if project:
        names = ProjectNames(store.settings).all_of(whole_name(store, "project", project))
        within["project"] = " ".join(dict.fromkeys(map(fingerprint, names)))
    gather_range(store, target)


def gather_range(store: Store, target: Target) -> None:
    """Adds the turns of the conversation, project or days, the notes saved there, and what was made from them."""
    history = store.ledger.history()
    records = (one for path in store.journal.paths() for one in read_records(path, store.lines_of(path)))
    turns = [record for record in records if record["kind"] in TURN_KINDS and target.holds(record)]
    ids = {turn["id"] for turn in turns} | accounts_of(history, turns)
    ids |= {key for key, record in history.written.items() if record["kind"] == "saved" and target.holds(record)}
    for found in store.reader.with_ids(set(history.written).union(*map(history.origins, history.written))):
        entry = found.entry
        if not is_journal(found.path) and target.covers(None, entry.project, entry.day):
            ids |= set() if target.is_newer(found.path, entry) else {entry.id}
    _take(store, target, _made_from(history, ids))


def follow_links(store: Store, target: Target) -> None:
    """Adds the copies, origins and earlier wordings of `linked`. Of a turn that is an origin, only the note's part."""
    history, turns = store.ledger.history(), store.journal.turns().sessions
    named = target.linked & turns.keys()
    ids = _made_from(history, named) | history.family(_made_from(history, target.linked - named))
    ids |= accounts_of(history, (record for _, _, record in store.journal.naming(named) if record["id"] in named))
    ids |= earlier_wordings(store, ids)
    notes = notes_among(store, ids) | named
    wordings = {found.entry.id: found.entry.body for found in store.reader.with_ids(notes)}
    said: dict[str, str] = {}
    for _, _, record in store.journal.naming(ids):
        if record["kind"] in TURN_KINDS:
            said[record["id"]] = record.get("text", "")
        elif record.get("entry") in notes and not is_all_forgotten(record.get("text", FORGOTTEN)):
            wordings[record["entry"]] = record["text"]  # as it was saved, and so nearest to what was said
    sources = {origin for key in history.written.keys() - notes for origin in history.origins(key)}
    links = [(key, origin) for key in wordings for origin in history.origins(key)]
    for key, origin in links:
        if origin in said and origin not in named and origin not in target.turns:
            text, is_main = said[origin], origin == history.origins(key)[0] and FORGOTTEN not in said[origin]
            spans = _part_of(text, without_speaker(wordings[key]), is_main)
            spans = spans or (list(clauses(text)) if is_main and origin not in sources else [])
            target.cuts.update(target.key(origin, text[start:stop]) for start, stop in spans)
            target.origins.add(origin)
    target.turns |= target.origins
    target.origins |= named
    bodies = (found.entry.body for found in store.reader.with_ids(notes))
    target.statements += _distinct([*bodies, *wordings.values()])
    _take(store, target, notes)


def accounts_of(history: History, turns: Iterable[Record]) -> set[str]:
    """Those that may tell of these turns. An account is dated by the last turn that its writer had read."""
    first: dict[str | None, float] = {}
    for turn in turns:
        first[turn.get("session")] = min(first.get(turn.get("session"), math.inf), seconds_of(turn))
    links = history.accounts.items()
    return {key for key, link in links if seconds_of(link) >= first.get(link.get("session"), math.inf)}


def earlier_wordings(store: Store, ids: set[str]) -> set[str]:
    """What these entries have replaced, in one step or several, with its copies and origins."""
    history = store.ledger.history()
    earlier: set[str] = set()
    for record in reversed(history.records):
        if record["kind"] == "superseded" and (record.get("by") in ids or record.get("by") in earlier):
            # A line that was retired beside the named one, and still stands, may only have had the same words.
            retired = set(record.get("retired", ()))
            retired -= {found.entry.id for found in store.reader.with_ids(retired)}
            earlier |= history.family({*retired, str(record.get("entry"))})
    return earlier - ids


def notes_among(store: Store, ids: set[str]) -> set[str]:
    """The ledger also names turns that only another clone's journal has. Their ids start with a t."""
    written, turns = store.ledger.history().written, store.journal.turns().sessions
    return {key for key in ids if key in written or not (key in turns or key.startswith("t"))}


def _take(store: Store, target: Target, ids: set[str]) -> None:
    """An id that comes from a note's words may stand in several files, or have passed to the same line below."""
    target.entries |= ids
    history = store.ledger.history()
    notes = store.reader.with_ids(notes_among(store, ids))
    holders = Counter(found.entry.id for found in notes)
    for found in notes:
        key = found.entry.id
        is_the_one = holders[key] == 1 or found.path == history.written.get(key, {}).get("path")
        is_settled = key in target.recorded  # The clone that forgot it has said where.
        if (found.is_retired if key in history.successors else is_the_one) and not is_settled:
            target.name(found.path, found.entry)


def _made_from(history: History, ids: set[str]) -> set[str]:
    """These, the notes that came from them, and the copies of those."""
    for _ in range(2):
        ids = ids | {key for key in history.written if not ids.isdisjoint(history.origins(key))}
    return ids


def _part_of(turn: str, note: str, is_main: bool) -> list[Span]:
    """The clauses that hold the note's words, or else the fewest that hold its terms."""
    if literal := Marker("", phrases=[Phrase.of(note, "")]).doomed("", turn):
        return literal
    terms, wanted = {span: gist_of(turn[span[0] : span[1]]) for span in clauses(turn)}, gist_of(note)
    found: list[Span] = []
    while terms:
        best = max(terms, key=lambda span: (len(terms[span] & wanted), -len(terms[span])))
        own = terms.pop(best)
        if not own & wanted:
            break
        if (is_main and not found) or _is_mostly(own, gist_of(note)):
            found.append(best)
            wanted -= own
    return found


def _is_mostly(terms: set[str], gist: set[str]) -> bool:
    return 2 * len(terms & gist) >= max(min(len(terms), len(gist)), 1)


def _distinct(texts: Iterable[str]) -> list[str]:
    return [text for text in dict.fromkeys(map(without_speaker, texts)) if len(gist_of(text)) >= _DISTINCT_TERMS]
