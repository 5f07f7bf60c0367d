"""state/jobs/: what the queue must remember, as ids, hashes and counts."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any

from memsvc.errors import StorageError
from memsvc.store.cached import read_cache
from memsvc.store.workspace.files import Files
from memsvc.store.workspace.writer import JOBS

_QUEUE, _VERDICTS, _LOCK = (f"{JOBS}/{name}" for name in ("queue.json", "verdicts.json", "jobs.lock"))
_FORMAT = 1
_LOCK_SECONDS = 30
_KEPT_VERDICTS = 20_000
READ = "read"  # the verdict on something that the model has read and left as it is


@dataclass
class Attempt:
    """The last call that an item was in, as long as it has no good reply."""

    job: str
    call: str
    size: int
    time: float
    failures: int = 0


@dataclass
class Request:
    """For a job that runs only when it is asked for."""

    agent: str | None
    ids: list[str]


@dataclass
class State:
    day: str = ""
    calls: int = 0
    tokens: int = 0
    answered: float = 0  # when a reply was last of use
    answered_by_caller: float = 0  # the same, of a model that memsvc does not call itself
    attempts: dict[str, Attempt] = field(default_factory=dict)  # by the item's key
    requests: dict[str, Request] = field(default_factory=dict)  # by the job's name


def read_state(files: Files) -> State:
    state, today = State(), files.settings.local().date().isoformat()
    if stored := _read(files, _QUEUE):
        with suppress(ValueError):  # The work itself is found in the workspace, so starting afresh loses none.
            state = _state_reader().validate_python(stored)
    if state.day != today:
        state.day, state.calls, state.tokens = today, 0, 0
    return state


@contextmanager
def changing_state(files: Files) -> Iterator[State]:
    with files.writer.locked_briefly(_LOCK, _LOCK_SECONDS):
        yield (state := read_state(files))
        files.writer.put_unlocked(_QUEUE, json.dumps({"v": _FORMAT, **asdict(state)}))


def read_verdicts(files: Files) -> dict[str, str]:
    """By the hash of what was judged, so that nothing is paid for twice."""
    if not isinstance(table := _read(files, _VERDICTS).get("table"), dict):
        table = read_cache(files.settings, "verdicts.json")  # Version 0.2 kept both in .memsvc/.
        with suppress(OSError):
            read = (files.settings.cache_dir / "dream-asked").read_text("ascii", "replace").split()
            table |= dict.fromkeys(read, READ)
    return {key: verdict for key, verdict in table.items() if isinstance(verdict, str)}


def add_verdicts(files: Files, verdicts: Mapping[str, str]) -> None:
    with files.writer.locked_briefly(_LOCK, _LOCK_SECONDS):
        table = dict([*read_verdicts(files).items(), *verdicts.items()][-_KEPT_VERDICTS:])
        files.writer.put_unlocked(_VERDICTS, json.dumps({"v": _FORMAT, "table": table}))


def requested(files: Files, job: str) -> Request:
    return read_state(files).requests.get(job) or Request(None, [])


def finish_request(files: Files, job: str, ids: set[str]) -> None:
    with changing_state(files) as state:
        if request := state.requests.get(job):
            request.ids = [key for key in request.ids if key not in ids]


def _read(files: Files, path: str) -> dict[str, Any]:
    try:
        stored = dict(json.loads("\n".join(files.lines_of(path))))
        is_newer = stored["v"] > _FORMAT
    except (StorageError, ValueError, LookupError, TypeError, RecursionError):
        return {}
    if is_newer:
        raise StorageError(f"{path} was written by a newer memsvc; upgrade this one")
    return stored


@cache
def _state_reader() -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(State)
