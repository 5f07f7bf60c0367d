"""The HTTP API."""

import json
from typing import Annotated

from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from memsvc import __version__
from memsvc.errors import InputError, MemsvcError
from memsvc.http import writing
from memsvc.http.bodies import Health, Problem, Readiness, ReindexBody, SearchBody
from memsvc.http.guard import Guard
from memsvc.memory import Memory
from memsvc.results import Excerpt, ReindexResult, SearchResult, Status
from memsvc.wire import error_reply


def create_app(memory: Memory, *, token: str | None = None, public: bool = False, instance: str = "") -> FastAPI:
    app = FastAPI(
        title="memsvc",
        version=__version__,
        # The stock documentation pages load scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        responses={"4XX": {"model": Problem}, 503: {"model": Problem}},
        exception_handlers={
            MemsvcError: _refuse,
            RequestValidationError: _refuse_malformed,
            HTTPException: _refuse_unrouted,
        },
    )
    app.add_middleware(Guard, token=token, public=public)

    @app.post("/search", response_model=SearchResult)
    def search(body: SearchBody) -> Response:
        """The entries that best answer a query."""
        return _json(memory.search(**dict(body)))

    @app.get("/get")
    def get(path: str, start: Annotated[int, Query(alias="from")] = 1, lines: int | None = None) -> Excerpt:
        """Lines of a memory file."""
        return memory.get(path, start=start, lines=lines)

    @app.post("/reindex")
    def reindex(body: ReindexBody | None = None) -> ReindexResult:
        """Bring the index up to date, and say what changed."""
        return memory.reindex(force=bool(body and body.force))

    @app.get("/status")
    def status() -> Status:
        """Counts, the model, and the files that are stale or skipped."""
        return memory.status()

    @app.get("/health")
    async def health() -> Health:
        """The process is alive."""
        return Health(status="ok", version=__version__, instance=instance)

    @app.get("/ready", responses={503: {"model": Readiness}})
    def ready(response: Response) -> Readiness:
        """200 once the model is loaded and the index has caught up."""
        state = memory.status()
        response.status_code = 200 if state.ready else 503
        return Readiness(ready=state.ready, degraded=state.degraded)

    app.include_router(writing.routes(memory))
    return app


def _json(value: object, status: int = 200) -> Response:
    """Skips FastAPI's second validation of a reply, which costs a search another hop to a worker thread."""
    text = json.dumps(value, default=vars, ensure_ascii=False, separators=(",", ":"))
    return Response(text.encode("utf-8", "replace"), status, media_type="application/json")


async def _refuse(_: Request, error: MemsvcError) -> Response:
    status, body = error_reply(error)
    return _json(body, status)


async def _refuse_unrouted(request: Request, error: HTTPException) -> Response:
    """Gives the framework's own refusals the shape of ours."""
    if error.status_code == 400:
        return await _refuse(request, InputError("body", "must be a JSON object in UTF-8"))
    detail = f"{request.method} {request.url.path[:100]} is not a route; see /openapi.json"
    reply = _json({"error": "NotFoundError", "detail": detail, "field": None}, error.status_code)
    reply.headers.update(error.headers or {})
    return reply


async def _refuse_malformed(request: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    field = ".".join(part for part in first["loc"][1:] if isinstance(part, str))[:100]
    if not field:
        problem = "must be a JSON object, sent with `Content-Type: application/json`"
    elif first["type"] == "extra_forbidden":
        problem = "is not a field of this request, or is given twice under two names; see /openapi.json"
    else:
        problem = first["msg"]
    return await _refuse(request, InputError(field or "body", problem))
