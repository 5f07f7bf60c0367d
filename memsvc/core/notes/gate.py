"""The gate: whether a statement may become a note, and if not, why."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

from memsvc.api.results import SOURCES, UNTRUSTED, EntryType, Outcome, Source
from memsvc.core.notes.contradictions import leans_on_a_heading, seems_to_contradict
from memsvc.core.notes.safety import gives_orders, hidden_characters
from memsvc.core.search.likeness import NEAR, nearness, statements_of, topic_terms, unsaid_subjects
from memsvc.store.index.reader import Located
from memsvc.store.store import Store
from memsvc.store.workspace.bullets import inline
from memsvc.store.workspace.entries import fingerprint, plain_id
from memsvc.store.workspace.layout import OVERFLOW
from memsvc.store.workspace.logs import log_and_part
from memsvc.store.workspace.project_names import ProjectNames, holds_in
from memsvc.store.workspace.provenance import is_checkbox, is_owners
from memsvc.text.dates import leading_date
from memsvc.text.phrases import topic_in
from memsvc.text.secrets import MASK, find_secrets
from memsvc.text.wording import wording

MAX_NOTE_CHARS = 2000
UNWRITTEN_LINE = 10**9  # A note that is about to be written comes after every line.
_SERIES = 3
_ENDINGS = ("", ".", "!", "。", "?", ";", ",", "...", "!!", " .")
_FINAL_MARKS = ".!?;,…。！？；， \t\r\n"


@dataclass(frozen=True)
class Candidate:
    text: str
    type: EntryType
    source: Source
    durable: bool = False
    supersedes: str | None = None
    origins: tuple[str, ...] = ()  # the ids of the entries or the turn that it comes from
    automatic: bool = False  # proposed by a flush or a promotion, and not asked for
    project: str | None = None  # the only one in which it holds


@dataclass(frozen=True)
class Verdict:
    status: Outcome
    reason: str = ""
    same: list[Located] = field(default_factory=list)
    conflicts: list[Located] = field(default_factory=list)
    near: list[Located] = field(default_factory=list)  # nearest first


def is_belief(path: str) -> bool:
    return is_owners(path) or path == OVERFLOW


def judge(
    store: Store,
    candidate: Candidate,
    unwritten: Sequence[Located] = (),
    *,
    day: date | None = None,
) -> Verdict:
    """Changes no note. Call it inside `Store.editing`.

    `unwritten` are notes that the index does not have yet, and `day` is when the statement was made.
    """
    if problem := _refusal(store, candidate):
        return Verdict("rejected", problem)
    alike = _in_scope(store, [*store.reader.alike(candidate.text), *unwritten], candidate.project)
    same, conflicts = _relatives_among(store, alike, candidate.text)
    replaced = store.ledger.history().family({plain_id(candidate.supersedes)}) if candidate.supersedes else set()
    conflicts = [found for found in conflicts if found.entry.id not in replaced]
    near = _nearest([found for found in alike if found not in same], candidate.text)
    twins = [found for found in same if is_about_the_same(found, candidate.text, day)]
    if not any(is_belief(found.path) for found in twins) and (problem := owners_refusal(store, candidate, twins)):
        return Verdict("rejected", problem)
    if twin := next((found for found in twins if _makes_redundant(found, candidate, conflicts)), None):
        if store.indexer.sync_file(twin.path):  # The note would be lost if its twin had just been deleted.
            return judge(store, candidate, unwritten, day=day)
        reason = f"already in {twin.path}, line {twin.entry.start_line}"
        later = [found for found in near if found.entry.day and is_newer(found, twin)]  # It may undo one of these.
        return Verdict("duplicate", reason, [twin, *(found for found in twins if found is not twin)], conflicts, later)
    doubt = _doubt(candidate, conflicts)
    return Verdict("review" if doubt else "saved", doubt or "", twins, conflicts, near)


def relatives(store: Store, text: str, project: str | None = None) -> tuple[list[Located], list[Located]]:
    """The current notes that have the words of `text`, and those that contradict it. Beliefs come first."""
    return _relatives_among(store, _in_scope(store, store.reader.alike(text), project), text)


def _in_scope(store: Store, notes: list[Located], project: str | None) -> list[Located]:
    """Another project's note neither repeats a statement nor contradicts it."""
    scopes = ProjectNames(store.settings).scopes(project) if project else set()
    return [found for found in notes if holds_in(found.entry.project, scopes)]


def _relatives_among(store: Store, alike: list[Located], text: str) -> tuple[list[Located], list[Located]]:
    same, conflicts = [], []
    for found in sorted(alike, key=lambda found: not is_belief(found.path)):
        if wording(text) in map(wording, (found.entry.body, *whole_statements(found))):
            same.append(found)
        elif makes_a_claim(found) and any(seems_to_contradict(text, one) for one in whole_statements(found)):
            conflicts.append(found)
    return same, without_series(store, conflicts, [*same, *conflicts])


def whole_statements(found: Located) -> list[str]:
    """The ways to say what an entry says, away from its file and headings."""
    alone, *with_subject = statements_of(found.entry)
    if not leans_on_a_heading(alone):
        return [alone, *with_subject]
    of_user = [f"The user {alone}", f"My {alone}"] if found.path == "USER.md" else []
    return [*([] if unsaid_subjects(found.entry) else [alone]), *with_subject, *of_user]


def makes_a_claim(found: Located) -> bool:
    """Code, a to-do and a line that starts with its own date stand beside their like, and not against them."""
    entry = found.entry
    return not (entry.is_code or is_checkbox(entry.snippet) or leading_date(entry.body))


def list_of(found: Located) -> tuple[str, int, str]:
    """Equal for entries that stand under one heading of one file."""
    return found.path, found.entry.section, found.entry.context


def without_series(store: Store, rivals: list[Located], all_alike: list[Located]) -> list[Located]:
    """Three lines that somebody listed together, and that differ in one value, are a list such as a timetable."""
    written = store.ledger.history().written  # What memsvc saved stands together by chance.
    wordings = defaultdict(set)
    for found in all_alike:
        if found.entry.id not in written and found.entry.start_line < UNWRITTEN_LINE:
            wordings[list_of(found)].add(wording(found.entry.body))
    return [found for found in rivals if len(wordings[list_of(found)]) < _SERIES]


def _nearest(alike: list[Located], text: str) -> list[Located]:
    terms = topic_terms(text)

    def score(found: Located) -> float:
        return nearness(terms, topic_terms(found.entry.body) | (terms & topic_terms(found.entry.context)))

    return sorted((found for found in alike if score(found) >= NEAR), key=score, reverse=True)


def is_about_the_same(twin: Located, text: str, day: date | None) -> bool:
    """For an entry with the words of `text`. Its heading may give it another subject, and its day may differ."""
    is_of_the_day = is_belief(twin.path) or not day or twin.entry.day in (None, day)
    return is_of_the_day and wording(text) in map(wording, whole_statements(twin))


def is_newer(first: Located, second: Located) -> bool:
    """A timeless note is a present one."""

    def moment(found: Located) -> tuple[date, tuple[str, int], int]:
        return found.entry.day or date.max, log_and_part(found.path), found.entry.start_line

    return moment(first) > moment(second)


def _refusal(store: Store, candidate: Candidate) -> str | None:
    text, settings = candidate.text, store.settings
    if len(text) > MAX_NOTE_CHARS:
        return f"it has {len(text):,} characters; save one fact at a time, in at most {MAX_NOTE_CHARS:,}"
    if problem := hidden_characters(text):
        return problem
    if find_secrets(text) or find_secrets(inline(text)) or (candidate.automatic and MASK in text):
        return "it holds something shaped like a secret; say where the secret is kept instead"
    if candidate.supersedes and MASK in text:
        return f"{MASK} would take the place of the real value; the owner can edit that line in the file"
    if topic := topic_in(text, settings.never_remember):
        return f"the owner asked never to remember {topic!r}"
    if not any(char.isalnum() for char in text):  # It would be no entry.
        return "it holds no letter or digit"
    return gives_orders(text) if candidate.source in UNTRUSTED else None


def owners_refusal(store: Store, candidate: Candidate, twins: Sequence[Located]) -> str | None:
    """What the owner turned down stays so until the owner writes or promotes it."""
    if candidate.source == "owner" or (candidate.origins and not candidate.automatic):
        return None
    # The ledger holds only hashes, and most of them were made with the final punctuation.
    bare = candidate.text.rstrip(_FINAL_MARKS)
    hashes = {fingerprint(text) for text in (candidate.text, wording(bare), *(bare + end for end in _ENDINGS))}
    ids, way = {found.entry.id for found in twins}, "only the owner can add it, by writing it in MEMORY.md"
    for record in store.ledger.history().records:
        if record["kind"] not in ("rejected", "declined"):
            continue
        has_words, when = record.get("hash") in hashes or record.get("words") in hashes, record["time"][:10]
        if record["kind"] == "rejected" and has_words:
            return f"the owner rejected it on {when}; {way}"
        if record["kind"] == "declined" and (has_words or record.get("entry") in ids) and _lasts(store, candidate):
            return f"on {when} the owner chose to leave it in the log; {way}"
    return None


def refusal_hashes(text: str) -> dict[str, str]:
    """For the ledger's record of a statement that the owner turns down."""
    return {"hash": fingerprint(text), "words": fingerprint(wording(text.rstrip(_FINAL_MARKS)))}


def _lasts(store: Store, candidate: Candidate) -> bool:
    replaced = store.ledger.history().family({plain_id(candidate.supersedes)}) if candidate.supersedes else ()
    return candidate.durable or any(is_belief(found.path) for found in store.reader.with_ids(replaced))


def _makes_redundant(twin: Located, candidate: Candidate, conflicts: Sequence[Located]) -> bool:
    # A correction must retire the old entry even if its own words are on file already.
    if candidate.supersedes or (candidate.durable and not is_belief(twin.path)):
        return False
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
