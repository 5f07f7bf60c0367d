"""state/alerts/: what went wrong in a hook, where nobody was looking. `status` shows it until it goes right."""

import hashlib

from memsvc.api.results import FileProblem
from memsvc.store.workspace.files import Files
from memsvc.store.workspace.records import from_line, to_line
from memsvc.text.secrets import mask_secrets

_FOLDER = "state/alerts"
_KEPT = 20


class Alerts:
    def __init__(self, files: Files) -> None:
        self._files = files

    def set(self, topic: str, subject: str, problem: str | None) -> None:
        """A topic has one alert at most, and None clears it."""
        path = f"{_FOLDER}/{hashlib.blake2b(topic.encode('utf-8', 'replace'), digest_size=6).hexdigest()}.jsonl"
        record = problem and self._files.author(None).record("alert", path=subject, text=mask_secrets(problem)[:1000])
        if record:
            self._files.writer.put_unlocked(path, to_line(record))
        else:
            self._files.writer.remove_unlocked(path)

    def all(self) -> list[FileProblem]:
        problems = []
        for file in sorted(self._files.layout.absolute(_FOLDER).glob("*.jsonl"))[:_KEPT]:
            lines = self._files.lines_of(f"{_FOLDER}/{file.name}")
            if lines and (record := from_line(lines[0])):
                problems.append(FileProblem(str(record.get("path")), f"{record.get('text')} ({record['time']})"))
        return problems
