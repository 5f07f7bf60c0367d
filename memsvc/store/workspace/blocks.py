"""The structure of a Markdown file, as ranges of lines."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

BlockKind = Literal["heading", "item", "paragraph", "row", "code"]

_FENCE = re.compile(r"\s*+(?:[-*+] +|\d+[.)] +)?(`{3,}+|~{3,}+)\s*+([^`]*)$")
_SECTION = re.compile(r"#{2,6} \S|# .*\d{4}")
_ITEM = re.compile(r"(?:[-*+]|\d+[.)]) \S")
_SPEAKER = re.compile(r"\W{0,4}(?:user|assistant|human|system|用户|助手)\W{0,2}[:：]", re.IGNORECASE)
_BULLET = re.compile(r"^(\s*+)(?:[•●▪◦]|\d{1,3}、) ?")
_QUOTE = re.compile(r"^(\s*+)>.*")
# Keeps lists within the parser's limit on nesting, past which it gives up on the file.
_MAX_INDENT = 60
_DEEP_INDENT = re.compile(rf"^ {{{_MAX_INDENT},}}")
_STACKED_MARKERS = re.compile(r"^( *+(?:(?:[-*+]|\d{1,9}[.)]) ++|> *+){3})(?:(?:[-*+]|\d{1,9}[.)]) ++|> *+)++")
_UNDERLINE = re.compile(r"={3,}\s*$")
_DASHES = re.compile(r"-{3,}\s*$")
_NO_TITLE = re.compile(r"^[\s>|<!]|[.!?,;…。！？，；][*_)\"”]*$|://")
# A field, a sentence, code, or a line that starts in the middle.
_UNLIKE_A_TITLE = re.compile(r"[:：=_`，。]|[.!?] |^[a-z]")
_TITLE_WIDTH, _TITLE_WORDS = 60, 6
_TABLE_RULE = re.compile(r"\|(?: *+:?-++:? *+\|?)++\s*")
_SUBJECT_LINE = re.compile(r"\*\*[^*]{1,100}\*\*[:：]?\s*|[^\sa-z|`~>-][^.。|]{0,40}[:：]\s*")
_FRONT_MATTER_KEY = re.compile(r"\s*([\w-]+):(?:\s+(.*))?$")


@dataclass(frozen=True)
class Block:
    kind: BlockKind
    start: int
    stop: int
    title: str = ""  # of a heading, or the header line of a row
    level: int = 0


class _TopTokens(list["Token"]):
    """Keeps only what is read. A token for each cell of a large table would take gigabytes."""

    def append(self, token: "Token") -> None:
        if token.level <= 1 and token.nesting >= 0:
            super().append(token)


def front_matter(lines: list[str]) -> tuple[dict[str, str], int]:
    """The flat keys of leading front matter and the number of its lines. Broken YAML is read as far as it goes."""
    if len(lines) < 3 or lines[0].strip() != "---" or not _FRONT_MATTER_KEY.match(lines[1]):
        return {}, 0
    values: dict[str, str] = {}
    for number, line in enumerate(lines[1:100], start=1):
        if line.strip() in ("---", "..."):
            return values, number + 1
        if match := _FRONT_MATTER_KEY.match(line):
            values.setdefault(match[1].lower(), (match[2] or "").strip(" \"'"))
        elif line[:1].strip() and not lines[number - 1].strip():
            break  # Prose after a blank line: the dashes were a rule.
    return {}, 0


def find_blocks(lines: list[str]) -> Iterator[Block]:
    """Top-level blocks in order. Lines count from 0, and `stop` is the first line after the block."""
    for block in _parsed_blocks(lines):
        is_long_item = block.kind == "item" and block.stop - block.start > 1
        yield from _item_and_after(lines, block.start, block.stop) if is_long_item else [block]


def _parsed_blocks(lines: list[str]) -> Iterator[Block]:
    header = ""
    tokens = _TopTokens()
    _parser().block.parse("\n".join(_outline(lines)).replace("\0", "\ufffd"), _parser(), {}, tokens)
    for position, token in enumerate(tokens):
        if token.map is None:
            continue
        start, stop = token.map
        if token.type == "heading_open" and token.level == 0:
            yield Block("heading", start, stop, tokens[position + 1].content, int(token.tag[1]))
        elif token.type == "list_item_open" and token.level == 1:
            yield Block("item", start, stop)
        elif token.type == "fence" and token.level == 0:
            yield Block("code", start, stop)
        elif token.type in ("paragraph_open", "blockquote_open") and token.level == 0:
            for block in _paragraphs(lines, start, stop):
                is_title = block.kind == "paragraph" and block.stop - block.start == 1 and _is_title(lines, block.start)
                yield (
                    Block("heading", block.start, block.stop + 1, lines[block.start].strip(), 2) if is_title else block
                )
        elif token.type == "table_open" and token.level == 0:
            header = lines[start].strip()
            rows = range(start + 2, stop)
            yield from (Block("row", row, row + 1, header) for row in rows)
            if not rows:
                yield Block("paragraph", start, start + 1)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # In notes, `---` under text may be a rule, indentation is sloppy and not code, and HTML and link targets are text.
    disabled = ["lheading", "code", "html_block", "reference"]
    return MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable(disabled)


def _outline(lines: list[str]) -> list[str]:
    """The same structure in a form that the parser reads as its writer meant it, and in linear time."""
    outline = [_QUOTE.sub(r"\1> q", _BULLET.sub(r"\1- ", line)) for line in lines]
    for start, stop in fenced_ranges(lines):
        # Unindented code in a list item, or a fence left open, would swallow the rest of the file.
        prefix = re.split("[`~]", lines[start], maxsplit=1)[0]
        closed = [f"{prefix}```", *[""] * (stop - start - 2), re.sub(r"\S", " ", prefix) + "```"]
        outline[start:stop] = closed if stop - start > 1 else [f"{prefix}text"]
    return [_STACKED_MARKERS.sub(r"\1", _DEEP_INDENT.sub(" " * _MAX_INDENT, line.expandtabs(4))) for line in outline]


def _item_and_after(lines: list[str], start: int, stop: int) -> Iterator[Block]:
    """To Markdown, a table or a subject line right below an item is a part of it. No writer means that."""
    code = {start + number for first, end in fenced_ranges(lines[start:stop]) for number in range(first, end)}
    for number in range(start + 1, stop):
        line, below = lines[number], "".join(lines[number + 1 : number + 2])
        is_table = line.startswith("|") and _TABLE_RULE.fullmatch(below)
        is_subject = _SUBJECT_LINE.fullmatch(line) and (_ITEM.match(below) or below.startswith("|"))
        if (is_table or is_subject) and number not in code:
            yield Block("item", start, number)
            for block in _parsed_blocks(lines[number:stop]):
                yield replace(block, start=block.start + number, stop=block.stop + number)
            return
    yield Block("item", start, stop)


def _paragraphs(lines: list[str], start: int, stop: int) -> Iterator[Block]:
    """A paragraph, divided at underlined titles and at each turn of a pasted transcript."""
    first = start
    for number in range(start + 1, stop):
        if number == first + 1 and _UNDERLINE.match(lines[number]):
            yield Block("heading", first, number + 1, lines[first].strip(), 1)
            first = number + 1
        elif number > first and _SPEAKER.match(lines[number]):
            yield Block("paragraph", first, number)
            first = number
    if first < stop:
        yield Block("paragraph", first, stop)


def _is_title(lines: list[str], number: int) -> bool:
    """Whether dashes below this line underline it. Just as often they are a rule that ends a note."""
    if number + 1 == len(lines) or not _DASHES.match(lines[number + 1]):
        return False
    title, above = lines[number].rstrip(), lines[number - 1].strip() if number else ""
    width = sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in title)
    if (above and not _UNDERLINE.match(above)) or width > _TITLE_WIDTH or _NO_TITLE.search(title):
        return False
    dashes = len(lines[number + 1].rstrip())
    if dashes > 3 and len(title) - 2 <= dashes <= width + 2:  # Drawn to the title's length.
        return True
    before = next((line for line in reversed(lines[max(number - 3, 0) : number]) if line.strip()), "")
    after = next((line for line in lines[number + 2 : number + 6] if line.strip()), None)
    # As a title it would have no text, or would leave the section above with none.
    if after is None or re.match("##? ", after) or before.startswith("##"):
        return False
    return len(title.split()) <= _TITLE_WORDS and not _UNLIKE_A_TITLE.search(title)


def fenced_ranges(lines: list[str]) -> Iterator[tuple[int, int]]:
    """The lines of each code block. One without an end stops where its code most likely does."""
    opened: tuple[int, str] | None = None
    for number, line in enumerate(lines):
        if not (fence := _FENCE.match(line)):
            continue
        if opened is None:
            opened = (number, fence[1])
        elif fence[1].startswith(opened[1]):
            # A language or a bullet opens the next block, so this one was left open.
            reopens = bool(fence[2] or line[: fence.start(1)].strip())
            yield opened[0], _likely_end(lines, opened[0], number) if reopens else number + 1
            opened = (number, fence[1]) if reopens else None
    if opened is not None:
        yield opened[0], _likely_end(lines, opened[0], len(lines))


def _likely_end(lines: list[str], start: int, limit: int) -> int:
    for number in range(start + 1, limit):
        if _SECTION.match(lines[number]) or (_ITEM.match(lines[number]) and not lines[number - 1].strip()):
            return number
    return limit
