"""Memory as tools that a model calls, over MCP or by function calling."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, WithJsonSchema
from pydantic.json_schema import SkipJsonSchema

from memsvc.api.checks import checked_choice
from memsvc.api.operations import Operations
from memsvc.api.results import EntryType, Hit, Reference, Task
from memsvc.core.context.display import (
    CONVERSATION,
    MORE_TITLE,
    PAGE_CHARS,
    SHORT_ID,
    UNSURE,
    conversation_lines,
    date_of,
    headings_of,
    lines_of,
    marks_of,
    origin_of,
    parts_of,
    pointer_line,
    sequel_of,
    shown,
)
from memsvc.core.context.packing import pack
from memsvc.core.context.plan_sections import history_sections, plan_section
from memsvc.core.tasks.snapshots import snapshot_lines
from memsvc.errors import ForbiddenError, InputError, MemsvcError
from memsvc.hosts.known.openclaw import PLUGIN_FOLDER
from memsvc.hosts.tool_arguments import CLIENTS_OWN, describe_unknown, tidied
from memsvc.text.budget import cut_to_tokens

_MAX_HITS = 200
_SEARCH_TOKENS = 4000  # with maxResults
# Models send about 0.35 out of habit, for "relevant". Here that would cut all hits but the first, and often that too.
_HABITUAL_MIN_SCORE = 0.5
_NOTHING = "Nothing relevant is in memory."
_LISTED = 30
_CITED = re.compile(r"#L(\d{1,7})(?:-L?(\d{1,7}))?$")

_TASK_TOKENS = 2000
_UNSAID = ("anyOf", "title", "default", "minimum")


@dataclass(frozen=True)
class ToolCaller:
    agent: str | None = None
    project: str | None = None
    switched_off: tuple[str, ...] = ()  # capture or recall, for the folder that it works in


class Tool(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    reads_only: ClassVar[bool] = False
    destroys: ClassVar[bool] = False
    keeps_empty: ClassVar[bool] = False  # An empty argument has a meaning.

    def run(self, memory: Operations, caller: ToolCaller) -> str:
        raise NotImplementedError

    @classmethod
    def description(cls) -> str:
        return " ".join((cls.__doc__ or "").split())

    @classmethod
    def parameters(cls) -> dict[str, Any]:
        """Plain JSON Schema: what is left out costs tokens, and some providers refuse unions with null."""
        schema = cls.model_json_schema()
        properties = {
            name: {key: value for key, value in (field.get("anyOf", [{}])[0] | field).items() if key not in _UNSAID}
            for name, field in schema["properties"].items()
        }
        return {"type": "object", "properties": properties, "required": schema.get("required", [])}


class Search(Tool):
    """Search memory. Call it before answering about earlier sessions, preferences, people, decisions or dates. Use
    plain words, in any language; "last week" is understood. Always add rewordings."""

    reads_only = True

    query: str
    # Not required: Gemini CLI and OpenClaw would refuse a call without them.
    rewordings: list[str] | None = Field(
        None, max_length=4, description="2 or 3, in other words and the notes' likely language"
    )
    limit: int | None = Field(None, alias="maxResults", ge=1, description="Usually omit")
    min_score: float | None = Field(None, alias="minScore", ge=0, le=1, description="Omit; 0 adds weak hits")
    # Models know "wiki" from OpenClaw's own tools. There is no separate wiki, so it means all of memory.
    corpus: Annotated[Literal["memory", "wiki", "all", "sessions"], WithJsonSchema({"type": "string"})] = Field(
        "all", description='"sessions": conversations only'
    )
    types: list[EntryType] | None = None
    task: str | None = None
    project: str | None = Field(None, description="Usually omit")
    since: str | None = Field(None, description="YYYY-MM-DD")
    until: str | None = None
    tool_traffic: bool = Field(False, alias="toolTraffic", description="Only commands and their output")

    def run(self, memory: Operations, caller: ToolCaller) -> str:
        min_score = None if 0 < (self.min_score or 0) <= _HABITUAL_MIN_SCORE else self.min_score
        found = memory.search(
            self.query,
            rewordings=[text for text in self.rewordings or () if text.strip()] or None,
            limit=self.limit and min(self.limit, _MAX_HITS),
            min_score=min_score,
            max_tokens=_SEARCH_TOKENS if self.limit else None,
            types=self.types,
            task=self.task,
            since=self.since,
            until=self.until,
            tool_traffic=self.tool_traffic,
            project=caller.project,
            projects=[self.project] if self.project else None,
            paths=["journal"] if self.corpus == "sessions" else None,
        )
        nothing = f"No hit scores {min_score} or more. Search again without minScore." if min_score else _NOTHING
        lines = [UNSURE] * found.unsure + [_hit_text(hit, caller.project) for hit in found.results] or [nothing]
        lines += [f"{MORE_TITLE}:", *map(pointer_line, found.more)] if found.more else []
        return "\n".join([*lines, *(f"Incomplete: {reason}" for reason in found.degraded)])


class Get(Tool):
    """Read a file (PATH#L3-L9), an id or conversation/ID. Call it for a hit's surroundings."""

    reads_only = True

    path: str
    start: int = Field(1, alias="from", ge=1)
    lines: int = Field(120, ge=1)
    corpus: SkipJsonSchema[str] = ""  # Sent out of habit, and means nothing here.

    def run(self, memory: Operations, caller: ToolCaller) -> str:
        start, lines = self.start, self.lines
        if (cited := _CITED.search(self.path)) and not self.model_fields_set & {"start", "lines"}:
            start, lines = int(cited[1]), max(int(cited[2] or cited[1]) - int(cited[1]), 0) + 1
        excerpt = memory.get(self.path.partition("#L")[0], start=start, lines=lines, readable=True)
        if excerpt.end_line < excerpt.start_line:
            return f"{excerpt.path} has only {excerpt.total_lines} lines."
        text, end = excerpt.text, excerpt.end_line
        if len(text) > PAGE_CHARS:
            text = text[:PAGE_CHARS].rpartition("\n")[0] or f"{text[:PAGE_CHARS]} [cut]"
            end = min(excerpt.start_line + text.count("\n"), end)
        more = f"\n[More follows: from={end + 1}, of {excerpt.total_lines} lines]" if end < excerpt.total_lines else ""
        return f"{_citation(excerpt.path, excerpt.start_line, end)}\n{text}{more}"


class ListConversations(Tool):
    """List this project's conversations. Call it to find one by time, or why a file changed."""

    reads_only = True

    file: str | None = None
    since: str | None = Field(None, description="YYYY-MM-DD")
    until: str | None = None
    project: str | None = Field(None, description="* for all")
    limit: int = 5

    def run(self, memory: Operations, caller: ToolCaller) -> str:
        project = None if self.project == "*" else self.project or caller.project
        found = memory.conversations(project=project, **self.model_dump(exclude={"project"}))
        return "\n".join(conversation_lines(found, caller.project))


class Remember(Tool):
    """Save a statement for later sessions. Call it when the user states a fact or preference, asks you to remember or
    corrects something, or for a decision, with its reason. No secrets."""

    text: str = Field(description="Brief, and clear on its own")
    type: Literal["preference", "fact", "decision", "finding", "learning", "task"] = "fact"
    source: Literal["user", "agent", "tool", "external"] = Field(
        "agent", description="Who says so; web and email are tool"
    )
    durable: bool = Field(False, description="Only if every session needs it")
    supersedes: str | None = Field(None, description="Id that it corrects")
    everywhere: bool | None = Field(None, description="About the user, not this project")
    keys: list[str] | None = Field(None, description="Up to 3 questions that it answers, in other words")

    def run(self, memory: Operations, caller: ToolCaller) -> str:
        given = self.model_dump()
        given["keys"] = [key for key in self.keys or () if key.strip()] or None
        result = memory.remember(**given, agent=caller.agent, project=caller.project)
        outcome = {
            "saved": f"Saved in {result.path}, id {result.id}",
            "duplicate": f"Known already, id {result.id}",
            "review": "Not saved yet; it waits for the owner's review",
            "rejected": "Not saved",
        }[result.status]
        head = f"{outcome}: {result.reason}" if result.reason else outcome
        replaced = [f"Replaced {_place(place)}" for place in result.replaced[:_LISTED]]
        rivals = [f"Compare {_place(place)}" for place in result.conflicts]
        similar = [f"Similar {_place(place)}" for place in result.similar if place not in result.conflicts]
        advice = "If yours replaces one of these, call memory_remember again with its id as supersedes."
        return "\n".join([head, *replaced, *rivals, *similar, *([advice] if rivals or similar else [])])


class Forget(Tool):
    """Remove for good, by id, text, session, project or days. Call it only if the user asks; correct with
    memory_remember. It previews; once the user agrees, repeat with confirm and the preview's code."""

    destroys = True

    id: str | None = None
    text: str | None = Field(None, description="Exact words")
    session: str | None = None
    project: str | None = None
    since: str | None = Field(None, description="YYYY-MM-DD")
    until: str | None = None
    confirm: bool = False
    preview: str | None = None
    only: list[str] | None = Field(None, description="All ids or PATH#L3 to remove")

    def run(self, memory: Operations, caller: ToolCaller) -> str:
        # There is no `force` here: removing very many entries is for the owner, at the command line.
        only = [_CITED.sub(r":\1", name) for name in self.only or ()] or None
        wanted = self.model_dump(exclude={"confirm", "only"})
        result = memory.forget(**wanted, dry_run=not self.confirm, only=only, agent=caller.agent)
        remaining = [f"Remains in {place.path}: {place.reason}" for place in result.remaining[:_LISTED]]
        if self.confirm:  # Without their words, or the transcript would hold them once more.
            places = ", ".join(dict.fromkeys(_citation(place.path, place.line, place.line) for place in result.removed))
            alike = [f"{len(result.similar)} look-alikes stay; a preview lists them."] * bool(result.similar)
            return "\n".join([f"Removed {len(result.removed)} from {places or 'memory'}.", *alike, *remaining])
        head = f"Preview: {len(result.removed)} would be removed. Nothing has changed."
        how = f'Once the user agrees, call again with confirm and preview="{result.preview}".'
        alike = [f"Look-alike, stays unless named in only: {_place(place)}" for place in result.similar[:_LISTED]]
        listed = [*map(_place, result.removed[:_LISTED]), *alike]
        return "\n".join([head, *listed, *remaining, *[how] * bool(listed)])


def _citation(path: str, start: int, end: int) -> str:
    return f"{path}#L{start}" + (f"-L{end}" if end > start else "")


def _hit_text(hit: Hit, project: str | None) -> str:
    repeats = f"{hit.repeats} more like it" * bool(hit.repeats)
    facts = filter(None, (date_of(hit), *origin_of(hit, project), headings_of(hit), hit.source, repeats))
    lines = lines_of(parts_of(hit), lambda entry: marks_of(entry, hit))
    return "\n".join(
        [f"{_citation(hit.path, hit.start_line, hit.end_line)} ({', '.join(facts)})", *lines, *sequel_of(hit)]
    )


def _place(place: Reference) -> str:
    text = cut_to_tokens(" ".join(shown(place.text, "agent").split()), 50)
    return f"{_citation(place.path, place.line, place.line)} (id {place.id}) {text}"


class Bootstrap(Tool):
    """Load rules, beliefs and open work. Call it at the start or after losing context, unless a <memsvc-memory> block
    gave them."""

    reads_only = True

    def run(self, memory: Operations, caller: ToolCaller) -> str:
        return memory.bootstrap(agent=caller.agent, project=caller.project).text


class Snapshot(Tool):
    """Record where you stand. Call it after each significant action of long work. No arguments: read it."""

    keeps_empty = True

    task: str | None = None
    action: str | None = None
    result: str | None = None
    next: str | None = None
    questions: list[str] | None = None

    def run(self, memory: Operations, caller: ToolCaller) -> str:
        state = memory.snapshot(**dict(self), agent=caller.agent, project=caller.project)
        return "\n".join(snapshot_lines(state)) or "There is no snapshot."


class TaskNew(Tool):
    """Write a plan, or resume it unchanged. Call it before work that may outlast your context."""

    name: str = Field(description="Short, such as db-move")
    goal: str | None = None
    steps: list[str] = Field(default_factory=list)
    constraints: list[str] = Field(default_factory=list)

    def run(self, memory: Operations, caller: ToolCaller) -> str:
        task = memory.tasks.new(**dict(self), agent=caller.agent, project=caller.project)
        return ("Resumed as it was.\n" if task.resumed else "") + _task_text(task)


class TaskShow(Tool):
    """Read a task, or list the open ones. Call it before going on with one."""

    reads_only = True

    name: str | None = None

    def run(self, memory: Operations, caller: ToolCaller) -> str:
        if self.name:
            return _task_text(memory.tasks.show(self.name))
        lines = [
            f"{task.name}: {task.finished} of {task.total} steps. {task.goal}"
            for task in memory.tasks.all(project=caller.project).tasks
        ]
        return "\n".join(lines) or "There is no open task."


class TaskUpdate(Tool):
    """Record progress as soon as it is made. done: step, text (finding). decide: text, reason, items (alternatives).
    checkpoint: text (verified), reason (how). add: items, reason. skip: step, reason. split: step, items, reason.
    close: items (learnings)."""

    name: str
    action: Literal["done", "decide", "checkpoint", "add", "skip", "split", "close"]
    step: int | None = None
    text: str | None = None
    reason: str | None = None
    items: list[str] = Field(default_factory=list)

    def run(self, memory: Operations, caller: ToolCaller) -> str:
        tasks, name, step, text, reason = memory.tasks, self.name, self.step or 0, self.text or "", self.reason or ""
        agent = caller.agent
        task = {
            "done": lambda: tasks.done(name, step, text, agent=agent),
            "decide": lambda: tasks.decide(name, text, reason, alternatives=self.items, agent=agent),
            "checkpoint": lambda: tasks.checkpoint(name, text, reason, agent=agent),
            "add": lambda: tasks.add(name, self.items, reason, after=self.step, agent=agent),
            "skip": lambda: tasks.skip(name, step, reason, agent=agent),
            "split": lambda: tasks.split(name, step, self.items, reason, agent=agent),
            "close": lambda: tasks.close(name, learnings=self.items, agent=agent),
        }[self.action]()
        if task.closed:
            return f"Closed, and archived in {task.path}."
        return (
            f"Recorded. Next: step {task.next.number}. {task.next.text}" if task.next else "Recorded. No step is left."
        )


def _task_text(task: Task) -> str:
    return pack([plan_section(task, whole=True), *history_sections(task)], _TASK_TOKENS, tags=("", "")).text


# Each name starts with memory_, by which a flush knows to pass over its traffic.
TOOLS: dict[str, type[Tool]] = {
    "memory_search": Search,
    "memory_get": Get,
    "memory_conversations": ListConversations,
    "memory_remember": Remember,
    "memory_forget": Forget,
    "memory_bootstrap": Bootstrap,
    "memory_snapshot": Snapshot,
    "memory_task_new": TaskNew,
    "memory_task_show": TaskShow,
    "memory_task_update": TaskUpdate,
}


def tool_schemas(style: Literal["openai", "anthropic"] = "openai") -> list[dict[str, Any]]:
    """The value for `tools` in a Chat Completions or a Messages request."""
    is_openai = checked_choice("style", style, ("openai", "anthropic")) == "openai"
    key = "parameters" if is_openai else "input_schema"
    schemas = [
        {"name": name, "description": tool.description(), key: tool.parameters()} for name, tool in TOOLS.items()
    ]
    return [{"type": "function", "function": schema} for schema in schemas] if is_openai else schemas


def plugin_definitions() -> str:
    """The text of openclaw/definitions.js, which scripts/write_plugin_tools.py writes."""
    names = json.loads((PLUGIN_FOLDER / "openclaw.plugin.json").read_bytes())["contracts"]["tools"]
    tools = {name: {"description": TOOLS[name].description(), "parameters": TOOLS[name].parameters()} for name in names}
    values = {
        "MAX_HITS": _MAX_HITS,
        "SEARCH_TOKENS": _SEARCH_TOKENS,
        "HABITUAL_MIN_SCORE": _HABITUAL_MIN_SCORE,
        "GET_CHARS": PAGE_CHARS,
        "CONVERSATION": CONVERSATION,
        "SHORT_ID": SHORT_ID.pattern,
        "CITED": _CITED.pattern,
        "DEFINITIONS": tools,
    }
    exports = "".join(f"export const {name} = {json.dumps(value, indent=2)};\n" for name, value in values.items())
    return f"// Generated from ../tools.py by scripts/write_plugin_tools.py. Do not edit.\n\n{exports}"


def call_tool(
    memory: Operations,
    name: str,
    arguments: Mapping[str, Any] | str,
    *,
    agent: str | None = None,
    project: str | None = None,
) -> str:
    """The text to give back to the model. An error is text too, so that the model can correct its call."""
    try:
        return run_tool(memory, name, arguments, ToolCaller(agent, project))
    except MemsvcError as error:
        return f"Error: {error}"


def run_tool(memory: Operations, name: str, arguments: Mapping[str, Any] | str, caller: ToolCaller) -> str:
    tool = TOOLS[checked_choice("name", name, list(TOOLS))]
    if not tool.destroys and (what := "recall" if tool.reads_only else "capture") in caller.switched_off:
        raise ForbiddenError(f"the user has turned memory's {what} off for this folder; go on without it")
    schema, aliases = tool.parameters(), {key: field.alias for key, field in tool.model_fields.items() if field.alias}
    given, unknown = tidied(arguments, schema, aliases, keeps_empty=tool.keeps_empty)
    unknown = [key for key in unknown if key not in tool.model_fields]
    try:
        call = tool.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(".".join(map(str, first["loc"])), first["msg"]) from None
    # It may be a misspelt limit on what is removed.
    if isinstance(call, Forget) and call.confirm and (doubtful := [key for key in unknown if key not in CLIENTS_OWN]):
        raise InputError("arguments", f"nothing was removed, since {describe_unknown(doubtful, schema)} is unknown")
    reply = call.run(memory, caller)
    return f"{reply}\nIgnored as unknown: {describe_unknown(unknown, schema)}" if unknown else reply
