"""Keeps daemon threads out of native code while Python ends.

Python then stops a thread at the moment it comes back from such code, and a C++ library answers that with an abort.
"""

import atexit
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_LONGEST_WAIT_SECONDS = 60

_changed = threading.Condition()
_inside = 0
_is_ending = False


@contextmanager
def finished_before_exit() -> Iterator[None]:
    global _inside
    with _changed:
        _changed.wait_for(lambda: not _is_ending or threading.current_thread() is threading.main_thread())
        _inside += 1
    try:
        yield
    finally:
        with _changed:
            _inside -= 1
            _changed.notify_all()


@atexit.register
def _wait() -> None:
    global _is_ending
    with _changed:
        _is_ending = True
        _changed.wait_for(lambda: not _inside, _LONGEST_WAIT_SECONDS)
