"""The commands that plug memsvc into an agent host."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from memsvc.cli.options import DryRun, Workspace, chosen_workspace
from memsvc.cli.output import printable, show
from memsvc.hosts.known import HOSTS

if TYPE_CHECKING:
    from memsvc.hosts.install.installer import Report

Host = Annotated[str, typer.Argument(metavar="HOST", help=f"One of {', '.join(HOSTS)}.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def install(
    context: typer.Context,
    host: Host,
    undo: Annotated[bool, typer.Option("--uninstall", help="The same as `memsvc uninstall HOST`.")] = False,
    dry_run: DryRun = False,
    workspace: Workspace = None,
    as_json: Json = False,
    no_model: Annotated[
        bool, typer.Option("--no-model", help="Do not spend the host's quota on having its model write the notes.")
    ] = False,
) -> None:
    """Plug memsvc into an agent host. Exits with 1 if the connection check fails."""
    from memsvc.hosts.install import installer

    if undo:
        uninstall(host, dry_run, as_json)
        return
    report = installer.install(host, chosen_workspace(context, workspace), dry_run=dry_run, use_model=not no_model)
    show(report, as_json, _lines)
    raise typer.Exit(0 if all(check.ok for check in report.checks) else 1)


def uninstall(host: Host, dry_run: DryRun = False, as_json: Json = False) -> None:
    """Take memsvc out of a host's settings. The workspace stays."""
    from memsvc.hosts.install import installer

    show(installer.uninstall(host, dry_run=dry_run), as_json, _lines)


def _lines(report: "Report") -> Iterator[str]:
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
