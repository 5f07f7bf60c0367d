"""`memsvc task`, `memsvc once` and `memsvc locks`."""

import shlex
import signal
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from memsvc.api.results import Lock, LockList, Task, TaskList
from memsvc.cli.options import AfterDashes, Agent, Call, Commands, Project, Workspace, chosen_workspace
from memsvc.cli.output import dim, printable, strong, warn
from memsvc.config import find_workspace, load_settings
from memsvc.errors import InputError

if TYPE_CHECKING:
    from memsvc.core.running import Outcome


app = Commands(help="Plan long work, and go on with it after a restart.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The task.")]
StepNumber = Annotated[int, typer.Argument(metavar="STEP", help="Its number.")]
Steps = Annotated[list[str], typer.Option("--step", help="May be repeated.")]
Reason = Annotated[str, typer.Option(help="Why. It is recorded as a decision.")]
Finding = Annotated[str, typer.Option(help='What came of it, if only "nothing found".')]
Source = Annotated[str, typer.Option(help="Who says so: user, agent, tool or external.")]

Command = Annotated[list[str], typer.Argument(metavar="-- COMMAND…", help="It is run without a shell.")]
_TRY_LATER = 75  # EX_TEMPFAIL


@app.command()
def new(
    call: Call,
    name: Name,
    steps: Annotated[list[str] | None, typer.Option("--step", help="May be repeated.")] = None,
    goal: str | None = None,
    constraints: Annotated[list[str] | None, typer.Option("--constraint", help="May be repeated.")] = None,
    project: Project = None,
    agent: Agent = None,
) -> None:
    """Start a task. One that exists is resumed, and nothing is overwritten."""
    task = call.memory.tasks.new(
        name, steps=steps or (), goal=goal, constraints=constraints or (), agent=agent, project=project
    )
    call.show(task, _task_lines)


@app.command("show")
def show_task(
    call: Call,
    name: Annotated[str | None, typer.Argument(help="Default: list the tasks.")] = None,
    closed: Annotated[bool, typer.Option("--closed", help="List the archived ones too.")] = False,
    project: Project = None,
) -> None:
    """Show a task, or list them."""
    if name is None:
        call.show(call.memory.tasks.all(closed=closed, project=project), _list_lines)
    else:
        call.show(call.memory.tasks.show(name), _task_lines)


@app.command()
def done(
    call: Call, name: Name, step: StepNumber, finding: Finding, source: Source = "agent", agent: Agent = None
) -> None:
    """Finish a step."""
    call.show(call.memory.tasks.done(name, step, finding, source=source, agent=agent), _next_lines)


@app.command()
def note(call: Call, name: Name, finding: Finding, source: Source = "agent", agent: Agent = None) -> None:
    """Record a finding that belongs to no one step."""
    call.show(call.memory.tasks.note(name, finding, source=source, agent=agent), _next_lines)


@app.command()
def add(
    call: Call,
    name: Name,
    steps: Steps,
    reason: Reason,
    after: Annotated[int | None, typer.Option(metavar="STEP", help="Default: at the end.")] = None,
    agent: Agent = None,
) -> None:
    """Add steps."""
    call.show(call.memory.tasks.add(name, steps, reason, after=after, agent=agent), _task_lines)


@app.command()
def skip(call: Call, name: Name, step: StepNumber, reason: Reason, agent: Agent = None) -> None:
    """Skip a step."""
    call.show(call.memory.tasks.skip(name, step, reason, agent=agent), _next_lines)


@app.command()
def split(call: Call, name: Name, step: StepNumber, steps: Steps, reason: Reason, agent: Agent = None) -> None:
    """Give a step parts."""
    call.show(call.memory.tasks.split(name, step, steps, reason, agent=agent), _task_lines)


@app.command()
def decide(
    call: Call,
    name: Name,
    choice: Annotated[str, typer.Argument(help="What was chosen.")],
    reason: Reason,
    alternatives: Annotated[list[str] | None, typer.Option("--alternative", help="May be repeated.")] = None,
    agent: Agent = None,
) -> None:
    """Record a decision."""
    task = call.memory.tasks.decide(name, choice, reason, alternatives=alternatives or (), agent=agent)
    call.show(task, _next_lines)


@app.command()
def checkpoint(
    call: Call,
    name: Name,
    verified: Annotated[str, typer.Argument(help="What is known to work.")],
    how: Annotated[str, typer.Option(help="How it was verified.")],
    steps: Annotated[list[int] | None, typer.Option("--step", help="Default: all that have a finding.")] = None,
    agent: Agent = None,
) -> None:
    """Record what is verified so far."""
    call.show(call.memory.tasks.checkpoint(name, verified, how, steps=steps or None, agent=agent), _next_lines)


@app.command()
def close(
    call: Call,
    name: Name,
    learnings: Annotated[list[str] | None, typer.Option("--learning", help="May be repeated.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Needed while a step is pending.")] = False,
    agent: Agent = None,
) -> None:
    """Archive a finished task. Its learnings go to `memsvc review`."""
    call.show(call.memory.tasks.close(name, learnings=learnings or (), force=force, agent=agent), _next_lines)


def _next_lines(task: Task) -> Iterator[str]:
    if task.closed:
        yield printable(f"{task.name} is closed, in {task.path}.")
    elif task.next:
        yield printable(f"Next: {task.next.number}. {task.next.text}")
    else:
        yield "No step is left. Archive the task with `memsvc task close`."
    for text, answer in zip(task.learnings, task.admitted, strict=False):
        yield f"  {printable(text)} {dim(f'({answer.status}: {answer.reason})')}"


def _task_lines(task: Task) -> Iterator[str]:
    from memsvc.core.context.plan_sections import decision_line, step_line

    yield f"{strong(task.name)}  {dim(task.path + ' · it existed, and is unchanged' * task.resumed)}"
    yield from ([printable(f"Goal: {task.goal}")] if task.goal else [])
    yield from (printable(f"Constraint: {constraint}") for constraint in task.constraints)
    parents = {step.parent for step in task.steps}
    for step in task.steps:
        yield printable(step_line(step, step.number in parents))
        yield from (
            dim(f"      {' '.join(one.text.split())[:200]}") for one in task.findings if one.step == step.number
        )
    numbers = {step.number for step in task.steps}
    yield from (printable(f"Finding: {finding.text}") for finding in task.findings if finding.step not in numbers)
    yield from (printable(f"Decision: {decision_line(decision)}") for decision in task.decisions)
    yield from (printable(f"Checkpoint: {last.verified} (how: {last.how})") for last in task.checkpoints[-1:])
    yield from (printable(f"Learning: {learning}") for learning in task.learnings)
    yield from _next_lines(task)


def _list_lines(listed: TaskList) -> Iterator[str]:
    for task in listed.tasks:
        state = "closed" if task.closed else f"next: {task.next.text}" if task.next else "ready to close"
        project = f"  (project {task.project})" if task.project else ""
        yield f"{strong(task.name)}  {task.finished} of {task.total}  {printable(state + project)}"
    if not listed.tasks:
        yield "No open task. Start one with `memsvc task new NAME --step TEXT`."


def once(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="Of the lock.")],
    command: Command,
    retry: Annotated[bool, typer.Option("--retry", help="Run again after an interruption.")] = False,
    expires_in: Annotated[int, typer.Option(metavar="SECONDS", help="Then it counts as interrupted.")] = 86_400,
    agent: Agent = None,
    workspace: Workspace = None,
) -> None:
    """Run a command unless it is done. Exits with its code, or with 75 if it is running or was interrupted."""
    from memsvc.core.running import run_once
    from memsvc.core.tasks.locks import progress_of
    from memsvc.store.workspace.files import open_files

    files = open_files(load_settings(find_workspace(chosen_workspace(context))))
    lock, code = run_once(files, name, command, retry, expires_in, agent)
    if code is None:
        advice = " It may be half done: check, then use --retry or `memsvc locks release`."
        warn(f"Not run: {name} is {progress_of(lock)}." + advice * _is_cut(lock))
        code = 0 if lock.state == "done" else _TRY_LATER
    elif lock.result and not lock.result.startswith("exit code"):
        warn(lock.result)
    raise typer.Exit(code)


def locks(
    call: Call,
    action: Annotated[list[str] | None, typer.Argument(metavar="[release NAME]", help="Default: list them.")] = None,
    agent: Agent = None,
) -> None:
    """List the locks, or release one so that its work may run again."""
    if action and (len(action) != 2 or action[0] != "release"):
        raise InputError("locks", "takes no arguments, or `release NAME`")
    if action:
        call.show(call.memory.locks.release(action[1], agent=agent), lambda lock: [printable(f"Released {lock.name}.")])
    else:
        call.show(call.memory.locks.all(), _lock_lines)


@app.command(cls=AfterDashes)
def run(
    call: Call,
    name: Annotated[str, typer.Argument(help="The task.")],
    command: Command,
    jobs: Annotated[int, typer.Option(min=1, max=64, help="How many at once.")] = 1,
    timeout: Annotated[float, typer.Option(min=0.01, max=10**6, metavar="SECONDS", help="For each try.")] = 3600,
    retries: Annotated[int, typer.Option(min=0, max=100, help="Further tries after a failure.")] = 0,
    reduce: Annotated[str, typer.Option(metavar="COMMAND", help="Gets all findings on stdin at the end.")] = "",
    agent: Agent = None,
) -> None:
    """Run a command for each pending step, and keep its output as the finding.

    The step's text comes on stdin and in MEMSVC_STEP, or in place of an argument that is {}.
    """
    from memsvc.core.memory import Memory
    from memsvc.core.running import FanOut, Job

    try:
        job = Job(name, command, shlex.split(reduce), jobs, timeout, retries, agent)
    except ValueError as error:
        raise InputError("reduce", f"cannot be split into arguments: {error}") from None
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the commands are stopped too
    # In this process, so that a server which stops meanwhile loses no output.
    with Memory(call.workspace) as memory:
        outcome = FanOut(memory, job, lambda line: typer.echo(printable(line), err=True)).run()
    call.show(outcome, _outcome_lines, failed=outcome.failed)
    raise typer.Exit(_TRY_LATER if outcome.left else 0)


def _is_cut(lock: Lock) -> bool:
    return lock.state == "interrupted"


def _lock_lines(listed: LockList) -> Iterator[str]:
    for lock in listed.locks:
        facts = (lock.owner, lock.started, lock.result)
        yield f"{strong(lock.name)}  {lock.state}  {dim(' · '.join(filter(None, facts)))}"
    if not listed.locks:
        yield "No locks."


def _outcome_lines(outcome: "Outcome") -> Iterator[str]:
    yield f"Done: {len(outcome.done)}. Failed: {len(outcome.failed)}. Left: {len(outcome.left)}."
    yield from (printable(f"  {step}: {problem}") for step, problem in outcome.failed.items())
    if outcome.reduced:
        yield printable(outcome.reduced)
