"""Running a command that may hang, with no shell, and stopping all that it started."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

_POLL_SECONDS = 0.05
_ERROR_BYTES = 300


@dataclass(frozen=True)
class Ending:
    output: str
    problem: str | None = None


def run_captured(
    command: Sequence[str],
    given: str,
    variables: Mapping[str, str],
    timeout: float,
    stopping: threading.Event,
    most_bytes: int,
) -> Ending:
    """Files stand in for pipes, so that no amount of output can block the command or fill our memory."""
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        stdin.write(given.encode())
        stdin.seek(0)
        try:
            process = subprocess.Popen(
                command, stdin=stdin, stdout=stdout, stderr=stderr, env={**os.environ, **variables}, process_group=0
            )
        except (OSError, ValueError) as error:
            return Ending("", f"{command[0]} cannot be run: {getattr(error, 'strerror', None) or error}")
        deadline = time.monotonic() + timeout
        while process.poll() is None:
            if stopping.is_set() or time.monotonic() > deadline:
                _kill(process)
                return Ending("", "stopped" if stopping.is_set() else f"no end after {timeout:g} s")
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
        if process.returncode:
            said = " ".join((_ends(stderr, _ERROR_BYTES) or _ends(stdout, _ERROR_BYTES)).split())
            return Ending("", f"exit code {process.returncode}: {said}".removesuffix(": "))
        return Ending(_ends(stdout, most_bytes))


def _kill(process: "subprocess.Popen[bytes]") -> None:
    with suppress(ProcessLookupError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()
    process.wait()


def _ends(file: IO[bytes], most: int) -> str:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    if size <= most:
        return file.read().decode(errors="replace").strip()
    head = file.read(most // 2).decode(errors="ignore")
    file.seek(-(most // 2), os.SEEK_END)
    return f"{head}\n[… {size - most:,} bytes cut …]\n{file.read().decode(errors='ignore')}".strip()
