"""Lets searches go ahead of bulk indexing, which competes with them for the same few cores."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Indexing still advances under a steady stream of searches.
_LONGEST_WAIT_SECONDS = 0.1


class SearchPriority:
    def __init__(self) -> None:
        self._searching: set[int] = set()
        self._changed = threading.Condition()

    @contextmanager
    def searching(self) -> Iterator[None]:
        with self._changed:
            self._searching.add(threading.get_ident())
        try:
            yield
        finally:
            with self._changed:
                self._searching.discard(threading.get_ident())
                self._changed.notify_all()

    def wait_for_searches(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._searching <= {threading.get_ident()}, _LONGEST_WAIT_SECONDS)
