"""Which lines of a file are worth a waking agent's budget, the best first. These are pure functions."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import date

from memsvc.store.workspace.annotations import PINNED
from memsvc.store.workspace.entries import Entry
from memsvc.text.budget import count_tokens

_RULE_HEADING = re.compile(
    r"\b(?:rules?|polic(?:y|ies)|constraints?|boundaries|safety|conventions?|principles|red lines|never|always"
    r"|don'?ts|preferences?)\b|规[则矩范定]|[铁纪]律|红线|禁[止忌]|原则|约[定束]|偏好",
    re.IGNORECASE,
)
_RULE = re.compile(
    r"\b(?:never|always|must(?:n't)?|forbidden|off.limits)\b"
    r"|(?:^|[.:;,(—-] ?)(?:do not|don't|only ever|ask (?:first|before))\b"
    r"|\bwithout (?:asking|permission|approval)\b|禁止|严禁|必须|务必|一律|不[要得许准]|永远|绝不",
    re.IGNORECASE | re.MULTILINE,
)
_LABEL = r"[^:：\n]{1,40}[:：]"
# A template's field with no value, or with the hint that came with it.
_BLANK = re.compile(rf"{_LABEL}|(?:{_LABEL}\s*)?(?:[_*][(（][^\n]*[)）][_*]|TBD|TODO|待填写?)|{_LABEL}[\W_]*")
_ROUTINE_SECTIONS = 3
_HALF_LIFE_DAYS = 30
# No sum of the other evidence lifts a line above a rule.
_RULE_WORTH = 20


def is_blank(entry: Entry) -> bool:
    is_unfilled = all(_BLANK.fullmatch(line) and not _has_symbol(line) for line in entry.body.split("\n"))
    return is_unfilled and not is_rule(entry)


def _has_symbol(line: str) -> bool:
    """A tick or an emoji is a value."""
    return any(ord(char) >= 0x2600 and not char.isalnum() and char not in "：（）。，" for char in line)


def is_rule(entry: Entry) -> bool:
    return not entry.is_code and bool(_RULE.search(entry.body))


def routine_ids(entries: Sequence[Entry]) -> set[str]:
    """Lines that recur under heading after heading of one kind with only their numbers changed, as heartbeats do."""
    patterns = [re.sub(r"\d+", "0", f"{entry.context}\n{entry.body}".casefold()) for entry in entries]
    sections = defaultdict(set)
    for pattern, entry in zip(patterns, entries, strict=True):
        sections[pattern].add((entry.day, entry.section))
    routine = {
        pattern
        for pattern, places in sections.items()
        if len(places) >= _ROUTINE_SECTIONS or len(places) > len({day for day, _ in places})  # or twice in a day
    }
    return {entry.id for pattern, entry in zip(patterns, entries, strict=True) if pattern in routine}


def worths(entries: Sequence[Entry], recalls: Mapping[str, int], added: Mapping[str, date], today: date) -> list[float]:
    """Rules come first, then what is recalled or recent. Otherwise each heading gets its opening lines."""
    routine, before = routine_ids(entries), Counter[str]()
    found = []
    for entry in entries:
        is_under_rules = entry.type == "preference" or bool(_RULE_HEADING.search(entry.context.rpartition(" > ")[2]))
        day = added.get(entry.id) or entry.day
        recency = 0.5 ** (max((today - day).days, 0) / _HALF_LIFE_DAYS) if day else 0.25
        before[entry.context] += count_tokens(entry.snippet)
        worth = (
            # A dated line that says "never" tells a story more often than it gives an order.
            _RULE_WORTH * (is_under_rules + is_rule(entry) * (1 if entry.day is None or is_under_rules else 0.05))
            + min(2 * math.log2(1 + recalls.get(entry.id, 0)), 8)
            + (8 if entry.id in added else 2) * recency
            + (entry.importance - 5) / 2
            - min(math.log2(1 + before[entry.context] / 40), 4)
            - 2 * entry.is_code
        )
        found.append(-math.inf if entry.id in routine and entry.importance != PINNED else worth)
    return found
