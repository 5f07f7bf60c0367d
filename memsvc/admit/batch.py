"""Many statements through the gate at once. Each log is written and indexed once, and not once for each note."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import groupby

from memsvc.admit import review
from memsvc.admit.gate import Candidate, judge
from memsvc.admit.notebook import Notebook
from memsvc.admit.saving import add_to_log, log_path
from memsvc.results.writing import Outcome, SavedNote
from memsvc.search.reader import Located
from memsvc.text.terms import content_terms
from memsvc.workspace.bullets import bullet
from memsvc.workspace.entries import fingerprint
from memsvc.workspace.records import Author, new_id

_COMPARED = 10
_NOTES_PER_TERM = 50
_AFTER_EVERY_LINE = 10**9


@dataclass(frozen=True)
class _Note:
    candidate: Candidate
    author: Author
    line: str
    place: Located


class Batch:
    """Notes for the daily logs, each made from one turn. Use it inside `Notebook.editing`."""

    def __init__(self, book: Notebook) -> None:
        self._book = book
        self._notes: list[_Note] = []
        self._holding: dict[str, list[int]] = defaultdict(list)

    def offer(self, candidate: Candidate, author: Author) -> tuple[Outcome, str | None]:
        """With the id of the note that then says it, if one does."""
        terms, whole = sorted(content_terms(candidate.text)), f"={fingerprint(candidate.text)}"
        shared = Counter(number for term in terms for number in self._holding[term][-_NOTES_PER_TERM:])
        closest = sorted(shared, key=lambda number: (-shared[number], -number))[:_COMPARED]
        unwritten = [self._notes[number].place for number in dict.fromkeys((*self._holding[whole][-1:], *closest))]
        verdict = judge(self._book, candidate, unwritten)
        if verdict.status == "review":
            review.enqueue(self._book, candidate, verdict.reason, author)
        elif verdict.status == "saved":
            path, line = log_path(author), bullet(candidate.text, new_id(), candidate.type, candidate.source)
            entry = replace(self._book.entries_of(path, [line])[0], start_line=_AFTER_EVERY_LINE + len(self._notes))
            for term in (*terms, whole):
                self._holding[term].append(len(self._notes))
            self._notes.append(_Note(candidate, author, line, Located(path, entry)))
            return verdict.status, entry.id
        return verdict.status, verdict.same[0].entry.id if verdict.status == "duplicate" else None

    def write(self) -> list[SavedNote]:
        by_log = groupby(sorted(self._notes, key=lambda note: note.place.path), lambda note: note.place.path)
        return [saved for path, notes in by_log for saved in self._write_log(path, list(notes))]

    def _write_log(self, path: str, notes: list[_Note]) -> list[SavedNote]:
        # The ledger is first: a second try would find the notes to be duplicates, and never link them to their turns.
        links = [
            note.author.record("saved", entry=note.place.entry.id, path=path, origins=list(note.candidate.origins))
            for note in notes
        ]
        pairs = list(zip(notes, links, strict=True))
        self._book.ledger.add(*(link | {"hash": fingerprint(note.place.entry.body)} for note, link in pairs))
        path = add_to_log(self._book, [(note.line, note.author) for note in notes])
        saved, changes = [], []
        for note, link in pairs:
            said, entry = note.candidate, note.place.entry
            saved.append(SavedNote(entry.id, path, said.text, said.type, said.source, said.origins[0]))
            changes.append(link | {"path": path, "text": entry.body, "type": said.type, "source": said.source})
        self._book.journal.add(changes)
        return saved
