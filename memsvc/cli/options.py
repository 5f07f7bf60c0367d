"""The options that commands share."""

from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from memsvc.config import Settings, find_workspace, load_settings
from memsvc.core.connection import connect
from memsvc.errors import ConfigError, InputError
from memsvc.store.workspace.projects import is_folder, project_of

if TYPE_CHECKING:
    from memsvc.api.client import Client
    from memsvc.core.memory import Memory


def local_settings(context: typer.Context) -> Settings | None:
    """A client of another machine's server has no workspace."""
    try:
        return load_settings(find_workspace(chosen_workspace(context, context.params.get("workspace"))))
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
    typer.Option(
        callback=named_project,
        metavar="NAME",
        help="The project that you work in; . is this folder's.",
    ),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would happen, and change nothing.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, in the shape of the HTTP reply.")]


def chosen_workspace(context: typer.Context, workspace: str | None) -> str | None:
    """--workspace may stand before or after the command's name."""
    return workspace or context.find_root().params.get("workspace")


def opened(context: typer.Context, workspace: str | None) -> "Memory | Client":
    return connect(chosen_workspace(context, workspace))


class AfterDashes(TyperCommand):
    """Without `--`, the other command's options would be taken for ours."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if args and "--" not in args and args[0] not in ctx.help_option_names:
            raise InputError("command", f"must come after --, as in `{ctx.command_path} NAME -- ./job --its-option`")
        return super().parse_args(ctx, args)
