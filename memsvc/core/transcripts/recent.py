"""What is known of the conversations that are going on, so that the next flush of one reads only what is new."""

import threading
from collections.abc import Hashable
from typing import Generic, TypeVar

_T = TypeVar("_T")

_MOST_CONVERSATIONS = 16
_MOST_BYTES = 32 * 2**20


class Recent(Generic[_T]):
    """A value is taken out while it is in use, so no two threads share one, and a failure leaves none half changed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[Hashable, tuple[_T, int]] = {}

    def take(self, key: Hashable) -> _T | None:
        with self._lock:
            return self._kept.pop(key, (None, 0))[0]

    def keep(self, key: Hashable, value: _T, size: int) -> None:
        if size > _MOST_BYTES:
            return
        with self._lock:
            self._kept[key] = value, size
            while len(self._kept) > _MOST_CONVERSATIONS or sum(size for _, size in self._kept.values()) > _MOST_BYTES:
                del self._kept[next(iter(self._kept))]
