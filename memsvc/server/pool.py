"""The workspaces that are open. Each is opened at its first request, and closed when it has been idle."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from memsvc.config import load_settings
from memsvc.core.memory import Memory
from memsvc.errors import ConfigError, MemsvcError, StorageError
from memsvc.models.choice import embedder_for
from memsvc.models.embedder import Embedder

_log = logging.getLogger("memsvc")

MOST_OPEN = 256
_SWEEP_SECONDS = 5


@dataclass
class _Place:
    memory: Memory | None = None
    users: int = 0
    last_used: float = 0
    opening: threading.Lock = field(default_factory=threading.Lock)


class Pool:
    def __init__(self, root: Path, idle_seconds: float, embedder: Embedder | None = None) -> None:
        self._root = root
        self._idle_seconds = idle_seconds
        # Workspaces with the same settings share one model.
        self._embedder: Callable[..., Embedder] = (lambda *_, **__: embedder) if embedder else cache(embedder_for)
        self._places: dict[str, _Place] = {}
        self._lock = threading.Lock()
        self._closed = threading.Event()
        _refuse_shared_paths(root)
        self._sweeper = threading.Thread(target=self._sweep, name="memsvc-pool", daemon=True)
        self._sweeper.start()

    def __len__(self) -> int:
        with self._lock:
            return sum(place.memory is not None for place in self._places.values())

    def take(self, name: str) -> Memory:
        """It stays open until `give_back`."""
        with self._lock:
            place = self._places.setdefault(name, _Place())
            place.users += 1
        try:
            with place.opening:
                place.memory = place.memory or self._open(name)
                return place.memory
        except BaseException:
            self.give_back(name)
            raise

    def give_back(self, name: str) -> None:
        with self._lock:
            place = self._places[name]
            place.users, place.last_used = place.users - 1, time.monotonic()

    def close(self) -> None:
        self._closed.set()
        self._sweeper.join()
        for place in list(self._places.values()):
            if place.memory:
                place.memory.close()

    def _open(self, name: str) -> Memory:
        if not (folder := self._root / name).is_dir():
            raise StorageError(f"the folder of the workspace {name} is gone; restore it, or revoke its tokens")
        settings = load_settings(folder.resolve())
        model = self._embedder(settings.model, settings.backend, endpoint=settings.endpoint, api_key=settings.api_key)
        memory = Memory(folder, embedder=model)
        memory.watch(local=False)
        return memory

    def _sweep(self) -> None:
        while not self._closed.wait(min(self._idle_seconds, _SWEEP_SECONDS)):
            with self._lock:
                unused = sorted((place.last_used, name) for name, place in self._places.items() if not place.users)
                excess = len(self._places) - MOST_OPEN
            for number, (last_used, name) in enumerate(unused):
                if number < excess or (time.monotonic() - last_used >= self._idle_seconds and self._is_at_rest(name)):
                    self._close_unless_used(name, last_used)

    def _is_at_rest(self, name: str) -> bool:
        with suppress(MemsvcError):
            return not ((memory := self._places[name].memory) and memory.status().is_embedding)
        return True

    def _close_unless_used(self, name: str, last_used: float) -> None:
        with self._lock:
            if (place := self._places[name]).users or place.last_used != last_used:
                return
            del self._places[name]
        try:
            if place.memory:
                place.memory.close()
        except Exception:
            _log.exception("a workspace could not be closed")


def _refuse_shared_paths(root: Path) -> None:
    anyone = root / "anyone"
    for path in load_settings(anyone).extra_paths:
        if not (anyone / Path(path).expanduser()).resolve().is_relative_to(anyone):
            raise ConfigError(f"the extra path {path} would be read by every user; move it to one workspace's table")
