"""Dividing a file's entries into passages: runs of entries that can be understood without the rest."""

import math
import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import accumulate, groupby, pairwise
from statistics import median

from memsvc.api.results import UNTRUSTED
from memsvc.store.workspace.entries import Entry
from memsvc.store.workspace.provenance import is_label
from memsvc.text.budget import count_tokens
from memsvc.text.dates import without_timestamps

PASSAGE_TOKENS = 200
_WHOLE_TOKENS = 260  # A section this short is not cut, although it is a little over.
# Where most items of a list are this long, each says what it is about.
_SELF_CONTAINED_TOKENS = 36
_INTRODUCTION = re.compile(r"(?:[:：]\W{0,3}|\A\W{0,3}\*\*[^*\n]+\*\*)\Z")
_ITEM = re.compile(r"\s*(?:[-*+•●▪◦]|\d+[.)、])")
_STEP = re.compile(r"\s*(?!1\D)\d+[.)、]")
_RULE = re.compile(r"^\s*(?:-{3,}|\*{3,}|_{3,})\s*$", re.MULTILINE)
# Subheadings that name a part of one account, and not a subject of their own.
_PART = re.compile(
    r"\b(?:the|root|problems?|issues?|symptoms?|background|context|causes?|diagnosis|investigation|analysis|fix(?:es)?"
    r"|solutions?|resolution|workaround|results?|outcome|verification|checks?|status|impact|details|steps|why|reasons?"
    r"|what happened|follow-?ups?)\b|问题|现象|症状|背景|根本|原因"
    "|排查|分析|修复|解决|方案|办法|处理|结果|结论|验证|状态|影响|详情|步骤|过程|后续",
    re.IGNORECASE,
)
_MISCELLANY = re.compile(r"\b(?:misc(?:ellaneous)?|others?|various|general|today)\b|杂项|杂记|其[他它]", re.IGNORECASE)


class _Tie(IntEnum):
    """How much is lost by parting an entry from the one before it."""

    NONE = 0
    BLOCK = 1
    LIST = 2
    LEAD = 6


def passage_starts(entries: Sequence[Entry], is_turn: Sequence[bool]) -> list[bool]:
    """For each entry, whether a passage starts with it."""
    tokens = [count_tokens(entry.gap + entry.snippet) for entry in entries]
    ties = list(_ties(entries, tokens, is_turn))
    starts = [tie == _Tie.NONE for tie in ties]
    for first, stop in pairwise([*(index for index, start in enumerate(starts) if start), len(entries)]):
        for cut in _even_cuts(tokens[first:stop], ties[first:stop]):
            starts[first + cut] = True
    return starts


def _ties(entries: Sequence[Entry], tokens: Sequence[int], is_turn: Sequence[bool]) -> Iterator[_Tie]:
    for _, group in groupby(range(len(entries)), lambda index: entries[index].section):
        section = list(group)
        items = [tokens[index] for index in section if _ITEM.match(entries[index].snippet)]
        has_long_items = len(items) > 1 and median(items) >= _SELF_CONTAINED_TOKENS
        for index in section:
            if index and not (is_turn[index] or is_turn[index - 1]):
                yield _tie(entries[index - 1], entries[index], has_long_items)
            else:
                yield _Tie.NONE


def _tie(before: Entry, entry: Entry, has_long_items: bool) -> _Tie:
    # A hit has one source and one date, so those must be true of all its lines.
    is_apart = before.day != entry.day or before.project != entry.project
    differs = is_apart or (before.source in UNTRUSTED) != (entry.source in UNTRUSTED)
    if differs or not entry.follows(before) or _RULE.search(entry.gap):
        return _Tie.NONE
    if before.section != entry.section:
        return _Tie.BLOCK if _is_next_part(before, entry) else _Tie.NONE
    if entry.is_code or _STEP.match(entry.snippet) or _INTRODUCTION.search(before.snippet.rstrip()[-200:]):
        return _Tie.LEAD
    if entry.snippet.startswith("|") and before.snippet.startswith("|"):
        return _Tie.LIST
    is_next_item = bool(_ITEM.match(before.snippet) and _ITEM.match(entry.snippet))
    if not has_subject(entry.context) or (is_next_item and has_long_items):
        return _Tie.NONE
    return _Tie.LIST if is_next_item and not entry.gap else _Tie.BLOCK


def has_subject(context: str) -> bool:
    """A heading such as "Decisions" has the subject of the heading above it, and "Misc" has none."""
    nearest = context.rpartition(" > ")[2]
    return not is_label(context) and not (_MISCELLANY.search(nearest) and is_label(_MISCELLANY.sub("", nearest)))


def _is_next_part(before: Entry, entry: Entry) -> bool:
    """Whether the entry opens a subsection such as "Fix", under the same subject as the entry before."""
    parent, _, title = entry.heading.partition(" > |")[0].rpartition(" > ")
    is_same_subject = f"{before.heading} > ".startswith(f"{parent} > ") and has_subject(entry.context)
    sibling = before.heading.removeprefix(parent).removeprefix(" > ").partition(" > ")[0]
    # In a log, a subject's subsections tell of one event. Elsewhere each may be a subject of its own.
    is_in_log = entry.day is not None and "###" in entry.gap and not is_label(without_timestamps(parent))
    are_parts = is_in_log or all(is_label(_PART.sub("", without_timestamps(part))) for part in (title, sibling))
    return bool(parent) and is_same_subject and are_parts


def _even_cuts(tokens: Sequence[int], ties: Sequence[_Tie]) -> Iterator[int]:
    """Where to cut a run so that its parts are about equal, preferring the weak ties."""
    before = [0, *accumulate(tokens)]
    start = 0
    while (left := before[-1] - before[start]) > _WHOLE_TOKENS and start < len(tokens) - 1:
        aim = left / math.ceil(left / PASSAGE_TOKENS)
        costs: dict[int, float] = {}
        for cut in range(start + 1, len(tokens)):
            size = before[cut] - before[start]
            if costs and size > _WHOLE_TOKENS:
                break
            costs[cut] = abs(size - aim) / aim + ties[cut] / 4
        yield (start := min(costs, key=costs.__getitem__))
