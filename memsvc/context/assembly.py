"""A turn's memory and messages, within one budget."""

from collections.abc import Sequence
from dataclasses import dataclass

from memsvc.admit.notebook import Notebook
from memsvc.capture.messages import Message
from memsvc.context.conversation import keep
from memsvc.context.exchanges import exchanges_of, tokens_of
from memsvc.context.packing import pack
from memsvc.context.plan_sections import turn_sections
from memsvc.context.recalled import recall, sections_of, without
from memsvc.context.relevance import Relevance
from memsvc.results.context import Context, Omission
from memsvc.results.reading import Hit, HitEntry, SearchResult
from memsvc.text.blobs import without_blobs
from memsvc.text.budget import count_tokens
from memsvc.workspace.layout import is_journal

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
    min_score: float | None
    task: str | None
    plan_mode: bool
    with_snapshot: bool
    agent: str | None


def assemble(book: Notebook, relevance: Relevance, found: SearchResult, wanted: TurnRequest) -> Context:
    degraded = list(found.degraded)
    plan = turn_sections(book, wanted.agent, wanted.task, wanted.plan_mode, wanted.with_snapshot, degraded)
    history = book.ledger.history()
    # A long turn stays in search after its note is superseded, since it holds other facts.
    retired = {origin for key in history.retired for origin in history.origins(key)}
    # Nobody asked for these lines, so they must be surer than a search's.
    recalled = recall([] if found.unsure and wanted.min_score is None else found.results, retired)
    sections = sections_of(recalled, wanted.query)
    exchanges = exchanges_of(wanted.messages)
    system = sum(exchange.tokens for exchange in exchanges if exchange.is_system)
    room = pack([*plan, *sections], int(_MEMORY_SHARE * max(wanted.max_tokens - system, 0))).text
    budget = wanted.max_tokens - count_tokens(room)
    kept = keep(exchanges, budget, lambda texts: relevance.rank(wanted.query, texts, degraded))
    messages = [message for exchange in kept for message in exchange.messages]
    said = without_blobs("\n".join(exchange.text for exchange in kept))
    if (unsaid := without(recalled, lambda hit, entry: _is_said(hit, entry, said))) != recalled:
        sections = sections_of(unsaid, wanted.query)
    packed = pack([*plan, *sections], wanted.max_tokens - tokens_of(messages))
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


def _is_said(hit: Hit, entry: HitEntry, said: str) -> bool:
    """In a passage of several turns, each starts with its speaker."""
    return is_journal(hit.path) and (entry.text.partition(": ")[2] if len(hit.entries) > 1 else entry.text) in said
