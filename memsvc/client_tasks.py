"""`Client.tasks` and `Client.locks`."""

import os
import socket
from collections.abc import Sequence
from typing import Any

from memsvc.results.tasks import Lock, LockList, Task, TaskList
from memsvc.transport import Transport, segment

_NO_NAME = {"name": None}  # It is in the route.


class TasksClient:
    def __init__(self, transport: Transport) -> None:
        self._call = transport.call

    def all(self, *, closed: bool = False) -> TaskList:
        return self._call(TaskList, "GET", "/tasks", locals())

    def show(self, name: str) -> Task:
        return self._call(Task, "GET", f"/tasks/{segment('name', name)}")

    def new(
        self,
        name: str,
        *,
        steps: Sequence[str] = (),
        goal: str | None = None,
        constraints: Sequence[str] = (),
        agent: str | None = None,
    ) -> Task:
        return self._call(Task, "POST", "/tasks", locals())

    def done(self, name: str, step: int, finding: str, *, source: str = "agent", agent: str | None = None) -> Task:
        return self._change("done", locals())

    def note(self, name: str, finding: str, *, source: str = "agent", agent: str | None = None) -> Task:
        return self._change("note", locals())

    def add(
        self, name: str, steps: Sequence[str], reason: str, *, after: int | None = None, agent: str | None = None
    ) -> Task:
        return self._change("add", locals())

    def skip(self, name: str, step: int, reason: str, *, agent: str | None = None) -> Task:
        return self._change("skip", locals())

    def split(self, name: str, step: int, steps: Sequence[str], reason: str, *, agent: str | None = None) -> Task:
        return self._change("split", locals())

    def decide(
        self, name: str, choice: str, reason: str, *, alternatives: Sequence[str] = (), agent: str | None = None
    ) -> Task:
        return self._change("decide", locals())

    def checkpoint(
        self, name: str, verified: str, how: str, *, steps: Sequence[int] | None = None, agent: str | None = None
    ) -> Task:
        return self._change("checkpoint", locals())

    def close(self, name: str, *, learnings: Sequence[str] = (), force: bool = False, agent: str | None = None) -> Task:
        return self._change("close", locals())

    def _change(self, action: str, arguments: dict[str, Any]) -> Task:
        return self._call(Task, "POST", f"/tasks/{segment('name', arguments['name'])}/{action}", arguments | _NO_NAME)


class LocksClient:
    def __init__(self, transport: Transport) -> None:
        self._call = transport.call

    def acquire(
        self,
        name: str,
        *,
        retry: bool = False,
        expires_in: int = 86_400,
        pid: int | None = None,
        host: str | None = None,
        agent: str | None = None,
    ) -> Lock:
        pid, host = os.getpid() if pid is None else pid, host or socket.gethostname()
        return self._change("acquire", locals())

    def finish(
        self,
        name: str,
        *,
        failed: bool = False,
        result: str | None = None,
        run: str | None = None,
        agent: str | None = None,
    ) -> Lock:
        return self._change("finish", locals())

    def release(self, name: str, *, agent: str | None = None) -> Lock:
        return self._change("release", locals())

    def all(self) -> LockList:
        return self._call(LockList, "GET", "/locks")

    def _change(self, action: str, arguments: dict[str, Any]) -> Lock:
        return self._call(Lock, "POST", f"/locks/{segment('name', arguments['name'])}/{action}", arguments | _NO_NAME)
