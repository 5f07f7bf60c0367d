"""A route for each operation, made from its declaration."""

import inspect
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Query, Request, Response
from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, create_model, model_validator
from starlette.concurrency import run_in_threadpool

from memsvc.api.declaration import OPERATIONS, Argument, Operation
from memsvc.api.results import SearchResult
from memsvc.core.memory import run_operation
from memsvc.errors import ForbiddenError
from memsvc.server.access import memory_of
from memsvc.server.replies import json_reply, refuse_unknown_parameters

_REQUIRED = inspect.Parameter.empty
_ONE_OR_MANY = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)


class Problem(BaseModel):
    error: str
    detail: str
    field: str | None


PROBLEMS: dict[int | str, dict[str, Any]] = {"4XX": {"model": Problem}, 503: {"model": Problem}}


class _Fields(BaseModel):
    # A misspelt filter that was ignored would give wrong results without a word.
    model_config = ConfigDict(extra="forbid", strict=True)

    @model_validator(mode="before")
    @classmethod
    def _null_means_default(cls, fields: object) -> object:
        return (
            {key: value for key, value in fields.items() if value is not None} if isinstance(fields, dict) else fields
        )


@cache
def operation_routes() -> APIRouter:
    router = APIRouter(responses=PROBLEMS)
    for operation in OPERATIONS:
        for route in filter(None, (operation.route, operation.read_route)):
            method, path = route.split()
            router.add_api_route(
                path,
                _endpoint(operation, route),
                methods=[method],
                dependencies=[Depends(_first_checks(operation, route))],
                name=operation.name.replace(".", "_"),
                description=inspect.getdoc(operation.declaration),
                response_model=operation.signature.return_annotation,
                include_in_schema=not _is_owners(operation),
            )
    return router


def _is_owners(operation: Operation) -> bool:
    return operation.name.startswith("owner.")


def _arguments(operation: Operation, route: str) -> dict[str, Argument]:
    """Those that travel in the query or the body."""
    writing = operation.writes if route == operation.read_route and isinstance(operation.writes, tuple) else ()
    return {name: one for name, one in operation.arguments.items() if name not in writing and f"{{{name}" not in route}


def _first_checks(operation: Operation, route: str) -> Callable[[Request], Awaitable[None]]:
    in_query = {one.json_name for one in _arguments(operation, route).values() if route.startswith("GET ")}

    async def check(request: Request) -> None:
        refuse_unknown_parameters(request, in_query)
        # The guard has refused every origin but the page's.
        if _is_owners(operation) and operation.writes and "origin" not in request.headers:
            raise ForbiddenError("this route is for the owner's page; a program writes with POST /remember")

    return check


def _endpoint(operation: Operation, route: str) -> Callable[..., Awaitable[Response]]:
    """FastAPI reads the parameters from the signature: those in the path, and a GET's query or else a body."""
    arguments = _arguments(operation, route)
    in_path = [name for name in operation.arguments if f"{{{name}" in route]
    parameters = [_parameter("request", Request), *(_parameter(name, str) for name in in_path)]
    if route.startswith("GET "):
        for name, argument in arguments.items():
            query = Query(alias=argument.json_name, description=argument.description)
            parameters.append(_parameter(name, Annotated[_json_type(argument), query], argument.default))
    else:
        fields: dict[str, Any] = {name: _field(argument) for name, argument in arguments.items()}
        body = create_model(
            f"{operation.name.title().replace('.', '').replace('_', '')}Body", __base__=_Fields, **fields
        )
        is_required = any(argument.default is _REQUIRED for argument in arguments.values())
        parameters.append(
            _parameter(
                "body", Annotated[body if is_required else body | None, Body()], _REQUIRED if is_required else None
            )
        )

    async def endpoint(request: Request, body: _Fields | None = None, **given: Any) -> Response:
        given |= {name: getattr(body, name) for name in (body.model_fields_set if body else ())}
        async with memory_of(request, writes=operation.is_write(given)) as memory:
            result = await run_in_threadpool(run_operation, memory, request.scope["access"].caller, operation, given)
        if isinstance(result, SearchResult) and result.degraded:
            request.app.state.metrics.degraded.inc()
        return json_reply(result)

    endpoint.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return endpoint


def _parameter(name: str, annotation: Any, default: Any = _REQUIRED) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _json_type(argument: Argument) -> Any:
    kind = argument.check.json_type
    kind = Annotated[kind, _ONE_OR_MANY] if kind == list[str] else kind
    return kind | None if argument.default is None else kind


def _field(argument: Argument) -> tuple[Any, Any]:
    schema = argument.check.schema or {}
    options: dict[str, Any] = {"description": argument.description, "json_schema_extra": schema}
    if argument.alias:  # Pydantic then checks the range, so that an error names the field as the caller did.
        names = AliasChoices(argument.json_name, argument.alias)
        options |= {"validation_alias": names, "ge": schema["minimum"], "le": schema["maximum"]}
    return _json_type(argument), Field(... if argument.default is _REQUIRED else argument.default, **options)
