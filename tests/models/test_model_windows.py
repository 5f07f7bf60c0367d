"""Loading, windows and batches, with a toy encoder."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsvc.errors import ModelError
from memsvc.models.embedder import Role, Vectors
from memsvc.models.windows import WindowedEmbedder, batches_by_length


class ByteEncoder:
    """One token a byte. It remembers what it was given."""

    dimension = 2
    window = 12

    def __init__(self) -> None:
        self.seen: list[str] = []

    def count_tokens(self, text: str, role: Role) -> int:
        return len(text.encode()) + 2

    def encode(self, texts: Sequence[str], role: Role) -> Vectors:
        self.seen += texts
        return np.ones((len(texts), 2), np.float32)


@given(st.text("ab 部😀", max_size=200))
def test_windows_fit_and_lose_nothing(text: str) -> None:
    encoder = ByteEncoder()
    WindowedEmbedder("toy", lambda: encoder).embed_query(text)
    assert "".join(encoder.seen).replace(" ", "") == text.replace(" ", "")
    assert all(encoder.count_tokens(piece, "query") <= encoder.window for piece in encoder.seen)


@given(st.lists(st.integers(1, 50)))
def test_batches_are_bounded_and_complete(lengths: list[int]) -> None:
    batches = list(batches_by_length(lengths, 40))
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    assert all(len(batch) == 1 or len(batch) * max(lengths[index] for index in batch) <= 40 for batch in batches)


def test_loading_is_lazy_retried_and_then_not_repeated() -> None:
    load = Mock(side_effect=[RuntimeError("out of memory"), ByteEncoder()])
    embedder = WindowedEmbedder("toy", load)
    assert embedder.name == "toy"
    load.assert_not_called()
    with pytest.raises(ModelError, match="Cannot load the model toy: out of memory"):
        embedder.embed_query("a")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(embedder.embed_query, "abcdefgh"))
    assert load.call_count == 2


def test_a_vector_that_is_not_finite_is_an_error() -> None:
    encoder = Mock(wraps=ByteEncoder(), dimension=2, window=12)
    encoder.encode.return_value = np.full((1, 2), np.nan, np.float32)
    with pytest.raises(ModelError, match="not finite"):
        WindowedEmbedder("toy", lambda: encoder).embed_query("a")
