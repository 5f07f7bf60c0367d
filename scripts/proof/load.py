"""Clients search and write on one server while a person edits the files. Exits with 1 on any error or loss.

A scripted language model does the server's jobs meanwhile: the notes, the verdicts and the search keys.

python scripts/proof/load.py [--clients 32] [--seconds 600] [--seed 1]
"""

import argparse
import random
import re
import shutil
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scripted_model import ScriptedModel, as_endpoint, key_word
from serving import megabytes, serving

from memsvc import Client, MemsvcError, Status

EXAMPLE = Path(__file__).parents[2] / "memory"
THINGS = ["ferry", "invoice", "backup", "gateway", "rota", "kiosk", "ledger", "pier", "数据库", "时刻表"]
MIX = {"search": 80, "context": 8, "remember": 9, "flush": 2, "deferred flush": 1}
QUEUE_SECONDS = 120  # for the jobs that are left when the load ends


class Load:
    def __init__(self, root: Path, url: str, seconds: float, seed: int) -> None:
        self.root, self.url, self.seed = root, url, seed
        self.ends = time.monotonic() + seconds
        self.times: dict[str, list[float]] = defaultdict(list)
        self.written: list[str] = []
        self.flushed: list[str] = []
        self.breaches: list[str] = []

    def client(self, number: int) -> None:
        chance, memory, agent = random.Random(f"{self.seed} {number}"), Client(self.url), f"client-{number}"
        while time.monotonic() < self.ends:
            [kind] = chance.choices(list(MIX), list(MIX.values()))
            thing, other = chance.sample(THINGS, 2)
            code, started = f"REF_{chance.getrandbits(40)}", time.monotonic()
            try:
                if kind == "remember":
                    saved = memory.remember(f"The {thing} near the {other} has the reference {code}", agent=agent)
                elif "flush" in kind:
                    said = [{"role": "user", "content": f"Our {thing} uses the reference {code}."}]
                    self.breaches += memory.flush(code, said, defer=kind != "flush").degraded
                    self.flushed.append(code)
                else:
                    getattr(memory, kind)(f"what is the reference of the {thing} by the {other} {chance.random():.3f}")
                self.times[kind].append(time.monotonic() - started)
                if kind == "remember" and (saved.status != "saved" or not self.is_found(memory, code)):
                    self.breaches.append(f"{code} was not found at once: {saved}")
            except MemsvcError as error:
                self.breaches.append(f"{kind}: {error}")
                continue
            self.written += [code] if kind not in ("search", "context") else []

    def person(self) -> None:
        """Appends to the log that memsvc writes too, and saves another file as an editor does."""
        chance = random.Random(self.seed)
        while time.monotonic() < self.ends:
            code = f"HAND_{chance.getrandbits(40)}"
            with (self.root / f"memory/{time.strftime('%Y-%m-%d')}.md").open("a", encoding="utf-8") as log:
                log.write(f"- Written by hand under {code}\n")
            self.written.append(code)
            (self.root / "memory/draft.tmp").write_text(f"- The tide table is at version {code}\n")
            (self.root / "memory/draft.tmp").replace(self.root / "memory/tides.md")
            time.sleep(1)

    def agree_to_keys(self) -> None:
        """Without this, the keys of a file would wait until it has been quiet for ten minutes."""
        Client(self.url).write_keys(apply=True, defer=True)

    @staticmethod
    def is_found(memory: Client, code: str) -> bool:
        return any(code in hit.snippet for hit in memory.search(code, limit=3).results)

    def wait_for_the_queue(self) -> Status:
        """The server must finish its jobs by itself."""
        ends = time.monotonic() + QUEUE_SECONDS
        while True:
            self.agree_to_keys()
            time.sleep(1)
            status = Client(self.url).status()
            left = status.waiting_jobs | status.set_aside_jobs
            if not left or time.monotonic() > ends:
                self.breaches += [f"{count} of the job {job} were not done" for job, count in left.items()]
                return status

    def look_for_losses(self) -> None:
        memory = Client(self.url)
        notes = "".join(file.read_text("utf-8") for file in self.root.glob("memory/*.md"))
        self.breaches += [f"{code} is lost" for code in self.written if code not in notes]
        self.breaches += [f"{code} is not found" for code in self.written if not self.is_found(memory, code)]
        keys = "".join(file.read_text("utf-8") for file in self.root.glob("state/local/keys.jsonl"))
        self.breaches += [f"the key of {code} is lost" for code in self.flushed if key_word(code) not in keys]


def main() -> None:
    parser = argparse.ArgumentParser()
    for name, default in (("clients", 32), ("seconds", 600), ("seed", 1)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    model = ScriptedModel(re.compile(r"(?:REF|HAND)_\d+"))
    with tempfile.TemporaryDirectory() as scratch, as_endpoint(model) as endpoint:
        root = shutil.copytree(EXAMPLE, Path(scratch, "workspace/memory")).parent
        with serving(Path(scratch), "--workspace", str(root), llm_endpoint=endpoint, llm_model="scripted") as (
            url,
            server,
        ):
            Client(url).reindex()
            load, sizes = Load(root, url, options.seconds, options.seed), []
            with ThreadPoolExecutor(options.clients + 1) as pool:
                running = [pool.submit(load.person), *(pool.submit(load.client, n) for n in range(options.clients))]
                for _ in range(10):
                    time.sleep(options.seconds / 10)
                    sizes.append(f"{megabytes(server):.0f}")
                    load.agree_to_keys()
                for thread in running:
                    thread.result()
            under_load = dict(model.calls)
            status = load.wait_for_the_queue()
            load.look_for_losses()
    print("| Call | Count | p50 | p95 |\n|---|---|---|---|")
    for kind, times in sorted(load.times.items()):
        slow = sorted(times)[int(0.95 * len(times))]
        print(f"| {kind} | {len(times):,} | {statistics.median(times):.2f} s | {slow:.2f} s |")
    print(f"\nWritten: {len(load.written):,}. Errors or losses: {len(load.breaches)}.", *load.breaches[:20], sep="\n")
    print(f"The model's calls under load: {under_load}; in all: {dict(model.calls)}.")
    print(f"Passages with keys: {status.with_keys:,}.")
    print(f"Server memory at each tenth, MB: {', '.join(sizes)}")
    sys.exit(1 if load.breaches or not load.written or not status.with_keys else 0)


if __name__ == "__main__":
    main()
