"""A Markdown file to entries, the unit that is indexed and returned."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from itertools import chain, repeat

from memsvc.api.results import EntryType, Source
from memsvc.config import Settings
from memsvc.store.workspace import provenance, vaults
from memsvc.store.workspace.annotations import (
    is_promotion_marker,
    read_annotations,
    without_annotations,
    without_dream_blocks,
)
from memsvc.store.workspace.blocks import Block, find_blocks, front_matter
from memsvc.store.workspace.conflicts import CONFLICT, conflicts_in, without_conflicts
from memsvc.store.workspace.projects import project_of_note
from memsvc.text.blobs import without_blobs
from memsvc.text.budget import count_tokens
from memsvc.text.dates import AmbiguousDateError, find_date, leading_date, without_timestamps
from memsvc.text.encoding import split_lines, with_plain_spaces
from memsvc.text.forgotten import is_all_forgotten
from memsvc.text.terms import content_terms

# A larger block is divided between its lines. A single line is never divided.
ENTRY_TOKENS = 256
_TITLE_CHARS = 120
_GAP_CHARS = 400
_MARKER = re.compile(r"^\s*+(?:[-*+>•●▪◦]|\d{1,9}[.)]|#{1,6})(?:\s+|$)(?:\[[ xX-]\]\s+)?")
_FENCE_LINE = re.compile(r"\s*+(?:`{3,}+|~{3,}+)[a-z]{0,12}\s*")
_INTRODUCTION = re.compile(r"\*\*[^*]+\*\*|.*[:：](?:\*\*)?")
# Terminal colours, and the byte-order marks that joined files leave.
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|\ufeff")
_HEARTBEAT = re.compile(r"(?:\w+: *)?(?:HEARTBEAT_OK|NO_REPLY)\W*")
_METADATA = re.compile(r"\(untrusted(?: metadata)?[,)]|\"(?:message_id|sender_id|chat_id)\":|^\W*Session (?:Key|ID)\b")
_CELL_GAP = re.compile(r"(?<!\\)\|")


@dataclass(frozen=True, slots=True)
class Entry:
    id: str
    start_line: int
    end_line: int
    snippet: str
    heading: str
    context: str  # what the body is about: its file's name and its headings, less their timestamps
    body: str  # the snippet less Markdown's marks
    day: date | None
    type: EntryType
    source: Source
    section: int  # the line of the nearest heading
    importance: int = 5  # OpenClaw's scale of 1 to 10; 0 is machine noise
    gap: str = ""  # the lines between the entry before and this one, each with its line end, unless they are many
    project: str | None = None  # the only one in which it holds
    session: str | None = None  # a turn's conversation

    @property
    def is_code(self) -> bool:
        return self.snippet.lstrip().startswith(("```", "~~~")) or self.snippet.rstrip().endswith(("\n```", "\n~~~"))

    def masked(self, text: str | None = None) -> str:
        """Its snippet, or `text` in that place, less secrets. Their label may be in a heading or a table's header."""
        from memsvc.text.secrets import masked_after  # Its patterns are slow to compile.

        is_row = "|" in self.heading.rpartition(" > ")[2]
        return masked_after(self.heading if is_row else self.context, self.snippet if text is None else text)

    def follows(self, other: "Entry") -> bool:
        """Whether `gap` holds all the lines between the two."""
        return self.start_line - other.end_line - 1 == self.gap.count("\n")


@dataclass
class Note:
    entries: list[Entry] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Section:
    level: int
    line: int
    titles: tuple[str, ...]
    topics: tuple[str, ...]
    subject: str  # from the file's name, unless a title says the same
    day: date | None
    type: EntryType
    project: str | None = None


def fingerprint(*parts: object) -> str:
    """A short hash that ignores case, spacing and character width."""
    text = "\0".join(" ".join(unicodedata.normalize("NFKC", str(part)).casefold().split()) for part in parts)
    return hashlib.blake2b(text.encode("utf-8", "replace"), digest_size=6).hexdigest()


def id_in_file(entry_id: str, path: str) -> str:
    return f"{entry_id}@{fingerprint(path)[:6]}"


def plain_id(entry_id: str) -> str:
    return entry_id.partition("@")[0]


def parse_note(path: str, text: str, settings: Settings) -> Note:
    return _NoteReader(path, text, settings).read()


class _NoteReader:
    def __init__(self, path: str, text: str, settings: Settings) -> None:
        self._path = path
        self._settings = settings
        self._conflicts = conflicts_in(lines := split_lines(text))
        lines = without_conflicts(lines) if self._conflicts else lines
        self._raw = lines if settings.index_dreaming else without_dream_blocks(lines)
        written = vaults.without_plugin_data([without_annotations(line) for line in self._raw])
        self._shown = without_blobs("\n".join(written)).split("\n")
        # Blocks and ids come from the lines with their blobs, and bodies from those without.
        self._lines = _visible(written)
        self._readable = self._lines if self._shown == written else _visible(self._shown)
        self._note = Note(warnings=[f"line {conflict.markers[0] + 1} {CONFLICT}" for conflict in self._conflicts])
        self._occurrences: Counter[str] = Counter()
        self._is_deprecated = any(map(vaults.deprecation, self._lines[: front_matter(self._lines)[1]]))

    def read(self) -> Note:
        declared, skip = front_matter(self._lines)
        sections = [self._file_section(declared)]
        for start, stop in self._front_matter_entries(skip):
            self._add(Block("paragraph", start, stop), sections[0])
        introduction = ""
        introduced: str | None = None
        # Each side of a conflict goes on from what stood above it, and not from the other side.
        turns = [(line, n > 0) for one in reversed(self._conflicts) for n, line in [*enumerate(one.markers[:-1])][::-1]]
        above = (list(sections), introduction, introduced)
        for block in find_blocks([""] * skip + self._with_tables_joined()[skip:]):
            while turns and turns[-1][0] < block.start:
                if turns.pop()[1]:
                    sections, introduction, introduced = list(above[0]), above[1], above[2]
                above = (list(sections), introduction, introduced)
            if block.kind == "heading":
                self._close(sections, block.level)
                sections.append(self._subsection(sections[-1], block))
                if len(block.title) > _TITLE_CHARS:  # Its heading path holds only the start.
                    self._emit(block, block.start, block.start + 1, sections[-1], "")
                introduction = ""
            elif block.kind == "paragraph":
                # A lone word, as under "Password:", means nothing without the line that introduces it.
                word = self._lines[block.start].strip()
                is_value = not introduced and block.stop == block.start + 1 and word.isascii() and " " not in word
                self._add(block, sections[-1], introduction if is_value and not is_introduction(word) else "")
                introduction, introduced = self._introduction(block), None
            else:
                introduced = introduced or block.kind
                self._add(block, sections[-1], introduction if block.kind == introduced else "")
        self._close(sections, 1)
        return self._note

    def _front_matter_entries(self, end: int) -> Iterator[tuple[int, int]]:
        """Each line whose key has no other use, since text between two rules can look like front matter."""
        stop = 0
        for start, line in enumerate(self._lines[:end]):
            is_used = re.match(r"\s*(?:name|title|type|date|created|modified|node_type|originS\w+):", line)
            if start >= stop and not (is_used or vaults.is_plugin_setting(line)):
                stop = start + 1
                while vaults.TAGS_KEY.match(line) and self._lines[stop].lstrip().startswith("- "):
                    stop += 1
                yield start, stop

    def _with_tables_joined(self) -> list[str]:
        """The blank line that is left of a marker would end a table, so there it is an empty row."""
        lines = list(self._lines)
        for conflict in self._conflicts:
            for number in sorted((*conflict.markers, *conflict.base)):
                lines[number] = "| |" if number and lines[number - 1].startswith("|") else ""
            if not lines[min(conflict.markers[-1] + 1, len(lines) - 1)].startswith("|"):
                lines[conflict.markers[-1]] = ""
        return lines

    def _close(self, sections: list[_Section], level: int) -> None:
        """A heading with nothing under it may be the note itself, unless it is a label such as "Decisions"."""
        entries = self._note.entries
        while sections[-1].level >= level:
            section = sections.pop()
            start = section.line - 1
            is_bare = not entries or entries[-1].end_line <= start
            if is_bare and not provenance.is_label(without_timestamps(self._lines[start])):
                self._emit(Block("heading", start, start + 1), start, start + 1, section, "")

    def _introduction(self, block: Block) -> str:
        """A line such as `**Otto**` or `For Otto:` names the subject of the list, table or code below it."""
        line = self._lines[block.stop - 1].strip()
        return _plain(line) if is_introduction(line) else ""

    def _file_section(self, declared: dict[str, str]) -> _Section:
        name = self._path.rpartition("/")[2]
        # Folders outside the workspace say nothing about a note, but memory/2026/03/01.md does.
        places = [(name, "its name"), (self._path if self._path.startswith("memory/") else "", "its name")]
        places += [(declared.get(key, ""), "its front matter") for key in ("date", "modified", "created")]
        day = next((day for text, place in places if (day := self._date(text, place))), None)
        title = (declared.get("title") or declared.get("name") or "")[:_TITLE_CHARS]
        titles = (title,) if title else ()
        subject = _unless_said(provenance.file_subject(self._path), title)
        kind = provenance.file_type(self._path, declared.get("type", "").lower())
        return _Section(0, 0, titles, titles, subject, day, kind, project_of_note(self._settings, self._path))

    def _subsection(self, parent: _Section, block: Block) -> _Section:
        title = block.title[:_TITLE_CHARS]
        topic = without_timestamps(without_blobs(block.title)[:_TITLE_CHARS].replace("**", ""))
        is_file_title = re.fullmatch(r"(?:MEMORY|USER)(?:\.md)?(?: [-–—] .*)?|(?:Long-term )?Memory", topic, re.I)
        return _Section(
            level=block.level,
            line=block.start + 1,
            titles=(*parent.titles, title) if title else parent.titles,
            topics=(*parent.topics, topic) if topic and not is_file_title else parent.topics,
            subject=parent.subject if is_file_title else _unless_said(parent.subject, topic),
            day=self._date(title, f"line {block.start + 1}") or parent.day,
            type=provenance.named_type(title) or parent.type,
            project=read_annotations(self._raw[block.start]).project or parent.project,
        )

    def _date(self, text: str, place: str) -> date | None:
        try:
            return find_date(text, self._settings.date_order)
        except AmbiguousDateError as error:
            if not any(warning.endswith(str(error)) for warning in self._note.warnings[-1:]):
                self._note.warnings.append(f"{place}: {error}")
            return None

    def _own_day(self, block: Block) -> date | None:
        """The date that a list item or a row starts with."""
        written = leading_date(_plain(self._lines[block.start])) if block.kind in ("item", "row") else ""
        return self._date(written, f"line {block.start + 1}") if written else None

    def _add(self, block: Block, section: _Section, introduction: str = "") -> None:
        first = _plain(self._readable[block.start])[:_TITLE_CHARS] if block.kind == "item" else ""
        for part, (start, stop) in enumerate(self._fitting_ranges(block)):
            # The later parts of a long list item are about its first line.
            self._emit(block, start, stop, section, first if part and first else introduction)

    def _fitting_ranges(self, block: Block) -> Iterator[tuple[int, int]]:
        start, stop, spent = block.start, block.start, 0
        for number in range(block.start, block.stop):
            if not self._lines[number].strip():
                continue
            cost = count_tokens(self._lines[number])
            if spent and spent + cost > ENTRY_TOKENS:
                yield start, stop
                start, spent = number, 0
            stop, spent = number + 1, spent + cost
        if spent:
            yield start, stop

    def _emit(self, block: Block, start: int, stop: int, section: _Section, lead: str) -> None:
        lines = self._readable[start:stop]
        body = _body(lines, block)
        if not any(char.isalnum() for char in body) or _HEARTBEAT.fullmatch(body):
            return
        if is_all_forgotten(lines[0] if block.kind == "row" else body):
            return
        snippet = "\n".join(self._shown[start:stop])
        marks = read_annotations("\n".join(self._raw[start:stop]))
        # The later parts of a long item are no more trusted than its first line says.
        whole = read_annotations(self._raw[block.start]) if block.kind == "item" and start > block.start else marks
        claimed = marks.source or whole.source
        claimed = claimed or ("agent" if start and is_promotion_marker(self._raw[start - 1]) else None)
        heading = " > ".join((*section.titles, block.title[:300]) if block.kind == "row" else section.titles)
        topics = section.topics[:-1] if block.kind == "heading" else section.topics
        with_blobs = body if self._readable is self._lines else _body(self._lines[start:stop], block)
        identity = marks.id or fingerprint(with_blobs, heading, section.day)
        self._occurrences[identity] += 1
        has_checkbox = block.kind == "item" and any(map(provenance.is_checkbox, lines))
        occurrence = self._occurrences[identity]
        importance = marks.importance or (0 if _METADATA.search(body) else 5)
        entry = Entry(
            id=identity if occurrence == 1 else fingerprint(identity, occurrence),
            start_line=start + 1,
            end_line=stop,
            snippet=snippet,
            heading=heading,
            context=" > ".join(part for part in (section.subject, *topics, lead, marks.triggers) if part),
            body=body,
            day=self._own_day(block) or section.day,
            type=marks.type or whole.type or ("task" if has_checkbox else section.type),
            source=provenance.source_of(self._path, heading, claimed),
            section=section.line,
            importance=min(importance, vaults.DEPRECATED) if self._is_deprecated else importance,
            gap=self._gap_before(start),
            project=marks.project or whole.project or section.project,
        )
        self._note.entries.append(entry)

    def _gap_before(self, start: int) -> str:
        entries = self._note.entries
        gap = "".join(f"{line}\n" for line in self._shown[entries[-1].end_line : start]) if entries else ""
        return gap if len(gap) <= _GAP_CHARS else ""


def is_introduction(line: str) -> bool:
    return len(line) <= _TITLE_CHARS and bool(_INTRODUCTION.fullmatch(line))


def _visible(lines: list[str]) -> list[str]:
    return [with_plain_spaces(_INVISIBLE.sub("", line)) for line in lines]


def _unless_said(subject: str, title: str) -> str:
    return "" if subject and title and set() < content_terms(subject) <= content_terms(title) else subject


def _plain(line: str) -> str:
    return _MARKER.sub("", line).replace("**", "").strip()


def _body(lines: list[str], block: Block) -> str:
    if block.kind == "row":
        return _labelled_cells(block.title, lines[0])
    lines = [line for line in lines if not _FENCE_LINE.fullmatch(line)]
    if block.kind == "code":
        return "\n".join(lines).strip()
    return "\n".join(plain for line in lines if (plain := _plain(line)))


def cells_of(line: str) -> list[str]:
    return [cell.replace("**", "").strip() for cell in _CELL_GAP.split(line.strip().removeprefix("|"))]


_labels = lru_cache(maxsize=1)(cells_of)


def _labelled_cells(header: str, row: str) -> str:
    pairs = zip(chain(_labels(header), repeat("")), cells_of(row), strict=False)
    return "; ".join(f"{label[:_TITLE_CHARS]}: {cell}" if label else cell for label, cell in pairs if cell)
