"""Printing for a person or for a program."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TextIO, TypeVar

_T = TypeVar("_T")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_STYLE = re.compile(r"\x1b\[[;?0-9]*[a-zA-Z]")


def show(result: _T, as_json: bool, lines: Callable[[_T], Iterable[str]]) -> None:
    if as_json:
        print(json.dumps(result, default=vars, ensure_ascii=False, indent=2), flush=True)
        return
    for line in lines(result):
        _echo(line, sys.stdout)
    for reason in getattr(result, "degraded", ()):
        warn(f"degraded: {reason}")


def warn(text: str) -> None:
    _echo(f"\x1b[33m{printable(text)}\x1b[0m", sys.stderr)


def _echo(line: str, stream: TextIO) -> None:
    """Without Typer, which a plain search does not load. Of the consoles of Windows, only its Terminal has colours."""
    has_colours = stream.isatty() and (os.name != "nt" or "WT_SESSION" in os.environ)
    print(line if has_colours else _STYLE.sub("", line), file=stream, flush=True)


def printable(text: str) -> str:
    """A note must not be able to move the cursor or retitle the terminal."""
    return _CONTROL.sub("\ufffd", text)


def dim(text: str) -> str:
    return f"\x1b[2m{printable(text)}\x1b[0m"


def strong(text: str) -> str:
    return f"\x1b[36m\x1b[1m{printable(text)}\x1b[0m"


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """A bar on a terminal, and a line for each tenth of the way in a log."""
    if not sys.stderr.isatty():
        reported: set[tuple[str, int]] = set()

        def report(stage: str, done: int, total: int) -> None:
            if (step := (stage, 10 * done // max(total, 1))) not in reported:
                reported.add(step)
                _echo(f"{stage}: {done:,} of {total:,}", sys.stderr)

        yield report
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Looking for changes", total=None)
        yield lambda stage, done, total: bar.update(task, description=stage, completed=done, total=total)


def place_of(path: str, line: int | None) -> str:
    return strong(f"{path}:{line}" if line else path)
