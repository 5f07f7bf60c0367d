"""Commands that run another command."""

from typing import Any

from typer.core import TyperCommand

from memsvc.errors import InputError


class AfterDashes(TyperCommand):
    """Without `--`, the other command's options would be taken for ours."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if args and "--" not in args and args[0] not in ctx.help_option_names:
            raise InputError("command", f"must come after --, as in `{ctx.command_path} NAME -- ./job --its-option`")
        return super().parse_args(ctx, args)
