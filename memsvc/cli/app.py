"""The list of commands."""

from typing import Annotated

import typer

from memsvc import __version__
from memsvc.cli import evaluating, reading, service
from memsvc.cli.options import Workspace

app = typer.Typer(
    help="Memory for AI agents, kept as Markdown that you can edit.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"memsvc {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    workspace: Workspace = None,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


for _command in (service.init, service.serve, reading.search, reading.get, service.reindex, service.status):
    app.command()(_command)
app.command("eval")(evaluating.evaluate)
