"""`memsvc conversations`."""

from typing import Annotated

import typer

from memsvc.cli.options import Json, Workspace, named_project, opened
from memsvc.cli.output import printable, show
from memsvc.core.context.display import conversation_lines


def conversations(
    context: typer.Context,
    project: Annotated[
        str | None,
        typer.Option(callback=named_project, metavar="NAME", help="Only this project's; . is this folder's."),
    ] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Only those of this day or later.")] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="Only those of this day or earlier.")] = None,
    file: Annotated[str | None, typer.Option(metavar="PATH", help="Only the exchanges that changed this file.")] = None,
    limit: Annotated[int, typer.Option("--limit", "-n", help="The most to list.")] = 10,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """List past conversations, the newest first. `memsvc get conversation/ID` prints one."""
    with opened(context, workspace) as memory:
        found = memory.conversations(project=project, since=since, until=until, file=file, limit=limit)
    show(found, as_json, lambda listed: map(printable, conversation_lines(listed)))
