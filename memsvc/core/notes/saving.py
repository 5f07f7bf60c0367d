"""Writing what the gate has let through."""

from collections import Counter, defaultdict
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

from memsvc.api.results import Outcome, SavedNote
from memsvc.core.notes import review
from memsvc.core.notes.beliefs import add_belief, giving_way
from memsvc.core.notes.gate import UNWRITTEN_LINE, Candidate, is_belief, judge
from memsvc.core.notes.in_place import Corrected, correct, other_facts_warning
from memsvc.errors import ForbiddenError, NotFoundError, StorageError
from memsvc.store.index.reader import Located
from memsvc.store.store import Store
from memsvc.store.workspace.accounts import account_entry, account_link, with_notes
from memsvc.store.workspace.annotations import with_project
from memsvc.store.workspace.bullets import annotation, bullet, inline, log_addition
from memsvc.store.workspace.entries import Entry, fingerprint
from memsvc.store.workspace.journal import words_record
from memsvc.store.workspace.layout import BELIEF_FILES, MEMORY, OVERFLOW, is_journal
from memsvc.store.workspace.logs import append_to_log, open_log
from memsvc.store.workspace.provenance import is_label, is_owners
from memsvc.store.workspace.records import Author, Record, new_id
from memsvc.store.workspace.writer import EncodingError
from memsvc.store.write_ahead import write_ahead
from memsvc.text.secrets import mask_secrets
from memsvc.text.terms import content_terms

_COMPARED = 10
_NOTES_PER_TERM = 50


@dataclass(frozen=True)
class Written:
    id: str
    path: str
    text: str
    note: str = ""


@dataclass(frozen=True)
class _Note:
    """A statement that is about to be written."""

    candidate: Candidate
    author: Author
    line: str
    place: Located

    @classmethod
    def of(cls, store: Store, candidate: Candidate, author: Author, path: str, order: int = 0) -> "_Note":
        store.layout.require_read(path)
        line = with_project(bullet(candidate.text, new_id(), candidate.type, candidate.source), candidate.project)
        entry = replace(store.entries_of(path, [line])[0], start_line=UNWRITTEN_LINE + order)
        return cls(candidate, author, line, Located(path, entry))

    def link(self) -> Record:
        """For the ledger, which holds no text."""
        entry, origins = self.place.entry, list(self.candidate.origins)
        is_promoted = bool(origins) and is_belief(self.place.path)
        return self.author.record(
            "promoted" if is_promoted else "saved",
            entry=entry.id,
            origins=origins or None,
            hash=fingerprint(entry.body),
            path=self.place.path,
            source="owner" if self.candidate.source == "owner" else None,
        )


def save(store: Store, candidate: Candidate, author: Author) -> Written:
    replaced = replaced_by(store, candidate)
    if spot := _place_of_correction(replaced, candidate):
        return _save_in_place(store, candidate, replaced, spot, author)
    if replaced:
        candidate = replace(candidate, text=_with_subject(candidate.text, replaced[0]))
    note = _Note.of(store, candidate, author, MEMORY if candidate.durable else open_log(store, author.time.date()))
    entry_id, link = note.place.entry.id, note.link()
    changes = [_change(store, replaced, entry_id, author)] if replaced else []
    records = [link, *changes] if candidate.durable else changes
    with write_ahead(store, entry_id, records, [], author) if records else nullcontext():
        if candidate.durable:
            path, remark = add_belief(store, note.line, candidate.type, author)
            store.ledger.add(link | {"path": path})
            store.journal.add([words_record(link, note.place.entry.body)])
        else:
            path, remark = _write_log(store, [note]), ""
        store.ledger.add(*changes)
    _record(store, replaced, Located(path, note.place.entry))
    warning = other_facts_warning(replaced[0].entry.snippet, candidate.text) if replaced else ""
    return Written(entry_id, path, inline(candidate.text), remark or warning)


def destination(store: Store, candidate: Candidate, author: Author) -> tuple[str, list[Entry] | None]:
    """The file that `save` would write, and what would leave MEMORY.md for it: None if that is too full."""
    if spot := _place_of_correction(replaced_by(store, candidate), candidate):
        return spot.path, []
    if not candidate.durable:
        return open_log(store, author.time.date()), []
    leaving = giving_way(store, _Note.of(store, candidate, author, MEMORY).line, candidate.type)
    return OVERFLOW if leaving is None else MEMORY, leaving


def retire(store: Store, replaced: list[Located], successor: str, author: Author) -> None:
    """Supersede entries by one that is on file already."""
    beliefs = [found for found in replaced if is_belief(found.path)]
    change = _change(store, replaced, successor, author)
    _keep_words(store, beliefs, author)
    with write_ahead(store, successor, [change], [old.entry.id for old in beliefs], author):
        _remove(store, beliefs)
        store.ledger.add(change)
    for found in store.reader.with_ids([successor])[:1]:
        _record(store, replaced, found)


def _place_of_correction(replaced: list[Located], candidate: Candidate) -> Located | None:
    """A belief among them, or else the entry that was named. Turns, tasks and extra paths are not rewritten."""
    logs = (found for found in replaced[:1] if found.path.startswith("memory/") and not candidate.durable)
    return next((found for found in replaced if is_belief(found.path)), next(logs, None))


def _save_in_place(
    store: Store, candidate: Candidate, replaced: list[Located], spot: Located, author: Author
) -> Written:
    path, kind = spot.path, spot.entry.type if candidate.type == "fact" else candidate.type
    # A line of the owner's own files is the owner's by having no annotation.
    is_plain = candidate.source == "owner" and is_owners(path)
    mark = "" if is_plain else annotation(new_id(), kind, "user" if candidate.source == "owner" else candidate.source)

    def corrected(lines: list[str]) -> Corrected:
        parse = partial(store.entries_of, path)
        for old in parse(lines):
            if old.id == spot.entry.id:
                return correct(lines, old, candidate.text, mark, parse)
        raise NotFoundError(f"supersedes: {path} has just been edited; search again, and give the entry's new id")

    planned = corrected(store.lines_of(path))
    note = _Note(replace(candidate, type=kind), author, "", Located(path, planned.entry))
    link, change = note.link(), _change(store, replaced, planned.entry.id, author, spot)
    copies = [found for found in replaced if is_belief(found.path) and found is not spot]
    _keep_words(store, [spot, *copies], author)
    with write_ahead(store, planned.entry.id, [link, change], [old.entry.id for old in copies], author):
        store.writer.rewrite(path, lambda lines: corrected(lines).lines)
        _remove(store, copies)
        store.ledger.add(link, change)
        store.journal.add([words_record(link, planned.entry.body)])
    _record(store, replaced, note.place, spot)
    return Written(planned.entry.id, path, planned.entry.body, other_facts_warning(planned.dropped, candidate.text))


def _with_subject(text: str, old: Located) -> str:
    """For a correction that cannot stand under the old entry's heading."""
    subject = old.entry.context.rpartition(" > ")[2].rstrip(":： ")
    is_said = is_journal(old.path) or is_label(subject) or content_terms(subject) & content_terms(text)
    return text if is_said or old.path.startswith("tasks/") else f"{subject}: {text}"


def _record(store: Store, replaced: list[Located], new: Located, rewritten: Located | None = None) -> None:
    """For search, and for a person or a host's own file tool, who may read a retired line in its log."""

    def marked(path: str, lines: list[str]) -> list[str]:
        for entry in store.entries_of(path, lines):
            if (path, entry.id) in places and "<!-- outdated:" not in lines[entry.start_line - 1]:
                lines[entry.start_line - 1] += f" <!-- outdated: replaced by {new.entry.id} -->"
        return lines

    places = {(found.path, found.entry.id) for found in replaced if found is not rewritten}
    for path in {path for path, _ in places if path.startswith("memory/")}:
        with suppress(StorageError):  # The ledger has retired them, whatever the file says.
            store.writer.rewrite(path, partial(marked, path))
    if replaced and not is_journal(new.path):
        old = rewritten or replaced[0]
        store.trace.record((old.path, old.entry), (new.path, new.entry))


def _write_log(store: Store, notes: list[_Note], account: str = "") -> str:
    """Add notes of one day in one write, and give the log's path. `account` is the id of the one that heads them."""

    def addition(lines: list[str]) -> list[str]:
        grown = list(lines)
        for _, group in groupby(notes, lambda note: note.author.time.hour):
            of_hour = list(group)
            grown += log_addition(grown, [note.line for note in of_hour], of_hour[0].author.time)
        return grown[len(lines) :]

    # The ledger is first: a second try would find the notes to be duplicates, and never link them to their turns.
    path, links = notes[0].place.path, [note.link() for note in notes]
    store.ledger.add(*links)
    if not (account and _put_in_section(store, path, account, [note.line for note in notes])):
        path = append_to_log(store, path, addition)
    store.journal.add([words_record(link, note.place.entry.body) for note, link in zip(notes, links, strict=True)])
    return path


def _put_in_section(store: Store, path: str, account: str, bullets: list[str]) -> bool:
    with suppress(EncodingError):  # Then they go to a file that can hold them.
        store.writer.rewrite(path, lambda lines: with_notes(lines, account, bullets))
        return True
    return False


def replaced_by(store: Store, candidate: Candidate) -> list[Located]:
    """The entry that a candidate supersedes, and the notes that the ledger links to it."""
    if candidate.supersedes is None:
        return []
    named = store.reader.named(candidate.supersedes, "supersedes")
    if is_belief(named.path) and named.path not in (*BELIEF_FILES, OVERFLOW):
        raise ForbiddenError(f"supersedes: {named.path} is a contract, which only the owner may change")
    return [named, *linked_notes(store, named)]


def linked_notes(store: Store, named: Located) -> list[Located]:
    """A promoted copy, or what a copy was made from. A link to an id that two files have says too little."""
    history = store.ledger.history()
    family = store.reader.with_ids(history.family({named.entry.id}))
    holders = Counter(found.entry.id for found in family)
    # The other lines that went into a promoted copy say other things.
    siblings = set() if is_belief(named.path) else {one.entry.id for one in family if not is_belief(one.path)}
    return [
        found
        for found in family
        if found.entry.id != named.entry.id and holders[found.entry.id] == holders[named.entry.id] == 1
        if not (is_journal(found.path) or found.path.startswith("contracts/") or found.entry.id in siblings)
    ]


def _keep_words(store: Store, beliefs: list[Located], author: Author) -> None:
    """The journal may be the only place where the old words remain."""
    store.journal.add(
        [author.record("replacing", entry=old.entry.id, text=mask_secrets(old.entry.body)) for old in beliefs]
    )


def _change(
    store: Store, replaced: list[Located], successor: str, author: Author, rewritten: Located | None = None
) -> Record:
    """A line that is rewritten is not retired, since its id passes to the next line with the same words."""
    named = replaced[0]
    retired = [found.entry.id for found in replaced if found is not rewritten or is_belief(found.path)]
    is_ambiguous = len(store.reader.with_ids([named.entry.id])) > 1
    path = named.path if is_ambiguous else None
    return author.record("superseded", entry=named.entry.id, by=successor, retired=retired, path=path)


def _remove(store: Store, beliefs: list[Located]) -> None:
    for path in {found.path for found in beliefs}:
        ids = {found.entry.id for found in beliefs if found.path == path}
        store.writer.rewrite(path, partial(store.without, path, ids=ids))


class Batch:
    """Notes for the daily logs, each made from one turn. Use it inside `Store.editing`."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._notes: list[_Note] = []
        self._groups: dict[tuple[str, str], list[_Note]] = defaultdict(list)  # by their log and account
        self._holding: dict[str, list[int]] = defaultdict(list)

    def offer(self, candidate: Candidate, author: Author) -> tuple[Outcome, str | None]:
        """With the id of the note that then says it, if one does."""
        terms, whole = sorted(content_terms(candidate.text)), f"={fingerprint(candidate.text)}"
        shared = Counter(number for term in terms for number in self._holding[term][-_NOTES_PER_TERM:])
        closest = sorted(shared, key=lambda number: (-shared[number], -number))[:_COMPARED]
        unwritten = [self._notes[number].place for number in dict.fromkeys((*self._holding[whole][-1:], *closest))]
        verdict = judge(self._store, candidate, unwritten, day=author.time.date())
        if verdict.status == "review":
            review.enqueue(self._store, candidate, verdict.reason, author)
        elif verdict.status == "saved":
            for term in (*terms, whole):
                self._holding[term].append(len(self._notes))
            path, account = self._place(author)
            self._notes.append(_Note.of(self._store, candidate, author, path, len(self._notes)))
            self._groups[path, account].append(self._notes[-1])
            return verdict.status, self._notes[-1].place.entry.id
        return verdict.status, verdict.same[0].entry.id if verdict.status == "duplicate" else None

    def _place(self, author: Author) -> tuple[str, str]:
        """Under the conversation's account of that day, if it has one."""
        link = account_link(self._store, author.session, author.time.date())
        if link and (found := account_entry(self._store, link)):
            return found[0], found[1].id
        return open_log(self._store, author.time.date()), ""

    def write(self) -> list[SavedNote]:
        saved = []
        for (_, account), notes in sorted(self._groups.items()):
            path = _write_log(self._store, notes, account)
            for note in notes:
                said = note.candidate
                saved.append(
                    SavedNote(
                        note.place.entry.id, path, said.text, said.type, said.source, said.origins[0], said.project
                    )
                )
        return saved
