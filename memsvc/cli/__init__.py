"""The `memsvc` command."""

import io
import sys
from itertools import pairwise

from memsvc.errors import InputError, MemsvcError


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # Notes are Unicode whatever the console's code page.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    # Before the parser, which is slow to load and exits with 2 on a usage error. That code would erase the prompt.
    command = None if {"-h", "--help"} & set(sys.argv) else _command(sys.argv[1:])
    if command == "hook":
        from memsvc.hosts.hook import run_hook

        run_hook(sys.argv[1:])
    try:
        match sys.argv[1:]:
            case ["mcp", "--workspace", workspace, "--agent", agent] if command:  # As `memsvc install` writes it.
                from memsvc.cli.mcp import serve

                serve(workspace, agent)
            case _:
                from memsvc.cli.app import build_app

                build_app(command)(prog_name="memsvc")
    except MemsvcError as error:
        print(f"memsvc: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)


def _command(arguments: list[str]) -> str | None:
    words = (word for before, word in pairwise(["", *arguments]) if before not in ("-w", "--workspace"))
    return next((word for word in words if not word.startswith("-")), None)
