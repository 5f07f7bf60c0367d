"""Reading the files in which earlier versions kept their local state, each as the records of its table."""

import json
from collections.abc import Callable

from memsvc.store.workspace.records import WHOLE, Record, key_of

Parser = Callable[[str], dict[str, Record]]


def whole(text: str) -> dict[str, Record]:
    return {WHOLE: dict(json.loads(text))}


def recalls(text: str) -> dict[str, Record]:
    rows = (row for line in text.splitlines() if len(row := line.split("\t")) == 3)
    return {str(number): dict(zip(("entry", "day", "asked"), row, strict=True)) for number, row in enumerate(rows)}


def verdicts(text: str) -> dict[str, Record]:
    stored = json.loads(text)
    return {key: {"v": stored["v"], "verdict": verdict} for key, verdict in stored["table"].items()}


def asked(text: str) -> dict[str, Record]:
    return {key: {"verdict": "read"} for key in text.split()}


def imports(text: str) -> dict[str, Record]:
    return {key_of(path, stamp): {} for path, stamp in json.loads(text)["files"].items()}


def forgets(text: str) -> dict[str, Record]:
    return {key_of(line): {} for line in text.splitlines()}


def places(text: str) -> dict[str, Record]:
    return {key_of(shared, root): {"shared": shared, "root": root} for shared, root in json.loads(text)["places"]}
