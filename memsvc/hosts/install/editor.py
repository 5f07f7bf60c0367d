"""Editing JSON5 in place. Text outside an edit is never touched, and `remove` undoes `put` byte for byte."""

import json
import re
from typing import Any

from memsvc.hosts.install.json5 import Node, parse

Place = tuple[str | int, ...]

_INDENT = re.compile(r"[ \t]*")
_LINE_END = re.compile(r"[ \t]*[\r\n]")


def dotted(place: Place) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in place).lstrip(".") or "the top level"


class Editor:
    def __init__(self, text: str) -> None:
        self.text = text
        # A diff by place. One by line would show whatever secret shares a line with an edit.
        self.diff: list[str] = []
        self._root = parse(text)
        self._newline = "\r\n" if "\r\n" in text else "\n"
        indented = re.search(r"^[ \t]+(?=[^\s*])", text, re.MULTILINE)
        self._step = indented[0] if indented else "  "

    def get(self, place: Place) -> Any:
        node = self._find(place)
        return node.value if node else None

    def source(self, place: Place) -> str | None:
        """The value as it is written, or None if there is none."""
        node = self._find(place)
        return self.text[node.start : node.end] if node else None

    def is_bare(self, place: Place) -> bool:
        """Whether this is a container with neither members nor comments."""
        node = self._find(place)
        return node is not None and node.tail == node.start + 1

    def put(self, place: Place, value: Any) -> None:
        """Replaces a value, or adds one at the end of its container, which must exist."""
        node = self._find(place)
        if node and node.value == value:
            return
        written = json.dumps(value, ensure_ascii=False)
        if node:
            self._splice((node.start, node.end, written))
        else:
            self._add(self._node(place[:-1]), place[-1], value)
        if value not in ({}, []):
            self.diff.append(f"{'~' if node else '+'} {dotted(place)} = {written}")

    def restore(self, place: Place, source: str) -> None:
        node = self._node(place)
        self._splice((node.start, node.end, source))
        if self.get(place) != node.value:
            self.diff.append(f"~ {dotted(place)} = {source}")

    def remove(self, place: Place) -> None:
        node, members = self._node(place), self._node(place[:-1]).members
        cuts = []
        if node.comma is not None:
            cuts.append((node.comma, node.comma + 1, ""))
        elif len(members) > 1 and (comma := members[-2].comma) is not None:
            cuts.append((comma, comma + 1, ""))
        # The line break stays if more follows on the line, which a comment above would otherwise swallow.
        after = node.end + (node.comma == node.end)
        shares_line = self.text[node.blank : node.head].strip(" \t") and not _LINE_END.match(self.text, after)
        self._splice(*cuts, (node.head if shares_line else node.blank, node.end, ""))
        if node.value not in ({}, []):
            self.diff.append(f"- {dotted(place)}")

    def _add(self, parent: Node, key: str | int, value: Any) -> None:
        last = parent.members[-1] if parent.members else None
        label = f"{json.dumps(key, ensure_ascii=False)}: " if isinstance(key, str) else ""
        outer, closing = self._indent_at(parent.start), self.text[parent.tail : parent.end - 1]
        spread = parent.tail == parent.start + 1 and (parent is self._root or self._starts_line(parent))
        if spread or closing.strip(" \t"):
            indent = self._indent_at(last.head) if last and self._starts_line(last) else outer + self._step
            lines = (label + json.dumps(value, ensure_ascii=False, indent=self._step)).split("\n")
            added = "".join(self._newline + indent + line for line in lines)
            closing = closing if closing.strip(" \t") else self._newline + outer
        else:
            added = (" " if last else "") + label + json.dumps(value, ensure_ascii=False)
        if last and last.comma is not None:
            added += ","
        comma = [(last.end, last.end, ",")] if last and last.comma is None else []
        self._splice(*comma, (parent.tail, parent.end - 1, added + closing))

    def _starts_line(self, node: Node) -> bool:
        return "\n" in self.text[node.blank : node.head]

    def _indent_at(self, at: int) -> str:
        found = _INDENT.match(self.text, self.text.rfind("\n", 0, at) + 1)
        return found[0] if found else ""

    def _splice(self, *edits: tuple[int, int, str]) -> None:
        for start, end, new in sorted(edits, key=lambda edit: edit[0])[::-1]:
            self.text = self.text[:start] + new + self.text[end:]
        self._root = parse(self.text)

    def _find(self, place: Place) -> Node | None:
        node = self._root
        for key in place:
            # Of two members with one key, the later counts.
            if not (found := [member for member in node.members if member.key == key]):
                return None
            node = found[-1]
        return node

    def _node(self, place: Place) -> Node:
        if node := self._find(place):
            return node
        raise KeyError(dotted(place))
