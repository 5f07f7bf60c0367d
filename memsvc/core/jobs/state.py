"""What the queue must remember, as ids, hashes and counts."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any

from memsvc.store.workspace.files import Files
from memsvc.store.workspace.records import WHOLE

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
    if stored := files.state["jobs"].all().get(WHOLE):
        with suppress(ValueError):  # The work itself is found in the workspace, so starting afresh loses none.
            state = _state_reader().validate_python(stored)
    if state.day != today:
        state.day, state.calls, state.tokens = today, 0, 0
    return state


@contextmanager
def changing_state(files: Files) -> Iterator[State]:
    with files.state["jobs"].locked():
        yield (state := read_state(files))
        files.state["jobs"].replace({WHOLE: asdict(state)})


def read_verdicts(files: Files) -> dict[str, str]:
    """By the hash of what was judged, so that nothing is paid for twice."""
    return {key: str(record.get("verdict")) for key, record in files.state["verdicts"].all().items()}


def add_verdicts(files: Files, verdicts: Mapping[str, str]) -> None:
    files.state["verdicts"].add({key: {"verdict": verdict} for key, verdict in verdicts.items()})


def requested(files: Files, job: str) -> Request:
    return read_state(files).requests.get(job) or Request(None, [])


def finish_request(files: Files, job: str, ids: set[str]) -> None:
    with changing_state(files) as state:
        if request := state.requests.get(job):
            request.ids = [key for key in request.ids if key not in ids]


@cache
def _state_reader() -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(State)
