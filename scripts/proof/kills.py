"""Kills a worker with SIGKILL inside each kind of write, and checks the workspace after every kill.

The worker is forked from this process and has the tests' toy embedder, so that a kill costs no model load. With
--real-embedder it has the real model, and fills in vectors in the background as a server does. Half the kills come
after a random time, and half at a random sync to disk, since the gaps between two writes are too short for a timer to
find. A kill counts only if the operation had begun and had not returned.
"""

import argparse
import itertools
import os
import random
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests" / "helpers"))

from kill_scenes import KINDS, CachedEmbedder, Operation, Scene

from memsvc import Memory, MemsvcError
from memsvc.config import DEFAULT_MODEL
from memsvc.models.choice import embedder_for

KILLS_PER_WORKSPACE = 2 * len(KINDS)  # Every check builds a fresh index, so a workspace must stay small.


@dataclass
class Tally:
    kills: Counter[str] = field(default_factory=Counter)
    half_done: int = 0
    acknowledged: int = 0
    breaches: list[str] = field(default_factory=list)
    seconds: float = 0.0  # of the last run that was not cut
    syncs: int = 0


def work(scene: Scene, operation: Operation, pipe: int, fatal_sync: int | None) -> None:
    """Writes `b` to the pipe as it begins, `s` at each sync and `a` as its acknowledgement."""
    real_sync, syncs = os.fsync, itertools.count()

    def sync(descriptor: int) -> None:
        if next(syncs) == fatal_sync:
            os.kill(os.getpid(), signal.SIGKILL)
        os.write(pipe, b"s")
        real_sync(descriptor)

    is_real = scene.embedder.name == DEFAULT_MODEL
    with Memory(scene.root, embedder=scene.embedder.model, llm=operation.llm) as memory:
        os.write(pipe, b"b")
        os.fsync = sync
        if is_real:
            memory._store.indexer.watch(with_events=False)
        operation.run(memory)
        os.fsync = real_sync
        os.write(pipe, b"a")
        os._exit(0)


def attempt(scene: Scene, operation: Operation, tally: Tally, chance: random.Random) -> str | None:
    """How the worker was killed, or None if it acknowledged. The first of a kind runs whole, to be measured."""
    fatal_sync = chance.randrange(tally.syncs) if tally.syncs and tally.kills.total() % 2 == 0 else None
    delay = chance.random() * tally.seconds
    reading, writing = os.pipe()
    if not (worker := os.fork()):
        try:
            work(scene, operation, writing, fatal_sync)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        pipe.read(1)
        began = time.monotonic()
        if delay and fatal_sync is None:
            time.sleep(delay)
            os.kill(worker, signal.SIGKILL)
        heard = pipe.read()
    was_killed = os.WIFSIGNALED(os.waitpid(worker, 0)[1])
    if b"a" in heard:
        tally.seconds, tally.syncs = time.monotonic() - began, heard.count(b"s")
        return None
    if not was_killed:
        raise MemsvcError("the worker failed")
    return "timer" if fatal_sync is None else "sync"


def kill_once(scene: Scene, kind: str, tally: Tally, chance: random.Random) -> None:
    """Runs operations of one kind until a kill lands inside one."""
    how = None
    while how is None and not tally.breaches:
        operation = KINDS[kind](scene)
        before = scene.files()
        if how := attempt(scene, operation, tally, chance):
            tally.kills[how] += 1
            tally.half_done += scene.files() != before
            tally.breaches += scene.file_breaches()
            # A comparison brings the index up to date, and the repeat should meet it both ways.
            if chance.random() < 0.5:
                tally.breaches += scene.index_breaches()
            with scene.open(llm=operation.llm) as memory:
                operation.run(memory)
        else:
            tally.acknowledged += 1
        tally.breaches += operation.acknowledge() + scene.file_breaches()
    tally.breaches += scene.index_breaches()


def prove(folder: Path, kills: int, seed: int, embedder: CachedEmbedder | None) -> dict[str, Tally]:
    chance, tallies = random.Random(seed), {kind: Tally() for kind in KINDS}
    for number, kind in zip(range(kills), itertools.cycle(KINDS)):
        if number % KILLS_PER_WORKSPACE == 0:
            scene = Scene(folder / str(number), chance, embedder)
        try:
            kill_once(scene, kind, tallies[kind], chance)
        except MemsvcError as error:
            tallies[kind].breaches.append(f"refused: {error}")
        if tallies[kind].breaches:  # What follows would only repeat it.
            break
    return tallies


def real_embedder() -> CachedEmbedder:
    """Loaded on one core, so that it starts no threads, which a fork would lose."""
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    os.sched_setaffinity(0, [min(cores := os.sched_getaffinity(0))])
    (model := embedder_for(DEFAULT_MODEL)).embed_query("load")
    os.sched_setaffinity(0, cores)
    return CachedEmbedder(model)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--real-embedder", action="store_true")
    arguments = parser.parse_args()
    embedder, began = real_embedder() if arguments.real_embedder else None, time.monotonic()
    # A killed process loses nothing that it has written, on a disk or not, and syncs to memory cost no time.
    tempfile.tempdir = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory() as folder:
        tallies = prove(Path(folder).resolve(), arguments.kills, arguments.seed, embedder)
    seconds = time.monotonic() - began
    print(f"Seed {arguments.seed}, with {DEFAULT_MODEL if embedder else 'a toy embedder'}, in {seconds:.0f} s.\n")
    print("| Operation | Kills inside it | By timer | At a sync | Files had changed | Ran whole | Breaches |")
    print("|---" * 7 + "|")
    for kind, tally in tallies.items():
        kills = (tally.kills.total(), tally.kills["timer"], tally.kills["sync"])
        print("|", " | ".join(map(str, (kind, *kills, tally.half_done, tally.acknowledged, len(tally.breaches)))), "|")
    breaches = [f"{kind}: {breach}" for kind, tally in tallies.items() for breach in tally.breaches]
    for breach in breaches:
        print(breach, file=sys.stderr)
    return 1 if breaches else 0


if __name__ == "__main__":
    sys.exit(main())
