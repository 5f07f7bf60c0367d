"""`Memory.tasks`: plans, and what is found, decided, verified and learnt on the way."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from memsvc.admit import review
from memsvc.admit.gate import Candidate, judge
from memsvc.admit.notebook import Notebook
from memsvc.arguments import checked_choice, checked_count, checked_switch
from memsvc.errors import InputError
from memsvc.results.reading import SOURCES, UNTRUSTED
from memsvc.results.tasks import Task, TaskList
from memsvc.results.writing import Remembered
from memsvc.tasks import artefacts, shelf, todo
from memsvc.tasks.artefacts import CHECKPOINTS, FINDINGS, LEARNINGS, PLAN, TODO
from memsvc.tasks.changes import TaskChange
from memsvc.tasks.snapshots import read_snapshot
from memsvc.tasks.wording import storable, storable_line, storable_lines
from memsvc.workspace.records import Author
from memsvc.workspace.task_paths import ROOT_TASK, checked_task_name, task_file

FINDING_CHARS = 20_000


class Tasks:
    def __init__(self, book: Notebook) -> None:
        self._book = book
        self._settings = book.settings

    def all(self, *, closed: bool = False) -> TaskList:
        """The open tasks, the latest first, and with `closed` the archived ones too."""
        return shelf.list_tasks(self._book, checked_switch("closed", closed))

    def show(self, name: str) -> Task:
        return shelf.read_task(self._book, checked_task_name("name", name))

    def new(
        self,
        name: str,
        *,
        steps: Sequence[str] = (),
        goal: str | None = None,
        constraints: Sequence[str] = (),
        agent: str | None = None,
    ) -> Task:
        """Start a task. One that exists, even a closed one, is given back as it is."""
        name, book = checked_task_name("name", name), self._book
        aim = storable_line(self._settings, "goal", goal) if goal else ""
        listed = map(todo.step_line, storable_lines(self._settings, "steps", steps, todo.MAX_STEPS))
        contents = {
            TODO: todo.numbered([f"# Steps of {name}", "", *listed]),
            PLAN: artefacts.plan_lines(name, aim, storable_lines(self._settings, "constraints", constraints)),
        }
        author = book.author(agent)
        with book.writer.locked():
            resumed = shelf.exists(book, name)
            if not resumed and name != ROOT_TASK and shelf.exists(book, name, closed=True):
                return replace(shelf.read_task(book, name), resumed=True)
            for file, lines in contents.items():
                book.writer.rewrite(task_file(name, file), lambda old: old or lines)  # noqa: B023 - called at once
            with self._changing(name, agent) as change:
                change.journal("resumed" if resumed else "started")
                if resumed and read_snapshot(book, author.agent).task == name:
                    return replace(change.task, resumed=True)
                return replace(change.conclude("Resumed the task" if resumed else "Planned the task"), resumed=resumed)

    def done(self, name: str, step: int, finding: str, *, source: str = "agent", agent: str | None = None) -> Task:
        """Tick a step. It needs a finding, if only "nothing found"."""
        text, origin = self._finding(finding), checked_choice("source", source, SOURCES[1:])
        with self._changing(name, agent) as change:
            chosen = change.step(checked_count("step", step))
            if chosen.state == "split":
                raise InputError("step", f"{step} was split; finish or skip its parts")
            # The finding is first, so that a ticked step always has one.
            if (chosen.finding or "").split() != text.split():
                change.note(FINDINGS, "finding", text, subject=f"Step {step}: {chosen.text}", source=origin)
            change.edit_steps(lambda lines: todo.marked(lines, step, "x"), "done", step)
            shown = text if origin not in UNTRUSTED else f"See {task_file(change.task.name, FINDINGS)}"
            return change.conclude(f"Finished step {step}: {chosen.text}", shown)

    def note(self, name: str, finding: str, *, source: str = "agent", agent: str | None = None) -> Task:
        """Record a finding that belongs to no one step."""
        text, origin = self._finding(finding), checked_choice("source", source, SOURCES[1:])
        with self._changing(name, agent) as change:
            if text.split() not in [last.text.split() for last in change.task.findings[-1:] if last.step is None]:
                change.note(FINDINGS, "finding", text, source=origin)
            return change.conclude("Recorded a finding")

    def add(
        self, name: str, steps: Sequence[str], reason: str, *, after: int | None = None, agent: str | None = None
    ) -> Task:
        texts, why = self._steps(steps), storable_line(self._settings, "reason", reason)
        with self._changing(name, agent) as change:
            parent = None if after is None else change.step(checked_count("after", after)).parent
            if texts := self._not_planned(change.task, texts, parent):
                change.decide(f"Add to the plan: {'; '.join(texts)}", why)
                change.edit_steps(lambda lines: todo.with_steps(lines, texts, after), "added")
            return change.conclude("Added steps", why)

    def skip(self, name: str, step: int, reason: str, *, agent: str | None = None) -> Task:
        why = storable_line(self._settings, "reason", reason)
        with self._changing(name, agent) as change:
            chosen = change.step(checked_count("step", step))
            if chosen.state == "done":
                raise InputError("step", f"{step} is done already; to change that, edit {TODO}")
            change.decide(f"Skip step {step}: {chosen.text}", why)
            change.edit_steps(lambda lines: todo.marked(lines, step, "-"), "skipped", step)
            return change.conclude(f"Skipped step {step}: {chosen.text}", why)

    def split(self, name: str, step: int, steps: Sequence[str], reason: str, *, agent: str | None = None) -> Task:
        """Give a step parts, which get numbers of their own."""
        texts, why = self._steps(steps), storable_line(self._settings, "reason", reason)
        with self._changing(name, agent) as change:
            chosen = change.step(checked_count("step", step))
            if chosen.state in ("done", "skipped"):
                raise InputError("step", f"{step} is {chosen.state} already; add new steps instead")
            if texts := self._not_planned(change.task, texts, step):
                change.decide(f"Split step {step} ({chosen.text}) into: {'; '.join(texts)}", why)
                change.edit_steps(lambda lines: todo.with_parts(lines, step, texts), "split", step)
            return change.conclude(f"Split step {step}: {chosen.text}", why)

    def decide(
        self, name: str, choice: str, reason: str, *, alternatives: Sequence[str] = (), agent: str | None = None
    ) -> Task:
        what, why = storable_line(self._settings, "choice", choice), storable_line(self._settings, "reason", reason)
        others = storable_lines(self._settings, "alternatives", alternatives, 20)
        with self._changing(name, agent) as change:
            change.decide(what, why, others)
            return change.conclude(f"Decided: {what}", why)

    def checkpoint(
        self, name: str, verified: str, how: str, *, steps: Sequence[int] | None = None, agent: str | None = None
    ) -> Task:
        """Record what is verified, and how. Unless `steps` are named, it covers those finished with a finding."""
        what, method = storable_line(self._settings, "verified", verified), storable_line(self._settings, "how", how)
        if not isinstance(steps, list | tuple | range | None):
            raise InputError("steps", "must be a list of step numbers")
        with self._changing(name, agent) as change:
            named = [change.step(checked_count("steps", number)) for number in steps or ()]
            for step in named:
                if step.state != "done":
                    raise InputError("steps", f"step {step.number} is not done, so it cannot be verified")
            covered = [step for step in change.task.steps if step.finding] if steps is None else named
            numbers = ", ".join(str(step.number) for step in covered)
            same = (what, method, [step.number for step in covered])
            is_repeat = same in [(last.verified, last.how, last.steps) for last in change.task.checkpoints[-1:]]
            if not (is_repeat and all(step.verified for step in covered)):
                change.note(CHECKPOINTS, "task", what, fields=[("How", method), ("Steps", numbers)])
            return change.conclude(f"Verified: {what}", method)

    def close(self, name: str, *, learnings: Sequence[str] = (), force: bool = False, agent: str | None = None) -> Task:
        """Archive a finished task. The learnings that pass the gate wait for the owner's review."""
        texts = storable_lines(self._settings, "learnings", learnings, 20)
        checked_switch("force", force)
        with self._book.writer.locked():
            if (task := self.show(name)).closed and set(texts) <= set(task.learnings):
                return task
            with self._changing(name, agent) as change:
                if change.task.next and not force:
                    raise InputError(
                        "force", f"is needed to close with step {change.task.next.number} open; else finish or skip it"
                    )
                new = [text for text in dict.fromkeys(texts) if text not in task.learnings]
                ids = {text: (change.note(LEARNINGS, "learning", text),) for text in new}
                self._book.sync()
                author = self._book.author(agent)
                admitted = [self._offer(text, ids.get(text, ()), author) for text in (*task.learnings, *new)]
                return replace(change.archive(), admitted=admitted)

    @contextmanager
    def _changing(self, name: str, agent: str | None) -> Iterator[TaskChange]:
        with self._book.writer.locked():
            yield TaskChange(self._book, checked_task_name("name", name), self._book.author(agent))
            self._book.sync_after_writing()

    def _finding(self, finding: str) -> str:
        if not (isinstance(finding, str) and finding.strip()):
            raise InputError("finding", 'is required; say what came of it, if only "nothing found"')
        return storable(self._settings, "finding", finding, FINDING_CHARS)

    def _steps(self, steps: Sequence[str]) -> list[str]:
        if not (texts := storable_lines(self._settings, "steps", steps, todo.MAX_STEPS)):
            raise InputError("steps", "must hold at least one step")
        return texts

    @staticmethod
    def _not_planned(task: Task, texts: list[str], parent: int | None = None) -> list[str]:
        planned = {step.text for step in task.steps if step.state == "pending" and step.parent == parent}
        if set(texts) <= planned:  # The call was sent twice.
            return []
        if len(task.steps) + len(texts) > todo.MAX_STEPS:
            raise InputError("steps", f"would make more than {todo.MAX_STEPS:,}; start another task")
        return texts

    def _offer(self, text: str, origins: tuple[str, ...], author: Author) -> Remembered:
        candidate = Candidate(text, "learning", "agent", durable=True, origins=origins, automatic=True)
        verdict = judge(self._book, candidate)
        if verdict.status in ("rejected", "duplicate"):
            return Remembered(verdict.status, None, None, verdict.reason, [])
        reason = verdict.reason or "a task's learning becomes a belief if the owner accepts it"
        return Remembered("review", review.enqueue(self._book, candidate, reason, author), None, reason, [])
