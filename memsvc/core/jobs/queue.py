"""The queue: which call comes next, what it may spend, and what happens when it fails."""

import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby, islice
from typing import Any

from memsvc.api.results import Flushed, NotePrompt, Status
from memsvc.core.jobs.job import Item, Job, batches
from memsvc.core.jobs.state import Attempt, State, changing_state, read_state
from memsvc.errors import MemsvcError, ModelError, NotFoundError, StorageError
from memsvc.models.language_model import EXCHANGE_KEYS, KEYS, NOTES, READ_CONVERSATIONS, LanguageModel
from memsvc.store.store import Store
from memsvc.store.workspace.alerts import Alerts
from memsvc.store.workspace.entries import fingerprint
from memsvc.text.budget import count_tokens
from memsvc.text.secrets import mask_secrets

_log = logging.getLogger("memsvc")

_MOST_FAILURES = 3  # of one item, before it is set aside
_MOST_SILENCES = 3  # calls in a row without any reply, before a run gives up
_PARTS = 4  # A batch that failed is tried again in parts, so that one bad item takes no other with it.
# Of the daily calls. The keys of a large workspace take days, and must leave room for every other job.
_SHARES, _OTHERS_SHARE = {NOTES: 1, KEYS: 0.5, EXCHANGE_KEYS: 0.5}, 0.75
_FIRST_PAUSE, _LAST_PAUSE, _DAY = 60.0, 3600.0, 86_400.0
_NOTHING = Flushed([], 0, 0, [])


class _UsedUpError(ModelError):
    """It is no item's fault."""


@dataclass(frozen=True)
class _Call:
    job: Job[Any]
    items: list[Item[Any]]

    @property
    def id(self) -> str:
        return f"{self.job.name}-{fingerprint(*(item.key for item in self.items))}"


class Queue:
    def __init__(
        self,
        store: Store,
        model: LanguageModel,
        jobs: Sequence[Job[Any]],
        closed: threading.Event,
        before_call: Callable[[], None],
    ) -> None:
        """`jobs` are in the order of their urgency. A run may take hours, so `before_call` takes in changes."""
        self.model = model
        self._store = store
        self._jobs = jobs
        self._closed = closed
        self._before_call = before_call
        self._calling = threading.Lock()  # Two threads must not pay for the same items.
        self._wanted = threading.Event()
        self._thread: threading.Thread | None = None

    def has_model(self, job: str) -> bool:
        """Its own, or that of a caller who has answered prompts in the last week."""
        if self.model:
            return self.model.does(KEYS if job == EXCHANGE_KEYS else job)
        return time.time() - read_state(self._store).answered_by_caller < 7 * _DAY

    def run(
        self, jobs: Sequence[Job[Any]] | None = None, *, again: bool = False, after_call: Callable[[], object] = bool
    ) -> Flushed:
        """Asks about each waiting item of these jobs, or of all, once. With `again`, about those set aside too."""
        if jobs is None:
            self._store.sync()
        jobs = self._jobs if jobs is None else jobs
        jobs = [job for job in jobs if job.name == NOTES or (self.model and self.has_model(job.name))]
        total, tried, problem, silences = _NOTHING, set[str](), None, Counter[str | None]()

        def is_wanted(job: Job[Any], item: Item[Any]) -> bool:
            """One host's silent model holds up no other's."""
            host = self.model.host_for(job.name, item.host)
            return item.key not in tried and self.model.does(job.name, host) and silences[host] < _MOST_SILENCES

        while not self._closed.is_set():
            self._before_call()
            with self._calling:
                if not (call := next(self._calls(jobs, is_wanted, again), None)):
                    break
                tried.update(item.key for item in call.items)
                reply, host = None, self.model.host_for(call.job.name, call.items[0].host)
                try:
                    reply = self.ask(prompt, call.job.name, host) if (prompt := call.job.prompt(call.items)) else "[]"
                    done = self._saved(call, reply, is_answer=bool(prompt))
                    total = Flushed([*total.saved, *done.saved], 0, total.review + done.review, [])
                except _UsedUpError as error:
                    problem = self._report(f"{call.job.name}: {error}")
                    jobs = [job for job in jobs if job is not call.job]
                except Exception as error:
                    problem = self._failed(call, str(error))
                    if not isinstance(error, ModelError):
                        raise
                silences[host] = 0 if reply is not None else silences[host] + 1
            after_call()
        self.tidy(is_well=not problem)
        return replace(total, degraded=[problem] if problem else [])

    def ask(self, prompt: str, job: str, host: str | None) -> str:
        """Every call of the workspace's own model. Raises ModelError."""
        self._spend(job, prompt, self.model.daily_calls)
        reply = self.model(mask_secrets(prompt), job, host)
        self._count_reply(reply)
        return reply

    def prompt(self, host: str | None) -> NotePrompt:
        """For a caller who asks a model itself. If that is a host's, it gets no other conversations than the host's."""

        def is_wanted(job: Job[Any], item: Item[Any]) -> bool:
            return not host or job.name not in READ_CONVERSATIONS or item.host == host

        self._store.sync()
        while call := next(self._calls(self._jobs, is_wanted, again=False), None):
            if not (prompt := call.job.prompt(call.items)):
                self._saved(call, "[]", is_answer=False)
                continue
            try:
                self._spend(call.job.name, prompt, self._store.settings.llm_daily_calls)
            except _UsedUpError as error:
                self._report(f"{call.job.name}: {error}")
                raise ModelError(str(error)) from None
            self._record(call, failed=False)
            turns = len(call.items[0].value.new) if call.job.name == NOTES else 0
            return NotePrompt(call.id, prompt, turns, call.job.name)
        self.tidy()
        return NotePrompt(None, "", 0)

    def save(self, id: str, reply: str, failed: bool) -> Flushed:
        call = self._fetched(id)
        if failed:
            self._failed(call, reply) if call else self._report(reply)
            return _NOTHING
        if not call:
            raise NotFoundError("id: that prompt has its reply already, or is out of date; fetch the next one")
        self._count_reply(reply)
        try:
            done = self._saved(call, reply, is_answer=True)
        except Exception as error:
            self._failed(call, str(error))
            raise
        with changing_state(self._store) as state:
            state.answered_by_caller = time.time()
        self.tidy()
        return done

    def tidy(self, *, is_well: bool = True) -> None:
        """Drops the failures of what has stopped waiting, and with the last of them the warning."""
        state = read_state(self._store)
        gone = set(state.attempts)
        for job in self._jobs:
            job.tidy()
            if asked := _asked(state, job):
                gone.difference_update(item.key for item in job.waiting(asked))
        if gone:
            with changing_state(self._store) as state:
                state.attempts = {key: one for key, one in state.attempts.items() if key not in gone}
        if is_well and not any(one.failures for one in state.attempts.values()):
            with suppress(MemsvcError):
                Alerts(self._store).set("language model", "language model", None)

    def added_to(self, status: Status) -> Status:
        try:
            state = read_state(self._store)
            jobs = (job for job in self._jobs if job.name == NOTES or self.has_model(job.name))
            counts = Counter({job.name: job.count() for job in jobs})
        except StorageError as error:
            return replace(status, degraded=[*status.degraded, f"the model's jobs cannot be counted: {error}"])
        failed = [one for one in state.attempts.values() if one.failures]
        aside = Counter(one.job for one in failed if one.failures >= _MOST_FAILURES) & counts
        return replace(
            status,
            waiting_jobs=dict(counts - aside),
            failing_jobs=dict((Counter(one.job for one in failed) & counts) - aside),
            set_aside_jobs=dict(aside),
            calls_today=state.calls,
            tokens_today=state.tokens,
        )

    def start(self) -> None:
        """With a model, works in the background until `closed` is set and `stop` called."""
        if self.model:
            self._thread = threading.Thread(target=self._work, name="memsvc-jobs", daemon=True)
            self._thread.start()

    def wake(self) -> None:
        self._wanted.set()

    def stop(self) -> None:
        self.wake()
        if self._thread:
            self._thread.join(10)

    def _work(self) -> None:
        pause = 0.0
        while not self._closed.is_set():
            try:
                has_failed = bool(self.run().degraded)
            except Exception as error:
                _log.warning(
                    "the model's jobs will be done later: %s", error, exc_info=not isinstance(error, MemsvcError)
                )
                has_failed = True
            pause = min(max(2 * pause, _FIRST_PAUSE), _LAST_PAUSE) if has_failed else 0
            self._wanted.wait(pause or _FIRST_PAUSE)
            self._wanted.clear()

    def _calls(
        self, jobs: Sequence[Job[Any]], is_wanted: Callable[[Job[Any], Item[Any]], bool], again: bool
    ) -> Iterator[_Call]:
        """What has been asked in vain goes last, so that it holds up nothing else."""
        state, room = read_state(self._store), self.model.batch_tokens
        later: dict[tuple[float, str], _Call] = {}

        def new_items(job: Job[Any]) -> Iterator[Item[Any]]:
            for item in (item for item in job.waiting(_asked(state, job)) if is_wanted(job, item)):
                if not (last := state.attempts.get(item.key)):
                    yield item
                elif again or _is_due(last, state):
                    later.setdefault((last.time, last.call), _Call(job, [])).items.append(item)

        for job in jobs:
            for _, alike in groupby(new_items(job), lambda item: (item.host, item.is_untrusted)):
                yield from (_Call(job, items) for items in batches(alike, _tokens, room, job.most_items))
        for _, call in sorted(later.items()):
            last = state.attempts[call.items[0].key]
            most = math.ceil(last.size / _PARTS) if last.failures else last.size
            yield from (_Call(call.job, items) for items in batches(call.items, _tokens, room, most))

    def _fetched(self, id: str) -> _Call | None:
        """None unless all that its prompt showed still waits, unchanged."""
        self._store.sync()
        state = read_state(self._store)
        keys = [key for key, one in state.attempts.items() if one.call == id]  # in the order of the prompt
        for job in (job for job in self._jobs if keys and job.name == id.rpartition("-")[0]):
            items = (item for item in job.waiting(_asked(state, job)) if item.key in keys)
            found = list(islice(items, len(keys)))
            if (call := _Call(job, sorted(found, key=lambda item: keys.index(item.key)))).id == id:
                return call
        return None

    def _saved(self, call: _Call, reply: str, *, is_answer: bool) -> Flushed:
        done = call.job.save(call.items, reply)
        with changing_state(self._store) as state:
            state.answered = time.time() if is_answer else state.answered
            for item in call.items:
                state.attempts.pop(item.key, None)
        return done or _NOTHING

    def _record(self, call: _Call, *, failed: bool) -> int:
        """Gives the most failures that an item of the call has had."""
        now = time.time()
        with changing_state(self._store) as state:
            for item in call.items:
                before = state.attempts.pop(item.key).failures if item.key in state.attempts else 0
                state.attempts[item.key] = Attempt(call.job.name, call.id, len(call.items), now, before + failed)
        return max(state.attempts[item.key].failures for item in call.items)

    def _failed(self, call: _Call, problem: str) -> str:
        if self._closed.is_set():  # The call was cut short.
            return problem
        is_aside = False
        with suppress(MemsvcError):  # The first problem is the one to report.
            is_aside = self._record(call, failed=True) >= _MOST_FAILURES
        fate = "keeps failing and is set aside" if is_aside else "failed and waits"
        return self._report(f"a job ({call.job.name}) {fate}; `memsvc notes take` tries it again: {problem}")

    def _report(self, problem: str) -> str:
        with suppress(MemsvcError):
            Alerts(self._store).set("language model", "language model", problem)
        return problem

    def _spend(self, job: str, prompt: str, daily_calls: int | None) -> None:
        with changing_state(self._store) as state:
            if daily_calls is not None and state.calls >= daily_calls * _SHARES.get(job, _OTHERS_SHARE):
                raise _UsedUpError("today's calls of the language model are used up; wait, or raise llm_daily_calls")
            state.calls += 1
            state.tokens += count_tokens(prompt)

    def _count_reply(self, reply: str) -> None:
        with changing_state(self._store) as state:
            state.tokens += count_tokens(reply)


def _asked(state: State, job: Job[Any]) -> dict[str, bool]:
    return {key: one.failures >= _MOST_FAILURES for key, one in state.attempts.items() if one.job == job.name}


def _is_due(last: Attempt, state: State) -> bool:
    """What is set aside gets a try a day, and one as soon as the model works again, since that may have been all."""
    is_back = last.failures == _MOST_FAILURES and state.answered > last.time
    return last.failures < _MOST_FAILURES or is_back or time.time() - last.time > _DAY


def _tokens(item: Item[Any]) -> int:
    return item.tokens
