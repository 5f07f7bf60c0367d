"""Function calling, for people's own agents."""

import json
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import ValidationError

from memsvc.arguments import checked_choice
from memsvc.caller import CALLER
from memsvc.errors import InputError, MemsvcError
from memsvc.tools.catalogue import TOOLS
from memsvc.tools.tool import AnyMemory


def tool_schemas(style: Literal["openai", "anthropic"] = "openai") -> list[dict[str, Any]]:
    """The value for `tools` in a Chat Completions or a Messages request."""
    is_openai = checked_choice("style", style, ("openai", "anthropic")) == "openai"
    key = "parameters" if is_openai else "input_schema"
    schemas = [
        {"name": name, "description": tool.description(), key: tool.parameters()} for name, tool in TOOLS.items()
    ]
    return [{"type": "function", "function": schema} for schema in schemas] if is_openai else schemas


def call_tool(memory: AnyMemory, name: str, arguments: Mapping[str, Any] | str, *, agent: str | None = None) -> str:
    """The text to give back to the model. An error is text too, so that the model can correct its call."""
    try:
        return run_tool(memory, name, arguments, agent)
    except MemsvcError as error:
        return f"Error: {error}"


def run_tool(memory: AnyMemory, name: str, arguments: Mapping[str, Any] | str, agent: str | None) -> str:
    tool = TOOLS[checked_choice("name", name, list(TOOLS))]
    if not tool.reads_only:
        CALLER.get().require_write()
    try:
        given = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments
        call = tool.model_validate({key: value for key, value in given.items() if value is not None}, by_name=True)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(".".join(map(str, first["loc"])), first["msg"]) from None
    except (ValueError, AttributeError, RecursionError):
        raise InputError("arguments", "must be a JSON object") from None
    return call.run(memory, agent)
