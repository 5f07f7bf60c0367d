"""What a job of the language model is: items that wait, a prompt for a batch of them, and what becomes of the reply."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any, Generic, TypeVar

from memsvc.api.results import Flushed
from memsvc.text.budget import count_tokens

T = TypeVar("T")
Json = dict[str, Any]


@dataclass(frozen=True)
class Item(Generic[T]):
    key: str  # It is stored, so it holds no text. It changes with what the model would read.
    value: T
    shown: Json = field(default_factory=dict)  # its line of the prompt
    host: str | None = None  # where it was said, if it is part of a conversation
    is_untrusted: bool = False  # It shares no call with trusted ones, whose answers it could sway.

    @property
    def tokens(self) -> int:
        return count_tokens(json.dumps(self.shown, ensure_ascii=False))


class Job(ABC, Generic[T]):
    """It finds its work in the workspace each time, so there is nothing to enqueue and nothing to lose."""

    name: str  # also that of its file in prompts/
    most_items = 64  # in one call

    @abstractmethod
    def waiting(self, asked: Mapping[str, bool]) -> Iterable[Item[T]]:
        """The most urgent first. `asked` has the keys that were asked about in vain, and whether each is set aside."""

    @abstractmethod
    def save(self, items: Sequence[Item[T]], reply: str) -> Flushed | None:
        """Raises ModelError for a reply that is not what was asked for. The workspace may have changed meanwhile."""

    def prompt(self, items: Sequence[Item[T]]) -> str:
        """If it is empty, no model is asked, and the reply is an empty list."""
        return prompt_of(self.name, (item.shown for item in items))

    def count(self) -> int:
        return sum(1 for _ in self.waiting({}))

    def tidy(self) -> None:
        """After a run, even one without a model."""


def instructions(name: str) -> str:
    return files(__package__).joinpath("prompts", f"{name}.txt").read_text("utf-8").strip()


def prompt_of(name: str, lines: Iterable[Json]) -> str:
    return "\n".join([instructions(name), "", *(json.dumps(line, ensure_ascii=False) for line in lines)])


def batches(things: Iterable[T], cost: Callable[[T], int], room: float, most: int | None = None) -> Iterator[list[T]]:
    """In order. A thing that is too large for the room goes alone."""
    batch: list[T] = []
    spent = 0
    for thing in things:
        tokens = cost(thing)
        if batch and spent + tokens > room:
            yield batch
            batch, spent = [], 0
        batch.append(thing)
        spent += tokens
        if len(batch) == most:
            yield batch
            batch, spent = [], 0
    if batch:
        yield batch
