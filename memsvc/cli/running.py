"""The commands that run other commands, and their locks."""

import shlex
import signal
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from memsvc.api.results import Lock, LockList
from memsvc.cli.options import Agent, Json, Workspace, chosen_workspace, opened
from memsvc.cli.output import dim, printable, show, strong, warn
from memsvc.config import find_workspace, load_settings
from memsvc.errors import InputError

if TYPE_CHECKING:
    from memsvc.cli.subprocesses import Outcome

Command = Annotated[list[str], typer.Argument(metavar="-- COMMAND…", help="It is run without a shell.")]
_TRY_LATER = 75  # EX_TEMPFAIL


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
    from memsvc.cli.subprocesses import run_once
    from memsvc.store.workspace.files import open_files

    files = open_files(load_settings(find_workspace(chosen_workspace(context, workspace))))
    lock, code = run_once(files, name, command, retry, expires_in, agent)
    if code is None:
        advice = " It may be half done: check, then use --retry or `memsvc locks release`."
        warn(f"Not run: {name} is {lock.state}, begun {lock.started} by {lock.owner}." + advice * _is_cut(lock))
        code = 0 if lock.state == "done" else _TRY_LATER
    elif lock.result and not lock.result.startswith("exit code"):
        warn(lock.result)
    raise typer.Exit(code)


def locks(
    context: typer.Context,
    action: Annotated[list[str] | None, typer.Argument(metavar="[release NAME]", help="Default: list them.")] = None,
    agent: Agent = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """List the locks, or release one so that its work may run again."""
    if action and (len(action) != 2 or action[0] != "release"):
        raise InputError("locks", "takes no arguments, or `release NAME`")
    with opened(context, workspace) as memory:
        if action:
            show(
                memory.locks.release(action[1], agent=agent),
                as_json,
                lambda lock: [printable(f"Released {lock.name}.")],
            )
        else:
            show(memory.locks.all(), as_json, _lock_lines)


def run(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="The task.")],
    command: Command,
    jobs: Annotated[int, typer.Option(min=1, max=64, help="How many at once.")] = 1,
    timeout: Annotated[float, typer.Option(min=0.01, max=10**6, metavar="SECONDS", help="For each try.")] = 3600,
    retries: Annotated[int, typer.Option(min=0, max=100, help="Further tries after a failure.")] = 0,
    reduce: Annotated[str, typer.Option(metavar="COMMAND", help="Gets all findings on stdin at the end.")] = "",
    agent: Agent = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Run a command for each pending step, and keep its output as the finding.

    The step's text comes on stdin and in MEMSVC_STEP, or in place of an argument that is {}.
    """
    from memsvc.cli.subprocesses import FanOut, Job
    from memsvc.core.memory import Memory

    try:
        job = Job(name, command, shlex.split(reduce), jobs, timeout, retries, agent)
    except ValueError as error:
        raise InputError("reduce", f"cannot be split into arguments: {error}") from None
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the commands are stopped too
    # In this process, so that a server which stops meanwhile loses no output.
    with Memory(chosen_workspace(context, workspace)) as memory:
        outcome = FanOut(memory, job, lambda line: typer.echo(printable(line), err=True)).run()
    show(outcome, as_json, _outcome_lines)
    raise typer.Exit(1 if outcome.failed else _TRY_LATER if outcome.left else 0)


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
