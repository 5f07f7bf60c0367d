"""Floors under the default model. The sets are model-labelled and were consulted in tuning: they show regressions."""

import shutil
import subprocess
import sys
import tomllib

from folders import DATA, ROOT

from memsvc.core.evaluation import evaluate
from memsvc.core.search.ranking import default_weights


def test_engineering_notes(tmp_path, open_memory, real_model):
    root = shutil.copytree(DATA / "engineering", tmp_path / "engineering")
    memory = open_memory(real_model, root)
    scores = evaluate(memory, root / "questions.jsonl").overall
    silence = evaluate(memory, root / "unanswerable.jsonl").overall
    assert (scores.answerable, silence.unanswerable) == (110, 40)
    assert scores.recall_in_budget >= 97
    assert scores.recall_at_5 >= 87
    assert scores.recall_at_10 >= 93
    assert scores.first_hit >= 75
    assert scores.lost_to_cutoff <= 12
    assert silence.silenced >= 65


def test_a_workspace_in_the_shape_of_real_ones(tmp_path, open_memory, real_model):
    root = shutil.copytree(DATA / "assistant", tmp_path / "assistant")
    scores = evaluate(open_memory(real_model, root), root / "questions.jsonl").overall
    assert scores.answerable == 70
    assert scores.first_answers >= 58
    assert scores.in_600_tokens >= 85
    assert scores.answered >= 95
    assert scores.reply_tokens <= 800


def test_every_signal_has_a_weight_and_every_weight_a_signal(workspace, memory):
    workspace.write("MEMORY.md", "- The otter is back.\n")
    weights = default_weights()
    parts = memory.search("otter", explain=True, rerank=True, project="shop").results[0].explain
    assert parts.keys() == {*weights["ranking"], *weights["fixed"]}


def test_the_weights_can_be_fitted_to_any_labelled_workspaces(tmp_path):
    data, script = DATA, ROOT / "scripts/fit/fit_weights.py"
    for name in ("one", "two"):
        root = shutil.copytree(data / "engineering", tmp_path / name)
        lines = (root / "questions.jsonl").read_text("utf-8").splitlines(keepends=True)
        (root / "questions.jsonl").write_text("".join(lines[name == "two" :: 6]), "utf-8")
    printed = subprocess.check_output([sys.executable, script, tmp_path, "--leave-one-out"], encoding="utf-8")
    table, _, document = printed.partition("# Every weight")
    assert [line.split()[0] for line in table.splitlines()] == ["left", "keys:"]
    fitted = tomllib.loads(f"#{document}")
    assert fitted["fixed"] == default_weights()["fixed"]
    assert fitted["ranking"] != default_weights()["ranking"]
    assert min(fitted["ranking"]["rare_terms"], fitted["ranking"]["vector"], fitted["score"]["chance"]) > 0
