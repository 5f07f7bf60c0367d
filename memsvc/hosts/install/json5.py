"""Parsing JSON5, and editing it without changing its layout or comments.

json-five cannot do this job: it refuses valid JSON, such as a Windows path with a folder that starts with x.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any

_GAP = re.compile(r"[\s\ufeff]+|(//[^\r\n\u2028\u2029]*|/\*.*?\*/)", re.DOTALL)
_STRING = re.compile(r""""(?:[^"\\\r\n]|\\\r\n|\\.)*+"|'(?:[^'\\\r\n]|\\\r\n|\\.)*+'""", re.DOTALL)
_NUMBER = re.compile(r"[+-]?(?:0[xX][0-9a-fA-F]+|Infinity|NaN|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)")
_NAME = re.compile(r"(?![0-9])(?:[\w$]|\\u[0-9a-fA-F]{4})+")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|\r\n|.)", re.DOTALL)
_ESCAPED = dict(zip("bfnrtv0", "\b\f\n\r\t\v\0", strict=True)) | dict.fromkeys(("\r\n", *"\r\n\u2028\u2029"), "")
_DEEPEST = 200

Place = tuple[str | int, ...]

_INDENT = re.compile(r"[ \t]*")
_LINE_END = re.compile(r"[ \t]*[\r\n]")


@dataclass
class Node:
    value: Any
    start: int
    end: int
    # For a member of a container: its key, where the blank before it and the member begin, and its comma.
    key: str | int = 0
    blank: int = 0
    head: int = 0
    comma: int | None = None
    # For a container: its members, and where the blank before its closing bracket begins.
    members: list["Node"] = field(default_factory=list)
    tail: int = 0


def parse(text: str) -> Node:
    """Raises a ValueError that gives the line and column, and quotes nothing, since settings hold secrets."""
    root = _value(text, _skip(text, 0)[1], 0)
    if (end := _skip(text, root.end)[1]) < len(text):
        raise _expected("the end of the file", text, end)
    return root


def _skip(text: str, at: int) -> tuple[int, int]:
    """Where the last comment ends, and where the next token starts."""
    blank = at
    while gap := _GAP.match(text, at):
        at = gap.end()
        if gap[1]:
            blank = at
    return blank, at


def _value(text: str, at: int, depth: int) -> Node:
    if text.startswith(("{", "["), at):
        if depth > _DEEPEST:
            raise _expected("less nesting", text, at)
        return _container(text, at, depth + 1)
    if found := _STRING.match(text, at):
        return Node(_unescaped(found[0][1:-1]), at, found.end())
    if found := _NUMBER.match(text, at):
        return Node(int(found[0], 16) if "x" in found[0].lower() else float(found[0]), at, found.end())
    if (found := _NAME.match(text, at)) and found[0] in ("true", "false", "null"):
        return Node(json.loads(found[0]), at, found.end())
    raise _expected("a value", text, at)


def _container(text: str, start: int, depth: int) -> Node:
    close = "}" if text[start] == "{" else "]"
    members: list[Node] = []
    blank, at = _skip(text, start + 1)
    while not text.startswith(close, at):
        if members and members[-1].comma is None:
            raise _expected(f"a comma or {close}", text, at)
        key, value_at = _key(text, at) if close == "}" else (len(members), at)
        member = _value(text, value_at, depth)
        member.key, member.blank, member.head = key, blank, at
        members.append(member)
        blank, at = _skip(text, member.end)
        if text.startswith(",", at):
            member.comma = at
            blank, at = _skip(text, at + 1)
    value = {member.key: member.value for member in members} if close == "}" else [member.value for member in members]
    return Node(value, start, at + 1, members=members, tail=blank)


def _key(text: str, at: int) -> tuple[str | int, int]:
    if not (found := _STRING.match(text, at) or _NAME.match(text, at)):
        raise _expected("a key", text, at)
    if not text.startswith(":", colon := _skip(text, found.end())[1]):
        raise _expected("a colon", text, colon)
    return _unescaped(found[0][1:-1] if found.re is _STRING else found[0]), _skip(text, colon + 1)[1]


def _unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1]
        return chr(int(code[1:], 16)) if len(code) > 2 else _ESCAPED.get(code, code)

    if "\\" not in text:
        return text
    # The round trip joins surrogate pairs.
    return _ESCAPE.sub(character, text).encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


def _expected(what: str, text: str, at: int) -> ValueError:
    line, column = text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)
    return ValueError(f"expected {what} at line {line}, column {column}")


def dotted(place: Place) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in place).lstrip(".") or "the top level"


class Editor:
    """Edits JSON5 in place. Text outside an edit is never touched."""

    def __init__(self, text: str) -> None:
        self.text = text
        # A diff by place. One by line would show whatever secret shares a line with an edit.
        self.diff: list[str] = []
        self._root = parse(text)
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
        node = self._node(place)
        return node.tail == node.start + 1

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
            added = "".join("\n" + indent + line for line in lines)
            closing = closing if closing.strip(" \t") else "\n" + outer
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
