"""Runs any sentence-transformers model, on a GPU where there is one."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from memsvc.errors import ModelError
from memsvc.models.embedder import Role, Vectors, prompts_by_role
from memsvc.models.local.checkpoint import REVISIONS
from memsvc.models.windows import MAX_WINDOW, batches_by_length

# A query waits for the run in progress, so runs are short where they are slow.
_TOKENS_PER_CPU_RUN = 1024
_TOKENS_PER_GPU_RUN = 16384


class SentenceTransformerEncoder:
    def __init__(self, name: str) -> None:
        # In half precision, a text's vector would depend on its batch mates.
        self._model = _load(name).float()
        self._prompts = prompts_by_role(self._model.prompts, self._model.default_prompt_name)
        self._tokens_per_run = _TOKENS_PER_CPU_RUN if self._model.device.type == "cpu" else _TOKENS_PER_GPU_RUN
        self._next_in_line = threading.Lock()
        self._in_use = threading.Lock()
        self.window = int(min(self._model.max_seq_length or MAX_WINDOW, MAX_WINDOW))
        self.dimension = int(self._run(["dimension"], "document").shape[1])

    def count_tokens(self, text: str, role: Role) -> int:
        tokenizer = self._model.tokenizer
        prompted = self._prompts[role] + text
        with self._exclusive():
            if callable(tokenizer):
                return len(tokenizer(prompted, truncation=False, verbose=False)["input_ids"])
            return len(tokenizer.encode(prompted))  # Static models have a bare tokenizer.

    def encode(self, texts: Sequence[str], role: Role) -> Vectors:
        vectors = np.empty((len(texts), self.dimension), np.float32)
        for batch in batches_by_length([self.count_tokens(text, role) for text in texts], self._tokens_per_run):
            vectors[batch] = self._run([texts[index] for index in batch], role)
        return vectors

    def _run(self, texts: list[str], role: Role) -> Vectors:
        encode = self._model.encode_query if role == "query" else self._model.encode_document
        with self._exclusive():
            vectors = encode(texts, prompt=self._prompts[role], batch_size=len(texts), show_progress_bar=False)
        return np.asarray(vectors, np.float32)

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        """The tokenizer is not thread-safe. With one lock alone, indexing could retake it and starve a query."""
        with self._next_in_line:
            self._in_use.acquire()
        try:
            yield
        finally:
            self._in_use.release()


def _load(name: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise ModelError(
            f"The model {name} needs sentence-transformers ({error}). "
            "Install it with: pip install '.[st]', in memsvc's checkout"
        ) from error
    try:
        return SentenceTransformer(name, revision=REVISIONS.get(name), local_files_only=True, trust_remote_code=False)
    except Exception:  # A model that is not wholly cached fails in many ways.
        if Path(name).is_absolute():
            raise
    try:
        return SentenceTransformer(name, revision=REVISIONS.get(name), trust_remote_code=False)
    except Exception as error:
        raise ModelError(
            f"Cannot download or load the model {name}: {error}\n"
            "Check its name, the network and the free disk space. Models that bring their own code are not run."
        ) from error
