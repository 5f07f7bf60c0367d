"""The `memsvc` command."""

import io
import sys

from memsvc.errors import InputError, MemsvcError


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # Notes are Unicode whatever the console's code page.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    from memsvc.cli.app import app

    try:
        app(prog_name="memsvc")
    except MemsvcError as error:
        print(f"memsvc: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
