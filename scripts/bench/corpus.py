"""Invented notes and questions for the speed benchmark, and a workspace of any size made from them."""

import random
import zlib
from datetime import date, timedelta
from itertools import accumulate
from pathlib import Path

import numpy as np

from memsvc import Memory
from memsvc.config import DEFAULT_MODEL
from memsvc.models.choice import embedder_for
from memsvc.models.scale import SENTENCES

ENTRIES_A_DAY = 40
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


def write_logs(folder: Path, notes: list[str]) -> None:
    folder.mkdir(parents=True)
    for back, start in enumerate(range(0, len(notes), ENTRIES_A_DAY)):
        day = date.today() - timedelta(back)
        lines = [f"# {day}"]
        for number, note in enumerate(notes[start : start + ENTRIES_A_DAY]):
            lines += [f"\n## {9 + number // 8}:00\n"] * (number % 8 == 0) + [f"- {note}"]
        (folder / f"{day}.md").write_text("\n".join(lines) + "\n", "utf-8")


def make_indexed_workspace(root: Path, notes: list[str]) -> None:
    write_logs(root / "memory", notes)
    with Memory(root, embedder=FillerVectors()) as memory:
        memory.reindex()
