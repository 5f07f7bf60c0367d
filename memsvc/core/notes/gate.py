"""The gate: whether a statement may become a note, and if not, why."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

from memsvc.api.results import SOURCES, UNTRUSTED, EntryType, Outcome, Source
from memsvc.core.notes.quality import quality_problem
from memsvc.core.notes.safety import gives_orders, hidden_characters
from memsvc.core.notes.sameness import says_the_same, seems_to_contradict
from memsvc.core.search.repeats import statements_of
from memsvc.store.index.reader import Located
from memsvc.store.store import Store
from memsvc.store.workspace.bullets import inline
from memsvc.store.workspace.entries import fingerprint
from memsvc.store.workspace.layout import OVERFLOW
from memsvc.store.workspace.provenance import is_owners
from memsvc.text.phrases import topic_in
from memsvc.text.secrets import MASK, find_secrets

MAX_NOTE_CHARS = 2000


@dataclass(frozen=True)
class Candidate:
    text: str
    type: EntryType
    source: Source
    durable: bool = False
    supersedes: str | None = None
    origins: tuple[str, ...] = ()  # the ids of the entries or the turn that it comes from
    automatic: bool = False  # proposed by a flush or a promotion, and not asked for


@dataclass(frozen=True)
class Verdict:
    status: Outcome
    reason: str = ""
    same: list[Located] = field(default_factory=list)
    conflicts: list[Located] = field(default_factory=list)


def is_belief(path: str) -> bool:
    return is_owners(path) or path == OVERFLOW


def judge(store: Store, candidate: Candidate, unwritten: Sequence[Located] = (), *, is_prose: bool = True) -> Verdict:
    """Changes nothing. Call it inside `Store.editing`. `unwritten` are notes that the index does not have yet."""
    if problem := _refusal(store, candidate, is_prose):
        return Verdict("rejected", problem)
    same, conflicts = relatives(store, candidate.text, unwritten)
    history = store.ledger.history()
    replaced = history.family({candidate.supersedes}) if candidate.supersedes else set()
    conflicts = [found for found in conflicts if found.entry.id not in replaced]
    if twin := next((found for found in same if _makes_redundant(found, candidate, conflicts)), None):
        reason = f"already in {twin.path}, line {twin.entry.start_line}"
        return Verdict("duplicate", reason, [twin, *(found for found in same if found is not twin)], conflicts)
    doubt = _doubt(candidate, conflicts)
    if doubt and fingerprint(candidate.text) in history.refused:
        return Verdict("rejected", "the owner has rejected it")
    return Verdict("review" if doubt else "saved", doubt or "", same, conflicts)


def relatives(store: Store, text: str, unwritten: Sequence[Located] = ()) -> tuple[list[Located], list[Located]]:
    """The current notes that say the same as `text`, and those that seem to contradict it. Beliefs come first."""
    alike = sorted([*store.reader.alike(text), *unwritten], key=lambda found: not is_belief(found.path))
    same, conflicts = [], []
    for found in alike:
        if any(says_the_same(text, statement) for statement in statements_of(found.entry)):
            same.append(found)
        elif any(seems_to_contradict(text, statement) for statement in statements_of(found.entry)):
            conflicts.append(found)
    return same, conflicts


def is_newer(first: Located, second: Located) -> bool:
    """A timeless note is a present one."""

    def moment(found: Located) -> tuple[date, str, int]:
        return found.entry.day or date.max, found.path, found.entry.start_line

    return moment(first) > moment(second)


def _refusal(store: Store, candidate: Candidate, is_prose: bool) -> str | None:
    text, settings = candidate.text, store.settings
    if len(text) > MAX_NOTE_CHARS:
        return f"it has {len(text):,} characters; save one fact at a time, in at most {MAX_NOTE_CHARS:,}"
    if problem := hidden_characters(text):
        return problem
    if find_secrets(text) or find_secrets(inline(text)) or (candidate.automatic and MASK in text):
        return "it holds something shaped like a secret; say where the secret is kept instead"
    if topic := topic_in(text, settings.never_remember):
        return f"the owner asked never to remember {topic!r}"
    if candidate.source in UNTRUSTED and (problem := gives_orders(text)):
        return problem
    if candidate.automatic and fingerprint(text) in store.ledger.history().refused:
        return "the owner has rejected it"
    return None if not is_prose or topic_in(text, settings.always_remember) else quality_problem(text)


def _makes_redundant(twin: Located, candidate: Candidate, conflicts: Sequence[Located]) -> bool:
    if candidate.durable and not is_belief(twin.path):
        return False
    if candidate.supersedes:  # A correction must retire the old entry even if its own words are on file already.
        return twin.entry.id == candidate.supersedes and twin.entry.body == inline(candidate.text)
    if twin.entry.source in UNTRUSTED and SOURCES.index(candidate.source) < SOURCES.index(twin.entry.source):
        return False
    # Going back to an earlier value is news.
    return is_belief(twin.path) or not any(found.entry.day and is_newer(found, twin) for found in conflicts)


def _doubt(candidate: Candidate, conflicts: Sequence[Located]) -> str | None:
    if candidate.source in UNTRUSTED and (candidate.durable or candidate.supersedes):
        return f"text whose source is {candidate.source} changes a belief only if the owner accepts it"
    if candidate.automatic and candidate.durable and conflicts and is_belief(conflicts[0].path):
        return f"it seems to contradict {conflicts[0].path}, line {conflicts[0].entry.start_line}"
    return gives_orders(candidate.text)
