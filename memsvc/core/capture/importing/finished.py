"""The files that an import has read to the end. Losing this list costs only time."""

import json
from collections.abc import Iterable
from contextlib import suppress

from memsvc.config import make_cache_folder
from memsvc.core.capture.importing.sources import Source
from memsvc.store.workspace.files import Files

_PATH = ".memsvc/imported.json"
_VERSION = 1


class FinishedFiles:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._stamps: dict[str, str] = {}
        with suppress(OSError, ValueError, LookupError, TypeError):
            stored = json.loads(files.layout.absolute(_PATH).read_bytes())
            if stored["version"] == _VERSION and files.journal.paths():
                self._stamps = dict(stored["files"])

    def __contains__(self, source: Source) -> bool:
        return self._stamps.get(str(source.path)) == source.stamp

    def add(self, sources: Iterable[Source]) -> None:
        if stamps := {str(source.path): source.stamp for source in sources}:
            self._stamps |= stamps
            make_cache_folder(self._files.settings.cache_dir)
            self._files.writer.put_unlocked(_PATH, json.dumps({"version": _VERSION, "files": self._stamps}))
