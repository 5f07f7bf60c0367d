"""The command that imports past conversations."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memsvc.api.address import running_server
from memsvc.api.checks import checked_time
from memsvc.cli.options import Call, DryRun, Since, Until, has_terminal
from memsvc.cli.output import dim, printable, progress_bar, warn
from memsvc.config import user_config_path
from memsvc.errors import InputError, NotFoundError
from memsvc.hosts.known import HOSTS

if TYPE_CHECKING:
    from memsvc.core.capture.importer import Imported

_SHOWN = 10


def import_conversations(
    call: Call,
    source: Annotated[str, typer.Argument(help="A host, such as claude-code; a folder; a file; or a chat export.")],
    since: Since = None,
    until: Until = None,
    dry_run: DryRun = False,
    yes: Annotated[bool, typer.Option("--yes", help="Let the language model take the notes, without asking.")] = False,
    no_model: Annotated[bool, typer.Option("--no-model", help="Take the notes by rules, which cost nothing.")] = False,
    memory_folders: Annotated[
        bool, typer.Option("--memory-folders", help="Also index Claude Code's own memory folders, read-only.")
    ] = False,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the host's name.")] = None,
) -> None:
    """Add past conversations to memory. Exits with 1 if the language model fails, or if no file can be read."""
    from memsvc.core.memory import Memory, importer_of
    from memsvc.core.transcripts.sources import find_sources
    from memsvc.hosts.install.user_config import add_memory_folders, new_memory_folders

    if yes and no_model:
        raise InputError("yes", "cannot be given together with --no-model; choose the model or the rules")
    first = checked_time("since", since).date() if since else date.min
    last = checked_time("until", until).date() if until else date.max
    if first > last:
        raise InputError("since", "must not be later than --until")
    settings = call.settings()
    place, patterns, host = _place_of(source)
    if memory_folders and host != "claude-code":
        raise InputError("memory-folders", "is only for Claude Code; run `memsvc import claude-code --memory-folders`")
    sources = find_sources(place, settings.root, patterns)
    folders, unknown = new_memory_folders(settings, place) if memory_folders else ({}, [])
    has_server = bool(running_server(settings))
    if folders and not (dry_run or has_server):
        add_memory_folders(settings.root, folders)
    with Memory(settings.root) as memory:
        # This process must keep the server's settings, or each would keep rebuilding the other's index.
        if folders and has_server and not dry_run:
            add_memory_folders(settings.root, folders)
            warn("A memsvc server is running. Restart it after the import, so that it reads the memory folders.")
        importer = importer_of(memory)
        with progress_bar() as progress:
            result = importer.journal(sources, agent or host, progress, first=first, last=last, dry_run=dry_run)
        is_unreadable = not result.turns and len(result.problems) >= result.files > 0
        result.memory_folders, result.problems = folders, [*result.problems, *unknown]
        if not call.as_json:
            for problem in result.problems:
                warn(f"{problem.path}: {problem.reason}")
            typer.echo("\n".join(_journal_lines(result, place)))
        if not dry_run:
            use_model = yes or (not no_model and _agrees(result))
            with progress_bar() as progress:
                importer.take_notes(result, use_model, progress)
    call.show(result, _note_lines)
    if result.turns and not (dry_run or call.as_json or has_server):
        typer.echo("Search finds them by keyword already. `memsvc reindex` or a server adds search by meaning.")
    raise typer.Exit(int(bool(result.degraded) or is_unreadable))


def _place_of(source: str) -> tuple[Path, tuple[str, ...], str | None]:
    """With the patterns of its transcripts and its host, where those are known."""
    known = {name: host.transcripts() for name, host in HOSTS.items() if host.transcripts}
    if source in known:
        if not known[source].folder.is_dir():
            raise NotFoundError(f"{source} has no conversations in {known[source].folder}; give the folder that has")
        return *known[source], source
    place = Path(source).expanduser().absolute()
    if not place.exists():
        raise InputError("source", f"{source} does not exist; give a folder, a file or one of {', '.join(known)}")
    return place, (), next((name for name, kept in known.items() if place.is_relative_to(kept.folder)), None)


def _cost(result: "Imported") -> str:
    limit = result.daily_calls
    cap = f" It stops at {limit:,} calls a day (llm_daily_calls)." if limit and result.calls > limit else ""
    return f"The language model needs about {result.calls:,} calls and {result.tokens:,} tokens for the notes.{cap}"


def _agrees(result: "Imported") -> bool:
    if not (result.calls and has_terminal()):
        return False
    return typer.confirm(f"{_cost(result)}\nSpend them? If not, rules take fewer notes at no cost.", err=True)


def _journal_lines(result: "Imported", place: Path) -> Iterator[str]:
    unchanged = f" Imported before: {result.unchanged:,}." if result.unchanged else ""
    yield printable(f"Files in {place}: {result.files:,}.{unchanged}")
    if result.switched_off:
        yield f"Conversations left out because capture is off in their folder: {result.switched_off:,}."
    if result.turns:
        what = "Conversations to import" if result.dry_run else "Conversations imported"
        yield f"{what}: {result.conversations:,}. Turns: {result.turns:,}, {result.first_day} to {result.last_day}."
    else:
        yield "There are no new turns."
    for project, count in sorted(result.projects.items(), key=lambda pair: -pair[1])[:_SHOWN]:
        yield f"  {count:>5,}  {printable(project)}"
    if len(result.projects) > _SHOWN:
        yield f"  and {len(result.projects) - _SHOWN:,} more projects"
    if result.memory_folders:
        yield f"Memory folders {'to add' if result.dry_run else 'added'} to {user_config_path()}:"
        yield from (printable(f"  {path} ({name or 'everywhere'})") for path, name in result.memory_folders.items())


def _note_lines(result: "Imported") -> Iterator[str]:
    if result.dry_run:
        yield from [_cost(result)] * bool(result.calls)
        yield "Nothing has changed."
    if not result.notes_by:
        return
    waiting = f" Waiting for `memsvc review`: {result.review:,}." if result.review else ""
    latest = f" These are the last {_SHOWN}:" if len(result.saved) > _SHOWN else ""
    yield f"Notes taken by the {result.notes_by}: {len(result.saved):,}.{waiting}{latest}"
    yield from (f"  {dim(f'{note.path} {note.type}')} {printable(note.text)}" for note in result.saved[-_SHOWN:])
    if result.notes_by == "rules" and result.calls:
        yield f"No quota was spent. {_cost(result)} To have it take them, run `memsvc notes redo`."
