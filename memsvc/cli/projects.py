"""`memsvc projects`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from memsvc.api.results import Projects
from memsvc.cli.options import Json, Workspace, named_project, opened
from memsvc.cli.output import dim, printable, show

app = typer.Typer()


@app.callback(invoke_without_command=True)
def projects(context: typer.Context, workspace: Workspace = None, as_json: Json = False) -> None:
    """List the projects that have notes or turns, or merge two."""
    if not context.invoked_subcommand:
        with opened(context, workspace) as memory:
            show(memory.projects(), as_json, _lines)


@app.command()
def merge(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="A project, the end of its name, or its folder.")],
    into: Annotated[str, typer.Argument(help="The project whose name stays; . is this folder's.")],
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Make two projects one. No note is changed."""
    context.params["workspace"] = workspace = workspace or (context.parent or context).params.get("workspace")
    with opened(context, workspace) as memory:
        show(memory.merge_projects(*(named_project(context, one) or one for one in (name, into))), as_json, _lines)


def _lines(found: Projects) -> Iterator[str]:
    yield from (f"{printable(name)}  {dim(f'entries: {count:,}')}" for name, count in found.entries.items())
    if not found.entries:
        yield "Nothing belongs to a project yet."
