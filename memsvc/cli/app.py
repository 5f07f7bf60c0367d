"""The list of commands."""

from importlib import import_module
from typing import Annotated

import typer

from memsvc import __version__
from memsvc.cli.options import AfterDashes, Commands, Workspace

# By panel of the help: each command's module.
_PANELS = {
    "Set up and run": {"setup": "setup"}
    | dict.fromkeys(("init", "serve", "reindex", "status"), "service")
    | {"doctor": "installing", "token": "tokens"},
    "Connect an agent": {"install": "installing", "uninstall": "installing", "mcp": "hosts", "hook": "hosts"},
    "Read": {"search": "search", "get": "search", "why": "upkeep", "todos": "context", "projects": "projects"}
    | {"conversations": "search"},
    "Write": dict.fromkeys(("remember", "flush", "review", "notes"), "notes") | {"import": "importing"},
    "Go on with work": dict.fromkeys(("bootstrap", "context", "compact", "snapshot"), "context")
    | {"once": "tasks", "locks": "tasks", "task": "tasks"},
    "Look after": dict.fromkeys(("dream", "archive", "check", "restore"), "upkeep")
    | {"forget": "forget", "pin": "context", "eval": "eval"},
}
_NAMED_OTHERWISE = {"context": "turn_context", "eval": "evaluate", "task": "app", "token": "app", "notes": "app"}
_NAMED_OTHERWISE |= {"import": "import_conversations", "projects": "app"}


def build_app(wanted: str | None = None) -> typer.Typer:
    """With only the wanted command, if there is one of that name: building them all would slow every start."""
    commands = [(panel, name, module) for panel, modules in _PANELS.items() for name, module in modules.items()]
    chosen = [row for row in commands if row[1] == wanted]
    app = Commands(
        help="Memory for AI agents, kept as Markdown that you can edit.",
        no_args_is_help=True,
        add_completion=not chosen,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for panel, name, module in chosen or commands:
        command = getattr(import_module(f"memsvc.cli.{module}"), _NAMED_OTHERWISE.get(name, name))
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=panel)
        else:
            app.command(name, cls=AfterDashes if name == "once" else None, rich_help_panel=panel)(command)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"memsvc {__version__}")
        raise typer.Exit


def _root(
    workspace: Workspace = None,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass
