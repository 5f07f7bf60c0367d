"""state/alerts/: what went wrong in a hook, where nobody was looking. `status` shows it until it goes right."""

import hashlib

from memsvc.api.results import FileProblem
from memsvc.errors import StorageError
from memsvc.store.workspace.files import Files
from memsvc.store.workspace.layout import modified_ns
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
        """The newest first."""
        layout = self._files.layout
        if not self._files.writer.is_own(_FOLDER):
            return [FileProblem(_FOLDER, "is behind a symbolic link, so no failure can be recorded; delete the link")]
        paths = [f"{_FOLDER}/{file.name}" for file in layout.absolute(_FOLDER).glob("*.jsonl")]
        paths.sort(key=lambda path: -modified_ns(layout.stamp(path) or "0:0"))
        more = [FileProblem(_FOLDER, f"holds {len(paths) - _KEPT} older alerts")] if len(paths) > _KEPT else []
        return [problem for path in paths[:_KEPT] if (problem := self._read(path))] + more

    def _read(self, path: str) -> FileProblem | None:
        try:
            lines = self._files.lines_of(path)
        except StorageError:
            lines = [""]
        if record := from_line("".join(lines[:1])):
            return FileProblem(
                str(record.get("path")), f"{record.get('text')} ({record['time']}; to dismiss, delete {path})"
            )
        return FileProblem(path, "is an alert that cannot be read; delete it") if lines else None
