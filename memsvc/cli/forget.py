"""The forget command."""

from collections.abc import Iterator
from typing import Annotated

import typer

from memsvc.api.results import Forgotten
from memsvc.cli.options import Agent, DryRun, Json, Workspace, opened
from memsvc.cli.output import place_of, printable, show


def forget(
    context: typer.Context,
    entry_id: Annotated[str | None, typer.Option("--id", help="An entry, with its copies and origins.")] = None,
    text: Annotated[str | None, typer.Option(help="Every entry with these words, in any case.")] = None,
    dry_run: DryRun = False,
    force: Annotated[bool, typer.Option("--force", help="Needed above 20 entries.")] = False,
    agent: Agent = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Remove a fact for good, and say where it remains."""
    with opened(context, workspace) as memory:
        show(memory.forget(id=entry_id, text=text, dry_run=dry_run, force=force, agent=agent), as_json, _forget_lines)


def _forget_lines(result: Forgotten) -> Iterator[str]:
    yield f"{'Would remove' if result.dry_run else 'Removed'}: {len(result.removed)}"
    yield from (
        f"  {place_of(place.path, place.line)} {printable(' '.join(place.text.split())[:160])}"
        for place in result.removed
    )
    if result.remaining:
        yield f"{'Would remain' if result.dry_run else 'Still there'}: {len(result.remaining)}"
        yield from (f"  {place_of(place.path, place.line)} {printable(place.reason)}" for place in result.remaining)
