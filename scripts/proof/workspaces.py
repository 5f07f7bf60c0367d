"""Many workspaces open on one server, and the memory that each costs. Exits with 1 if one gets a wrong answer.

python scripts/proof/workspaces.py [--workspaces 200]
"""

import argparse
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from serving import megabytes, serving

from memsvc import Client
from memsvc.server.tokens import Tokens

EXAMPLE = Path(__file__).parents[2] / "memory"


def answers_rightly(memory: Client, number: int) -> bool:
    found = memory.search("what is my locker number", limit=50, min_score=0)
    lockers = [hit.snippet for hit in found.results if "locker" in hit.snippet]
    return lockers == [f"- My locker number is {number}."]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--workspaces", type=int, default=200)
    count = parser.parse_args().workspaces
    with tempfile.TemporaryDirectory() as scratch:
        tokens = [Tokens(Path(scratch)).new(f"user-{number}")[0] for number in range(count + 1)]
        for number in range(count + 1):
            shutil.copytree(EXAMPLE, Path(scratch, f"user-{number}/memory"), dirs_exist_ok=True)
            Path(scratch, f"user-{number}/MEMORY.md").write_text(f"- My locker number is {number}.\n")
        with serving(Path(scratch), "--root", scratch, "--close-after", "3600") as (url, server):
            clients, sizes, times = [Client(url, token=token) for token in tokens], [], []
            for number, memory in enumerate(clients):
                memory.reindex()
                answers_rightly(memory, number)
                sizes.append(megabytes(server))
            wrong = 0
            for number, memory in enumerate(clients):
                started = time.perf_counter()
                wrong += not answers_rightly(memory, number)
                times.append(time.perf_counter() - started)
            entries, most = clients[0].status().entries, megabytes(server)
            print(
                f"{count} further workspaces of {entries} entries: {sizes[0]:.0f} MB with one, {most:.0f} MB with all,"
            )
            print(f"{(most - sizes[0]) / count:.1f} MB each. Search p50: {1000 * statistics.median(times):.0f} ms.")
            print(f"Wrong answers: {wrong}.")
    sys.exit(1 if wrong else 0)


if __name__ == "__main__":
    main()
