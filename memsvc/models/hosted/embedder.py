"""Embeds text through a provider's API, within its limits and with secrets masked."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from memsvc.errors import ModelError
from memsvc.models.embedder import Role, Vectors
from memsvc.models.hosted.endpoint import Endpoint, RateLimitError, RejectedError, RetryPolicy
from memsvc.models.hosted.providers import Provider, base_url, destination, prompt_for
from memsvc.models.windows import unit_length, windows_of
from memsvc.text.encoding import without_surrogates
from memsvc.text.secrets import mask_secrets

_log = logging.getLogger(__name__)

_QUERY = RetryPolicy(attempts=2, timeout=2.5, longest_pause=0.5)
# A search may be waiting for a few short texts: that is how the index checks a model.
_LITTLE_TEXT_BYTES = 2048
_LITTLE_TEXT = RetryPolicy(attempts=2, timeout=10, longest_pause=2)
# Ollama gives up loading a model when the client leaves, so a shorter wait would never see the end of a slow load.
_LITTLE_TEXT_WHILE_LOADING = replace(_LITTLE_TEXT, timeout=120)
_MUCH_TEXT = RetryPolicy(attempts=5, timeout=120, longest_pause=65)
# We lack the providers' tokenizers, so sizes are in bytes: no token is shorter than one.
_OVERHEAD_TOKENS = 64  # For a prompt and special tokens.
_SMALL_REQUEST_TOKENS = 10_000  # What Voyage allows an account without payment in a minute.
_PROBE_TEXT = "hello"


class HostedEmbedder:
    def __init__(self, provider: Provider, model: str, endpoint: str | None, api_key: str | None) -> None:
        self._url = base_url(provider, endpoint)
        self._little_text = _LITTLE_TEXT
        if provider.name == "openai" and self._url != provider.url:
            # Local servers are slow, run models with short windows, and may truncate without a word.
            provider = replace(provider, texts_per_request=32, tokens_per_text=1024 + _OVERHEAD_TOKENS)
            self._little_text = _LITTLE_TEXT_WHILE_LOADING
        self._provider = provider
        self._tokens_per_request = provider.tokens_per_request
        self._model = model
        self._api_key = api_key
        self.name = f"{provider.name}:{model}"

    def embed_documents(self, texts: Sequence[str]) -> Vectors:
        """A text that the provider refuses gets a zero vector, which the index leaves out."""
        return self._embed(texts, "document") if texts else np.zeros((0, 0), np.float32)

    def embed_query(self, text: str) -> Vectors:
        vector: Vectors = self._embed([text], "query")[0]
        return vector

    @cached_property
    def _http(self) -> Endpoint:
        return Endpoint(*destination(self._provider, self._url, self._provider.route(self._model), self._api_key))

    def _embed(self, texts: Sequence[str], role: Role) -> Vectors:
        limit = self._provider.tokens_per_text - _OVERHEAD_TOKENS
        # Masked before it is cut, since half a secret is not recognised. Providers refuse an empty text.
        split = [_windows(mask_secrets(without_surrogates(text)).strip() or "-", limit) for text in texts]
        sent = [window for windows in split for window in windows]
        retries = self._little_text if len("".join(sent).encode()) <= _LITTLE_TEXT_BYTES else _MUCH_TEXT
        vectors: list[Vectors] = []
        while len(vectors) < len(sent):
            batch, tokens = self._next_batch(sent[len(vectors) :])
            if role == "query":
                vectors += self._request(batch, role, _QUERY)
                continue
            try:
                vectors += self._embed_or_split(batch, retries)
            except RateLimitError:
                if len(batch) == 1 or tokens <= _SMALL_REQUEST_TOKENS:
                    raise
                # Waiting did not help, so the batch may be larger than a whole minute's allowance.
                self._tokens_per_request = max(tokens // 2, _SMALL_REQUEST_TOKENS)
        if len({vector.shape for vector in vectors}) > 1:
            raise ModelError(f"{self.name} returned vectors of different sizes. Check the endpoint.")
        remaining = iter(vectors)
        return unit_length(np.array([sum(len(window) * next(remaining) for window in windows) for windows in split]))

    def _next_batch(self, texts: list[str]) -> tuple[list[str], int]:
        """The first texts that fit in one request, and the most tokens that they can be."""
        batch: list[str] = []
        tokens = 0
        for text in texts[: self._provider.texts_per_request]:
            cost = len(text.encode()) + _OVERHEAD_TOKENS
            if batch and tokens + cost > self._tokens_per_request:
                break
            batch.append(text)
            tokens += cost
        return batch, tokens

    def _embed_or_split(self, texts: list[str], retries: RetryPolicy, *, is_last_try: bool = False) -> list[Vectors]:
        """Embeds a batch. If it is refused, halves it until the text at fault is alone."""
        try:
            return self._request(texts, "document", retries)
        except RejectedError as error:
            refusal = str(error)
        # This raises if the fault is not in the texts. Gemini, for one, answers a wrong key with 400 too.
        [probe] = self._request([_PROBE_TEXT], "document", retries)
        if middle := len(texts) // 2:
            halves = texts[:middle], texts[middle:]
            return [
                vector for half in halves for vector in self._embed_or_split(half, retries, is_last_try=is_last_try)
            ]
        if not is_last_try:  # It may only be too long for this model.
            windows = _windows(texts[0], max(len(texts[0].encode()) // 3, 200))
            return [unit_length(np.sum([self._embed_or_split(windows, retries, is_last_try=True)], axis=1))[0]]
        _log.warning("%s refused a passage, so only keywords will find it: %s", self.name, refusal)
        return [np.zeros_like(probe)]

    def _request(self, texts: list[str], role: Role, retries: RetryPolicy) -> list[Vectors]:
        prompted = [prompt_for(self._model, role) + text for text in texts]
        reply = self._http.post(self._provider.request(self._model, prompted, role), retries)
        try:
            vectors = unit_length(np.array(self._provider.vectors(reply), np.float32))
            if vectors.ndim == 2 and len(vectors) == len(texts) and vectors.size:
                return list(vectors)
        except (LookupError, TypeError, ValueError, AttributeError):
            pass  # Reported below, without the cause, which may quote the server.
        raise ModelError(f"{self.name} did not return one vector for each text. Check the endpoint and the model.")


def _windows(text: str, limit: int) -> list[str]:
    return [window for window, size in windows_of(text, lambda piece: len(piece.encode()), limit) if size]
