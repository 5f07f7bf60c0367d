"""The options that commands share."""

from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from memsvc.core.connection import connect
from memsvc.errors import InputError
from memsvc.store.workspace.projects import named_project

if TYPE_CHECKING:
    from memsvc.api.client import Client
    from memsvc.core.memory import Memory


Workspace = Annotated[
    str | None,
    typer.Option("--workspace", "-w", metavar="DIR", help="Default: MEMSVC_WORKSPACE, else the nearest workspace."),
]
Agent = Annotated[str | None, typer.Option(envvar="MEMSVC_AGENT", metavar="NAME", help="Who makes the change.")]
Project = Annotated[
    str | None,
    typer.Option(
        callback=lambda value: named_project(value),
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
