"""What each ranking stage adds to recall within 1,000 tokens, as a Markdown table.

python scripts/bench/stages.py SET...      each SET is a folder of workspaces that have a questions.jsonl
"""

import sys
from dataclasses import asdict
from functools import cache
from pathlib import Path

from memsvc import Memory
from memsvc.config import DEFAULT_MODEL
from memsvc.evaluation import QUESTIONS_FILE, evaluate
from memsvc.models.choice import embedder_for
from memsvc.search.weights import Weights

STAGES = {
    "Keywords": ["keyword"],
    "+ vectors": ["vector", "other_script"],
    "+ neighbours": ["neighbours"],
    "+ section and file": ["section", "file"],
    "+ dates": ["date", "when"],
    "+ speaker": ["speaker"],
    "+ echo": ["echo"],
    "+ feedback": ["feedback"],
    "+ recency, source, type, order": ["recency", "source", "type", "order"],
}


def recall(memories: list[Memory], weights: Weights) -> float:
    scores = []
    for memory in memories:
        memory._searcher.weights = weights
        scores.append(evaluate(memory, memory.workspace / QUESTIONS_FILE).overall)
    return sum(one.recall_in_budget * one.answerable for one in scores) / sum(one.answerable for one in scores)


def main() -> None:
    embedder = embedder_for(DEFAULT_MODEL)
    embedder.embed_query = cache(embedder.embed_query)
    sets = {
        folder.name: [Memory(file.parent, embedder=embedder) for file in sorted(folder.glob(f"*/{QUESTIONS_FILE}"))]
        for folder in map(Path, sys.argv[1:])
    }
    print(f"| Stage | {' | '.join(sets)} |\n|---|{'---|' * len(sets)}")
    weights = dict.fromkeys(asdict(Weights()), 0.0)
    for stage, names in STAGES.items():
        weights |= {name: getattr(Weights(), name) for name in names}
        figures = (f"{recall(memories, Weights(**weights)):.1f}" for memories in sets.values())
        print(f"| {stage} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
