"""The command that takes a new user from nothing to a memory of their past work."""

import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from memsvc.cli.options import DryRun, chosen_workspace, has_terminal
from memsvc.cli.output import dim, place_of, printable, progress_bar, show, strong, warn
from memsvc.errors import InputError
from memsvc.hosts.known import HOSTS

if TYPE_CHECKING:
    from memsvc.hosts.setup import HostPlan, Outcome, Plan


def setup(
    context: typer.Context,
    yes: Annotated[bool, typer.Option("--yes", help="Go ahead without asking.")] = False,
    no_model: Annotated[bool, typer.Option("--no-model", help="Do not spend the hosts' quota on notes.")] = False,
    dry_run: DryRun = False,
    workspace: Annotated[
        str | None,
        typer.Option("--workspace", "-w", metavar="DIR", help="Default: the one in use, OpenClaw's own, or ~/memory."),
    ] = None,
) -> None:
    """Connect every host on this machine to one workspace, and import their history. Exits with 1 if a part fails."""
    from memsvc.hosts.setup import connect_and_import, fill_in, make_plan

    with progress_bar() as progress:
        plan = make_plan(chosen_workspace(context), not no_model, progress)
    show(plan, False, _plan_lines)
    if dry_run:
        typer.echo("Nothing has changed.")
        return
    if plan.changes_anything and not yes:
        if not has_terminal():
            raise InputError("terminal", "there is none to ask in; run again with --yes to go ahead")
        if not typer.confirm("Go ahead?", err=True):
            raise typer.Exit(1)
    try:
        with progress_bar() as progress:
            connect_and_import(plan, progress)
        show(plan, False, _imported_lines)
        with progress_bar() as progress:
            outcome = fill_in(plan, progress)
    except KeyboardInterrupt:
        warn("Stopped. What is done is kept, and `memsvc setup` goes on from there.")
        raise typer.Exit(130) from None
    show(outcome, False, _outcome_lines)
    raise typer.Exit(0 if outcome.ok else 1)


def _plan_lines(plan: "Plan") -> Iterator[str]:
    default = "" if plan.is_default else ", as your default from any folder"
    yield f"{'Make' if plan.is_new else 'Use'} the workspace {strong(str(plan.root))}{default}."
    if not plan.hosts:
        yield f"No host was found. Put one of {', '.join(HOSTS)} on PATH, and run `memsvc setup` again."
    for one in plan.hosts:
        yield strong(one.host.name)
        yield from (printable(f"  {line}") for line in _host_lines(one))
    if plan.calls:
        cap = f", at most {plan.daily_calls:,} calls a day" * (plan.calls > (plan.daily_calls or plan.calls))
        yield f"Quota: about {plan.calls:,} calls and {plan.tokens:,} tokens for notes and search keys{cap}."
        yield "The new notes' own keys add a little. With --no-model nothing is spent, and far fewer notes are taken."
    elif plan.changes_anything:
        yield f"Quota: {'at most one short call for each model, to check it' if plan.use_model else 'none'}."
    else:
        yield "There is nothing to change."


def _host_lines(one: "HostPlan") -> Iterator[str]:
    if one.problem:
        yield f"It cannot be connected: {one.problem}"
    elif one.stays:
        yield f"It stays with {one.connected_to}, and so does its history. Give --workspace to move it."
    elif not one.install:
        yield "Its program is not on PATH, so it is not connected."
    elif one.install.changes:
        yield f"Connect it{f', now with {one.connected_to},' * bool(one.connected_to)} by editing:"
        yield from (f"  {change.path}" for change in one.install.changes)
        yield from one.install.notes
    else:
        yield "It is connected."
    if (found := one.history) and found.turns:
        yield f"Conversations to import: {found.conversations:,}, from {found.first_day} to {found.last_day}."


def _imported_lines(plan: "Plan") -> Iterator[str]:
    for one in plan.hosts:
        if one.problem:
            yield printable(f"FAILED for {one.host.name}: {one.problem}")
        elif one.install and one.install.changes:
            yield f"Connected {one.host.name}."
        yield from (dim(f"{file.path}: {file.reason}") for file in (one.history.problems if one.history else ()))
    if count := sum(one.history.conversations for one in plan.hosts if one.history):
        yield f"Conversations imported: {count:,}. Search finds them by keyword now. You may stop the rest with Ctrl-C."


def _outcome_lines(outcome: "Outcome") -> Iterator[str]:
    from memsvc.hosts.install.installed import shell_line

    if outcome.notes.notes_by:
        yield f"Notes taken by the {outcome.notes.notes_by}: {len(outcome.notes.saved):,}."
    yield from (printable(f"Not finished: {reason}") for reason in outcome.notes.degraded)
    yield "The doctor leaves this to you:" if outcome.findings else "The doctor found no fault."
    yield from (printable(f"  {subject}: {one.detail}. {one.fix}") for subject, one in outcome.findings)
    if outcome.question and outcome.answer:
        yield f"\nAsk your own history, from any folder:\n{strong(shell_line(['memsvc', 'search', outcome.question]))}"
        yield place_of(outcome.answer.path, outcome.answer.start_line)
        yield textwrap.indent(printable(outcome.answer.snippet), "  ")
    else:
        yield '\nFrom any folder, try: memsvc remember "a fact", and then: memsvc search "a question"'
