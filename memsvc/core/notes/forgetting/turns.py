"""Taking private turns and secrets out of one conversation. Nobody looks at a dry run, so it reaches no further."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from memsvc.core.notes.forgetting.places import NOTE_SUFFIXES
from memsvc.core.notes.forgetting.plan import Plan
from memsvc.core.notes.forgetting.target import Target, accounts_of
from memsvc.core.notes.markers import salt_of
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
    phrases = [Phrase.of(value, salt) for value in values]
    target = _Turns(salt, store.settings.local().timestamp(), entries=said.keys() & set(turn_ids), values=phrases)
    for key in said.keys() - target.entries:
        # The ledger may go into git, so it gets a hash of the whole clause, which is harder to guess than the value.
        if spans := [span for phrase in phrases for span in phrase.spans(said[key])]:
            target.turns.add(key)
            holding = ((a, b) for a, b in clauses(said[key]) if any(a < stop and start < b for start, stop in spans))
            target.cuts.update(target.key(key, said[key][a:b]) for a, b in holding)
    if not (target.entries or target.turns):
        return
    if with_notes:
        target.entries |= {key for key in history.written if target.entries.intersection(history.origins(key)[:1])}
    accounts = accounts_of(history, (one for one in conversation if one["id"] in target.entries | target.turns))
    target.entries |= accounts
    plan = Plan(store, target, suffixes=(".jsonl", *(NOTE_SUFFIXES if with_notes or accounts else ())))
    plan.commit(target, store.author(None))
