"""An open task, as sections of a prompt."""

from memsvc.api.checks import checked_task_name
from memsvc.api.results import Decision, Step, Task
from memsvc.core.context.packing import Item, Section
from memsvc.core.tasks.reading import open_names, progress, read_task
from memsvc.core.tasks.snapshots import read_snapshot, snapshot_lines
from memsvc.errors import NotFoundError, StorageError
from memsvc.store.workspace.files import Files
from memsvc.store.workspace.layout import task_file
from memsvc.store.workspace.records import Author
from memsvc.text.budget import start_of

PLAN_RULES = Section(
    "Working from the plan",
    [
        Item(
            "- The plan is the state of the work, and the owner may edit it. Work goes on with its next step; a "
            "finished step is not done again, and a recorded decision stands unless something new is known.\n"
            "- Each step ends with a finding, if only that nothing was found. A choice or a change of plan is "
            "recorded with its reason, and what has been verified as a checkpoint.\n"
            "- A request of several steps that has no plan starts with one."
        )
    ],
    0.15,
    "raise max_tokens",
)
_BRIEF_TOKENS = 40


def current_task(files: Files, author: Author, named: str | None, problems: list[str]) -> Task | None:
    """The one that is named, else the one in the agent's snapshot, else the one that was worked on last."""
    if named is not None:
        return read_task(files, checked_task_name("task", named))
    try:
        names = open_names(files, author.project)
        own = read_snapshot(files, author).task if names else None
        return read_task(files, own if own in names else names[0]) if names else None
    except (StorageError, NotFoundError) as error:
        problems.append(str(error))
        return None


def turn_sections(
    files: Files, author: Author, named: str | None, plan_mode: bool, with_snapshot: bool, problems: list[str]
) -> list[Section]:
    """The part of a turn's context that needs no search."""
    task = current_task(files, author, named, problems)
    sections = [*([plan_section(task, whole=plan_mode)] if task else []), *([PLAN_RULES] * plan_mode)]
    if with_snapshot:
        lines = snapshot_lines(read_snapshot(files, author))
        sections.append(Section("Snapshot", [Item(line) for line in lines], 0.2, "memsvc snapshot"))
    return sections


def plan_section(task: Task, *, whole: bool) -> Section:
    """With `whole`, every step and constraint; otherwise only what the next step needs."""
    upcoming = f"Next: step {task.next.number}. {task.next.text}" if task.next else "Next: close the task."
    lines = ["{} of {} steps are finished. ".format(*progress(task)) + ("It is closed." if task.closed else upcoming)]
    lines += [f"Project: {task.project}"] if task.project and whole else []
    lines += [f"Goal: {task.goal}"] if task.goal else []
    lines += [f"Constraint: {constraint}" for constraint in task.constraints]
    items = [Item(line, shorter=[start_of(line, _BRIEF_TOKENS)]) for line in lines]
    if whole:
        # Steps that are still to do, or that only claim to be done, matter most.
        steps = sorted(enumerate(task.steps, 1), key=lambda pair: (pair[1].state == "done", pair[1].verified))
        parents = {step.parent for step in task.steps}
        items += [Item(step_line(step, step.number in parents), order) for order, step in steps]
    how = f"memory_get {task_file(task.name, 'TODO.md', closed=task.closed)}"
    return Section(f"Plan of {task.name}", items, 0.2, how)


def step_line(step: Step, has_parts: bool) -> str:
    proof = "verified" if step.verified else "not verified" if step.finding or has_parts else "by hand, no finding"
    state = {"done": f" (done, {proof})", "skipped": " (skipped)", "split": " (split)", "pending": ""}[step.state]
    mark = {"done": "x", "skipped": "-"}.get(step.state, " ")
    return f"{'  ' * (step.parent is not None)}- [{mark}] {step.number}. {step.text}{state}"


def decision_line(decision: Decision) -> str:
    others = f" Instead of: {'; '.join(decision.alternatives)}" if decision.alternatives else ""
    return f"{decision.choice}{f' (reason: {decision.reason})' if decision.reason else ''}{others}"


def history_sections(task: Task) -> list[Section]:
    checkpoints = [
        Item(
            f"- {last.verified}"
            + (f" (how: {last.how})" if last.how else "")
            + (f" Covers steps {', '.join(map(str, last.steps))}." if last.steps else "")
        )
        for last in task.checkpoints[-1:]
    ]
    decisions = [Item(f"- {decision_line(decision)}", order) for order, decision in enumerate(task.decisions)]
    return [
        Section("Latest checkpoint", checkpoints, 0.1, f"memory_get {task.path}/CHECKPOINTS.md"),
        Section("Decisions", decisions[::-1], 0.2, f"memory_get {task.path}/DECISIONS.md"),
    ]
