"""Checks on what callers pass in. Each failure names the field."""

import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import TypeVar

from memsvc.errors import InputError

_Choice = TypeVar("_Choice", bound=str)
_SURROGATE = re.compile("[\ud800-\udfff]")

Moment = datetime | date | str


def checked_text(field: str, value: str, longest: int) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InputError(field, "must be text that is not empty")
    if len(value) > longest:
        raise InputError(field, f"has {len(value):,} characters; shorten it to {longest:,}")
    return without_surrogates(value)


def without_surrogates(text: str) -> str:
    return _SURROGATE.sub("\ufffd", text)


def checked_name(field: str, value: str) -> str:
    if not (name := checked_text(field, value, 200).strip()).isprintable():
        raise InputError(field, "must be one line of printable characters")
    return name


def checked_count(field: str, value: int, most: int = 10**9, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
        raise InputError(field, f"must be a whole number from {least} to {most:,}")
    return value


def checked_share(field: str, value: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise InputError(field, "must be a number from 0 to 1")
    return value


def checked_switch(field: str, value: bool) -> bool:
    if not isinstance(value, bool):
        raise InputError(field, "must be true or false")
    return value


def checked_choice(field: str, value: str, choices: Sequence[_Choice]) -> _Choice:
    for choice in choices:
        if choice == value:
            return choice
    raise InputError(field, f"{str(value)[:40]!r} is not one of {', '.join(choices)}")


def checked_list(field: str, values: Sequence[str] | None, most: int = 100, longest: int = 1000) -> list[str]:
    """A lone string counts as a list of one."""
    if not isinstance(values, Iterable | None):
        raise InputError(field, "must be a list of texts")
    listed = [values] if isinstance(values, str) else list(values or ())
    if len(listed) > most:
        raise InputError(field, f"has {len(listed):,} items; give at most {most}")
    return [checked_text(field, value, longest) for value in listed]


def checked_time(field: str, value: Moment) -> datetime:
    try:
        moment = datetime.fromisoformat(value.isoformat() if isinstance(value, date) else value.strip())
    except (ValueError, AttributeError):
        raise InputError(field, "must be an ISO 8601 date or time, such as 2026-03-01 or 2026-03-01T09:30") from None
    if not 1900 <= moment.year <= 2999:
        raise InputError(field, "must lie between the years 1900 and 2999")
    return moment
