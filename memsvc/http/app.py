"""The HTTP API."""

from fastapi import Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.routing import Route

from memsvc import __version__
from memsvc.errors import MemsvcError
from memsvc.http import context, owner, reading, replies, tasks, writing
from memsvc.http.bodies import Problem
from memsvc.http.doors import Door, OneWorkspace
from memsvc.http.guard import Guard
from memsvc.http.mcp_endpoint import McpEndpoint
from memsvc.http.metrics import Measured, Metrics
from memsvc.http.query import refuse_unknown_parameters
from memsvc.memory import Memory
from memsvc.web import page


def create_app(memory: Memory, *, token: str | None = None, public: bool = False, instance: str = "") -> FastAPI:
    return app_behind(OneWorkspace(memory, token), public=public, instance=instance)


def app_behind(door: Door, *, public: bool = False, instance: str = "") -> FastAPI:
    app = FastAPI(
        title="memsvc",
        version=__version__,
        # The stock documentation pages load scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        responses={"4XX": {"model": Problem}, 503: {"model": Problem}},
        exception_handlers={
            MemsvcError: replies.refuse,
            RequestValidationError: replies.refuse_malformed,
            HTTPException: replies.refuse_unrouted,
        },
    )
    app.state.door, app.state.instance, app.state.metrics = door, instance, Metrics(door.count_open)
    app.add_middleware(Guard, door=door, public=public)
    app.add_middleware(Measured, metrics=app.state.metrics)
    for routes in (reading, writing, context, tasks, owner):
        app.include_router(routes.router, dependencies=[Depends(refuse_unknown_parameters)])
    app.include_router(page.router)
    app.router.routes.append(Route("/mcp", McpEndpoint(), methods=["POST"]))
    return app
