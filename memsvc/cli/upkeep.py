"""The commands that look after memory."""

from collections.abc import Iterator
from typing import Annotated

import typer

from memsvc.api.results import Archived, Checked, Dream, Restored, ReviewItem, Story
from memsvc.cli.options import Agent, Call, DryRun, EntryId
from memsvc.cli.output import dim, place_of, printable, strong


def why(call: Call, entry_id: EntryId) -> None:
    """Show where an entry came from, and every change to it."""
    call.show(call.memory.why(entry_id), _story_lines)


def dream(
    call: Call,
    apply: Annotated[bool, typer.Option("--apply", help="Promote. Without it nothing changes.")] = False,
    defer: Annotated[bool, typer.Option("--defer", help="Leave it to the model of a server or a host.")] = False,
    agent: Agent = None,
) -> None:
    """Promote log entries that keep being recalled to MEMORY.md. A language model also proposes changes to it."""
    call.show(call.memory.dream(apply=apply, defer=defer, agent=agent), _dream_lines)


def archive(
    call: Call,
    days: Annotated[int, typer.Option(help="Logs older than this are moved.")] = 90,
    dry_run: DryRun = False,
    agent: Agent = None,
) -> None:
    """Move old daily logs to memory/archive/, where they stay searchable."""
    call.show(call.memory.archive(days=days, dry_run=dry_run, agent=agent), _archive_lines)


def check(call: Call) -> None:
    """Report conflicts, duplicates, secrets and oversized files. Exits with 1 if there are any."""
    result = call.memory.check()
    call.show(result, _check_lines, failed=result.concerns)


def _story_lines(story: Story) -> Iterator[str]:
    facts = (story.id, story.state, story.type, story.source, f"recalls: {story.recalls}")
    yield (f"{place_of(story.path, story.line)}  " if story.path else "") + dim(" · ".join(filter(None, facts)))
    if story.text:
        yield f"  {printable(story.text)}"
    for origin in story.origins:
        said = " · ".join(filter(None, (origin.time, origin.role, origin.session)))
        yield f"From {place_of(origin.path, origin.line)}  {dim(said)}\n  {printable(origin.text)}"
    for change in story.changes:
        by = f" by {change.agent}" if change.agent else ""
        what = f"{change.kind}{by}: {change.detail}".removesuffix(": ")
        yield f"{dim(change.time or 'Since then')}  {printable(what)}"
        if change.text and change.text not in (story.text or ""):
            yield f"  {printable(change.text)}"
    if not (story.origins or story.changes):
        yield "memsvc did not write this entry, and has not changed it."


def _dream_lines(result: Dream) -> Iterator[str]:
    for item in (*result.promoted, *result.candidates):
        verdict = f"promoted to {item.new_path}" if item.new_id else "ready" if item.eligible else "stays"
        yield f"{place_of(item.path, item.line)}  {verdict}  {dim(f'{item.score:.2f} · {item.reason}')}"
        yield f"  {printable(item.text)}"
    for proposal in result.proposals:
        yield from waiting_lines(proposal)
    if result.proposals:
        yield "Decide on each proposal with `memsvc review --accept ID` or `--reject ID`."
    if any(item.eligible for item in result.candidates):
        yield "Nothing was changed. Promote the ready ones with --apply."
    elif not (result.promoted or result.candidates):
        yield "Nothing to promote. Log entries become candidates as searches recall them."


def waiting_lines(item: ReviewItem) -> Iterator[str]:
    facts = (item.time[:10], item.source, item.agent and f"from {item.agent}", item.session, item.reason)
    yield f"{strong(item.id)}  {dim(' · '.join(filter(None, facts)))}"
    yield from (f"  {printable(line)}" for line in (item.diff or item.text).split("\n"))
    for other in () if item.diff else item.conflicts:
        verb = "replaces" if other.id == item.supersedes else "contradicts"
        yield f"  It {verb} {place_of(other.path, other.line)}  {printable(other.text)}"


def _archive_lines(result: Archived) -> Iterator[str]:
    yield f"{'Would move' if result.dry_run else 'Moved'}: {len(result.moved)}"
    yield from (printable(f"  {move.path} -> {move.to}") for move in result.moved)


def _check_lines(result: Checked) -> Iterator[str]:
    for concern in result.concerns:
        yield f"{place_of(concern.path, concern.line)}  {concern.kind}: {printable(concern.detail)}"
        yield from (f"  {printable(text)}" for text in (concern.text, concern.other and concern.other.text) if text)
    if not result.concerns:
        yield "No conflicts, duplicates, secrets or oversized files."


def restore(
    call: Call,
    apply: Annotated[bool, typer.Option("--apply", help="Restore. Without it nothing changes.")] = False,
    only: Annotated[list[str] | None, typer.Option(help="An id or a path from the list. May be repeated.")] = None,
    agent: Agent = None,
) -> None:
    """Bring back log lines that a correction retired only for having the same words on another day."""
    call.show(call.memory.restore(apply=apply, only=only or None, agent=agent), _restored_lines)


def _restored_lines(result: Restored) -> Iterator[str]:
    for line in result.entries:
        yield f"{place_of(line.path, line.line)}  {printable(line.text)} {dim(f'[id {line.id}]')}"
    if not result.entries:
        yield "Nothing to restore."
    else:
        yield (
            f"Restored: {len(result.entries)}" if result.applied else "Nothing was changed. Restore them with --apply."
        )
