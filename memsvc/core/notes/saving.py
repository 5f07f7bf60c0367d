"""Writing what the gate has let through."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

from memsvc.api.results import Outcome, SavedNote
from memsvc.core.notes import review
from memsvc.core.notes.beliefs import add_belief
from memsvc.core.notes.gate import Candidate, is_belief, judge, relatives
from memsvc.core.search.repeats import have_one_subject
from memsvc.errors import ForbiddenError, NotFoundError
from memsvc.store.index.reader import Located
from memsvc.store.store import Store
from memsvc.store.workspace.bullets import bullet, inline, log_addition, with_belief
from memsvc.store.workspace.entries import fingerprint
from memsvc.store.workspace.layout import BELIEF_FILES, MEMORY, OVERFLOW, is_journal
from memsvc.store.workspace.records import Author, Record, new_id
from memsvc.store.workspace.writer import EncodingError
from memsvc.store.write_ahead import write_ahead
from memsvc.text.secrets import mask_secrets
from memsvc.text.terms import content_terms

_COMPARED = 10
_NOTES_PER_TERM = 50
_AFTER_EVERY_LINE = 10**9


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
        line = bullet(candidate.text, new_id(), candidate.type, candidate.source)
        entry = replace(store.entries_of(path, [line])[0], start_line=_AFTER_EVERY_LINE + order)
        return cls(candidate, author, line, Located(path, entry))

    def link(self, kind: str, turns: Sequence[str] = ()) -> Record:
        """For the ledger, which holds no text."""
        entry, origins = self.place.entry, list(self.candidate.origins) or None
        fields = {"entry": entry.id, "origins": origins, "turns": list(turns) or None, "hash": fingerprint(entry.body)}
        return self.author.record(kind, **fields, path=self.place.path)

    def journal_record(self, link: Record, path: str) -> Record:
        said = {"text": self.place.entry.body, "type": self.candidate.type, "source": self.candidate.source}
        return {key: value for key, value in link.items() if key not in ("hash", "turns")} | said | {"path": path}


def save(store: Store, candidate: Candidate, author: Author) -> Written:
    replaced = replaced_by(store, candidate)
    beliefs = [found for found in replaced if is_belief(found.path)]
    note = _Note.of(store, candidate, author, MEMORY if beliefs or candidate.durable else log_path(author))
    entry_id, is_lasting = note.place.entry.id, note.place.path == MEMORY
    turns = _turns_behind(store, store.reader.with_ids(candidate.origins)) if is_lasting else []
    link = note.link("promoted" if is_lasting and candidate.origins else "saved", turns)
    changes = [_change(store, replaced, entry_id, author)] if replaced else []
    records = [link, *changes] if is_lasting else changes
    with write_ahead(store, entry_id, records, [old.entry.id for old in beliefs], author) if records else nullcontext():
        if is_lasting:
            path, remark = _write_belief(store, note.line, candidate, beliefs, author)
            store.ledger.add(link | {"path": path})
            store.journal.add([note.journal_record(link, path)])
        else:
            path, remark = _write_log(store, [note]), ""
        store.ledger.add(*changes)
        store.journal.add(changes)
    return Written(entry_id, path, inline(candidate.text), remark)


def retire(store: Store, replaced: list[Located], successor: str, author: Author) -> None:
    """Supersede entries by one that is on file already."""
    beliefs = [found for found in replaced if is_belief(found.path)]
    change = _change(store, replaced, successor, author)
    _keep_words(store, beliefs, author)
    with write_ahead(store, successor, [change], [old.entry.id for old in beliefs], author):
        _remove(store, beliefs)
        store.ledger.add(change)
        store.journal.add([change])


def log_path(author: Author) -> str:
    return f"memory/{author.time.date()}.md"


def _write_log(store: Store, notes: list[_Note]) -> str:
    """Append notes of one day in one write, and give the log's path."""

    def addition(lines: list[str]) -> list[str]:
        grown = list(lines)
        for _, group in groupby(notes, lambda note: note.author.time.hour):
            of_hour = list(group)
            grown += log_addition(grown, [note.line for note in of_hour], of_hour[0].author.time)
        return grown[len(lines) :]

    # The ledger is first: a second try would find the notes to be duplicates, and never link them to their turns.
    path, links = notes[0].place.path, [note.link("saved") for note in notes]
    store.ledger.add(*links)
    try:
        store.writer.append(path, addition)
    except EncodingError:  # The day's log cannot hold these letters, so it gets a sibling in UTF-8.
        path = f"{path.removesuffix('.md')}-utf8.md"
        store.writer.append(path, addition)
    store.journal.add([note.journal_record(link, path) for note, link in zip(notes, links, strict=True)])
    return path


def replaced_by(store: Store, candidate: Candidate) -> list[Located]:
    """The entry that a candidate supersedes, with its copies, origins and repeats."""
    if candidate.supersedes is None:
        return []
    named = store.reader.with_ids([candidate.supersedes])
    if not named:
        raise NotFoundError(f"supersedes: no entry has the id {candidate.supersedes}; give one that a search returned")
    if is_belief(named[0].path) and named[0].path not in (*BELIEF_FILES, OVERFLOW):
        raise ForbiddenError(f"supersedes: {named[0].path} is a contract, which only the owner may change")
    repeats = [
        found for found in relatives(store, named[0].entry.body)[0] if have_one_subject(found.entry, named[0].entry)
    ]
    family = store.ledger.history().family({found.entry.id for found in (*named, *repeats)})
    kin = [found for found in store.reader.with_ids(family) if found not in named and not is_journal(found.path)]
    return [*named, *(found for found in kin if not found.path.startswith("contracts/"))]


def _turns_behind(store: Store, notes: list[Located]) -> list[str]:
    """The turns that say little besides these notes. A longer one holds other facts, and stays in search."""
    history = store.ledger.history()
    return [
        turn.entry.id
        for note in notes
        for turn in store.reader.with_ids(history.origins(note.entry.id))
        if is_journal(turn.path)
        and len(content_terms(turn.entry.body) - content_terms(note.entry.body)) <= len(content_terms(note.entry.body))
    ]


def _keep_words(store: Store, beliefs: list[Located], author: Author) -> None:
    """The journal may be the only place where the old words remain."""
    store.journal.add(
        [author.record("replacing", entry=old.entry.id, text=mask_secrets(old.entry.body)) for old in beliefs]
    )


def _write_belief(
    store: Store, line: str, candidate: Candidate, beliefs: list[Located], author: Author
) -> tuple[str, str]:
    """The path that the line went to, and what had to give way for it."""
    if beliefs:
        _keep_words(store, beliefs, author)
        _replace_beliefs(store, beliefs, line, candidate)
        return beliefs[0].path, ""
    return add_belief(store, line, candidate.type, author)


def _change(store: Store, replaced: list[Located], successor: str, author: Author) -> Record:
    retired = [*dict.fromkeys(found.entry.id for found in replaced), *_turns_behind(store, replaced)]
    return author.record("superseded", entry=replaced[0].entry.id, by=successor, retired=retired)


def _remove(store: Store, beliefs: list[Located]) -> None:
    ids = {found.entry.id for found in beliefs}
    for path in {found.path for found in beliefs}:
        store.writer.rewrite(path, partial(store.without, path, ids=ids))


def _replace_beliefs(store: Store, beliefs: list[Located], line: str, candidate: Candidate) -> None:
    """The new line takes the place of the first, under its heading, and the others go."""
    first, ids = beliefs[0], {found.entry.id for found in beliefs}

    def replacing(lines: list[str]) -> list[str]:
        old = next((entry for entry in store.entries_of(first.path, lines) if entry.id == first.entry.id), None)
        if old is None or old.snippet.startswith("|"):
            return with_belief(store.without(first.path, lines, ids), line, candidate.type)
        return store.without(first.path, [*lines[: old.start_line - 1], line, *lines[old.end_line :]], ids)

    store.writer.rewrite(first.path, replacing)
    _remove(store, [found for found in beliefs if found.path != first.path])


class Batch:
    """Notes for the daily logs, each made from one turn. Use it inside `Store.editing`."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._notes: list[_Note] = []
        self._holding: dict[str, list[int]] = defaultdict(list)

    def offer(self, candidate: Candidate, author: Author) -> tuple[Outcome, str | None]:
        """With the id of the note that then says it, if one does."""
        terms, whole = sorted(content_terms(candidate.text)), f"={fingerprint(candidate.text)}"
        shared = Counter(number for term in terms for number in self._holding[term][-_NOTES_PER_TERM:])
        closest = sorted(shared, key=lambda number: (-shared[number], -number))[:_COMPARED]
        unwritten = [self._notes[number].place for number in dict.fromkeys((*self._holding[whole][-1:], *closest))]
        verdict = judge(self._store, candidate, unwritten)
        if verdict.status == "review":
            review.enqueue(self._store, candidate, verdict.reason, author)
        elif verdict.status == "saved":
            for term in (*terms, whole):
                self._holding[term].append(len(self._notes))
            self._notes.append(_Note.of(self._store, candidate, author, log_path(author), len(self._notes)))
            return verdict.status, self._notes[-1].place.entry.id
        return verdict.status, verdict.same[0].entry.id if verdict.status == "duplicate" else None

    def write(self) -> list[SavedNote]:
        saved = []
        for _, group in groupby(sorted(self._notes, key=lambda note: note.place.path), lambda note: note.place.path):
            path = _write_log(self._store, notes := list(group))
            for note in notes:
                said = note.candidate
                saved.append(SavedNote(note.place.entry.id, path, said.text, said.type, said.source, said.origins[0]))
        return saved
