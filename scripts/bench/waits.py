"""What a user waits for with a server running. Two servers are asked in turn, so a busy machine slows both alike."""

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
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from corpus import Corpus

from memsvc.api.transport import Transport
from memsvc.errors import ServerError

Rows = Iterator[tuple[str, float, float]]
_SEARCHES, _PROCESSES = 100, 25
_FILL = "import sys; from pathlib import Path; from scenarios import indexed; indexed(Path(sys.argv[1]))"


@dataclass
class Side:
    checkout: Path
    root: Path

    @property
    def environment(self) -> dict[str, str]:
        others = {name: value for name, value in os.environ.items() if not name.startswith("MEMSVC_")}
        own = {"PYTHONPATH": f"{self.checkout}:{Path(__file__).parent}", "MEMSVC_WORKSPACE": str(self.root)}
        return others | own | {"XDG_CONFIG_HOME": str(self.root.parent)}

    @cached_property
    def server(self) -> Transport:
        port = json.loads((self.root / ".memsvc/server.json").read_bytes())["port"]
        return Transport(f"http://127.0.0.1:{port}", None, 60)

    def python(self, *arguments: str | Path, stdin: str = "") -> None:
        command = [sys.executable, "-P", *arguments]
        done = subprocess.run(command, input=stdin, env=self.environment, text=True, capture_output=True)
        if done.returncode:
            sys.exit(done.stderr)

    @contextmanager
    def serving(self) -> Iterator[None]:
        command = [sys.executable, "-P", "-m", "memsvc", "serve", "--port", "0"]
        with subprocess.Popen(command, env=self.environment, stderr=subprocess.DEVNULL) as process:
            try:
                while not self._is_ready():
                    if process.poll() is not None:
                        sys.exit("the server did not start")
                    time.sleep(0.5)
                yield
            finally:
                process.terminate()

    def _is_ready(self) -> bool:
        with suppress(OSError, ServerError):
            return (status := self.server.send("GET", "/status"))["ready"] and not status["pending_vectors"]
        return False

    def post(self, question: dict) -> None:
        self.server.send("POST", "/search", {"query": question["query"]})

    def search(self, question: dict) -> None:
        self.python("-m", "memsvc", "search", question["query"].lstrip("-"))

    def hook(self, question: dict) -> None:
        event = {"hook_event_name": "UserPromptSubmit", "session_id": str(uuid.uuid4()), "prompt": question["query"]}
        self.python("-m", "memsvc", "hook", stdin=json.dumps(event | {"cwd": question.get("folder")}))


def _medians(sides: list[Side], call: Callable[[Side, dict], None], questions: list[dict]) -> list[float]:
    times: list[list[float]] = [[], []]
    for number, question in enumerate(questions):
        for which in (number % 2, 1 - number % 2):
            started = time.perf_counter()
            call(sides[which], question)
            times[which].append(1000 * (time.perf_counter() - started))
    return [statistics.median(own) for own in times]


def _compared(sides: list[Side], questions: list[dict], label: str, *, processes: bool = True) -> Rows:
    with sides[0].serving(), sides[1].serving():
        yield f"`POST /search`, {label}", *_medians(sides, Side.post, questions[:_SEARCHES])
        if processes:
            yield f"`memsvc search`, {label}", *_medians(sides, Side.search, questions[-_PROCESSES:])
            yield f"The prompt's hook, {label}", *_medians(sides, Side.hook, questions[-_PROCESSES:])


def on_transcripts(checkouts: list[Path], scratch: Path, transcripts: Path) -> Rows:
    """The questions are the first twelve words of the user's own requests."""
    sides = [Side(checkout, scratch / f"history{number}") for number, checkout in enumerate(checkouts)]
    for side in sides:
        (side.root / "memory").mkdir(parents=True)
        side.python("-m", "memsvc", "import", transcripts, "--no-model")
        side.python("-m", "memsvc", "reindex")
    lines = (line for file in sorted(sides[1].root.glob("journal/*.jsonl")) for line in file.read_bytes().splitlines())
    asked = [turn for turn in map(json.loads, lines) if turn.get("role") == "user" and turn["text"].split()[4:]]
    random.Random(1).shuffle(asked)
    yield from _compared(sides, [turn | {"query": " ".join(turn["text"].split()[:12])} for turn in asked], "histories")


def on_entries(checkouts: list[Path], scratch: Path, count: int) -> Rows:
    from scenarios import workspace

    corpus = Corpus(seed=1)
    notes = [corpus.note() for _ in range(count)]
    sides = [Side(one, workspace(str(scratch / f"notes{number}"), notes)) for number, one in enumerate(checkouts)]
    for side in sides:
        side.python("-c", _FILL, side.root)
    questions = [{"query": corpus.question(notes)} for _ in range(_SEARCHES + _PROCESSES)]
    yield from _compared(sides, questions, f"{count:,} entries")


def on_keys(checkout: Path, scratch: Path, keyed: Path) -> Rows:
    """Both sides are this checkout, and the first lacks the keys."""
    left_out = (shutil.ignore_patterns(".memsvc", "keys.jsonl"), shutil.ignore_patterns(".memsvc"))
    sides = [Side(checkout, shutil.copytree(keyed, scratch / f"keys{at}", ignore=left_out[at])) for at in (0, 1)]
    for side in sides:
        side.python("-m", "memsvc", "reindex")
    questions = list(map(json.loads, (keyed / "questions.jsonl").read_bytes().splitlines()))
    yield from _compared(sides, questions, "this version without keys and with them", processes=False)
