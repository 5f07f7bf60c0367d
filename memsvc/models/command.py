"""A language model that is a program: it reads a prompt on its standard input, and prints the reply."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

from memsvc.config import LLM_CHILD, LLM_FOLDER_PREFIX
from memsvc.errors import ModelError
from memsvc.text.secrets import mask_secrets

MAX_REPLY_BYTES = 1024 * 1024
_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_POLL_SECONDS = 0.05
_QUOTED_CHARS = 300


def run_command(name: str, command: Sequence[str], prompt: str, seconds: float, closed: threading.Event) -> str:
    """Raises ModelError if it fails, takes longer than `seconds`, or is still running when `closed` is set."""
    data = prompt.encode("utf-8", "replace")
    # An empty folder, so that a host finds no project's instructions. memsvc's own keys are none of its business.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MEMSVC_")}
    with (
        tempfile.TemporaryDirectory(prefix=LLM_FOLDER_PREFIX, ignore_cleanup_errors=True) as folder,
        tempfile.TemporaryFile() as stderr,
        subprocess.Popen(
            [sys.executable, "-I", "-S", _SUPERVISOR, *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            cwd=folder,
            env=environment | {LLM_CHILD: "1"},
            start_new_session=True,
        ) as process,
        ThreadPoolExecutor(1) as reader,
    ):
        assert process.stdin
        assert process.stdout
        reply, deadline = reader.submit(process.stdout.read, MAX_REPLY_BYTES), time.monotonic() + seconds
        try:
            process.stdin.write(b"%d\n%b" % (len(data), data))
            process.stdin.flush()
            while not wait([reply], _POLL_SECONDS).done:
                if closed.is_set() or time.monotonic() > deadline:
                    why = "memsvc is stopping" if closed.is_set() else f"it took over {seconds:g} s; raise llm_seconds"
                    raise ModelError(f"{name} was ended, since {why}")
        finally:
            with suppress(OSError):
                process.stdin.close()
        text = reply.result().decode("utf-8", "replace")
        if process.wait() == 0:
            return text
        stderr.seek(max(stderr.tell() - 4 * _QUOTED_CHARS, 0))
        said = " ".join(
            mask_secrets(f"{text[: MAX_REPLY_BYTES >> 8]} {stderr.read().decode('utf-8', 'replace')}").split()
        )
        raise ModelError(
            f"{name} failed ({said[-_QUOTED_CHARS:] or 'it said nothing'}); check that program and its login"
        )
