"""Which messages of a conversation to keep."""

from collections.abc import Callable, Sequence
from itertools import dropwhile

from memsvc.context.exchanges import Exchange
from memsvc.errors import InputError

# The earlier exchanges that bear on the question, as their indices, best first.
Ranker = Callable[[Sequence[str]], list[int]]

_LAST_EXCHANGES = 4
_RECENT_SHARE = 0.6
_SHORT_CHARS = 20


def keep(
    exchanges: Sequence[Exchange],
    budget: int,
    rank: Ranker | None = None,
    *,
    most: int = 10**9,
    is_first_wanted: bool = True,
) -> list[Exchange]:
    """System messages, the first user turn, a summary, the last exchanges, and then those that `rank` wants.

    Unless `is_first_wanted`, the first user turn gets little room, as it only has to open the conversation.
    """
    kept = {index: exchange for index, exchange in enumerate(exchanges) if exchange.is_system}
    if (left := budget - sum(exchange.tokens for exchange in kept.values())) < 0:
        raise InputError("max_tokens", "is less than the system messages take; raise it, or leave those out")

    said: set[str] = set()

    def take(index: int, allowed: int, *, may_cut: bool = False) -> bool:
        nonlocal left
        if index not in kept:
            fitting = exchanges[index].within(allowed) if may_cut or exchanges[index].tokens <= allowed else None
            if fitting is None:
                return False
            kept[index], left = fitting, left - fitting.tokens
            said.add(fitting.text)
        return True

    def is_repeat(index: int) -> bool:
        text = exchanges[index].text
        return index not in kept and len(text) > _SHORT_CHARS and text in said

    first = next((index for index, exchange in enumerate(exchanges) if exchange.is_users), None)
    summaries = [index for index, exchange in enumerate(exchanges) if exchange.is_summary][-1:]
    last = len(exchanges) - 1
    if first is not None:
        # It gives way only as far as the last exchange needs, and never altogether.
        allowed = left if first == last else max(left // 2, left - exchanges[last].tokens)
        brief = allowed if is_first_wanted or first == last else left // 3
        _ = any(take(first, room, may_cut=True) for room in (brief, allowed, left))
    if exchanges:
        take(last, left, may_cut=True)
    for index in summaries:
        take(index, left // 2, may_cut=True)
    floor = int(left * (1 - _RECENT_SHARE)) if rank else 0
    for index in range(last - 1, max(last - (_LAST_EXCHANGES if rank else most), -1), -1):
        if not is_repeat(index) and not take(index, left - floor):
            break
    earlier = [index for index, exchange in enumerate(exchanges) if index not in kept and exchange.text]
    for position in rank([exchanges[index].text for index in earlier]) if rank and earlier and left else ():
        index = earlier[position]
        # A question is of little use without its answer.
        if not is_repeat(index) and take(index, left) and exchanges[index].text.endswith(("?", "？")) and index < last:
            take(index + 1, left)
    return _with_sound_ends(exchanges, kept)


def _with_sound_ends(exchanges: Sequence[Exchange], kept: dict[int, Exchange]) -> list[Exchange]:
    """If an end could not be cut to fit, the assistant must not be left to open or to close in its place."""
    spoken = [index for index, exchange in enumerate(exchanges) if not exchange.is_system]
    chosen = [index for index in spoken if index in kept]
    if spoken and spoken[0] not in kept:
        chosen = list(dropwhile(lambda index: kept[index].messages[0].get("role") != "user", chosen))
    if spoken and spoken[-1] not in kept:
        while chosen and kept[chosen[-1]].messages[-1].get("role") == "assistant":
            chosen.pop()
    staying = set(chosen)
    return [kept[index] for index in sorted(kept) if index in staying or kept[index].is_system]
