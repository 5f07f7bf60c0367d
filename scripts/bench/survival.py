"""How much recall survives a flush: each daily log is replayed as conversations into an empty workspace.

python scripts/bench/survival.py SET...      each SET is a folder of workspaces that have a questions.jsonl

Only a hit on the journal line of the very turn counts. Notes taken from it spend the budget and earn nothing.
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
from memsvc.evaluation import QUESTIONS_FILE, evaluate
from memsvc.models.choice import embedder_for
from memsvc.workspace.entries import parse_note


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


def relabelled(workspace: Path, flushed: Path) -> Iterator[dict]:
    places = {
        record["message"]: {"path": f"journal/{file.name}", "line": number}
        for file in flushed.glob("journal/*.jsonl")
        for number, line in enumerate(file.read_text("utf-8").split("\n"), start=1)
        if line and "message" in (record := json.loads(line))
    }
    # A turn that never reached the journal is labelled with a line that no search returns, so it counts as missed.
    (flushed / "MEMORY.md").write_text("# Memory\n")
    lost = {"path": "MEMORY.md", "line": 1}
    for line in (workspace / QUESTIONS_FILE).read_text("utf-8").splitlines():
        row = json.loads(line)
        yield row | {"evidence": [places.get(f"{item['path']}:{item['line']}", lost) for item in row["evidence"]]}


def recalls(workspace: Path, embedder) -> list[tuple[float, float]]:
    with Memory(workspace, embedder=embedder) as original:
        before = evaluate(original, workspace / QUESTIONS_FILE).overall
    with tempfile.TemporaryDirectory() as scratch, Memory(scratch, embedder=embedder) as memory:
        for session, messages in conversations(workspace):
            memory.flush(session, messages)
        questions = Path(scratch, QUESTIONS_FILE)
        questions.write_text("\n".join(map(json.dumps, relabelled(workspace, Path(scratch)))))
        after = evaluate(memory, questions).overall
    return [(before.recall_in_budget, after.recall_in_budget)] * before.answerable


def main(embedder) -> None:
    print("| Set | From the logs | After a flush | Share |\n|---|---|---|---|")
    for folder in map(Path, sys.argv[1:]):
        rows = [row for file in sorted(folder.glob(f"*/{QUESTIONS_FILE}")) for row in recalls(file.parent, embedder)]
        before, after = map(fmean, zip(*rows, strict=True))
        print(f"| {folder.name} | {before:.1f} | {after:.1f} | {100 * after / before:.1f}% |", flush=True)


if __name__ == "__main__":
    main(embedder_for(DEFAULT_MODEL))
