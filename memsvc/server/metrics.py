"""Counting and logging requests. Only a route's pattern is recorded, since its values may be someone's words."""

import json
import logging
import time
import traceback
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memsvc.errors import ConfigError, StorageError

_log = logging.getLogger("memsvc.requests")
_METHODS = frozenset({"GET", "POST", "PUT"})

# Their messages name files and settings. Any other may quote what was being worked on.
_QUOTABLE = (StorageError, ConfigError, OSError)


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
            if (access := scope.get("access")) and access.token_id:
                fields |= {"workspace": access.workspace, "token": access.token_id}
            _log.log(level, "request", extra={"fields": fields})


def log_as_json(*, requests: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(handlers=[handler], force=True)
    logging.getLogger("memsvc.requests").setLevel(logging.INFO if requests else logging.WARNING)


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        """Only a message's fixed words are kept, and those of libraries only from the server's own."""
        is_known = record.name.partition(".")[0] in ("memsvc", "uvicorn")
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "event": str(record.msg).replace("%s", "…").removesuffix(": …").strip() if is_known else "",
            **getattr(record, "fields", {}),
        }
        raised = record.exc_info[1] if record.exc_info else None
        given = (value for value in (record.args or ()) if isinstance(value, BaseException))
        if error := raised or next(given, None):
            line["error"] = type(error).__name__ + (f": {error}" if isinstance(error, _QUOTABLE) else "")
        if raised:
            line["at"] = [f"{Path(f.filename).name}:{f.lineno}" for f in traceback.extract_tb(raised.__traceback__)]
        return json.dumps(line, ensure_ascii=False)
