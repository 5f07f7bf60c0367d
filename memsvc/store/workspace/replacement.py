"""The record of a replaced statement, whoever replaced it, and which other entries repeat its old words."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, lru_cache
from typing import Literal

from memsvc.store.workspace.entries import Entry, fingerprint
from memsvc.store.workspace.line_diff import EDIT_SECONDS, Line
from memsvc.store.workspace.provenance import subjects_in
from memsvc.text.budget import sentences
from memsvc.text.terms import content_terms
from memsvc.text.wording import wording

EditVerdict = Literal["same", "changed", "unrelated"]

MOST_EDITS = 200
_FEWEST_TERMS = 4  # With fewer, as in "Runs on port 81", the heading says what a line is about.
_COMPARED_SENTENCES = 200


@dataclass(frozen=True)
class Edit:
    old: Line
    new: Line  # the latest wording
    day: date
    is_standing: bool = True  # False if the old line was of one day, whose words on another day are another entry
    verdict: EditVerdict | None = None  # a language model's

    @cached_property
    def key(self) -> str:
        return fingerprint(self.old.context, self.old.body, self.new.body)

    @cached_property
    def old_terms(self) -> frozenset[str]:
        return frozenset(content_terms(self.old.body))

    def is_repeated_by(self, entry: Entry) -> bool:
        """Whether one of its sentences has all the words of one that was replaced. It is a guess."""
        if not self._may_be_in(entry):
            return False
        if self.is_quoted_by(entry):
            return True
        gained, heading = content_terms(self.new.body) - self.old_terms, _terms(entry.context)
        if wording(self.new.body) in wording(entry.body) or set() < gained <= _terms(entry.body):
            return False
        said = [_terms(part) for part in sentences(entry.body)[:_COMPARED_SENTENCES]]
        return any(old & terms and old <= terms | heading for old in self._changed_sentences for terms in said)

    def is_quoted_by(self, entry: Entry) -> bool:
        """Whether it is the old line, word for word, and under no other subject."""
        if not (self._may_be_in(entry) and wording(entry.body) == wording(self.old.body)):
            return False
        own, old = subjects_in(entry.context), subjects_in(self.old.context)
        return own <= old or old <= own

    def outdates(self, entry: Entry) -> bool:
        return self.verdict == "changed" and self.is_standing and self.is_quoted_by(entry)

    def _may_be_in(self, entry: Entry) -> bool:
        is_later = entry.day is not None and entry.day > self.day
        return entry.id != self.new.id and not is_later and not self.old_terms.isdisjoint(_terms(entry.body))

    @cached_property
    def _changed_sentences(self) -> list[frozenset[str]]:
        kept = set(map(wording, sentences(self.new.body)))
        subject = _terms(" ".join(subjects_in(self.old.context.rpartition(" > ")[2])))
        changed = (_terms(part) for part in sentences(self.old.body) if wording(part) not in kept)
        return [terms | subject if len(terms) < _FEWEST_TERMS else terms for terms in changed if terms]


def with_edit(edits: list[Edit], edit: Edit) -> list[Edit]:
    """Newest first. Every earlier wording leads to the last one, and putting a wording back undoes its edit."""
    old, new = edit.old, edit.new
    earlier = [one for one in edits if (one.new.path, one.new.id) == (old.path, old.id)]
    # An editor may save a line while it is being typed or deleted.
    wholes = (new.body, *(one.old.body for one in earlier))
    is_fragment = old.removed - old.added < EDIT_SECONDS and old.added and any(b.startswith(old.body) for b in wholes)
    chain = [*([] if is_fragment else [edit]), *(replace(one, new=new, verdict=None) for one in earlier)]
    others = [one for one in edits if one not in earlier]
    return [*(one for one in chain if wording(one.old.body) != wording(new.body)), *others][:MOST_EDITS]


@lru_cache(maxsize=4096)
def _terms(text: str) -> frozenset[str]:
    return frozenset(content_terms(text))
