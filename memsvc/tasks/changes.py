"""One change to an open task. Each part is synced on its own, in an order that a crash cannot make misleading."""

from collections.abc import Callable, Sequence
from itertools import count

from memsvc.errors import InputError, NotFoundError
from memsvc.results.reading import EntryType, Source
from memsvc.results.tasks import Step, Task
from memsvc.tasks import artefacts, todo
from memsvc.tasks.artefacts import DECISIONS, TODO
from memsvc.tasks.shelf import read_task
from memsvc.tasks.snapshots import write_snapshot
from memsvc.workspace.entries import fingerprint
from memsvc.workspace.files import Files
from memsvc.workspace.layout import ROOT_TASK_FILES, TASKS
from memsvc.workspace.records import Author, new_id
from memsvc.workspace.task_paths import ARCHIVE, ROOT_TASK, task_file

_SNAPSHOT_CHARS = 300


class TaskChange:
    """Use it under the write lock."""

    def __init__(self, files: Files, name: str, author: Author) -> None:
        self._files = files
        self._author = author
        self.task = read_task(files, name)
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
        title = f"{file.removesuffix('.md').title()} of {self.task.name}"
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
