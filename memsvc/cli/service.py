"""The commands that set up, run and inspect the service."""

import os
import signal
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from memsvc.api.results import FileProblem, ReindexResult, Status
from memsvc.cli.options import Call, Workspace, chosen_workspace
from memsvc.cli.output import printable, progress_bar
from memsvc.config import find_workspace, load_settings
from memsvc.errors import InputError
from memsvc.store.workspace.git import GitHead
from memsvc.store.workspace.merge_setup import setup_problem
from memsvc.store.workspace.scaffold import create_workspace

_LISTED_FILES = 10


def init(
    context: typer.Context,
    folder: Annotated[str | None, typer.Argument(help="Default: the current folder.")] = None,
    workspace: Workspace = None,
) -> None:
    """Make a workspace. Notes that exist are left as they are, and git is told how to merge them."""
    named = folder or chosen_workspace(context) or os.environ.get("MEMSVC_WORKSPACE") or "."
    root = Path(named).expanduser().resolve()
    created = create_workspace(root)
    typer.echo(f"Made {', '.join(created)} in {root}." if created else f"{root} is a workspace already.")
    if not GitHead(root).file:
        typer.echo("If you put it in git, run `memsvc init` again in each clone, so that git can merge the notes.")
    elif setup_problem(root):
        typer.echo("Git's merges could not be set up. See that `git status` works, and .gitattributes is no link.")
    typer.echo('Write what your agent should know in MEMORY.md, then try: memsvc search "a question"')


def serve(
    context: typer.Context,
    host: Annotated[str, typer.Option(help="Anything but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8765,
    idle_exit: Annotated[float | None, typer.Option(min=0.1, metavar="SECONDS", help="Exit when unused.")] = None,
    root: Annotated[Path | None, typer.Option(metavar="DIR", help="Serve each workspace in it, by token.")] = None,
    close_after: Annotated[float, typer.Option(min=0.1, metavar="SECONDS", help="With --root: when unused.")] = 600,
    access_log: Annotated[bool, typer.Option("--access-log", help="Log every request.")] = False,
    workspace: Workspace = None,
) -> None:
    """Watch the workspace, answer over HTTP, and show the owner's page."""
    named = chosen_workspace(context)
    if root and (named or idle_exit):
        raise InputError("root", "cannot be given together with --workspace or --idle-exit")
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))  # Until there is a server, nothing needs cleaning up.
    from memsvc.server.metrics import log_as_json
    from memsvc.server.serving import serve, serve_team

    log_as_json(requests=access_log)
    folder = root.expanduser().resolve() if root else find_workspace(named)

    def announce(url: str) -> None:
        typer.echo(f"Serving {folder} at {url}", err=True)

    if root:
        serve_team(folder, host, port, close_after, announce)
    else:
        serve(load_settings(folder), host, port, idle_exit, announce)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # Python drops its handlers as it ends.


def reindex(
    call: Call, force: Annotated[bool, typer.Option("--force", help="Read and embed everything again.")] = False
) -> None:
    """Bring the index up to date. Exits with 1 if vectors are left missing."""
    with progress_bar() as progress:
        result = call.memory.reindex(force=force, progress=progress)
    call.show(result, _reindex_lines, failed=result.degraded)


def status(call: Call) -> None:
    """Show what is indexed, what is not, and why."""
    call.show(call.memory.status(), _status_lines)


def _reindex_lines(result: ReindexResult) -> Iterator[str]:
    files = f"{len(result.added):,} added, {len(result.changed):,} changed, {len(result.removed):,} removed"
    yield f"Files: {files}. Entries embedded: {result.embedded:,}."
    yield from _problem_lines("Skipped", result.skipped)


def _status_lines(state: Status) -> Iterator[str]:
    yield f"Workspace  {state.workspace}"
    yield f"Server     {'running' if state.watching else 'not running'}"
    is_doubtful = not state.ready and any(reason.startswith("state/") for reason in state.degraded)
    condition = "up to date" if state.ready else "not ready; see the warnings" if is_doubtful else "not up to date"
    yield f"Index      {state.entries:,} entries in {state.files:,} files, {condition}"
    yield f"Vectors    {state.vector_backend}" + (f", {state.pending_vectors:,} to go" if state.pending_vectors else "")
    yield f"Model      {state.model}"
    yield f"Last flush {state.last_flush or 'none'}" + (f"; {state.spooled:,} waiting" if state.spooled else "")
    if state.waiting_turns:
        yield f"Notes      {state.waiting_turns:,} turns wait for theirs; `memsvc notes take` takes them now"
    for label, jobs in (
        ("Waiting", state.waiting_jobs),
        ("Failing", state.failing_jobs),
        ("Set aside", state.set_aside_jobs),
    ):
        if jobs:
            yield f"{label:<11}" + ", ".join(f"{name} ({count:,})" for name, count in jobs.items())
    if state.with_keys or state.without_keys:
        offer = f"; `memsvc notes keys` adds {state.without_keys:,} more" if state.without_keys else ""
        yield f"Keys       {state.with_keys:,} passages have search keys{offer}"
    if state.calls_today:
        yield f"Today      Calls of the language model: {state.calls_today:,}. Tokens: about {state.tokens_today:,}."
    if state.stale:
        more = f" and {len(state.stale) - _LISTED_FILES:,} more" if len(state.stale) > _LISTED_FILES else ""
        yield printable(f"Stale      {', '.join(state.stale[:_LISTED_FILES])}{more}")
    yield from _problem_lines("Skipped", state.skipped)
    yield from _problem_lines("Warning", state.warnings)


def _problem_lines(label: str, problems: list[FileProblem]) -> Iterator[str]:
    return (printable(f"{label:<11}{problem.path}: {problem.reason}") for problem in problems)
