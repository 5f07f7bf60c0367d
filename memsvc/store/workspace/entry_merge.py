"""The three-way merge of a Markdown file, entry by entry."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from itertools import count, pairwise, takewhile
from typing import TypeVar

from memsvc.store.workspace.blocks import fenced_ranges
from memsvc.store.workspace.outline import BLOCK, LABELS, PARAGRAPH, Node, Version, outline

_T = TypeVar("_T")
_Id = int | None
_Lines = tuple[str, ...]
_TIME = re.compile(r"[\W_]*(\d{4}-\d\d-\d\d)?[ T]?(?:(\d\d?):(\d\d)(?::(\d\d))?)?")


def merge_entries(base: list[str], ours: list[str], theirs: list[str]) -> tuple[list[str], int]:
    """The merged lines, and the number of conflicts that are marked in them."""
    merge = _Merge(base, ours, theirs)
    endings = ([*takewhile(lambda line: not line.strip(), reversed(lines))] for lines in (base, ours, theirs))
    return [*merge.lines(), *changed(*endings)[::-1]], merge.conflicts


def changed(base: _T, ours: _T, theirs: _T) -> _T:
    """The value of the side that has changed it, and ours if both have."""
    return theirs if ours == base else ours


class _Merge:
    def __init__(self, base: list[str], ours: list[str], theirs: list[str]) -> None:
        self._root, self._ids = outline(base), count(1)
        for node in self._root.below():
            node.id = next(self._ids)
        self._base = {node.id: node for node in (self._root, *self._root.below())}
        self._sides = (Version(self._root, ours), Version(self._root, theirs))
        self._pair_replaced()
        self._name_additions()
        self.conflicts = 0
        self._kept: dict[_Id, tuple[Node, _Lines]] = {}  # the node gives the entry's kind and place
        for key in {**self._sides[0].nodes, **self._sides[1].nodes}:
            self._settle(key)
        for node, _ in list(self._kept.values()):
            self._keep_parents(node)

    def lines(self) -> Iterator[str]:
        order = list(self._below(0))
        if len(order) + 1 != len(self._kept):
            raise ValueError("each side has moved a section into one that the other has moved")
        base, ours, theirs = (_gaps(root) for root in (self._root, *(side.root for side in self._sides)))
        for above, node in pairwise([self._root, *order]):
            is_tight = above is self._root or node.kind == "row" or above.kind == node.kind == "item"
            keys = (key for key in _gap_keys(above, node) if key in ours or key in theirs)
            if (key := next(keys, None)) is None:
                yield from () if is_tight else ("",)
            else:
                ours_gap = ours[key] if key in ours else theirs[key]
                yield from changed(base.get(key), ours_gap, theirs.get(key, ours_gap)) or ()
            yield from self._kept[node.id][1]

    def _pair_replaced(self) -> None:
        """If each side has put something else in an entry's place, both may be corrections of it."""
        ours, theirs = (side.replacements() for side in self._sides)
        shared = set.intersection(*({node.lines for node in side.new()} for side in self._sides))
        for old in ours:
            if old in theirs and not {ours[old].lines, theirs[old].lines} & shared:
                self._sides[0].pair(old, ours[old])
                self._sides[1].pair(old, theirs[old])

    def _name_additions(self) -> None:
        """What both sides have added in one place is one entry, or one heading."""
        names: dict[Hashable, int] = defaultdict(self._ids.__next__)
        for side in self._sides:
            seen: Counter[Hashable] = Counter()
            for node in side.root.below():
                if node.id is None:
                    key = node.kind if node.kind == "front matter" else (node.place, node.lines)
                    seen[key] += 1
                    node.id = names[key, seen[key]]
                    side.nodes[node.id] = node

    def _settle(self, key: _Id) -> None:
        old, ours, theirs = self._base.get(key), self._sides[0].nodes.get(key), self._sides[1].nodes.get(key)
        if ours and theirs:
            places = (old.place if old else ours.place, ours.place, theirs.place)
            if len(set(places)) == 3 and ours.is_leaf and theirs.is_leaf:  # Moved to two places.
                del self._sides[1].nodes[key]
                theirs.id = next(self._ids)
                self._sides[1].nodes[theirs.id] = theirs
                self._dispute(ours)
                self._dispute(theirs)
            else:
                lines, place = _merged_lines(old.lines if old else None, ours, theirs), changed(*places)
                node = max(ours, theirs, key=lambda one: (one.place == place, one.lines == lines))
                self._kept[key] = (node, self._marked(ours.lines, theirs.lines) if lines is None else lines)
        elif only := ours or theirs:
            if old is None:
                self._kept[key] = (only, only.lines)
            elif only.wording != old.wording or self._has_moved(old, only):
                self._dispute(only)

    def _has_moved(self, old: Node, new: Node) -> bool:
        """Under another heading the same words may say something else. Losing its heading is no move."""
        side = self._sides[0 if self._is_ours(new) else 1]
        return new.kind not in LABELS and new.place != old.place and old.place in side.nodes

    def _keep_parents(self, node: Node) -> None:
        """An addition keeps its heading. An item is a statement, so it does not come back unasked."""
        while (parent := node.parent) and parent.id not in self._kept:
            if parent.kind in LABELS:
                self._kept[parent.id] = (parent, parent.lines)
            else:
                self._dispute(parent)
            node = parent

    def _is_ours(self, node: Node) -> bool:
        return self._sides[0].nodes.get(node.id) is node

    def _dispute(self, node: Node) -> None:
        sides = (node.lines, ()) if self._is_ours(node) else ((), node.lines)
        self._kept[node.id] = (node, self._marked(*sides))

    def _marked(self, ours: _Lines, theirs: _Lines) -> _Lines:
        self.conflicts += 1
        return ("<<<<<<< ours", *ours, "=======", *theirs, ">>>>>>> theirs")

    def _below(self, key: _Id) -> Iterator[Node]:
        # Whatever followed a heading would be read as a part of its section.
        for node in sorted(self._children(key), key=lambda node: -min(node.level, PARAGRAPH)):
            yield node
            yield from self._below(node.id)

    def _children(self, key: _Id) -> Iterator[Node]:
        """Those that both sides have give the order. Each of the others follows the one that it followed."""
        versions = (self._base, *(side.nodes for side in self._sides))
        base, ours, theirs = ([node.id for node in one[key].children] if key in one else [] for one in versions)
        here = {one for one in (*ours, *theirs) if one in self._kept and self._kept[one][0].place == key}
        common = here.intersection(ours, theirs)
        old = common.intersection(base)
        is_reordered = [one for one in theirs if one in old] != [one for one in base if one in old]
        runs: dict[_Id, tuple[list[tuple[tuple[int, str, int], Node]], ...]] = defaultdict(lambda: ([], []))
        for number, order in enumerate((ours, theirs)):
            anchor, passed = None, 0
            for one in order:
                if one in common:
                    anchor, passed = one, 0
                elif one in here:
                    node = self._kept[one][0]
                    runs[anchor][number].append(((_rank(node), _time(node), passed), node))
                else:  # The other side's correction of this one stays above what we have added below it.
                    passed += 1
        for anchor in (None, *(one for one in (theirs if is_reordered else ours) if one in common)):
            yield from () if anchor is None else (self._kept[anchor][0],)
            yield from (node for _, node in heapq.merge(*runs.get(anchor, ()), key=lambda pair: pair[0]))


def _merged_lines(base: _Lines | None, ours: Node, theirs: Node) -> _Lines | None:
    if ours.lines == theirs.lines or base in (ours.lines, theirs.lines):
        return changed(base, ours.lines, theirs.lines)
    # In a log without bullets, a line that is appended becomes a part of the last entry.
    if base and ours.kind in ("paragraph", "item") and not any(fenced_ranges([*ours.lines, *theirs.lines])):
        for first, second in ((ours.lines, theirs.lines), (theirs.lines, ours.lines)):
            if second[: len(base)] == base:
                both = takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))
                return (*first, *second[max(len(base), len(list(both))) :])
    return None


def _rank(node: Node) -> int:
    """What goes on with the list above comes before what starts something new."""
    return -BLOCK - 1 if node.kind == "front matter" else -min(node.level, BLOCK)


def _time(node: Node) -> str:
    match = _TIME.match(node.lines[0])
    return "".join(part.zfill(2) for part in match.groups("")) if match else ""


def _gap_keys(above: Node, node: Node) -> list[Hashable]:
    """Entries that were never neighbours are spaced as each was from another of that kind."""
    return [
        (above.id, node.id),
        (above.kind, node.id),
        *([(above.id, node.kind)] if node.kind in ("item", "heading") else []),
    ]


def _gaps(root: Node) -> dict[Hashable, _Lines]:
    return {key: node.gap for above, node in pairwise([root, *root.below()]) for key in _gap_keys(above, node)}
