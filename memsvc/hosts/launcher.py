"""Starting a workspace's server from a hook: one, and never a second. And replacing one from before an upgrade."""

import os
import signal
import subprocess
import time
from contextlib import suppress

from memsvc.api.address import read_address, running_server, server_lock, starting_mark
from memsvc.config import Settings, make_cache_folder
from memsvc.errors import InputError, ServerError
from memsvc.hosts.host import base_command

IDLE_SECONDS = 900
_START_SECONDS = 30
_STOP_SECONDS = 2
OUTDATED = "the memsvc server is older than the installed memsvc; restart it"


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
    if _is_claimed(settings):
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


def is_from_older_server(error: InputError) -> bool:
    """Our own requests hold only fields that a server of our own version knows."""
    return error.problem.startswith(("is not a field of this request", "is not a query parameter"))


def stop_transient_server(settings: Settings) -> bool:
    """Stops the server if a hook started it. One that the user started is theirs to restart."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        address = read_address(settings)
        # The health check proves that the file, and so the pid, is a living server's own.
        if address["transient"] and running_server(settings):
            os.kill(address["pid"], signal.SIGTERM)
            _is_claimed(settings, _STOP_SECONDS)
            return True
    return False


def _is_claimed(settings: Settings, seconds: float = 0) -> bool:
    """A server that is too busy to answer still holds its lock."""
    if not server_lock(settings).exists():
        return False
    from filelock import FileLock, Timeout

    try:
        with FileLock(server_lock(settings), timeout=seconds):
            return False
    except Timeout:
        return True
