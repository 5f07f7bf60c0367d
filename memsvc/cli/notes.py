"""The commands that take notes from the journal."""

import sys
from collections.abc import Iterator
from typing import Annotated

import typer

from memsvc.api.results import NotePrompt, Redone
from memsvc.cli.options import Json, Workspace, opened
from memsvc.cli.output import dim, printable, show, strong
from memsvc.cli.writing import flush_lines

app = typer.Typer(help="Take notes from the journal's turns.", no_args_is_help=True)


@app.command()
def take(context: typer.Context, workspace: Workspace = None, as_json: Json = False) -> None:
    """Take the notes of every turn that waits. Exits with 1 if the language model fails."""
    with opened(context, workspace) as memory:
        flushed = memory.take_notes()
    show(flushed, as_json, flush_lines)
    raise typer.Exit(bool(flushed.degraded))


@app.command()
def prompt(context: typer.Context, workspace: Workspace = None, as_json: Json = False) -> None:
    """Print the prompt for the next turns that wait, to ask a language model yourself."""
    with opened(context, workspace) as memory:
        show(memory.note_prompt(), as_json, _prompt_lines)


@app.command()
def save(
    context: typer.Context,
    id: Annotated[str, typer.Argument(help="The prompt's id.")],
    failed: Annotated[bool, typer.Option("--failed", help="The input says why no model could be asked.")] = False,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Save the notes in a model's reply, which is read from standard input."""
    reply = sys.stdin.buffer.read().decode("utf-8", "replace")
    with opened(context, workspace) as memory:
        show(memory.save_notes(id, reply, failed=failed), as_json, flush_lines)


@app.command()
def redo(
    context: typer.Context,
    apply: Annotated[bool, typer.Option("--apply", help="Do it, instead of showing what it would do.")] = False,
    defer: Annotated[bool, typer.Option("--defer", help="Leave the reading to the server or to OpenClaw.")] = False,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Read the journal again, and retire the notes that rules wrote and nobody has edited or promoted."""
    with opened(context, workspace) as memory:
        show(memory.redo_notes(apply=apply, defer=defer), as_json, _redo_lines)


def _prompt_lines(asked: NotePrompt) -> Iterator[str]:
    if asked.id:
        typer.echo(f"Send the reply to `memsvc notes save {asked.id}`.", err=True)
    yield printable(asked.prompt) if asked.id else "No turn waits for its notes."


def _redo_lines(result: Redone) -> Iterator[str]:
    if not result.turns:
        yield "No turn needs to be read again."
        return
    yield f"Turns to read again: {result.turns:,}. Notes to retire: {len(result.retired):,}."
    yield from (f"  {strong(f'{note.path}:{note.line}')} {printable(note.text)}" for note in result.retired)
    if result.applied:
        yield f"New notes: {len(result.saved):,}."
        yield from (f"  {dim(f'{note.id} {note.type}')} {printable(note.text)}" for note in result.saved)
    else:
        cost = f" A language model will read about {result.tokens:,} tokens." if result.tokens else ""
        yield f"Nothing has changed. Add --apply to go ahead.{cost}"
