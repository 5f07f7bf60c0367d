"""Fitting labelled sections into a budget, whole items or their shorter forms, and saying what is left out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from memsvc.api.results import Omission
from memsvc.core.transcripts.turns import INJECTED_CLOSE, INJECTED_OPEN
from memsvc.text.budget import count_tokens

_OWN_TAG = re.compile(r"<(?=\s*/?\s*(?:memsvc-|system-reminder))", re.IGNORECASE)


@dataclass(frozen=True)
class Item:
    text: str
    order: int = 0  # where it stands in its section
    group: str = ""  # the subject that it cannot be understood without
    shorter: Sequence[str] = ()  # what stands in for it if it does not fit, the longest first
    spare: int = 0  # tokens to leave for the items after it, as long as a shorter form can


@dataclass(frozen=True)
class Section:
    title: str
    items: Sequence[Item]  # the most wanted first
    share: float  # of the budget, which it is offered before any section gets more
    how: str  # how to get what is left out; if empty, that is not mentioned
    is_ranked: bool = False  # so that an item is cut rather than passed over for the next
    lists_groups: bool = False  # whether the closing notice names the groups that lost items


@dataclass(frozen=True)
class Packed:
    text: str
    omitted: list[Omission]


def pack(
    sections: Sequence[Section], budget: int, preface: str = "", tags: tuple[str, str] = (INJECTED_OPEN, INJECTED_CLOSE)
) -> Packed:
    """Sections are served in the order given. If not even the frame fits, the text is empty."""
    sections = [section for section in sections if section.items]
    room = budget - sum(map(_cost, (*tags, preface)))
    chosen = _choose(sections, room)
    notice = ""
    if omitted := _omitted(sections, chosen):
        everything = _omitted(sections, [{} for _ in sections])
        is_detailed = _cost(_notice(everything, True)) <= room / 3
        # Room is kept for the sections that fall short, until no further one does.
        short = {omission.section for omission in omitted}
        while True:
            reserved = _cost(_notice([one for one in everything if one.section in short], is_detailed))
            chosen = _choose(sections, room - reserved)
            omitted = _omitted(sections, chosen)
            if (now := {omission.section for omission in omitted}) <= short:
                break
            short |= now
        notice = _notice(omitted, is_detailed)
        if is_detailed and any(section.lists_groups and section.title in short for section in sections):
            chosen, omitted, notice = _with_groups_listed(sections, room - _cost(_notice(everything, True)), room // 10)
    body = [line for section, items in zip(sections, chosen, strict=True) for line in _rendered(section, items)]
    text = "\n".join(filter(None, (tags[0], preface, *body, notice, tags[1]))) if preface or sections else ""
    return Packed(text, omitted) if count_tokens(text) <= budget else Packed("", _omitted(sections, [{}] * len(chosen)))


def _with_groups_listed(
    sections: Sequence[Section], room: int, most: int
) -> tuple[list[dict[int, str]], list[Omission], str]:
    """The list takes at most `most` of the room, and no more than all the groups' names would."""
    wanted = _cost(_groups_line(_omitted(sections, [{} for _ in sections]), most))
    chosen = _choose(sections, room - wanted)
    omitted = _omitted(sections, chosen)
    return chosen, omitted, "\n".join(filter(None, (_notice(omitted, True), _groups_line(omitted, wanted))))


def _groups_line(omitted: Sequence[Omission], most: int) -> str:
    names = list(dict.fromkeys(name.rpartition(" > ")[2] for one in omitted for name in one.headings))
    line = ""
    for count in range(1, len(names) + 1):
        more = f"; {len(names) - count} more" if count < len(names) else ""
        if _cost(longer := _escaped(f"Headings with more: {'; '.join(names[:count])}{more}.")) > most:
            break
        line = longer
    return line


def _choose(sections: Sequence[Section], room: int) -> list[dict[int, str]]:
    chosen: list[dict[int, str]] = [{} for _ in sections]
    left = room
    for is_first_round in (True, False):
        for section, taken in zip(sections, chosen, strict=True):
            allowed = min(left, int(section.share * room)) if is_first_round else left
            groups = {section.items[index].group for index in taken}
            for index, item in enumerate(section.items):
                if allowed <= 0:
                    break
                if index in taken:
                    continue
                labels = (0 if taken else _cost(f"## {section.title}")) + _cost(_label(item, groups))
                for text, spare in [(item.text, item.spare)] if is_first_round else _forms(item):
                    if (cost := labels + _cost(_escaped(text))) + spare <= allowed:
                        taken[index], allowed, left = text, allowed - cost, left - cost
                        groups.add(item.group)
                        break
                if section.is_ranked and is_first_round and index not in taken:
                    break
    return chosen


def _forms(item: Item) -> list[tuple[str, int]]:
    """Each with the room that it must leave. The last resort leaves none."""
    texts = [item.text, *item.shorter]
    return [*((text, item.spare) for text in texts), (texts[-1], 0)]


def _rendered(section: Section, taken: dict[int, str]) -> list[str]:
    by_group: dict[str, list[str]] = {"": []}
    for index in sorted(taken, key=lambda index: section.items[index].order):
        item = section.items[index]
        by_group.setdefault(item.group, [_label(item, set())]).append(_escaped(taken[index]))
    return [f"## {section.title}", *(line for lines in by_group.values() for line in lines)] if taken else []


def _label(item: Item, shown: set[str]) -> str:
    return f"### {_escaped(item.group)}" if item.group and item.group not in shown else ""


def _escaped(text: str) -> str:
    """No note may close the block that it stands in, or open a section of it."""
    return re.sub(r"(?m)^(?=##)", r"\\", _OWN_TAG.sub("‹", text))


def _cost(line: str) -> int:
    return count_tokens(f"{line}\n") if line else 0


def _omitted(sections: Sequence[Section], chosen: Sequence[dict[int, str]]) -> list[Omission]:
    return [
        Omission(section.title, len(section.items) - len(taken), section.how, _groups_left(section, taken))
        for section, taken in zip(sections, chosen, strict=True)
        if section.how and len(taken) < len(section.items)
    ]


def _groups_left(section: Section, taken: dict[int, str]) -> list[str]:
    """Those of which nothing is shown come first. A table's header is no part of a name."""
    if not section.lists_groups:
        return []
    shown = {section.items[index].group for index in taken}
    left = sorted(
        (item.group for index, item in enumerate(section.items) if index not in taken), key=shown.__contains__
    )
    return list(dict.fromkeys(filter(None, (f" > {group}".partition(" > |")[0][3:] for group in left))))


def _notice(omitted: Sequence[Omission], is_detailed: bool) -> str:
    if not (is_detailed and omitted):
        return f"{sum(one.count for one in omitted)} more left out; use memory_search." if omitted else ""
    return "Left out: " + "; ".join(f"{one.count} more of {one.section} ({one.how})" for one in omitted) + "."
