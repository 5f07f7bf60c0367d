"""The exit at which secrets are masked, in whatever an operation returns or raises.

Text that is cut, or taken from under its heading, is masked there too, since the label may be left behind.
"""

from collections.abc import Callable, Sequence
from dataclasses import is_dataclass, replace
from functools import cache, partial
from typing import Any

from memsvc.core.transcripts.turns import Turn
from memsvc.errors import InputError, MemsvcError
from memsvc.text.secrets import mask_secrets, masked_answer

# The caller's own conversation, which it goes on with, and the names by which it asks again.
_AS_GIVEN = frozenset({"messages", "id", "path", "name", "session"})


def masked_call(call: Callable[[], Any]) -> Any:
    mask = cache(partial(mask_secrets, keep_lines=True))  # A result repeats many texts.
    try:
        return _masked(call(), mask)
    except MemsvcError as error:
        error.args = tuple(_masked(list(error.args), mask))
        if isinstance(error, InputError):
            error.problem = mask(error.problem)
        raise


def with_answers_masked(turns: Sequence[Turn], before: str = "") -> list[Turn]:
    """A password has no label of its own when the turn before asked for it. `before` was said before the first."""
    masked = []
    for turn in turns:
        is_spoken = not turn.role.startswith("tool_")
        masked.append(replace(turn, text=masked_answer(before, turn.text)) if is_spoken else turn)
        before = turn.text if is_spoken else before
    return masked


def _masked(value: Any, mask: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return mask(value)
    if isinstance(value, list):
        return [_masked(item, mask) for item in value]
    if is_dataclass(value) and not isinstance(value, type):
        parts = {name: _masked(part, mask) for name, part in vars(value).items() if part and name not in _AS_GIVEN}
        return replace(value, **parts)
    return value
