"""A turn's memory and messages, within one budget."""

from collections.abc import Sequence
from dataclasses import dataclass

from memsvc.admit.notebook import Notebook
from memsvc.capture.messages import Message
from memsvc.context.conversation import keep
from memsvc.context.corrections import contradicts
from memsvc.context.exchanges import exchanges_of, tokens_of
from memsvc.context.packing import Item, Section, pack
from memsvc.context.plan_sections import turn_sections
from memsvc.context.quoting import UNTRUSTED_TITLE, is_trusted, shown
from memsvc.context.relevance import Relevance
from memsvc.results.context import Context, Omission
from memsvc.results.reading import Hit, SearchResult
from memsvc.text.budget import count_tokens, cut_to_tokens
from memsvc.text.timestamps import without_timestamps
from memsvc.workspace.layout import is_journal

_IN_FULL = 5
_FULL_SHARE = 0.5  # of the best hit's score
_POINTER_TOKENS = 12
_MEMORY_SHARE = 0.4  # of the budget, when the messages need the rest
# Token counts here are estimates, and the next reply needs room too.
_FLUSH_AT, _COMPACT_AT = 0.65, 0.75


@dataclass(frozen=True)
class TurnRequest:
    query: str
    messages: Sequence[Message]
    max_tokens: int
    window: int | None
    used_tokens: int | None
    task: str | None
    plan_mode: bool
    with_snapshot: bool
    agent: str | None


def assemble(book: Notebook, relevance: Relevance, found: SearchResult, wanted: TurnRequest) -> Context:
    degraded = list(found.degraded)
    plan = turn_sections(book, wanted.agent, wanted.task, wanted.plan_mode, wanted.with_snapshot, degraded)
    hits = _one_side_of_each(book, found.results)
    exchanges = exchanges_of(wanted.messages)
    system = sum(exchange.tokens for exchange in exchanges if exchange.is_system)
    room = pack([*plan, *_hit_sections(hits)], int(_MEMORY_SHARE * max(wanted.max_tokens - system, 0))).text
    budget = wanted.max_tokens - count_tokens(room)
    kept = keep(exchanges, budget, lambda texts: relevance.rank(wanted.query, texts, degraded))
    messages = [message for exchange in kept for message in exchange.messages]
    said = "\n".join(exchange.text for exchange in kept)
    hits = [hit for hit in hits if not (is_journal(hit.path) and hit.snippet in said)]
    packed = pack([*plan, *_hit_sections(hits)], wanted.max_tokens - tokens_of(messages))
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


def _one_side_of_each(book: Notebook, hits: list[Hit]) -> list[Hit]:
    """Search puts the owner's line and the newer statement first, so a later hit against one is the old side."""
    history = book.ledger.history()
    entries = {found.entry.id: found.entry for found in book.reader.with_ids([hit.id for hit in hits])}
    # A long turn stays in search after its note is superseded, since it holds other facts.
    covered = {origin for key in history.retired for origin in history.origins(key)}
    covered.update(origin for hit in hits for origin in history.origins(hit.id))
    kept: list[Hit] = []
    # What a tool or a stranger said must not push out what the user did, however well it matches.
    for hit in sorted(hits, key=lambda hit: not is_trusted(hit.source)):
        if hit.id in entries and hit.id not in covered:
            entry, is_turn = entries[hit.id], is_journal(hit.path)
            if not any(contradicts(entries[other.id], entry, is_turn=is_turn) for other in kept):
                kept.append(hit)
    return [hit for hit in hits if hit in kept]


def _hit_sections(hits: list[Hit]) -> list[Section]:
    full = [hit for hit in hits[:_IN_FULL] if hit.score >= _FULL_SHARE * hits[0].score]

    def items(trusted: bool) -> list[Item]:
        return [
            Item(f"{shown(_as_item(hit.snippet), hit.source)} {_citation(hit)}", order, short=_pointer(hit))
            for order, hit in enumerate(full)
            if is_trusted(hit.source) == trusted
        ]

    pointers = [Item(_pointer(hit), order) for order, hit in enumerate(hits) if hit not in full]
    return [
        Section("Relevant memory", items(True), 0.6, "memory_search"),
        Section(UNTRUSTED_TITLE, items(False), 0.2, "memory_search"),
        Section("More, with memory_get", pointers, 0.1, "memory_search"),
    ]


def _as_item(snippet: str) -> str:
    return snippet if snippet.startswith(("- ", "* ")) else "- " + snippet.replace("\n", "\n  ")


def _citation(hit: Hit) -> str:
    subject = without_timestamps(hit.heading.rpartition(" > ")[2])
    day = hit.date if hit.date and hit.date not in hit.path else None
    return f"({', '.join(filter(None, (f'{hit.path}:{hit.start_line}', day, subject)))})"


def _pointer(hit: Hit) -> str:
    words = " ".join(shown(hit.snippet, "agent").removeprefix("- ").split())
    start = cut_to_tokens(words, _POINTER_TOKENS)
    return f"{shown(f'- {start}' + '…' * (start != words), hit.source)} {_citation(hit)}"
