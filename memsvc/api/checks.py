"""Checks on what callers pass in. Each failure names the field."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import partial
from typing import Annotated, Any, TypeVar

from memsvc.errors import InputError
from memsvc.text.encoding import composed, without_surrogates

_Choice = TypeVar("_Choice", bound=str)
_TASK_NAME = re.compile(r"\w(?:[\w .+-]{0,58}[\w+-])?")
_RESERVED = re.compile(r"archive|(?:con|prn|aux|nul|com\d|lpt\d)(?:\..*)?", re.IGNORECASE)

Moment = datetime | date | str


def checked_text(field: str, value: str, longest: int) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InputError(field, "must be text that is not empty")
    if len(value) > longest:
        raise InputError(field, f"has {len(value):,} characters; shorten it to {longest:,}")
    return without_surrogates(value)


def checked_name(field: str, value: str) -> str:
    if not (name := checked_text(field, value, 200).strip()).isprintable():
        raise InputError(field, "must be one line of printable characters")
    return name


def checked_project(field: str, value: str) -> str:
    if re.search("[<>]", name := " ".join(checked_name(field, value).split())):
        raise InputError(field, "must be a name such as example.com/acme/shop, without < or >")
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


def is_task_name(name: str) -> bool:
    return bool(_TASK_NAME.fullmatch(name)) and not _RESERVED.fullmatch(name)


def checked_task_name(field: str, name: str) -> str:
    if not is_task_name(name := composed(checked_name(field, name))):
        raise InputError(
            field, "must be up to 60 letters, digits, spaces, dots or dashes, as in db-move, and not `archive`"
        )
    return name


def checked_path(field: str, value: str) -> str:
    if "\0" in (path := checked_text(field, value, 4096)):
        raise InputError(field, "must not hold a NUL character")
    return path


def checked_counts(field: str, values: Sequence[int]) -> list[int]:
    if not isinstance(values, list | tuple | range):
        raise InputError(field, "must be a list of step numbers")
    return [checked_count(field, value) for value in values]


@dataclass(frozen=True, eq=False)
class Check:
    """In an argument's annotation: the function that checks it, and its type and limits in JSON."""

    json_type: Any
    apply: Callable[[str, Any], Any] = lambda _, value: value
    schema: dict[str, Any] | None = None


def text(longest: int) -> Check:
    return Check(str, partial(checked_text, longest=longest), {"minLength": 1, "maxLength": longest})


def texts(most: int = 100) -> Check:
    return Check(list[str], partial(checked_list, most=most), {"maxItems": most})


def count(most: int = 10**9, least: int = 1) -> Check:
    return Check(int, partial(checked_count, most=most, least=least), {"minimum": least, "maximum": most})


def one_of(choices: Sequence[str]) -> Check:
    return Check(str, partial(checked_choice, choices=choices), {"enum": list(choices)})


def some_of(choices: Sequence[str]) -> Check:
    def apply(field: str, values: Sequence[str]) -> list[str]:
        return [checked_choice(field, value, choices) for value in checked_list(field, values)]

    return Check(list[str], apply, {"items": {"type": "string", "enum": list(choices)}})


Name = Annotated[str, Check(str, checked_name)]
Project = Annotated[
    str, Check(str, checked_project), "Where the caller works: a remote as host/owner/repo, or a folder"
]
TaskName = Annotated[str, Check(str, checked_task_name)]
Count = Annotated[int, count()]
Share = Annotated[float, Check(float, checked_share, {"minimum": 0, "maximum": 1})]
Switch = Annotated[bool, Check(bool, checked_switch)]
Time = Annotated[Moment, Check(str, checked_time), "ISO 8601; without a zone it is in the workspace's"]
# The core checks these as it reads or stores them, since that depends on their contents or on the settings.
Messages = Annotated[
    Sequence[Mapping[str, Any]],
    Check(list[dict[str, Any]]),
    "In OpenAI's or Anthropic's shape, with optional id and time",
]
Words = Annotated[str, Check(str)]
Lines = Annotated[Sequence[str], Check(list[str])]
