"""`POST /mcp`."""

import json
from contextlib import nullcontext, suppress
from functools import partial

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from memsvc.api.operations import Operations
from memsvc.core.memory import run_operation
from memsvc.server.access import memory_of
from memsvc.server.guard import replaying


class McpEndpoint:
    """It keeps no session, so each request gets its own server, bound to the memory that it is for."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await run_in_threadpool(_load_sdk)
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        from memsvc.hosts.mcp import build_server
        from memsvc.hosts.tools import ToolCaller

        request = Request(scope, receive)
        body = await request.body()
        async with memory_of(request, writes=_calls_a_writing_tool(body)) as memory:
            caller = scope["access"].caller
            operations = Operations(partial(run_operation, memory, caller))
            agent = request.query_params.get("agent")
            server = build_server(lambda: nullcontext(operations), ToolCaller(agent), may_write=caller.may_write)
            # Host, Origin and token have been checked by the guard that stands before every route.
            manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
            async with manager.run():
                await manager.handle_request(scope, replaying(body, receive), send)


def _calls_a_writing_tool(body: bytes) -> bool:
    from memsvc.hosts.tools import TOOLS

    with suppress(ValueError, LookupError, TypeError, RecursionError):  # The SDK says what is wrong with it.
        call = json.loads(body)
        return call["method"] == "tools/call" and not TOOLS[call["params"]["name"]].reads_only
    return False


def _load_sdk() -> None:
    """It takes a second, which must hold up neither the start nor other requests."""
    import memsvc.hosts.mcp  # noqa: F401
