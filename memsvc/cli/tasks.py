"""`memsvc task`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from memsvc.api.results import Task, TaskList
from memsvc.cli.options import AfterDashes, Agent, Json, Workspace, opened
from memsvc.cli.output import dim, printable, show, strong
from memsvc.cli.running import run

app = typer.Typer(help="Plan long work, and go on with it after a restart.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The task.")]
StepNumber = Annotated[int, typer.Argument(metavar="STEP", help="Its number.")]
Steps = Annotated[list[str], typer.Option("--step", help="May be repeated.")]
Reason = Annotated[str, typer.Option(help="Why. It is recorded as a decision.")]
Finding = Annotated[str, typer.Option(help='What came of it, if only "nothing found".')]
Source = Annotated[str, typer.Option(help="Who says so: user, agent, tool or external.")]


@app.command()
def new(
    context: typer.Context,
    name: Name,
    steps: Annotated[list[str] | None, typer.Option("--step", help="May be repeated.")] = None,
    goal: str | None = None,
    constraints: Annotated[list[str] | None, typer.Option("--constraint", help="May be repeated.")] = None,
    agent: Agent = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Start a task. One that exists is resumed, and nothing is overwritten."""
    with opened(context, workspace) as memory:
        task = memory.tasks.new(name, steps=steps or (), goal=goal, constraints=constraints or (), agent=agent)
    show(task, as_json, _task_lines)


@app.command("show")
def show_task(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(help="Default: list the tasks.")] = None,
    closed: Annotated[bool, typer.Option("--closed", help="List the archived ones too.")] = False,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Show a task, or list them."""
    with opened(context, workspace) as memory:
        if name is None:
            show(memory.tasks.all(closed=closed), as_json, _list_lines)
        else:
            show(memory.tasks.show(name), as_json, _task_lines)


@app.command()
def done(
    context: typer.Context,
    name: Name,
    step: StepNumber,
    finding: Finding,
    source: Source = "agent",
    agent: Agent = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Finish a step."""
    with opened(context, workspace) as memory:
        show(memory.tasks.done(name, step, finding, source=source, agent=agent), as_json, _next_lines)


@app.command()
def note(
    context: typer.Context,
    name: Name,
    finding: Finding,
    source: Source = "agent",
    agent: Agent = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Record a finding that belongs to no one step."""
    with opened(context, workspace) as memory:
        show(memory.tasks.note(name, finding, source=source, agent=agent), as_json, _next_lines)


@app.command()
def add(
    context: typer.Context,
    name: Name,
    steps: Steps,
    reason: Reason,
    after: Annotated[int | None, typer.Option(metavar="STEP", help="Default: at the end.")] = None,
    agent: Agent = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Add steps."""
    with opened(context, workspace) as memory:
        show(memory.tasks.add(name, steps, reason, after=after, agent=agent), as_json, _task_lines)


@app.command()
def skip(
    context: typer.Context,
    name: Name,
    step: StepNumber,
    reason: Reason,
    agent: Agent = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Skip a step."""
    with opened(context, workspace) as memory:
        show(memory.tasks.skip(name, step, reason, agent=agent), as_json, _next_lines)


@app.command()
def split(
    context: typer.Context,
    name: Name,
    step: StepNumber,
    steps: Steps,
    reason: Reason,
    agent: Agent = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Give a step parts."""
    with opened(context, workspace) as memory:
        show(memory.tasks.split(name, step, steps, reason, agent=agent), as_json, _task_lines)


@app.command()
def decide(
    context: typer.Context,
    name: Name,
    choice: Annotated[str, typer.Argument(help="What was chosen.")],
    reason: Reason,
    alternatives: Annotated[list[str] | None, typer.Option("--alternative", help="May be repeated.")] = None,
    agent: Agent = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Record a decision."""
    with opened(context, workspace) as memory:
        task = memory.tasks.decide(name, choice, reason, alternatives=alternatives or (), agent=agent)
    show(task, as_json, _next_lines)


@app.command()
def checkpoint(
    context: typer.Context,
    name: Name,
    verified: Annotated[str, typer.Argument(help="What is known to work.")],
    how: Annotated[str, typer.Option(help="How it was verified.")],
    steps: Annotated[list[int] | None, typer.Option("--step", help="Default: all that have a finding.")] = None,
    agent: Agent = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Record what is verified so far."""
    with opened(context, workspace) as memory:
        show(memory.tasks.checkpoint(name, verified, how, steps=steps or None, agent=agent), as_json, _next_lines)


@app.command()
def close(
    context: typer.Context,
    name: Name,
    learnings: Annotated[list[str] | None, typer.Option("--learning", help="May be repeated.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Needed while a step is pending.")] = False,
    agent: Agent = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Archive a finished task. Its learnings go to `memsvc review`."""
    with opened(context, workspace) as memory:
        show(memory.tasks.close(name, learnings=learnings or (), force=force, agent=agent), as_json, _next_lines)


app.command(cls=AfterDashes)(run)


def _next_lines(task: Task) -> Iterator[str]:
    if task.closed:
        yield printable(f"{task.name} is closed, in {task.path}.")
    elif task.next:
        yield printable(f"Next: {task.next.number}. {task.next.text}")
    else:
        yield "No step is left. Archive the task with `memsvc task close`."
    for text, answer in zip(task.learnings, task.admitted, strict=False):
        yield f"  {dim(f'{answer.status}: {answer.reason}')} {printable(text)}"


def _task_lines(task: Task) -> Iterator[str]:
    from memsvc.core.context.plan_sections import decision_line, step_line

    yield f"{strong(task.name)}  {dim(task.path + ' · it existed, and is unchanged' * task.resumed)}"
    yield from ([printable(f"Goal: {task.goal}")] if task.goal else [])
    yield from (printable(f"Constraint: {constraint}") for constraint in task.constraints)
    parents = {step.parent for step in task.steps}
    for step in task.steps:
        yield printable(step_line(step, step.number in parents))
        if step.finding:
            yield dim(f"      {' '.join(step.finding.split())[:200]}")
    yield from (printable(f"Finding: {finding.text}") for finding in task.findings if finding.step is None)
    yield from (printable(f"Decision: {decision_line(decision)}") for decision in task.decisions)
    yield from (printable(f"Checkpoint: {last.verified} (how: {last.how})") for last in task.checkpoints[-1:])
    yield from (printable(f"Learning: {learning}") for learning in task.learnings)
    yield from _next_lines(task)


def _list_lines(listed: TaskList) -> Iterator[str]:
    for task in listed.tasks:
        state = "closed" if task.closed else f"next: {task.next.text}" if task.next else "ready to close"
        yield f"{strong(task.name)}  {task.finished} of {task.total}  {printable(state)}"
    if not listed.tasks:
        yield "No open task. Start one with `memsvc task new NAME --step TEXT`."
