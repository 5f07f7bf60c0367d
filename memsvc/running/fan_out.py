"""Running a command for each pending step of a task."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

from memsvc.errors import InputError, NotFoundError
from memsvc.memory import Memory
from memsvc.results.tasks import Step, Task
from memsvc.running.process import Ending, run_captured
from memsvc.tasks.shelf import progress
from memsvc.tasks.tasks import FINDING_CHARS
from memsvc.tasks.wording import visible

PLACEHOLDER = "{}"
_OUTPUT_BYTES = FINDING_CHARS - 100
_LONGEST_PAUSE_SECONDS = 30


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

    def __init__(self, memory: Memory, job: Job, report: Callable[[str], None]) -> None:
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
            ending = self._attempts(f"Step {step.number}", command, given, variables)
            if self._stopping.is_set() and ending.problem:
                return
            if ending.problem:
                self._memory.locks.finish(name, failed=True, result=ending.problem, agent=job.agent)
                self._outcome.failed[str(step.number)] = ending.problem
                continue
            finding = visible(ending.output).strip() or "Nothing found: the command printed nothing."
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
        ending = self._attempts("The last command", self._job.reduce, given, {})
        if ending.problem:
            self._outcome.failed["reduce"] = ending.problem
        elif summary := visible(ending.output).strip():
            self._outcome.reduced = summary
            self._memory.tasks.note(task.name, summary, source="tool", agent=self._job.agent)
        self._memory.locks.finish(name, failed=bool(ending.problem), result=ending.problem, agent=self._job.agent)

    def _attempts(self, label: str, command: Sequence[str], given: str, variables: dict[str, str]) -> Ending:
        variables |= {"MEMSVC_TASK": self._job.task, "MEMSVC_WORKSPACE": str(self._memory.workspace)}
        for attempt in range(self._job.retries + 1):
            self._report(f"{label} starts" + (f" again (try {attempt + 1})" if attempt else ""))
            ending = run_captured(command, given, variables, self._job.timeout, self._stopping, _OUTPUT_BYTES)
            if not ending.problem:
                break
            self._report(f"{label} failed: {ending.problem}")
            if attempt < self._job.retries and self._stopping.wait(min(0.5 * 2**attempt, _LONGEST_PAUSE_SECONDS)):
                break
        return ending

    def _acquire(self, name: str) -> bool:
        longest = int((self._job.timeout + _LONGEST_PAUSE_SECONDS) * (self._job.retries + 1)) + 60
        return self._memory.locks.acquire(name, retry=True, expires_in=longest, agent=self._job.agent).acquired

    def _release(self, name: str) -> None:
        with suppress(NotFoundError):
            self._memory.locks.release(name, agent=self._job.agent)
