"""Results and refusals as JSON."""

import json

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from memsvc.api.transport import error_reply
from memsvc.errors import InputError, MemsvcError, NotFoundError


def json_reply(value: object, status: int = 200) -> Response:
    """Skips FastAPI's second validation of a reply, which costs a search another hop to a worker thread."""
    text = json.dumps(value, default=vars, ensure_ascii=False, separators=(",", ":"))
    return Response(text.encode("utf-8", "replace"), status, media_type="application/json")


def problem_reply(status: int, kind: type[MemsvcError], detail: str, field: str | None = None) -> Response:
    """A refusal that has a status of its own."""
    return json_reply({"error": kind.__name__, "detail": detail, "field": field}, status)


async def refuse(_: Request, error: MemsvcError) -> Response:
    status, body = error_reply(error)
    return json_reply(body, status)


async def refuse_unrouted(request: Request, error: HTTPException) -> Response:
    """Gives the framework's own refusals the shape of ours."""
    if isinstance(error.__cause__, RecursionError):
        return await refuse(request, InputError("body", "is nested too deeply; pass such data as text"))
    if error.status_code == 400:
        return await refuse(request, InputError("body", "must be a JSON object in UTF-8"))
    allowed = (error.headers or {}).get("Allow")
    detail = f"{request.method} {request.url.path[:100]} is not a route; " + (
        f"use {allowed}" if allowed else "see /openapi.json"
    )
    reply = problem_reply(error.status_code, NotFoundError, detail)
    reply.headers.update(error.headers or {})
    return reply


async def refuse_malformed(request: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    field = ".".join(part for part in first["loc"][1:] if isinstance(part, str))[:100]
    if first["type"] == "json_invalid":
        problem = f"is not valid JSON at character {first['loc'][-1]}; correct it"
    elif not field:
        problem = "must be a JSON object, sent with `Content-Type: application/json`"
    elif first["type"] == "extra_forbidden":
        problem = "is not a field of this request, or is given twice under two names; see /openapi.json"
    else:
        problem = first["msg"]
    return await refuse(request, InputError(field or "body", problem))


def refuse_unknown_parameters(request: Request, known: set[str]) -> None:
    """`/forget?dry_run=true` must not pass for a preview."""
    for name in request.query_params.keys() - known:
        place = "see /openapi.json" if request.method == "GET" else "send its fields in the JSON body"
        raise InputError(name[:100], f"is not a query parameter of this route; {place}")
