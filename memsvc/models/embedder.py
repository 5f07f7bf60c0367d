"""What memsvc asks of an embedding model, and the prompts that go before queries and documents."""

from collections.abc import Mapping, Sequence
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

Role = Literal["query", "document"]


class Embedder(Protocol):
    """Turns text into vectors. It is cheap to construct, loads on first use and is safe across threads."""

    @property
    def name(self) -> str:
        """Identifies the model without loading it. Stored vectors are dropped when it changes."""

    def embed_documents(self, texts: Sequence[str]) -> Vectors:
        """One row for each text."""

    def embed_query(self, text: str) -> Vectors:
        """One vector."""


def prompts_by_role(named: Mapping[str, str | None], default_name: str | None) -> dict[Role, str]:
    """Chooses among the named prompts of a sentence-transformers checkpoint."""
    default = named.get(default_name or "") or ""
    return {
        "query": named.get("query") or default,
        "document": named.get("document") or named.get("passage") or named.get("corpus") or default,
    }
