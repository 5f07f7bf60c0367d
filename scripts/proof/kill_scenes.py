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
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from support import WordEmbedder

from memsvc import Memory

_MARK = re.compile(r"kq\d+z")
_WHOLE_LINE = re.compile(r"|#+ .+|- .*kq\d+z.*\.( <!-- m:\w+ \w+ \w+ -->)?( <!-- outdated: replaced by \w+ -->)?")


@dataclass(frozen=True)
class Operation:
    run: Callable[[Memory], object]
    acknowledge: Callable[[], list[str]]  # Records what is promised from now on, and says what was left undone.


class Scene:
    def __init__(self, root: Path, chance: random.Random) -> None:
        self.root = root
        self.chance = chance
        self.kept: set[str] = set()
        self.forgotten: set[str] = set()
        self._numbers = itertools.count(1000)
        (root / "memory").mkdir(parents=True)
        # So small that beliefs have to move out to make room.
        (root / "memsvc.toml").write_text("memory_budget = 600\n")
        self.kept.add(mark := self.mark())
        (root / "MEMORY.md").write_text(f"# Memory\n\n- {fact(mark)}\n")

    def open(self, root: Path | None = None) -> Memory:
        return Memory(root or self.root, embedder=WordEmbedder())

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
        notes = [data for path, data in self.files("*.md").items() if path.startswith(paths or ("MEMORY", "memory/"))]
        return Counter(_MARK.findall(b"".join(notes).decode(errors="replace")))

    def in_beliefs(self) -> Counter[str]:
        return self.in_notes("MEMORY.md", "memory/beliefs.md")

    def index_breaches(self) -> list[str]:
        with tempfile.TemporaryDirectory() as folder:
            copy = shutil.copytree(self.root, Path(folder, "copy"), ignore=shutil.ignore_patterns(".memsvc"))
            (counts, hits), (fresh_counts, fresh_hits) = self._answers(self.root), self._answers(copy)
        if (counts, hits.keys()) != (fresh_counts, fresh_hits.keys()):
            return [f"the index differs: {counts} against {fresh_counts}, {list(hits.keys() ^ fresh_hits.keys())[:3]}"]
        return [f"the index differs: scores of {hit}" for hit in hits if abs(hits[hit] - fresh_hits[hit]) > 2e-3][:1]

    def _answers(self, root: Path) -> tuple[object, dict[object, float]]:
        hits: dict[object, float] = {}
        with self.open(root) as memory:
            memory.reindex()
            for query, path in itertools.product(("spare key locker", "decided parcel"), self.files()):
                if path.startswith(("MEMORY.md", "memory/", "journal/2")):
                    found = memory.search(query, paths=[path], limit=100, min_score=0, count_recalls=False)
                    hits |= {(query, hit.id, path, hit.start_line, hit.snippet): hit.score for hit in found.results}
            status = memory.status()
        return (status.files, status.entries, status.pending_vectors), hits

    def keep(self, marks: list[str], counted: Counter[str]) -> list[str]:
        self.kept.update(marks)
        return [f"unfinished: {mark} is noted {counted[mark]} times" for mark in marks if counted[mark] != 1]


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
        {"role": "user", "content": f"We decided to ship parcel {mark} by rail.", "time": f"2026-03-0{day}T10:00:00"}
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


def flush(scene: Scene) -> Operation:
    marks = [scene.mark() for _ in range(4)]

    def acknowledge() -> list[str]:
        records = [json.loads(line) for data in scene.files("2*.jsonl").values() for line in data.splitlines()]
        turns = Counter(_MARK.findall(" ".join(record["text"] for record in records if record["kind"] == "turn")))
        return scene.keep(marks, scene.in_notes()) + scene.keep(marks, turns)

    return Operation(lambda memory: memory.flush(f"talk-{marks[0][2:]}", said(marks)), acknowledge)


def forget(scene: Scene) -> Operation:
    """Of a fact that is in a turn, and either in a log and a belief or in a note that was written by hand."""
    mark = scene.mark()
    words = said([mark])[0]["content"]
    if scene.chance.random() < 0.5:
        with (scene.root / "memory/by-hand.md").open("a") as stream:
            stream.write(f"- {words}\n")
    with scene.open() as memory:
        saved = memory.flush(f"talk-{mark[2:]}", said([mark])).saved
        note = memory.remember(saved[0].text if saved else words, durable=bool(saved))
    wanted = scene.chance.choice([{"id": note.id}, {"id": note.id}, {"text": mark}])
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
    "flush": flush,
    "forget": forget,
    "dream --apply": dream,
    "reindex": reindex,
}
