"""The owner operations: what only the owner's page does."""

from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from difflib import SequenceMatcher
from typing import Any

import numpy as np

from memsvc.api.results import Activity, Beliefs, Detail, Details, Entries, Excerpt, Preview, Remembered, Talk
from memsvc.core.context.bootstrap import preview
from memsvc.core.context.past_conversations import whole_conversation
from memsvc.core.notes import review
from memsvc.core.notes.activity import OWNER, activity, undo
from memsvc.core.notes.beliefs import size_of
from memsvc.core.notes.dream import decline, promote_thought
from memsvc.core.notes.gate import Candidate, is_belief, refusal_hashes
from memsvc.core.notes.remember import accept, submit
from memsvc.core.notes.saving import destination, linked_notes, replaced_by, retire
from memsvc.core.notes.thoughts import thought_of
from memsvc.core.search.hits import Passage, hit_of
from memsvc.core.search.projects import is_of_named
from memsvc.core.search.query import Filters
from memsvc.errors import ForbiddenError, InputError, NotFoundError
from memsvc.store.index.reader import Located
from memsvc.store.store import Store
from memsvc.store.workspace.journal_entries import Role
from memsvc.store.workspace.layout import MEMORY, OVERFLOW, read_excerpt
from memsvc.store.workspace.records import Author
from memsvc.text.encoding import split_lines, without_surrogates
from memsvc.text.secrets import mask_secrets
from memsvc.text.wording import wording

_LIST_PAGE = 50


class Owner:
    def __init__(self, store: Store) -> None:
        self._store = store

    def file(self, path: str, start: int, lines: int | None) -> Excerpt:
        return read_excerpt(self._store.layout, path, start, lines, is_masked=False)

    def beliefs(self) -> Beliefs:
        lines = self._store.lines_of(MEMORY)
        return Beliefs(_text(lines), size_of(lines), self._store.settings.memory_budget)

    def save_beliefs(self, text: str, base: str) -> Beliefs:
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

        with self._store.editing():
            self._store.writer.rewrite(MEMORY, edit, by_hand=True)
            now = self.beliefs()
            if replaced not in (seen, mine):
                return Beliefs(now.text, now.size, now.budget, _text(merge(seen, mine, split_lines(now.text))))
            kept = set(mine)
            gone = mask_secrets("\n".join(line for line in replaced if line not in kept))
            self._store.journal.add([self._store.author(OWNER).record("edited", path=MEMORY, text=gone or None)])
        return now

    def activity(self, until: datetime | None, conversation: str | None, skip: int) -> Activity:
        return activity(self._store, until, conversation, skip)

    def undo(self, kind: str, id: str, text: str, before: str | None) -> None:
        undo(self._store, kind, id, text, before, self._store.author(OWNER))

    def conversation(self, id: str) -> Talk:
        return whole_conversation(self._store, id)

    def preview(self, author: Author, agents_md: bool, beliefs: bool) -> Preview:
        return preview(self._store, author, agents_md, beliefs)

    def entries(self, projects: Sequence[str] | None, skip: int, **wanted: Any) -> Entries:
        filters = Filters.of(self._store.settings, paths=None, task=None, **wanted)
        self._store.sync()
        with self._store.reader.reading() as now:
            allowed = filters.allowed(now.table) & ~np.isin(now.table.role, (Role.CALL, Role.RESULT))
            allowed[now.states.retired] = False
            if projects:
                allowed &= is_of_named(self._store, now, projects)
            found = np.flatnonzero(allowed)
            page = found[np.argsort(now.table.stated[found], kind="stable")][::-1][skip : skip + _LIST_PAGE].tolist()
            hits = [
                replace(hit_of(Passage(one.path, now.with_own_ids(one.path, [one.entry]))), date=_iso(stated))
                for one, stated in zip(now.located(page), now.table.stated[page].tolist(), strict=True)
            ]
        return Entries(hits, len(found))

    def details(self, ids: Sequence[str] | None) -> Details:
        store, details, candidates = self._store, {}, {}
        store.sync()
        with store.reader.reading() as now:
            for key in ids or ():
                for position, found in now.with_ids([key]):
                    agent = now.history.written.get(found.entry.id, {}).get("agent")
                    details[key] = Detail(found.entry.source, _iso(int(now.table.stated[position])), agent)
                    if found.path.startswith("memory/") and not is_belief(found.path):
                        candidates[key] = thought_of(store, now, found).candidate
        for key in set(ids or ()) - details.keys():
            with suppress(NotFoundError):  # It has been decided meanwhile.
                candidates[key] = review.waiting_candidate(store, key)
                details[key] = Detail(candidates[key].source)
        for key, candidate in candidates.items():
            old = [one for one in store.reader.with_ids(filter(None, [candidate.supersedes])) if not one.is_retired]
            with suppress(ForbiddenError, InputError):  # Accepting it will say why it cannot be written.
                candidate = candidate if old else replace(candidate, supersedes=None)
                path, leaving = destination(store, candidate, store.author(OWNER))
                details[key] = replace(
                    details[key],
                    destination=path,
                    replaces=old[0].entry.id if old else None,
                    is_full=leaving is None,
                    moved=[entry.body for entry in leaving or ()],
                    moved_to=OVERFLOW if leaving else None,
                )
        return Details(details)

    def promote(self, id: str) -> Remembered:
        """The click is the owner's review too."""
        author = self._store.author(OWNER)
        with self._store.editing():
            result = promote_thought(self._store, self._entry(id), author)
        return accept(self._store, result.id, author) if result.status == "review" and result.id else result

    def correct(self, id: str, text: str) -> Remembered:
        with self._store.editing():
            return submit(self._store, Candidate(text, "fact", "owner", supersedes=id), self._store.author(OWNER))

    def decline(self, id: str) -> None:
        with self._store.editing():
            decline(self._store, self._entry(id), self._store.author(OWNER))

    def settle(self, keep: str, drop: str) -> None:
        with self._store.editing():
            kept, dropped, author = self._entry(keep), self._entry(drop), self._store.author(OWNER)
            if dropped == kept:
                raise InputError("drop", "is the entry to keep; name the other one")
            own = [kept, *linked_notes(self._store, kept)]
            losing = replaced_by(self._store, Candidate(kept.entry.body, kept.entry.type, "user", supersedes=drop))
            retire(self._store, [one for one in losing if one == dropped or one not in own], kept.entry.id, author)
            if wording(dropped.entry.body) != wording(kept.entry.body):
                self._store.ledger.add(
                    author.record("rejected", entry=dropped.entry.id, **refusal_hashes(dropped.entry.body))
                )

    def dismiss(self, first: str, second: str) -> None:
        entries = sorted((first, second))
        self._store.ledger.add(self._store.author(OWNER).record("dismissed", pair=entries))

    def _entry(self, entry_id: str) -> Located:
        """Keeping one that another tab has retired would lose both."""
        if (found := self._store.reader.named(entry_id)).is_retired:
            raise NotFoundError(f"id: {entry_id[:40]} has been replaced meanwhile; load the page again")
        return found


def _iso(ordinal: int) -> str | None:
    return date.fromordinal(ordinal).isoformat() if ordinal else None


def _text(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def merge(base: list[str], mine: list[str], theirs: list[str]) -> list[str]:
    """A line that either removed goes, and all that either wrote stays, so a line that both changed comes twice."""
    (my_removed, my_added), (their_removed, their_added) = _changes(base, mine), _changes(base, theirs)
    merged: list[str] = []
    for index in range(len(base) + 1):
        added = my_added.get(index, [])
        known = set(added)
        merged += [*added, *(line for line in their_added.get(index, ()) if line not in known)]
        if index < len(base) and index not in my_removed and index not in their_removed:
            merged.append(base[index])
    return merged


def _changes(base: list[str], edited: list[str]) -> tuple[set[int], dict[int, list[str]]]:
    removed: set[int] = set()
    added: dict[int, list[str]] = {}
    for kind, start, stop, new_start, new_stop in SequenceMatcher(None, base, edited).get_opcodes():
        if kind != "equal":
            removed.update(range(start, stop))
            added[start] = edited[new_start:new_stop]
    return removed, added
