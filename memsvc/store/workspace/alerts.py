"""What went wrong in a hook or in the background, where nobody was looking. `status` shows it until it goes right."""

from contextlib import suppress

from memsvc.api.results import FileProblem
from memsvc.store.workspace.files import Files
from memsvc.store.workspace.records import key_of
from memsvc.store.workspace.state import KINDS, NewerError
from memsvc.text.secrets import mask_secrets

ALERTS = KINDS["alerts"].path
_SHOWN = 20


class Alerts:
    def __init__(self, files: Files) -> None:
        self._files, self._table = files, files.state["alerts"]

    def set(self, topic: str, subject: str, problem: str | None) -> None:
        """A topic has one alert at most, and so has a subject. None clears it."""
        own = key_of(topic)
        earlier = [key for key, one in self._table.all().items() if key == own or one.get("path") == subject]
        if problem or earlier:
            with self._table.changing() as alerts:
                for key in earlier:
                    alerts.pop(key, None)
                if problem:
                    text = mask_secrets(problem)[:1000]
                    alerts[own] = self._files.author(None).record("alert", id=own, path=subject, text=text)

    def all(self) -> list[FileProblem]:
        """The newest first."""
        problems = []
        with suppress(NewerError):  # `status` names the file.
            for alert in sorted(self._table.checked(), key=lambda alert: alert["time"])[::-1]:
                reason = f"{alert.get('text')} ({alert['time']}; to dismiss, delete its line in {ALERTS})"
                problems.append(FileProblem(str(alert.get("path")), reason))
        older = len(problems) - _SHOWN
        return problems[:_SHOWN] + ([FileProblem(ALERTS, f"holds {older} older alerts")] if older > 0 else [])
