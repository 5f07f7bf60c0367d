"""Printing for a person or for a program."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import typer

_T = TypeVar("_T")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def show(result: _T, as_json: bool, lines: Callable[[_T], Iterable[str]]) -> None:
    if as_json:
        typer.echo(json.dumps(result, default=vars, ensure_ascii=False, indent=2))
        return
    for line in lines(result):
        typer.echo(line)
    for reason in getattr(result, "degraded", ()):
        warn(f"degraded: {reason}")


def warn(text: str) -> None:
    typer.secho(printable(text), fg="yellow", err=True)


def printable(text: str) -> str:
    """A note must not be able to move the cursor or retitle the terminal."""
    return _CONTROL.sub("\ufffd", text)


def dim(text: str) -> str:
    return typer.style(printable(text), dim=True)


def strong(text: str) -> str:
    return typer.style(printable(text), fg="cyan", bold=True)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """A bar on a terminal, and a line for each tenth of the way in a log."""
    if not sys.stderr.isatty():
        reported: set[tuple[str, int]] = set()

        def report(stage: str, done: int, total: int) -> None:
            if (step := (stage, 10 * done // max(total, 1))) not in reported:
                reported.add(step)
                typer.echo(f"{stage}: {done:,} of {total:,}", err=True)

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
