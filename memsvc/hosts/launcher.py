"""Starting a workspace's server from a hook: one, and never a second."""

import os
import subprocess
import time
from contextlib import suppress

from memsvc.api.address import is_claimed, starting_mark
from memsvc.config import Settings, make_cache_folder
from memsvc.errors import ServerError
from memsvc.hosts.host import base_command

IDLE_SECONDS = 900
_START_SECONDS = 30


def start_server(settings: Settings) -> None:
    """Does not wait for it. Raises, after trying again, if the last attempt came to nothing."""
    make_cache_folder(settings.cache_dir)
    mark, log = starting_mark(settings), settings.cache_dir / "server.log"
    has_failed = False
    with suppress(FileNotFoundError):
        if abs(time.time() - mark.stat().st_mtime) < _START_SECONDS:
            return
        mark.unlink()
        has_failed = True
    try:
        mark.touch(exist_ok=False)
    except FileExistsError:
        return
    if is_claimed(settings):
        mark.unlink(missing_ok=True)
        return
    command = [*base_command(), "serve", "--workspace", str(settings.root), "--port", "0"]
    with log.open("ab" if has_failed else "wb") as output:
        subprocess.Popen(
            [*command, "--idle-exit", str(IDLE_SECONDS)],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=settings.root,
            start_new_session=os.name != "nt",
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
        )
    if has_failed:
        raise ServerError(f"the server did not start; see {log}")
