"""The commands that add notes to memory."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memsvc.api.results import Flushed, KeysCost, NotePrompt, Redone, Reference, Remembered, Review
from memsvc.cli.options import Agent, Call, Commands, Project, has_terminal, local_settings
from memsvc.cli.output import dim, printable, strong, warn
from memsvc.cli.upkeep import waiting_lines
from memsvc.errors import InputError

if TYPE_CHECKING:
    from memsvc.core.transcripts.reading import Transcript


app = Commands(
    help="Take notes from the journal's turns, and do the language model's other jobs.", no_args_is_help=True
)


def remember(
    call: Call,
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="One statement that can be understood alone.")],
    kind: Annotated[str, typer.Option("--type", help="preference, fact, decision, finding, learning, task.")] = "fact",
    source: Annotated[str, typer.Option(help="Who says so: user, agent, tool or external.")] = "agent",
    durable: Annotated[bool, typer.Option("--durable", help="Into MEMORY.md instead of today's log.")] = False,
    supersedes: Annotated[str | None, typer.Option(metavar="ID", help="The entry that this replaces.")] = None,
    project: Project = None,
    agent: Agent = None,
) -> None:
    """Save a statement. Exits with 1 if the gate rejects it."""
    result = call.memory.remember(
        " ".join(text),
        type=kind,
        source=source,
        durable=durable,
        supersedes=supersedes,
        agent=agent,
        project=project,
        everywhere=False if project else None,
    )
    call.show(result, _outcome_lines, failed=result.status == "rejected")


def flush(
    call: Call,
    file: Annotated[Path, typer.Argument(help="A host's transcript, or JSON messages.")],
    session: Annotated[str | None, typer.Option(help="Default: the transcript's own id, else its name.")] = None,
    defer: Annotated[bool, typer.Option("--defer", help="Only journal it, and leave its notes for later.")] = False,
    project: Project = None,
    agent: Agent = None,
) -> None:
    """Journal a conversation, and note its unsaved facts."""
    from memsvc.core.transcripts.folders import with_projects

    transcript = transcript_in(file)
    messages = (
        transcript.messages if project else with_projects(local_settings(call.context), transcript, transcript.messages)
    )
    project = project or (messages[-1].get("project") if messages else None)
    flushed = call.memory.flush(
        session or transcript.session, messages, agent=agent, defer=defer, project=project, host=transcript.host
    )
    call.show(flushed, flush_lines)


def review(
    call: Call,
    accept: Annotated[str | None, typer.Option(metavar="ID", help="Save this item.")] = None,
    reject: Annotated[str | None, typer.Option(metavar="ID", help="Drop this item.")] = None,
    agent: Agent = None,
) -> None:
    """List the statements that wait for you, or accept or reject one."""
    if accept and reject:
        raise InputError("reject", "cannot be given together with --accept; decide one item at a time")
    if accept:
        call.show(call.memory.accept(accept, agent=agent), _outcome_lines)
    elif reject:
        call.show(call.memory.reject(reject, agent=agent), _outcome_lines)
    else:
        call.show(call.memory.review(), _review_lines)


def transcript_in(file: Path) -> "Transcript":
    from memsvc.core.transcripts.reading import read_transcript

    transcript = read_transcript(file.expanduser())
    for warning in transcript.warnings:
        warn(warning)
    return transcript


def _outcome_lines(result: Remembered) -> Iterator[str]:
    outcome = {
        "saved": f"Saved as {result.id} in {result.path}",
        "duplicate": f"Not saved again ({result.id})",
        "review": f"Waiting for `memsvc review` as {result.id}",
        "rejected": "Rejected",
    }[result.status]
    yield printable(f"{outcome}: {result.reason}" if result.reason else f"{outcome}.")
    similar = [other for other in result.similar if other not in result.conflicts]
    for title, others in (("It conflicts with:", result.conflicts), ("Similar notes:", similar)):
        if others:
            yield title
            yield from map(_reference_line, others)
    if result.status != "review" and result.similar:
        yield "If it replaces one of these, save it again with --supersedes ID."


def _reference_line(other: Reference) -> str:
    return f"  {strong(printable(f'{other.path}:{other.line}'))} {dim(other.id or '')} {printable(other.text)}"


def flush_lines(result: Flushed) -> Iterator[str]:
    waiting = f" Waiting for review: {result.review}." if result.review else ""
    yield f"New turns: {result.turns:,}. New notes: {len(result.saved):,}.{waiting}"
    yield from (f"  {dim(f'{note.id} {note.type}')} {printable(note.text)}" for note in result.saved)


def _review_lines(queue: Review) -> Iterator[str]:
    for item in queue.items:
        yield from waiting_lines(item)
    yield "Decide with --accept ID or --reject ID." if queue.items else "Nothing waits for review."


@app.command()
def take(call: Call) -> None:
    """Take the notes that wait, and do the language model's other jobs. Exits with 1 if it fails."""
    flushed = call.memory.take_notes()
    call.show(flushed, flush_lines, failed=flushed.degraded)


@app.command()
def prompt(
    call: Call,
    host: Annotated[str | None, typer.Option(help="Leave out the conversations of all but this host.")] = None,
) -> None:
    """Print the prompt for the next job that waits, to ask a language model yourself."""
    call.show(call.memory.note_prompt(host=host), _prompt_lines)


@app.command()
def save(
    call: Call,
    id: Annotated[str, typer.Argument(help="The prompt's id.")],
    failed: Annotated[bool, typer.Option("--failed", help="The input says why no model could be asked.")] = False,
) -> None:
    """Save a model's reply, which is read from standard input."""
    reply = sys.stdin.buffer.read().decode("utf-8", "replace")
    call.show(call.memory.save_notes(id, reply, failed=failed), flush_lines)


@app.command()
def redo(
    call: Call,
    apply: Annotated[bool, typer.Option("--apply", help="Do it, instead of showing what it would do.")] = False,
    defer: Annotated[bool, typer.Option("--defer", help="Leave the reading to the server or to OpenClaw.")] = False,
) -> None:
    """Read the journal again, and retire the notes that rules wrote and nobody has asked for or touched."""
    call.show(call.memory.redo_notes(apply=apply, defer=defer), _redo_lines)


@app.command()
def keys(
    call: Call,
    yes: Annotated[bool, typer.Option("--yes", help="Spend the calls without asking.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what it would cost.")] = False,
    defer: Annotated[bool, typer.Option("--defer", help="Leave the work to the server or to OpenClaw.")] = False,
) -> None:
    """Have the language model write search keys for all that has none, so that it is found in other words."""
    result = call.memory.write_keys()
    may_ask = result.passages and has_terminal()
    if not dry_run and (yes or (may_ask and typer.confirm(f"{_keys_cost(result)}\nSpend them?", err=True))):
        result = call.memory.write_keys(apply=True, defer=defer)
    call.show(result, _keys_lines, failed=result.degraded)


def _keys_cost(cost: KeysCost) -> str:
    return f"Passages without keys: {cost.passages:,}. They need about {cost.calls:,} calls and {cost.tokens:,} tokens."


def _keys_lines(result: KeysCost) -> Iterator[str]:
    if not result.passages:
        yield "No passage needs keys."
    elif not result.applied:
        yield f"{_keys_cost(result)} Nothing was spent. Add --yes to go ahead."
    else:
        rest = f" The other {result.left:,} wait for the language model; see `memsvc status`." if result.left else ""
        yield f"Passages that got keys: {max(result.passages - result.left, 0):,}.{rest}"


def _prompt_lines(asked: NotePrompt) -> Iterator[str]:
    if asked.id:
        typer.echo(f"Send the reply to `memsvc notes save {asked.id}`.", err=True)
    yield printable(asked.prompt) if asked.id else "No job waits for a language model."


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
