"""`Memory.owner`: what only the owner's page does."""

from collections import defaultdict, deque
from datetime import date

import numpy as np

from memsvc.admit.beliefs import size_of
from memsvc.admit.gate import Candidate
from memsvc.admit.notebook import Notebook
from memsvc.admit.saving import replaced_by, retire
from memsvc.arguments import checked_count, checked_name, checked_time, without_surrogates
from memsvc.curate.dream import decline, promote
from memsvc.errors import InputError, NotFoundError
from memsvc.results.owner import Beliefs, Calendar, Day
from memsvc.results.writing import Remembered
from memsvc.search.hits import Passage, hit_of
from memsvc.search.reader import Located
from memsvc.text.encoding import split_lines
from memsvc.text.merging import merge
from memsvc.text.secrets import mask_secrets
from memsvc.workspace.layout import MEMORY

OWNER = "owner"
_DAY_PAGE = 200


class Owner:
    def __init__(self, book: Notebook) -> None:
        self._book = book

    def beliefs(self) -> Beliefs:
        lines = self._book.lines_of(MEMORY)
        return Beliefs(_text(lines), size_of(lines), self._book.settings.memory_budget)

    def save_beliefs(self, text: str, base: str) -> Beliefs:
        """Save an edit of `base`. If the file no longer holds that, nothing is saved and `merged` is given."""
        if "\0" in text or without_surrogates(text) != text:
            raise InputError("text", "holds a NUL or half a character; remove it")
        mine, seen = split_lines(text), split_lines(base)
        replaced: list[str] = []

        def edit(lines: list[str]) -> list[str]:
            # Stray bytes were shown as replacement characters.
            shown = [line.encode("utf-8", "surrogateescape").decode("utf-8", "replace") for line in lines]
            replaced[:] = shown
            own: dict[str, deque[str]] = defaultdict(deque)
            for looks, line in zip(shown, lines, strict=True):
                own[looks].append(line)
            return [own[line].popleft() if own[line] else line for line in mine] if shown == seen else lines

        with self._book.editing():
            self._book.writer.rewrite(MEMORY, edit, by_hand=True)
            now = self.beliefs()
            if replaced not in (seen, mine):
                return Beliefs(now.text, now.size, now.budget, _text(merge(seen, mine, split_lines(now.text))))
            kept = set(mine)
            gone = mask_secrets("\n".join(line for line in replaced if line not in kept))
            self._book.journal.add([self._book.author(OWNER).record("edited", path=MEMORY, text=gone or None)])
        return now

    def calendar(self) -> Calendar:
        self._book.sync()
        with self._book.reader.reading() as now:
            days, counts = np.unique(np.delete(now.table.day, now.standing.retired), return_counts=True)
        listed = {
            date.fromordinal(day).isoformat(): int(n) for day, n in zip(days.tolist(), counts, strict=True) if day
        }
        return Calendar(self._book.settings.local().date().isoformat(), listed)

    def day(self, day: str, *, skip: int = 0) -> Day:
        """A page of a day's entries, the notes before the journal."""
        ordinal, skip = checked_time("day", day).toordinal(), checked_count("skip", skip, least=0)
        self._book.sync()
        with self._book.reader.reading() as now:
            found = np.setdiff1d(np.flatnonzero(now.table.day == ordinal), now.standing.retired)
            found = found[np.argsort(now.table.in_journal[found], kind="stable")]
            page = now.located(found[skip : skip + _DAY_PAGE].tolist())
        return Day([hit_of(Passage(one.path, [one.entry])) for one in page], len(found))

    def promote(self, id: str) -> Remembered:
        with self._book.editing():
            return promote(self._book, self._entry(id), self._book.author(OWNER))

    def decline(self, id: str) -> None:
        """The entry stays in its log, and is not offered for promotion again."""
        with self._book.editing():
            decline(self._book, self._entry(id), self._book.author(OWNER))

    def settle(self, keep: str, drop: str) -> None:
        """Of two entries that conflict or repeat each other, retire one in favour of the other."""
        with self._book.editing():
            kept = self._entry(keep)
            if self._entry(drop) == kept:
                raise InputError("drop", "is the entry to keep; name the other one")
            own = self._book.ledger.history().family({keep})
            losing = replaced_by(self._book, Candidate(kept.entry.body, kept.entry.type, "user", supersedes=drop))
            losing = [found for found in losing if found.entry.id == drop or found.entry.id not in own]
            retire(self._book, losing, keep, self._book.author(OWNER))

    def dismiss(self, first: str, second: str) -> None:
        """Both entries are right, so `check` is not to report them again."""
        entries = sorted((checked_name("first", first), checked_name("second", second)))
        self._book.ledger.add(self._book.author(OWNER).record("dismissed", pair=entries))

    def _entry(self, entry_id: str) -> Located:
        for found in self._book.reader.with_ids([checked_name("id", entry_id)]):
            return found
        raise NotFoundError(f"id: no entry has the id {entry_id[:40]}; it may have been edited, so load the page again")


def _text(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
