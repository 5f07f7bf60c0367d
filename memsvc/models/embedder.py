"""What the rest of memsvc asks of an embedding model."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


class Embedder(Protocol):
    """Turns text into vectors. It is cheap to construct, loads on first use and is safe across threads."""

    @property
    def name(self) -> str:
        """Identifies the model without loading it. Stored vectors are dropped when it changes."""

    def embed_documents(self, texts: Sequence[str]) -> Vectors:
        """One row for each text."""

    def embed_query(self, text: str) -> Vectors:
        """One vector."""
