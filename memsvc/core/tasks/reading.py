"""Reading tasks from their files."""

from contextlib import suppress
from dataclasses import replace

from memsvc.api.checks import is_task_name
from memsvc.api.results import Checkpoint, Finding, Step, Task, TaskList, TaskSummary
from memsvc.core.tasks import artefacts, todo
from memsvc.core.tasks.artefacts import CHECKPOINTS, DECISIONS, FINDINGS, LEARNINGS, PLAN, TODO, Item
from memsvc.errors import NotFoundError, StorageError
from memsvc.store.workspace.annotations import read_annotations
from memsvc.store.workspace.files import Files
from memsvc.store.workspace.layout import ARCHIVE, ROOT_TASK, TASKS, modified_ns, task_file
from memsvc.store.workspace.project_names import ProjectNames, holds_in


def exists(files: Files, name: str, *, closed: bool = False) -> bool:
    # Many a repository has a lone TODO.md that is no agent's task.
    enough = all if name == ROOT_TASK else any
    return enough(files.layout.stamp(task_file(name, file, closed=closed)) for file in (PLAN, TODO))


def read_task(files: Files, name: str) -> Task:
    closed = not exists(files, name)
    if closed and not exists(files, name, closed=True):
        raise NotFoundError(f"name: there is no task {name}; `memsvc task show` lists them")
    retired = files.ledger.history().retired

    def items(file: str) -> list[Item]:
        lines = files.lines_of(path := task_file(name, file, closed=closed))
        found = artefacts.items_of(lines, lambda: files.entries_of(path, lines))
        return [item for item in found if item.id not in retired]

    findings = [artefacts.finding_of(item) for item in items(FINDINGS)]
    checkpoints = _checkpoints(task_file(name, CHECKPOINTS, closed=closed), items(CHECKPOINTS))
    lines = _numbered_todo(files, task_file(name, TODO, closed=closed), max((f.step or 0 for f in findings), default=0))
    steps = _with_evidence(todo.steps_of(lines), findings, checkpoints)
    goal, constraints = artefacts.plan_of(items(PLAN))
    return Task(
        name=name,
        path=f"{ARCHIVE if closed else TASKS}/{name}",
        closed=closed,
        goal=goal,
        constraints=constraints,
        steps=steps,
        next=None if closed else next((step for step in steps if step.state == "pending"), None),
        findings=findings,
        decisions=[artefacts.decision_of(item) for item in items(DECISIONS)],
        checkpoints=checkpoints,
        learnings=[item.text for item in items(LEARNINGS)],
        project=_project(files, name, closed=closed),
    )


def _project(files: Files, name: str, *, closed: bool = False) -> str | None:
    """It stands on the plan's title."""
    with suppress(StorageError):  # Reading the task says why.
        titles = (line for line in files.lines_of(task_file(name, PLAN, closed=closed)) if line.startswith("# "))
        return read_annotations(next(titles, "")).project
    return None


def open_names(files: Files, project: str | None = None) -> list[str]:
    """The one that was worked on last comes first."""

    def changed(name: str) -> int:
        stamps = (files.layout.stamp(task_file(name, file)) for file in (PLAN, TODO, FINDINGS, DECISIONS, CHECKPOINTS))
        return max((modified_ns(stamp) for stamp in stamps if stamp), default=0)

    names = [name for name in sorted({ROOT_TASK, *_folders(files, TASKS)}) if exists(files, name)]
    if names and (scopes := ProjectNames(files.settings).scopes(project)):
        names = [name for name in names if holds_in(_project(files, name), scopes)]
    return sorted(names, key=changed, reverse=True)


def list_tasks(files: Files, with_closed: bool, project: str | None) -> TaskList:
    scopes = ProjectNames(files.settings).scopes(project)
    closed = [name for name in _folders(files, ARCHIVE) if exists(files, name, closed=True)] if with_closed else []
    tasks, degraded = [], []
    for name in dict.fromkeys((*open_names(files), *closed)):
        try:
            task = read_task(files, name)
        except (StorageError, NotFoundError) as error:
            degraded.append(str(error))
        else:
            if holds_in(task.project, scopes):
                tasks.append(TaskSummary(name, task.closed, task.goal, *progress(task), task.next, task.project))
    return TaskList(tasks, degraded)


def progress(task: Task) -> tuple[int, int]:
    """How many steps are finished, of how many. A step that was split counts as its parts."""
    parents = {step.parent for step in task.steps}
    states = [step.state for step in task.steps if step.number not in parents]
    return len(states) - states.count("pending"), len(states)


def _folders(files: Files, path: str) -> list[str]:
    try:
        return sorted(child.name for child in files.layout.absolute(path).iterdir() if is_task_name(child.name))
    except OSError:
        return []


def _checkpoints(path: str, items: list[Item]) -> list[Checkpoint]:
    checkpoints, covered = [], 0
    for checkpoint in map(artefacts.checkpoint_of, items):
        if (covered := covered + len(checkpoint.steps)) > artefacts.MAX_COVERED:
            raise StorageError(f"{path}: names more than {artefacts.MAX_COVERED:,} steps in all; shorten its ranges")
        checkpoints.append(checkpoint)
    return checkpoints


def _numbered_todo(files: Files, path: str, taken: int) -> list[str]:
    """A number that has been shown must stay with its step, so a step that a person added gets its own in the file."""
    lines = files.lines_of(path)
    if todo.numbered(lines, taken) == lines:
        return lines
    with suppress(StorageError):  # A read-only workspace can still be read.
        files.writer.rewrite(path, lambda now: todo.numbered(now, taken))
    return todo.numbered(files.lines_of(path), taken)


def _with_evidence(steps: list[Step], findings: list[Finding], checkpoints: list[Checkpoint]) -> list[Step]:
    latest = {finding.step: finding for finding in findings}
    checked = {number: checkpoint.time for checkpoint in checkpoints for number in checkpoint.steps}

    def completed(step: Step) -> Step:
        finding = latest.get(step.number)
        # Work that was done again after the checkpoint is not what the checkpoint saw.
        is_newer = finding and finding.time and (time := checked.get(step.number)) and finding.time[: len(time)] > time
        return replace(
            step, finding=finding.text if finding else None, verified=step.number in checked and not is_newer
        )

    return [completed(step) if step.state == "done" else step for step in steps]
