"""Gives freed memory back to the system."""

import ctypes
import sys

_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def release_freed_memory() -> None:
    """Without this, glibc keeps the hundreds of megabytes that loading a model needs for a moment."""
    if _malloc_trim is not None:
        _malloc_trim(0)
