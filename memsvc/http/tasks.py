"""The routes of tasks and locks."""

from fastapi import APIRouter
from pydantic import Field

from memsvc.http.bodies import AuthoredBody, Texts
from memsvc.http.scope import Current
from memsvc.results.tasks import Lock, LockList, Task, TaskList

router = APIRouter()


class NewTaskBody(AuthoredBody):
    name: str
    steps: Texts = []
    goal: str | None = None
    constraints: Texts = []


class NoteBody(AuthoredBody):
    finding: str
    source: str = Field("agent", description="user, agent, tool or external")


class DoneBody(NoteBody):
    step: int


class AddBody(AuthoredBody):
    steps: Texts
    reason: str
    after: int | None = None


class SkipBody(AuthoredBody):
    step: int
    reason: str


class SplitBody(SkipBody):
    steps: Texts


class DecideBody(AuthoredBody):
    choice: str
    reason: str
    alternatives: Texts = []


class CheckpointBody(AuthoredBody):
    verified: str
    how: str
    steps: list[int] | None = Field(None, description="Default: every step that is done and has a finding")


class CloseBody(AuthoredBody):
    learnings: Texts = []
    force: bool = Field(False, description="Needed while a step is pending")


class AcquireBody(AuthoredBody):
    retry: bool = Field(False, description="Take over a lock that was interrupted")
    expires_in: int = Field(86_400, description="Seconds")
    pid: int = Field(0, description="The process whose end interrupts the lock")
    host: str | None = Field(None, description="The machine of that process. Default: the server's")


class FinishBody(AuthoredBody):
    failed: bool = False
    result: str | None = None
    run: str | None = Field(None, description="As acquire gave it")


@router.get("/tasks")
def list_tasks(memory: Current, closed: bool = False) -> TaskList:
    return memory.tasks.all(closed=closed)


@router.post("/tasks")
def new_task(memory: Current, body: NewTaskBody) -> Task:
    """Start a task, or resume the one of this name."""
    return memory.tasks.new(**dict(body))


@router.get("/tasks/{name}")
def show_task(memory: Current, name: str) -> Task:
    return memory.tasks.show(name)


@router.post("/tasks/{name}/done")
def finish_step(memory: Current, name: str, body: DoneBody) -> Task:
    return memory.tasks.done(name, **dict(body))


@router.post("/tasks/{name}/note")
def note_finding(memory: Current, name: str, body: NoteBody) -> Task:
    return memory.tasks.note(name, **dict(body))


@router.post("/tasks/{name}/add")
def add_steps(memory: Current, name: str, body: AddBody) -> Task:
    return memory.tasks.add(name, **dict(body))


@router.post("/tasks/{name}/skip")
def skip_step(memory: Current, name: str, body: SkipBody) -> Task:
    return memory.tasks.skip(name, **dict(body))


@router.post("/tasks/{name}/split")
def split_step(memory: Current, name: str, body: SplitBody) -> Task:
    return memory.tasks.split(name, **dict(body))


@router.post("/tasks/{name}/decide")
def record_decision(memory: Current, name: str, body: DecideBody) -> Task:
    return memory.tasks.decide(name, **dict(body))


@router.post("/tasks/{name}/checkpoint")
def record_checkpoint(memory: Current, name: str, body: CheckpointBody) -> Task:
    return memory.tasks.checkpoint(name, **dict(body))


@router.post("/tasks/{name}/close")
def close_task(memory: Current, name: str, body: CloseBody | None = None) -> Task:
    return memory.tasks.close(name, **dict(body or {}))


@router.get("/locks")
def list_locks(memory: Current) -> LockList:
    return memory.locks.all()


@router.post("/locks/{name:path}/acquire")
def acquire_lock(memory: Current, name: str, body: AcquireBody | None = None) -> Lock:
    """Do the work only if the reply says `acquired`."""
    return memory.locks.acquire(name, **dict(body or AcquireBody.model_validate({})))


@router.post("/locks/{name:path}/finish")
def finish_lock(memory: Current, name: str, body: FinishBody | None = None) -> Lock:
    return memory.locks.finish(name, **dict(body or {}))


@router.post("/locks/{name:path}/release")
def release_lock(memory: Current, name: str, body: AuthoredBody | None = None) -> Lock:
    return memory.locks.release(name, **dict(body or {}))
