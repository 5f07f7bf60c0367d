"""The routes that search, and those that say how the service is."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from memsvc import __version__
from memsvc.http.bodies import Health, Readiness, ReindexBody, SearchBody
from memsvc.http.replies import json_reply
from memsvc.http.scope import Current
from memsvc.results.reading import Excerpt, ReindexResult, SearchResult, Status

router = APIRouter()


@router.post("/search", response_model=SearchResult)
def search(memory: Current, body: SearchBody, request: Request) -> Response:
    """The entries that best answer a query."""
    found = memory.search(**dict(body))
    request.app.state.metrics.degraded.inc(bool(found.degraded))
    return json_reply(found)


@router.get("/get")
def get(
    memory: Current, path: str, start: Annotated[int, Query(alias="from")] = 1, lines: int | None = None
) -> Excerpt:
    """Lines of a memory file."""
    return memory.get(path, start=start, lines=lines)


@router.post("/reindex")
def reindex(memory: Current, body: ReindexBody | None = None) -> ReindexResult:
    """Bring the index up to date, and say what changed."""
    return memory.reindex(force=bool(body and body.force))


@router.get("/status")
def status(memory: Current) -> Status:
    """Counts, the model, and the files that are stale or skipped."""
    return memory.status()


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(request: Request) -> Response:
    """For Prometheus. It names no workspace."""
    return Response(generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_LATEST)


@router.get("/health")
async def health(request: Request) -> Health:
    """The process is alive."""
    return Health(status="ok", version=__version__, instance=request.app.state.instance)


@router.get("/ready", responses={503: {"model": Readiness}})
def ready(memory: Current, response: Response) -> Readiness:
    """200 once the model is loaded and the index has caught up."""
    state = memory.status()
    response.status_code = 200 if state.ready else 503
    return Readiness(ready=state.ready, degraded=state.degraded)
