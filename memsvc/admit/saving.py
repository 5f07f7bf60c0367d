"""Writing what the gate has let through."""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from memsvc.admit.beliefs import add_belief
from memsvc.admit.gate import Candidate, is_belief, relatives
from memsvc.admit.notebook import Notebook
from memsvc.admit.unfinished import promised
from memsvc.errors import ForbiddenError, NotFoundError
from memsvc.search.reader import Located
from memsvc.search.repeats import have_one_subject
from memsvc.text.secrets import mask_secrets
from memsvc.text.terms import content_terms
from memsvc.workspace.bullets import bullet, inline, log_addition, with_belief
from memsvc.workspace.entries import fingerprint
from memsvc.workspace.layout import BELIEF_FILES, MEMORY, OVERFLOW, is_journal
from memsvc.workspace.records import Author, Record, new_id
from memsvc.workspace.writer import EncodingError


@dataclass(frozen=True)
class Written:
    id: str
    path: str
    text: str
    note: str = ""


def save(book: Notebook, candidate: Candidate, author: Author) -> Written:
    """The note is written first, since it is the memory. A crash after a plain log line costs only its history."""
    replaced = replaced_by(book, candidate)
    beliefs = [found for found in replaced if is_belief(found.path)]
    entry_id = new_id()
    line = bullet(candidate.text, entry_id, candidate.type, candidate.source)
    is_lasting = bool(beliefs) or candidate.durable
    body = book.entries_of(MEMORY if is_lasting else log_path(author), [line])[0].body
    kind = "promoted" if is_lasting and candidate.origins else "saved"
    links = {"entry": entry_id, "origins": list(candidate.origins) or None}
    turns = _turns_behind(book, book.reader.with_ids(candidate.origins)) if kind == "promoted" else []
    record = author.record(kind, **links, hash=fingerprint(body), turns=turns or None)
    changes = [_change(book, replaced, entry_id, author)] if replaced else []
    promise = promised(book, entry_id, [record, *changes], [old.entry.id for old in beliefs], author)
    with promise if is_lasting or replaced else nullcontext():
        path, note = _write_line(book, line, candidate, beliefs, author)
        book.ledger.add(record | {"path": path}, *changes)
        words = author.record(kind, **links, path=path, text=body, type=candidate.type, source=candidate.source)
        book.journal.add([words, *changes])
    return Written(entry_id, path, inline(candidate.text), note)


def retire(book: Notebook, replaced: list[Located], successor: str, author: Author) -> None:
    """Supersede entries by one that is on file already."""
    beliefs = [found for found in replaced if is_belief(found.path)]
    change = _change(book, replaced, successor, author)
    _keep_words(book, beliefs, author)
    with promised(book, successor, [change], [old.entry.id for old in beliefs], author):
        _remove(book, beliefs)
        book.ledger.add(change)
        book.journal.add([change])


def log_path(author: Author) -> str:
    return f"memory/{author.time.date()}.md"


def add_to_log(book: Notebook, bullets: list[tuple[str, Author]]) -> str:
    """Append bullets of one day in one write, and give the log's path."""

    def addition(lines: list[str]) -> list[str]:
        grown = list(lines)
        for _, group in groupby(bullets, lambda pair: pair[1].time.hour):
            of_hour = list(group)
            grown += log_addition(grown, [line for line, _ in of_hour], of_hour[0][1].time)
        return grown[len(lines) :]

    path = log_path(bullets[0][1])
    try:
        book.writer.append(path, addition)
    except EncodingError:  # The day's log cannot hold these letters, so it gets a sibling in UTF-8.
        path = f"{path.removesuffix('.md')}-utf8.md"
        book.writer.append(path, addition)
    return path


def replaced_by(book: Notebook, candidate: Candidate) -> list[Located]:
    """The entry that a candidate supersedes, with its copies, origins and repeats."""
    if candidate.supersedes is None:
        return []
    named = book.reader.with_ids([candidate.supersedes])
    if not named:
        raise NotFoundError(f"supersedes: no entry has the id {candidate.supersedes}; give one that a search returned")
    if is_belief(named[0].path) and named[0].path not in (*BELIEF_FILES, OVERFLOW):
        raise ForbiddenError(f"supersedes: {named[0].path} is a contract, which only the owner may change")
    repeats = [
        found for found in relatives(book, named[0].entry.body)[0] if have_one_subject(found.entry, named[0].entry)
    ]
    family = book.ledger.history().family({found.entry.id for found in (*named, *repeats)})
    kin = [found for found in book.reader.with_ids(family) if found not in named and not is_journal(found.path)]
    return [*named, *(found for found in kin if not found.path.startswith("contracts/"))]


def _turns_behind(book: Notebook, notes: list[Located]) -> list[str]:
    """The turns that say little besides these notes. A longer one holds other facts, and stays in search."""
    history = book.ledger.history()
    return [
        turn.entry.id
        for note in notes
        for turn in book.reader.with_ids(history.origins(note.entry.id))
        if is_journal(turn.path)
        and len(content_terms(turn.entry.body) - content_terms(note.entry.body)) <= len(content_terms(note.entry.body))
    ]


def _keep_words(book: Notebook, beliefs: list[Located], author: Author) -> None:
    """The journal may be the only place where the old words remain."""
    book.journal.add(
        [author.record("replacing", entry=old.entry.id, text=mask_secrets(old.entry.body)) for old in beliefs]
    )


def _write_line(
    book: Notebook, line: str, candidate: Candidate, beliefs: list[Located], author: Author
) -> tuple[str, str]:
    """The path that the line went to, and what had to give way for it."""
    if beliefs:
        _keep_words(book, beliefs, author)
        _replace_beliefs(book, beliefs, line, candidate)
        return beliefs[0].path, ""
    if candidate.durable:
        return add_belief(book, line, candidate.type, author)
    return add_to_log(book, [(line, author)]), ""


def _change(book: Notebook, replaced: list[Located], successor: str, author: Author) -> Record:
    retired = [*dict.fromkeys(found.entry.id for found in replaced), *_turns_behind(book, replaced)]
    return author.record("superseded", entry=replaced[0].entry.id, by=successor, retired=retired)


def _remove(book: Notebook, beliefs: list[Located]) -> None:
    ids = {found.entry.id for found in beliefs}
    for path in {found.path for found in beliefs}:
        book.writer.rewrite(path, partial(book.without, path, ids=ids))


def _replace_beliefs(book: Notebook, beliefs: list[Located], line: str, candidate: Candidate) -> None:
    """The new line takes the place of the first, under its heading, and the others go."""
    first, ids = beliefs[0], {found.entry.id for found in beliefs}

    def replacing(lines: list[str]) -> list[str]:
        old = next((entry for entry in book.entries_of(first.path, lines) if entry.id == first.entry.id), None)
        if old is None or old.snippet.startswith("|"):
            return with_belief(book.without(first.path, lines, ids), line, candidate.type)
        return book.without(first.path, [*lines[: old.start_line - 1], line, *lines[old.end_line :]], ids)

    book.writer.rewrite(first.path, replacing)
    _remove(book, [found for found in beliefs if found.path != first.path])
