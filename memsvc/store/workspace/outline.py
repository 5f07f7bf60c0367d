"""A Markdown file as a tree of its entries, and which entries of two versions are the same."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from memsvc.store.workspace.annotations import is_promotion_marker, read_annotations, without_annotations
from memsvc.store.workspace.blocks import fenced_ranges, find_blocks, front_matter
from memsvc.store.workspace.entries import is_introduction

# Headings have the levels 1 to 6. An item lies deeper by its indentation.
PARAGRAPH, BLOCK = 7, 8
LABELS = ("heading", "introduction", "table")  # They say what the entries under them are about.
_ITEM = re.compile(r"\s*+(?:[-*+]|\d{1,9}[.)]) ")
_COMMENT = re.compile(r"<!--(?:(?!-->).)*-->\s*")
# In scripts without spaces, each character stands for a word.
_WORD = re.compile(r"[^\W\u0e00-\u0eff\u2e80-\u9fff]+|\w")


@dataclass(eq=False)
class Node:
    kind: str
    level: int
    lines: tuple[str, ...] = ()
    gap: tuple[str, ...] = ()  # the blank lines above it
    id: int | None = None  # the same in every version that has this entry
    parent: "Node | None" = None
    children: list["Node"] = field(default_factory=list)

    def below(self) -> Iterator["Node"]:
        for child in self.children:
            yield child
            yield from child.below()

    @property
    def place(self) -> int | None:
        return self.parent.id if self.parent else None

    @property
    def is_leaf(self) -> bool:
        return not self.children and self.kind not in LABELS

    @cached_property
    def wording(self) -> str:
        """Less its annotations, its bullet or number, and its spacing."""
        text = "\n".join(map(without_annotations, self.lines))
        return " ".join(text[marker.end() if (marker := _ITEM.match(text)) else 0 :].split())

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(_WORD.findall(self.wording.casefold()))


def outline(lines: list[str]) -> Node:
    """Every line that is not blank lies in one node. A row is a child of its table's header."""
    root = Node("file", 0, id=0)
    above, starts, stop = [root], _starts(lines), 0
    for start, limit in zip(starts, [*list(starts)[1:], len(lines)], strict=False):
        gap, stop = tuple(lines[stop:start]), limit
        while not lines[stop - 1].strip():
            stop -= 1
        node = Node(*starts[start], tuple(lines[start:stop]), gap)
        if node.kind == "paragraph" and len(node.lines) == 1 and is_introduction(node.lines[0].strip()):
            node.kind = "introduction"
        while above[-1].level >= node.level:
            above.pop()
        node.parent = above[-1]
        node.parent.children.append(node)
        above += [node] if node.kind in (*LABELS, "item") else []
    return root


def _starts(lines: list[str]) -> dict[int, tuple[str, int]]:
    """The kind and level of the node that starts on each line, in order."""
    skip = front_matter(lines)[1]
    code = {number for start, stop in fenced_ranges(lines) for number in range(start + 1, stop)}
    # To Markdown, a line that is only a comment goes on with the item above it.
    shown = ["" if n < skip or (n not in code and _COMMENT.fullmatch(line)) else line for n, line in enumerate(lines)]
    starts = {0: ("front matter", BLOCK)} if skip else {}
    covered = set(range(skip))
    for block in find_blocks(shown):
        if block.kind == "row" and block.start - 1 not in covered:
            starts[block.start - 2] = ("table", BLOCK)
            covered |= {block.start - 2, block.start - 1}
        level = {"heading": block.level, "paragraph": PARAGRAPH, "row": BLOCK + 1}.get(block.kind, BLOCK)
        starts[block.start] = (block.kind, level)
        covered.update(number for number in range(block.start, block.stop) if shown[number])
        if block.kind == "paragraph" and lines[block.start].startswith("|") and block.stop < len(lines):
            if re.fullmatch(r"\|[-:| ]+", lines[block.stop]):  # A table without rows.
                starts[block.start] = ("table", BLOCK)
                covered.add(block.stop)
        elif block.kind == "item":
            for number in range(block.start + 1, block.stop):
                if number not in code and _ITEM.match(line := lines[number].expandtabs(4)):
                    starts[number] = ("item", BLOCK + min(len(line) - len(line.lstrip()), 60))
    for number in reversed(range(len(lines))):
        if number not in covered and lines[number].strip():
            is_joined = is_promotion_marker(lines[number]) and number + 1 in starts
            starts[number] = starts.pop(number + 1) if is_joined else ("mark", BLOCK)
    return {number: starts[number] for number in sorted(starts) if lines[number].strip()}


class Version:
    """One side's file. Its nodes take the ids of those in the common ancestor that they come from."""

    def __init__(self, base: Node, lines: list[str]) -> None:
        self.root = outline(lines)
        self.nodes: dict[int | None, Node] = {0: self.root}
        self._base = base
        self._pair_children(base, self.root)
        self._pair_renamed()
        for key in (_own_id, lambda node: node.lines, lambda node: node.wording):
            self._pair_by(key, self.lost(), self.new())
        self._pair_alike()

    def lost(self) -> list[Node]:
        return [node for node in self._base.below() if node.id not in self.nodes and node.is_leaf]

    def new(self) -> list[Node]:
        return [node for node in self.root.below() if node.id is None and node.kind not in LABELS]

    def pair(self, old: Node, new: Node) -> None:
        new.id, self.nodes[old.id] = old.id, new
        if old.children and new.children:
            self._pair_children(old, new)

    def _pair_alike(self) -> None:
        """Takes a new entry for the rewording of a lost one. A wrong guess at worst makes a conflict."""
        in_place, having = self.replacements(), defaultdict(list)
        for node in self.new():
            for word in node.words:
                having[node.kind, word].append(node)
        scored = []
        for old in self.lost():
            # A word that hundreds of new entries have tells none of them apart.
            holders = (found for word in sorted(old.words) if len(found := having[old.kind, word]) < 200)
            for new in dict.fromkeys(node for found in holders for node in found):
                score = 2 * len(old.words & new.words) / (len(old.words) + len(new.words))
                if (score := score + 0.2 * (in_place.get(old) is new)) >= 0.65:
                    scored.append((score, old, new))
        for _, old, new in sorted(scored, key=lambda one: -one[0]):
            if old.id not in self.nodes and new.id is None:
                self.pair(old, new)

    def replacements(self) -> dict[Node, Node]:
        """The new entry that stands just where a lost one stood."""
        lost, new = self._slots(self._base), self._slots(self.root)
        return {old: one for slot, nodes in lost.items() for old, one in zip(nodes, new[slot], strict=False)}

    def _slots(self, root: Node) -> dict[Hashable, list[Node]]:
        slots: dict[Hashable, list[Node]] = defaultdict(list)
        for parent in (root, *root.below()):
            before = None
            for node in parent.children if parent.id in self.nodes else ():
                if node.id in self.nodes:
                    before = node.id
                elif node.is_leaf:
                    slots[parent.id, before, node.kind].append(node)
        return slots

    def _pair_children(self, old: Node, new: Node) -> None:
        """Of several equal entries, the one is meant that has the same content or neighbours."""
        around: dict[Node, tuple[Hashable, ...]] = {}
        for nodes in (old.children, new.children):
            texts = [(), *(node.lines for node in nodes), ()]
            for number, node in enumerate(nodes):
                around[node] = (tuple(child.lines for child in node.children), texts[number], texts[number + 2])
        for same in ((0, 1, 2), (0, 1), (0, 2), (0,), (1, 2), (1,), (2,), ()):
            keys = {node: (node.lines, *(context[part] for part in same)) for node, context in around.items()}
            self._pair_by(keys.get, old.children, new.children)
            if all(node.id in self.nodes for node in old.children):
                break

    def _pair_by(self, key: Callable[[Node], Hashable], olds: list[Node], news: list[Node]) -> None:
        waiting = defaultdict(list)
        for new in reversed(news):
            if new.id is None and (value := key(new)):
                waiting[value].append(new)
        for old in olds:
            if old.id not in self.nodes and (found := waiting.get(key(old))):
                self.pair(old, found.pop())

    def _pair_renamed(self) -> None:
        """A heading is the same if it holds most of what it held. By place alone, Ada's lines could go to Otto."""
        holders = defaultdict(list)
        for new in self.root.below():
            for text in _content(new) if new.id is None else ():
                holders[new.kind, text].append(new)
        for old in self._base.below():
            if old.id not in self.nodes and (content := _content(old)):
                votes = Counter(new for text in content for new in holders[old.kind, text] if new.id is None)
                fits = {new: (count, new.lines == old.lines, new.level == old.level) for new, count in votes.items()}
                if fits and 2 * votes[best := max(fits, key=fits.__getitem__)] >= len(content):
                    self.pair(old, best)


def _content(node: Node) -> dict[tuple[str, ...], None]:
    return dict.fromkeys(one.lines for one in node.below() if one.kind not in LABELS)


def _own_id(node: Node) -> str | None:
    return read_annotations("\n".join(node.lines)).id
