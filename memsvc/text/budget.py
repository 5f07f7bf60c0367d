"""Measuring and cutting text. Token counts need no tokenizer, since every host uses a different one."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice
from operator import itemgetter

GAP = "…"  # stands for text that is left out

_WIDE = "[\u2e80-\U0010ffff]"  # Slow to compile, and a hook rarely needs it.
# A run of dots is tried only from its start, or a progress bar would take quadratic time.
_SENTENCE = re.compile(r".*?(?:(?<![.!?])[.!?]++[\"')\]]*+\s+|[。！？；]+|\n|\Z)", re.DOTALL)
_BLANK = re.compile(r"\n\s*\n")
_OPENING = 0.3  # what a text's first sentence is worth for standing there
_LENT = {1: 0.6, -1: 0.3}  # the share of a sentence's worth that the one after it gets, and the one before

_JSON_VALUE = re.compile(r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"?|[\[{]|[^\s"\[\]{},:]++')


def count_tokens(text: str) -> int:
    """One token for each CJK character or emoji, and one for every four other characters."""
    wide = 0 if text.isascii() else re.subn(_WIDE, "", text)[1]
    return wide + math.ceil((len(text) - wide) / 4)


def cut_to_tokens(text: str, limit: int) -> str:
    """The longest start of `text` within `limit` tokens."""
    if text.isascii():
        return text[: max(4 * limit, 0)]
    spent = 0.0
    for position, char in enumerate(text):
        spent += 1 if char >= "\u2e80" else 0.25
        if spent > limit:
            return text[:position]
    return text


def start_of(text: str, limit: int) -> str:
    """Its first `limit` tokens, and a mark if there are more."""
    start = cut_to_tokens(text, limit)
    return start if start == text else start + GAP


def ends_of(text: str, most: int) -> str:
    """At most about `most` characters, from its start and its end. It takes no longer for a huge text."""
    return text if len(text) <= most else f"{text[: most // 2]} {GAP} {text[-(most // 2) :]}"


def sentences(text: str) -> list[str]:
    """Parts that join back into `text`."""
    return [sentence for sentence in _SENTENCE.findall(text) if sentence]


def split_to_fit(text: str, limit: int) -> list[str]:
    """Pieces of at most `limit` tokens that join back into `text`, cut between sentences where possible."""
    if count_tokens(text) <= limit:
        return [text]
    pieces, spent = [""], 0
    for part in short_sentences(text, limit):
        cost = count_tokens(part)
        if spent + cost > limit:
            pieces.append("")
            spent = 0
        pieces[-1] += part
        spent += cost
    return pieces


def short_sentences(text: str, limit: int) -> list[str]:
    """As `sentences`, but one of more than `limit` tokens is divided, between words where possible."""
    return [part for one in sentences(text) for part in ((one,) if len(one) <= limit else _split_sentence(one, limit))]


def _split_sentence(sentence: str, limit: int) -> Iterator[str]:
    start = 0
    while start < len(sentence):
        part = cut_to_tokens(sentence[start : start + 4 * limit], limit)
        if start + len(part) < len(sentence) and " " in part[len(part) // 2 :]:
            part = part[: part.rindex(" ") + 1]
        yield part
        start += len(part)


def window(costs: list[int], middle: int, room: int) -> tuple[int, int]:
    """The start and stop of the run that grows from `middle` to both sides in turn, as far as its costs fit."""
    first, stop, room = middle, middle + 1, room - costs[middle]
    while True:
        size = stop - first
        if stop < len(costs) and costs[stop] <= room:
            stop, room = stop + 1, room - costs[stop]
        if first and costs[first - 1] <= room:
            first, room = first - 1, room - costs[first - 1]
        if stop - first == size:
            return first, stop


def even_share(sizes: list[int], room: int) -> int | None:
    """The largest size that all can be cut to and fit together; None if they fit whole."""
    for done, size in enumerate(sorted(sizes)):
        if size * (len(sizes) - done) > room:
            return room // (len(sizes) - done)
        room -= size
    return None


def excerpt(text: str, limit: int, worth: Callable[[str], float]) -> str:
    """The sentences that are worth most, with those around them and the opening."""
    if count_tokens(text) <= limit:
        return text
    parts = short_sentences(_BLANK.sub("\n", text), max(limit // 2, 4))
    own, points = list(map(worth, parts)), [_OPENING / (1 + number) for number in range(len(parts))]
    for step in (1, -1):
        lent = 0.0
        for number in range(len(parts))[::step]:
            lent = own[number] + lent * _LENT[step]
            points[number] += lent
    kept, room = set(), limit - 1
    for number in sorted(range(len(parts)), key=lambda number: -points[number]):
        if (cost := count_tokens(f"{parts[number]}{GAP} ")) <= room:
            kept.add(number)
            room -= cost
    return cut_to_tokens(with_gaps((part, number in kept) for number, part in enumerate(parts)), limit)


def outer_sentences(text: str, limit: int, closing: int = 0) -> str:
    """As `excerpt`, where there is no query: its first sentences, and its last ones within `closing` of the tokens."""
    if count_tokens(text) <= limit:
        return text
    parts = short_sentences(text, max(limit // 2, 1))
    costs = list(map(count_tokens, parts))
    last = window(costs, len(parts) - 1, closing)[0] if closing else len(parts)
    stop = window(costs, 0, limit - sum(costs[last:]))[1]
    return with_gaps((part, not stop <= number < last) for number, part in enumerate(parts))


def with_gaps(parts: Iterable[tuple[str, bool]]) -> str:
    """Joins the parts that are kept, with one mark for each run of those that are not."""
    runs = groupby(parts, itemgetter(1))
    return " ".join("".join(part for part, _ in run).strip() if is_kept else GAP for is_kept, run in runs)


def has_more_lines(text: str, most: int) -> bool:
    ends = text.count("\n")
    if "\r" in text:
        ends += text.count("\r") - text.count("\r\n") - text.count("\r\r\n")
    return ends + (not text.endswith(("\n", "\r"))) > most


def has_more_values(text: str, most: int) -> bool:
    """Of JSON or JSON Lines. A key counts as a value."""
    if len(text) <= most or sum(map(text.count, ",:[{\r\n")) < most:
        return False
    return next(islice(_JSON_VALUE.finditer(text), most, None), None) is not None
