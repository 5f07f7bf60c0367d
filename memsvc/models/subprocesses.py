"""Running a program with a time limit, so that neither it nor its children outlive the limit, or memsvc."""

import math
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_POLL_SECONDS = 0.05
_ERROR_BYTES = 1200


@dataclass(frozen=True)
class Ending:
    code: int | None  # None if it was ended: by the limit, or since the caller is stopping
    output: str
    errors: str


def run_limited(
    command: Sequence[str],
    given: str,
    environment: Mapping[str, str],
    seconds: float,
    stopping: threading.Event,
    *,
    kept_bytes: int,
    most_bytes: float = math.inf,
    folder: str | None = None,
) -> Ending:
    """Of a long output, the ends are kept. A program that prints more than `most_bytes` is killed.

    Files stand in for pipes, so that no amount of output can block the program or fill our memory.
    """
    data, deadline = given.encode("utf-8", "replace"), time.monotonic() + seconds
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        try:
            process = subprocess.Popen(
                [sys.executable, "-I", "-S", _SUPERVISOR, *command],
                stdin=subprocess.PIPE,
                stdout=stdout,
                stderr=stderr,
                cwd=folder,
                env=environment,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:  # Its arguments are too long, or hold a NUL.
            return Ending(127, "", f"{command[0]} cannot be run: {error}")
        is_ended = False
        with suppress(BrokenPipeError), process:  # Leaving closes the supervisor's input, which ends the program.
            assert process.stdin
            process.stdin.write(b"%d\n%b" % (len(data), data))
            process.stdin.flush()
            while process.poll() is None and os.fstat(stdout.fileno()).st_size <= most_bytes:
                if is_ended := stopping.is_set() or time.monotonic() > deadline:
                    break
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_SECONDS)
        return Ending(None if is_ended else process.returncode, _ends(stdout, kept_bytes), _ends(stderr, _ERROR_BYTES))


def _ends(file: IO[bytes], most: int) -> str:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    if size <= most:
        return file.read().decode(errors="replace")
    head = file.read(most // 2).decode(errors="ignore")
    file.seek(-(most // 2), os.SEEK_END)
    return f"{head}\n[… {size - most:,} bytes cut …]\n{file.read().decode(errors='ignore')}"
