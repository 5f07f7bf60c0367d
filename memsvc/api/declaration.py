"""How an operation is declared. `Memory`, `Client` and the HTTP routes are all made from these declarations."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any, TypeVar, cast, get_args

from memsvc.api.checks import Check
from memsvc.errors import ForbiddenError

_Method = TypeVar("_Method", bound=Callable[..., Any])

BODY_BYTES = 1024 * 1024
OPERATIONS: list["Operation"] = []


@dataclass(frozen=True)
class Caller:
    may_write: bool
    agent: str | None = None  # for a call that names none

    def require_write(self) -> None:
        if not self.may_write:
            raise ForbiddenError("this token may only read; make another with `memsvc token new`")


@dataclass(frozen=True)
class JsonName:
    """In an argument's annotation: its name over HTTP, or with `is_alias` a second name that is accepted there."""

    name: str
    is_alias: bool = False


@dataclass(frozen=True)
class Argument:
    json_name: str
    alias: str | None
    check: Check
    default: Any  # inspect.Parameter.empty if it is required
    description: str | None


@dataclass(frozen=True, eq=False)
class Operation:
    declaration: Callable[..., Any]
    route: str
    writes: bool | tuple[str, ...]  # always, never, or when one of these arguments is given
    read_route: str | None = None  # for the calls that do not write
    optional_write: str | None = None  # a switch that is turned off for a caller that may only read
    body_bytes: int = BODY_BYTES
    is_slow: bool = False  # A client waits for it without a time limit.
    defaults: Callable[[], dict[str, Any]] = dict  # worked out in the caller's process

    @cached_property
    def name(self) -> str:
        """Such as `search` or `tasks.done`."""
        group, method = self.declaration.__qualname__.split(".")
        return f"{group.removesuffix('Operations').lower()}.{method}".lstrip(".")

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.declaration)

    @cached_property
    def arguments(self) -> dict[str, Argument]:
        """Those that have a check. Any other, such as a callback, stays in the caller's process."""
        found = {}
        for name, parameter in self.signature.parameters.items():
            notes = {type(note): note for note in _notes(parameter.annotation)}
            if Check in notes:
                other = notes.get(JsonName, JsonName(name))
                json_name, alias = (name, other.name) if other.is_alias else (other.name, None)
                found[name] = Argument(json_name, alias, notes[Check], parameter.default, notes.get(str))
        return found

    def is_write(self, given: Mapping[str, Any]) -> bool:
        if isinstance(self.writes, bool):
            return self.writes
        return any(given.get(name) is not None and given[name] is not False for name in self.writes)

    def checked(self, caller: Caller, given: Mapping[str, Any]) -> dict[str, Any]:
        """Every argument, with the defaults filled in. Raises if one is wrong, or if the caller may not do this."""
        if self.is_write(given):
            caller.require_write()
        values = dict(given)
        for name, argument in self.arguments.items():
            value = given.get(name, argument.default)
            is_unset = value is None and argument.default is None
            values[name] = None if is_unset else argument.check.apply(argument.json_name, value)
        if self.optional_write and not caller.may_write:
            values[self.optional_write] = False
        return values


Send = Callable[[Operation, dict[str, Any]], Any]


class Sender:
    """The base of a class of operations. `send` runs one, in this process or on a server."""

    def __init__(self, send: Send) -> None:
        self._send = send


def operation(route: str, *, writes: bool | tuple[str, ...], **options: Any) -> Callable[[_Method], _Method]:
    """Makes a method without a body an operation. `options` are the other fields of `Operation`."""

    def declare(method: _Method) -> _Method:
        OPERATIONS.append(declared := Operation(method, route, writes, **options))

        @wraps(method)
        def call(*positional: Any, **named: Any) -> Any:
            given = dict(declared.signature.bind(*positional, **named).arguments)
            sender = given.pop("self")
            given |= {name: value for name, value in declared.defaults().items() if given.get(name) is None}
            return sender._send(declared, given)

        return cast(_Method, call)

    return declare


def _notes(annotation: Any) -> Iterator[Any]:
    """What `Annotated` adds to a type, also inside `| None`. The outermost come last."""
    if hasattr(annotation, "__metadata__"):
        yield from _notes(annotation.__origin__)
        yield from annotation.__metadata__
    elif type(None) in get_args(annotation):
        yield from _notes(get_args(annotation)[0])
