"""The forget command."""

import sys
from collections.abc import Iterator
from functools import partial
from typing import Annotated

import typer

from memsvc.api.results import Forgotten, Reference
from memsvc.cli.options import Agent, Call, DryRun
from memsvc.cli.output import place_of, printable, show


def forget(
    call: Call,
    entry_id: Annotated[str | None, typer.Option("--id", help="An entry, with its copies and origins.")] = None,
    text: Annotated[str | None, typer.Option(help="Every clause with these words, in any case.")] = None,
    session: Annotated[str | None, typer.Option(metavar="NAME", help="A conversation, with its notes.")] = None,
    project: Annotated[str | None, typer.Option(metavar="NAME", help="A project's turns and notes.")] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Everything of this day or later.")] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="Everything of this day or earlier.")] = None,
    dry_run: DryRun = False,
    force: Annotated[bool, typer.Option("--force", help="Needed above 20 entries.")] = False,
    only: Annotated[
        list[str] | None, typer.Option(metavar="PLACE", help="Only this id, path or PATH:LINE. May be repeated.")
    ] = None,
    preview: Annotated[
        str | None, typer.Option(metavar="CODE", help="From a dry run. Refused if the places have changed since.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask, even on a terminal.")] = False,
    agent: Agent = None,
) -> None:
    """Remove a fact for good, and say where it remains."""
    run = partial(call.memory.forget, id=entry_id, text=text, since=since, until=until, agent=agent)
    run = partial(run, session=session, project=project and call.project(project))
    if not (yes or dry_run or preview or call.as_json) and sys.stdin.isatty() and sys.stdout.isatty():
        planned = run(dry_run=True, only=only or None)
        if planned.removed or planned.similar:
            show(planned, False, partial(_forget_lines, numbered=True))
            only, preview, force = _ask(planned) or only, planned.preview, True
    call.show(run(dry_run=dry_run, force=force, preview=preview, only=only or None), _forget_lines)


def _ask(planned: Forgotten) -> list[str] | None:
    """The places that were picked, or None for those that would be removed."""
    listed = enumerate([*planned.removed, *planned.similar], start=1)
    places = {str(number): f"{place.path}:{place.line}" for number, place in listed}
    question = "Remove for good? Type y for all, n for none, or numbers such as 1 3"
    question = question.replace("for all", "for all but the look-alikes") if planned.similar else question
    while True:
        answer = typer.prompt(question, default="n")
        words = answer.lower().replace(",", " ").split()
        if words in (["y"], ["yes"]):
            return None
        if words in ([], ["n"], ["no"]):
            typer.echo("Nothing was removed.")
            raise typer.Exit(1)
        if all(word in places for word in words):
            return [places[word] for word in words]
        typer.echo(f"The places are numbered from 1 to {len(places)}.")


def _forget_lines(result: Forgotten, numbered: bool = False) -> Iterator[str]:
    yield f"{'Would remove' if result.dry_run else 'Removed'}: {len(result.removed)}"
    yield from _place_lines(result.removed, 1 if numbered else None)
    if result.similar:
        yield f"Look-alikes, which stay unless you name them{'' if numbered else ' with --only'}: {len(result.similar)}"
        yield from _place_lines(result.similar, len(result.removed) + 1 if numbered else None)
    if result.remaining:
        yield f"{'Would remain' if result.dry_run else 'Still there'}: {len(result.remaining)}"
        yield from (f"  {place_of(place.path, place.line)} {printable(place.reason)}" for place in result.remaining)
    if result.dry_run and result.removed and not numbered:
        yield f"To remove exactly these, run it again with --preview {result.preview} in place of --dry-run."


def _place_lines(places: list[Reference], first: int | None) -> Iterator[str]:
    for number, place in enumerate(places, start=first or 0):
        words = printable(" ".join(place.text.split())[:160])
        yield f"  {f'{number}. ' if first else ''}{place_of(place.path, place.line)} {words}"
