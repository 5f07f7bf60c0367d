"""Removing a fact for good from every file that memsvc edits, and from the index."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from memsvc.api.results import Forgotten, Reference
from memsvc.core.notes.forgetting.places import NOTE_SUFFIXES
from memsvc.core.notes.forgetting.plan import Plan
from memsvc.core.notes.forgetting.remnants import find_remnants
from memsvc.core.notes.forgetting.target import (
    Target,
    aim_at_entry,
    aim_at_range,
    earlier_wordings,
    follow_links,
    notes_among,
)
from memsvc.core.notes.markers import Marker, salt_of
from memsvc.errors import InputError
from memsvc.store.store import Store
from memsvc.store.workspace.edits import TRACE
from memsvc.store.workspace.entries import fingerprint, id_in_file
from memsvc.store.workspace.ledger import LEDGER
from memsvc.store.workspace.records import Author
from memsvc.text.phrases import Phrase

FORCE_ABOVE = 20


def forget(
    store: Store,
    id: str | None,
    text: str | None,
    since: datetime | None,
    until: datetime | None,
    dry_run: bool,
    force: bool,
    preview: str | None,
    only: Sequence[str] | None,
    author: Author,
) -> Forgotten:
    """The author's session and project say what is to be forgotten."""
    within = author.session, author.project, since, until
    if [id is not None, text is not None, any(within)].count(True) != 1:
        raise InputError("id", "give either id, or text, or some of session, project, since and until")
    with store.editing():
        target = Target(salt_of(store.ledger.history()))
        if id:
            aim_at_entry(store, target, id)
        elif text:
            _aim_at_text(store, target, text)
        else:
            aim_at_range(store, target, *within)
        plan = listed = Plan(store, target)
        token = fingerprint(id, text, *within, *listed.removed, "similar", *listed.similar)
        if preview not in (None, token):
            raise InputError("preview", "does not match the places that hold this now; look again with a dry run")
        chosen = set(listed.removed if only is None else _chosen(listed, only))
        if preview or only is not None:  # Nothing else goes, even if a file is saved meanwhile.
            plan = Plan(store, replace(target, chosen=chosen))
        if dry_run:
            return Forgotten(plan.removed, find_remnants(store, target, plan.files, True), True, token, plan.similar)
        if (count := sum(place.path not in (LEDGER, TRACE) for place in plan.removed)) > FORCE_ABOVE and not force:
            raise InputError("force", f"is needed to remove {count} entries; look at them first with a dry run")
        marker = _marker(target, plan, chosen.issuperset(listed.removed), store.settings.local())
        plan.commit(marker, replace(author, session=None))
        return Forgotten(plan.removed, find_remnants(store, target, {}, False), False, token, plan.similar)


def _aim_at_text(store: Store, target: Target, text: str) -> None:
    if not any(map(str.isalnum, text)):
        raise InputError("text", "must hold a letter or a digit")
    target.text, target.phrases = text.strip(), [Phrase.of(text, target.salt)]
    # Earlier wordings are the same entry, so they go if nothing of it is left.
    gone = Plan(store, replace(target), suffixes=NOTE_SUFFIXES).gone
    target.linked = notes_among(store, earlier_wordings(store, gone))
    follow_links(store, target)
    # A copy or an origin in other words is only offered.
    kin = store.reader.with_ids(notes_among(store, store.ledger.history().family(gone) - gone))
    target.statements += [found.entry.body for found in kin if not target.spans(found.entry.body)]


def _chosen(listed: Plan, only: Sequence[str]) -> list[Reference]:
    """A name that fits both a listed place and a look-alike means only the first."""
    named: list[dict[str | None, list[Reference]]] = [{}, {}]
    for by_name, places in zip(named, (listed.similar, listed.removed), strict=True):
        for place in places:
            for name in (
                place.id,
                place.id and id_in_file(place.id, place.path),
                place.path,
                f"{place.path}:{place.line}",
            ):
                by_name.setdefault(name, []).append(place)
    known = named[0] | named[1]
    if not only:
        raise InputError("only", "names no place; name some that a dry run lists, or leave it out")
    if unknown := [name for name in only if name not in known]:
        raise InputError("only", f"{unknown[0][:200]!r} is not listed; give an id, a path or PATH:LINE from a dry run")
    return [place for name in only for place in known[name]]


def _marker(target: Target, plan: Plan, is_whole: bool, now: datetime) -> Marker:
    """If only some places were chosen, it names just those."""
    marker = Marker(target.salt, now.timestamp(), entries=set(plan.gone))
    for file in plan.files.values():
        marker.cuts |= file.cuts
        marker.turns |= file.turns
    if is_whole:
        marker.phrases, marker.linked, marker.within = target.phrases, target.linked, target.within
        marker.entries |= target.entries
    return marker
