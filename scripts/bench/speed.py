"""Measures memsvc beside the baseline, in one run, and prints a Markdown table. Linux only; needs the [st] extra.

python scripts/bench/speed.py [ENTRIES...]      default: 10000 100000
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from baseline import Baseline, load_model
from corpus import Corpus, FillerVectors, make_indexed_workspace, write_logs

from memsvc import Client, Memory, connect
from memsvc.config import DEFAULT_MODEL
from memsvc.models.choice import embedder_for

MEMSVC = str(Path(sys.executable).with_name("memsvc"))
QUESTIONS = 200
INDEXED_FOR_REAL = 600


def seconds(action: Callable, *arguments) -> float:
    started = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started


def row(measure: str, value: str) -> None:
    print(f"| {measure} | {value} |", flush=True)


def command_seconds(root: Path, *arguments: str) -> float:
    def run() -> None:
        subprocess.run([MEMSVC, *arguments], cwd=root, check=True, capture_output=True)

    return statistics.median(seconds(run) for _ in range(5))


@contextmanager
def serving(root: Path) -> Iterator[tuple[Client, int]]:
    server = subprocess.Popen([MEMSVC, "serve", "--port", "0"], cwd=root, stderr=subprocess.DEVNULL)
    try:
        while not (isinstance(client := connect(root), Client) and client.status().ready):
            if server.poll() is not None:
                sys.exit("the server did not start")
            time.sleep(0.2)
        yield client, server.pid
    finally:
        server.terminate()
        server.wait()


def save_until_found(client: Client, root: Path, number: int) -> None:
    with max((root / "memory").glob("*.md")).open("a", encoding="utf-8") as log:
        log.write(f"- The locker code is LOCK_{number}_X\n")
    while (found := client.search(f"LOCK_{number}_X")).degraded or not any(
        f"LOCK_{number}_X" in hit.snippet for hit in found.results
    ):
        time.sleep(0.005)


def measure_search(corpus: Corpus, size: int, root: Path, model, embedder) -> None:
    notes = [corpus.note() for _ in range(size)]
    # No question is asked twice.
    fresh = iter(lambda: corpus.question(notes), None)
    make_indexed_workspace(root, notes)
    at = f"{size:,} entries"
    row(f"`memsvc search`, no server, {at}", f"{command_seconds(root, 'search', next(fresh)):.2f} s")
    row(f"`memsvc reindex`, nothing changed, {at}", f"{command_seconds(root, 'reindex'):.2f} s")
    with serving(root) as (client, pid):
        for _ in range(5):
            client.search(next(fresh))
        # In turns, so that both meet the same load on the machine.
        questions = [next(fresh) for _ in range(QUESTIONS)]
        pairs = [(seconds(embedder.embed_query, text), seconds(client.search, text)) for text in questions]
        embed, search = 1000 * np.median(pairs, axis=0)
        idle = 1000 * np.percentile([taken for _, taken in pairs], 95)
        row(f"Search over HTTP, p50, {at}", f"{search:.1f} ms, {search / embed:.2f} × embedding alone ({embed:.1f} ms)")
        row(f"`memsvc search`, server up, {at}", f"{command_seconds(root, 'search', next(fresh)):.2f} s")
        saves = [seconds(save_until_found, client, root, number) for number in range(10)]
        row(f"Save to searchable, {at}", f"median {statistics.median(saves):.2f} s, worst of ten {max(saves):.2f} s")
        write_logs(root / "memory" / "bulk", [corpus.note() for _ in range(4000)])
        while not client.status().pending_vectors:
            time.sleep(0.05)
        busy = []
        for _ in range(QUESTIONS):
            busy.append(1000 * seconds(client.search, next(fresh)))
            time.sleep(0.05)
        if not client.status().pending_vectors:
            sys.exit("the bulk index ended before the searches did; give it more entries")
        p95 = np.percentile(busy, 95)
        row(f"Search p95 during a bulk index, {at}", f"{p95:.1f} ms, {p95 / idle:.2f} × idle ({idle:.1f} ms)")
        status = Path(f"/proc/{pid}/status").read_text()
        now, peak = (int(re.search(rf"{key}:\s*(\d+)", status)[1]) * 1024 // 10**6 for key in ("VmRSS", "VmHWM"))
        row(f"Server memory, {at}", f"{now} MB, peak {peak} MB")
    baseline = Baseline(model, notes, FillerVectors().embed_documents(notes))
    slow = 1000 * statistics.median(seconds(baseline.search, text) for text in questions[:30])
    row(f"Baseline search, p50, {at}", f"{slow:.0f} ms; memsvc is {slow / search:.1f} × faster")


def measure_indexing(corpus: Corpus, root: Path, model, embedder) -> None:
    notes = [corpus.note() for _ in range(INDEXED_FOR_REAL)]
    write_logs(root / "memory", notes)
    with Memory(root, embedder=embedder) as memory:
        ours = len(notes) / seconds(memory.reindex)
    theirs = len(notes) / seconds(model.encode, notes)
    row("First indexing", f"{ours:.0f} entries a second, {ours / theirs:.2f} × sentence-transformers ({theirs:.0f})")


def main() -> None:
    corpus, model, embedder = Corpus(seed=1), load_model(), embedder_for(DEFAULT_MODEL)
    model.encode("warm up"), embedder.embed_query("warm up")
    print("| Measure | Result |\n|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in [name for name in os.environ if name.startswith("MEMSVC_")]:
            del os.environ[name]
        os.environ["XDG_CONFIG_HOME"] = scratch
        measure_indexing(corpus, Path(scratch, "first"), model, embedder)
        for size in map(int, sys.argv[1:] or (10_000, 100_000)):
            measure_search(corpus, size, Path(scratch, str(size)), model, embedder)


if __name__ == "__main__":
    main()
