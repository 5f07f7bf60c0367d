"""A real server on loopback, for the proofs that load one."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil


@contextmanager
def serving(scratch: Path, *arguments: str, **settings: str) -> Iterator[tuple[str, psutil.Process]]:
    """Its log is scratch/server.log, and its user's config holds the `settings`."""
    if settings:
        (scratch / "memsvc").mkdir()
        (scratch / "memsvc/config.toml").write_text("".join(f'{key} = "{value}"\n' for key, value in settings.items()))
    log = scratch / "server.log"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MEMSVC_")}
    with log.open("wb") as output:
        command = [sys.executable, "-m", "memsvc", "serve", "--port", "0", *arguments]
        server = subprocess.Popen(command, stderr=output, env=environment | {"XDG_CONFIG_HOME": str(scratch)})
    try:
        while not (address := re.search(r" at (http\S+)\n", log.read_text())):
            if server.poll() is not None:
                sys.exit(f"the server did not start: {log.read_text()}")
            time.sleep(0.1)
        yield address[1], psutil.Process(server.pid)
    finally:
        server.terminate()
        server.wait()


def megabytes(process: psutil.Process) -> float:
    return process.memory_info().rss / 1e6
