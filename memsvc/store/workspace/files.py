"""A workspace's files, with the one way to change them. Nothing here needs the index, so it opens at once."""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

from memsvc.api.checks import checked_name
from memsvc.config import Settings
from memsvc.errors import StorageError
from memsvc.store.workspace.edits import EditTrace
from memsvc.store.workspace.entries import Entry, parse_note
from memsvc.store.workspace.journal import Journal
from memsvc.store.workspace.layout import Layout
from memsvc.store.workspace.ledger import Ledger
from memsvc.store.workspace.records import Author
from memsvc.store.workspace.removal import edited, removal, span_of
from memsvc.store.workspace.state import LocalState
from memsvc.store.workspace.writer import SharedLock, Writer
from memsvc.text.encoding import split_lines


@dataclass(frozen=True)
class Files:
    settings: Settings
    layout: Layout
    writer: Writer
    journal: Journal
    ledger: Ledger
    trace: EditTrace
    state: LocalState

    def author(self, agent: str | None, session: str | None = None, project: str | None = None) -> Author:
        names = (("agent", agent), ("session", session), ("project", project))
        return Author(self.settings.local(), *(name and checked_name(key, name) for key, name in names))

    def lines_of(self, path: str) -> list[str]:
        """No lines for a file that does not exist."""
        try:
            return split_lines(self.layout.read_own(path).text)
        except FileNotFoundError:
            return []
        except StorageError as error:
            raise StorageError(f"{path}: {error}") from error

    def entries_of(self, path: str, lines: list[str]) -> list[Entry]:
        """The entries of these very lines, which may be newer than the index."""
        text = "\n".join(lines).encode("utf-8", "replace").decode()
        return parse_note(path, text, self.settings).entries

    def without(self, path: str, lines: list[str], ids: set[str]) -> list[str]:
        """The lines of a file less the entries with these ids. Every other entry keeps its subject."""
        parse = partial(self.entries_of, path)
        spans = [span_of(entry, lines) for entry in parse(lines) if entry.id in ids]
        return edited(lines, removal(lines, spans, parse))


def open_files(settings: Settings, among_machines: SharedLock = nullcontext) -> Files:
    layout, writer = Layout(settings), Writer(settings, among_machines)
    state = LocalState(layout, writer)
    trace = EditTrace(settings, layout, state["edits"])
    writer.own_write = trace.own_write
    return Files(settings, layout, writer, Journal(layout, writer), Ledger(layout, writer), trace, state)
