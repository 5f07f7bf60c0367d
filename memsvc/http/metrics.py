"""Counting and logging requests. Only a route's pattern is recorded, since its values may be someone's words."""

import logging
import time
from collections.abc import Callable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_log = logging.getLogger("memsvc.requests")
_METHODS = frozenset({"GET", "POST", "PUT"})


class Metrics:
    def __init__(self, count_open: Callable[[], int]) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("memsvc_requests", "Requests", ["method", "route", "status"], registry=registry)
        self.seconds = Histogram("memsvc_request_seconds", "Time to answer", ["route"], registry=registry)
        self.degraded = Counter("memsvc_degraded_searches", "Searches that may be incomplete", registry=registry)
        Gauge("memsvc_open_workspaces", "Workspaces in memory", registry=registry).set_function(count_open)


class Measured:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status = time.perf_counter(), 500

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting)
        finally:
            self._record(scope, status, time.perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        route = getattr(scope.get("route"), "path_format", "/mcp" if scope["path"] == "/mcp" else "other")
        method = scope["method"] if scope["method"] in _METHODS else "other"
        self._metrics.requests.labels(method, route, status).inc()
        self._metrics.seconds.labels(route).observe(seconds)
        level = logging.WARNING if status >= 500 and route != "/ready" else logging.INFO
        if _log.isEnabledFor(level):
            fields = {"method": method, "route": route, "status": status, "ms": round(1000 * seconds, 1)}
            if (admission := scope.get("admission")) and admission.token_id:
                fields |= {"workspace": admission.workspace, "token": admission.token_id}
            _log.log(level, "request", extra={"fields": fields})
