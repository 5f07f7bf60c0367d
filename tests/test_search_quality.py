"""Floors under the default model. The set is model-labelled and was consulted in tuning: it only shows regressions."""

import shutil
from pathlib import Path

from memsvc.evaluation import evaluate


def test_engineering_notes(tmp_path, open_memory, real_model):
    root = shutil.copytree(Path(__file__).parent / "data" / "engineering", tmp_path / "engineering")
    memory = open_memory(real_model, root)
    scores = evaluate(memory, root / "questions.jsonl").overall
    silence = evaluate(memory, root / "unanswerable.jsonl").overall
    assert (scores.answerable, silence.unanswerable) == (110, 40)
    assert scores.recall_in_budget >= 97
    assert scores.recall_at_5 >= 87
    assert scores.recall_at_10 >= 93
    assert scores.first_hit >= 75
    assert scores.lost_to_cutoff <= 12
    assert silence.silenced >= 72
