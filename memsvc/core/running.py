"""Running other programs: once under a lock, or for each pending step of a task."""

import hashlib
import os
import subprocess
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from memsvc.api.declaration import Caller, Operation
from memsvc.api.operations import LocksOperations
from memsvc.api.results import Lock, Step, Task
from memsvc.core.tasks.locks import Locks
from memsvc.core.tasks.reading import progress
from memsvc.core.tasks.storable import visible
from memsvc.core.tasks.tasks import FINDING_CHARS
from memsvc.errors import InputError, NotFoundError
from memsvc.models.subprocesses import run_limited
from memsvc.store.workspace.files import Files
from memsvc.text.budget import ends_of

if TYPE_CHECKING:
    from memsvc.core.memory import Memory

_QUOTED_CHARS = 300
_NOT_FOUND = 127

PLACEHOLDER = "{}"
_OUTPUT_BYTES = FINDING_CHARS - 100
_LONGEST_PAUSE_SECONDS = 30


def _without_index(files: Files, operation: Operation, given: dict[str, Any]) -> Any:
    """A lock needs only the files, so the command runs even when the index cannot be opened."""
    arguments = operation.checked(Caller(may_write=True), given)
    author = files.author(arguments.pop("agent"))
    return getattr(Locks(files), operation.declaration.__name__)(**arguments, author=author)


def run_once(
    files: Files, name: str, command: Sequence[str], retry: bool, expires_in: int, agent: str | None
) -> tuple[Lock, int | None]:
    """The lock, and the exit code if the command was run. If we are stopped, the lock shows as interrupted."""
    locks = LocksOperations(partial(_without_index, files))
    lock = locks.acquire(name, retry=retry, expires_in=expires_in, agent=agent)
    if not lock.acquired:
        return lock, None
    try:
        code = subprocess.run(command, check=False).returncode
    except OSError as error:
        code, result = _NOT_FOUND, f"{command[0]} cannot be run: {error.strerror}"
    else:
        result = f"exit code {code}" if code >= 0 else f"killed by signal {-code}"
    try:
        ended = locks.finish(name, failed=code != 0, result=result, run=lock.run, agent=agent)
    except (InputError, NotFoundError):  # The command has run, so its caller must get its code.
        ended = replace(lock, state="released", result=f"not recorded, as {name} was released or taken over: {result}")
    return ended, code if code >= 0 else 128 - code


@dataclass(frozen=True)
class Job:
    task: str
    command: Sequence[str]
    reduce: Sequence[str] = ()
    jobs: int = 1
    timeout: float = 3600
    retries: int = 0
    agent: str | None = None


@dataclass
class Outcome:
    done: list[int] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # by step number, or "reduce"
    left: list[int] = field(default_factory=list)
    reduced: str | None = None


class FanOut:
    """Each step has a lock while it runs, so two runs of one task share the work."""

    def __init__(self, memory: "Memory", job: Job, report: Callable[[str], None]) -> None:
        self._memory = memory
        self._job = job
        self._report = report
        self._outcome = Outcome()
        self._tried: set[int] = set()
        self._choosing = threading.Lock()
        self._stopping = threading.Event()

    def run(self) -> Outcome:
        self._settle_earlier_run(self._task())
        with ThreadPoolExecutor(self._job.jobs) as pool:
            try:
                for worker in [pool.submit(self._work) for _ in range(self._job.jobs)]:
                    worker.result()
            except BaseException:
                self._stopping.set()
                raise
            task = self._task()
            self._outcome.left = [step.number for step in task.steps if step.state == "pending"]
            if self._job.reduce and not self._outcome.left:
                try:
                    pool.submit(self._reduce, task).result()
                finally:
                    self._stopping.set()
        return self._outcome

    def _task(self) -> Task:
        if (task := self._memory.tasks.show(self._job.task)).closed:
            raise InputError("name", f"{task.name} is closed; start another task")
        return task

    def _lock_name(self, step: Step) -> str:
        return f"{self._job.task} step {step.number}"

    def _settle_earlier_run(self, task: Task) -> None:
        steps = {self._lock_name(step): step for step in task.steps}
        for lock in self._memory.locks.all().locks:
            if (step := steps.get(lock.name)) and lock.state != "running":
                if step.state != "pending" or lock.state == "done":
                    self._release(lock.name)
                elif lock.state == "interrupted":
                    self._report(f"Step {step.number} was interrupted, and runs again")

    def _work(self) -> None:
        while not self._stopping.is_set() and (step := self._take_step()):
            name, job = self._lock_name(step), self._job
            variables = {"MEMSVC_STEP": step.text, "MEMSVC_STEP_NUMBER": str(step.number)}
            # As an argument, text that opens with a dash would be read as an option.
            argument = f" {step.text}" if step.text.startswith("-") else step.text
            command = [job.command[0], *(argument if part == PLACEHOLDER else part for part in job.command[1:])]
            given = "" if PLACEHOLDER in job.command[1:] else f"{step.text}\n"
            output, problem = self._attempts(f"Step {step.number}", command, given, variables)
            if self._stopping.is_set() and problem:
                return
            if problem:
                self._memory.locks.finish(name, failed=True, result=problem, agent=job.agent)
                self._outcome.failed[str(step.number)] = problem
                continue
            finding = output or "Nothing found: the command printed nothing."
            try:
                task = self._memory.tasks.done(job.task, step.number, finding, source="tool", agent=job.agent)
            except (NotFoundError, InputError):  # A person has removed or split the step meanwhile.
                finding = f"{step.text}: {finding}"[:FINDING_CHARS]
                task = self._memory.tasks.note(job.task, finding, source="tool", agent=job.agent)
            self._release(name)
            self._outcome.done.append(step.number)
            self._report("Step {} is done ({} of {})".format(step.number, *progress(task)))

    def _take_step(self) -> Step | None:
        """The list is read again each time, since a person may be editing it."""
        with self._choosing:
            while step := next(
                (s for s in self._task().steps if s.state == "pending" and s.number not in self._tried), None
            ):
                self._tried.add(step.number)
                if self._acquire(self._lock_name(step)):
                    if step in self._task().steps:
                        return step
                    self._release(self._lock_name(step))
            return None

    def _reduce(self, task: Task) -> None:
        given = "".join(f"## Step {s.number}: {s.text}\n\n{s.finding}\n\n" for s in task.steps if s.finding)
        name = (
            f"{task.name} reduce {hashlib.blake2b(repr((given, self._job.reduce)).encode(), digest_size=4).hexdigest()}"
        )
        if not self._acquire(name):
            return
        summary, problem = self._attempts("The last command", self._job.reduce, given, {})
        if problem:
            self._outcome.failed["reduce"] = problem
        elif summary:
            self._outcome.reduced = summary
            self._memory.tasks.note(task.name, summary, source="tool", agent=self._job.agent)
        self._memory.locks.finish(name, failed=bool(problem), result=problem, agent=self._job.agent)

    def _attempts(
        self, label: str, command: Sequence[str], given: str, variables: dict[str, str]
    ) -> tuple[str, str | None]:
        """The output, or else the problem of the last try."""
        job = self._job
        environment = (
            os.environ | variables | {"MEMSVC_TASK": job.task, "MEMSVC_WORKSPACE": str(self._memory.workspace)}
        )
        for attempt in range(job.retries + 1):
            self._report(f"{label} starts" + (f" again (try {attempt + 1})" if attempt else ""))
            ending = run_limited(command, given, environment, job.timeout, self._stopping, kept_bytes=_OUTPUT_BYTES)
            if ending.code == 0:
                return visible(ending.output).strip(), None
            if ending.code is None:
                problem = "stopped" if self._stopping.is_set() else f"no end after {job.timeout:g} s"
            else:
                said = " ".join(ending.errors.split() or ending.output.split())
                problem = f"exit code {ending.code}: {ends_of(said, _QUOTED_CHARS)}".removesuffix(": ")
            self._report(f"{label} failed: {problem}")
            if attempt < job.retries and self._stopping.wait(min(0.5 * 2**attempt, _LONGEST_PAUSE_SECONDS)):
                break
        return "", problem

    def _acquire(self, name: str) -> bool:
        longest = int((self._job.timeout + _LONGEST_PAUSE_SECONDS) * (self._job.retries + 1)) + 60
        return self._memory.locks.acquire(name, retry=True, expires_in=longest, agent=self._job.agent).acquired

    def _release(self, name: str) -> None:
        with suppress(NotFoundError):
            self._memory.locks.release(name, agent=self._job.agent)
