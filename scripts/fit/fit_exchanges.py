"""Fits the weights of exchanges to questions about imported conversations, and scores each project left out of the fit.

python scripts/fit/fit_exchanges.py WORKSPACE QUESTIONS_FILE... --off-topic QUESTIONS_FILE... [--write]

Each questions file lies in a folder that is named like the end of its project's name. A line has a `query`, its
`rewordings`, and in `answer` regular expressions of which a right exchange matches one.
"""

import argparse
import json
import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path

import numpy as np
import tomlkit
from softmax import Example, fit, yes_or_no

from memsvc import Memory
from memsvc.core.search.exchange_ranking import rank_exchanges
from memsvc.core.search.query import SearchOptions
from memsvc.core.search.ranking import WEIGHTS_FILE, default_weights
from memsvc.store.workspace.journal_entries import Role

WEIGHTS = default_weights()
OFF_TOPIC = 60  # questions for each project
PENALTY = 0.02  # There are few questions.


def asked(memory: Memory, project: str, texts: list[str], answer: list[str]) -> tuple[Example, list[float]]:
    """The ranking's example, and the signals of its topic."""
    searcher, options = (
        memory._searcher,
        SearchOptions(tuple(texts), date.today(), project=project, other_projects=False),
    )
    with searcher.evidence(options, searcher.queries(options, [])) as (now, evidence):
        ranking = rank_exchanges(evidence, now.exchanges, WEIGHTS)
        right = []
        for rank, exchange in enumerate(ranking.order if answer else ()):
            rows = now.exchanges.rows(exchange)
            spoken = now.exchanges.position[rows[now.exchanges.role[rows] <= Role.ASSISTANT]]
            text = " ".join(" ".join(one.snippet for one in now.entries(spoken)).split())
            right += [rank] * any(re.search(pattern, text, re.IGNORECASE) for pattern in answer)
        topic = ranking.matches[0].topic_signals(ranking.order)
    signals = np.stack([ranking.signals[name] for name in WEIGHTS["exchanges"]], axis=1)
    offset = sum(ranking.parts[name] for name in WEIGHTS["exchanges_fixed"])
    return Example(signals, offset, [(np.array(right), 0.01)] * bool(right)), list(topic.values())


def rows_of(files: list[Path]) -> Iterator[dict]:
    return (json.loads(line) for file in files for line in file.read_text("utf-8").splitlines())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("questions", type=Path, nargs="+")
    parser.add_argument("--off-topic", type=Path, nargs="+", required=True)
    parser.add_argument("--write", action="store_true", help="change weights.toml, instead of printing its tables")
    arguments = parser.parse_args()
    examples: dict[Path, list[Example]] = {file: [] for file in arguments.questions}
    topics, foreign = [], [row["query"] for row in rows_of(arguments.off_topic)]
    with Memory(arguments.workspace) as memory:
        memory.reindex()
        memory._store.indexer.embedding.load()
        for number, file in enumerate(examples):
            project = next(name for name in memory.projects().entries if name.endswith(file.parent.name))
            for row in (row for row in rows_of([file]) if "now" not in row):
                for texts in ([row["query"]], [row["query"], *row["rewordings"]]):
                    example, topic = asked(memory, project, texts, row["answer"])
                    examples[file] += [example] * bool(example.targets)
                topics.append(yes_or_no(topic, True, 0.01))
            others = foreign[number :: len(examples)][:OFF_TOPIC]
            topics += [yes_or_no(asked(memory, project, [text], [])[1], False, 0.0025) for text in others]
    firsts = []
    for file, own in examples.items():
        weights = fit([one for other in examples if other != file for one in examples[other]], PENALTY)
        firsts += [np.argmax(one.signals @ weights + one.offset) in one.targets[0][0] for one in own]
    print(f"Left out, the first exchange is right for {100 * np.mean(firsts):.1f}% of {len(firsts)} questions")
    fitted = {
        "exchanges": fit([one for own in examples.values() for one in own], PENALTY),
        "exchanges_topic": fit(topics, 1e-3),
    }
    document = tomlkit.parse(WEIGHTS_FILE.read_text("utf-8"))
    for table, values in fitted.items():
        document[table].update(zip(WEIGHTS[table], values.round(2).tolist(), strict=True))
        print(tomlkit.dumps(document[table]))
    if arguments.write:
        WEIGHTS_FILE.write_text(tomlkit.dumps(document), "utf-8")


if __name__ == "__main__":
    main()
