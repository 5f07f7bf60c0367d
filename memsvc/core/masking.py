"""The exit at which secrets are masked, in whatever an operation returns or raises.

Text that is cut, or taken from under its heading, is masked there too, since the label may be left behind.
"""

from collections.abc import Callable
from dataclasses import is_dataclass, replace
from functools import cache, partial
from typing import Any, TypeVar, cast

from memsvc.errors import InputError, MemsvcError
from memsvc.text.secrets import mask_secrets

_T = TypeVar("_T")

# The caller's own conversation, which it goes on with, and the names by which it asks again.
_AS_GIVEN = frozenset({"messages", "id", "path", "name", "session"})


def masked_call(call: Callable[[], _T]) -> _T:
    mask = cache(partial(mask_secrets, keep_lines=True))  # A result repeats many texts.
    try:
        return cast(_T, _masked(call(), mask))
    except MemsvcError as error:
        error.args = tuple(_masked(list(error.args), mask))
        if isinstance(error, InputError):
            error.problem = mask(error.problem)
        raise


def _masked(value: Any, mask: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return mask(value)
    if isinstance(value, list):
        return [_masked(item, mask) for item in value]
    if is_dataclass(value) and not isinstance(value, type):
        parts = {name: _masked(part, mask) for name, part in vars(value).items() if part and name not in _AS_GIVEN}
        return replace(value, **parts)
    return value
