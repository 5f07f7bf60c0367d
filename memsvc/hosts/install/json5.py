"""Reading JSON5 into values that know where they stand in the text."""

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
