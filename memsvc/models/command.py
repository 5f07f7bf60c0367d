"""A language model that is a program: it reads a prompt on its standard input, and prints the reply."""

import os
import tempfile
import threading
from collections.abc import Sequence

from memsvc.config import LLM_CHILD, LLM_FOLDER_PREFIX
from memsvc.errors import ModelError
from memsvc.models.subprocesses import run_limited
from memsvc.text.secrets import mask_secrets

_REPLY_BYTES = 1024 * 1024
_MASKED_CHARS, _QUOTED_CHARS = 4096, 300


def run_command(name: str, command: Sequence[str], prompt: str, seconds: float, closed: threading.Event) -> str:
    """Raises ModelError if it fails, takes longer than `seconds`, or is still running when `closed` is set."""
    # An empty folder, so that a host finds no project's instructions. memsvc's own keys are none of its business.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("MEMSVC_")} | {LLM_CHILD: "1"}
    with tempfile.TemporaryDirectory(prefix=LLM_FOLDER_PREFIX, ignore_cleanup_errors=True) as folder:
        ending = run_limited(
            command,
            prompt,
            environment,
            seconds,
            closed,
            kept_bytes=_REPLY_BYTES,
            most_bytes=_REPLY_BYTES,
            folder=folder,
        )
    if ending.code is None:
        why = "memsvc is stopping" if closed.is_set() else f"it took over {seconds:g} s; raise llm_seconds"
        raise ModelError(f"{name} was ended, since {why}")
    if ending.code:
        said = " ".join(mask_secrets(f"{ending.output[:_MASKED_CHARS]} {ending.errors}").split())[-_QUOTED_CHARS:]
        raise ModelError(f"{name} failed ({said or 'it said nothing'}); check that program and its login")
    return ending.output
