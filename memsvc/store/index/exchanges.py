"""The journal's entries as exchanges: a request, what was done about it, and the last reply, across files and days."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from memsvc.store.index.catalog import Positions, Table
from memsvc.store.index.protocol import Floats
from memsvc.store.workspace.journal import journal_order
from memsvc.store.workspace.journal_entries import Role


@dataclass(frozen=True)
class Exchanges:
    """A *row* is an entry of the journal. Rows stand by conversation, each in the order said."""

    position: Positions  # for each row
    role: NDArray[np.int32]
    exchange: Positions
    is_said: NDArray[np.bool_]  # whether it is a request or a last reply. The rest is work
    bounds: Positions  # the row at which each exchange starts, and where the last one stops
    conversation: Positions  # for each exchange, numbered from 0
    time: Positions  # for each exchange: it is larger for one that ended later
    _rows_by_slot: Positions
    _slot_bounds: Positions

    def __len__(self) -> int:
        return len(self.conversation)

    def rows(self, exchange: int) -> Positions:
        return np.arange(self.bounds[exchange], self.bounds[exchange + 1])

    def row_by_row(self) -> "Exchanges":
        """As if each entry were an exchange."""
        rows = np.arange(len(self.position) + 1)
        is_said = np.ones(len(self.position), bool)
        conversation, time = self.conversation[self.exchange], self.time[self.exchange]
        return replace(self, exchange=rows[:-1], bounds=rows, is_said=is_said, conversation=conversation, time=time)

    def holders(self, slots: Positions, counts: Floats) -> tuple[Positions, Floats]:
        """The rows that have these texts, each with its text's count."""
        starts = self._slot_bounds[slots]
        sizes = self._slot_bounds[slots + 1] - starts
        return self._rows_by_slot[runs(starts, sizes)], np.repeat(counts, sizes)


def runs(starts: Positions, sizes: Positions) -> Positions:
    """Each start with the numbers that follow it."""
    numbers: Positions = np.repeat(starts - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())
    return numbers


def find_exchanges(table: Table) -> Exchanges:
    file_order = np.argsort(sorted(range(len(table.paths)), key=lambda file: journal_order(table.paths[file])))
    position = np.flatnonzero(table.role)
    position = position[np.argsort(file_order[table.file[position]], kind="stable")]
    time = np.argsort(table.session[position], kind="stable")
    position = position[time]
    role = table.role[position]
    is_first, before = np.diff(table.session[position], prepend=-1) != 0, np.roll(role, 1)
    # What the user pastes belongs to their request, and a notice that comes amid the work belongs to the work.
    opens = is_first | (role == Role.GAP)
    opens |= (role == Role.USER) & (before != Role.EXTERNAL)
    opens |= (role == Role.EXTERNAL) & ((before == Role.EXTERNAL) | (before == Role.ASSISTANT))
    exchange, bounds = np.cumsum(opens) - 1, np.append(np.flatnonzero(opens), len(role))
    is_said, spoken = role <= Role.EXTERNAL, np.flatnonzero(role == Role.ASSISTANT)
    is_said[spoken[np.diff(exchange[spoken], append=-1) != 0]] = True
    slot = table.slot[position]
    return Exchanges(
        position=position,
        role=role,
        exchange=exchange,
        is_said=is_said,
        bounds=bounds,
        conversation=np.cumsum(is_first)[bounds[:-1]] - 1,
        time=time[bounds[1:] - 1],
        _rows_by_slot=np.argsort(slot, kind="stable"),
        _slot_bounds=np.append(0, np.cumsum(np.bincount(slot, minlength=len(table.slot_length)))),
    )
