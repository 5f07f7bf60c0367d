"""What commands share: options, and the workspace that they open."""

import inspect
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from typer.core import TyperCommand

from memsvc.cli.output import show
from memsvc.config import Settings, find_workspace, load_settings
from memsvc.core.connection import connect
from memsvc.errors import ConfigError, InputError
from memsvc.store.workspace.projects import is_folder, project_of

if TYPE_CHECKING:
    from memsvc.api.client import Client
    from memsvc.core.memory import Memory

_T = TypeVar("_T")


def local_settings(context: typer.Context) -> Settings | None:
    """A client of another machine's server has no workspace."""
    try:
        return load_settings(find_workspace(chosen_workspace(context)))
    except ConfigError:
        return None


def named_project(context: typer.Context, name: str | None) -> str | None:
    """As a person gives it: `.` or a path stands for that folder's project."""
    if not (name and is_folder(name)):
        return name
    return project_of(name, local_settings(context), keeps=not context.params.get("dry_run"))


Workspace = Annotated[
    str | None,
    typer.Option(
        "--workspace", "-w", metavar="DIR", is_eager=True, help="Default: MEMSVC_WORKSPACE, the nearest, or your own."
    ),
]
Agent = Annotated[str | None, typer.Option(envvar="MEMSVC_AGENT", metavar="NAME", help="Who makes the change.")]
Project = Annotated[
    str | None,
    typer.Option(callback=named_project, metavar="NAME", help="The project that you work in; . is this folder's."),
]
Since = Annotated[str | None, typer.Option(metavar="DATE", help="Only this day or later.")]
Until = Annotated[str | None, typer.Option(metavar="DATE", help="Only this day or earlier.")]
EntryId = Annotated[str, typer.Argument(metavar="ID", help="As a search shows it.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would happen, and change nothing.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, in the shape of the HTTP reply if there is one.")]


def chosen_workspace(context: Any) -> str | None:
    """--workspace may stand before or after the command's name."""
    return context.params.get("workspace") or (chosen_workspace(context.parent) if context.parent else None)


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


class Call(ExitStack):
    """One run of a command, with what --workspace and --json say."""

    def __init__(self, context: typer.Context, as_json: bool) -> None:
        super().__init__()
        self.context, self.as_json, self.workspace = context, as_json, chosen_workspace(context)

    @cached_property
    def memory(self) -> "Memory | Client":
        """Open until the command ends."""
        self.callback((memory := connect(self.workspace)).close)
        return memory

    def settings(self) -> Settings:
        return load_settings(find_workspace(self.workspace))

    def project(self, name: str) -> str:
        return named_project(self.context, name) or name

    def show(self, result: _T, lines: Callable[[_T], Iterable[str]], *, failed: object = False) -> None:
        show(result, self.as_json, lines)
        if failed:
            raise typer.Exit(1)


def with_call(function: Callable[..., None]) -> Callable[..., None]:
    """Gives --workspace and --json to a command whose first parameter is a Call. Any other stays as it is."""
    first, *own = inspect.signature(function).parameters.values()
    if first.annotation is not Call:
        return function

    def command(context: typer.Context, workspace: Workspace = None, as_json: Json = False, **given: Any) -> None:
        with Call(context, as_json) as call:
            function(call, **given)

    context, *shared, _ = inspect.signature(command).parameters.values()
    parameters = [context, *own, *shared]
    declared: Any = wraps(function)(command)
    declared.__signature__ = inspect.Signature(parameters)
    declared.__annotations__ = {one.name: one.annotation for one in parameters}
    return command


class Commands(typer.Typer):
    def command(self, *arguments: Any, **options: Any) -> Callable[[Any], Any]:
        register = super().command(*arguments, **options)
        return lambda function: register(with_call(function))


class AfterDashes(TyperCommand):
    """Without `--`, the other command's options would be taken for ours."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if args and "--" not in args and args[0] not in ctx.help_option_names:
            raise InputError("command", f"must come after --, as in `{ctx.command_path} NAME -- ./job --its-option`")
        return super().parse_args(ctx, args)
