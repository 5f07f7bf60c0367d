"""Taking private turns and secrets out of one conversation. Nobody looks at a dry run, so it reaches no further."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from memsvc.core.notes.forgetting.places import NOTE_SUFFIXES
from memsvc.core.notes.forgetting.plan import Plan
from memsvc.core.notes.forgetting.target import Target, accounts_of
from memsvc.core.notes.markers import Marker, salt_of
from memsvc.store.store import Store
from memsvc.store.workspace.records import Record
from memsvc.text.forgotten import FORGOTTEN, Span, clauses
from memsvc.text.phrases import Phrase


@dataclass
class _Turns(Target):
    """The values go from `turns` alone. As a marker's phrases they would go from every note, in every clone."""

    values: list[Phrase] = field(default_factory=list)

    def doomed(self, place: str, text: str, has_cuts: bool = True) -> list[Span]:
        return [span for value in self.values for span in value.spans(text)] if place in self.turns else []


def forget_turns(
    store: Store,
    conversation: Sequence[Record],
    turn_ids: Collection[str],
    values: Collection[str] = (),
    *,
    with_notes: bool = False,
) -> None:
    """These turns go whole, and the values from the others. Call it inside `Store.editing`."""
    history = store.ledger.history()
    salt = salt_of(history)
    said = {one["id"]: text for one in conversation if (text := one.get("text")) and text != FORGOTTEN}
    marker = Marker(salt, store.settings.local().timestamp(), entries=said.keys() & set(turn_ids))
    phrases = [Phrase.of(value, salt) for value in values]
    for key in said.keys() - marker.entries:
        # The ledger may go into git, so it gets a hash of the whole clause, which is harder to guess than the value.
        if spans := [span for phrase in phrases for span in phrase.spans(said[key])]:
            marker.turns.add(key)
            holding = ((a, b) for a, b in clauses(said[key]) if any(a < stop and start < b for start, stop in spans))
            marker.cuts.update(marker.key(key, said[key][a:b]) for a, b in holding)
    if not (marker.entries or marker.turns):
        return
    if with_notes:
        marker.entries |= {key for key in history.written if marker.entries.intersection(history.origins(key)[:1])}
    accounts = accounts_of(history, (one for one in conversation if one["id"] in marker.entries | marker.turns))
    marker.entries |= accounts
    target = _Turns(salt, entries=marker.entries, turns=marker.turns, values=phrases)
    plan = Plan(store, target, suffixes=(".jsonl", *(NOTE_SUFFIXES if with_notes or accounts else ())))
    plan.commit(marker, store.author(None))
