"""Measures this checkout beside a released commit, in one run, and prints a Markdown table. Linux only.

python scripts/bench/speed.py [--release COMMIT] [--notes WORKSPACE] [SCENARIO...]
python scripts/bench/speed.py [--release COMMIT] --transcripts FOLDER
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=SCENARIOS, help=", ".join(SCENARIOS))
    parser.add_argument("--release", default="cf8aece")
    parser.add_argument("--notes", type=Path, default=ROOT / "tests/data/assistant", help="a workspace to index")
    parser.add_argument("--transcripts", type=Path, help="a folder to import and index, in place of the scenarios")
    options = parser.parse_args()
    if options.transcripts:
        options.scenarios, options.notes = ["importing"], options.transcripts
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", options.release, "memsvc", "scripts"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        subprocess.run([sys.executable, "-m", "compileall", "-q", folder, ROOT / "memsvc"], check=True)
        print(f"| Measure | {options.release} | This version | Ratio |\n|---|---|---|---|")
        for scenario in options.scenarios:
            old, new = (measure(checkout, scenario, options.notes.resolve()) for checkout in (Path(folder), ROOT))
            for label, (value, unit) in new.items():
                before = old[label][0]
                cells = (label, shown(before, unit), shown(value, unit), f"{before / value:.1f} ×")
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
