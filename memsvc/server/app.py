"""The HTTP API: the operations' routes, the server's own, MCP and the page."""

from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.routing import Route

from memsvc import __version__
from memsvc.core.memory import Memory
from memsvc.errors import MemsvcError
from memsvc.hosts.events import PROMPT_TOKENS
from memsvc.hosts.known import DEFAULT_HOST, HOSTS
from memsvc.server import page, replies
from memsvc.server.access import OneWorkspace, Workspaces, memory_of
from memsvc.server.guard import Guard
from memsvc.server.mcp_endpoint import McpEndpoint
from memsvc.server.metrics import Measured, Metrics
from memsvc.server.routes import PROBLEMS, operation_routes
from memsvc.server.writers import BusyError, Writers, refuse_busy


class Health(BaseModel):
    status: str
    version: str
    instance: str


class Readiness(BaseModel):
    ready: bool
    degraded: list[str]


async def _no_parameters(request: Request) -> None:
    replies.refuse_unknown_parameters(request, set())


_own_routes = APIRouter(dependencies=[Depends(_no_parameters)])


@_own_routes.get("/metrics", response_class=PlainTextResponse)
def metrics(request: Request) -> Response:
    """For Prometheus. It names no workspace."""
    return Response(generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_LATEST)


@_own_routes.get("/health")
async def health(request: Request) -> Health:
    """The process is alive."""
    return Health(status="ok", version=__version__, instance=request.app.state.instance)


@_own_routes.get("/ready", responses={503: {"model": Readiness}})
async def ready(request: Request, response: Response) -> Readiness:
    """200 once the model is loaded and the index has caught up."""
    async with memory_of(request) as memory:
        state = await run_in_threadpool(memory.status)
    response.status_code = 200 if state.ready else 503
    return Readiness(ready=state.ready, degraded=state.degraded)


@_own_routes.get("/owner/setup", include_in_schema=False)
async def page_setup(request: Request) -> dict[str, Any]:
    """What the page's token may do, and what each host's hooks ask for."""
    hosts = [
        {
            "name": host.name,
            "agents_md": host.loads_agents_md != "always",
            "beliefs": not host.loads_memory_md,
            "snapshot": not host.keeps_context,
        }
        for host in sorted(HOSTS.values(), key=lambda host: host.name != DEFAULT_HOST)
    ]
    return {"may_write": request.scope["access"].caller.may_write, "hosts": hosts, "prompt_tokens": PROMPT_TOKENS}


def create_app(memory: Memory, *, token: str | None = None, public: bool = False, instance: str = "") -> FastAPI:
    return app_for(OneWorkspace(memory, token), public=public, instance=instance)


def app_for(workspaces: Workspaces, *, public: bool = False, instance: str = "") -> FastAPI:
    app = FastAPI(
        title="memsvc",
        version=__version__,
        # The stock documentation pages load scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        responses=PROBLEMS,
        exception_handlers={
            MemsvcError: replies.refuse,
            BusyError: refuse_busy,
            RequestValidationError: replies.refuse_malformed,
            HTTPException: replies.refuse_unrouted,
        },
    )
    app.state.workspaces, app.state.instance, app.state.metrics = workspaces, instance, Metrics(workspaces.count_open)
    app.state.writers = Writers()
    app.add_middleware(Guard, workspaces=workspaces, public=public)
    app.add_middleware(Measured, metrics=app.state.metrics)
    app.router.routes += operation_routes().routes  # Including them would build each one's models a second time.
    for router in (_own_routes, page.router):
        app.include_router(router)
    app.router.routes.append(Route("/mcp", McpEndpoint(), methods=["POST"]))
    return app
