"""Measures this checkout beside a released commit, in one run, and prints a Markdown table. Linux only.

python scripts/bench/speed.py [--release COMMIT] [--notes WORKSPACE] [SCENARIO...]
python scripts/bench/speed.py [--release COMMIT] --transcripts FOLDER
python scripts/bench/speed.py [--release COMMIT] --waits [--transcripts FOLDER] [--entries N] [--keyed WORKSPACE]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from itertools import chain
from pathlib import Path

import waits

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
SCENARIOS = ("remember", "transcript", "hook", "screenshots", "indexing", "search-10000", "search-100000", "journal")


def measure(checkout: Path, scenario: str, notes: Path) -> dict[str, tuple[float, str]]:
    """In a process of its own, which imports that checkout's memsvc and its corpus."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MEMSVC_")}
    with tempfile.TemporaryDirectory() as scratch:
        environment |= {"PYTHONPATH": f"{checkout}:{checkout}/scripts/bench", "XDG_CONFIG_HOME": scratch}
        command = [sys.executable, "-P", HERE / "scenarios.py", scenario, notes]
        return json.loads(subprocess.check_output(command, cwd=scratch, env=environment))


def shown(value: float, unit: str) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 3 else 2}f} {unit}"


def print_row(label: str, before: float, value: float, unit: str) -> None:
    print(f"| {label} | {shown(before, unit)} | {shown(value, unit)} | {before / value:.2f} × |", flush=True)


def print_waits(checkouts: list[Path], scratch: Path, options: argparse.Namespace) -> None:
    parts = [
        waits.on_transcripts(checkouts, scratch, options.transcripts) if options.transcripts else (),
        waits.on_entries(checkouts, scratch, options.entries) if options.entries else (),
        waits.on_keys(ROOT, scratch, options.keyed) if options.keyed else (),
    ]
    for row in chain(*parts):
        print_row(*row, "ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=SCENARIOS, help=", ".join(SCENARIOS))
    parser.add_argument("--release", default="cf8aece")
    parser.add_argument("--notes", type=Path, default=ROOT / "tests/data/assistant", help="a workspace to index")
    parser.add_argument("--transcripts", type=Path, help="a folder to import and index, in place of the scenarios")
    parser.add_argument("--waits", action="store_true", help="only the hook and searches, with a server running")
    parser.add_argument("--entries", type=int, default=100_000, help="for --waits; 0 leaves it out")
    parser.add_argument("--keyed", type=Path, help="for --waits: a workspace with search keys and questions.jsonl")
    options = parser.parse_args()
    if options.transcripts:
        options.scenarios, options.notes = ["importing"], options.transcripts
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", options.release, "memsvc", "scripts"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        subprocess.run([sys.executable, "-m", "compileall", "-q", folder, ROOT / "memsvc"], check=True)
        print(f"| Measure | {options.release} | This version | Ratio |\n|---|---|---|---|")
        if options.waits:
            return print_waits([Path(folder), ROOT], Path(folder), options)
        for scenario in options.scenarios:
            old, new = (measure(checkout, scenario, options.notes.resolve()) for checkout in (Path(folder), ROOT))
            for label, (value, unit) in new.items():
                print_row(label, old[label][0], value, unit)
    return None


if __name__ == "__main__":
    main()
