"""How much recall survives a flush: each daily log is replayed as conversations into an empty workspace.

python scripts/bench/survival.py SET...      each SET is a folder of workspaces that have a questions.jsonl

Evidence is matched by turn id: a hit counts if it is the turn, or a note that points to it. The last column
credits only the turn itself, so there notes spend the budget and earn nothing.
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from datetime import datetime, time
from itertools import groupby
from pathlib import Path
from statistics import fmean

from memsvc import Memory
from memsvc.config import DEFAULT_MODEL, Settings
from memsvc.core.evaluation import QUESTIONS_FILE
from memsvc.models.choice import embedder_for
from memsvc.store.workspace.entries import parse_note


def conversations(workspace: Path) -> Iterator[tuple[str, list[dict]]]:
    """One for each section. A turn's id is the path and line that it came from."""
    for file in sorted(workspace.glob("memory/*.md")):
        path = f"memory/{file.name}"
        entries = parse_note(path, file.read_text("utf-8"), Settings(workspace)).entries
        for section, group in groupby(entries, lambda entry: entry.section):
            messages = [
                {
                    "role": "user",
                    "content": entry.body,
                    "id": f"{path}:{entry.start_line}",
                    "time": datetime.combine(entry.day, time(12)).isoformat(),
                }
                for entry in group
            ]
            yield f"{path}:{section}", messages


def recalls(workspace: Path, embedder) -> Iterator[list[float]]:
    with (
        tempfile.TemporaryDirectory() as scratch,
        Memory(workspace, embedder=embedder) as original,
        Memory(scratch, embedder=embedder) as flushed,
    ):
        for session, messages in conversations(workspace):
            flushed.flush(session, messages)
        original.reindex(), flushed.reindex()
        lines = (line for file in Path(scratch).glob("journal/*.jsonl") for line in file.read_bytes().splitlines())
        places = {record["id"]: record.get("message") for record in map(json.loads, lines)}
        for question in map(json.loads, (workspace / QUESTIONS_FILE).read_text("utf-8").splitlines()):
            wanted = {f"{item['path']}:{item['line']}" for item in question["evidence"]}
            options = {"limit": 200, "max_tokens": 1000, "min_score": 0, "now": question["now"], "count_recalls": False}
            before, after = (memory.search(question["query"], **options).results for memory in (original, flushed))
            turns = {places.get(entry.id) for hit in after for entry in hit.entries}
            found = (
                {f"{hit.path}:{line}" for hit in before for line in range(hit.start_line, hit.end_line + 1)},
                turns | {places.get(hit.origin) for hit in after},
                turns,
            )
            yield [100 * len(wanted & some) / len(wanted) for some in found]


def main(embedder) -> None:
    print("| Set | From the logs | After a flush | Counting turns only |\n|---|---|---|---|")
    for folder in map(Path, sys.argv[1:]):
        rows = [row for file in sorted(folder.glob(f"*/{QUESTIONS_FILE}")) for row in recalls(file.parent, embedder)]
        before, *after = map(fmean, zip(*rows, strict=True))
        shares = " | ".join(f"{recall:.1f} ({100 * recall / before:.1f}%)" for recall in after)
        print(f"| {folder.name} | {before:.1f} | {shares} |", flush=True)


if __name__ == "__main__":
    main(embedder_for(DEFAULT_MODEL))
