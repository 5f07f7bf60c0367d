"""`memsvc projects`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from memsvc.api.results import Projects
from memsvc.cli.options import Call, Commands, Json, Workspace
from memsvc.cli.output import dim, printable

app = Commands()


@app.callback(invoke_without_command=True)
def projects(context: typer.Context, workspace: Workspace = None, as_json: Json = False) -> None:
    """List the projects that have notes or turns, or merge two."""
    if not context.invoked_subcommand:
        with Call(context, as_json) as call:
            call.show(call.memory.projects(), _lines)


@app.command()
def merge(
    call: Call,
    name: Annotated[str, typer.Argument(help="A project, the end of its name, or its folder.")],
    into: Annotated[str, typer.Argument(help="The project whose name stays; . is this folder's.")],
) -> None:
    """Make two projects one. No note is changed."""
    call.show(call.memory.merge_projects(call.project(name), call.project(into)), _lines)


def _lines(found: Projects) -> Iterator[str]:
    yield from (f"{printable(name)}  {dim(f'entries: {count:,}')}" for name, count in found.entries.items())
    if not found.entries:
        yield "Nothing belongs to a project yet."
