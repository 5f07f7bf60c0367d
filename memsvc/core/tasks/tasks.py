"""The task operations: plans, and what is found, decided, verified and learnt on the way."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count

from memsvc.api.results import UNTRUSTED, EntryType, Remembered, Source, Step, Task, TaskList
from memsvc.core.notes import review
from memsvc.core.notes.gate import Candidate, judge
from memsvc.core.tasks import artefacts, reading, todo
from memsvc.core.tasks.artefacts import CHECKPOINTS, DECISIONS, FINDINGS, LEARNINGS, PLAN, TODO
from memsvc.core.tasks.reading import read_task
from memsvc.core.tasks.snapshots import read_snapshot, write_snapshot
from memsvc.core.tasks.storable import storable, storable_line, storable_lines
from memsvc.errors import InputError, NotFoundError
from memsvc.store.store import Store
from memsvc.store.workspace.annotations import with_project
from memsvc.store.workspace.entries import fingerprint
from memsvc.store.workspace.files import Files
from memsvc.store.workspace.layout import ARCHIVE, ROOT_TASK, ROOT_TASK_FILES, TASKS, task_file
from memsvc.store.workspace.project_names import ProjectNames, holds_in
from memsvc.store.workspace.records import Author, new_id

_SNAPSHOT_CHARS = 300

FINDING_CHARS = 20_000


class TaskChange:
    """Use it under the write lock."""

    def __init__(self, files: Files, name: str, author: Author) -> None:
        self._files = files
        self.task = read_task(files, name)
        self._author = replace(author, project=self.task.project)
        if self.task.closed:
            raise InputError("name", f"{name} is closed; start another task, or move it back out of {ARCHIVE}/")

    def step(self, number: int) -> Step:
        for step in self.task.steps:
            if step.number == number:
                return step
        raise NotFoundError(f"step: {self.task.name} has no step {number}; `memsvc task show` gives the numbers")

    def note(
        self,
        file: str,
        kind: EntryType,
        text: str,
        *,
        subject: str = "",
        source: Source = "agent",
        fields: Sequence[tuple[str, str]] = (),
    ) -> str:
        """Append an item, and give its id."""
        files, author, entry_id, path = self._files, self._author, new_id(), task_file(self.task.name, file)
        item = artefacts.item_lines(text, entry_id, kind, source, fields)
        title = with_project(f"{file.removesuffix('.md').title()} of {self.task.name}", self.task.project)
        files.writer.append(path, lambda lines: artefacts.addition(lines, title, author.time, subject, item))
        bodies = [entry.body for entry in files.entries_of(path, item)] or [text]
        parts = {"origins": self._later_parts(path, entry_id, len(bodies) - 1)} if bodies[1:] else {}
        files.ledger.add(author.record("saved", entry=entry_id, path=path, hash=fingerprint(bodies[0]), **parts))
        self.journal(file.removesuffix("S.md").lower(), entry=entry_id, text=bodies[0])
        return entry_id

    def _later_parts(self, path: str, entry_id: str, number: int) -> list[str]:
        """A long item is several entries. As origins of the first they are forgotten with it, and it with them."""
        ids = [entry.id for entry in self._files.entries_of(path, self._files.lines_of(path))]
        return ids[ids.index(entry_id) + 1 :][:number] if entry_id in ids else []

    def decide(self, choice: str, reason: str, alternatives: Sequence[str] = ()) -> None:
        # A call that is sent again after a lost reply must not record it twice.
        if (choice, reason) not in [(last.choice, last.reason) for last in self.task.decisions[-1:]]:
            fields = [("Reason", reason), *(("Alternative", other) for other in alternatives)]
            self.note(DECISIONS, "decision", choice, fields=fields)

    def edit_steps(self, edit: Callable[[list[str]], list[str]], event: str, step: int | None = None) -> None:
        taken = max((finding.step or 0 for finding in self.task.findings), default=0)
        path = task_file(self.task.name, TODO)
        self._files.writer.rewrite(path, lambda lines: todo.numbered(edit(todo.numbered(lines, taken)), taken))
        self.journal(event, step=step)

    def journal(self, event: str, **fields: object) -> None:
        self._files.journal.add([self._author.record("task", task=self.task.name, event=event, **fields)])

    def conclude(self, action: str, result: str = "") -> Task:
        """Bring the agent's snapshot up to date."""
        task = read_task(self._files, self.task.name)
        upcoming = f"Step {task.next.number}: {task.next.text}" if task.next else "Close the task"
        brief = {"action": action, "result": result, "next": upcoming}
        cut = {key: " ".join(text.split())[:_SNAPSHOT_CHARS] for key, text in brief.items()}
        write_snapshot(self._files, self._author, task=task.name, **cut)
        return task

    def archive(self) -> Task:
        name, writer = self.task.name, self._files.writer
        # A person may make a task by hand under a name that the archive holds.
        names = (name if number == 1 else f"{name[:55]}+{number}" for number in count(1))
        free = next(free for free in names if self._files.layout.stamp(f"{ARCHIVE}/{free}") is None)
        if self._files.layout.stamp(f"{TASKS}/{name}"):
            writer.move(f"{TASKS}/{name}", f"{ARCHIVE}/{free}")
        for file in ROOT_TASK_FILES if name == ROOT_TASK else ():
            writer.move(file, task_file(free, file, closed=True))
        self.journal("closed", path=f"{ARCHIVE}/{free}")
        write_snapshot(self._files, self._author, task="", action=f"Closed the task {name}", result="", next="")
        return read_task(self._files, free)


class Tasks:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._settings = store.settings

    def all(self, closed: bool, project: str | None) -> TaskList:
        return reading.list_tasks(self._store, closed, project)

    def show(self, name: str) -> Task:
        return reading.read_task(self._store, name)

    def new(
        self, name: str, steps: Sequence[str], goal: str | None, constraints: Sequence[str], author: Author
    ) -> Task:
        store = self._store
        aim = storable_line(self._settings, "goal", goal) if goal else ""
        listed = map(todo.step_line, storable_lines(self._settings, "steps", steps, todo.MAX_STEPS))
        contents = {
            TODO: todo.numbered([f"# Steps of {name}", "", *listed]),
            PLAN: artefacts.plan_lines(name, aim, storable_lines(self._settings, "constraints", constraints)),
        }
        with store.writer.locked():
            resumed = reading.exists(store, name)
            is_known = resumed or (name != ROOT_TASK and reading.exists(store, name, closed=True))
            scopes = ProjectNames(store.settings).scopes(author.project)
            if is_known and not holds_in(other := read_task(store, name).project, scopes):
                raise InputError("name", f"{name} is a task of the project {other}; choose another name")
            if is_known and not resumed:
                return replace(reading.read_task(store, name), resumed=True)
            for file, lines in contents.items():
                lines[0] = with_project(lines[0], author.project)
                store.writer.rewrite(task_file(name, file), lambda old: old or lines)  # noqa: B023 - called at once
            with self._changing(name, author) as change:
                change.journal("resumed" if resumed else "started")
                if resumed and read_snapshot(store, author).task == name:
                    return replace(change.task, resumed=True)
                return replace(change.conclude("Resumed the task" if resumed else "Planned the task"), resumed=resumed)

    def done(self, name: str, step: int, finding: str, source: Source, author: Author) -> Task:
        text = self._finding(finding)
        with self._changing(name, author) as change:
            chosen = change.step(step)
            if chosen.state == "split":
                raise InputError("step", f"{step} was split; finish or skip its parts")
            # The finding is first, so that a ticked step always has one.
            if (chosen.finding or "").split() != text.split():
                change.note(FINDINGS, "finding", text, subject=f"Step {step}: {chosen.text}", source=source)
            change.edit_steps(lambda lines: todo.marked(lines, step, "x"), "done", step)
            shown = text if source not in UNTRUSTED else f"See {task_file(change.task.name, FINDINGS)}"
            return change.conclude(f"Finished step {step}: {chosen.text}", shown)

    def note(self, name: str, finding: str, source: Source, author: Author) -> Task:
        text = self._finding(finding)
        with self._changing(name, author) as change:
            if text.split() not in [last.text.split() for last in change.task.findings[-1:] if last.step is None]:
                change.note(FINDINGS, "finding", text, source=source)
            return change.conclude("Recorded a finding")

    def add(self, name: str, steps: Sequence[str], reason: str, after: int | None, author: Author) -> Task:
        texts, why = self._steps(steps), storable_line(self._settings, "reason", reason)
        with self._changing(name, author) as change:
            parent = None if after is None else change.step(after).parent
            if texts := self._not_planned(change.task, texts, parent):
                change.decide(f"Add to the plan: {'; '.join(texts)}", why)
                change.edit_steps(lambda lines: todo.with_steps(lines, texts, after), "added")
            return change.conclude("Added steps", why)

    def skip(self, name: str, step: int, reason: str, author: Author) -> Task:
        why = storable_line(self._settings, "reason", reason)
        with self._changing(name, author) as change:
            chosen = change.step(step)
            if chosen.state == "done":
                raise InputError("step", f"{step} is done already; to change that, edit {TODO}")
            change.decide(f"Skip step {step}: {chosen.text}", why)
            change.edit_steps(lambda lines: todo.marked(lines, step, "-"), "skipped", step)
            return change.conclude(f"Skipped step {step}: {chosen.text}", why)

    def split(self, name: str, step: int, steps: Sequence[str], reason: str, author: Author) -> Task:
        texts, why = self._steps(steps), storable_line(self._settings, "reason", reason)
        with self._changing(name, author) as change:
            chosen = change.step(step)
            if chosen.state in ("done", "skipped"):
                raise InputError("step", f"{step} is {chosen.state} already; add new steps instead")
            if texts := self._not_planned(change.task, texts, step):
                change.decide(f"Split step {step} ({chosen.text}) into: {'; '.join(texts)}", why)
                change.edit_steps(lambda lines: todo.with_parts(lines, step, texts), "split", step)
            return change.conclude(f"Split step {step}: {chosen.text}", why)

    def decide(self, name: str, choice: str, reason: str, alternatives: Sequence[str], author: Author) -> Task:
        what, why = storable_line(self._settings, "choice", choice), storable_line(self._settings, "reason", reason)
        others = storable_lines(self._settings, "alternatives", alternatives, 20)
        with self._changing(name, author) as change:
            change.decide(what, why, others)
            return change.conclude(f"Decided: {what}", why)

    def checkpoint(self, name: str, verified: str, how: str, steps: Sequence[int] | None, author: Author) -> Task:
        what, method = storable_line(self._settings, "verified", verified), storable_line(self._settings, "how", how)
        with self._changing(name, author) as change:
            named = [change.step(number) for number in steps or ()]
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

    def close(self, name: str, learnings: Sequence[str], force: bool, author: Author) -> Task:
        texts = storable_lines(self._settings, "learnings", learnings, 20)
        with self._store.writer.locked():
            if (task := self.show(name)).closed and set(texts) <= set(task.learnings):
                return task
            with self._changing(name, author) as change:
                if change.task.next and not force:
                    raise InputError(
                        "force", f"is needed to close with step {change.task.next.number} open; else finish or skip it"
                    )
                new = [text for text in dict.fromkeys(texts) if text not in task.learnings]
                ids = {text: (change.note(LEARNINGS, "learning", text),) for text in new}
                self._store.sync()
                author = replace(author, project=task.project)
                admitted = [self._offer(text, ids.get(text, ()), author) for text in (*task.learnings, *new)]
                return replace(change.archive(), admitted=admitted)

    @contextmanager
    def _changing(self, name: str, author: Author) -> Iterator[TaskChange]:
        with self._store.writer.locked():
            yield TaskChange(self._store, name, author)
            self._store.sync_after_writing()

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
        candidate = Candidate(
            text, "learning", "agent", durable=True, origins=origins, automatic=True, project=author.project
        )
        verdict = judge(self._store, candidate)
        if verdict.status in ("rejected", "duplicate"):
            return Remembered(verdict.status, None, None, verdict.reason, [])
        reason = verdict.reason or "a task's learning becomes a belief if the owner accepts it"
        return Remembered("review", review.enqueue(self._store, candidate, reason, author), None, reason, [])
