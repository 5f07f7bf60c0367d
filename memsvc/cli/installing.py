"""The commands that plug memsvc into an agent host, and check it there."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from memsvc.cli.options import Call, DryRun, Json
from memsvc.cli.output import printable, show, strong
from memsvc.hosts.known import HOSTS

if TYPE_CHECKING:
    from memsvc.hosts.doctor import Diagnosis
    from memsvc.hosts.install.installer import Report

_COLOURS = {"ok": "green", "skipped": None, "warning": "yellow", "fault": "red"}
Host = Annotated[str, typer.Argument(metavar="HOST", help=f"One of {', '.join(HOSTS)}.")]


def install(
    call: Call,
    host: Host,
    undo: Annotated[bool, typer.Option("--uninstall", help="The same as `memsvc uninstall HOST`.")] = False,
    dry_run: DryRun = False,
    no_model: Annotated[
        bool, typer.Option("--no-model", help="Do not spend the host's quota on having its model write the notes.")
    ] = False,
) -> None:
    """Plug memsvc into an agent host. Exits with 1 if the connection check fails."""
    from memsvc.hosts.install import installer

    if undo:
        uninstall(host, dry_run, call.as_json)
        return
    report = installer.install(host, call.workspace, dry_run=dry_run, use_model=not no_model)
    call.show(report, _report_lines, failed=not all(check.ok for check in report.checks))


def uninstall(host: Host, dry_run: DryRun = False, as_json: Json = False) -> None:
    """Take memsvc out of a host's settings. The workspace stays."""
    from memsvc.hosts.install import installer

    show(installer.uninstall(host, dry_run=dry_run), as_json, _report_lines)


def _report_lines(report: "Report") -> Iterator[str]:
    if report.workspace:
        yield printable(f"Workspace: {report.workspace}")
    for change in report.changes:
        yield printable(f"{'Would change' if report.dry_run else 'Changed'} {change.path}")
        if report.dry_run:
            yield from (printable(f"  {line}") for line in change.diff)
    if not report.changes:
        yield f"Nothing to change: memsvc is {'already' if report.workspace else 'not'} installed in {report.host}."
    for check in report.checks:
        yield printable(f"Check {check.name}: {'ok' if check.ok else 'FAILED'}, {check.detail}.")
    yield from map(printable, report.notes)


def doctor(
    call: Call,
    no_model: Annotated[bool, typer.Option("--no-model", help="Spend no quota: do not ask the model.")] = False,
) -> None:
    """Check each installed host and its workspace, and print the fixes. Exits with 1 on a fault.

    It changes nothing. It sends one short prompt to the model that writes the notes, which spends a little quota.
    """
    from memsvc.hosts.doctor import diagnose

    diagnosis = diagnose(call.workspace, ask_model=not no_model)
    call.show(diagnosis, _diagnosis_lines, failed=not diagnosis.ok)


def _diagnosis_lines(diagnosis: "Diagnosis") -> Iterator[str]:
    for subject, findings in diagnosis.findings.items():
        yield strong(subject)
        for one in findings:
            yield typer.style(f"  {one.state:<9}", fg=_COLOURS[one.state]) + printable(f"{one.check:<13}{one.detail}")
            if one.fix:
                yield printable(f"{'':<11}{'fix':<13}{one.fix}")
    yield "No fault was found." if diagnosis.ok else "Apply the fix under each fault, and run `memsvc doctor` again."
