"""An embedder that keeps its vectors on disk, so that a second fit embeds nothing."""

import sqlite3
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from memsvc import Embedder
from memsvc.models.embedder import Vectors


class CachedEmbedder:
    def __init__(self, embedder: Embedder, file: Path) -> None:
        self.name = embedder.name
        self._embedder = embedder
        self._lock = threading.Lock()
        self._db = sqlite3.connect(file, timeout=60, check_same_thread=False)
        self._db.execute("CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, vector BLOB)")

    def embed_documents(self, texts: Sequence[str]) -> Vectors:
        return self._cached("document", texts, self._embedder.embed_documents)

    def embed_query(self, text: str) -> Vectors:
        return self._cached("query", [text], lambda new: self._embedder.embed_query(new[0])[None])[0]

    def _cached(self, role: str, texts: Sequence[str], embed: Callable[[list[str]], Vectors]) -> Vectors:
        keys = {text: f"{self.name} {role} {text}" for text in texts}
        with self._lock, self._db:
            if new := [text for text in keys if self._stored(keys[text]) is None]:
                rows = [(keys[text], vector.tobytes()) for text, vector in zip(new, embed(new), strict=True)]
                self._db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
            return np.array([np.frombuffer(self._stored(keys[text])[0], np.float32) for text in texts])

    def _stored(self, key: str) -> tuple[bytes] | None:
        return self._db.execute("SELECT vector FROM vectors WHERE key = ?", (key,)).fetchone()
