"""Embeds text of any length: cuts it into windows that fit a model, batches them and averages their vectors."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Protocol

import numpy as np

from memsvc.errors import MemsvcError, ModelError
from memsvc.models.embedder import Role, Vectors
from memsvc.text.encoding import without_surrogates

# Attention needs memory by the square of this. The back ends share it so that their vectors agree.
MAX_WINDOW = 1024


class Encoder(Protocol):
    """A loaded model. It is safe across threads."""

    dimension: int
    window: int

    def count_tokens(self, text: str, role: Role) -> int:
        """How much of the window the text takes, with its prompt and special tokens."""

    def encode(self, texts: Sequence[str], role: Role) -> Vectors:
        """One row, of any length, for each text. Each text fits the window."""


class WindowedEmbedder:
    """An `Embedder` that averages the windows of a long text instead of cutting off its tail."""

    def __init__(self, name: str, load: Callable[[], Encoder]) -> None:
        self.name = name
        self._load = load
        self._loading = threading.Lock()
        self._encoder: Encoder | None = None

    def embed_documents(self, texts: Sequence[str]) -> Vectors:
        return self._embed(texts, "document")

    def embed_query(self, text: str) -> Vectors:
        vector: Vectors = self._embed([text], "query")[0]
        return vector

    def _embed(self, texts: Sequence[str], role: Role) -> Vectors:
        encoder = self._loaded()
        sums = np.zeros((len(texts), encoder.dimension), np.float32)
        if not texts:
            return sums
        with self._translating_errors("run", "Check that there is enough free memory and that the model is intact."):
            count_tokens = partial(encoder.count_tokens, role=role)
            windows = [
                (row, piece, tokens)
                for row, text in enumerate(texts)
                for piece, tokens in windows_of(without_surrogates(text), count_tokens, encoder.window)
            ]
            vectors = unit_length(encoder.encode([piece for _, piece, _ in windows], role))
            for (row, _, tokens), vector in zip(windows, vectors, strict=True):
                sums[row] += tokens * vector
        return unit_length(sums)

    def _loaded(self) -> Encoder:
        with self._loading:
            if self._encoder is None:
                with self._translating_errors("load", "Check its files, or choose another model."):
                    self._encoder = self._load()
            return self._encoder

    @contextmanager
    def _translating_errors(self, action: str, fix: str) -> Iterator[None]:
        try:
            yield
        except MemsvcError:
            raise
        except Exception as error:  # Tokenizers and ONNX Runtime have no narrower base class.
            raise ModelError(f"Cannot {action} the model {self.name}: {error}. {fix}") from error


def windows_of(text: str, count_tokens: Callable[[str], int], window: int) -> Iterator[tuple[str, int]]:
    """Pieces of about equal length that fit the window, each with its token count."""
    text = text.strip()
    tokens = count_tokens(text)
    if tokens <= window or len(text) <= 1:
        yield text, tokens
        return
    # Aim below the window, so that most pieces fit although tokens are spread unevenly.
    parts = min(math.ceil(tokens / (0.9 * window)), len(text))
    start = 0
    for part in range(1, parts + 1):
        end = len(text) * part // parts
        if part < parts and (space := text.rfind(" ", max(start + 1, end - 20), end)) > 0:
            end = space
        yield from windows_of(text[start:end], count_tokens, window)
        start = end


def unit_length(vectors: Vectors) -> Vectors:
    """Scales each row to length 1. A row of zeros stays as it is."""
    if not np.isfinite(vectors).all():
        raise ValueError("its output is not finite")
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)


def batches_by_length(lengths: Sequence[int], max_tokens: int) -> Iterator[list[int]]:
    """Groups indices into `lengths` for little padding. Only a single sequence may exceed `max_tokens`."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > max_tokens:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
