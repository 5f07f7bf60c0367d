"""Running promotion now and then, for owners who ask for it."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from memsvc.config import Settings

_log = logging.getLogger("memsvc")
_LONGEST_NAP_SECONDS = 60


def dream_on_schedule(settings: Settings, dream: Callable[[], object], stopping: threading.Event) -> None:
    """The last run's time is kept in a file, so that a server which is often restarted still gets to it."""
    interval = 3600 * (settings.dream_every_hours or 0)
    mark = settings.cache_dir / "dreamed"
    last = 0.0
    with suppress(OSError):
        last = mark.stat().st_mtime
    while not stopping.wait(min(interval, _LONGEST_NAP_SECONDS)):
        if time.time() - last >= interval:
            last = time.time()
            try:
                dream()
                mark.touch()
            except Exception:
                _log.exception("the scheduled promotion failed, and will be tried at its next time")
