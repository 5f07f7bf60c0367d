"""The tools that read and write notes."""

import re
from typing import Literal

from pydantic import Field

from memsvc.context.passages import UNSURE, date_of, lines_of, marks_of, parts_of, subject_of
from memsvc.context.quoting import shown
from memsvc.results.reading import EntryType, Hit
from memsvc.results.writing import Reference
from memsvc.text.budget import cut_to_tokens
from memsvc.tools.tool import AnyMemory, Tool

_SEARCH_TOKENS = 4000  # with maxResults
# Models send about 0.35 out of habit, for "relevant". Here that would cut all hits but the first, and often that too.
_HABITUAL_MIN_SCORE = 0.5
_NOTHING = "Nothing relevant is in memory."
_GET_CHARS = 12_000
_LISTED = 30
_CITED = re.compile(r"#L(\d{1,7})(?:-L?(\d{1,7}))?$")


class Search(Tool):
    """Search lasting memory. Call it before answering anything about earlier sessions, the user's preferences, people,
    decisions or dates. Ask in plain words, in any language; dates such as "last week" are understood. Add two or three
    rewordings: they find more at no cost. Each entry of a hit ends with the id by which to correct or forget it."""

    reads_only = True

    query: str
    rewordings: list[str] | None = Field(
        None, max_length=4, description="The query in other words, and in the language that the notes are likely in"
    )
    limit: int | None = Field(None, alias="maxResults", ge=1, le=200, description="Leave it out for a short reply")
    min_score: float | None = Field(
        None, alias="minScore", ge=0, le=1, description="Leave it out; 0 shows weak hits too"
    )
    corpus: Literal["memory", "wiki", "all", "sessions"] = Field("all", description="sessions: conversations only")
    types: list[EntryType] | None = None
    task: str | None = Field(None, description="Only this task's files")

    def run(self, memory: AnyMemory, agent: str | None) -> str:
        min_score = None if 0 < (self.min_score or 0) <= _HABITUAL_MIN_SCORE else self.min_score
        found = memory.search(
            self.query,
            rewordings=[text for text in self.rewordings or () if text.strip()] or None,
            limit=self.limit,
            min_score=min_score,
            max_tokens=_SEARCH_TOKENS if self.limit else None,
            types=self.types,
            task=self.task,
            paths=["journal"] if self.corpus == "sessions" else None,
        )
        nothing = f"No hit scores {min_score} or more. Search again without minScore." if min_score else _NOTHING
        lines = [UNSURE] * found.unsure + [_hit_text(hit, found.results) for hit in found.results] or [nothing]
        return "\n".join([*lines, *(f"Incomplete: {reason}" for reason in found.degraded)])


class Get(Tool):
    """Read lines of a memory file. Call it when a search hit needs its surroundings."""

    reads_only = True

    path: str = Field(description="With #L3-L9 it gives those lines; use from and lines for more")
    start: int = Field(1, alias="from", ge=1)
    lines: int = Field(120, ge=1)
    corpus: Literal["memory", "wiki", "all"] = "memory"

    def run(self, memory: AnyMemory, agent: str | None) -> str:
        start, lines = self.start, self.lines
        if (cited := _CITED.search(self.path)) and not self.model_fields_set & {"start", "lines"}:
            start, lines = int(cited[1]), max(int(cited[2] or cited[1]) - int(cited[1]), 0) + 1
        excerpt = memory.get(self.path.partition("#L")[0], start=start, lines=lines)
        if excerpt.end_line < excerpt.start_line:
            return f"{excerpt.path} has only {excerpt.total_lines} lines."
        text = excerpt.text
        if len(text) > _GET_CHARS:
            text = text[:_GET_CHARS].rpartition("\n")[0] or f"{text[:_GET_CHARS]} [cut]"
        end = excerpt.start_line + text.count("\n")
        more = f"\n[More follows: from={end + 1}, of {excerpt.total_lines} lines]" if end < excerpt.total_lines else ""
        return f"{_citation(excerpt.path, excerpt.start_line, end)}\n{text}{more}"


class Remember(Tool):
    """Save one statement that a later session should know. Call it when the user states a fact or preference, asks you
    to remember, corrects something, or a decision is made (give its reason). Never save secrets."""

    text: str = Field(description="One sentence or two that can be understood alone")
    type: Literal["preference", "fact", "decision", "finding", "learning", "task"] = "fact"
    source: Literal["user", "agent", "tool", "external"] = Field("agent", description="Who says so; the web is tool")
    durable: bool = Field(False, description="True only for what every session needs at its start")
    supersedes: str | None = Field(None, description="The id of the entry that this corrects")

    def run(self, memory: AnyMemory, agent: str | None) -> str:
        result = memory.remember(**dict(self), agent=agent)
        outcome = {
            "saved": f"Saved in {result.path}, id {result.id}",
            "duplicate": f"Known already, id {result.id}",
            "review": "Not saved yet; it waits for the owner's review",
            "rejected": "Not saved",
        }[result.status]
        head = f"{outcome}: {result.reason}" if result.reason else outcome
        replaced = [f"Replaced {_place(place)}" for place in result.replaced[:_LISTED]]
        return "\n".join([head, *replaced, *(f"Compare {_place(place)}" for place in result.conflicts)])


class Forget(Tool):
    """Remove a memory for good. Call it only when the user asks to forget something; to correct one, use
    memory_remember with supersedes. It only previews until you call it again with confirm, once the user agrees."""

    destroys = True

    id: str | None = None
    text: str | None = Field(None, description="Instead of id: every entry with these exact words")
    confirm: bool = False

    def run(self, memory: AnyMemory, agent: str | None) -> str:
        # There is no `force` here: removing very many entries is for the owner, at the command line.
        result = memory.forget(id=self.id, text=self.text, dry_run=not self.confirm, agent=agent)
        remaining = [f"Remains in {place.path}: {place.reason}" for place in result.remaining[:_LISTED]]
        if self.confirm:  # Without their words, or the transcript would hold them once more.
            places = ", ".join(dict.fromkeys(_citation(place.path, place.line, place.line) for place in result.removed))
            return "\n".join([f"Removed {len(result.removed)} from {places or 'memory'}.", *remaining])
        head = f"Preview: {len(result.removed)} would be removed. Nothing has changed."
        return "\n".join([head, *map(_place, result.removed[:_LISTED]), *remaining])


def _citation(path: str, start: int, end: int) -> str:
    return f"{path}#L{start}" + (f"-L{end}" if end > start else "")


def _hit_text(hit: Hit, hits: list[Hit]) -> str:
    facts = filter(None, (date_of(hit), subject_of(hit), hit.source, f"{hit.repeats} more like it" * bool(hit.repeats)))
    lines = lines_of(parts_of(hit), lambda entry: marks_of(entry, hit, hits))
    return "\n".join([f"{_citation(hit.path, hit.start_line, hit.end_line)} ({', '.join(facts)})", *lines])


def _place(place: Reference) -> str:
    text = cut_to_tokens(" ".join(shown(place.text, "agent").split()), 50)
    return f"{_citation(place.path, place.line, place.line)} (id {place.id}) {text}"
