"""The `memsvc` command."""

import atexit
import gc
import io
import os
import sys
from contextlib import suppress
from itertools import pairwise

from memsvc.errors import InputError, MemsvcError


def main() -> None:
    # Looking for garbage among the imported modules, as they load and at the exit, is a fifth of a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        _run()
    except KeyboardInterrupt:  # While the command was still loading.
        _leave_threads_behind(130)
        sys.exit(130)
    except SystemExit as ending:
        if isinstance(ending.code, int | None):
            _leave_threads_behind(ending.code or 0)
        raise
    _leave_threads_behind(0)


def _leave_threads_behind(status: int) -> None:
    """Python's own exit aborts if a thread is in a native library, and waits for one that waits for a lock.

    The command has closed its workspace by now, and what such a thread does is safe to cut short.
    """
    if (threading := sys.modules.get("threading")) and threading.active_count() > 1:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(status)


def _run() -> None:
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
            case _ if command == "search" and _is_searched_plainly():
                pass
            case _:
                from memsvc.cli.app import build_app

                build_app(command)(prog_name="memsvc")
    except BrokenPipeError:  # As after `| head`. Python would try to flush once more.
        os._exit(1)
    except MemsvcError as error:
        print(f"memsvc: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)


def _is_searched_plainly() -> bool:
    from memsvc.cli.hits import search_plainly

    return search_plainly(sys.argv[1:])


def _command(arguments: list[str]) -> str | None:
    words = (word for before, word in pairwise(["", *arguments]) if before not in ("-w", "--workspace"))
    return next((word for word in words if not word.startswith("-")), None)
