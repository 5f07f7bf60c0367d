"""The operations that kills.py cuts short, and what must hold of a workspace afterwards.

Every fact has a mark of its own, such as `kq1007z`, so the files can be checked without memsvc's help.
"""

import itertools
import json
import random
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scripted_model import ScriptedModel, key_word
from support import WordEmbedder

from memsvc import Hit, Memory
from memsvc.core.memory import importer_of
from memsvc.core.transcripts.sources import find_sources
from memsvc.models.embedder import Embedder, Vectors

_MARK = re.compile(r"kq\d+z")
_QUERY = "spare key locker decided parcel shed crate zugzwang"  # Only keys hold the last word.
_NOTES = ("MEMORY.md", "USER.md", "memory/")
_WHOLE_LINE = re.compile(
    r"|#+ .+|\| Key \| Place \||\|---\|---\|"
    r"|( *- .*kq\d+z.*\.|\| .*kq\d+z.* \|)( <!-- m:\w+ \w+ \w+ -->)?( <!-- outdated: replaced by \w+ -->)?"
)
# A file's text, in which `old` is corrected and its neighbours must stay, and the correction.
_SHAPES = {
    "row": ("| Key | Place |\n|---|---|\n| Gate | {above} |\n| Shed | {old} |\n| Van | {below} |", "| Shed | {new} |"),
    "item": (
        "- The depot {above} has two doors.\n  - The shed code is {old}.\n  - Vans park in bay {below}.",
        "The shed code is {new}.",
    ),
    "line": (
        "- The gate faces {above}.\n- The shed code is {old}.\n- Vans park in bay {below}.",
        "The shed code is {new}.",
    ),
}


class CachedEmbedder:
    """Every fresh index asks for the same texts."""

    def __init__(self, model: Embedder) -> None:
        self.model, self.name = model, model.name
        self.embed_query = cache(model.embed_query)
        self._vector = cache(lambda text: model.embed_documents([text])[0])

    def embed_documents(self, texts: Sequence[str]) -> Vectors:
        return np.array([self._vector(text) for text in texts])


@dataclass(frozen=True)
class Operation:
    run: Callable[[Memory], object]
    acknowledge: Callable[[], list[str]]  # Records what is promised from now on, and says what was left undone.
    llm: Callable[[str], str] | None = None


class Scene:
    def __init__(self, root: Path, chance: random.Random, embedder: CachedEmbedder | None = None) -> None:
        self.root = root
        self.embedder = embedder or CachedEmbedder(WordEmbedder())
        self.chance = chance
        self.kept: set[str] = set()
        self.forgotten: set[str] = set()
        self._fresh: tuple[object, tuple[object, dict[object, float]]] = (None, (None, {}))  # by the files
        self._numbers = itertools.count(1000)
        (root / "memory").mkdir(parents=True)
        # So small that beliefs have to move out to make room.
        (root / "memsvc.toml").write_text("memory_budget = 600\n")
        self.kept.add(mark := self.mark())
        (root / "MEMORY.md").write_text(f"# Memory\n\n- {fact(mark)}\n")

    def open(self, root: Path | None = None, llm: Callable[[str], str] | None = None) -> Memory:
        return Memory(root or self.root, embedder=self.embedder, llm=llm)

    def mark(self) -> str:
        return f"kq{next(self._numbers)}z"

    def files(self, pattern: str = "*") -> dict[str, bytes]:
        found = {file.relative_to(self.root).as_posix(): file for file in self.root.rglob(pattern) if file.is_file()}
        return {path: file.read_bytes() for path, file in found.items() if not path.startswith(".memsvc/")}

    def file_breaches(self) -> list[str]:
        breaches = [f"lost: {mark}" for mark in self.kept - self.in_notes().keys()]
        for file in filter(Path.is_file, self.root.rglob("*")):
            data = file.read_bytes()
            breaches += [f"came back: {mark} in {file.name}" for mark in self.forgotten if mark.encode() in data]
        return breaches + [f"torn: {path}" for path, data in self.files().items() if _is_torn(path, data)]

    def in_notes(self, *paths: str) -> Counter[str]:
        notes = [data for path, data in self.files("*.md").items() if path.startswith(paths or _NOTES)]
        return Counter(_MARK.findall(b"".join(notes).decode(errors="replace")))

    def in_beliefs(self) -> Counter[str]:
        return self.in_notes("MEMORY.md", "memory/beliefs.md")

    def index_breaches(self) -> list[str]:
        if self._fresh[0] != (files := self.files()):
            with tempfile.TemporaryDirectory() as folder:
                copy = shutil.copytree(self.root, Path(folder, "copy"), ignore=shutil.ignore_patterns(".memsvc"))
                self._fresh = files, self._answers(copy)
        (counts, hits), (fresh_counts, fresh_hits) = self._answers(self.root), self._fresh[1]
        if (counts, hits.keys()) != (fresh_counts, fresh_hits.keys()):
            return [f"the index differs: {counts} against {fresh_counts}, {list(hits.keys() ^ fresh_hits.keys())[:3]}"]
        return [f"the index differs: scores of {hit}" for hit in hits if abs(hits[hit] - fresh_hits[hit]) > 2e-3][:1]

    def _answers(self, root: Path) -> tuple[object, dict[object, float]]:
        """Every entry as the index holds it, and the scores of a search."""
        with self.open(root) as memory:
            memory.reindex()
            status = memory.status()
            with memory._store.reader.reading() as now:
                hits: dict[object, float] = dict.fromkeys(map(repr, now.located(range(len(now.table.day)))), 0)
                keyed = int(now.table.has_own_keys.sum())
            # A turn gives way to its note, so they are searched apart.
            every = self.files()
            for paths in ([path for path in every if path.startswith(part)] for part in (_NOTES, "journal/2")):
                hits |= {
                    (hit.id, hit.path, hit.start_line, hit.snippet): hit.score for hit in _every_hit(memory, paths)
                }
        return (status.files, status.entries, status.pending_vectors, keyed), hits

    def keep(self, marks: list[str], counted: Counter[str]) -> list[str]:
        self.kept.update(marks)
        return [f"unfinished: {mark} is noted {counted[mark]} times" for mark in marks if counted[mark] != 1]


def _every_hit(memory: Memory, paths: list[str]) -> list[Hit]:
    hits = memory.search(_QUERY, paths=paths, limit=100, min_score=0, count_recalls=False).results if paths else []
    if len(hits) < 100 or len(paths) == 1:
        return hits
    return _every_hit(memory, paths[::2]) + _every_hit(memory, paths[1::2])


def _is_torn(path: str, data: bytes) -> bool:
    if not path.endswith((".md", ".jsonl")):
        return False
    try:
        *lines, rest = data.decode().split("\n")
        if path.endswith(".jsonl"):
            return bool(rest) or not all(json.loads(line) for line in lines)
    except ValueError:
        return True
    return bool(rest) or not (path.startswith("state/") or all(map(_WHOLE_LINE.fullmatch, lines)))


def fact(mark: str) -> str:
    return f"The spare key is in locker {mark}."


def said(marks: list[str]) -> list[dict[str, str]]:
    """Over three days, so that a flush writes several logs and journal files."""
    return [
        {"role": "user", "content": f"Remember that we ship parcel {mark} by rail.", "time": f"2026-03-0{day}T10:00:00"}
        for mark, day in zip(marks, itertools.cycle((1, 2, 3)))
    ]


def remember(scene: Scene, durable: bool = False) -> Operation:
    mark = scene.mark()
    return Operation(
        lambda memory: memory.remember(fact(mark), durable=durable),
        lambda: scene.keep([mark], scene.in_beliefs() if durable else scene.in_notes()),
    )


def supersede(scene: Scene) -> Operation:
    """Of a log entry, or of a belief with the log entry behind it. The new words may be on file already."""
    old, new = scene.mark(), scene.mark()
    durable, is_on_file = scene.chance.random() < 0.7, scene.chance.random() < 0.3
    with scene.open() as memory:
        ids = [memory.remember(fact(old), durable=lasting).id for lasting in sorted({False, durable})]
        if is_on_file:
            memory.remember(fact(new), durable=durable)

    def acknowledge() -> list[str]:
        with scene.open() as memory:
            stands = {memory.why(key).state for key in ids} != {"superseded"} or scene.in_beliefs()[old]
        return scene.keep([new], scene.in_notes()) + ([f"unfinished: {old} is not superseded"] if stands else [])

    return Operation(lambda memory: memory.remember(fact(new), supersedes=ids[-1]), acknowledge)


def correct(scene: Scene, by_owner: bool = False) -> Operation:
    """Of a table's row, a nested item or a log's line, each under a heading. Only that line may change."""
    marks = {name: scene.mark() for name in ("above", "old", "below", "new")}
    shape = scene.chance.choice(list(_SHAPES))
    text, correction = (one.format(**marks) for one in _SHAPES[shape])
    file = scene.root / (
        "memory/2026-03-01.md" if shape == "line" else scene.chance.choice(["USER.md", "memory/yard.md"])
    )
    with file.open("a") as stream:
        stream.write(f"\n## Yard {marks['old'][2:-1]}\n\n{text}\n\n")
    scene.kept.update((marks["above"], marks["below"]))
    before = file.read_text().split("\n")
    with scene.open() as memory:
        hits = memory.search(marks["old"], passages=False, count_recalls=False).results
    [old] = [hit.id for hit in hits if marks["old"] in hit.snippet]

    def acknowledge() -> list[str]:
        pairs = itertools.zip_longest(before, file.read_text().split("\n"), fillvalue="")
        changed = [(_MARK.findall(was), _MARK.findall(now)) for was, now in pairs if was != now]
        with scene.open() as memory:
            is_linked = memory.why(old).state == "superseded"
        is_done = is_linked and changed == [([marks["old"]], [marks["new"]])]
        undone = [] if is_done else [f"unfinished: the {shape} with {marks['old']} changed as {changed}, {is_linked=}"]
        return scene.keep([marks["new"]], scene.in_notes()) + undone

    if by_owner:
        return Operation(lambda memory: memory.owner.correct(old, correction), acknowledge)
    return Operation(lambda memory: memory.remember(correction, supersedes=old), acknowledge)


def captured(scene: Scene, marks: list[str]) -> list[str]:
    """Each must be in one turn and in one note."""
    records = [json.loads(line) for data in scene.files("2*.jsonl").values() for line in data.splitlines()]
    turns = Counter(_MARK.findall(" ".join(record["text"] for record in records if record["kind"] == "turn")))
    return scene.keep(marks, scene.in_notes()) + scene.keep(marks, turns)


def flush(scene: Scene) -> Operation:
    marks = [scene.mark() for _ in range(4)]
    return Operation(lambda memory: memory.flush(f"talk-{marks[0][2:]}", said(marks)), lambda: captured(scene, marks))


def flush_by_model(scene: Scene) -> Operation:
    """One of its notes replaces a log entry, or asks the owner about replacing a belief."""
    old, marks, durable = scene.mark(), [scene.mark() for _ in range(3)], scene.chance.random() < 0.3
    with scene.open() as memory:
        old_id = memory.remember(said([old])[0]["content"], durable=durable).id
    scene.kept.add(old)

    def acknowledge() -> list[str]:
        with scene.open() as memory:
            asked = sum(marks[1] in item.text for item in memory.review().items)
            outcome = (asked, memory.why(old_id).state == "superseded")
        undone = [] if outcome == (durable, not durable) else [f"unfinished: {old} is (in review, replaced) {outcome}"]
        return captured(scene, marks) + undone

    model = ScriptedModel(_MARK, {marks[1]: old_id})
    return Operation(lambda memory: memory.flush(f"talk-{old[2:]}", said(marks)), acknowledge, model)


def jobs_left(scene: Scene) -> list[str]:
    with scene.open(llm=ScriptedModel(_MARK)) as memory:
        status = memory.status()
    left = (status.waiting_turns, status.waiting_jobs, status.failing_jobs, status.set_aside_jobs)
    return [f"unfinished: the queue has (turns, waiting, failing, set aside) {left}"] if any(left) else []


def take_notes(scene: Scene) -> Operation:
    """The queue, with two conversations and a hand edit waiting."""
    marks, old, new = [scene.mark() for _ in range(4)], scene.mark(), scene.mark()
    file = scene.root / "USER.md"
    with file.open("a") as stream:
        stream.write(f"\n## Desk {old[2:-1]}\n\n- The desk stands in room {old}.\n\n")
    with scene.open() as memory:
        memory.reindex()
        file.write_text(file.read_text().replace(f"stands in room {old}", f"has moved to the annex {new}"))
        for part in (marks[:2], marks[2:]):
            memory.flush(f"talk-{part[0][2:]}", said(part), defer=True)
    scene.kept.add(new)
    return Operation(Memory.take_notes, lambda: captured(scene, marks) + jobs_left(scene), ScriptedModel(_MARK))


def write_keys(scene: Scene) -> Operation:
    """For new passages and an exchange, and for whatever else has none."""
    marks = [scene.mark() for _ in range(3)]
    # Of passages that differ only in their numbers, just one gets keys.
    words = ["".join(scene.chance.choices("aeioulmnrst", k=9)) for _ in marks]
    lines = [f"## {word}\n\n- The {word} weighs {mark}.\n\n" for word, mark in zip(words, marks, strict=True)]
    (scene.root / f"memory/weights-{marks[0][2:-1]}.md").write_text("".join(lines[:2]))
    with scene.open() as memory:
        memory.flush(f"talk-{marks[2][2:]}", [{"role": "user", "content": f"Does the {words[2]} weigh {marks[2]}?"}])
    scene.kept.update(marks[:2])

    def acknowledge() -> list[str]:
        with scene.open() as memory:
            left = memory.write_keys().left
        keys = b"".join(scene.files("keys.jsonl").values()).decode()
        unkeyed = [mark for mark in marks if key_word(mark) not in keys]
        return [f"unfinished: {left} wait for keys, and no key is kept for {unkeyed}"] if left or unkeyed else []

    return Operation(lambda memory: memory.write_keys(apply=True), acknowledge, ScriptedModel(_MARK))


def import_(scene: Scene) -> Operation:
    """Of two transcripts, with notes by the rules or by a model."""
    marks, by_model = [scene.mark() for _ in range(4)], scene.chance.random() < 0.5
    folder = scene.root.with_name(f"{scene.root.name}-{marks[0]}")
    folder.mkdir()
    for part in (marks[:2], marks[2:]):
        (folder / f"past-{part[0][2:]}.jsonl").write_text("".join(f"{json.dumps(turn)}\n" for turn in said(part)))

    def run(memory: Memory) -> None:
        importer = importer_of(memory)
        result = importer.journal(find_sources(folder, scene.root), None, lambda *_: None)
        importer.take_notes(result, by_model, lambda *_: None)

    return Operation(run, lambda: captured(scene, marks), ScriptedModel(_MARK) if by_model else None)


def forget(scene: Scene) -> Operation:
    """Of a fact that is in a turn, a log, a belief and their keys, and perhaps in a note that was written by hand."""
    mark = scene.mark()
    words = said([mark])[0]["content"]
    if is_by_hand := scene.chance.random() < 0.3:
        with (scene.root / "memory/by-hand.md").open("a") as stream:
            stream.write(f"- {words}\n")
    with scene.open() as memory:
        saved = memory.flush(f"talk-{mark[2:]}", said([mark])).saved
        # The ledger links no line that was written by hand, so only its words reach it.
        wanted = {"text": mark} if is_by_hand else {"id": memory.owner.promote(saved[0].id).id}
    with scene.open(llm=ScriptedModel(_MARK)) as memory:
        memory.write_keys(apply=True)
    return Operation(lambda memory: memory.forget(**wanted), lambda: scene.forgotten.add(mark) or [])


def dream(scene: Scene) -> Operation:
    marks = [scene.mark(), scene.mark()]
    with scene.open() as memory:
        ids = [memory.remember(f"The {mark} crate holds {mark[2:-1]} spare bolts.").id for mark in marks]
        for mark in marks * 4:
            memory.search(mark, limit=1)
    scene.kept.update(marks)

    def acknowledge() -> list[str]:
        # Without this link, a belief that the owner deletes would be promoted again.
        with scene.open() as memory:
            unlinked = [
                key for key in ids if [change.kind for change in memory.why(key).changes].count("promoted") != 1
            ]
        return scene.keep(marks, scene.in_beliefs()) + [f"unfinished: {key} has no promoted copy" for key in unlinked]

    return Operation(lambda memory: memory.dream(apply=True), acknowledge)


def reindex(scene: Scene) -> Operation:
    """Of new notes, by force, or from nothing."""
    marks = [scene.mark() for _ in range(5)]
    (scene.root / f"memory/topic-{marks[0][2:-1]}.md").write_text("".join(f"- {fact(mark)}\n" for mark in marks))
    scene.kept.update(marks)
    if (way := scene.chance.choice(["new notes", "force", "nothing"])) == "nothing":
        shutil.rmtree(scene.root / ".memsvc", ignore_errors=True)

    def acknowledge() -> list[str]:
        with scene.open() as memory:
            return [] if memory.status().ready else ["unfinished: the index is not ready"]

    return Operation(lambda memory: memory.reindex(force=way == "force"), acknowledge)


KINDS: dict[str, Callable[[Scene], Operation]] = {
    "remember": remember,
    "remember --durable": lambda scene: remember(scene, durable=True),
    "remember --supersedes": supersede,
    "remember, in place": correct,
    "the owner's correct": lambda scene: correct(scene, by_owner=True),
    "flush": flush,
    "flush with a model": flush_by_model,
    "notes take": take_notes,
    "notes keys": write_keys,
    "import": import_,
    "forget": forget,
    "dream --apply": dream,
    "reindex": reindex,
}
