"""Results and errors as they travel over HTTP."""

import dataclasses
import types
import typing
from functools import cache
from typing import Any, TypeVar

from memsvc import errors

_T = TypeVar("_T")

ERROR_STATUS: dict[type[errors.MemsvcError], int] = {
    errors.InputError: 422,
    errors.NotFoundError: 404,
    errors.ForbiddenError: 403,
    errors.ConfigError: 503,
    errors.ModelError: 503,
    errors.StorageError: 503,
}


def error_reply(error: errors.MemsvcError) -> tuple[int, dict[str, Any]]:
    kind = next((kind for kind in ERROR_STATUS if isinstance(error, kind)), errors.StorageError)
    field = error.field if isinstance(error, errors.InputError) else None
    return ERROR_STATUS[kind], {"error": kind.__name__, "detail": str(error), "field": field}


def error_from(status: int, body: dict[str, Any]) -> errors.MemsvcError:
    detail = str(body.get("detail") or f"the server answered {status}")
    if field := body.get("field"):
        return errors.InputError(field, detail.removeprefix(f"{field}: "))
    return next((kind for kind in ERROR_STATUS if kind.__name__ == body.get("error")), errors.ServerError)(detail)


def from_json(kind: type[_T], value: Any) -> _T:
    """Build a result. Unknown fields are dropped, so that an older client can talk to a newer server."""
    return typing.cast(_T, _build(kind, value))


def _build(kind: Any, value: Any) -> Any:
    if value is None:
        return None
    if dataclasses.is_dataclass(kind) and isinstance(kind, type):
        return kind(**{name: _build(hint, value[name]) for name, hint in _hints(kind).items() if name in value})
    if typing.get_origin(kind) is list:
        return [_build(typing.get_args(kind)[0], item) for item in value]
    if isinstance(kind, types.UnionType):
        return _build(typing.get_args(kind)[0], value)
    return value


@cache
def _hints(kind: type) -> dict[str, Any]:
    return typing.get_type_hints(kind)
