"""Invented notes and questions for the speed benchmark, and vectors for them."""

import random
import zlib
from itertools import accumulate

import numpy as np

from memsvc.config import DEFAULT_MODEL
from memsvc.models.choice import embedder_for
from memsvc.models.scale import SENTENCES

_GLUE = ["the", "a", "to", "of", "and", "in", "for", "with", "was", "we", "on", "after"]


class Corpus:
    """Words are the model's own English vocabulary, drawn with the skewed frequencies of real text."""

    def __init__(self, seed: int) -> None:
        from huggingface_hub import hf_hub_download
        from tokenizers import Tokenizer

        self._chance = random.Random(seed)
        vocabulary = Tokenizer.from_file(hf_hub_download(DEFAULT_MODEL, "tokenizer.json")).get_vocab()
        tokens = [token[1:] for token in sorted(vocabulary, key=vocabulary.get) if token.startswith("Ġ")]
        self._words = [word for word in tokens if word.isascii() and word.isalpha() and word.islower() and word[4:]]
        self._weights = list(accumulate(1 / (rank + 15) for rank in range(len(self._words))))

    def _content(self, count: int) -> list[str]:
        return self._chance.choices(self._words, cum_weights=self._weights, k=count)

    def note(self) -> str:
        words = self._content(self._chance.randint(6, 24))
        glued = (f"{self._chance.choice(_GLUE)} {word}" if self._chance.random() < 0.6 else word for word in words)
        return " ".join(glued).capitalize() + "."

    def question(self, notes: list[str]) -> str:
        """Three words of some note and one of any; every fifth names a date."""
        words = [word for word in self._chance.choice(notes).lower().rstrip(".").split() if word not in _GLUE]
        first, second, third = self._chance.sample(words, 3)
        when = " last month" if self._chance.random() < 0.2 else ""
        return f"What did we say about the {first} {second} and {third} {self._content(1)[0]}{when}?"


class FillerVectors:
    """Random vectors under the real model's name, since embedding 100,000 entries takes half an hour."""

    name = DEFAULT_MODEL

    def __init__(self) -> None:
        self._real = embedder_for(DEFAULT_MODEL).embed_documents(SENTENCES)

    def embed_documents(self, texts):
        if tuple(texts) == SENTENCES:
            return self._real
        noise = np.array([np.random.default_rng(zlib.crc32(text.encode())).standard_normal(384) for text in texts])
        return (self._real.mean(axis=0) + 0.025 * noise).astype(np.float32)

    def embed_query(self, text):
        raise NotImplementedError("questions go to the real model")
