"""The command that checks an installation."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from memsvc.cli.options import Workspace, chosen_workspace
from memsvc.cli.output import printable, show, strong

if TYPE_CHECKING:
    from memsvc.hosts.doctor import Diagnosis

_COLOURS = {"ok": "green", "skipped": None, "warning": "yellow", "fault": "red"}


def doctor(
    context: typer.Context,
    no_model: Annotated[bool, typer.Option("--no-model", help="Spend no quota: do not ask the model.")] = False,
    workspace: Workspace = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Check each installed host and its workspace, and print the fixes. Exits with 1 on a fault.

    It changes nothing. It sends one short prompt to the model that writes the notes, which spends a little quota.
    """
    from memsvc.hosts.doctor import diagnose

    diagnosis = diagnose(chosen_workspace(context, workspace), ask_model=not no_model)
    show(diagnosis, as_json, _lines)
    raise typer.Exit(0 if diagnosis.ok else 1)


def _lines(diagnosis: "Diagnosis") -> Iterator[str]:
    for subject, findings in diagnosis.findings.items():
        yield strong(subject)
        for one in findings:
            yield typer.style(f"  {one.state:<9}", fg=_COLOURS[one.state]) + printable(f"{one.check:<13}{one.detail}")
            if one.fix:
                yield printable(f"{'':<11}{'fix':<13}{one.fix}")
    yield "No fault was found." if diagnosis.ok else "Apply the fix under each fault, and run `memsvc doctor` again."
