"""The list of commands."""

from collections.abc import Callable
from typing import Annotated

import typer

from memsvc import __version__
from memsvc.cli import (
    context,
    curating,
    evaluating,
    hosts,
    installing,
    reading,
    running,
    service,
    tasks,
    tokens,
    writing,
)
from memsvc.cli.dashes import AfterDashes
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


_PANELS: dict[str, tuple[Callable[..., None], ...]] = {
    "Set up and run": (service.init, service.serve, service.reindex, service.status),
    "Connect an agent": (installing.install, installing.uninstall, hosts.mcp, hosts.hook),
    "Read": (reading.search, reading.get, curating.why),
    "Write": (writing.remember, writing.flush, writing.review),
    "Go on with work": (context.bootstrap, context.compact, context.snapshot, running.locks),
    "Look after": (curating.forget, curating.dream, curating.archive, curating.check),
}
for _panel, _commands in _PANELS.items():
    for _command in _commands:
        app.command(rich_help_panel=_panel)(_command)
app.command(cls=AfterDashes, rich_help_panel="Go on with work")(running.once)
app.command("context", rich_help_panel="Go on with work")(context.turn_context)
app.add_typer(tasks.app, name="task", rich_help_panel="Go on with work")
app.add_typer(tokens.app, name="token", rich_help_panel="Set up and run")
app.command("eval", rich_help_panel="Look after")(evaluating.evaluate)
