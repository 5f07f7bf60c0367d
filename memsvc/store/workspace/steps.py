"""A conversation's records as steps: what someone said, or a tool call together with its result."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass

from memsvc.store.workspace.journal import TURN_KINDS
from memsvc.store.workspace.records import Record

# The hosts' own tools for changing a file. What a shell command changes cannot be told from its text.
_EDITORS = {"edit", "multiedit", "notebookedit", "write", "write_file", "replace", "patch"}
_PATH_ARGUMENTS = [
    re.compile(rf"(?:^\w+: |, ){name}=([^\n]+?)(?:, \w+=|\Z)") for name in ("(?:file|notebook)_path", "path")
]
# Within a script or JSON, a line ends with the two characters \n.
_PATCHED = re.compile(r"(?:\n|\\n)\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)(?=\n|\\n)")
_REPORTED = re.compile(r"(?:\n|\\n)[AMD] (.+?)(?=\n|\\n|\Z)")


@dataclass
class Step:
    record: Record
    result: Record | None = None

    @property
    def outcome(self) -> str | None:
        """Whether a tool call "failed" or was "rejected"."""
        outcomes = (record.get("outcome") for record in (self.result or {}, self.record))
        return next((outcome for outcome in outcomes if outcome in ("failed", "rejected")), None)

    def changed_files(self, folder: str | None) -> list[str]:
        """Relative to the folder, if they lie in it."""
        if self.record["kind"] != "tool_call" or self.outcome:
            return []
        text, name = self.record.get("text", ""), self.record.get("name", "").lower()
        paths = []
        if name in _EDITORS:
            paths = [found[1] for argument in _PATH_ARGUMENTS if (found := argument.search(text))][:1]
        if not paths and "*** Begin Patch" in text and (name == "patch" or "apply_patch" in text):
            # The journal keeps only the ends of a long patch, but its result names every file.
            report = (self.result or {}).get("text", "").partition("Updated the following files:")[2]
            paths = _PATCHED.findall(text) + _REPORTED.findall(report)
        here, top = (_slashed(place or "") for place in (self.record.get("folder") or folder, folder))
        whole = (path if path[1:3] == ":/" else posixpath.join(here, path) for path in map(_slashed, paths))
        return list(dict.fromkeys(posixpath.normpath(path).removeprefix(top and f"{top}/") for path in whole))


def steps_of(records: Iterable[Record]) -> list[Step]:
    """Calls that run side by side get their results in order. A result without its call is a step of its own."""
    steps: list[Step] = []
    waiting: list[Step] = []
    is_answered = False
    for record in (record for record in records if record["kind"] in TURN_KINDS):
        is_result = record["kind"] == "tool_result"
        if is_result and (call := next((one for one in waiting if one.record.get("name") == record.get("name")), None)):
            call.result = record
            waiting.remove(call)
        else:
            steps.append(step := Step(record))
            if record["kind"] == "turn" or (is_answered and not is_result):  # An empty result is not stored.
                waiting = []
            waiting += [step] if record["kind"] == "tool_call" else []
        is_answered = is_result
    return steps


def _slashed(path: str) -> str:
    return path.strip().replace("\\", "/").rstrip("/")
