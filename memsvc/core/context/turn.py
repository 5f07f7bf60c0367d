"""A turn's memory and messages, within one budget."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import PurePath
from typing import Any

from memsvc.api.results import Context, Hit, HitEntry, Omission, SearchResult
from memsvc.core.context.display import (
    MORE_TITLE,
    UNTRUSTED_TITLE,
    Part,
    date_of,
    headings_of,
    is_table,
    is_trusted,
    lines_of,
    parts_of,
    pointer_line,
    project_label,
    remark_of,
)
from memsvc.core.context.held import Held, bare
from memsvc.core.context.packing import Item, Section, pack
from memsvc.core.context.plan_sections import turn_sections
from memsvc.core.context.relevance import Relevance
from memsvc.core.context.trimming import groups_of, keep, tokens_of
from memsvc.core.search.hits import pointer_to
from memsvc.core.transcripts.host_text import typed_words
from memsvc.core.transcripts.messages import Message, turns_of
from memsvc.store.store import Store
from memsvc.store.workspace.layout import BELIEF_FILES, is_journal
from memsvc.store.workspace.records import Author, seconds_of
from memsvc.text.blobs import without_blobs
from memsvc.text.budget import count_tokens, ends_of, excerpt, sentences, window, with_gaps
from memsvc.text.terms import content_terms

_HITS = 12
_QUERY_CHARS = 1000  # A prompt may hold a whole pasted file, and what is asked stands at one end of it.
_MEMORY_SHARE = 0.4  # of the budget, when the messages need the rest
# Token counts here are estimates, and the next reply needs room too.
_FLUSH_AT, _COMPACT_AT = 0.65, 0.75

_IN_FULL = 5  # hits; later ones are pointers
_FULL_SHARE, _POINTER_SHARE = 0.3, 0.05  # of the best hit's score
_NEXT_HITS = 3
_MOST_RIVALS = 3
_CUT_SIZES = (400, 250, 150, 80, 50, 25)
_RIVAL_TOKENS = 70  # the room that is kept for each rival, with its citation
_LONG_TOKENS = 100  # A shorter note comes whole or not at all.


@dataclass(frozen=True)
class TurnRequest:
    query: str
    messages: Sequence[Message]
    max_tokens: int
    window: int | None
    used_tokens: int | None
    min_score: float | None
    task: str | None
    plan_mode: bool
    with_snapshot: bool
    keeps_context: bool
    author: Author


def turn_context(
    store: Store, relevance: Relevance, search: Callable[..., SearchResult], query: str, **arguments: Any
) -> Context:
    wanted = TurnRequest(ends_of(typed_words(query), _QUERY_CHARS), **arguments)
    turns_of(wanted.messages)  # It refuses malformed ones.
    project = wanted.author.project
    found = search(wanted.query, project, _HITS, wanted.min_score) if wanted.query else SearchResult([], [], [], False)
    if project:  # Every hit holds there, so none needs its label.
        found = replace(found, results=[replace(hit, project=None) for hit in found.results])
    degraded = list(found.degraded)
    plan = turn_sections(store, wanted.author, wanted.task, wanted.plan_mode, wanted.with_snapshot, degraded)
    # Nobody asked for these lines, so they must be surer than a search's. Exchanges have passed such a bar already.
    is_unsure = found.unsure and wanted.min_score is None
    recalled = recall([hit for hit in found.results if is_journal(hit.path) or not is_unsure])
    held = Held(store, wanted.author)
    recalled = _unseen(store, wanted, held, recalled)
    sections = sections_of(recalled, wanted.query)
    groups = groups_of(wanted.messages)
    system = sum(group.tokens for group in groups if group.is_system)
    room = pack([*plan, *sections], int(_MEMORY_SHARE * max(wanted.max_tokens - system, 0))).text
    budget = wanted.max_tokens - count_tokens(room)
    kept = keep(groups, budget, lambda texts: relevance.rank(wanted.query, texts, degraded))
    messages = [message for group in kept for message in group.messages]
    said = bare(without_blobs("\n".join(group.text for group in kept)))
    if (unsaid := _without(recalled, lambda one, _, part: is_journal(one.hit.path) and bare(part) in said)) != recalled:
        sections = sections_of(unsaid, wanted.query)
    packed = pack([*plan, *sections], wanted.max_tokens - tokens_of(messages))
    if wanted.keeps_context:
        held.add((pair for one in unsaid for pair in _offered(one)), packed.text, query)
    whole = tokens_of(wanted.messages)
    used = (wanted.used_tokens or whole) + count_tokens(packed.text)
    if wanted.window:
        should_flush, should_compact = used >= _FLUSH_AT * wanted.window, used >= _COMPACT_AT * wanted.window
    else:
        should_flush = should_compact = whole > wanted.max_tokens
    dropped = len(wanted.messages) - len(messages)
    return Context(
        text=packed.text,
        messages=messages,
        tokens=count_tokens(packed.text) + tokens_of(messages),
        should_flush=should_flush,
        should_compact=should_compact,
        omitted=[*packed.omitted, *([Omission("Messages", dropped, "flush, then memory_search")] if dropped else [])],
        degraded=degraded,
    )


@dataclass(frozen=True)
class Recalled:
    """A hit that may go into the turn's text. A rival may say otherwise than the first hit, so room is kept for it."""

    hit: Hit
    parts: list[Part]  # those that may be shown
    is_rival: bool = False
    is_pointer: bool = False

    @property
    def best(self) -> int:
        return next((number for number, part in enumerate(self.parts) if part.entry.id == self.hit.id), 0)


def recall(hits: Sequence[Hit]) -> list[Recalled]:
    """The first hit, its rivals whatever they score, and then the others that come near it."""
    if not hits:
        return []
    first, *others = (Recalled(hit, parts_of(hit)) for hit in hits)
    rivals = _rivals(first, others)
    chosen = [first, *(replace(one, is_rival=True) for one in rivals)]
    for rank, one in enumerate(others, 1):
        is_same_table = is_table(one.hit) and one.hit.path == first.hit.path and _continues(one.hit, first.hit)
        is_full = (
            is_same_table
            or is_journal(one.hit.path)
            or (rank < _IN_FULL and one.hit.score >= _FULL_SHARE * first.hit.score)
        )
        if one not in rivals and (is_full or one.hit.score >= _POINTER_SHARE * first.hit.score):
            chosen.append(replace(one, is_pointer=not is_full))
    return chosen


def _unseen(store: Store, wanted: TurnRequest, held: Held, recalled: list[Recalled]) -> list[Recalled]:
    """Less what the conversation was given since its last compaction, and what it has said or noted since."""
    session, own = wanted.author.session, set[str]()
    if session and not wanted.messages and any(one.hit.conversation == session for one in recalled):
        own = {turn["id"] for turn in store.journal.conversation(session) if seconds_of(turn) > held.compacted}
    origins = store.ledger.history().origins

    def is_held(one: Recalled, entry: HitEntry, sentence: str) -> bool:
        is_own = not (entry.remark or own.isdisjoint([entry.id, *origins(entry.id)]))
        return is_own or held.has(_name(one, entry), sentence)

    return [
        one
        for one in _without(recalled, is_held)
        if not (one.is_pointer and all(held.has("", part) for part in sentences(_pointer(one))))
    ]


def _name(one: Recalled, entry: HitEntry) -> str:
    """The name under which it is held. That has its remark, so that it comes again once it has been corrected."""
    return ("" if is_journal(one.hit.path) else entry.id) + (entry.remark or "")


def _offered(one: Recalled) -> list[tuple[str, str]]:
    entries = [(_name(one, part.entry), _speaker_and_words(one.hit, part.entry)[1]) for part in one.parts]
    return [*entries, ("", _pointer(one))] if one.is_pointer else entries


def _speaker_and_words(hit: Hit, entry: HitEntry) -> tuple[str, str]:
    """In a passage of several turns, each starts with its speaker."""
    start = entry.text.find(": ") + 2 if is_journal(hit.path) and len(hit.entries) > 1 else 0
    return entry.text[:start], entry.text[start:]


def _without(recalled: list[Recalled], is_known: Callable[[Recalled, HitEntry, str], bool]) -> list[Recalled]:
    """Less the sentences that are known."""

    def rest(one: Recalled) -> Iterator[Part]:
        for part in one.parts:
            speaker, words = _speaker_and_words(one.hit, part.entry)
            said = sentences(words)
            known = [not bare(sentence) or is_known(one, part.entry, sentence) for sentence in said]
            if all(known):
                continue
            may_be_cut = is_journal(one.hit.path) or count_tokens(words) > _LONG_TOKENS
            if may_be_cut and any(map(bare, compress(said, known))):
                words = with_gaps((sentence, not is_old) for sentence, is_old in zip(said, known, strict=True))
            yield replace(part, entry=replace(part.entry, text=speaker + words))

    return [replace(one, parts=parts) for one in recalled if (parts := list(rest(one)))]


def sections_of(recalled: list[Recalled], query: str) -> list[Section]:
    terms = content_terms(query)

    def items(trusted: bool) -> list[Item]:
        items: list[Item] = []
        spare = 0
        for order, one in reversed(list(enumerate(recalled))):
            if not one.is_pointer and is_trusted(one.hit.source) == trusted:
                cuts = (_cut(one, size, terms) for size in _CUT_SIZES)
                whole, *shorter = dict.fromkeys(_text(one.hit, parts) for parts in (one.parts, *cuts))
                items.insert(0, Item(whole, order, shorter=shorter, spare=spare))
                spare += one.is_rival * min(count_tokens(f"{whole}\n"), _RIVAL_TOKENS)
        return items

    pointers = [Item(_pointer(one), order) for order, one in enumerate(recalled) if one.is_pointer]
    return [
        Section("Relevant memory", items(True), 0.6, "memory_search", is_ranked=True),
        Section(UNTRUSTED_TITLE, items(False), 0.2, "memory_search", is_ranked=True),
        Section(MORE_TITLE, pointers, 0.1, ""),
    ]


def _rivals(first: Recalled, others: list[Recalled]) -> list[Recalled]:
    """The hits that may say otherwise than the first. A wrong guess only adds a hit."""
    successors = {part.entry.replaced_by for part in first.parts}
    edits = [one for one in others if any(part.entry.id in successors for part in one.parts)]
    # A change is often told in other words, so the best hit that may be newer comes whatever it says.
    newer = [one for one in others[:_NEXT_HITS] if _may_be_newer(one.hit, first.hit)][:1]
    return [*edits, *(one for one in newer if one not in edits)][:_MOST_RIVALS]


def _may_be_newer(hit: Hit, other: Hit) -> bool:
    if hit.date:
        return hit.date > (other.date or "")
    return hit.path in BELIEF_FILES and other.path not in BELIEF_FILES


def _continues(rows: Hit, other: Hit) -> bool:
    return rows.heading == other.heading or rows.heading.startswith(f"{other.heading} > |")


def _cut(one: Recalled, tokens: int, terms: set[str]) -> list[Part]:
    """The entries around the best one, or else the sentences of that one around the query's words."""
    first, stop = window([count_tokens(part.gap + part.entry.text) for part in one.parts], one.best, tokens)
    opening, *rest = one.parts[first:stop]
    text = excerpt(opening.entry.text, tokens, lambda sentence: len(terms & content_terms(sentence)))
    # The last subheading or table header that was cut off still says what these entries are.
    gap = next((part.gap for part in one.parts[first::-1] if part.gap), "")
    return [Part(gap, replace(opening.entry, text=text)), *rest]


def _text(hit: Hit, parts: list[Part]) -> str:
    text = "\n".join(lines_of(parts, _mark))
    citation = _citation(hit, parts[0].entry.start_line) + (", in part" if len(parts) < len(hit.entries) else "")
    if len(parts) > 1 or parts[0].gap:
        return f"- From {citation}:\n{textwrap.indent(text, '  ')}"
    return (text if text.startswith(("- ", "* ")) else "- " + text.replace("\n", "\n  ")) + f" ({citation})"


def _mark(entry: HitEntry) -> str:
    return f"[{remark_of(entry)}]" if entry.remark else ""


def _citation(hit: Hit, line: int) -> str:
    subject = "an earlier conversation" if is_journal(hit.path) else headings_of(hit)
    project = project_label(hit.project and PurePath(hit.project).name)
    return ", ".join(filter(None, (f"{hit.path}:{line}", date_of(hit), project, subject)))


def _pointer(one: Recalled) -> str:
    return pointer_line(pointer_to(one.hit, one.parts[one.best].entry))
