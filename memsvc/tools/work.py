"""The tools that carry long work across sessions."""

from typing import Literal

from pydantic import Field

from memsvc.context.packing import pack
from memsvc.context.plan_sections import history_sections, plan_section
from memsvc.results.tasks import Task
from memsvc.tasks.snapshots import snapshot_lines
from memsvc.tools.tool import AnyMemory, Tool

_TASK_TOKENS = 2000


class Bootstrap(Tool):
    """Load the rules, beliefs and open work. Call it once at the start of a session or after losing context, unless a
    <memsvc-memory> block has given them to you already."""

    reads_only = True

    def run(self, memory: AnyMemory, agent: str | None) -> str:
        return memory.bootstrap(agent=agent).text


class Snapshot(Tool):
    """Record where you stand, so that you can go on after a restart. Call it after each significant action of long
    work. Without arguments it reads the snapshot."""

    task: str | None = None
    action: str | None = Field(None, description="The last thing you did")
    result: str | None = None
    next: str | None = None
    questions: list[str] | None = Field(None, description="Those that are open")

    def run(self, memory: AnyMemory, agent: str | None) -> str:
        return "\n".join(snapshot_lines(memory.snapshot(**dict(self), agent=agent))) or "There is no snapshot."


class TaskNew(Tool):
    """Write down a plan. Call it before work of several steps that may outlast your context. If the task exists it is
    resumed and nothing is overwritten."""

    name: str = Field(description="Short, such as db-move")
    goal: str | None = None
    steps: list[str] = Field(default_factory=list)
    constraints: list[str] = Field(default_factory=list)

    def run(self, memory: AnyMemory, agent: str | None) -> str:
        task = memory.tasks.new(**dict(self), agent=agent)
        return ("Resumed as it was.\n" if task.resumed else "") + _task_text(task)


class TaskShow(Tool):
    """Read a task's steps, checkpoint and decisions; without a name, list the open tasks. Call it before going on with
    a task. For its findings, use memory_search with task."""

    reads_only = True

    name: str | None = None

    def run(self, memory: AnyMemory, agent: str | None) -> str:
        if self.name:
            return _task_text(memory.tasks.show(self.name))
        lines = [
            f"{task.name}: {task.finished} of {task.total} steps. {task.goal}" for task in memory.tasks.all().tasks
        ]
        return "\n".join(lines) or "There is no open task."


class TaskUpdate(Tool):
    """Record progress on a task, as soon as it is made. done: step, text (the finding, if only "nothing found").
    decide: text (the choice), reason, items (alternatives). checkpoint: text (what is verified), reason (how).
    add: items (steps), reason. skip: step, reason. split: step, items (parts), reason. close: items (learnings)."""

    name: str
    action: Literal["done", "decide", "checkpoint", "add", "skip", "split", "close"]
    step: int | None = None
    text: str | None = None
    reason: str | None = None
    items: list[str] = Field(default_factory=list)

    def run(self, memory: AnyMemory, agent: str | None) -> str:
        tasks, name, step, text, reason = memory.tasks, self.name, self.step or 0, self.text or "", self.reason or ""
        task = {
            "done": lambda: tasks.done(name, step, text, agent=agent),
            "decide": lambda: tasks.decide(name, text, reason, alternatives=self.items, agent=agent),
            "checkpoint": lambda: tasks.checkpoint(name, text, reason, agent=agent),
            "add": lambda: tasks.add(name, self.items, reason, after=self.step, agent=agent),
            "skip": lambda: tasks.skip(name, step, reason, agent=agent),
            "split": lambda: tasks.split(name, step, self.items, reason, agent=agent),
            "close": lambda: tasks.close(name, learnings=self.items, agent=agent),
        }[self.action]()
        if task.closed:
            return f"Closed, and archived in {task.path}."
        return (
            f"Recorded. Next: step {task.next.number}. {task.next.text}" if task.next else "Recorded. No step is left."
        )


def _task_text(task: Task) -> str:
    return pack([plan_section(task, whole=True), *history_sections(task)], _TASK_TOKENS, tags=("", "")).text
