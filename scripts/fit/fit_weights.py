"""Fits the search weights to labelled workspaces, and scores each workspace with weights that never saw it.

python scripts/fit/fit_weights.py SET[=SHARE]... [--write] [--leave-one-out] [--cache FILE]

Each SET is a folder of workspaces that have a questions.jsonl, and perhaps an unanswerable.jsonl, as `memsvc eval`
reads them. SHARE is how much the set counts; the default is 1. The first set decides the cut-off, and is the one that
--leave-one-out reports on. The questions of one set stand for off-topic questions in the others. A workspace that has
search keys is fitted with all of them, with half and with none, and a question with rewordings both with and without.
"""

import argparse
import json
import random
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from operator import itemgetter
from pathlib import Path

import numpy as np
import tomlkit
from softmax import Example, fit, yes_or_no
from vector_cache import CachedEmbedder

from memsvc import Embedder, Memory
from memsvc.config import DEFAULT_MODEL
from memsvc.core.evaluation import QUESTIONS_FILE, Case, Label, evaluate, read_cases
from memsvc.core.search.calibration import score_signals, topic_odds, topic_signals
from memsvc.core.search.query import SearchOptions
from memsvc.core.search.ranking import WEIGHTS_FILE, Ranking, Weights, default_weights, rank
from memsvc.models.choice import embedder_for
from memsvc.store.workspace.state import KINDS

ENTRY_SHARE = 0.3  # of the loss is for the very entry, and the rest for its passage
PENALTY = 1e-3
STALE_SHARE = 1.0  # for putting the present value before the outdated ones
SILENCED = 0.02
FOREIGN_QUESTIONS = 30
SMALL_SIZES = (2, 4, 10, 30)
# What a prompt hook is sent between real questions. It has no answer, but nobody searches for it.
SMALL_TALK = [
    "thanks",
    "yes please",
    "ok, do it",
    "hello",
    "try again",
    "that looks wrong",
    "what next?",
    "好的",
    "继续",
    "谢谢",
]
COLUMNS = ("first_answers", "in_600_tokens", "answered", "fresh")


@dataclass(frozen=True, eq=False)
class Labelled:
    name: str  # of its set
    memory: Memory
    share: float  # what each of its questions counts
    cases: list[Case]
    unanswerable: list[Case]
    keys: str = "none"
    is_reworded: bool = False

    @property
    def is_plain(self) -> bool:
        return self.keys == "none" and not self.is_reworded


def ranked(memory: Memory, case: Case, weights: Weights) -> tuple[Ranking, dict[int, tuple[str, range]]]:
    """With the path and the lines of each candidate."""
    searcher = memory._searcher
    request = SearchOptions(
        (case.query, *case.rewordings), date.fromisoformat(case.now[:10]) if case.now else date.today()
    )
    with searcher.evidence(request, searcher.queries(request, [])) as (now, evidence):
        ranking = rank(evidence, weights)
        found = now.located(ranking.candidates.positions) if case.evidence else []
    return ranking, {n: (one.path, range(one.entry.start_line, one.entry.end_line + 1)) for n, one in enumerate(found)}


def rows_of(labels: Sequence[Label], places: dict[int, tuple[str, range]]) -> list[int]:
    wanted = [(label.path, line) for label in labels for line in label.lines]
    return [row for row, (path, lines) in places.items() if any(path == at and line in lines for at, line in wanted)]


def ranking_examples(space: Labelled, weights: Weights) -> Iterator[Example]:
    for case in space.cases:
        ranking, places = ranked(space.memory, case, weights)
        group, none = ranking.candidates.group, np.zeros(len(places))
        signals = np.stack([ranking.signals.get(name, none) for name in weights["ranking"]], axis=1)
        offset = sum(ranking.parts.get(name, none) for name in weights["fixed"] if name != "cost")
        parts = [rows for label in case.evidence if (rows := rows_of([label, *case.also], places))]
        targets = [
            (np.array(right), share * space.share / len(parts))
            for rows in parts
            for right, share in ((rows, ENTRY_SHARE), (np.flatnonzero(np.isin(group, group[rows])), 1 - ENTRY_SHARE))
        ]
        if targets:
            yield Example(signals, offset, targets)
        if targets and (stale := rows_of(case.stale, places)):
            rivals = np.flatnonzero(np.isin(group, group[[*stale, *(row for rows in parts for row in rows)]]))
            among = [(np.searchsorted(rivals, rows), STALE_SHARE * weight) for rows, weight in targets]
            yield Example(signals[rivals], offset[rivals], among)


def fitted_ranking(spaces: Sequence[Labelled], weights: Weights, examples: dict[int, list[Example]]) -> Weights:
    values = fit([example for space in spaces for example in examples[id(space)]], PENALTY)
    return {**weights, "ranking": dict(zip(weights["ranking"], values.round(2).tolist(), strict=True))}


def fitted_calibration(spaces: Sequence[Labelled], everything: Sequence[Labelled], weights: Weights) -> Weights:
    asked = []
    for space in (space for space in spaces if space.keys != "half"):
        others = [case for other in everything if other.name != space.name for case in other.cases]
        foreign = random.Random(0).sample(others, min(FOREIGN_QUESTIONS, len(others), 3 * len(space.cases)))
        foreign += [case for case in space.unanswerable if case.kind == "far"]
        near = [case for case in space.unanswerable if case not in foreign]
        near += [replace(space.cases[0], query=text, rewordings=[]) for text in SMALL_TALK[: len(space.cases)]]
        kinds = {"own": space.cases, "off": foreign, "near": near}
        for kind, cases in kinds.items():
            share = space.share * (len(space.cases) / max(len(cases), 1) if kind == "off" else 1)
            for case in cases:
                ranking, places = ranked(space.memory, case if kind == "own" else replace(case, evidence=[]), weights)
                right = ranking.candidates.group[rows_of([*case.evidence, *case.also], places)]
                asked += [(space, kind, share, ranking, right)] if ranking.signals else []
    topics = [
        yes_or_no([signals[name] for name in weights["topic"]], kind == "own", share)
        for space, kind, share, ranking, _ in asked
        if kind != "near" and space.keys == "none" and (signals := topic_signals(ranking))
    ]
    weights = {**weights, "topic": dict(zip(weights["topic"], fit(topics, 1e-5).round(2).tolist(), strict=True))}
    hits, answerable = [], []
    for space, kind, share, ranking, right in asked:
        topic, (order, chances) = topic_odds(ranking, weights), ranking.best(as_passages=True)
        signals = np.stack(itemgetter(*weights["score"])(score_signals(ranking, order[:5], chances[:5], topic)), axis=1)
        is_right = np.isin(ranking.candidates.group[order[:5]], right)
        hits += [
            yes_or_no(row, yes, share / (4 if kind == "off" else 1)) for row, yes in zip(signals, is_right, strict=True)
        ]
        is_first_set = space.name == everything[0].name and space.unanswerable and space.is_plain
        answerable += [topic] if kind == "own" and is_first_set else []
    score = dict(zip(weights["score"], fit(hits, 1e-5).round(2).tolist(), strict=True))
    cut = (
        round(float(np.quantile(answerable, SILENCED, method="lower")), 2)
        if answerable
        else weights["cut_off"]["topic"]
    )
    return {**weights, "score": score, "cut_off": {**weights["cut_off"], "topic": cut}}


def small_workspaces(space: Labelled, embedder: Embedder, scratch: Path) -> Iterator[Labelled]:
    """A few of the answers alone, since the cut-off must suit a new workspace too."""
    for size in SMALL_SIZES:
        root = Path(tempfile.mkdtemp(dir=scratch))
        (root / "memory").mkdir()
        cases = []
        for number, case in enumerate(random.Random(size).sample(space.cases, min(size, len(space.cases)))):
            label = case.evidence[0]
            entries = [one.entry for one in space.memory._store.reader.in_file(label.path)]
            for entry in [one for one in entries if one.start_line <= label.lines[0] <= one.end_line]:
                path = f"memory/{entry.day or ''} {number}.md"
                (root / path).write_text(f"# {entry.context}\n- {' '.join(entry.body.split())}\n", "utf-8")
                cases.append(replace(case, evidence=[Label(path, [2])], also=[], stale=[]))
        share = space.share * len(space.cases) / len(SMALL_SIZES) / max(len(cases), 1) / 2
        yield Labelled(space.name, indexed(root, embedder), share, cases, [])


def indexed(root: Path, embedder: Embedder) -> Memory:
    memory = Memory(root, embedder=embedder)
    memory.reindex()
    return memory


def read_set(argument: str, embedder: Embedder, scratch: Path) -> Iterator[Labelled]:
    folder, _, share = argument.partition("=")
    found = []
    for file in sorted(Path(folder).glob(f"*/{QUESTIONS_FILE}")):
        for keys in ("none", "half", "all") if (file.parent / KINDS["keys"].path).exists() else ("none",):
            root = Path(tempfile.mkdtemp(dir=scratch), file.parent.name)
            shutil.copytree(file.parent, root, copy_function=shutil.copyfile, ignore=shutil.ignore_patterns(".memsvc"))
            root.chmod(0o700)
            memory = Memory(root, embedder=embedder)
            if known := list(memory._store.state["keys"].all()):
                count = int(len(known) * {"none": 1, "half": 0.5, "all": 0}[keys])
                memory._store.state["keys"].drop(random.Random(0).sample(known, count))
            memory.reindex()
            files = [root / name for name in (QUESTIONS_FILE, "unanswerable.jsonl") if (root / name).exists()]
            cases = [case for file in files for case in read_cases(file, cache(memory.get))]
            for own in dict.fromkeys((False, any(case.rewordings for case in cases))):
                asked = cases if own else [replace(case, rewordings=[]) for case in cases]
                answerable, others = [one for one in asked if one.evidence], [one for one in asked if not one.evidence]
                found.append(Labelled(folder, memory, 2 if keys == "none" else 1, answerable, others, keys, own))
    if not (total := sum(space.share * len(space.cases) for space in found)):
        raise SystemExit(f"{folder} holds no workspace with answerable questions in a {QUESTIONS_FILE}")
    return (replace(space, share=space.share * float(share or 1) / total) for space in found)


def report_left_out(spaces: list[Labelled], weights: Weights, examples: dict[int, list[Example]]) -> None:
    """Only the ranking is fitted again. The cut-off, which `answered` depends on, has seen every workspace."""
    own, fitted, rows = [space for space in spaces if space.name == spaces[0].name], {}, defaultdict(list)
    for space in own:
        if (name := space.memory.workspace.name) not in fitted:
            others = [one for one in spaces if one not in own or one.memory.workspace.name != name]
            fitted[name] = fitted_ranking(others, weights, examples)
        space.memory._searcher.weights = fitted[name]
        asked, unsaid = space.memory.workspace / "asked.jsonl", {} if space.is_reworded else {"rewordings": []}
        lines = (space.memory.workspace / QUESTIONS_FILE).read_text("utf-8").splitlines()
        asked.write_text("".join(f"{json.dumps(json.loads(line) | unsaid)}\n" for line in lines))
        rows[f"keys: {space.keys}" + ", reworded" * space.is_reworded].append(evaluate(space.memory, asked).overall)
    print(f"{'left out':22}" + "".join(f"{column:>15}" for column in COLUMNS))
    for name, scores in rows.items():
        counts = [[one.with_stale if column == "fresh" else one.answerable for column in COLUMNS] for one in scores]
        values = [[getattr(one, column) or 0 for column in COLUMNS] for one in scores]
        means = np.sum(np.multiply(values, counts), axis=0) / np.maximum(np.sum(counts, axis=0), 1)
        print(f"{name:22}" + "".join(f"{value:15.1f}" for value in means))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--write", action="store_true", help="change weights.toml, instead of printing it")
    parser.add_argument("--leave-one-out", action="store_true")
    parser.add_argument("--cache", type=Path, help="a file that keeps the vectors between runs")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        embedder = CachedEmbedder(embedder_for(DEFAULT_MODEL), arguments.cache or scratch / "vectors.db")
        spaces = [space for argument in arguments.sets for space in read_set(argument, embedder, scratch)]
        small = [one for space in spaces if space.is_plain for one in small_workspaces(space, embedder, scratch)]
        for memory in {space.memory for space in (*spaces, *small)}:
            stack.enter_context(memory)._store.indexer.embedding.load()
        # Some signals compare an entry with the leading ones, which the present weights choose.
        weights = default_weights()
        examples = {id(space): list(ranking_examples(space, weights)) for space in spaces}
        weights = fitted_calibration([*spaces, *small], spaces, fitted_ranking(spaces, weights, examples))
        if arguments.leave_one_out:
            report_left_out(spaces, weights, examples)
    document = tomlkit.parse(WEIGHTS_FILE.read_text("utf-8"))
    for table, values in weights.items():
        document[table].update(values)
    if arguments.write:
        WEIGHTS_FILE.write_text(tomlkit.dumps(document), "utf-8")
    else:
        print(tomlkit.dumps(document))


if __name__ == "__main__":
    main()
