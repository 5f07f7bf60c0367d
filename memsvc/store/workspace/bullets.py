"""Where and how memsvc's own lines go into Markdown."""

import re
from datetime import datetime

from memsvc.api.results import EntryType, Source
from memsvc.store.workspace.blocks import find_blocks, front_matter
from memsvc.store.workspace.provenance import is_label, named_type

_SECTIONS: dict[EntryType, str] = {
    "preference": "Preferences",
    "decision": "Decisions",
    "finding": "Findings",
    "learning": "Learnings",
    "task": "Tasks",
    "fact": "Facts",
}
_OPENS_A_BLOCK = re.compile(r"#{1,6}(?: |$)|```|~~~|>|[-*+](?: |$)|[-*_ ]{3,}$|\[[^\]]*\]:")
_ITEM = re.compile(r"[-*+] ")
_OWN_HEADING = re.compile(r"## \d\d:\d\d")


def without_comments(text: str) -> str:
    """With the marks escaped that would open an annotation."""
    return text.replace("<!--", "<\\!--").replace("-->", "--\\>").replace("[score=", "[score\\=")


def inline(text: str) -> str:
    """Text as one line that cannot open a heading, a fence or a comment."""
    line = without_comments(" ".join(text.split()))
    return f"\\{line}" if _OPENS_A_BLOCK.match(line) else line


def unescaped(line: str) -> str:
    """The text that `inline` was given."""
    line = line[1:] if line.startswith("\\") and _OPENS_A_BLOCK.match(line, 1) else line
    return line.replace("<\\!--", "<!--").replace("--\\>", "-->").replace("[score\\=", "[score=")


def bullet(text: str, entry_id: str, kind: EntryType, source: Source) -> str:
    return f"- {inline(text)} {annotation(entry_id, kind, source)}"


def annotation(entry_id: str, kind: EntryType, source: Source) -> str:
    return f"<!-- m:{entry_id} {kind} {source} -->"


def log_addition(lines: list[str], bullets: list[str], time: datetime) -> list[str]:
    """What to append to a daily log. Under someone else's heading, the bullets would take on its subject."""
    if not any(line.strip() for line in lines):
        return [f"# {time.date()}", "", f"## {time:%H:%M}", "", *bullets]
    last_heading = next((line for line in reversed(lines) if line.startswith("#")), "")
    if _OWN_HEADING.fullmatch(last_heading) and last_heading[3:5] == f"{time:%H}" and _ITEM.match(lines[-1]):
        return bullets
    return [*([""] if lines[-1].strip() else []), f"## {time:%H:%M}", "", *bullets]


def with_belief(lines: list[str], line: str, kind: EntryType) -> list[str]:
    """A file of beliefs with `line` at the end of the section for its type, which is added if need be."""
    kind = "fact" if kind == "log" else kind
    skip = front_matter(lines)[1]
    blocks = list(find_blocks([""] * skip + lines[skip:]))
    for index, block in enumerate(blocks):
        # "Otto's preferences" would give the line a subject that it does not have.
        is_plain = is_label(re.sub(r"(?i)\b(?:user|my)\b|用户", "", block.title))
        if block.kind == "heading" and block.level <= 2 and named_type(block.title) == kind and is_plain:
            last = block
            for following in blocks[index + 1 :]:
                if following.kind == "heading":
                    break
                last = following
            stop = last.stop
            while not lines[stop - 1].strip():
                stop -= 1
            after = [""] if stop < len(lines) and lines[stop].strip() else []
            return [*lines[:stop], *([] if last.kind == "item" else [""]), line, *after, *lines[stop:]]
    lines = lines or ["# Memory"]
    return [*lines, *([""] if lines[-1].strip() else []), f"## {_SECTIONS[kind]}", "", line]
