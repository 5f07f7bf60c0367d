"""Running a command once."""

import subprocess
from collections.abc import Sequence
from dataclasses import replace

from memsvc.errors import InputError, NotFoundError
from memsvc.results.tasks import Lock
from memsvc.tasks.locks import Locks

_NOT_FOUND = 127


def run_once(
    locks: Locks, name: str, command: Sequence[str], retry: bool, expires_in: int, agent: str | None
) -> tuple[Lock, int | None]:
    """The lock, and the exit code if the command was run. If we are stopped, the lock shows as interrupted."""
    lock = locks.acquire(name, retry=retry, expires_in=expires_in, agent=agent)
    if not lock.acquired:
        return lock, None
    try:
        code = subprocess.run(command, check=False).returncode
    except OSError as error:
        code, result = _NOT_FOUND, f"{command[0]} cannot be run: {error.strerror}"
    else:
        result = f"exit code {code}" if code >= 0 else f"killed by signal {-code}"
    try:
        ended = locks.finish(name, failed=code != 0, result=result, run=lock.run, agent=agent)
    except (InputError, NotFoundError):  # The command has run, so its caller must get its code.
        ended = replace(lock, state="released", result=f"not recorded, as {name} was released or taken over: {result}")
    return ended, code if code >= 0 else 128 - code
