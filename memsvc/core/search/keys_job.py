"""The language model's jobs of writing search keys: one for the notes' passages, and one for exchanges."""

import math
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memsvc.api.results import SOURCES, UNTRUSTED, KeysCost, Status
from memsvc.core.jobs.job import Item, Job, batches, prompt_of
from memsvc.core.jobs.queue import Queue
from memsvc.core.jobs.state import read_state
from memsvc.core.search.key_upkeep import BEFORE, add_keys, tidy_keys
from memsvc.core.search.selection import ROUTINE
from memsvc.errors import ModelError, StorageError
from memsvc.models.language_model import EXCHANGE_KEYS, KEYS, LanguageModel, json_in, unexpected
from memsvc.store.index.catalog import Positions, Table
from memsvc.store.index.reader import Reading
from memsvc.store.store import Store
from memsvc.store.workspace.entries import Entry, fingerprint
from memsvc.store.workspace.journal import MODEL
from memsvc.store.workspace.journal_entries import Role
from memsvc.store.workspace.layout import BELIEF_FILES, JOURNAL, modified_ns
from memsvc.text.budget import ends_of
from memsvc.text.phrases import topic_in
from memsvc.text.privacy import without_private
from memsvc.text.secrets import mask_secrets

_PASSAGE_CHARS, _PASSAGE_TOKENS = 2000, 500
_READ_AT_ONCE = 100
_QUIET_SECONDS = 600
_PROMPT_SHARE, _REPLY_SHARE = 1.2, 0.5  # tokens for each token of text
AGREED = "agreed"
_OWN_PATHS = (*BELIEF_FILES, "memory/", f"{JOURNAL}/", "tasks/", "contracts/")


class _Text(NamedTuple):
    """A passage, or an exchange's request and last reply."""

    positions: Sequence[int]
    host: str | None = None


class KeysJob(Job[list[Entry]]):
    name = KEYS

    def __init__(self, store: Store, model: LanguageModel) -> None:
        self._store = store
        self._model = model

    def waiting(self, asked: Mapping[str, bool]) -> Iterator[Item[list[Entry]]]:
        self._note_what_is_there()
        return self._items(*self._texts(asked=asked))

    def count(self) -> int:
        return len(self.sizes())

    def sizes(self, *, if_agreed: bool = False) -> list[int]:
        """The tokens of each text that waits."""
        table, texts = self._texts(if_agreed=if_agreed)
        if self._store.settings.never_remember:  # Only their words tell which are left out.
            return [item.tokens for item in self._items(table, texts)]
        tokens = table.tokens.tolist() if texts else []
        return [min(sum(tokens[at] for at in text.positions), _PASSAGE_TOKENS) for text in texts]

    def prompt(self, items: Sequence[Item[list[Entry]]]) -> str:
        return prompt_of(KEYS, ({"passage": number} | item.shown for number, item in enumerate(items, 1)))

    def save(self, items: Sequence[Item[list[Entry]]], reply: str) -> None:
        answers = parsed if isinstance(parsed := json_in(reply), dict) else {}
        with self._store.editing(only_adds=True):
            # What was forgotten while the model worked must get none.
            found = self._store.reader.with_ids(entry.id for item in items for entry in item.value)
            standing = {(one.entry.id, one.entry.body) for one in found}
            kept = [
                (item.value[:1] if self.name == EXCHANGE_KEYS else item.value, answers.get(str(number)))
                for number, item in enumerate(items, 1)
                if standing.issuperset((entry.id, entry.body) for entry in item.value)
            ]
            missed = len(kept) - add_keys(self._store, kept)
        if missed == len(items):
            raise unexpected(reply)
        if missed:
            raise ModelError(f"the language model passed over {missed} of {len(items)} passages")

    def tidy(self) -> None:
        with suppress(StorageError):  # It is tried again after the next run.
            tidy_keys(self._store)

    def _unkeyed(self, now: Reading) -> list[_Text]:
        """The passages that have no keys. Of repeated and of routine ones, only one."""
        table = now.table
        starts = table.passage_bounds[:-1]
        is_done = table.has_own_keys | table.in_journal | (table.importance == 0)
        is_done[now.states.retired] = True
        is_routine = np.minimum.reduceat(table.recurrences, starts) > ROUTINE
        kinds = np.where(is_routine, -np.bitwise_xor.reduceat(table.pattern, starts), table.content[starts])
        has_keys, is_open = np.logical_and.reduceat(table.has_own_keys, starts), ~np.minimum.reduceat(is_done, starts)
        bounds = table.passage_bounds.tolist()
        chosen = _one_of_each(kinds, is_open, has_keys, table.day[starts])
        return [_Text(range(bounds[number], bounds[number + 1])) for number in chosen.tolist()]

    def _texts(self, *, asked: Iterable[str] = (), if_agreed: bool = False) -> tuple[Table, list[_Text]]:
        """Those that may be sent now: the most recalled first, and then the newest."""
        keying, recalls = self._store.state["keying"].all(), self._store.recalls.tallies()
        agreed = math.inf if if_agreed else keying.get(AGREED, {}).get("time", 0)
        with self._store.reader.reading() as now:
            table, texts = now.table, self._unkeyed(now) if len(now.table) else []
            recalled = now.with_ids(recalls) if texts else []
        times = {position: recalls[found.entry.id].times for position, found in recalled}
        may_go = np.ones(len(table), bool) if agreed else _is_new(table, keying.get(BEFORE))
        files = np.unique(table.file[[text.positions[0] for text in texts]]).tolist()
        is_busy = np.isin(table.file, [file for file in files if not self._is_quiet(table.paths[file], agreed)])
        # A save of its file must not void the reply that is on its way.
        may_go &= ~is_busy | np.isin(table.content, [int(key.split("-")[1]) for key in asked])
        allowed, days = may_go.tolist(), table.day.tolist()
        is_untrusted = np.isin(table.source, [SOURCES.index(source) for source in UNTRUSTED]).tolist()

        def urgency(text: _Text) -> tuple[str, bool, int, float]:
            first, recalls = text.positions[0], sum(times.get(at, 0) for at in text.positions)
            return text.host or "", is_untrusted[first], -recalls, -(days[first] or math.inf)

        return table, sorted((text for text in texts if any(allowed[at] for at in text.positions)), key=urgency)

    def _is_quiet(self, path: str, agreed: float) -> bool:
        changed = modified_ns(self._store.layout.stamp(path) or "0:0") / 1e9
        return changed <= agreed or abs(time.time() - changed) > _QUIET_SECONDS

    def _items(self, table: Table, texts: list[_Text]) -> Iterator[Item[list[Entry]]]:
        """Some at a time, so that the index is free while the model works."""
        for part in batches(texts, lambda _: 1, _READ_AT_ONCE):
            with self._store.reader.reading() as now:
                if not np.array_equal(now.table.text_id[: len(table)], table.text_id):  # The next look finds the rest.
                    return
                read = [now.located(text.positions) for text in part]
            for text, found in zip(part, read, strict=True):
                first, entries = found[0].entry, [one.entry for one in found]
                words = mask_secrets(without_private("\n".join(map(_as_shown, entries)), ""))
                shown = {"file": found[0].path, "under": first.heading, "text": ends_of(words, _PASSAGE_CHARS)}
                if not topic_in(f"{found[0].path}\n{first.heading}\n{words}", self._store.settings.never_remember):
                    key = f"keys-{table.content[text.positions[0]]}-{fingerprint(words)}"
                    yield Item(key, entries, shown, text.host, is_untrusted=first.source in UNTRUSTED)

    def _note_what_is_there(self) -> None:
        """Records the text that the first run finds, which gets keys only once the user agrees to the cost."""
        if not self._store.state["keying"].all():
            with self._store.reader.reading() as now:
                table, today = now.table, self._store.settings.local().date().toordinal()
            lines = np.unique(table.line[(table.day == 0) | (table.day >= today)]).tolist()
            self._store.state["keying"].add({BEFORE: {"day": today, "lines": lines}})


class ExchangeKeysJob(KeysJob):
    """For the exchanges that got no keys with their notes."""

    name = EXCHANGE_KEYS

    def _unkeyed(self, now: Reading) -> list[_Text]:
        table, exchanges, turns = now.table, now.exchanges, self._store.journal.turns()
        rows = np.flatnonzero(exchanges.role == Role.USER)
        numbers, firsts = np.unique(exchanges.exchange[rows], return_index=True)
        requests = exchanges.position[rows[firsts]]
        replies = np.full(len(exchanges), -1)
        rows = np.flatnonzero(exchanges.is_said & (exchanges.role == Role.ASSISTANT))
        replies[exchanges.exchange[rows]] = exchanges.position[rows]
        replies = np.where(replies[numbers] < 0, requests, replies[numbers])
        # A request such as "go on" is routine only with the same reply.
        kinds = table.pattern[requests].astype(np.int64) << 32 | table.slot[replies]
        has_keys = table.has_own_keys[requests]
        is_open = ~has_keys & ~np.isin(requests, now.states.retired)
        chosen = _one_of_each(kinds, is_open, has_keys, table.day[requests])
        has_caller = not self._model or read_state(self._store).answered_by_caller
        texts = []
        for number, request in zip(chosen.tolist(), now.entries(requests[chosen]), strict=True):
            host = turns.hosts.get(request.session)
            is_held = request.id in turns.imported and turns.marks.get(request.id) != MODEL
            if not (is_held or turns.waits(request.id)) and (has_caller or self._model.does(self.name, host)):
                texts.append(_Text(list(dict.fromkeys((int(requests[number]), int(replies[number])))), host))
        return texts

    def tidy(self) -> None:
        """`KeysJob` tidies the keys of both."""


@dataclass(frozen=True)
class Keying:
    """What the user sees of both jobs."""

    store: Store
    queue: Queue
    jobs: Sequence[KeysJob]

    def write(self, apply: bool, defer: bool) -> KeysCost:
        self.store.sync()
        sizes = [job.sizes(if_agreed=True) for job in self.jobs]
        room, tokens = self.queue.model.batch_tokens / _PROMPT_SHARE, sum(map(sum, sizes))
        calls = sum(1 for part in sizes for _ in batches(part, int, room, Job.most_items))
        cost = KeysCost(sum(map(len, sizes)), calls, round(tokens * (_PROMPT_SHARE + _REPLY_SHARE)), apply, 0, [])
        if not apply:
            return replace(cost, left=cost.passages)
        with self.store.state["keying"].changing() as keying:
            keying.clear()
            keying[AGREED] = {"time": time.time()}
        degraded = [] if defer else self.queue.run(self.jobs, again=True).degraded
        self.queue.wake()
        return replace(cost, left=sum(job.count() for job in self.jobs), degraded=degraded)

    def added_to(self, status: Status) -> Status:
        with suppress(StorageError):  # The queue has reported it.
            if self.queue.has_model(KEYS):
                is_agreed = AGREED in self.store.state["keying"].all()
                held = 0 if is_agreed else sum(len(job.sizes(if_agreed=True)) - job.count() for job in self.jobs)
                with self.store.reader.reading() as now:
                    done = len(np.unique(now.table.passage[now.table.has_own_keys]))
                return replace(status, with_keys=done, without_keys=held)
        return status


def _one_of_each(
    kinds: NDArray[np.integer], is_open: NDArray[np.bool_], has_keys: NDArray[np.bool_], days: NDArray[np.integer]
) -> Positions:
    """The newest of each kind of which none has keys, in their own order."""
    order = np.flatnonzero(is_open & ~np.isin(kinds, kinds[has_keys]))
    order = order[np.argsort(-days[order], kind="stable")]
    return np.sort(order[np.unique(kinds[order], return_index=True)[1]])


def _is_new(table: Table, before: Mapping[str, object] | None) -> NDArray[np.bool_]:
    """What was written since the job first ran. Not so an extra path: a whole old folder may have been added."""
    day, lines = (before or {}).get("day"), (before or {}).get("lines")
    if not (isinstance(day, int) and isinstance(lines, list)):
        day, lines = date.max.toordinal(), table.line.tolist()
    is_own = np.array([path.startswith(_OWN_PATHS) for path in table.paths], bool)[table.file]
    is_new: NDArray[np.bool_] = is_own & ((table.day == 0) | (table.day >= day)) & ~np.isin(table.line, lines)
    is_new &= table.line != 0
    return is_new


def _as_shown(entry: Entry) -> str:
    return f"{entry.heading.partition(' ')[2]}: {entry.masked()}" if entry.session else entry.masked()
