"""The commands that give an agent its bearings."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from memsvc.api.results import Snapshot, Todos
from memsvc.cli.notes import transcript_in
from memsvc.cli.options import Agent, Call, EntryId, Project
from memsvc.cli.output import dim, place_of, printable

MaxTokens = Annotated[int, typer.Option(help="The budget.")]
TaskName = Annotated[str | None, typer.Option("--task", help="Default: the agent's own, else the latest.")]
PlanMode = Annotated[bool, typer.Option("--plan-mode", help="Add the rules for working from the plan.")]
Field = Annotated[str | None, typer.Option(metavar="TEXT")]


def bootstrap(
    call: Call,
    max_tokens: MaxTokens = 2000,
    task: TaskName = None,
    plan_mode: PlanMode = False,
    no_agents_md: Annotated[bool, typer.Option("--no-agents-md", help="The host loads AGENTS.md itself.")] = False,
    project: Project = None,
    agent: Agent = None,
) -> None:
    """Print what a waking agent needs to know."""
    result = call.memory.bootstrap(
        agent=agent, max_tokens=max_tokens, task=task, plan_mode=plan_mode, agents_md=not no_agents_md, project=project
    )
    call.show(result, lambda block: [printable(block.text)])


def pin(
    call: Call,
    entry_id: EntryId,
    off: Annotated[bool, typer.Option("--off", help="Unpin it.")] = False,
    agent: Agent = None,
) -> None:
    """Put an entry first in every bootstrap."""
    result = call.memory.pin(entry_id, pinned=not off, agent=agent)
    done = "Unpinned" if off else "Pinned"
    call.show(result, lambda line: [f"{done} {place_of(line.path, line.line)}", f"  {printable(line.text)}"])


def todos(call: Call, limit: Annotated[int, typer.Option(help="How many to list.")] = 50) -> None:
    """List the open to-dos in your notes, the latest first."""
    call.show(call.memory.todos(limit=limit), _todo_lines)


def turn_context(
    call: Call,
    query: Annotated[list[str], typer.Argument(metavar="QUERY", help="What the user has just said.")],
    messages: Annotated[Path | None, typer.Option(metavar="FILE", help="The conversation; see --json.")] = None,
    max_tokens: MaxTokens = 2000,
    window: Annotated[int | None, typer.Option(help="The model's, in tokens.")] = None,
    used_tokens: Annotated[int | None, typer.Option(help="The provider's own count of the conversation.")] = None,
    task: TaskName = None,
    plan_mode: PlanMode = False,
    project: Project = None,
    agent: Agent = None,
) -> None:
    """Print the memory for one turn."""
    said = transcript_in(messages).messages if messages else []
    options: dict[str, Any] = {"window": window, "task": task, "plan_mode": plan_mode, "agent": agent}
    result = call.memory.context(
        " ".join(query), messages=said, max_tokens=max_tokens, used_tokens=used_tokens, project=project, **options
    )
    call.show(result, lambda built: [printable(built.text)] if built.text else [])


def compact(
    call: Call,
    file: Annotated[Path, typer.Argument(help="A transcript, or JSON messages.")],
    session: Annotated[str | None, typer.Option(help="Default: the transcript's own id, else its name.")] = None,
    max_tokens: MaxTokens = 2000,
    task: TaskName = None,
    project: Project = None,
    agent: Agent = None,
) -> None:
    """Flush a conversation, and print its summary."""
    transcript = transcript_in(file)
    result = call.memory.compact(
        session or transcript.session,
        transcript.messages,
        max_tokens=max_tokens,
        task=task,
        agent=agent,
        project=project,
        host=transcript.host,
    )
    call.show(result, lambda compacted: [printable(compacted.summary)])


def snapshot(
    call: Call,
    task: Field = None,
    action: Field = None,
    result: Field = None,
    next_step: Annotated[str | None, typer.Option("--next", metavar="TEXT")] = None,
    questions: Annotated[list[str] | None, typer.Option("--question", help="May be repeated.")] = None,
    project: Project = None,
    agent: Agent = None,
) -> None:
    """Show where an agent stands, or record it. An empty text clears a field."""
    asked = list(filter(None, questions)) if questions else None
    state = call.memory.snapshot(
        agent=agent, task=task, action=action, result=result, next=next_step, questions=asked, project=project
    )
    call.show(state, _snapshot_lines)


def _todo_lines(todos: Todos) -> Iterator[str]:
    for todo in todos.items:
        subject = f"  {dim(printable(todo.heading))}" if todo.heading else ""
        yield f"{place_of(todo.path, todo.line)}  {printable(todo.text)}{subject}"
    if more := todos.total - len(todos.items):
        yield f"{more} more; raise --limit to see them."
    elif not todos.total:
        yield "No open to-dos."


def _snapshot_lines(state: Snapshot) -> Iterator[str]:
    from memsvc.core.tasks.snapshots import snapshot_lines

    yield from map(printable, snapshot_lines(state) or [f"{state.agent} has no snapshot."])
