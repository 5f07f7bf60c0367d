"""Imports an invented history at half a size and at the whole, and prints a Markdown table. Linux only.

python scripts/bench/history.py [--share 1]

The whole is 1 GB in 1,500 conversations. Nothing is embedded, since a server does that later.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from multiprocessing import Pool
from pathlib import Path

import apsw
from corpus import Corpus

BYTES, CONVERSATIONS = 10**9, 1500
MEMSVC = [sys.executable, "-m", "memsvc"]


def messages(notes: list[str], chance: random.Random) -> Iterator[tuple[str, object, dict]]:
    """Exchanges of twelve tool calls. Claude Code writes each result twice."""
    while True:
        yield "user", " ".join(chance.sample(notes, 2)), {}
        for _ in range(12):
            call, path = f"call{chance.getrandbits(40)}", "/".join(chance.choice(notes).split()[:3]) + ".py"
            output = "\n".join(chance.sample(notes, chance.choice((1, 3, 10, 100))))
            yield "assistant", [{"type": "tool_use", "id": call, "name": "Read", "input": {"file_path": path}}], {}
            yield "user", [{"type": "tool_result", "tool_use_id": call, "content": output}], {"toolUseResult": output}
        yield "assistant", " ".join(chance.sample(notes, 8)), {}


def write_history(folder: Path, count: int, notes: list[str]) -> None:
    """Four conversations a day. That of number 0 is the newest, and each opens with a code of its own."""
    chance, stream = random.Random(1), messages(notes, random.Random(2))
    for number in range(count):
        said = datetime(2026, 3, 2, tzinfo=UTC) - timedelta(hours=6 * number)
        role, content, more = "user", f"Look at TICKET_{number}_X.", {}
        with (file := folder / f"{number}.jsonl").open("w") as out:
            while out.tell() < BYTES / CONVERSATIONS or not isinstance(content, str) or role != "user":
                said += timedelta(seconds=10)
                head = {"type": role, "uuid": str(uuid.UUID(int=chance.getrandbits(128))), "sessionId": f"s{number}"}
                head |= {"timestamp": said.isoformat(), "cwd": f"/code/project{number % 12}"}
                out.write(json.dumps(head | {"message": {"role": role, "content": content}} | more) + "\n")
                role, content, more = next(stream)
        os.utime(file, (said.timestamp(),) * 2)


def is_indexed(root: Path, number: int) -> bool:
    """Asks the index itself, since a search would first index whatever is missing."""
    try:
        index = apsw.Connection(str(root / ".memsvc/index.db"), flags=apsw.SQLITE_OPEN_READONLY)
        return bool(index.execute("SELECT 1 FROM terms WHERE terms MATCH ?", [f'"ticket_{number}_x"']).fetchall())
    except apsw.Error:  # It is not there yet.
        return False


def measure(count: int, notes: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        (history := Path(scratch, "history")).mkdir()
        ((root := Path(scratch, "workspace")) / "memory").mkdir(parents=True)
        write_history(history, count, notes)
        environment = {name: value for name, value in os.environ.items() if not name.startswith("MEMSVC_")}
        command = [*MEMSVC, "import", history, "--no-model", "--workspace", root]
        started, first = time.perf_counter(), None
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        importing = subprocess.Popen(command, env=environment | {"XDG_CONFIG_HOME": scratch}, **quiet)
        while not (ended := os.wait4(importing.pid, os.WNOHANG))[0]:
            first = first or (time.perf_counter() - started if is_indexed(root, 0) else None)
            time.sleep(0.2)
        if ended[1] or not (first and is_indexed(root, count - 1)):
            sys.exit("the import failed")
        return {
            "Conversations": count,
            "Transcripts, MB": sum(file.stat().st_size for file in history.iterdir()) / 1e6,
            "Until the newest is indexed, s": first,
            "Until the end, s": time.perf_counter() - started,
            "Processor time, s": ended[2].ru_utime + ended[2].ru_stime,
            "Peak memory, MB": ended[2].ru_maxrss * 1024 / 1e6,
        }


def invented_notes() -> list[str]:
    corpus = Corpus(seed=1)
    return [corpus.note() for _ in range(20_000)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=1, help="of the whole size, such as 0.1")
    count = round(CONVERSATIONS * parser.parse_args().share)
    with Pool(1) as pool:  # Elsewhere, since a child's peak memory starts at its parent's.
        notes = pool.apply(invented_notes)
    half, whole = measure(count // 2, notes), measure(count, notes)
    print("| Measure | Half | Whole | Growth |\n|---|---|---|---|")
    for label, value in whole.items():
        print(f"| {label} | {half[label]:,.0f} | {value:,.0f} | {value / half[label]:.1f} × |")


if __name__ == "__main__":
    main()
