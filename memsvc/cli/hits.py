"""Printing a search's hits. A plain search runs from here, since loading Typer would take half of its time."""

import textwrap
from collections.abc import Iterator

from memsvc.api.results import Hit, SearchResult
from memsvc.cli.output import dim, printable, show, strong
from memsvc.core.connection import connect
from memsvc.core.context.display import (
    UNSURE,
    headings_of,
    lines_of,
    marks_of,
    origin_of,
    parts_of,
    pointer_line,
    sequel_of,
)


def search_plainly(arguments: list[str]) -> bool:
    """False, with nothing done, unless there are only the query's words, --workspace and --json."""
    words, workspace = [word for word in arguments if word != "--json"], None
    for at, word in enumerate(words[:-1]):
        if word in ("-w", "--workspace"):
            workspace, words = words[at + 1], words[:at] + words[at + 2 :]
            break
    if len(words) < 2 or words[0] != "search" or any(word.startswith("-") for word in words):
        return False
    with connect(workspace) as memory:
        found = memory.search(" ".join(words[1:]))
    show(found, "--json" in arguments, lambda result: hit_lines(result, None))
    return True


def hit_lines(found: SearchResult, project: str | None) -> Iterator[str]:
    if found.dates:
        yield dim(
            "Dates: "
            + ", ".join(f"{span.first} to {span.last}".removesuffix(f" to {span.first}") for span in found.dates)
        )
    if not found.results:
        yield "Nothing relevant. --min-score 0 shows weak matches too."
    if found.unsure:
        yield UNSURE
    for number, hit in enumerate(found.results):
        if number:
            yield ""
        yield from _passage_lines(hit, project)
    if found.more:
        yield from ("", dim("More, with memsvc get ID:"), *(printable(pointer_line(one)) for one in found.more))


def _passage_lines(hit: Hit, project: str | None) -> Iterator[str]:
    place = f"{hit.path}:{hit.start_line}" + (f"-{hit.end_line}" if hit.end_line > hit.start_line else "")
    repeats = f"{hit.repeats} more like it" if hit.repeats else ""
    facts = (f"{hit.score:.2f}", hit.date, hit.type, hit.source, repeats, *origin_of(hit, project), headings_of(hit))
    yield f"{strong(place)}  {dim(' · '.join(fact for fact in facts if fact))}"
    for line in lines_of(parts_of(hit), lambda entry: dim(marks_of(entry, hit)), lambda text, _: printable(text)):
        yield textwrap.indent(line, "  ")
    yield from (dim(f"  {printable(line)}") for line in sequel_of(hit))
    if hit.explain:
        yield dim("  " + "  ".join(f"{name} {part:+.2f}" for name, part in hit.explain.items() if part))
