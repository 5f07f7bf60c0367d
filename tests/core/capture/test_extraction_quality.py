import json
from itertools import groupby
from pathlib import Path

import pytest
from folders import DATA

from memsvc.core.capture.extraction import extract
from memsvc.core.capture.turns import Turn

LABELLED = sorted((DATA / "turns").glob("*.jsonl"))


def judged_turns(path):
    """Each labelled turn, with the texts that were extracted from it."""
    rows = [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines() if line.strip()]
    for _, group in groupby(rows, key=lambda row: row["conversation"]):
        conversation = list(group)
        statements = extract([Turn(row["role"], row["text"]) for row in conversation])
        for index, row in enumerate(conversation):
            yield row, [statement.text for statement in statements if statement.turn == index]


def holds(text, keep):
    return all(key.casefold() in text.casefold() for key in keep["holds"])


def measure(path):
    """Precision and recall. A statement is right if it holds every key string of one of its turn's labels."""
    right, found = [], []
    for row, texts in judged_turns(path):
        right += [any(holds(text, keep) for keep in row["keep"]) for text in texts]
        found += [any(holds(text, keep) for text in texts) for keep in row["keep"]]
    return sum(right) / max(len(right), 1), sum(found) / len(found)


@pytest.mark.parametrize("path", LABELLED, ids=lambda path: path.stem)
def test_the_rules_keep_little_and_are_right(path):
    precision, recall = measure(path)
    assert precision >= 0.85
    assert recall >= 0.10
