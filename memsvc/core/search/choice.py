"""The entries of one hit, before their text is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Choice:
    positions: Sequence[int]
    best: int
    score: float
    terms: Mapping[str, float] = field(default_factory=dict)  # what each is worth, for cutting it around them
    coverage: float = 0  # the share of them that it holds
    piece: int = 0  # of the best entry: the one nearest to the query in meaning
    parts: dict[str, float] | None = None
    is_weak: bool = False  # It is worth only a pointer.
    most_tokens: int | None = None
    following: Sequence[int] = ()  # later turns of its conversation, which may undo it
