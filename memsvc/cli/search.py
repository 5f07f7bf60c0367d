"""The commands that read memory."""

from collections.abc import Iterator
from typing import Annotated

import typer

from memsvc.api.results import Excerpt
from memsvc.cli.hits import hit_lines
from memsvc.cli.options import Call, Project, Since, Until, named_project
from memsvc.cli.output import dim, printable, warn
from memsvc.core.context.display import conversation_lines


def search(
    call: Call,
    query: Annotated[list[str], typer.Argument(help="A question, or a few words.", metavar="QUERY")],
    rewordings: Annotated[
        list[str] | None, typer.Option("--rewording", help="The query in other words; up to four times.")
    ] = None,
    limit: Annotated[int | None, typer.Option("--limit", "-n", help="The most hits to give. Default: 8.")] = None,
    max_tokens: Annotated[
        int | None, typer.Option(help="A budget for all snippets together. Default: 650, or none with --limit.")
    ] = None,
    min_score: Annotated[float | None, typer.Option(help="From 0 to 1; 0 turns the cut-off off.")] = None,
    now: Annotated[str | None, typer.Option(metavar="TIME", help="Search as if it were this time.")] = None,
    since: Since = None,
    until: Until = None,
    types: Annotated[list[str] | None, typer.Option("--type", help="Only this type; may be repeated.")] = None,
    sources: Annotated[list[str] | None, typer.Option("--source", help="Only this source; may be repeated.")] = None,
    paths: Annotated[list[str] | None, typer.Option("--path", help="Only this file, folder or pattern.")] = None,
    tags: Annotated[list[str] | None, typer.Option("--tag", help="Only notes with this tag; may be repeated.")] = None,
    task: Annotated[str | None, typer.Option(metavar="NAME", help="Only this task's files.")] = None,
    project: Project = None,
    projects: Annotated[
        list[str] | None, typer.Option("--only-project", metavar="NAME", help="Only this project's; may be repeated.")
    ] = None,
    entries: Annotated[bool, typer.Option("--entries", help="Give single entries, not passages.")] = False,
    tool_traffic: Annotated[bool, typer.Option("--tool-traffic", help="Give only tool calls and output.")] = False,
    rerank: Annotated[bool, typer.Option("--rerank", help="Blend in a cross-encoder, which is slower.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Show each part of the score.")] = False,
) -> None:
    """Find the passages that answer a question."""
    found = call.memory.search(
        " ".join(query),
        rewordings=rewordings,
        passages=not entries,
        limit=limit,
        max_tokens=max_tokens,
        min_score=min_score,
        now=now,
        since=since,
        until=until,
        types=types,
        sources=sources,
        paths=paths,
        tags=tags,
        task=task,
        project=project,
        projects=[call.project(name) for name in projects] if projects else None,
        tool_traffic=tool_traffic,
        rerank=rerank,
        explain=explain,
    )
    call.show(found, lambda result: hit_lines(result, project))


def get(
    call: Call,
    path: Annotated[str, typer.Argument(help="A memory file, relative to the workspace, an id, or conversation/ID.")],
    start: Annotated[int, typer.Option("--from", help="The first line, counting from 1.")] = 1,
    lines: Annotated[int | None, typer.Option(help="How many lines. Default: to the end.")] = None,
    readable: Annotated[bool, typer.Option("--readable", help="Give a journal file as text, not as JSON.")] = False,
) -> None:
    """Print lines of a memory file, or a page of a conversation."""
    call.show(excerpt := call.memory.get(path, start=start, lines=lines, readable=readable), _excerpt_lines)
    if not (call.as_json or lines) and excerpt.end_line < excerpt.total_lines:
        warn(f"More follows: --from {excerpt.end_line + 1}")


def _excerpt_lines(excerpt: Excerpt) -> Iterator[str]:
    is_past_end = excerpt.start_line > max(excerpt.total_lines, 1)
    yield dim(f"{excerpt.path} has only {excerpt.total_lines} lines.") if is_past_end else printable(excerpt.text)


def conversations(
    call: Call,
    project: Annotated[
        str | None,
        typer.Option(callback=named_project, metavar="NAME", help="Only this project's; . is this folder's."),
    ] = None,
    since: Since = None,
    until: Until = None,
    file: Annotated[str | None, typer.Option(metavar="PATH", help="Only the exchanges that changed this file.")] = None,
    limit: Annotated[int, typer.Option("--limit", "-n", help="The most to list.")] = 10,
) -> None:
    """List past conversations, the newest first. `memsvc get conversation/ID` prints one."""
    found = call.memory.conversations(project=project, since=since, until=until, file=file, limit=limit)
    call.show(found, lambda listed: map(printable, conversation_lines(listed)))
