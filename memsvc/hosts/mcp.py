"""The tools on the MCP SDK, which serves them over HTTP. mcp_stdio.py serves them over stdin and stdout."""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server

from memsvc import __version__
from memsvc.api.operations import Operations
from memsvc.errors import MemsvcError
from memsvc.hosts.mcp_stdio import INSTRUCTIONS
from memsvc.hosts.tools import TOOLS, ToolCaller, run_tool


def tools_file_text() -> str:
    """The text of mcp_tools.json, which scripts/write_plugin_tools.py writes."""
    tools = [tool.model_dump(by_alias=True, exclude_none=True) for tool in _tools(may_write=True)]
    return json.dumps(tools, indent=2) + "\n"


def _tools(may_write: bool) -> list[types.Tool]:
    return [
        types.Tool(
            name=name,
            description=tool.description(),
            input_schema=tool.parameters(),
            annotations=types.ToolAnnotations(
                read_only_hint=tool.reads_only, destructive_hint=tool.destroys, open_world_hint=False
            ),
        )
        for name, tool in TOOLS.items()
        if tool.reads_only or may_write
    ]


def build_server(
    opened: Callable[[], AbstractContextManager[Operations]], caller: ToolCaller, *, may_write: bool
) -> Server[Any]:
    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=_tools(may_write))

    def answer(params: types.CallToolRequestParams) -> tuple[str, bool]:
        try:
            with opened() as memory:
                return run_tool(memory, params.name, params.arguments or {}, caller), False
        except MemsvcError as error:
            return str(error), True

    async def call_tool(_: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        text, failed = await anyio.to_thread.run_sync(answer, params, abandon_on_cancel=True)
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)

    return Server(
        "memsvc", version=__version__, instructions=INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=call_tool
    )
