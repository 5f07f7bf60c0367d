"""The files that an import has read to the end. Losing this list costs only time."""

from collections.abc import Iterable

from memsvc.core.transcripts.sources import Source
from memsvc.store.workspace.files import Files
from memsvc.store.workspace.former_state import key_of


class FinishedFiles:
    def __init__(self, files: Files) -> None:
        self._table = files.state["imports"]
        self._keys = set(self._table.all() if files.journal.paths() else ())

    def __contains__(self, source: Source) -> bool:
        return key_of(source.path, source.stamp) in self._keys

    def add(self, sources: Iterable[Source]) -> None:
        # Without a journal nothing that the table names is stored any more.
        write = self._table.add if self._keys else self._table.replace
        if keys := {key_of(source.path, source.stamp) for source in sources}:
            write({key: {} for key in keys})
            self._keys |= keys
