"""One scenario of speed.py, run in the current folder. It uses only what every release offers, and prints JSON."""

import base64
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from pathlib import Path

import psutil
from corpus import Corpus, FillerVectors

from memsvc import Client, Memory, connect

Rows = Iterator[tuple[str, float, str]]
MEMSVC = [sys.executable, "-m", "memsvc"]
PEAK = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)\n"
PEAK += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
corpus = Corpus(seed=1)


def seconds(action: Callable, *arguments, **options) -> float:
    started = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - started


def command(root: Path, *arguments: str, stdin: str = "") -> None:
    done = subprocess.run([*MEMSVC, *arguments, "--workspace", root], input=stdin, text=True, capture_output=True)
    if done.returncode:
        sys.exit(done.stderr)


def workspace(name: str, notes: list[str], per_day: int = 40) -> Path:
    """Daily logs of passages: a heading that names a subject, over five lines."""
    (logs := Path(name, "memory").resolve()).mkdir(parents=True)
    for back, start in enumerate(range(0, len(notes), per_day)):
        lines = []
        for number, note in enumerate(notes[start : start + per_day]):
            lines += [f"\n## {' '.join(note.split()[:4])}\n"] * (number % 5 == 0) + [f"- {note}"]
        (logs / f"{date.today() - timedelta(back)}.md").write_text("\n".join(lines) + "\n", "utf-8")
    return logs.parent


def indexed(root: Path) -> Path:
    with Memory(root, embedder=FillerVectors()) as memory:
        memory.reindex()
    return root


@contextmanager
def serving(root: Path) -> Iterator[tuple[Client, psutil.Process]]:
    server = subprocess.Popen([*MEMSVC, "serve", "--port", "0", "--workspace", root], stderr=subprocess.DEVNULL)
    try:
        while not (isinstance(client := connect(root), Client) and client.status().ready):
            if server.poll() is not None:
                sys.exit("the server did not start")
            time.sleep(0.5)
        yield client, psutil.Process(server.pid)
    finally:
        server.terminate()
        server.wait()


def record(number: int, content: object) -> str:
    """In the shape of Claude Code's transcripts."""
    role, said = ("user", "assistant")[number % 2], datetime(2026, 3, 2) + timedelta(seconds=10 * number)
    head = {"type": role, "uuid": str(uuid.UUID(int=number)), "sessionId": "bench", "timestamp": said.isoformat()}
    return json.dumps(head | {"message": {"role": role, "content": content}}, ensure_ascii=False) + "\n"


def remember() -> Rows:
    sizes = {"100 lines in today's log": (100, 100), "10,000 lines in today's log": (10_000, 10_000)}
    sizes |= {"50 files": (100, 2), "5,000 files": (10_000, 2)}
    for number, (label, (count, per_day)) in enumerate(sizes.items()):
        with Memory(workspace(str(number), [corpus.note() for _ in range(count)], per_day)) as memory:
            times = [seconds(memory.remember, corpus.note()) for _ in range(9)]
        yield f"`remember` with {label}", 1000 * statistics.median(times[2:]), "ms"


def transcript() -> Rows:
    """The CPU time of a server, from the hook until the turn is in the journal and the flush has ended."""

    def flush(root: Path, file: Path, client: Client, server: psutil.Process, word: str) -> float:
        before = sum(server.cpu_times()[:2])
        event = {"hook_event_name": "PreCompact", "session_id": "bench", "transcript_path": str(file)}
        command(root, "hook", "--no-server", stdin=json.dumps(event))
        while any(root.glob("state/spool/*.jsonl")):
            time.sleep(0.05)
        spent = sum(server.cpu_times()[:2]) - before
        if not client.search(word).results:
            sys.exit("the turn was not flushed")
        return spent

    for count in (600, 6000):
        root, file = workspace(str(count), []), Path(f"{count}.jsonl").resolve()
        file.write_text("".join(record(number, f"{corpus.note()} {corpus.note()}") for number in range(count)))
        with Memory(root, embedder=FillerVectors()) as memory:
            records = map(json.loads, file.read_text().splitlines())
            memory.flush("bench", [one["message"] | {"id": one["uuid"], "time": one["timestamp"]} for one in records])
        with serving(indexed(root)) as (client, server):
            times = []
            for number in range(count, count + 6):
                with file.open("a") as stream:
                    stream.write(record(number, f"Turn TURN_{number} is done."))
                times.append(flush(root, file, client, server, f"TURN_{number}"))
        yield f"Flushing one more turn of {count:,} records, CPU time", 1000 * statistics.median(times[1:]), "ms"


def hook() -> Rows:
    root = workspace("hook", [corpus.note() for _ in range(200)])
    event = json.dumps({"hook_event_name": "SessionStart", "source": "startup", "session_id": "bench"})
    times = [seconds(command, root, "hook", "--no-server", stdin=event) for _ in range(21)]
    yield "The `SessionStart` hook with no server", 1000 * statistics.median(times), "ms"


def screenshots() -> Rows:
    source = {"type": "base64", "media_type": "image/png"}
    with Path("shots.jsonl").open("w") as stream:
        for number in range(0, 520, 2):
            image = {"type": "image", "source": source | {"data": base64.b64encode(random.randbytes(749_000)).decode()}}
            stream.write(record(number, [{"type": "text", "text": f"{corpus.note()} 👍"}, image]))
    flush = [*MEMSVC, "flush", "shots.jsonl", "--workspace", workspace("shots", [])]
    kibibytes = int(subprocess.check_output([sys.executable, "-c", PEAK, *flush]))
    yield "Peak memory for 260 MB of screenshots", kibibytes * 1024 / 1e6, "MB"


def indexing() -> Rows:
    command(workspace("warm", [corpus.note()]), "reindex")  # The model's graph is built once.
    root = shutil.copytree(sys.argv[2], "notes", ignore=shutil.ignore_patterns(".memsvc"))
    yield "First indexing", seconds(command, Path(root), "reindex"), "s"


def importing() -> Rows:
    command(workspace("warm", [corpus.note()]), "reindex")
    root, before = workspace("history", []), sum(os.times()[2:4])
    command(root, "import", sys.argv[2], "--no-model")
    command(root, "reindex")
    yield "Import and reindex of the transcripts, CPU time", sum(os.times()[2:4]) - before, "s"


def search(count: int) -> Rows:
    notes, at = [corpus.note() for _ in range(count)], f"{count:,} entries"
    root = indexed(workspace("search", notes))
    cold = [seconds(command, root, "search", corpus.question(notes)) for _ in range(5)]
    yield f"`memsvc search` with no server, {at}", statistics.median(cold), "s"
    with serving(root) as (client, server):
        times = [seconds(client.search, corpus.question(notes)) for _ in range(205)]
        yield f"Search over HTTP, p50, {at}", 1000 * statistics.median(times[5:]), "ms"
        saves = [seconds(save_until_found, client, root, f"LOCK_{number}_X") for number in range(10)]
        yield f"Saving a file until it is found, {at}", 1000 * statistics.median(saves), "ms"
        yield f"Server memory, {at}", server.memory_info().rss / 1e6, "MB"


def save_until_found(client: Client, root: Path, code: str) -> None:
    with (root / f"memory/{date.today()}.md").open("a", encoding="utf-8") as log:
        log.write(f"- The locker code is {code}\n")
    while (found := client.search(code)).degraded or not any(code in hit.snippet for hit in found.results):
        time.sleep(0.005)


def journal() -> Rows:
    """A year of 100,000 turns, beside 10,000 entries of notes."""
    notes = [corpus.note() for _ in range(10_000)]
    (folder := workspace("year", notes) / "journal").mkdir()
    for back in range(400):
        day, lines = date.today() - timedelta(back), []
        for number in range(250):
            role, source = (("user", "user"), ("assistant", "agent"))[number % 2]
            head = {"v": 1, "id": f"t{back:07}{number:07}", "time": f"{day}T10:00:00+00:00", "kind": "turn"}
            text = corpus.note() + " It is Quillfeather's." * (back % 100 == number == 0)
            lines.append(head | {"session": f"{day}-{number // 50}", "role": role, "source": source, "text": text})
        lines.append(head | {"id": f"f{back}", "kind": "flushed", "turns": [line["id"] for line in lines]})
        (folder / f"{day}.jsonl").write_text("".join(json.dumps(one, separators=(",", ":")) + "\n" for one in lines))
    root = indexed(folder.parent)
    with serving(root) as (client, _):
        first = seconds(client.context, corpus.question(notes), max_tokens=400)
    yield "The first prompt's context, 100,000 turns", 1000 * first, "ms"
    with Memory(root) as memory:
        yield "The first `check`, 100,000 turns", seconds(memory.check), "s"
        yield "`forget` of one word, 100,000 turns", seconds(memory.forget, text="Quillfeather"), "s"


if __name__ == "__main__":
    name, *size = sys.argv[1].split("-")
    known = (remember, transcript, hook, screenshots, indexing, importing, search, journal)
    scenarios = {one.__name__: one for one in known}
    print(json.dumps({label: (value, unit) for label, value, unit in scenarios[name](*map(int, size))}))
