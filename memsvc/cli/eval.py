"""The command that measures search."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memsvc.cli.options import Call
from memsvc.cli.output import dim, printable, progress_bar, strong

if TYPE_CHECKING:
    from memsvc.core.evaluation import Miss, Report


def evaluate(
    call: Call,
    questions: Annotated[Path | None, typer.Argument(help="Default: questions.jsonl in the workspace.")] = None,
    max_tokens: Annotated[int, typer.Option(help="The budget within which recall is counted.")] = 1000,
    rerank: Annotated[bool, typer.Option("--rerank", help="Blend in a cross-encoder, which is slower.")] = False,
    misses: Annotated[bool, typer.Option("--misses", help="List the questions that went wrong.")] = False,
    floor: Annotated[
        float | None, typer.Option(min=0, max=100, metavar="PERCENT", help="Exit with 1 if that recall is lower.")
    ] = None,
) -> None:
    """Score search on your own labelled questions."""
    from memsvc.core import evaluation

    settings = call.settings()
    file = questions or settings.root / evaluation.QUESTIONS_FILE
    with evaluation.memory_to_measure(settings) as memory, progress_bar() as progress:
        report = evaluation.evaluate(memory, file, max_tokens=max_tokens, rerank=rerank, progress=progress)
    call.show(report, lambda report: _report_lines(report, misses))
    if floor is not None and report.is_below(floor):
        typer.echo(f"memsvc: recall is {report.overall.recall_in_budget}%, below the floor of {floor:g}%", err=True)
        raise typer.Exit(1)


def _report_lines(report: "Report", with_misses: bool) -> Iterator[str]:
    server = ", through the running server and with its settings" * report.through_server
    yield dim(f"{report.model}{', reranked' * report.rerank}{server}")
    rows = (*report.kinds.items(), ("All", report.overall))
    ranking = [["Kind", "Questions", f"R@{report.max_tokens}t", "R@5", "R@10", "First hit", "Cut off", "Silenced"]]
    reply = [["Default reply", "Answers first", "In 600t", "In reply", "Any hit", "Fresh", "Tokens"]]
    for kind, of in rows:
        shares = (of.recall_in_budget, of.recall_at_5, of.recall_at_10, of.first_hit, of.lost_to_cutoff, of.silenced)
        ranking.append([printable(kind), f"{of.answerable + of.unanswerable:,}", *map(_figure, shares)])
        if of.answerable:
            figures = (of.first_answers, of.in_600_tokens, of.in_reply, of.answered, of.fresh, of.reply_tokens)
            reply.append([printable(kind), *map(_figure, figures)])
    yield from _table_lines(ranking)
    if report.overall.answerable:
        yield ""
        yield from _table_lines(reply)
    for miss in report.misses if with_misses else ():
        yield from _miss_lines(miss)


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.1f}"


def _table_lines(table: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        yield "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])


def _miss_lines(miss: "Miss") -> Iterator[str]:
    yield f"\n{strong(str(miss.id))}  {printable(miss.query)}"
    yield from (printable(f"  missing    {place}") for place in miss.missing)
    yield from (printable(f"  cut off    {place}") for place in miss.cut_off)
    if miss.first_hit:
        yield printable(f"  {'first hit' if miss.missing or miss.cut_off else 'unwanted':<11}{miss.first_hit}")
