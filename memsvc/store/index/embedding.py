"""The one user of the embedding model: it fills in missing vectors, embeds queries and knows when the model is down."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np

from memsvc.errors import ModelError
from memsvc.models.embedder import Embedder, Vectors
from memsvc.models.scale import SENTENCES, CosineScale
from memsvc.models.windows import unit_length
from memsvc.store.index.key_files import KEYED
from memsvc.store.index.priority import SearchPriority
from memsvc.store.index.protocol import Index, Text
from memsvc.store.index.sync import Progress
from memsvc.store.workspace.entries import ENTRY_TOKENS
from memsvc.store.workspace.journal_entries import ASKED, REPLIED, WORKED
from memsvc.text.budget import count_tokens, cut_to_tokens, sentences, split_to_fit
from memsvc.text.secrets import mask_secrets

_T = TypeVar("_T")

_TEXTS_PER_WRITE = 64
_QUERY_SECONDS = 3.0
_RETRY_SECONDS = 2.0
_INLINE_SECONDS = 3.0
_STALL_SECONDS = 7.0

_CONTEXT_TOKENS = 48
_FRAGMENT_TOKENS = 5
_MOST_SENTENCES = 200
_MOST_LINES = 4
_TURN_TOKENS = 96
_TURN_PIECES = {ASKED: 4, REPLIED: 1, WORKED: 0}


class Embedding:
    def __init__(self, embedder: Embedder, index: Index, priority: SearchPriority) -> None:
        self.embedder = embedder
        self._index = index
        self._priority = priority
        self._probe: Vectors | None = None
        self._constants: dict[tuple[str, ...], Vectors] = {}
        self._filling = threading.Lock()
        self._overdue: Future[Any] | None = None
        self._stopped = False
        self._retry_at = 0.0
        self.name = embedder.name
        self.scale = CosineScale(0, 1, np.zeros(0, np.float32))
        self.problem: str | None = None
        self.embedded = 0

    @property
    def loaded(self) -> bool:
        return self._probe is not None

    @property
    def resting(self) -> bool:
        """Whether the model failed a moment ago, or still hangs, and should be left alone."""
        is_hung = self._overdue is not None and not self._overdue.done()
        return self.problem is not None and (is_hung or time.monotonic() < self._retry_at)

    def load_for_queries(self) -> Vectors:
        """Load the model, or check one that failed, and leave the index alone. Returns its probe."""
        if self._probe is None or self.problem:
            vectors = self._run(lambda: self.embedder.embed_documents(SENTENCES), len(SENTENCES))
            self._constants = {}
            self.scale, self._probe = CosineScale.of(vectors), vectors[1]
            return vectors[1:2].ravel()
        return self._probe

    def load(self) -> None:
        """Load the model, and drop stored vectors that another one made."""
        self._index.use_model(self.name, self.load_for_queries())

    def fill(self, stop: Callable[[], bool] = lambda: False, progress: Progress | None = None) -> None:
        """Embed the texts that have no vectors, newest first, until none is left or `stop` says so."""
        done = 0
        self.load()
        while not (self._stopped or stop()) and (self._index.pending(1) or not self.owns_vectors()):
            # Taking the index back at once would have two processes drop each other's vectors for ever.
            if (other := self._index.model()) not in ("", self.name):
                raise self._failed(f"another process is indexing with {other}; give both the same model")
            self.load()
            with self._filling:
                done += self._fill_batch()
            if progress:
                progress("Embedding", done, done + self._index.counts().pending)

    def fill_briefly(self) -> None:
        """What a search can afford when nothing fills in vectors behind it."""
        if self.resting:
            return
        if not self.problem:
            self.load()  # The first load may be a download, so it has no limit.
            if not self._index.pending(1):
                return
        deadline = time.monotonic() + _INLINE_SECONDS
        self._within(_INLINE_SECONDS + _STALL_SECONDS, lambda: self.fill(lambda: time.monotonic() > deadline))

    def owns_vectors(self) -> bool:
        return self._index.model() == self.name

    def stop(self) -> None:
        self._stopped = True

    def query(self, text: str) -> Vectors:
        """The vector of a question, or ModelError within a few seconds."""
        if self._probe is None or self.resting:
            raise ModelError(self.problem or "the model is still loading")
        return self._within(_QUERY_SECONDS, lambda: self._run(lambda: self.embedder.embed_query(text), 1)).ravel()

    def passing(self, texts: Sequence[str]) -> Vectors:
        """The vectors of texts that are not stored, or ModelError within a few seconds."""
        return self._within(_STALL_SECONDS, lambda: self._run(lambda: self.embedder.embed_documents(texts), len(texts)))

    def constant(self, texts: tuple[str, ...]) -> Vectors:
        """As `passing`, for the few that memsvc itself compares with."""
        if texts not in self._constants:
            self._constants[texts] = self.passing(texts)
        return self._constants[texts]

    def _within(self, seconds: float, call: Callable[[], _T]) -> _T:
        answer: Future[_T] = Future()

        def run() -> None:
            try:
                answer.set_result(call())
            except Exception as error:
                answer.set_exception(error)

        # A daemon thread, since a hung model must hold up neither the search nor the process's exit.
        threading.Thread(target=run, daemon=True).start()
        try:
            return answer.result(seconds)
        except TimeoutError:
            self._overdue = answer
            raise self._failed(f"the model gave no answer in {seconds:g} s") from None

    def _fill_batch(self) -> int:
        texts = self._index.pending(_TEXTS_PER_WRITE)
        if not texts:
            return 0
        split = [pieces(text) for text in texts]
        parts = [piece for parts in split for piece in parts]
        vectors = self._embed(parts) if parts else np.zeros((0, 1), np.float32)
        if self._stopped:  # A write would open the closed index again.
            return 0
        groups = np.split(vectors, list(accumulate(len(parts) for parts in split))[:-1])
        # A zero vector has no direction, so it must never count as a neighbour.
        usable = [rows[rows.any(axis=1)] for rows in groups]
        self._index.store_vectors(self.name, dict(zip(texts, usable, strict=True)))
        self.embedded += len(texts)
        return len(texts)

    def _embed(self, parts: Sequence[str]) -> Vectors:
        self._priority.wait_for_searches()
        return self._run(lambda: self.embedder.embed_documents(parts), len(parts))

    def _run(self, call: Callable[[], Vectors], rows: int) -> Vectors:
        try:
            vectors = np.nan_to_num(np.atleast_2d(np.asarray(call(), np.float32)), posinf=0, neginf=0)
        except Exception as error:  # The embedder may be the caller's own.
            raise self._failed(str(error) or type(error).__name__) from error
        if len(vectors) != rows or (self._probe is not None and vectors.shape[1:] != self._probe.shape):
            self._probe = None
            raise self._failed(f"the model returned vectors of an unexpected shape, {vectors.shape}")
        self.problem = None
        return unit_length(vectors)

    def _failed(self, problem: str) -> ModelError:
        self.problem = problem
        self._retry_at = time.monotonic() + _RETRY_SECONDS
        return ModelError(problem)


def pieces(text: Text) -> list[str]:
    """A line too long for one entry gets a vector for each sentence, since its start would drown out the rest."""
    if text.context == KEYED:
        return text.body.split("\n")
    if text.context in _TURN_PIECES:  # A reply says at its start what it is about, and work is found by keyword.
        most = _TURN_PIECES[text.context]
        return split_to_fit(text.body[: 8 * _TURN_TOKENS * most], _TURN_TOKENS)[:most]
    # Masked before it is cut, since a cut could part a secret from the word that gives it away.
    context, body = mask_secrets(text.context), mask_secrets(text.body)
    context = cut_to_tokens(context[::-1], _CONTEXT_TOKENS)[::-1]  # The nearest headings say most.
    return list(dict.fromkeys(f"{context}\n{part}".strip() for part in _parts(body)))


def piece_bounds(body: str, piece: int) -> tuple[float, float]:
    """Where one of a text's pieces starts and stops, as shares of its length."""
    body = mask_secrets(body)
    parts = list(dict.fromkeys(part.rstrip() for part in _parts(body)))
    if not 0 <= piece < len(parts) > 1:
        return 0, 1
    start = body.find(parts[piece])
    return start / len(body), (start + len(parts[piece])) / len(body)


def _parts(body: str) -> list[str]:
    return [body] if count_tokens(body) <= ENTRY_TOKENS else _sentences(body)


def _sentences(body: str) -> list[str]:
    found = sentences(body)
    if len(found) > _MOST_SENTENCES or body.count("\n") > _MOST_LINES:  # A dump or a listing, not prose.
        return split_to_fit(body, ENTRY_TOKENS)
    joined = [""]
    for sentence in found:
        if count_tokens(joined[-1]) >= _FRAGMENT_TOKENS:
            joined.append("")
        joined[-1] += sentence
    return [part for sentence in joined for part in split_to_fit(sentence, ENTRY_TOKENS // 4)]
